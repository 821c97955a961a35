/* Decodes the buffer views of EXT_meshopt_compression. meshoptimizer asserts on parameters that it
 * cannot take, so they are checked first. */
#include "daemon/import/worker/gltf/gltf.h"

#include <meshoptimizer.h>

enum { ATTRIBUTES, TRIANGLES, INDICES, MODE_COUNT };
enum { NONE, OCTAHEDRAL, QUATERNION, EXPONENTIAL, FILTER_COUNT };

static const char *const MODES[] = {"ATTRIBUTES", "TRIANGLES", "INDICES", NULL};
static const char *const FILTERS[] = {"NONE", "OCTAHEDRAL", "QUATERNION", "EXPONENTIAL", NULL};

typedef struct {
    unsigned mode, filter;
    size_t count, stride;
} encoding;

static bool stride_suits(const encoding *e) {
    if (e->mode != ATTRIBUTES)
        return e->filter == NONE && (e->stride == 2 || e->stride == 4);
    if (e->filter == OCTAHEDRAL || e->filter == QUATERNION)
        return e->stride == 8 || (e->stride == 4 && e->filter == OCTAHEDRAL);
    return e->stride > 0 && e->stride <= 256 && e->stride % 4 == 0;
}

static bool read_encoding(const cJSON *extension, encoding *e, pt_error *err) {
    e->mode = pt_json_choice(extension, "mode", MODES, MODE_COUNT);
    e->filter = pt_json_choice(extension, "filter", FILTERS,
                               pt_json_get(extension, "filter") ? FILTER_COUNT : NONE);
    if (e->mode >= MODE_COUNT || e->filter >= FILTER_COUNT) {
        const char *key = e->mode >= MODE_COUNT ? "mode" : "filter";
        return pt_bad_file(err, "the %s \"%.40s\" is unknown", key,
                           pt_json_string(extension, key, ""));
    }
    if (!pt_gltf_read_size(extension, "count", &e->count, err))
        return false;
    if (!pt_gltf_read_size(extension, "byteStride", &e->stride, err))
        return false;
    if (!stride_suits(e))
        return pt_bad_file(err, "a byteStride of %zu does not suit the mode %s with the filter %s",
                           e->stride, MODES[e->mode], FILTERS[e->filter]);
    return e->mode != TRIANGLES || e->count % 3 == 0 ||
           pt_bad_file(err, "%zu indices do not make whole triangles", e->count);
}

static bool decode(const encoding *e, pt_gltf_bytes compressed, void *out) {
    static int (*const decoders[])(void *, size_t, size_t, const unsigned char *, size_t) = {
        meshopt_decodeVertexBuffer, meshopt_decodeIndexBuffer, meshopt_decodeIndexSequence};
    static void (*const filters[])(void *, size_t, size_t) = {
        NULL, meshopt_decodeFilterOct, meshopt_decodeFilterQuat, meshopt_decodeFilterExp};
    if (decoders[e->mode](out, e->count, e->stride, compressed.data, compressed.size) != 0)
        return false;
    if (e->filter != NONE)
        filters[e->filter](out, e->count, e->stride);
    return true;
}

bool pt_gltf_decode_meshopt(const cJSON *extension, pt_gltf_bytes compressed, pt_arena *arena,
                            pt_gltf_bytes *bytes, pt_error *err) {
    enum { BEST_RATIO = 64 }; /* At best, the codec packs sixteen bytes into two bits. */
    encoding e;
    if (!read_encoding(extension, &e, err))
        return false;
    if (e.count * e.stride > compressed.size * BEST_RATIO)
        return pt_bad_file(err, "%zu bytes cannot hold %zu elements", compressed.size, e.count);
    unsigned char *data = pt_arena_alloc(arena, e.count, e.stride, err);
    if (!data)
        return false;
    if (!decode(&e, compressed, data))
        return pt_bad_file(err, "the compressed data is damaged");
    *bytes = (pt_gltf_bytes){.data = data, .size = e.count * e.stride};
    return true;
}
