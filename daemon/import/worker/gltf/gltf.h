/* What the files of the glTF 2.0 reader share. */
#pragma once

#include "daemon/import/worker/gltf/draco.h"
#include "daemon/import/worker/reader.h"

/* The top-level arrays of a glTF, by their JSON names. */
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
} pt_gltf_bytes;

typedef struct {
    pt_gltf_bytes bytes;
    bool is_new; /* Its file has been opened only under pt_gltf.reads_new_data. */
} pt_gltf_buffer;

/* One of the file's meshes or skins, which is read when a node first uses it. */
typedef struct {
    uint32_t number;      /* Its index in the model plus one, or 0 until it is read. */
    uint32_t joint_count; /* That a skin has, or that a mesh's vertices need. */
} pt_gltf_use;

typedef struct {
    uint32_t parent;
    /* How the default scene uses the node. JOINT_ONLY is a node outside that scene that is a joint,
     * or a joint's ancestor, of a skin inside it. UNKNOWN and VISITING last only while this is
     * worked out. */
    enum {
        PT_NODE_UNKNOWN,
        PT_NODE_VISITING,
        PT_NODE_SHOWN,
        PT_NODE_JOINT_ONLY,
        PT_NODE_UNUSED
    } use;
    /* The added child nodes that show this node's mesh, for EXT_mesh_gpu_instancing. */
    uint32_t first_instance, instance_count;
    uint32_t morph_target_count; /* Of the node's mesh. */
} pt_gltf_node;

typedef struct {
    pt_reader *reader;
    const cJSON *root;
#define PT_GLTF_MEMBER(name) pt_gltf_list name;
    PT_GLTF_LISTS(PT_GLTF_MEMBER)
#undef PT_GLTF_MEMBER
    pt_gltf_list lights, variants;
    pt_gltf_bytes binary_chunk;
    pt_gltf_buffer *buffer_data;       /* Each is read at its first use. */
    pt_gltf_bytes *decompressed_views; /* Likewise. */
    /* Set while reading what photond 0.1.0 did not: morphed tangents and animation pointers. A side
     * file that only those need stays out of the model's legacy hash. */
    bool reads_new_data;
    pt_gltf_use *mesh_uses, *skin_uses;
    /* For each image: its index in the model plus one, 0 until it is read, or PT_NO_INDEX if it
     * cannot be read. */
    uint32_t *image_numbers;
    uint32_t meshes_read, skins_read, instances_read;
    pt_gltf_node *hierarchy;         /* One for each of the file's nodes. */
    struct pt_gltf_holders *holders; /* What animation pointers lead to; made for the first. */
    bool has_default_material;
    /* While this is set, accessors give only the elements that it lists, in ascending order: the
     * vertices that the current primitive uses. */
    const uint32_t *subset;
    uint32_t subset_count;
} pt_gltf;

/* Indexes the array that `holder` has under this name. The list is empty if there is no such array.
 */
bool pt_gltf_make_list(pt_gltf *gltf, const cJSON *holder, const char *name, pt_gltf_list *list,
                       pt_error *err);
/* Resolves `reference`, which must be an index into the list. A NULL reference is an error. */
bool pt_gltf_index(const pt_gltf_list *list, const cJSON *reference, uint32_t *index,
                   pt_error *err);
const cJSON *pt_gltf_item(const pt_gltf_list *list, const cJSON *reference, pt_error *err);

static inline const cJSON *pt_gltf_extension(const cJSON *object, const char *name) {
    return pt_json_get(pt_json_get(object, "extensions"), name);
}

/* Checks the file's version and extensions. */
bool pt_gltf_check_features(pt_gltf *gltf, pt_error *err);
/* Whether the extension, whose name has this length, has no bearing on a picture. */
bool pt_gltf_is_metadata(const char *extension, size_t length);

/* These give the value of a key of `object`, which may be NULL. They warn of a value that has the
 * wrong type, which gives the fallback, or that is out of range, which is clamped. */
double pt_gltf_number(pt_gltf *gltf, const cJSON *object, const char *key, double fallback);
double pt_gltf_number_within(pt_gltf *gltf, const cJSON *object, const char *key, double fallback,
                             double least, double most);
bool pt_gltf_flag(pt_gltf *gltf, const cJSON *object, const char *key, bool fallback);
typedef struct {
    double fallback, factor, most; /* For each channel. `most` applies after `factor`. */
    bool has_alpha;
} pt_gltf_color_spec;
cJSON *pt_gltf_color(pt_gltf *gltf, const cJSON *object, const char *key, pt_gltf_color_spec spec);
/* Warns if the key is there and is not a list of at least `count` numbers. */
void pt_gltf_check_numbers(pt_gltf *gltf, const cJSON *object, const char *key, int count);
/* Warns that `value`, a member of an object, is not among the `valid` values of an enumeration. */
void pt_gltf_warn_of_enum(pt_gltf *gltf, const cJSON *value, const char *valid,
                          const char *outcome);

/* For qsort and bsearch on uint32_t. */
int pt_gltf_compare_indices(const void *first, const void *second);

/* Reads a whole number small enough that sums and products with a stride cannot wrap. A missing key
 * gives 0. */
bool pt_gltf_read_size(const cJSON *object, const char *key, size_t *size, pt_error *err);
/* Reads a data: URI, or the side file that a URI names. */
bool pt_gltf_read_uri(pt_gltf *gltf, const char *uri, pt_gltf_bytes *bytes, pt_error *err);
bool pt_gltf_read_view(pt_gltf *gltf, const cJSON *reference, pt_gltf_bytes *bytes, size_t *stride,
                       pt_error *err);
/* `extension` is a view's EXT_meshopt_compression. */
bool pt_gltf_decode_meshopt(const cJSON *extension, pt_gltf_bytes compressed, pt_arena *arena,
                            pt_gltf_bytes *bytes, pt_error *err);

typedef struct {
    void *values; /* float, or uint32_t for indices. */
    uint32_t count, components;
} pt_gltf_array;

bool pt_gltf_read_accessor(pt_gltf *gltf, const cJSON *reference, bool indices, pt_arena *arena,
                           pt_gltf_array *array, pt_error *err);
/* Reads an accessor as floats, which must all be finite, with this many components in an element.
 */
bool pt_gltf_read_finite(pt_gltf *gltf, const cJSON *reference, uint32_t components,
                         pt_arena *arena, pt_gltf_array *array, pt_error *err);
/* Reads floats from the attribute `id` of a Draco mesh, which replaces the accessor's own data. */
bool pt_gltf_read_draco_accessor(pt_gltf *gltf, const cJSON *reference, const pt_draco_mesh *mesh,
                                 const cJSON *id, pt_arena *arena, pt_gltf_array *array,
                                 pt_error *err);

/* A primitive while it is read. Its arrays are in its arena. */
typedef struct {
    pt_gltf *gltf;
    const cJSON *json;
    pt_arena arena;
    pt_draco_mesh *draco; /* NULL unless the primitive is compressed with Draco. */
    pt_submesh submesh;
    uint32_t joint_count; /* One more than the highest joint that has any weight. */
} pt_gltf_primitive;

/* Leaves the array empty if the primitive lacks the attribute. */
bool pt_gltf_read_attribute(pt_gltf_primitive *p, const char *name, uint32_t components,
                            pt_gltf_array *array, pt_error *err);
/* Reads the primitive's joints, their weights, and its morph targets. */
bool pt_gltf_read_deformations(pt_gltf_primitive *p, pt_error *err);
bool pt_gltf_read_mesh(pt_gltf *gltf, uint32_t index, pt_error *err);

/* Puts the texture that `info` names, if any, among the material's maps. */
bool pt_gltf_read_map(pt_gltf *gltf, const cJSON *info, cJSON *material, const char *key,
                      pt_error *err);
/* Appends a material to the model. A `material` of NULL gives glTF's default material. */
bool pt_gltf_read_material(pt_gltf *gltf, const cJSON *material, pt_error *err);

bool pt_gltf_find_hierarchy(pt_gltf *gltf, pt_error *err);
bool pt_gltf_read_nodes(pt_gltf *gltf, pt_error *err);
/* Appends a child for each instance of the node. Each gets the keys and values of `shared`. */
bool pt_gltf_read_instances(pt_gltf *gltf, uint32_t node, const cJSON *shared, pt_error *err);
/* The attributes of the node's EXT_mesh_gpu_instancing; NULL unless the node has instances. */
const cJSON *pt_gltf_instance_attributes(const cJSON *node);

/* Appends the camera that `reference` names, on this node. */
bool pt_gltf_read_camera(pt_gltf *gltf, const cJSON *reference, uint32_t node, pt_error *err);
/* Appends the node's light, if it has one. */
bool pt_gltf_read_light(pt_gltf *gltf, uint32_t node, pt_error *err);
double pt_gltf_light_scale(const pt_gltf *gltf);

bool pt_gltf_read_skin(pt_gltf *gltf, uint32_t index, pt_error *err);
bool pt_gltf_read_animations(pt_gltf *gltf, pt_error *err);
