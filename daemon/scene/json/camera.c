#include "daemon/scene/json/camera.h"

#include <stdio.h>

/* In the order of the PT_CAMERA_* bits. */
static const char *const names[] = {
    "position",       "target",     "up",         "fov",  "aperture",
    "focus_distance", "projection", "intrinsics", "near", "far"};
static const char *const projections[] = {"perspective", "orthographic", "panoramic", NULL};

pt_point pt_json_point(const cJSON *object, const char *key, double fallback) {
    double v[3] = {fallback, fallback, fallback};
    pt_json_doubles(pt_json_get(object, key), v, 3);
    return (pt_point){v[0], v[1], v[2]};
}

cJSON *pt_point_to_json(pt_point p) {
    return cJSON_CreateDoubleArray((const double[]){p.x, p.y, p.z}, 3);
}

static void set_axes(pt_camera_keys *keys, pt_point position, pt_point forward, pt_point up) {
    keys->values.position = position;
    keys->values.target = forward;
    keys->values.up = up;
    keys->given =
        (keys->given & ~PT_CAMERA_TARGET) | PT_CAMERA_POSITION | PT_CAMERA_HEADING | PT_CAMERA_UP;
}

static void merge_matrices(pt_camera_keys *keys, const cJSON *json) {
    double m[16] = {0};
    if (pt_json_doubles(pt_json_get(json, "matrix"), m, 16))
        set_axes(keys, (pt_point){m[12], m[13], m[14]}, (pt_point){-m[8], -m[9], -m[10]},
                 (pt_point){m[4], m[5], m[6]});
    const cJSON *extrinsics = pt_json_get(json, "extrinsics");
    if (!extrinsics)
        return;
    for (size_t row = 0; row < 3; row++)
        pt_json_doubles(cJSON_GetArrayItem(extrinsics, (int)row), m + 4 * row, 4);
    /* The rows of the rotation are the camera's right, down and forward. */
    pt_transform back = {{m[0], m[1], m[2]}, {m[4], m[5], m[6]}, {m[8], m[9], m[10]}, {0, 0, 0}};
    set_axes(keys, pt_transform_vector(&back, (pt_point){-m[3], -m[7], -m[11]}), back.z,
             pt_point_scaled(back.y, -1));
}

/* How far the dot products of a rotation's rows may be from 0 and 1. Entries that were rounded to
 * two decimals stay within this. */
static const double ROUNDING = 0.02;

static bool is_last_row(double x, double y, double z, double w) {
    return fabs(x) + fabs(y) + fabs(z) + fabs(w - 1) <= 1e-4;
}

/* A scale is allowed, and ignored, as it is on a glTF camera's node. */
static bool check_matrix(const cJSON *json, pt_error *err) {
    double m[16];
    if (pt_json_doubles(json, m, 16) < 16)
        return true;
    if (!is_last_row(m[3], m[7], m[11], m[15]))
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       is_last_row(m[12], m[13], m[14], m[15])
                           ? "matrix: it is written row by row; transpose it, so that it goes "
                             "column by column and ends in the position and 1"
                           : "matrix: its last row must be 0, 0, 0, 1; give the camera's pose "
                             "column by column, without a projection");
    pt_transform axes = {
        .x = {m[0], m[1], m[2]}, .y = {m[4], m[5], m[6]}, .z = {m[8], m[9], m[10]}};
    return pt_transform_determinant(&axes) >= 0 ||
           pt_fail(err, PT_E_INVALID_PARAMS,
                   "matrix: it mirrors, as its determinant is negative; negate one axis, so that "
                   "its columns are the camera's right, up and back in a right-handed world");
}

static bool check_extrinsics(const cJSON *json, pt_error *err) {
    double m[4][4] = {[3] = {0, 0, 0, 1}};
    for (int row = 0; row < 4; row++)
        if (pt_json_doubles(cJSON_GetArrayItem(json, row), m[row], 4) < 4 && row < 3)
            return true;
    if (!is_last_row(m[3][0], m[3][1], m[3][2], m[3][3]))
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "extrinsics: a fourth row must be 0, 0, 0, 1; if it holds the translation, "
                       "transpose the matrix");
    pt_point rows[3];
    for (int i = 0; i < 3; i++)
        rows[i] = (pt_point){m[i][0], m[i][1], m[i][2]};
    for (int i = 0; i < 3; i++)
        if (fabs(pt_point_dot(rows[i], rows[i]) - 1) > ROUNDING)
            return pt_fail(err, PT_E_INVALID_PARAMS,
                           "extrinsics: R is scaled, as its row %d has a length of %.4g; divide "
                           "[R t] by the scale, and give a matrix K as intrinsics, not in K [R t]",
                           i, pt_point_length(rows[i]));
    for (int i = 0; i < 3; i++)
        if (fabs(pt_point_dot(rows[i], rows[(i + 1) % 3])) > ROUNDING)
            return pt_fail(err, PT_E_INVALID_PARAMS,
                           "extrinsics: R is sheared, as its rows %d and %d are not at right "
                           "angles; give a rotation",
                           i, (i + 1) % 3);
    return pt_point_dot(pt_point_cross(rows[0], rows[1]), rows[2]) > 0 ||
           pt_fail(err, PT_E_INVALID_PARAMS,
                   "extrinsics: R mirrors, as its determinant is -1; its rows must be the camera's "
                   "right, down and forward, so from OpenGL's axes negate both the second and the "
                   "third row");
}

bool pt_camera_check_matrices(const cJSON *json, pt_error *err) {
    return check_matrix(pt_json_get(json, "matrix"), err) &&
           check_extrinsics(pt_json_get(json, "extrinsics"), err);
}

static pt_intrinsics intrinsics_from(const cJSON *json) {
    pt_intrinsics k = {.fx = pt_json_number(json, "fx", 0),
                       .fy = pt_json_number(json, "fy", 0),
                       .cx = pt_json_number(json, "cx", 0),
                       .cy = pt_json_number(json, "cy", 0)};
    pt_json_doubles(pt_json_get(json, "distortion"), k.distortion, PT_COUNT(k.distortion));
    return k;
}

void pt_camera_keys_merge(pt_camera_keys *keys, const cJSON *json) {
    if (pt_json_get(json, "name")) {
        keys->given = 0;
        snprintf(keys->name, sizeof keys->name, "%s", pt_json_string(json, "name", ""));
    }
    if (json && json->child)
        keys->given &= ~PT_CAMERA_UNBOUNDED;
    merge_matrices(keys, json);
    pt_camera values = {.position = pt_json_point(json, "position", 0),
                        .target = pt_json_point(json, "target", 0),
                        .up = pt_json_point(json, "up", 0),
                        .fov = pt_json_number(json, "fov", 0),
                        .aperture = pt_json_number(json, "aperture", 0),
                        .focus_distance = pt_json_number(json, "focus_distance", 0),
                        .near = pt_json_number(json, "near", 0),
                        .far = pt_json_number(json, "far", 0),
                        .projection = pt_json_choice(json, "projection", projections, 0),
                        .intrinsics = intrinsics_from(pt_json_get(json, "intrinsics"))};
    unsigned given = 0;
    for (size_t i = 0; i < PT_COUNT(names); i++)
        given |= pt_json_get(json, names[i]) ? 1u << i : 0;
    given |= given & PT_CAMERA_FOV ? PT_CAMERA_INTRINSICS
                                   : 0; /* A field of view alone replaces the intrinsics. */
    pt_camera_overlay(&values, given, &keys->values);
    keys->given =
        (given & PT_CAMERA_TARGET ? keys->given & ~PT_CAMERA_HEADING : keys->given) | given;
}

static cJSON *intrinsics_to_json(const pt_intrinsics *k) {
    if (!(k->fx > 0))
        return cJSON_CreateNull();
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "fx", k->fx);
    cJSON_AddNumberToObject(json, "fy", k->fy);
    cJSON_AddNumberToObject(json, "cx", k->cx);
    cJSON_AddNumberToObject(json, "cy", k->cy);
    pt_json_add(json, "distortion",
                cJSON_CreateDoubleArray(k->distortion, PT_COUNT(k->distortion)));
    return json;
}

cJSON *pt_camera_to_json(const pt_camera *camera) {
    cJSON *json = cJSON_CreateObject();
    pt_json_add(json, "position", pt_point_to_json(camera->position));
    pt_json_add(json, "target", pt_point_to_json(camera->target));
    pt_json_add(json, "up", pt_point_to_json(camera->up));
    cJSON_AddNumberToObject(json, "fov", camera->fov);
    cJSON_AddNumberToObject(json, "aperture", camera->aperture);
    pt_json_add(json, "focus_distance", pt_json_positive_or_null(camera->focus_distance));
    cJSON_AddNumberToObject(json, "near", camera->near);
    pt_json_add(json, "far", pt_json_positive_or_null(camera->far));
    cJSON_AddStringToObject(json, "projection", projections[camera->projection]);
    pt_json_add(json, "intrinsics", intrinsics_to_json(&camera->intrinsics));
    pt_transform t = pt_camera_to_world(camera);
    const double matrix[] = {t.x.x, t.x.y, t.x.z, 0, t.y.x,      t.y.y,      t.y.z,      0,
                             t.z.x, t.z.y, t.z.z, 0, t.origin.x, t.origin.y, t.origin.z, 1};
    pt_json_add(json, "matrix", cJSON_CreateDoubleArray(matrix, PT_COUNT(matrix)));
    return json;
}

cJSON *pt_camera_keys_to_json(const pt_camera_keys *keys) {
    cJSON *all = pt_camera_to_json(&keys->values), *json = cJSON_CreateObject();
    for (size_t i = 0; i < PT_COUNT(names); i++)
        if (keys->given >> i & 1)
            pt_json_add(json, names[i], cJSON_DetachItemFromObjectCaseSensitive(all, names[i]));
    if (keys->given & PT_CAMERA_HEADING)
        pt_json_add(json, "heading", pt_point_to_json(keys->values.target));
    if (keys->name[0])
        cJSON_AddStringToObject(json, "name", keys->name);
    cJSON_Delete(all);
    return json;
}

pt_camera_keys pt_camera_keys_from_json(const cJSON *json) {
    pt_camera_keys keys = {0};
    pt_camera_keys_merge(&keys, json);
    if (pt_json_get(json, "heading"))
        set_axes(&keys, keys.values.position, pt_json_point(json, "heading", 0), keys.values.up);
    return keys;
}
