/* Reads the point, spot and directional lights of KHR_lights_punctual. */
#include "daemon/import/worker/gltf/gltf.h"

#include "base/text.h"

#include <math.h>
#include <string.h>

static double read_cone_angle(pt_gltf *gltf, const cJSON *spot, const char *key, double fallback) {
    return fmin(pt_gltf_number_within(gltf, spot, key, fallback, 0, M_PI / 2) * 180 / M_PI, 90);
}

static void copy_cone(pt_gltf *gltf, const cJSON *spot, cJSON *values) {
    double outer = read_cone_angle(gltf, spot, "outerConeAngle", M_PI / 4),
           inner = read_cone_angle(gltf, spot, "innerConeAngle", 0);
    if (inner > outer + 1)
        pt_reader_warn(gltf->reader,
                       "an innerConeAngle is wider than its outerConeAngle, and is clamped");
    cJSON_AddNumberToObject(values, "inner_cone_angle", fmin(inner, outer));
    cJSON_AddNumberToObject(values, "outer_cone_angle", outer);
}

bool pt_gltf_read_light(pt_gltf *gltf, uint32_t node, pt_error *err) {
    enum { POINT, SPOT, SUN, UNKNOWN };
    static const char *const gltf_types[] = {"point", "spot", "directional", NULL};
    static const char *const document_types[] = {"point", "spot", "sun"};
    const cJSON *holder = pt_gltf_extension(gltf->nodes.items[node], "KHR_lights_punctual");
    if (!holder)
        return true;
    const cJSON *light = pt_gltf_item(&gltf->lights, pt_json_get(holder, "light"), err);
    if (!light)
        return false;
    unsigned type = pt_json_choice(light, "type", gltf_types, UNKNOWN);
    if (type >= UNKNOWN) {
        pt_reader_warn(gltf->reader, "lights of the type \"%.40s\" are left out",
                       pt_json_string(light, "type", ""));
        return true;
    }
    const char *name = pt_json_string(light, "name", "");
    name = *name ? name : pt_json_string(gltf->nodes.items[node], "name", "");
    cJSON *values = pt_json_get(pt_reader_add_light(gltf->reader, name, node), "values");
    cJSON_AddStringToObject(values, "type", document_types[type]);
    if (type != POINT)
        pt_json_add(values, "direction", cJSON_CreateIntArray((const int[]){0, 0, -1}, 3));
    pt_json_add(values, "color",
                pt_gltf_color(gltf, light, "color",
                              (pt_gltf_color_spec){.fallback = 1, .factor = 1, .most = 1e18}));
    cJSON_AddNumberToObject(values, "intensity",
                            pt_gltf_number_within(gltf, light, "intensity", 1, 0, 1e18));
    double range = type == SUN ? 0 : pt_gltf_number_within(gltf, light, "range", 0, 0, 1e12);
    if (range > 0)
        cJSON_AddNumberToObject(values, "range", range);
    if (type == SPOT)
        copy_cone(gltf, pt_json_get(light, "spot"), values);
    return true;
}

/* The default light_scale. Since 3.4.40, Blender's exporter turns the watts of lights into lumens
 * (times 683), but leaves emission alone; this scale restores their balance. */
double pt_gltf_light_scale(const pt_gltf *gltf) {
    static const char exporter[] = "Khronos glTF Blender I/O v";
    const char *generator = pt_json_string(pt_json_get(gltf->root, "asset"), "generator", "");
    bool in_lumens = pt_starts_with(generator, exporter) &&
                     strverscmp(generator + strlen(exporter), "3.4.40") >= 0;
    return in_lumens ? 1.0 / 683 : 1;
}
