/* Runs the steps of a load or a patch: draft the entries that it touches, check them, read their
 * files, expand models, decode, apply the result to the graph, and hash. */
#include "daemon/scene/json/editor.h"

#include "base/text.h"
#include "daemon/scene/emitters.h"
#include "daemon/scene/json/camera.h"

#include <stdlib.h>

static bool same_references(const pt_element *a, const pt_element *b) {
    static const pt_buffer none;
    const pt_buffer *was = a ? &pt_entry_of(a)->references : &none,
                    *now = b ? &pt_entry_of(b)->references : &none;
    bool same = was->size == now->size;
    for (uint32_t i = 0; same && i < PT_ITEM_COUNT(*now, pt_file_reference); i++) {
        const pt_file_reference *p = &PT_ITEMS(*was, pt_file_reference)[i],
                                *q = &PT_ITEMS(*now, pt_file_reference)[i];
        same = p->file == q->file && p->role == q->role && strcmp(p->path, q->path) == 0;
    }
    return same;
}

/* Whether the edit leaves every entry with the files that it had. */
static bool keeps_files(const pt_editor *editor) {
    for (int kind = 0; editor->base && kind < PT_ENTRY_KIND_COUNT; kind++) {
        for (uint32_t i = 0; i < pt_draft_count(editor, kind); i++) {
            const pt_draft *draft = pt_draft_at(editor, kind, i);
            const pt_element *old =
                draft->old ? draft->old
                           : pt_table_get(editor->base->graph->tables[kind], draft->key);
            if (!same_references(old, draft->element))
                return false;
        }
    }
    return editor->base != NULL;
}

static bool decode_drafts(pt_editor *editor, pt_error *err) {
    for (int kind = 0; kind < PT_ENTRY_KIND_COUNT; kind++) {
        for (uint32_t i = 0; i < pt_draft_count(editor, kind); i++) {
            pt_draft *draft = pt_draft_at(editor, kind, i);
            if (!draft->json)
                continue;
            if (!pt_draft_decode(editor, kind, draft, err))
                return false;
            ((pt_document_entry *)pt_entry_of(draft->element))->sequence =
                draft->old ? pt_entry_of(draft->old)->sequence : editor->next_sequence++;
        }
    }
    return true;
}

static pt_graph *apply_drafts(const pt_editor *editor, pt_error *err) {
    pt_arena scratch = {0};
    pt_edit edit = {.keeps_origin = editor->is_timed};
    bool done = true;
    for (int kind = 0; done && kind < PT_TABLE_COUNT; kind++) {
        edit.counts[kind] = pt_draft_count(editor, kind);
        pt_table_change *changes =
            pt_arena_alloc(&scratch, edit.counts[kind], sizeof *changes, err);
        edit.changes[kind] = changes;
        done = changes != NULL;
        for (uint32_t i = 0; done && i < edit.counts[kind]; i++) {
            const pt_draft *draft = pt_draft_at(editor, kind, i);
            changes[i] = (pt_table_change){.key = draft->key, .element = draft->element};
        }
    }
    if (pt_draft_count(editor, PT_TOP_LEVEL))
        edit.globals = (const pt_scene_globals *)pt_draft_at(editor, PT_TOP_LEVEL, 0)->element;
    pt_scene_material *default_material = NULL;
    if (done && !editor->base) {
        edit.default_material = default_material =
            pt_entry_create(sizeof *default_material, NULL, err);
        done = default_material != NULL;
    }
    if (default_material)
        pt_decode_material(editor, default_material);
    pt_graph *graph =
        done ? pt_graph_apply(editor->base ? editor->base->graph : NULL, &edit, err) : NULL;
    pt_release(default_material);
    pt_arena_free(&scratch);
    return graph;
}

pt_graph *pt_editor_make_graph(pt_editor *editor, pt_error *err) {
    return decode_drafts(editor, err) ? apply_drafts(editor, err) : NULL;
}

/* Spares most edits a visit to every element. */
static bool may_have_stray_keys(const pt_editor *editor, const pt_graph *graph) {
    const pt_document *base = editor->base;
    bool may = !base || base->has_stray_keys || base->graph->links != graph->links;
    for (uint32_t i = 0; !may && i < pt_draft_count(editor, PT_OBJECTS); i++) {
        const pt_draft *draft = pt_draft_at(editor, PT_OBJECTS, i);
        may = !draft->origin && strchr(draft->key, '/');
    }
    return may;
}

static bool complete(pt_editor *editor, pt_document *document, pt_error *err) {
    if (!pt_editor_check(editor, err) || !pt_editor_follow_up_axis(editor, err) ||
        !pt_editor_read_files(editor, err))
        return false;
    /* What models bring is checked too, since the importer is not trusted. */
    if (!pt_editor_expand(editor, err) || !pt_editor_check(editor, err))
        return false;
    document->graph = pt_editor_make_graph(editor, err);
    document->next_sequence = editor->next_sequence;
    if (!document->graph ||
        !pt_check_object_count(document->graph->object_count, editor->params->policy, err))
        return false;
    document->files = keeps_files(editor) ? pt_retain(editor->base->files)
                                          : pt_file_index_create(document->graph, err);
    if (!document->files)
        return false;
    const pt_buffer *of_files = &document->files->warnings.texts;
    pt_buffer_append(&document->warnings.texts, of_files->data, of_files->size);
    if (may_have_stray_keys(editor, document->graph))
        pt_warn_of_stray_keys(document->graph, &document->warnings);
    document->has_stray_keys = document->warnings.texts.size > of_files->size;
    return pt_warn_of_ignored_keys(editor, document, err) &&
           pt_document_hash(document, editor->base, err);
}

/* Frees the editor. `drafted` says whether its first drafts were made without an error. */
static pt_document *finish(pt_editor *editor, bool drafted, pt_error *err) {
    pt_document *document = drafted ? pt_alloc(1, sizeof *document, err) : NULL;
    if (document && !complete(editor, document, err)) {
        pt_document_destroy(document);
        document = NULL;
    }
    pt_editor_free(editor);
    return document;
}

static pt_document *patched(const pt_document_params *params, const pt_document *base,
                            const cJSON *patch, bool refresh, pt_error *err) {
    pt_editor editor = {.params = params, .base = base, .next_sequence = base->next_sequence};
    bool drafted = (!refresh || pt_editor_refresh_files(&editor, patch, err)) &&
                   pt_editor_apply_patch(&editor, patch, err);
    return finish(&editor, drafted, err);
}

/* Gives a scene without any light the environment "auto". Takes the document. */
static pt_document *with_light(const pt_document_params *params, pt_document *document,
                               pt_error *err) {
    if (!document || params->leaves_unlit || pt_graph_has_light(document->graph))
        return document;
    cJSON environment = {.type = cJSON_String, .string = "environment", .valuestring = "auto"};
    pt_document *lit = patched(params, document,
                               &(cJSON){.type = cJSON_Object, .child = &environment}, false, err);
    pt_document_destroy(document);
    if (lit)
        pt_warn(&lit->warnings, "the scene has no light, so its environment is now \"auto\"");
    return lit;
}

static pt_document *checked(pt_document *document, const char *path, pt_error *err) {
    if (document && pt_buffer_check(&document->warnings.texts, err))
        return document;
    pt_document_destroy(document);
    pt_blame_document(path, err);
    return NULL;
}

pt_document *pt_document_patch(const pt_document_params *params, const pt_document *base,
                               const cJSON *patch, pt_error *err) {
    if (!pt_camera_check_matrices(pt_json_get(patch, "camera"), err)) {
        pt_error_prepend(err, "camera");
        return checked(NULL, NULL, err);
    }
    pt_document *document = patched(params, base, patch, true, err);
    return checked(with_light(params, document, err), NULL, err);
}

/* A model alone is the object "model", and its names are keys as they are. */
static cJSON *document_for_model(const char *path) {
    cJSON *json = cJSON_CreateObject();
    cJSON *object = cJSON_AddObjectToObject(cJSON_AddObjectToObject(json, "objects"), "model");
    if (cJSON_AddStringToObject(object, "file", path) &&
        cJSON_AddStringToObject(object, "prefix", ""))
        return json;
    cJSON_Delete(json);
    return NULL;
}

pt_graph *pt_graph_of_model(pt_cache *cache, pt_file_reference model, pt_error *err) {
    const pt_import_policy unlimited = {.max_objects = PT_MAX_OBJECTS};
    pt_editor editor = {.params = &(pt_document_params){.cache = cache, .policy = &unlimited}};
    cJSON *json = document_for_model(model.path);
    bool done = json ? pt_editor_take_document(&editor, json, err) : pt_no_room_for_document(err);
    done = done && pt_file_set_add(&editor.files, model, err) && pt_editor_expand(&editor, err) &&
           pt_editor_check(&editor, err);
    pt_graph *graph = done ? pt_editor_make_graph(&editor, err) : NULL;
    pt_editor_free(&editor);
    return graph;
}

static bool import_document(const pt_document_params *params, const char *path,
                            pt_imported *imported, pt_error *err) {
    pt_cache_count_work(params->cache, PT_WORK_FILE_READS, 1);
    if (!pt_import(params->policy, NULL, &(pt_import_file){.path = path, .kind = "document"}, 1,
                   params->cancelled, imported, err))
        return false;
    if (imported->models->error.kind)
        *err = imported->models->error;
    return !imported->models->error.kind;
}

bool pt_is_model_path(const char *path) {
    return path && !pt_has_extension(path, ".json");
}

pt_document *pt_document_load(const pt_document_params *params, const char *path, cJSON *json,
                              pt_error *err) {
    pt_editor editor = {.params = params};
    pt_imported imported = {0};
    if (pt_is_model_path(path)) {
        json = document_for_model(path);
    } else if (path) {
        if (!import_document(params, path, &imported, err)) {
            pt_imported_free(&imported);
            return NULL;
        }
        json = cJSON_Duplicate(imported.models->document, true);
        editor.folder = imported.models->folder;
    }
    bool drafted =
        json ? pt_editor_take_document(&editor, json, err) : pt_no_room_for_document(err);
    pt_document *document = finish(&editor, drafted, err);
    pt_imported_free(&imported);
    return checked(with_light(params, document, err), path, err);
}

void pt_document_destroy(pt_document *document) {
    if (!document)
        return;
    pt_graph_destroy(document->graph);
    pt_release(document->files);
    pt_buffer_free(&document->warnings.texts);
    pt_buffer_free(&document->warnings_when_timed.texts);
    free(document->digests);
    free(document);
}

bool pt_blame_document(const char *path, pt_error *err) {
    if (err->kind == PT_E_INVALID_PARAMS) {
        pt_error_prepend(err, "%s", path ? path : "document");
        err->kind = path ? PT_E_BAD_FILE : PT_E_INVALID_PARAMS;
    }
    return false;
}
