/* Reads glTF's URIs, buffers and buffer views. Every range is checked before it is used. */
#include "daemon/import/worker/gltf/gltf.h"

#include "base/text.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool read_data_uri(pt_gltf *gltf, const char *uri, pt_gltf_bytes *bytes, pt_error *err) {
    const char *text = strstr(uri, ";base64,");
    if (!text)
        return pt_bad_file(err, "a data URI is not base64");
    text += strlen(";base64,");
    size_t length = strcspn(text, "="), room = length / 4 * 3 + 3;
    unsigned char *data = pt_arena_alloc(&gltf->reader->arena, room, 1, err);
    if (!data)
        return false;
    if (sodium_base642bin(data, room, text, length, " \r\n", &bytes->size, NULL,
                          sodium_base64_VARIANT_ORIGINAL_NO_PADDING) != 0)
        return pt_bad_file(err, "a data URI has broken base64");
    bytes->data = data;
    return true;
}

static bool open_file(pt_gltf *gltf, const char *path, pt_asset *asset, pt_error *err) {
    pt_reader *reader = gltf->reader;
    return gltf->reads_new_data ? pt_reader_open_new_leaf(reader, reader->folder, path, asset, err)
                                : pt_reader_open_leaf(reader, reader->folder, path, asset, err);
}

bool pt_gltf_read_uri(pt_gltf *gltf, const char *uri, pt_gltf_bytes *bytes, pt_error *err) {
    *bytes = (pt_gltf_bytes){0};
    if (pt_starts_with(uri, "data:"))
        return gltf->reader->resolver || read_data_uri(gltf, uri, bytes, err);
    char *path = pt_arena_printf(&gltf->reader->arena, err, "%s", uri), *out = path;
    if (!path)
        return false;
    for (const char *c = uri; *c; c++) {
        bool escape = c[0] == '%' && isxdigit((unsigned char)c[1]) &&
                      isxdigit((unsigned char)c[2]) && !pt_starts_with(c, "%00");
        *out++ = (char)(escape ? strtol((const char[]){c[1], c[2], 0}, NULL, 16) : *c);
        c += escape ? 2 : 0;
    }
    *out = '\0';
    pt_asset asset;
    bool found = open_file(gltf, path, &asset, err);
    /* A file's own name may hold "%20", so the URI is also tried undecoded. The first error stays.
     */
    if (!found && strcmp(path, uri) != 0)
        found = open_file(gltf, uri, &asset, &(pt_error){0});
    if (!found) {
        pt_reader_note_unresolved(gltf->reader, gltf->reader->folder, path, err);
        return false;
    }
    *bytes = (pt_gltf_bytes){.data = (const unsigned char *)asset.data, .size = asset.size};
    return true;
}

bool pt_gltf_read_size(const cJSON *object, const char *key, size_t *size, pt_error *err) {
    double value = pt_json_get(object, key) ? pt_json_number(object, key, -1) : 0;
    if (!(value >= 0 && value < 0x1p48 && value == floor(value)))
        return pt_bad_file(err, "%s is not a size", key);
    *size = (size_t)value;
    return true;
}

static bool read_buffer(pt_gltf *gltf, const cJSON *reference, pt_gltf_bytes *bytes,
                        pt_error *err) {
    uint32_t index = 0;
    if (!pt_gltf_index(&gltf->buffers, reference, &index, err))
        return false;
    pt_gltf_buffer *known = &gltf->buffer_data[index];
    const char *uri = pt_json_string(gltf->buffers.items[index], "uri", NULL);
    /* The legacy hash takes a file at the point where photond 0.1.0 would have opened it. */
    bool is_now_legacy = known->is_new && !gltf->reads_new_data;
    if (uri && (!known->bytes.data || is_now_legacy)) {
        known->is_new = gltf->reads_new_data && !pt_starts_with(uri, "data:");
        if (!pt_gltf_read_uri(gltf, uri, &known->bytes, err))
            return false;
    }
    *bytes = uri || index > 0 ? known->bytes : gltf->binary_chunk;
    return bytes->data || pt_bad_file(err, "buffers[%u] has no data", index);
}

/* The part of a buffer that a view, or its compressed form, names. */
static bool read_range(pt_gltf *gltf, const cJSON *holder, pt_gltf_bytes *bytes, pt_error *err) {
    size_t offset = 0, length = 0;
    if (!pt_gltf_read_size(holder, "byteOffset", &offset, err))
        return false;
    if (!pt_gltf_read_size(holder, "byteLength", &length, err))
        return false;
    if (!read_buffer(gltf, pt_json_get(holder, "buffer"), bytes, err))
        return false;
    if (offset + length > bytes->size)
        return pt_bad_file(err, "it ends at byte %zu, and its buffer has %zu", offset + length,
                           bytes->size);
    *bytes = (pt_gltf_bytes){.data = bytes->data + offset, .size = length};
    return true;
}

/* The view's own buffer is never opened: it is a fallback, and often has no data. */
static bool read_compressed_view(pt_gltf *gltf, uint32_t index, const cJSON *extension,
                                 pt_gltf_bytes *bytes, pt_error *err) {
    pt_gltf_bytes *known = &gltf->decompressed_views[index];
    pt_gltf_bytes compressed;
    bool decoded = read_range(gltf, extension, &compressed, err);
    if (decoded && !known->data)
        decoded = pt_gltf_decode_meshopt(extension, compressed, &gltf->reader->arena, known, err);
    if (!decoded)
        return pt_fail_in(err, "EXT_meshopt_compression");
    bytes->data = known->data;
    if (!pt_gltf_read_size(gltf->bufferViews.items[index], "byteLength", &bytes->size, err))
        return false;
    return bytes->size <= known->size ||
           pt_bad_file(err, "its byteLength is %zu, and it decompresses to %zu", bytes->size,
                       known->size);
}

bool pt_gltf_read_view(pt_gltf *gltf, const cJSON *reference, pt_gltf_bytes *bytes, size_t *stride,
                       pt_error *err) {
    uint32_t index = 0;
    if (!pt_gltf_index(&gltf->bufferViews, reference, &index, err))
        return false;
    const cJSON *view = gltf->bufferViews.items[index];
    const cJSON *meshopt = pt_gltf_extension(view, "EXT_meshopt_compression");
    bool done = pt_gltf_read_size(view, "byteStride", stride, err);
    if (done && *stride > 252)
        done = pt_bad_file(err, "its byteStride is above 252");
    if (done)
        done = meshopt ? read_compressed_view(gltf, index, meshopt, bytes, err)
                       : read_range(gltf, view, bytes, err);
    return done || pt_fail_in(err, "bufferViews[%u]", index);
}
