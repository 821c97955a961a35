/* What the parts of the glTF 2.0 reader share. */
#pragma once

#include "daemon/import/worker/gltf/draco.h"
#include "daemon/import/worker/reader.h"

#define PT_GLTF_LISTS(X)                                                                           \
    X(accessors)                                                                                   \
    X(animations)                                                                                  \
    X(buffers)                                                                                     \
    X(bufferViews)                                                                                 \
    X(cameras)                                                                                     \
    X(images)                                                                                      \
    X(materials)                                                                                   \
    X(meshes)                                                                                      \
    X(nodes)                                                                                       \
    X(samplers)                                                                                    \
    X(scenes)                                                                                      \
    X(skins)                                                                                       \
    X(textures)

/* One of the file's arrays, for lookup by index. */
typedef struct {
    const char *name;
    const cJSON **items;
    uint32_t count;
} pt_gltf_list;

typedef struct {
    const unsigned char *data;
    size_t size;
} pt_bytes;

typedef struct {
    uint32_t parent;
    /* By the default scene. A node that is outside it may still pose one of its skins. */
    enum { PT_NODE_UNKNOWN, PT_NODE_VISITING, PT_NODE_SHOWN, PT_NODE_POSING, PT_NODE_UNUSED } use;
    uint32_t first_instance, instance_count; /* The nodes that have its mesh in its place. */
} pt_gltf_node;

typedef struct {
    pt_reader *reader;
    const cJSON *root;
#define PT_GLTF_MEMBER(name) pt_gltf_list name;
    PT_GLTF_LISTS(PT_GLTF_MEMBER)
#undef PT_GLTF_MEMBER
    pt_gltf_list lights, variants;
    pt_bytes binary_chunk;
    pt_bytes *buffer_bytes, *decompressed_views; /* Each is read at its first use. */
    /* For each of the file's items, its place among those read, plus one; or 0 before that. */
    uint32_t *mesh_numbers, *skin_numbers;
    uint32_t *image_pictures; /* The same, but PT_NO_INDEX if it failed. */
    uint32_t meshes_read, skins_read, instances_read;
    pt_gltf_node *hierarchy; /* One for each of the file's nodes. */
    bool has_default_material;
    /* While this is set, accessors give only the elements that it lists, in rising order. */
    const uint32_t *chosen;
    uint32_t chosen_count;
} pt_gltf;

/* The array that `holder` has under this name; empty if it has none. */
bool pt_gltf_make_list(pt_gltf *gltf, const cJSON *holder, const char *name, pt_gltf_list *list,
                       pt_error *err);
/* Resolves `reference`, which must be an index into the list. A NULL reference is an error. */
bool pt_gltf_index(const pt_gltf_list *list, const cJSON *reference, uint32_t *index,
                   pt_error *err);
const cJSON *pt_gltf_item(const pt_gltf_list *list, const cJSON *reference, pt_error *err);

static inline const cJSON *pt_gltf_extension(const cJSON *object, const char *name) {
    return pt_json_get(pt_json_get(object, "extensions"), name);
}

/* Exporters round and overshoot, so these bring values into range and refuse none. */
void pt_gltf_copy_number(cJSON *values, const char *key, double number, double least, double most);
void pt_gltf_copy_color(cJSON *values, const char *key, const cJSON *source, double fallback,
                        int count, double factor, double most);

/* For qsort and bsearch on uint32_t. */
int pt_gltf_compare_indices(const void *first, const void *second);

/* A whole number small enough that sums and products with a stride cannot wrap. Missing means 0. */
bool pt_gltf_read_size(const cJSON *object, const char *key, size_t *size, pt_error *err);
/* A data: URI, or a file beside the glTF. */
bool pt_gltf_read_uri(pt_gltf *gltf, const char *uri, pt_bytes *bytes, pt_error *err);
bool pt_gltf_read_view(pt_gltf *gltf, const cJSON *reference, pt_bytes *bytes, size_t *stride,
                       pt_error *err);
/* `extension` is a view's EXT_meshopt_compression. */
bool pt_gltf_decode_meshopt(const cJSON *extension, pt_bytes compressed, pt_arena *arena,
                            pt_bytes *bytes, pt_error *err);

typedef struct {
    void *values; /* float, or uint32_t for indices. */
    uint32_t count, components;
} pt_gltf_array;

bool pt_gltf_read_accessor(pt_gltf *gltf, const cJSON *reference, bool indices, pt_arena *arena,
                           pt_gltf_array *array, pt_error *err);
/* Floats, which must all be finite, with this many components in an element. */
bool pt_gltf_read_finite(pt_gltf *gltf, const cJSON *reference, uint32_t components,
                         pt_arena *arena, pt_gltf_array *array, pt_error *err);
/* Floats from the attribute `id` of a Draco mesh, which stands in for the accessor's own data. */
bool pt_gltf_read_draco_accessor(pt_gltf *gltf, const cJSON *reference, const pt_draco_mesh *mesh,
                                 const cJSON *id, pt_arena *arena, pt_gltf_array *array,
                                 pt_error *err);

/* A primitive while it is read. Its arrays are in its arena. */
typedef struct {
    pt_gltf *gltf;
    const cJSON *json;
    pt_arena arena;
    pt_draco_mesh *draco; /* Or NULL. */
    pt_part part;
} pt_gltf_primitive;

/* Leaves the array empty if the primitive lacks the attribute. */
bool pt_gltf_read_attribute(pt_gltf_primitive *p, const char *name, uint32_t components,
                            pt_gltf_array *array, pt_error *err);
/* Its joints, their weights, and its morph targets. */
bool pt_gltf_read_deformations(pt_gltf_primitive *p, pt_error *err);
bool pt_gltf_read_mesh(pt_gltf *gltf, const cJSON *mesh, pt_error *err);

/* Puts the texture that `info` names, if any, among the material's maps. */
bool pt_gltf_read_map(pt_gltf *gltf, const cJSON *info, cJSON *material, const char *key,
                      pt_error *err);
/* NULL gives glTF's default material. */
bool pt_gltf_read_material(pt_gltf *gltf, const cJSON *material, pt_error *err);

bool pt_gltf_find_hierarchy(pt_gltf *gltf, pt_error *err);
bool pt_gltf_read_nodes(pt_gltf *gltf, pt_error *err);
/* Appends a child for each instance of the node. Each gets the keys and values of `shared`. */
bool pt_gltf_read_instances(pt_gltf *gltf, uint32_t node, const cJSON *shared, pt_error *err);
/* NULL unless the node has instances. */
const cJSON *pt_gltf_instance_attributes(const cJSON *node);

/* The node's light, if it has one. */
bool pt_gltf_read_light(pt_gltf *gltf, uint32_t node, pt_error *err);
double pt_gltf_light_scale(const pt_gltf *gltf);

bool pt_gltf_read_skin(pt_gltf *gltf, const cJSON *skin, pt_error *err);
bool pt_gltf_read_animations(pt_gltf *gltf, pt_error *err);
