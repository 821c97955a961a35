/* An entry of a document: a graph's element together with the JSON that it was decoded from. The
 * two are one allocation, and the element's strings point into the JSON. Private to the codec. */
#pragma once

#include "daemon/scene/json/document.h"
#include "daemon/scene/sync/files.h"

/* Entries are of the kinds of pt_table_kind, or this: the document's top level, with its tables
 * left empty. */
enum { PT_TOP_LEVEL = PT_TABLE_COUNT, PT_ENTRY_KIND_COUNT };

/* What a path in a document stands for. */
typedef enum {
    PT_ROLE_MODEL,
    PT_ROLE_TEXTURE, /* Unlike the others, it is only a warning if this cannot be read. */
    PT_ROLE_ENVIRONMENT,
    PT_ROLE_GRID,
    PT_ROLE_LOOK,
    PT_ROLE_FLOATS,
    PT_ROLE_INDICES,
    PT_ROLE_COUNT
} pt_file_role;

/* A path in an entry, and the file that it led to. */
typedef struct {
    const char *path;
    pt_file_role role;
    const pt_file *file; /* Retained. */
} pt_file_reference;

typedef struct {
    cJSON *json;       /* Its `string` is the key. */
    uint64_t sequence; /* Entries are printed in this order. */
    /* The key and then the canonical text, as the hash takes them. Empty for an entry with
     * arrays, whose lists hold their own text. */
    pt_buffer text;
    pt_buffer references; /* pt_file_reference */
    /* What the element points to. */
    const pt_array *arrays[PT_ARRAY_KIND_COUNT];
    const pt_geometry *geometry;
    pt_fitting *fitting;
    pt_light_link *link;
    const pt_model_use *use;
    const pt_keyframes *camera_keyframes;
    void *numbers; /* Morph weights, a ramp, or a dome. */
} pt_document_entry;

static inline const pt_document_entry *pt_entry_of(const void *element) {
    return (const pt_document_entry *)element - 1;
}

/* A zeroed element of `size` bytes that takes `json`. */
void *pt_entry_create(size_t size, cJSON *json, pt_error *err);
/* Call when the JSON is final. */
bool pt_entry_cache_text(pt_document_entry *entry, pt_error *err);
/* Appends the key, then `separator`, then the canonical text. */
void pt_entry_print(const pt_document_entry *entry, const char *separator, pt_buffer *out);
/* A copy of the JSON to edit, without the members that `patch`, which may be NULL, replaces or
 * removes. Lists that have become arrays are not copied, but referred to. */
cJSON *pt_entry_copy_json(const pt_document_entry *entry, const cJSON *patch);
/* An empty JSON object with this key, or NULL. */
cJSON *pt_entry_new_json(const char *key);

/* The table that a member of the top level is, or PT_TOP_LEVEL if it is none. */
int pt_table_named(const char *name);

/* The keys of a material's textures, by PT_MAP_*. */
extern const char *const pt_map_keys[PT_MAP_COUNT];

/* A key of an object that takes a list or an NPY file. */
typedef struct {
    const char *shape, *key; /* `shape` is the member that holds it, or NULL. */
    const char *name;        /* Both, as a message names them. */
    pt_array_kind array;
} pt_list_key;

/* In the order that the scene's hash takes their files. Ends in one without a key. */
extern const pt_list_key pt_list_keys[];

static inline cJSON *pt_list_parent(const cJSON *object, const pt_list_key *key) {
    return key->shape ? pt_json_get(object, key->shape) : (cJSON *)object;
}

static inline pt_file_role pt_list_role(const pt_list_key *key) {
    return pt_array_type(key->array) == PT_UINT32 ? PT_ROLE_INDICES : PT_ROLE_FLOATS;
}

/* The kinds of entry that can name files, in the order that the scene's hash takes those. Ends in
 * -1. */
extern const int pt_kinds_with_files[];

/* Calls `visit` for each path in the JSON of an entry of this kind, in the order that the scene's
 * hash takes their files. Stops when `visit` fails. */
typedef bool (*pt_path_visitor)(void *context, cJSON *path, pt_file_role role, pt_error *err);
bool pt_entry_visit_paths(int kind, const cJSON *json, pt_path_visitor visit, void *context,
                          pt_error *err);
