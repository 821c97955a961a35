/* Turns a document or a JSON Merge Patch (RFC 7396) into drafts of the entries that it touches. */
#include "daemon/scene/json/editor.h"

#include "daemon/import/options.h"
#include "protocol/catalog.h"

/* Takes the draft's JSON. */
static pt_draft *add_draft(pt_editor *editor, int kind, pt_draft draft, pt_error *err) {
    pt_draft *added = pt_buffer_extend(&editor->drafts[kind], sizeof draft);
    if (added)
        *added = draft;
    else
        cJSON_Delete(draft.json);
    return pt_buffer_check(&editor->drafts[kind], err) ? added : NULL;
}

static const pt_element *base_element(const pt_editor *editor, int kind, const char *key) {
    if (!editor->base)
        return NULL;
    const pt_graph *graph = editor->base->graph;
    return kind == PT_TOP_LEVEL ? &graph->globals->element : pt_table_get(graph->tables[kind], key);
}

pt_draft *pt_editor_draft_from_base(pt_editor *editor, int kind, const char *key,
                                    const cJSON *change, pt_error *err) {
    pt_draft draft = {.key = key, .old = base_element(editor, kind, key), .is_checked = true};
    if (draft.old) {
        draft.origin = draft.old->origin;
        draft.index = draft.old->index;
        draft.json = pt_entry_copy_json(pt_entry_of(draft.old), change);
    }
    return !draft.old || draft.json || pt_no_room_for_document(err)
               ? add_draft(editor, kind, draft, err)
               : NULL;
}

pt_draft *pt_editor_draft(pt_editor *editor, int kind, const char *key, pt_error *err) {
    if (kind == PT_TOP_LEVEL)
        return pt_draft_count(editor, kind)
                   ? pt_draft_at(editor, kind, 0)
                   : pt_editor_draft_from_base(editor, kind, NULL, NULL, err);
    /* Most patches never look a draft up, so the index is only made when it is needed. */
    for (uint32_t *i = &editor->indexed[kind]; *i < pt_draft_count(editor, kind); ++*i)
        if (!pt_map_put(&editor->draft_numbers[kind], pt_draft_at(editor, kind, *i)->key, *i, err))
            return NULL;
    uint32_t number = pt_map_get(&editor->draft_numbers[kind], key);
    return number == PT_MAP_MISSING ? pt_editor_draft_from_base(editor, kind, key, NULL, err)
                                    : pt_draft_at(editor, kind, number);
}

bool pt_editor_take_document(pt_editor *editor, cJSON *json, pt_error *err) {
    if (!add_draft(editor, PT_TOP_LEVEL, (pt_draft){.json = json}, err))
        return false;
    for (int kind = 0; kind < PT_TABLE_COUNT; kind++) {
        cJSON *table = pt_json_get(json, pt_table_names[kind]);
        while (cJSON_IsObject(table) && table->child) {
            cJSON *entry = cJSON_DetachItemViaPointer(table, table->child);
            if (!add_draft(editor, kind, (pt_draft){.key = entry->string, .json = entry}, err))
                return false;
        }
    }
    return true;
}

static bool patch_entry(pt_draft *draft, const cJSON *change, pt_error *err) {
    draft->is_checked = false;
    if (!cJSON_IsObject(change)) {
        /* What is neither an object nor null is kept for the schema to refuse. */
        cJSON_Delete(draft->json);
        draft->json = cJSON_IsNull(change) ? NULL : cJSON_Duplicate(change, true);
        draft->old = NULL;
        return draft->json || cJSON_IsNull(change) || pt_no_room_for_document(err);
    }
    if (!draft->json)
        draft->json = pt_entry_new_json(change->string);
    return (draft->json && pt_json_merge_patch(draft->json, change)) ||
           pt_no_room_for_document(err);
}

static bool patch_table(pt_editor *editor, int kind, const cJSON *changes, pt_error *err) {
    const pt_table *table = editor->base->graph->tables[kind];
    for (uint32_t i = 0; cJSON_IsNull(changes) && i < table->count; i++) {
        pt_draft *draft = pt_editor_draft(editor, kind, table->elements[i]->key, err);
        if (!draft || !patch_entry(draft, changes, err))
            return false;
    }
    /* A patch has no key twice, so only earlier steps can have drafted one of its keys. */
    bool may_be_drafted = pt_draft_count(editor, kind) > 0;
    for (const cJSON *change = changes->child; change; change = change->next) {
        pt_draft *draft =
            may_be_drafted ? pt_editor_draft(editor, kind, change->string, err)
                           : pt_editor_draft_from_base(editor, kind, change->string, change, err);
        if (!draft || !patch_entry(draft, change, err))
            return false;
    }
    return true;
}

/* Applies one member of a patch to the top level, where a table is only an empty object. */
static bool patch_top_level(pt_editor *editor, const cJSON *change, bool is_table, pt_error *err) {
    const cJSON *was = pt_entry_of(editor->base->graph->globals)->json;
    if (is_table && cJSON_IsObject(change) && pt_json_get(was, change->string))
        return true;
    pt_draft *draft = pt_editor_draft(editor, PT_TOP_LEVEL, NULL, err);
    cJSON member = *change;
    member.next = NULL;
    if (is_table)
        member.child = NULL;
    return draft && patch_entry(draft, &(cJSON){.type = cJSON_Object, .child = &member}, err);
}

/* Whether a change to an object takes away its model, or alters the keys of the model's entries. */
static bool replaces_model(const cJSON *object, const cJSON *change) {
    bool has_options = !object || pt_is_stage_path(pt_json_string(object, "file", ""));
    for (const cJSON *key = cJSON_IsObject(change) ? change->child : NULL; key; key = key->next)
        if ((strcmp(key->string, "file") == 0 || strcmp(key->string, "prefix") == 0 ||
             (has_options && pt_is_import_option(key->string))) &&
            !cJSON_Compare(key, pt_json_get(object, key->string), true))
            return true;
    return cJSON_IsNull(change);
}

static bool drop_replaced_uses(pt_editor *editor, const cJSON *changes, pt_error *err) {
    const pt_graph *graph = editor->base->graph;
    for (uint32_t i = 0; cJSON_IsNull(changes) && i < graph->use_count; i++)
        if (!pt_editor_drop_use(editor, graph->uses[i].use, err))
            return false;
    for (const cJSON *change = cJSON_IsObject(changes) ? changes->child : NULL; change;
         change = change->next) {
        if (!replaces_model(NULL, change))
            continue;
        const pt_object *object = pt_table_get(graph->tables[PT_OBJECTS], change->string);
        if (object && object->use && replaces_model(pt_entry_of(object)->json, change) &&
            !pt_editor_drop_use(editor, object->use, err))
            return false;
    }
    return true;
}

bool pt_editor_apply_patch(pt_editor *editor, const cJSON *patch, pt_error *err) {
    if (!drop_replaced_uses(editor, pt_json_get(patch, "objects"), err))
        return false;
    for (const cJSON *change = patch->child; change; change = change->next) {
        int kind = pt_table_named(change->string);
        bool is_table = kind < PT_TABLE_COUNT && (cJSON_IsObject(change) || cJSON_IsNull(change));
        if (!patch_top_level(editor, change, is_table, err) ||
            (is_table && !patch_table(editor, kind, change, err)))
            return false;
    }
    return true;
}

/* Checks the top level, puts the version first, and adds the three tables that every document has.
 */
static bool check_top_level(pt_draft *draft, pt_error *err) {
    static const pt_table_kind always[] = {PT_MATERIALS, PT_OBJECTS, PT_LIGHTS};
    double version = pt_json_number(draft->json, "version", 1);
    if (version > PT_DOCUMENT_VERSION)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "version: %g is newer than this photond, which reads up to %d", version,
                       PT_DOCUMENT_VERSION);
    if (!pt_schema_check(pt_catalog_definition("document"), draft->json, "key", err))
        return false;
    cJSON *whole = cJSON_CreateObject();
    cJSON_AddNumberToObject(whole, "version", PT_DOCUMENT_VERSION);
    for (size_t i = 0; i < PT_COUNT(always); i++)
        cJSON_AddObjectToObject(whole, pt_table_names[always[i]]);
    bool filled = pt_json_fill(whole, draft->json);
    cJSON_Delete(draft->json);
    draft->json = whole;
    return (filled || pt_no_room_for_document(err)) && pt_json_check(whole, err);
}

bool pt_editor_check(pt_editor *editor, pt_error *err) {
    const cJSON *schema = pt_catalog_definition("document");
    for (int kind = PT_TOP_LEVEL; kind >= 0; kind--) {
        for (uint32_t i = 0; i < pt_draft_count(editor, kind); i++) {
            pt_draft *draft = pt_draft_at(editor, kind, i);
            if (draft->is_checked || !draft->json)
                continue;
            draft->is_checked = true;
            if (kind == PT_TOP_LEVEL) {
                if (!check_top_level(draft, err))
                    return false;
                continue;
            }
            /* As a document with this one entry, so that an error names the entry's place. */
            cJSON table = {
                .type = cJSON_Object, .child = draft->json, .string = (char *)pt_table_names[kind]};
            if (!pt_schema_check(schema, &(cJSON){.type = cJSON_Object, .child = &table}, "key",
                                 err))
                return false;
        }
    }
    return true;
}

void pt_editor_free(pt_editor *editor) {
    for (int kind = 0; kind < PT_ENTRY_KIND_COUNT; kind++) {
        for (uint32_t i = 0; i < pt_draft_count(editor, kind); i++) {
            pt_draft *draft = pt_draft_at(editor, kind, i);
            cJSON_Delete(draft->json);
            pt_release(draft->use);
            pt_release(draft->element);
        }
        pt_buffer_free(&editor->drafts[kind]);
    }
    for (int kind = 0; kind < PT_TABLE_COUNT; kind++)
        pt_map_free(&editor->draft_numbers[kind]);
    pt_map_free(&editor->dropped_uses);
    pt_file_set_free(&editor->files);
}
