#include "daemon/scene/camera.h"

#include "gpu/bvh/bvh.h"

#include <stdio.h>

enum { POSITION = 1, TARGET = 2, UP = 4, FOV = 8, APERTURE = 16, FOCUS = 32, PROJECTION = 64 };

static const double DEFAULT_FOV = 40;

void pt_camera_keys_merge(pt_camera_keys *keys, const cJSON *json) {
    static const char *const names[] = {"position", "target",         "up",        "fov",
                                        "aperture", "focus_distance", "projection"};
    if (pt_json_get(json, "name")) {
        keys->given = 0;
        snprintf(keys->name, sizeof keys->name, "%s", pt_json_string(json, "name", ""));
    }
    pt_camera_keys fresh = {
        .values = {pt_json_point(json, "position", 0), pt_json_point(json, "target", 0),
                   pt_json_point(json, "up", 0), pt_json_number(json, "fov", 0),
                   pt_json_number(json, "aperture", 0), pt_json_number(json, "focus_distance", 0),
                   pt_json_is(json, "projection", "orthographic")}};
    for (size_t i = 0; i < sizeof names / sizeof names[0]; i++)
        fresh.given |= pt_json_get(json, names[i]) ? 1u << i : 0;
    pt_camera_keys_apply(&fresh, &keys->values);
    keys->given |= fresh.given;
}

void pt_camera_keys_pose(pt_camera_keys *keys, const pt_camera *camera) {
    keys->values.position = camera->position;
    keys->values.target = camera->target;
    keys->values.up = camera->up;
    keys->given |= POSITION | TARGET | UP;
}

void pt_camera_keys_apply(const pt_camera_keys *keys, pt_camera *camera) {
    const pt_camera *v = &keys->values;
    *camera = (pt_camera){(keys->given & POSITION ? v : camera)->position,
                          (keys->given & TARGET ? v : camera)->target,
                          (keys->given & UP ? v : camera)->up,
                          (keys->given & FOV ? v : camera)->fov,
                          (keys->given & APERTURE ? v : camera)->aperture,
                          (keys->given & FOCUS ? v : camera)->focus_distance,
                          (keys->given & PROJECTION ? v : camera)->orthographic};
}

typedef struct {
    pt_point forward, right, up;
    double distance, tangent; /* To the target; of half the field of view. */
} axes;

static axes axes_of(const pt_camera *camera) {
    pt_point ahead = pt_point_along(camera->target, camera->position, -1);
    axes a = {.forward = pt_point_unit(ahead),
              .distance = pt_point_length(ahead),
              .tangent = tan(camera->fov * PT_DEGREE / 2)};
    a.right = pt_point_cross(a.forward, pt_point_unit(camera->up));
    /* Looking along `up`: as if it had tilted there from facing -Z. */
    if (pt_point_length(a.right) < 1e-9)
        a.right = pt_point_cross(a.forward, fabs(a.forward.z) < 0.9
                                                ? (pt_point){0, 0, copysign(1, a.forward.y)}
                                                : (pt_point){0, 1, 0});
    a.right = pt_point_unit(a.right);
    a.up = pt_point_cross(a.right, a.forward);
    return a;
}

void pt_camera_frame(pt_camera *camera, pt_box bounds, double aspect) {
    const double margin = 1.08;
    axes a = axes_of(camera);
    pt_point half = pt_point_scaled(pt_widen(pt_box_size(bounds)), 0.5);
    double distance = pt_point_length(half) > 0 ? 0 : 1;
    for (int corner = 0; corner < 8; corner++) {
        pt_point p = {corner & 1 ? half.x : -half.x, corner & 2 ? half.y : -half.y,
                      corner & 4 ? half.z : -half.z};
        double fits_at =
            margin * fmax(fabs(pt_point_dot(p, a.right)) / aspect, fabs(pt_point_dot(p, a.up))) /
            a.tangent;
        double nearer = -pt_point_dot(p, a.forward);
        distance = fmax(distance,
                        fmax(camera->orthographic ? fits_at : fits_at + nearer, margin * nearer));
    }
    camera->target = pt_point_along(pt_widen(bounds.low), half, 1);
    camera->position = pt_point_along(camera->target, a.forward, -distance);
}

pt_camera pt_camera_framing(pt_box bounds, double aspect) {
    pt_camera camera = {.position = {0.5, 0.4, 1}, .up = {0, 1, 0}, .fov = DEFAULT_FOV};
    pt_camera_frame(&camera, bounds, aspect);
    return camera;
}

pt_camera pt_camera_placed(const pt_transform *placement, double fov, double half_height,
                           pt_box bounds) {
    pt_point forward = pt_point_scaled(pt_point_unit(placement->z), -1),
             up = pt_point_unit(placement->y);
    double depth = pt_point_dot(
        pt_point_along(pt_widen(pt_box_center(bounds)), placement->origin, -1), forward);
    depth = fmax(depth, 0.1 * pt_length(pt_box_size(bounds)));
    depth = depth > 0 ? depth : 1;
    if (half_height > 0)
        fov = 2 * atan(half_height / depth) / PT_DEGREE;
    /* A camera that only tilts keeps +Y as its up, so that it stays level when it is moved. */
    bool level = fabs(pt_point_cross(forward, up).y) < 1e-5 && up.y > 1e-2;
    return (pt_camera){.position = placement->origin,
                       .target = pt_point_along(placement->origin, forward, depth),
                       .up = level ? (pt_point){0, 1, 0} : up,
                       .fov = fov > 0 && fov < 180 ? fov : DEFAULT_FOV,
                       .orthographic = half_height > 0};
}

bool pt_camera_check(const pt_camera *camera, pt_error *err) {
    if (!(pt_point_length(camera->position) <= 100.0 * PT_MAX_COORDINATE &&
          pt_point_length(camera->target) <= 100.0 * PT_MAX_COORDINATE))
        return pt_fail(err, PT_E_INVALID_PARAMS, "position: the camera is too far from the origin");
    if (!(pt_point_length(pt_point_along(camera->target, camera->position, -1)) > 0))
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "position and target are the same point, so the camera looks nowhere");
    return pt_point_length(camera->up) > 0 ||
           pt_fail(err, PT_E_INVALID_PARAMS, "up: it must be a direction, not [0, 0, 0]");
}

static bool same_point(pt_point a, pt_point b) {
    return a.x == b.x && a.y == b.y && a.z == b.z;
}

bool pt_camera_equal(const pt_camera *a, const pt_camera *b) {
    return same_point(a->position, b->position) && same_point(a->target, b->target) &&
           same_point(a->up, b->up) && a->fov == b->fov && a->aperture == b->aperture &&
           a->focus_distance == b->focus_distance && a->orthographic == b->orthographic;
}

cJSON *pt_camera_to_json(const pt_camera *camera) {
    cJSON *json = cJSON_CreateObject();
    pt_json_add(json, "position", pt_point_to_json(camera->position));
    pt_json_add(json, "target", pt_point_to_json(camera->target));
    pt_json_add(json, "up", pt_point_to_json(camera->up));
    cJSON_AddNumberToObject(json, "fov", camera->fov);
    cJSON_AddNumberToObject(json, "aperture", camera->aperture);
    pt_json_add(json, "focus_distance", pt_json_positive_or_null(camera->focus_distance));
    cJSON_AddStringToObject(json, "projection",
                            camera->orthographic ? "orthographic" : "perspective");
    return json;
}

pt_kernel_camera pt_camera_for_kernel(const pt_camera *camera, double aspect) {
    axes a = axes_of(camera);
    double half_height = camera->orthographic ? a.tangent * a.distance : a.tangent;
    return (pt_kernel_camera){
        .position = pt_narrow(camera->position),
        .lens_radius = (float)camera->aperture,
        .forward = pt_narrow(a.forward),
        .focus_distance = (float)(camera->focus_distance > 0 ? camera->focus_distance : a.distance),
        .right = pt_narrow(a.right),
        .half_width = (float)(half_height * aspect),
        .up = pt_narrow(a.up),
        .half_height = (float)half_height,
        .orthographic = camera->orthographic};
}

void pt_camera_orbit(pt_camera *camera, double right_degrees, double up_degrees) {
    const double highest = 89.9 * PT_DEGREE;
    axes a = axes_of(camera);
    pt_point pole = pt_point_unit(camera->up), back = pt_point_cross(a.right, pole);
    double turn = right_degrees * PT_DEGREE;
    double height = atan2(-pt_point_dot(a.forward, pole), -pt_point_dot(a.forward, back)) +
                    up_degrees * PT_DEGREE;
    height = fmin(fmax(height, -highest), highest);
    pt_point level = pt_point_along(pt_point_scaled(back, cos(turn)), a.right, sin(turn));
    camera->position = pt_point_along(
        camera->target, pt_point_along(pt_point_scaled(level, cos(height)), pole, sin(height)),
        a.distance);
}

void pt_camera_pan(pt_camera *camera, double right, double up) {
    axes a = axes_of(camera);
    pt_point shift = pt_point_along(pt_point_scaled(a.right, right), a.up, up);
    camera->position = pt_point_along(camera->position, shift, 1);
    camera->target = pt_point_along(camera->target, shift, 1);
}

void pt_camera_dolly(pt_camera *camera, double forward) {
    axes a = axes_of(camera);
    camera->position = pt_point_along(camera->position, a.forward, forward);
    if (forward >= a.distance * (1 - 1e-9))
        camera->target = pt_point_along(camera->target, a.forward, forward);
}
