/* A scene before it is compiled: its whole document, its files, and what the keys in it refer to.
 * Everything is numbered by key and not by its place in the text, so equal documents give equal
 * bits. It is made off the loop thread, and never changes afterwards. */
#pragma once

#include "base/map.h"
#include "daemon/import/importer.h"
#include "daemon/scene/transform.h"

/* An object with a `file`. */
typedef struct {
    const cJSON *json;
    const pt_model *model;
    const char **node_keys, **camera_keys;
    uint32_t *node_objects;  /* PT_NO_INDEX for a node outside the file's scene. */
    uint32_t first_material; /* The file's materials follow in its own order. */
} pt_file_use;

typedef struct {
    const char *key; /* NULL for material 0, which serves objects that name none. */
    const cJSON *json;
    const pt_model *model; /* If it comes from a file, */
    const cJSON *maps;     /* with these textures. */
    uint32_t use;          /* Or PT_NO_INDEX. */
    uint32_t id;
} pt_source_material;

/* What an animation does to one object. */
typedef struct {
    const pt_channel *channels[PT_PROPERTY_COUNT];
    double periods[PT_PROPERTY_COUNT]; /* 0 for one that does not loop. */
} pt_tracks;

typedef struct {
    const char *key;
    const cJSON *json;
    const cJSON *sphere;     /* That key of it, or NULL. */
    const pt_mesh *mesh;     /* Of a file's node, a quad or a mesh. */
    uint32_t first_material; /* What the mesh's materials count from. */
    uint32_t use, variant;   /* Of a file's node; or PT_NO_INDEX. */
    uint32_t parent;         /* Or PT_NO_INDEX. */
    const pt_skin *skin;
    const pt_tracks *tracks;
    pt_transform local;
    /* With what its ancestors pass down: */
    pt_transform world;
    uint32_t material; /* Or PT_NO_INDEX. */
    uint32_t id;
    bool visible, moves;
} pt_source_object;

/* A light or a medium. */
typedef struct {
    const cJSON *json;
    uint32_t parent; /* Or PT_NO_INDEX. */
    double scale;    /* Of a light's intensity. */
} pt_source_fixture;

/* One run of the importer, which the sources that use its files share. */
typedef struct {
    atomic_uint refcount;
    pt_imported imported;
} pt_batch;

typedef struct {
    const pt_model *model;
    pt_batch *batch;
} pt_source_file;

/* Starts zeroed. */
typedef struct {
    cJSON *document;
    cJSON *warnings;
    pt_buffer digests; /* Of all but the objects, and then of each run of those: see hash.c. */
    char hash[PT_HASH_TEXT];
    pt_buffer files; /* pt_source_file */
    pt_buffer file_hashes;
    pt_map models, pictures; /* From a path in the document to one of `files`. */
    pt_buffer uses;          /* pt_file_use */
    pt_buffer materials;     /* pt_source_material */
    pt_buffer objects;       /* pt_source_object */
    pt_buffer lights, media; /* pt_source_fixture: those that are visible. */
    uint32_t *order;         /* Of the objects, with parents first. */
    double duration;         /* Until the last key of the animations that play. */
    bool animated;
    pt_point origin; /* What the objects' `world`, and all that kernels see, is measured from. */
    pt_map material_numbers, object_numbers;
    pt_map light_uses; /* From the key of a file's light. */
    pt_arena arena;
} pt_source;

/* Where a source comes from: a file, or if `path` is NULL, `document`, which is taken. */
typedef struct {
    const pt_import_policy *policy;
    const char *path;
    cJSON *document;
    const pt_source *previous; /* The files that this has are not read again. May be NULL. */
    const atomic_bool *cancelled;
} pt_source_order;

/* Free the source either way. */
bool pt_source_load(pt_source *source, const pt_source_order *order, pt_error *err);
void pt_source_free(pt_source *source);

static inline const pt_source_object *pt_object_at(const pt_source *source, uint32_t number) {
    return &PT_ITEMS(source->objects, pt_source_object)[number];
}

static inline const pt_file_use *pt_use_of(const pt_source *source,
                                           const pt_source_object *object) {
    return &PT_ITEMS(source->uses, pt_file_use)[object->use];
}

/* The place of all that has no parent. */
static inline pt_transform pt_source_root(const pt_source *source) {
    pt_transform root = PT_IDENTITY;
    root.origin = pt_point_along(root.origin, source->origin, -1);
    return root;
}

/* The keys of a material's textures, in the order of PT_MAP_*. */
extern const char *const pt_map_keys[];

/* The file that a path in the document names, whose one picture may be a grid or a table; or NULL
 * if it could not be read. */
const pt_model *pt_source_picture(const pt_source *source, const char *path);
/* The material that a part of this object's mesh has in its file, counted from first_material. */
uint32_t pt_own_material(const pt_source_object *object, const pt_part *part);
/* The one that it gets. For a sphere, `part` is NULL. */
uint32_t pt_source_material_of(const pt_source_object *object, const pt_part *part);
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
bool pt_source_read_files(pt_source *source, const pt_source_order *order, const char *folder,
                          pt_error *err);
void pt_source_release_files(pt_source *source);
bool pt_source_expand(pt_source *source, uint64_t max_objects, pt_error *err);
bool pt_source_choose_animations(pt_source *source, pt_error *err);
bool pt_source_place_objects(pt_source *source, pt_error *err);
/* From the objects' `local`; it also chooses the origin. */
void pt_source_find_worlds(pt_source *source);
bool pt_source_compute_hash(pt_source *source, pt_error *err);
/* After the JSON of this one object has changed. */
bool pt_source_update_hash(pt_source *source, uint32_t object, pt_error *err);
bool pt_source_assign_ids(pt_source *source, pt_error *err);
