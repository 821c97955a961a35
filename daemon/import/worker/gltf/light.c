/* Reads the point, spot and directional lights of KHR_lights_punctual. */
#include "daemon/import/worker/gltf/gltf.h"

#include "base/text.h"

#include <math.h>
#include <string.h>

static void copy_cone(const cJSON *spot, cJSON *values) {
    double outer = pt_json_number(spot, "outerConeAngle", M_PI / 4) * 180 / M_PI;
    double inner = pt_json_number(spot, "innerConeAngle", 0) * 180 / M_PI;
    pt_gltf_copy_number(values, "inner_cone_angle", fmin(inner, outer), 0, 90);
    pt_gltf_copy_number(values, "outer_cone_angle", outer, 0, 90);
}

/* `range` is not read: it only lets a rasterizer skip distant lights. */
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
    pt_gltf_copy_color(values, "color", pt_json_get(light, "color"), 1, 3, 1, 1e18);
    pt_gltf_copy_number(values, "intensity", pt_json_number(light, "intensity", 1), 0, 1e18);
    if (type == SPOT)
        copy_cone(pt_json_get(light, "spot"), values);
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
