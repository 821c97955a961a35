#include "daemon/scene/json/camera.h"

#include <stdio.h>

/* In the order of the PT_CAMERA_* bits. */
static const char *const names[] = {
    "position",   "target", "up",  "fov",   "aperture",     "focus_distance", "projection",
    "intrinsics", "near",   "far", "shift", "focal_length", "f_stop"};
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

/* Reads a matrix, in either of its forms, column by column. False if `json` is no matrix. */
static bool read_matrix(const cJSON *json, double m[16]) {
    if (!cJSON_IsArray(cJSON_GetArrayItem(json, 0)))
        return pt_json_doubles(json, m, 16) == 16;
    for (int row = 0; row < 4; row++) {
        double values[4];
        if (pt_json_doubles(cJSON_GetArrayItem(json, row), values, 4) < 4)
            return false;
        for (int column = 0; column < 4; column++)
            m[4 * column + row] = values[column];
    }
    return true;
}

static void merge_matrices(pt_camera_keys *keys, const cJSON *json) {
    double m[16] = {0};
    if (read_matrix(pt_json_get(json, "matrix"), m))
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
    if (!read_matrix(json, m))
        return true;
    if (cJSON_IsArray(json->child) && !is_last_row(m[3], m[7], m[11], m[15]))
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "matrix: its last row must be 0, 0, 0, 1; if that row holds the position, "
                       "transpose the matrix");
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

/* The rows of OpenCV's K, which are the intrinsics themselves or a key of them; or NULL. */
static const cJSON *camera_matrix_of(const cJSON *intrinsics) {
    return cJSON_IsArray(intrinsics) ? intrinsics : pt_json_get(intrinsics, "K");
}

static bool read_camera_matrix(const cJSON *json, double k[3][3]) {
    for (int row = 0; row < 3; row++)
        if (pt_json_doubles(cJSON_GetArrayItem(json, row), k[row], 3) < 3)
            return false;
    return true;
}

static bool check_camera_matrix(const cJSON *json, pt_error *err) {
    const double shortest = 1e-6; /* As the schema has it for fx and fy. */
    double k[3][3];
    if (!read_camera_matrix(json, k))
        return true;
    if (!is_last_row(k[1][0], k[2][0], k[2][1], k[2][2]))
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "intrinsics: K must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]]; if its last "
                       "row holds cx and cy, transpose it");
    if (!(k[0][0] >= shortest && k[1][1] >= shortest))
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "intrinsics: K's focal lengths are %g and %g, and must be at least %g",
                       k[0][0], k[1][1], shortest);
    return fabs(k[0][1]) <= 1e-6 * k[0][0] ||
           pt_fail(err, PT_E_INVALID_PARAMS,
                   "intrinsics: K has a skew of %g, which no camera here has; set K[0][1] to 0",
                   k[0][1]);
}

static bool check_intrinsics(const cJSON *json, pt_error *err) {
    static const char *const four[] = {"fx", "fy", "cx", "cy"};
    const cJSON *matrix = camera_matrix_of(json);
    for (size_t i = 0; cJSON_IsObject(json) && i < PT_COUNT(four); i++) {
        bool is_given = cJSON_IsNumber(pt_json_get(json, four[i]));
        if (is_given && cJSON_IsArray(matrix))
            return pt_fail(err, PT_E_INVALID_PARAMS, "intrinsics: give K or %s, not both", four[i]);
        if (!is_given && !matrix)
            return pt_fail(err, PT_E_INVALID_PARAMS,
                           "intrinsics: the key \"%s\" is missing; give fx, fy, cx and cy, or K",
                           four[i]);
    }
    int count = cJSON_GetArraySize(pt_json_get(json, "distortion"));
    if (count > 4 && pt_json_is(json, "model", "fisheye"))
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "intrinsics.distortion: a fisheye has 4 coefficients, not %d", count);
    if (count == 6 || count == 7)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "intrinsics.distortion: there are %d coefficients; give 4, 5 or 8", count);
    return check_camera_matrix(matrix, err);
}

bool pt_camera_check_matrices(const cJSON *json, pt_error *err) {
    return check_matrix(pt_json_get(json, "matrix"), err) &&
           check_extrinsics(pt_json_get(json, "extrinsics"), err);
}

bool pt_camera_check_intrinsics(const cJSON *json, pt_error *err) {
    return check_intrinsics(pt_json_get(json, "intrinsics"), err);
}

bool pt_camera_check_keys(const cJSON *json, pt_error *err) {
    return pt_camera_check_matrices(json, err) && pt_camera_check_intrinsics(json, err);
}

static pt_intrinsics intrinsics_from(const cJSON *json) {
    pt_intrinsics k = {.fx = pt_json_number(json, "fx", 0),
                       .fy = pt_json_number(json, "fy", 0),
                       .cx = pt_json_number(json, "cx", 0),
                       .cy = pt_json_number(json, "cy", 0),
                       .is_fisheye = pt_json_is(json, "model", "fisheye")};
    double m[3][3];
    if (read_camera_matrix(camera_matrix_of(json), m)) {
        k.fx = m[0][0];
        k.fy = m[1][1];
        k.cx = m[0][2];
        k.cy = m[1][2];
    }
    pt_json_doubles(pt_json_get(json, "distortion"), k.distortion, PT_COUNT(k.distortion));
    return k;
}

/* Takes the keys that say where a camera starts from, and what moves it. */
static void merge_sources(pt_camera_keys *keys, const cJSON *json) {
    const cJSON *name = pt_json_get(json, "name"), *keyframes = pt_json_get(json, "keyframes");
    if (name) {
        *keys = (pt_camera_keys){.given = cJSON_IsNull(name) ? PT_CAMERA_DEFAULT : 0};
        snprintf(keys->name, sizeof keys->name, "%s", pt_json_string(json, "name", ""));
    }
    if (pt_json_get(json, "parent")) {
        keys->given |= PT_CAMERA_PARENT;
        snprintf(keys->parent, sizeof keys->parent, "%s", pt_json_string(json, "parent", ""));
    }
    if (keyframes) {
        keys->given |= PT_CAMERA_KEYFRAMES;
        keys->keyframes = cJSON_IsObject(keyframes) ? keyframes : NULL;
        keys->owner = NULL;
    }
}

/* The members that a key removes, unless they come with it, because they would take its place. */
static unsigned removed_by(unsigned given) {
    return (given & PT_CAMERA_FOV ? PT_CAMERA_INTRINSICS | PT_CAMERA_FOCAL_LENGTH : 0) |
           (given & PT_CAMERA_FOCAL_LENGTH ? PT_CAMERA_INTRINSICS : 0) |
           (given & PT_CAMERA_APERTURE ? PT_CAMERA_F_STOP : 0);
}

void pt_camera_keys_merge(pt_camera_keys *keys, const cJSON *json) {
    if (!json || !json->child)
        return;
    merge_sources(keys, json);
    keys->given &= ~PT_CAMERA_UNBOUNDED;
    merge_matrices(keys, json);
    pt_point shift = pt_json_point(json, "shift", 0);
    pt_camera values = {.position = pt_json_point(json, "position", 0),
                        .target = pt_json_point(json, "target", 0),
                        .up = pt_json_point(json, "up", 0),
                        .fov = pt_json_number(json, "fov", 0),
                        .aperture = pt_json_number(json, "aperture", 0),
                        .focus_distance = pt_json_number(json, "focus_distance", 0),
                        .near = pt_json_number(json, "near", 0),
                        .far = pt_json_number(json, "far", 0),
                        .projection = pt_json_choice(json, "projection", projections, 0),
                        .intrinsics = intrinsics_from(pt_json_get(json, "intrinsics")),
                        .shift_right = shift.x,
                        .shift_up = shift.y,
                        .focal_length = pt_json_number(json, "focal_length", 0),
                        .sensor_width = pt_json_number(json, "sensor_width", 0),
                        .sensor_height = pt_json_number(json, "sensor_height", 0),
                        .f_stop = pt_json_number(json, "f_stop", 0)};
    unsigned given = 0;
    for (size_t i = 0; i < PT_COUNT(names); i++)
        given |= pt_json_get(json, names[i]) ? 1u << i : 0;
    given |= values.sensor_width > 0 || values.sensor_height > 0 ? PT_CAMERA_SENSOR : 0;
    given |= removed_by(given);
    pt_camera_overlay(&values, given, &keys->values);
    keys->given =
        (given & PT_CAMERA_TARGET ? keys->given & ~PT_CAMERA_HEADING : keys->given) | given;
}

cJSON *pt_intrinsics_to_json(const pt_intrinsics *k) {
    if (!(k->fx > 0))
        return cJSON_CreateNull();
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "fx", k->fx);
    cJSON_AddNumberToObject(json, "fy", k->fy);
    cJSON_AddNumberToObject(json, "cx", k->cx);
    cJSON_AddNumberToObject(json, "cy", k->cy);
    if (k->is_fisheye)
        cJSON_AddStringToObject(json, "model", "fisheye");
    bool is_rational = k->distortion[5] != 0 || k->distortion[6] != 0 || k->distortion[7] != 0;
    int count = k->is_fisheye ? 4 : is_rational ? 8 : 5;
    pt_json_add(json, "distortion", cJSON_CreateDoubleArray(k->distortion, count));
    return json;
}

cJSON *pt_camera_shift_to_json(const pt_camera *camera) {
    return cJSON_CreateDoubleArray((const double[]){camera->shift_right, camera->shift_up}, 2);
}

cJSON *pt_camera_to_stored_json(const pt_camera *camera) {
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
    pt_json_add(json, "intrinsics", pt_intrinsics_to_json(&camera->intrinsics));
    pt_transform t = pt_camera_to_world(camera);
    const double matrix[] = {t.x.x, t.x.y, t.x.z, 0, t.y.x,      t.y.y,      t.y.z,      0,
                             t.z.x, t.z.y, t.z.z, 0, t.origin.x, t.origin.y, t.origin.z, 1};
    pt_json_add(json, "matrix", cJSON_CreateDoubleArray(matrix, PT_COUNT(matrix)));
    if (camera->shift_right != 0 || camera->shift_up != 0)
        pt_json_add(json, "shift", pt_camera_shift_to_json(camera));
    return json;
}

cJSON *pt_camera_to_json(const pt_camera *camera) {
    cJSON *json = pt_camera_to_stored_json(camera);
    if (!pt_json_get(json, "shift"))
        pt_json_add(json, "shift", pt_camera_shift_to_json(camera));
    cJSON_AddNullToObject(json, "parent");
    cJSON_AddNullToObject(json, "keyframes");
    return json;
}

cJSON *pt_camera_matrix_to_json(const pt_intrinsics *k) {
    const double rows[3][3] = {{k->fx, 0, k->cx}, {0, k->fy, k->cy}, {0, 0, 1}};
    cJSON *json = cJSON_CreateArray();
    for (int i = 0; i < 3; i++)
        pt_json_push(json, cJSON_CreateDoubleArray(rows[i], 3));
    return json;
}

static void add_if_positive(cJSON *json, const char *key, double value) {
    if (value > 0)
        cJSON_AddNumberToObject(json, key, value);
}

cJSON *pt_camera_keys_to_json(const pt_camera_keys *keys) {
    const pt_camera *values = &keys->values;
    cJSON *all = pt_camera_to_json(values), *json = cJSON_CreateObject();
    for (size_t i = 0; i < PT_COUNT(names) && 1u << i < PT_CAMERA_FOCAL_LENGTH; i++)
        if (keys->given >> i & 1)
            pt_json_add(json, names[i], cJSON_DetachItemFromObjectCaseSensitive(all, names[i]));
    /* A focal length or an f-stop that `fov` or `aperture` has removed needs no key. */
    add_if_positive(json, "focal_length", values->focal_length);
    add_if_positive(json, "sensor_width", values->sensor_width);
    add_if_positive(json, "sensor_height", values->sensor_height);
    if (values->f_stop > 0 ||
        (keys->given & PT_CAMERA_F_STOP && !(keys->given & PT_CAMERA_APERTURE)))
        pt_json_add(json, "f_stop", pt_json_positive_or_null(values->f_stop));
    if (keys->given & PT_CAMERA_HEADING)
        pt_json_add(json, "heading", pt_point_to_json(values->target));
    if (pt_camera_keys_start_again(keys))
        pt_json_add(json, "name",
                    keys->name[0] ? cJSON_CreateString(keys->name) : cJSON_CreateNull());
    if (keys->given & PT_CAMERA_PARENT)
        pt_json_add(json, "parent",
                    keys->parent[0] ? cJSON_CreateString(keys->parent) : cJSON_CreateNull());
    if (keys->given & PT_CAMERA_KEYFRAMES)
        pt_json_add(json, "keyframes",
                    keys->keyframes ? cJSON_Duplicate(keys->keyframes, true) : cJSON_CreateNull());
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
