#include "daemon/scene/array_values.h"

#include "base/memory.h"
#include "daemon/import/worker/vertex_color.h"

#include <math.h>

/* For an array of floats, which may be NULL. */
static bool check_range(const char *shape, const char *key, const pt_array *array, float least,
                        float most, pt_error *err) {
    for (size_t i = 0; array && i < (size_t)array->count * array->width; i++) {
        float value = ((const float *)array->data)[i];
        if (isnan(value))
            return pt_fail(err, PT_E_INVALID_PARAMS,
                           "%s.%s[%zu]: it has a value that is not a number", shape, key,
                           i / array->width);
        if (value < least || value > most)
            return pt_fail(err, PT_E_INVALID_PARAMS,
                           "%s.%s[%zu]: %g is not allowed; it must be from %g to %g", shape, key,
                           i / array->width, value, least, most);
    }
    return true;
}

bool pt_check_places(const char *shape, const pt_array *const *arrays, pt_error *err) {
    const float furthest = 1e12f; /* As in the schema. */
    return check_range(shape, "positions", arrays[PT_ARRAY_POSITIONS], -furthest, furthest, err) &&
           check_range(shape, "radius", arrays[PT_ARRAY_RADII], 0, furthest, err);
}

/* As in a picture, integers of 8 or 16 bits are sRGB, and all else is linear. */
uint32_t *pt_pack_colors(const char *shape, const pt_array *colors, pt_error *err) {
    float full = colors->full_scale ? (float)colors->full_scale : 1;
    uint32_t *packed = check_range(shape, "colors", colors, 0, full, err)
                           ? pt_alloc(colors->count, sizeof *packed, err)
                           : NULL;
    for (size_t i = 0; packed && i < colors->count; i++) {
        float rgba[4] = {0, 0, 0, 1};
        for (size_t k = 0; k < colors->width; k++)
            rgba[k] = ((const float *)colors->data)[i * colors->width + k] / full;
        packed[i] = colors->full_scale ? pt_pack_srgb_color(rgba) : pt_pack_color(rgba);
    }
    return packed;
}
