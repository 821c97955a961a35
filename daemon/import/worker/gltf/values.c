/* Reads glTF's numbers, colours, flags and enumerations. A value that the specification forbids is
 * replaced by the nearest valid one, or by the default, and is named in a warning. */
#include "daemon/import/worker/gltf/gltf.h"

#include <math.h>

/* Exporters round, so a value that overshoots its range by no more than this gets no warning. */
static const double ROUNDING = 0.02;
/* An upper limit of at least this stands for glTF's "unbounded", so exceeding it is no fault. */
static const double UNBOUNDED = 1000;

static double clamped(pt_gltf *gltf, const char *key, double value, double least, double most) {
    if (value < least - ROUNDING)
        pt_reader_warn(gltf->reader, "a value of %s is below %g, and is clamped", key, least);
    if (value > most + ROUNDING && most < UNBOUNDED)
        pt_reader_warn(gltf->reader, "a value of %s is above %g, and is clamped", key, most);
    return fmin(fmax(value, least), most);
}

double pt_gltf_number(pt_gltf *gltf, const cJSON *object, const char *key, double fallback) {
    const cJSON *value = pt_json_get(object, key);
    if (value && !cJSON_IsNumber(value) && !cJSON_IsNull(value))
        pt_reader_warn(gltf->reader, "a value of %s is not a number, and is ignored", key);
    return pt_json_number(object, key, fallback);
}

double pt_gltf_number_within(pt_gltf *gltf, const cJSON *object, const char *key, double fallback,
                             double least, double most) {
    return clamped(gltf, key, pt_gltf_number(gltf, object, key, fallback), least, most);
}

bool pt_gltf_flag(pt_gltf *gltf, const cJSON *object, const char *key, bool fallback) {
    const cJSON *value = pt_json_get(object, key);
    if (value && !cJSON_IsBool(value) && !cJSON_IsNull(value))
        pt_reader_warn(gltf->reader, "a value of %s is not true or false, and is ignored", key);
    return pt_json_bool(object, key, fallback);
}

void pt_gltf_check_numbers(pt_gltf *gltf, const cJSON *object, const char *key, int count) {
    const cJSON *list = pt_json_get(object, key), *item = NULL;
    bool valid = cJSON_IsArray(list) && cJSON_GetArraySize(list) >= count;
    cJSON_ArrayForEach (item, list)
        valid &= cJSON_IsNumber(item);
    if (list && !valid && !cJSON_IsNull(list))
        pt_reader_warn(gltf->reader, "a value of %s is not a list of %d numbers", key, count);
}

cJSON *pt_gltf_color(pt_gltf *gltf, const cJSON *object, const char *key, pt_gltf_color_spec spec) {
    double color[4] = {spec.fallback, spec.fallback, spec.fallback, 1};
    pt_gltf_check_numbers(gltf, object, key, 3);
    pt_json_doubles(pt_json_get(object, key), color, 4);
    int count = spec.has_alpha ? 4 : 3;
    for (int i = 0; i < count; i++)
        color[i] = clamped(gltf, key, color[i] * spec.factor, 0, spec.most);
    return cJSON_CreateDoubleArray(color, count);
}

void pt_gltf_warn_of_enum(pt_gltf *gltf, const cJSON *value, const char *valid,
                          const char *outcome) {
    pt_buffer text = {0};
    pt_json_print(&text, value);
    pt_reader_warn(gltf->reader, "the %s %.40s is not %s, so %s", value->string,
                   pt_buffer_text(&text), valid, outcome);
    pt_buffer_free(&text);
}
