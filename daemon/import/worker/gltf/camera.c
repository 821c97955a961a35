/* Reads glTF's cameras. A perspective camera's aspectRatio is not read, since the size of the
 * picture that a client asks for takes its place. */
#include "daemon/import/worker/gltf/gltf.h"

#include <math.h>

static void read_perspective(pt_gltf *gltf, const cJSON *lens, cJSON *json) {
    double yfov = pt_gltf_number(gltf, lens, "yfov", 0);
    if (!(yfov > 0 && yfov < M_PI))
        pt_reader_warn(gltf->reader, "a camera's yfov is missing, or is not between 0 and pi "
                                     "radians, so its field of view is arbitrary");
    cJSON_AddNumberToObject(json, "fov", fmod(yfov, M_PI) * 180 / M_PI);
}

static void read_orthographic(pt_gltf *gltf, const cJSON *lens, cJSON *json) {
    double xmag = pt_gltf_number(gltf, lens, "xmag", 0);
    if (!(pt_gltf_number(gltf, lens, "ymag", 0) > 0) || xmag < 0)
        pt_reader_warn(gltf->reader, "a camera's xmag or ymag is missing or not above 0, so its "
                                     "picture is not mirrored and may have another size");
    cJSON_AddNumberToObject(json, "half_width", fabs(xmag));
    cJSON_AddNumberToObject(json, "half_height", fabs(pt_json_number(lens, "ymag", 1)));
}

static void read_clipping_planes(pt_gltf *gltf, const cJSON *lens, cJSON *json) {
    double near = pt_gltf_number_within(gltf, lens, "znear", 0, 0, INFINITY),
           far = pt_gltf_number(gltf, lens, "zfar", INFINITY);
    cJSON_AddNumberToObject(json, "near", near);
    if (!(far > near))
        pt_reader_warn(gltf->reader, "a camera's zfar is not beyond its znear, and is ignored");
    else if (isfinite(far))
        cJSON_AddNumberToObject(json, "far", far);
}

bool pt_gltf_read_camera(pt_gltf *gltf, const cJSON *reference, uint32_t node, pt_error *err) {
    const cJSON *camera = pt_gltf_item(&gltf->cameras, reference, err);
    if (!camera)
        return false;
    cJSON *json = cJSON_CreateObject();
    pt_json_push(gltf->reader->cameras, json);
    const char *name = pt_json_string(camera, "name", "");
    cJSON_AddStringToObject(json, "name",
                            *name ? name : pt_json_string(gltf->nodes.items[node], "name", ""));
    cJSON_AddNumberToObject(json, "node", node);
    bool is_orthographic = pt_json_is(camera, "type", "orthographic");
    if (!is_orthographic && !pt_json_is(camera, "type", "perspective") &&
        pt_json_get(camera, "type"))
        pt_gltf_warn_of_enum(gltf, pt_json_get(camera, "type"), "perspective or orthographic",
                             "the camera is a perspective one");
    const cJSON *lens = pt_json_get(camera, is_orthographic ? "orthographic" : "perspective");
    if (is_orthographic)
        read_orthographic(gltf, lens, json);
    else
        read_perspective(gltf, lens, json);
    read_clipping_planes(gltf, lens, json);
    return true;
}
