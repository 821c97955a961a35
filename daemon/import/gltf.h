/* What the parts of the glTF 2.0 reader share. */
#pragma once

#include "daemon/import/reader.h"

#define PT_GLTF_LISTS(X)                                                                           \
    X(accessors)                                                                                   \
    X(buffers)                                                                                     \
    X(bufferViews)                                                                                 \
    X(cameras)                                                                                     \
    X(images)                                                                                      \
    X(materials)                                                                                   \
    X(meshes)                                                                                      \
    X(nodes)                                                                                       \
    X(samplers)                                                                                    \
    X(scenes)                                                                                      \
    X(textures)

/* One of the file's top-level arrays, for lookup by index. */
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
    pt_reader *reader;
    const cJSON *root;
#define PT_GLTF_MEMBER(name) pt_gltf_list name;
    PT_GLTF_LISTS(PT_GLTF_MEMBER)
#undef PT_GLTF_MEMBER
    pt_bytes binary_chunk;
    pt_bytes *buffer_bytes; /* Each is read at its first use. */
    uint32_t
        *image_pictures; /* The picture's index plus one, once queued; PT_NO_INDEX if it failed. */
    bool has_default_material;
} pt_gltf;

/* Resolves `reference`, which must be an index into the list. A NULL reference is an error. */
bool pt_gltf_index(const pt_gltf_list *list, const cJSON *reference, uint32_t *index,
                   pt_error *err);
const cJSON *pt_gltf_item(const pt_gltf_list *list, const cJSON *reference, pt_error *err);

static inline const cJSON *pt_gltf_extension(const cJSON *object, const char *name) {
    return pt_json_get(pt_json_get(object, "extensions"), name);
}

/* A data: URI, or a file beside the glTF. */
bool pt_gltf_read_uri(pt_gltf *gltf, const char *uri, pt_bytes *bytes, pt_error *err);
bool pt_gltf_read_view(pt_gltf *gltf, const cJSON *reference, pt_bytes *bytes, size_t *stride,
                       pt_error *err);

typedef struct {
    void *values; /* float, or uint32_t for indices. */
    uint32_t count, components;
} pt_gltf_array;

bool pt_gltf_read_accessor(pt_gltf *gltf, const cJSON *reference, bool indices, pt_arena *arena,
                           pt_gltf_array *array, pt_error *err);

bool pt_gltf_read_material(pt_gltf *gltf, const cJSON *material, pt_error *err);
bool pt_gltf_read_mesh(pt_gltf *gltf, const cJSON *mesh, pt_error *err);
