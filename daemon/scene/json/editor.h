/* What the steps of a load or a patch share. A load is treated as a patch of nothing. Private to
 * the codec; document.c runs the steps. */
#pragma once

#include "daemon/scene/json/entry.h"
#include "daemon/scene/json/file_index.h"

/* An entry that the edit adds, replaces or removes. */
typedef struct {
    const char *key;
    cJSON *json;           /* NULL removes the entry. The decoded element takes it. */
    const pt_element *old; /* What the JSON was copied from, or NULL for a new entry. */
    /* The use of a model that brings the entry, and the entry's number in that model. */
    const pt_model_use *origin;
    uint32_t index;
    const pt_model_use *use; /* For an object with a file. Retained. */
    bool is_checked;         /* Against the schema, since its JSON last changed. */
    pt_element *element;     /* Once decoded. */
} pt_draft;

typedef struct {
    const pt_document_params *params;
    const pt_document *base; /* NULL for a load. */
    const char *folder;      /* Of the document's own file, or NULL. */
    pt_buffer drafts[PT_ENTRY_KIND_COUNT];
    pt_map draft_numbers[PT_TABLE_COUNT]; /* By key, for the first `indexed` drafts. */
    uint32_t indexed[PT_TABLE_COUNT];
    pt_file_set files;   /* Read for this edit. They go before those of the base. */
    pt_map dropped_uses; /* The keys of the objects that lose the model that they had. */
    uint64_t next_sequence;
    bool z_up;     /* The result's `up_axis`. */
    bool is_timed; /* The drafts are the base's entries at a time: see timed.c. */
} pt_editor;

static inline pt_draft *pt_draft_at(const pt_editor *editor, int kind, uint32_t number) {
    return &PT_ITEMS(editor->drafts[kind], pt_draft)[number];
}

static inline uint32_t pt_draft_count(const pt_editor *editor, int kind) {
    return PT_ITEM_COUNT(editor->drafts[kind], pt_draft);
}

/* ---- document.c ---- */

/* Decodes the drafts, and applies them to the base's graph. */
pt_graph *pt_editor_make_graph(pt_editor *editor, pt_error *err);
/* The graph of a document that has only this model. */
pt_graph *pt_graph_of_model(pt_cache *cache, pt_file_reference model, pt_error *err);

/* ---- drafts.c. A pointer to a draft holds until the next of its kind is added. ---- */

/* The key's draft. If it has none yet, it gets one with a copy of the base's entry, or with no JSON
 * if the base has no such entry. `key` must outlive the editor. */
pt_draft *pt_editor_draft(pt_editor *editor, int kind, const char *key, pt_error *err);
/* A draft for a key that has none yet, without the members that `change`, which may be NULL,
 * replaces or removes. */
pt_draft *pt_editor_draft_from_base(pt_editor *editor, int kind, const char *key,
                                    const cJSON *change, pt_error *err);
/* These make the first drafts: from a whole document, which is taken; or from a patch. */
bool pt_editor_take_document(pt_editor *editor, cJSON *json, pt_error *err);
bool pt_editor_apply_patch(pt_editor *editor, const cJSON *patch, pt_error *err);
/* Checks the drafts that are not checked yet against the schema. */
bool pt_editor_check(pt_editor *editor, pt_error *err);
void pt_editor_free(pt_editor *editor);

/* ---- files.c ---- */

/* Reads again those of the base's files that may have changed, and drafts the entries whose files
 * did. It comes before the patch is applied, since a changed model takes its entries with it. */
bool pt_editor_refresh_files(pt_editor *editor, const cJSON *patch, pt_error *err);
/* Reads the files that the drafts name and the base lacks, and makes each path one from the asset
 * roots, so that the document loads from anywhere. */
bool pt_editor_read_files(pt_editor *editor, pt_error *err);
/* After that, the file that a path leads to; or NULL. It may be one that could not be read. */
const pt_file *pt_editor_file(const pt_editor *editor, const char *path, pt_file_role role);

/* ---- expand.c ---- */

/* Removes the entries that a use of a model brought. */
bool pt_editor_drop_use(pt_editor *editor, const pt_model_use *use, pt_error *err);
/* Drafts the nodes, materials and lights of each new use of a model, and gives each draft that
 * comes from a model the model's values for the keys that it lacks. */
bool pt_editor_expand(pt_editor *editor, pt_error *err);
/* What the model says of one of its nodes, materials or lights: see pt_model. */
const cJSON *pt_model_use_item(const pt_model_use *use, int kind, uint32_t index);
/* Warns of keys that look like those of a model's nodes or materials, and are not. */
void pt_warn_of_stray_keys(const pt_graph *graph, pt_warnings *warnings);
bool pt_check_object_count(uint64_t count, const pt_import_policy *policy, pt_error *err);

/* ---- decode.c, and decode_object.c, decode_shape.c and decode_material.c ---- */

/* Gives a draft that has JSON its element. Drafts may be decoded on several threads at once. */
bool pt_draft_decode(const pt_editor *editor, int kind, pt_draft *draft, pt_error *err);
/* These fill in a zeroed element from its entry's JSON. */
bool pt_decode_object(const pt_editor *editor, const pt_draft *draft, pt_object *object,
                      pt_error *err);
bool pt_decode_shape(const pt_editor *editor, const pt_draft *draft, pt_object *object,
                     pt_error *err);
void pt_decode_material(const pt_editor *editor, pt_scene_material *material);

/* ---- decode_visibility.c ---- */

pt_visibility pt_decode_visibility(const cJSON *json);
/* Sets entry->link, if the JSON has `include` or `exclude`. */
bool pt_decode_light_link(const cJSON *json, pt_document_entry *entry, pt_error *err);

/* ---- fitting.c ---- */

/* Sets editor->z_up, and if the edit changes that, drafts the entries that depend on it. */
bool pt_editor_follow_up_axis(pt_editor *editor, pt_error *err);
/* For an object that has its geometry. */
bool pt_decode_fitting(const pt_editor *editor, const pt_draft *draft, pt_object *object,
                       pt_error *err);

/* ---- ignored_keys.c ---- */

/* Adds to the warnings of a document that has its graph. */
bool pt_warn_of_ignored_keys(const pt_editor *editor, pt_document *document, pt_error *err);

/* ---- hash.c ---- */

bool pt_document_hash(pt_document *document, const pt_document *base, pt_error *err);
