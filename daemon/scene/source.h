/* A scene before it is compiled: its whole document, its files, and what the keys in it refer to.
 * Everything is numbered by key and not by its place in the text, so equal documents give equal
 * bits. Made and used off the loop thread. */
#pragma once

#include "base/map.h"
#include "daemon/import/importer.h"
#include "daemon/scene/transform.h"

/* An object with a `file`. */
typedef struct {
    const pt_model *model;
    const char **node_keys, **camera_keys;
    uint32_t first_material; /* The file's materials follow in its own order. */
} pt_file_use;

typedef struct {
    const char *key; /* NULL for material 0, which serves objects that name none. */
    const cJSON *json;
    const pt_model *model; /* If it comes from a file, */
    const cJSON *maps;     /* with these textures. */
} pt_source_material;

typedef struct {
    const char *key;
    const cJSON *json;
    const pt_mesh *mesh;     /* Of a file's node, a quad or a mesh. */
    uint32_t first_material; /* What the mesh's materials count from. */
    bool is_node;
    /* With what its ancestors pass down: */
    pt_transform world;
    uint32_t material; /* Or PT_NO_INDEX. */
    bool visible;
} pt_source_object;

/* Starts zeroed. */
typedef struct {
    cJSON *document;
    cJSON *warnings;
    char hash[PT_HASH_TEXT];
    pt_imported files;
    pt_buffer file_hashes;
    pt_map models, pictures; /* From a path in the document to one of files.models. */
    pt_buffer uses;          /* pt_file_use */
    pt_buffer materials;     /* pt_source_material */
    pt_buffer objects;       /* pt_source_object */
    pt_map material_numbers, object_numbers;
    pt_arena arena;
} pt_source;

/* From a file, or if `path` is NULL from `document`, which it takes. Free the source either way. */
bool pt_source_load(pt_source *source, const pt_import_policy *policy, const char *path,
                    cJSON *document, const atomic_bool *cancelled, pt_error *err);
void pt_source_free(pt_source *source);

/* The keys of a material's textures, in the order of PT_MAP_*. */
extern const char *const pt_map_keys[];

/* The picture that a `file` key of the document names, or NULL if it could not be read. */
const pt_picture *pt_source_picture(const pt_source *source, const char *path);
/* The material that a part of this object's mesh gets; for a sphere, `part` is NULL. */
uint32_t pt_source_material_of(const pt_source_object *object, const pt_part *part);
/* The object that `json` names as its parent, or NULL if it names none. */
bool pt_source_parent(const pt_source *source, const cJSON *json, const pt_source_object **parent,
                      pt_error *err);
/* How many of sphere, quad, mesh and file an object has. */
int pt_count_shapes(const cJSON *object);
/* An object's members in the order of their keys, ending in NULL. */
cJSON **pt_sorted_members(const cJSON *object, pt_arena *arena, pt_error *err);
void pt_add_warning(cJSON *warnings, const char *format, ...) PT_PRINTF(2);
/* Says where a document's fault is: in the file at `path`, or in the request if that is NULL. Other
 * errors are left as they are. Returns false. */
bool pt_blame_document(const char *path, pt_error *err);

#define pt_no_room_for_document(err)                                                               \
    pt_fail(err, PT_E_OUT_OF_MEMORY, "out of host memory for the document")

/* The steps of pt_source_load. */
bool pt_source_read_files(pt_source *source, const pt_import_policy *policy, const char *folder,
                          const atomic_bool *cancelled, pt_error *err);
bool pt_source_expand(pt_source *source, pt_error *err);
bool pt_source_place_objects(pt_source *source, pt_error *err);
