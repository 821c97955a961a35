/* glTF's binary data: URIs, buffers, views and accessors. No range is used before it is checked. */
#include "daemon/import/worker/gltf/gltf.h"

#include "base/text.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool read_data_uri(pt_gltf *gltf, const char *uri, pt_bytes *bytes, pt_error *err) {
    const char *text = strstr(uri, ";base64,");
    if (!text)
        return pt_bad_file(err, "a data URI is not base64");
    text += strlen(";base64,");
    size_t length = strcspn(text, "="), room = length / 4 * 3 + 3;
    unsigned char *data = pt_arena_alloc(&gltf->reader->arena, room, 1, err);
    bytes->data = data;
    return data && (sodium_base642bin(data, room, text, length, " \r\n", &bytes->size, NULL,
                                      sodium_base64_VARIANT_ORIGINAL_NO_PADDING) == 0 ||
                    pt_bad_file(err, "a data URI has broken base64"));
}

bool pt_gltf_read_uri(pt_gltf *gltf, const char *uri, pt_bytes *bytes, pt_error *err) {
    if (pt_starts_with(uri, "data:"))
        return read_data_uri(gltf, uri, bytes, err);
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
    /* A file's own name may hold "%20". */
    pt_asset asset;
    pt_error as_written;
    if (!pt_reader_open(gltf->reader, gltf->reader->folder, path, &asset, err) &&
        (strcmp(path, uri) == 0 ||
         !pt_reader_open(gltf->reader, gltf->reader->folder, uri, &asset, &as_written)))
        return false;
    *bytes = (pt_bytes){(const unsigned char *)asset.data, asset.size};
    return true;
}

bool pt_gltf_read_size(const cJSON *object, const char *key, size_t *size, pt_error *err) {
    double value = pt_json_get(object, key) ? pt_json_number(object, key, -1) : 0;
    if (!(value >= 0 && value < 0x1p48 && value == floor(value)))
        return pt_bad_file(err, "%s is not a size", key);
    *size = (size_t)value;
    return true;
}

static bool read_buffer(pt_gltf *gltf, const cJSON *reference, pt_bytes *bytes, pt_error *err) {
    uint32_t index = 0;
    if (!pt_gltf_index(&gltf->buffers, reference, &index, err))
        return false;
    pt_bytes *known = &gltf->buffer_bytes[index];
    const char *uri = pt_json_string(gltf->buffers.items[index], "uri", NULL);
    if (!known->data && uri && !pt_gltf_read_uri(gltf, uri, known, err))
        return false;
    *bytes = uri || index > 0 ? *known : gltf->binary_chunk;
    return bytes->data || pt_bad_file(err, "buffers[%u] has no data", index);
}

/* The part of a buffer that a view, or its compressed form, names. */
static bool read_range(pt_gltf *gltf, const cJSON *holder, pt_bytes *bytes, pt_error *err) {
    size_t offset = 0, length = 0;
    if (!pt_gltf_read_size(holder, "byteOffset", &offset, err) ||
        !pt_gltf_read_size(holder, "byteLength", &length, err) ||
        !read_buffer(gltf, pt_json_get(holder, "buffer"), bytes, err))
        return false;
    if (offset + length > bytes->size)
        return pt_bad_file(err, "it ends at byte %zu, and its buffer has %zu", offset + length,
                           bytes->size);
    *bytes = (pt_bytes){bytes->data + offset, length};
    return true;
}

/* The view's own buffer is never opened: it is a fallback, and often has no data. */
static bool read_compressed_view(pt_gltf *gltf, uint32_t index, const cJSON *extension,
                                 pt_bytes *bytes, pt_error *err) {
    pt_bytes *known = &gltf->decompressed_views[index], compressed;
    if (!known->data &&
        !(read_range(gltf, extension, &compressed, err) &&
          pt_gltf_decode_meshopt(extension, compressed, &gltf->reader->arena, known, err)))
        return pt_fail_in(err, "EXT_meshopt_compression");
    bytes->data = known->data;
    return pt_gltf_read_size(gltf->bufferViews.items[index], "byteLength", &bytes->size, err) &&
           (bytes->size <= known->size ||
            pt_bad_file(err, "its byteLength is %zu, and it decompresses to %zu", bytes->size,
                        known->size));
}

bool pt_gltf_read_view(pt_gltf *gltf, const cJSON *reference, pt_bytes *bytes, size_t *stride,
                       pt_error *err) {
    uint32_t index = 0;
    if (!pt_gltf_index(&gltf->bufferViews, reference, &index, err))
        return false;
    const cJSON *view = gltf->bufferViews.items[index];
    const cJSON *meshopt = pt_gltf_extension(view, "EXT_meshopt_compression");
    bool done = pt_gltf_read_size(view, "byteStride", stride, err) &&
                (*stride <= 252 || pt_bad_file(err, "its byteStride is above 252")) &&
                (meshopt ? read_compressed_view(gltf, index, meshopt, bytes, err)
                         : read_range(gltf, view, bytes, err));
    return done || pt_fail_in(err, "bufferViews[%u]", index);
}

enum { BYTE = 5120, UNSIGNED_BYTE, SHORT, UNSIGNED_SHORT, UNSIGNED_INT = 5125, FLOAT };

/* Where elements lie and how to read them. */
typedef struct {
    const unsigned char *data;
    size_t stride, component_size;
    int type;
    bool normalized;
} layout;

static size_t size_of_component(int type) {
    return type <= UNSIGNED_BYTE ? 1 : type <= UNSIGNED_SHORT ? 2 : 4;
}

/* `holder` has the bufferView and byteOffset; `typed` has the componentType. */
static bool find_layout(pt_gltf *gltf, const cJSON *holder, const cJSON *typed, size_t count,
                        size_t components, layout *l, pt_error *err) {
    double type = pt_json_number(typed, "componentType", 0);
    if (!(type >= BYTE && type <= FLOAT) || (int)type == UNSIGNED_INT - 1)
        return pt_bad_file(err, "componentType %g is unknown", type);
    l->type = (int)type;
    l->component_size = size_of_component(l->type);
    l->normalized = pt_json_bool(typed, "normalized", false);
    pt_bytes view;
    size_t offset = 0, element_size = l->component_size * components;
    if (!pt_gltf_read_view(gltf, pt_json_get(holder, "bufferView"), &view, &l->stride, err) ||
        !pt_gltf_read_size(holder, "byteOffset", &offset, err))
        return false;
    l->stride = l->stride ? l->stride : element_size;
    if (offset > view.size ||
        (count && offset + (count - 1) * l->stride + element_size > view.size))
        return pt_bad_file(err, "its %zu elements do not fit in their bufferView", count);
    l->data = view.data + offset;
    return true;
}

static uint32_t bits_at(const layout *l, size_t element, size_t component) {
    const unsigned char *p = l->data + element * l->stride + component * l->component_size;
    uint32_t bits = p[0];
    if (l->component_size == 2)
        bits |= (uint32_t)p[1] << 8;
    if (l->component_size == 4)
        memcpy(&bits, p, sizeof bits);
    return bits;
}

static float float_at(const layout *l, size_t element, size_t component) {
    uint32_t bits = bits_at(l, element, component);
    float value = l->type == BYTE    ? (float)(int8_t)bits
                  : l->type == SHORT ? (float)(int16_t)bits
                                     : (float)bits;
    if (l->type == FLOAT)
        memcpy(&value, &bits, sizeof value);
    if (!l->normalized || l->type > UNSIGNED_SHORT)
        return value;
    static const float full[] = {127, 255, 32767, 65535};
    return fmaxf(value / full[l->type - BYTE], -1);
}

static void copy_element(const layout *l, size_t from, bool indices, const pt_gltf_array *array,
                         size_t to) {
    for (size_t i = 0; i < array->components; i++) {
        if (indices)
            ((uint32_t *)array->values)[to * array->components + i] = bits_at(l, from, i);
        else
            ((float *)array->values)[to * array->components + i] = float_at(l, from, i);
    }
}

int pt_gltf_compare_indices(const void *first, const void *second) {
    uint32_t a = *(const uint32_t *)first, b = *(const uint32_t *)second;
    return (a > b) - (a < b);
}

static bool apply_sparse(pt_gltf *gltf, const cJSON *accessor, bool indices, size_t elements,
                         const pt_gltf_array *array, pt_error *err) {
    const cJSON *sparse = pt_json_get(accessor, "sparse"), *where = pt_json_get(sparse, "indices");
    size_t count = 0;
    layout places, values;
    if (!sparse)
        return true;
    if (!pt_gltf_read_size(sparse, "count", &count, err) ||
        !find_layout(gltf, where, where, count, 1, &places, err) ||
        !find_layout(gltf, pt_json_get(sparse, "values"), accessor, count, array->components,
                     &values, err))
        return pt_fail_in(err, "sparse");
    for (size_t i = 0; i < count; i++) {
        uint32_t place = bits_at(&places, i, 0);
        if (place >= elements)
            return pt_bad_file(err, "sparse index %u is past its %zu elements", place, elements);
        const uint32_t *found = gltf->chosen ? bsearch(&place, gltf->chosen, gltf->chosen_count,
                                                       sizeof place, pt_gltf_compare_indices)
                                             : NULL;
        if (found || !gltf->chosen)
            copy_element(&values, i, indices, array,
                         found ? (size_t)(found - gltf->chosen) : place);
    }
    return true;
}

static bool read_accessor(pt_gltf *gltf, const cJSON *accessor, bool indices, pt_arena *arena,
                          pt_gltf_array *array, pt_error *err) {
    static const char *const shapes[] = {"SCALAR", "VEC2", "VEC3", "VEC4", "MAT4", NULL};
    static const uint32_t components[] = {1, 2, 3, 4, 16, 0};
    size_t count = 0;
    if (!pt_gltf_read_size(accessor, "count", &count, err))
        return false;
    *array = (pt_gltf_array){NULL, (uint32_t)count,
                             components[pt_json_choice(accessor, "type", shapes, 5)]};
    if (!array->components || count >= PT_NO_INDEX)
        return pt_bad_file(err, "its type or count does not suit a model");
    layout base = {0};
    if (pt_json_get(accessor, "bufferView")
            ? !find_layout(gltf, accessor, accessor, count, array->components, &base, err)
            : !pt_reader_check_triangles(gltf->reader, count / 3, err))
        return false;
    if (indices && (array->components != 1 || base.type == FLOAT))
        return pt_bad_file(err, "indices must be whole numbers");
    const uint32_t *chosen = gltf->chosen;
    array->count = chosen ? gltf->chosen_count : array->count;
    if (chosen && chosen[array->count - 1] >= count)
        return pt_bad_file(err, "it has %zu elements, and a triangle uses vertex %u", count,
                           chosen[array->count - 1]);
    array->values = pt_arena_alloc(arena, (size_t)array->count * array->components, 4, err);
    for (size_t i = 0; array->values && base.data && i < array->count; i++)
        copy_element(&base, chosen ? chosen[i] : i, indices, array, i);
    return array->values && apply_sparse(gltf, accessor, indices, count, array, err);
}

bool pt_gltf_read_accessor(pt_gltf *gltf, const cJSON *reference, bool indices, pt_arena *arena,
                           pt_gltf_array *array, pt_error *err) {
    const cJSON *accessor = pt_gltf_item(&gltf->accessors, reference, err);
    return accessor && (read_accessor(gltf, accessor, indices, arena, array, err) ||
                        pt_fail_in(err, "accessors[%d]", reference->valueint));
}

bool pt_gltf_read_finite(pt_gltf *gltf, const cJSON *reference, uint32_t components,
                         pt_arena *arena, pt_gltf_array *array, pt_error *err) {
    if (!pt_gltf_read_accessor(gltf, reference, false, arena, array, err))
        return false;
    if (array->components != components)
        return pt_bad_file(err, "accessors[%d] has %u components, not %u", reference->valueint,
                           array->components, components);
    for (size_t i = 0; i < (size_t)array->count * components; i++)
        if (!isfinite(((const float *)array->values)[i]))
            return pt_bad_file(err, "accessors[%d]: element %zu is not finite", reference->valueint,
                               i / components);
    return true;
}

bool pt_gltf_read_draco_accessor(pt_gltf *gltf, const cJSON *reference, const pt_draco_mesh *mesh,
                                 const cJSON *id, pt_arena *arena, pt_gltf_array *array,
                                 pt_error *err) {
    const cJSON *accessor = pt_gltf_item(&gltf->accessors, reference, err);
    pt_draco_attribute found;
    if (!accessor ||
        !pt_draco_read_attribute(mesh, cJSON_IsNumber(id) ? id->valueint : -1, arena, &found, err))
        return false;
    size_t size = size_of_component(found.component_type);
    const layout l = {found.values, size * found.components, size, found.component_type,
                      pt_json_bool(accessor, "normalized", false)};
    *array =
        (pt_gltf_array){pt_arena_alloc(arena, found.count, found.components * sizeof(float), err),
                        found.count, found.components};
    for (size_t i = 0; array->values && i < found.count; i++)
        copy_element(&l, i, false, array, i);
    return array->values != NULL;
}
