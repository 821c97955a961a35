/* Gives the paths in an edit's drafts their files. A path that the scene already has keeps its
 * file, so that an edit reads only what is new or may have changed. */
#include "daemon/scene/json/editor.h"

#include "base/text.h"

#include <stdlib.h>

/* The files to read, each once. Starts zeroed but for `editor`. */
typedef struct {
    pt_editor *editor;
    pt_buffer wanted, roles; /* pt_import_file; pt_file_role */
    pt_map numbers[PT_FILE_KIND_COUNT];
    pt_arena arena;
    const pt_file **files;
} reading;

static bool want(reading *r, const char *path, pt_file_role role, pt_error *err) {
    static const char *const names[] = {[PT_KIND_MODEL] = "model",
                                        [PT_KIND_PICTURE] = "picture",
                                        [PT_KIND_GRID] = "grid",
                                        [PT_KIND_FLOATS] = "floats",
                                        [PT_KIND_INDICES] = "indices"};
    pt_file_kind kind = pt_file_kind_for(role);
    if (pt_map_get(&r->numbers[kind], path) != PT_MAP_MISSING)
        return true;
    /* A stage's path has its options, and lasts only while it is visited. */
    path = pt_arena_printf(&r->arena, err, "%s", path);
    if (!path ||
        !pt_map_put(&r->numbers[kind], path, PT_ITEM_COUNT(r->wanted, pt_import_file), err))
        return false;
    pt_buffer_append(&r->wanted, &(pt_import_file){.path = path, .kind = names[kind]},
                     sizeof(pt_import_file));
    pt_buffer_append(&r->roles, &role, sizeof role);
    return pt_buffer_check(&r->wanted, err) && pt_buffer_check(&r->roles, err);
}

static bool read_wanted(reading *r, pt_error *err) {
    const pt_editor *editor = r->editor;
    size_t count = PT_ITEM_COUNT(r->wanted, pt_import_file);
    pt_read_params params = {.policy = editor->params->policy,
                             .folder = editor->folder,
                             .use_cache = editor->base != NULL,
                             .cancelled = editor->params->cancelled};
    if (!count)
        return true;
    r->files = pt_arena_alloc(&r->arena, count, sizeof(void *), err);
    return r->files && pt_files_read(editor->params->cache, &params,
                                     PT_ITEMS(r->wanted, pt_import_file), count, r->files, err);
}

static void end_reading(reading *r) {
    for (uint32_t i = 0; r->files && i < PT_ITEM_COUNT(r->wanted, pt_import_file); i++)
        pt_release(r->files[i]);
    pt_buffer_free(&r->wanted);
    pt_buffer_free(&r->roles);
    for (int kind = 0; kind < PT_FILE_KIND_COUNT; kind++)
        pt_map_free(&r->numbers[kind]);
    pt_arena_free(&r->arena);
}

const pt_file *pt_editor_file(const pt_editor *editor, const char *path, pt_file_role role) {
    const pt_file *file = pt_file_set_find(&editor->files, path, role);
    return file || !editor->base ? file : pt_file_set_find(&editor->base->files->set, path, role);
}

/* ---- Files that the base has ---- */

/* A simulator may write an array again under the same name, and then name it in a patch. */
static bool want_if_rewritten(void *context, cJSON *path, pt_file_role role, pt_error *err) {
    reading *r = context;
    const pt_file *file = pt_editor_file(r->editor, path->valuestring, role);
    bool is_array = role == PT_ROLE_FLOATS || role == PT_ROLE_INDICES ||
                    pt_has_extension(path->valuestring, ".npy");
    return !file || !is_array || pt_model_disk_unchanged(file->model) ||
           want(r, path->valuestring, role, err);
}

static bool want_stale_files(reading *r, const cJSON *patch, pt_error *err) {
    const pt_document_params *params = r->editor->params;
    const pt_buffer *known = &r->editor->base->files->set.references;
    for (uint32_t i = 0; i < PT_ITEM_COUNT(*known, pt_file_reference); i++) {
        const pt_file_reference *reference = &PT_ITEMS(*known, pt_file_reference)[i];
        const pt_model *model = reference->file->model;
        bool stale =
            (params->brings_uploads && !pt_model_uploads_unchanged(model, params->policy)) ||
            (model->error.kind && !pt_model_disk_unchanged(model));
        if (stale && !want(r, reference->path, reference->role, err))
            return false;
    }
    for (int kind = 0; kind < PT_TABLE_COUNT; kind++) {
        const cJSON *table = pt_json_get(patch, pt_table_names[kind]), *change = NULL;
        cJSON_ArrayForEach (change, table)
            if (!pt_entry_visit_paths(kind, change, want_if_rewritten, r, err))
                return false;
    }
    return pt_entry_visit_paths(PT_TOP_LEVEL, patch, want_if_rewritten, r, err);
}

/* A file that has been deleted since is no change: the scene keeps what it read. */
static bool has_changed(const pt_model *was, const pt_model *now) {
    if (was->error.kind)
        return true;
    return now->error.kind ? now->error.kind != PT_E_NOT_FOUND : strcmp(was->hash, now->hash) != 0;
}

static bool draft_if_affected(pt_editor *editor, int kind, const pt_element *element,
                              pt_error *err) {
    const pt_document_entry *entry = pt_entry_of(element);
    for (uint32_t i = 0; i < PT_ITEM_COUNT(entry->references, pt_file_reference); i++) {
        const pt_file_reference *reference = &PT_ITEMS(entry->references, pt_file_reference)[i];
        if (!pt_file_set_find(&editor->files, reference->path, reference->role))
            continue;
        if (entry->use && !pt_editor_drop_use(editor, entry->use, err))
            return false;
        return pt_editor_draft(editor, kind, element->key, err) != NULL;
    }
    return true;
}

static bool adopt_changed_files(reading *r, pt_error *err) {
    pt_editor *editor = r->editor;
    for (uint32_t i = 0; i < PT_ITEM_COUNT(r->wanted, pt_import_file); i++) {
        pt_file_reference now = {.path = PT_ITEMS(r->wanted, pt_import_file)[i].path,
                                 .role = PT_ITEMS(r->roles, pt_file_role)[i],
                                 .file = r->files[i]};
        if (has_changed(pt_editor_file(editor, now.path, now.role)->model, now.file->model) &&
            !pt_file_set_add(&editor->files, now, err))
            return false;
    }
    if (!editor->files.references.size)
        return true;
    const pt_graph *graph = editor->base->graph;
    for (int kind = 0; kind < PT_TABLE_COUNT; kind++)
        for (uint32_t i = 0; i < graph->tables[kind]->count; i++)
            if (!draft_if_affected(editor, kind, graph->tables[kind]->elements[i], err))
                return false;
    return draft_if_affected(editor, PT_TOP_LEVEL, &graph->globals->element, err);
}

bool pt_editor_refresh_files(pt_editor *editor, const cJSON *patch, pt_error *err) {
    reading r = {.editor = editor};
    bool done =
        want_stale_files(&r, patch, err) && read_wanted(&r, err) && adopt_changed_files(&r, err);
    end_reading(&r);
    return done;
}

/* ---- Files that the drafts name ---- */

static bool want_if_unknown(void *context, cJSON *path, pt_file_role role, pt_error *err) {
    reading *r = context;
    return pt_editor_file(r->editor, path->valuestring, role) ||
           want(r, path->valuestring, role, err);
}

static bool bind_path(void *context, cJSON *path, pt_file_role role, pt_error *err) {
    reading *r = context;
    uint32_t number = pt_map_get(&r->numbers[pt_file_kind_for(role)], path->valuestring);
    pt_file_reference reference = {.path = path->valuestring,
                                   .role = role,
                                   .file = number == PT_MAP_MISSING
                                               ? pt_editor_file(r->editor, path->valuestring, role)
                                               : r->files[number]};
    if (!reference.file)
        return pt_fail(err, PT_E_INTERNAL, "%s was neither known nor read", reference.path);
    if (pt_file_serves(reference.file, role, err))
        reference.path = reference.file->model->path;
    else if (role != PT_ROLE_TEXTURE || err->kind == PT_E_LIMIT || err->kind == PT_E_FORBIDDEN)
        return false;
    /* Two spellings of one path get one file. */
    const pt_file *known = pt_editor_file(r->editor, reference.path, role);
    if (known && known != reference.file && !pt_file_serves(known, role, &(pt_error){0}) &&
        !pt_file_set_find(&r->editor->files, reference.path, role))
        known = NULL;
    if (!known && !pt_file_set_add(&r->editor->files, reference, err))
        return false;
    return strcmp(path->valuestring, reference.path) == 0 ||
           cJSON_SetValuestring(path, reference.path) || pt_no_room_for_document(err);
}

static bool visit_drafts(reading *r, pt_path_visitor visit, pt_error *err) {
    for (const int *kind = pt_kinds_with_files; *kind >= 0; kind++)
        for (uint32_t i = 0; i < pt_draft_count(r->editor, *kind); i++)
            if (!pt_entry_visit_paths(*kind, pt_draft_at(r->editor, *kind, i)->json, visit, r, err))
                return false;
    return true;
}

bool pt_editor_read_files(pt_editor *editor, pt_error *err) {
    reading r = {.editor = editor};
    bool done = visit_drafts(&r, want_if_unknown, err) && read_wanted(&r, err) &&
                visit_drafts(&r, bind_path, err);
    end_reading(&r);
    return done;
}
