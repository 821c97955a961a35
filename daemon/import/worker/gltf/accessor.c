/* Reads glTF's accessors, dense or sparse and of any component type, as floats or as indices. */
#include "daemon/import/worker/gltf/gltf.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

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
    if (!(type >= BYTE && type <= FLOAT) || type != floor(type) || type == UNSIGNED_INT - 1)
        return pt_bad_file(err, "componentType %g is unknown", type);
    l->type = (int)type;
    l->component_size = size_of_component(l->type);
    l->normalized = pt_gltf_flag(gltf, typed, "normalized", false);
    pt_gltf_bytes view;
    size_t offset = 0, element_size = l->component_size * components;
    if (!pt_gltf_read_view(gltf, pt_json_get(holder, "bufferView"), &view, &l->stride, err))
        return false;
    if (!pt_gltf_read_size(holder, "byteOffset", &offset, err))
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
    layout targets, values;
    if (!sparse)
        return true;
    if (!pt_gltf_read_size(sparse, "count", &count, err))
        return pt_fail_in(err, "sparse");
    if (!find_layout(gltf, where, where, count, 1, &targets, err))
        return pt_fail_in(err, "sparse");
    if (!find_layout(gltf, pt_json_get(sparse, "values"), accessor, count, array->components,
                     &values, err))
        return pt_fail_in(err, "sparse");
    for (size_t i = 0; i < count; i++) {
        uint32_t target = bits_at(&targets, i, 0);
        if (target >= elements)
            return pt_bad_file(err, "sparse index %u is past its %zu elements", target, elements);
        const uint32_t *found = gltf->subset ? bsearch(&target, gltf->subset, gltf->subset_count,
                                                       sizeof target, pt_gltf_compare_indices)
                                             : NULL;
        if (found || !gltf->subset)
            copy_element(&values, i, indices, array,
                         found ? (size_t)(found - gltf->subset) : target);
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
    *array = (pt_gltf_array){.count = (uint32_t)count,
                             .components = components[pt_json_choice(accessor, "type", shapes, 5)]};
    if (!array->components)
        return pt_bad_file(err, "its type \"%.40s\" does not suit a model",
                           pt_json_string(accessor, "type", ""));
    if (count >= PT_NO_INDEX)
        return pt_bad_file(err, "its count does not suit a model");
    layout base = {0};
    /* An accessor without a view is all zeros, and no buffer bounds its count; max_triangles does.
     */
    bool fits = pt_json_get(accessor, "bufferView")
                    ? find_layout(gltf, accessor, accessor, count, array->components, &base, err)
                    : pt_reader_check_triangles(gltf->reader, count / 3, err);
    if (!fits)
        return false;
    if (indices && (array->components != 1 || base.type == FLOAT))
        return pt_bad_file(err, "indices must be whole numbers");
    const uint32_t *subset = gltf->subset;
    array->count = subset ? gltf->subset_count : array->count;
    if (subset && subset[array->count - 1] >= count)
        return pt_bad_file(err, "it has %zu elements, and a triangle uses vertex %u", count,
                           subset[array->count - 1]);
    array->values = pt_arena_alloc(arena, (size_t)array->count * array->components, 4, err);
    for (size_t i = 0; array->values && base.data && i < array->count; i++)
        copy_element(&base, subset ? subset[i] : i, indices, array, i);
    return array->values && apply_sparse(gltf, accessor, indices, count, array, err);
}

bool pt_gltf_read_accessor(pt_gltf *gltf, const cJSON *reference, bool indices, pt_arena *arena,
                           pt_gltf_array *array, pt_error *err) {
    const cJSON *accessor = pt_gltf_item(&gltf->accessors, reference, err);
    if (!accessor)
        return false;
    return read_accessor(gltf, accessor, indices, arena, array, err) ||
           pt_fail_in(err, "accessors[%d]", reference->valueint);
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
    const layout l = {.data = found.values,
                      .stride = size * found.components,
                      .component_size = size,
                      .type = found.component_type,
                      .normalized = pt_json_bool(accessor, "normalized", false)};
    *array = (pt_gltf_array){
        .values = pt_arena_alloc(arena, found.count, found.components * sizeof(float), err),
        .count = found.count,
        .components = found.components};
    for (size_t i = 0; array->values && i < found.count; i++)
        copy_element(&l, i, false, array, i);
    return array->values != NULL;
}
