#include "daemon/scene/camera.h"

#include "gpu/accel/bvh.h"
#include "gpu/kernel/camera/distortion.h"

static const double DEFAULT_FOV = 40;
static const double DEFAULT_SENSOR_WIDTH = 36;
static const double NEAREST_FOCUS = 1e-24; /* The widest aperture over it still fits a float. */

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
        distance =
            fmax(distance, fmax(camera->projection == PT_ORTHOGRAPHIC ? fits_at : fits_at + nearer,
                                margin * nearer));
    }
    camera->target = pt_point_along(pt_widen(bounds.low), half, 1);
    camera->position = pt_point_along(camera->target, a.forward, -distance);
}

pt_camera pt_camera_framing(pt_box bounds, double aspect, bool z_up) {
    pt_camera camera = {.position = pt_upright((pt_point){0.5, 0.4, 1}, z_up),
                        .up = pt_upright((pt_point){0, 1, 0}, z_up),
                        .fov = DEFAULT_FOV};
    pt_camera_frame(&camera, bounds, aspect);
    return camera;
}

double pt_camera_aim(pt_camera *camera, pt_point direction, pt_box bounds) {
    pt_point forward = pt_point_length(direction) > 0 ? pt_point_unit(direction) : direction;
    double depth = pt_point_dot(
        pt_point_along(pt_widen(pt_box_center(bounds)), camera->position, -1), forward);
    depth = fmax(depth, 0.1 * pt_length(pt_box_size(bounds)));
    depth = depth > 0 ? depth : 1;
    camera->target = pt_point_along(camera->position, forward, depth);
    return depth;
}

pt_camera pt_camera_placed(const pt_transform *placement, double fov, double half_height,
                           pt_box bounds, bool z_up) {
    pt_point forward = pt_point_scaled(pt_point_unit(placement->z), -1),
             up = pt_point_unit(placement->y);
    /* A camera that only tilts keeps the scene's up, so that it stays level when it is moved. */
    pt_point vertical = pt_upright((pt_point){0, 1, 0}, z_up);
    bool level = fabs(pt_point_dot(pt_point_cross(forward, up), vertical)) < 1e-5 &&
                 pt_point_dot(up, vertical) > 1e-2;
    pt_camera camera = {.position = placement->origin,
                        .up = level ? vertical : up,
                        .projection = half_height > 0 ? PT_ORTHOGRAPHIC : PT_PERSPECTIVE};
    double depth = pt_camera_aim(&camera, forward, bounds);
    if (half_height > 0)
        fov = 2 * atan(half_height / depth) / PT_DEGREE;
    camera.fov = fov > 0 && fov < 180 ? fov : DEFAULT_FOV;
    return camera;
}

void pt_camera_transform(pt_camera *camera, const pt_transform *to_world) {
    /* The picture's own up is carried along, since `up` may lie along the camera's axis. */
    pt_point up = pt_transform_vector(to_world, axes_of(camera).up);
    camera->position = pt_transform_point(to_world, camera->position);
    camera->target = pt_transform_point(to_world, camera->target);
    camera->up = pt_point_unit(up);
}

/* The millimetres that a pixel covers. With both sides given, the picture fits into the sensor. */
static double pixel_pitch(const pt_camera *camera) {
    double across = camera->sensor_width / camera->width,
           down = camera->sensor_height / camera->height;
    if (across > 0 && down > 0)
        return fmin(across, down);
    return across > 0 ? across : down > 0 ? down : DEFAULT_SENSOR_WIDTH / camera->width;
}

void pt_camera_fit(pt_camera *camera, uint32_t width, uint32_t height) {
    /* The results stay within the schema's limits, so that a reply can be sent back. */
    const double widest_aperture = 1e12, narrowest_fov = 1e-30, widest_fov = 180 - 1e-9;
    camera->width = width;
    camera->height = height;
    double pitch = pixel_pitch(camera), millimetres = camera->focal_length;
    if (millimetres > 0)
        camera->fov = PT_CLAMP(2 * atan(0.5 * height * pitch / millimetres) / PT_DEGREE,
                               narrowest_fov, widest_fov);
    if (camera->f_stop > 0) {
        if (!(millimetres > 0))
            millimetres = pt_camera_intrinsics(camera).fx * pitch;
        camera->aperture = fmin(millimetres / 1000 / (2 * camera->f_stop), widest_aperture);
    }
    camera->focal_length = camera->sensor_width = camera->sensor_height = camera->f_stop = 0;
}

bool pt_camera_check(const pt_camera *camera, pt_error *err) {
    if (!(pt_point_length(camera->position) <= 100.0 * PT_MAX_COORDINATE &&
          pt_point_length(camera->target) <= 100.0 * PT_MAX_COORDINATE))
        return pt_fail(err, PT_E_INVALID_PARAMS, "position: the camera is too far from the origin");
    if (!(pt_point_length(pt_point_along(camera->target, camera->position, -1)) > 0))
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "the camera looks nowhere: position and target are the same point, or its "
                       "matrix or extrinsics has no Z axis");
    if (camera->intrinsics.fx > 0 && camera->projection != PT_PERSPECTIVE)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "intrinsics: they need the projection \"perspective\"; null removes them");
    if (camera->intrinsics.is_fisheye && camera->aperture > 0)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "aperture, f_stop: a fisheye has no depth of field; give an aperture of 0");
    if (camera->far > 0 && camera->far <= camera->near)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "far: %g is not beyond near (%g); null removes the far plane", camera->far,
                       camera->near);
    return pt_point_length(camera->up) > 0 ||
           pt_fail(err, PT_E_INVALID_PARAMS, "up: it must be a direction, not [0, 0, 0]");
}

bool pt_camera_equal(const pt_camera *a, const pt_camera *b) {
    const pt_intrinsics *k = &a->intrinsics, *l = &b->intrinsics;
    bool same = k->fx == l->fx && k->fy == l->fy && k->cx == l->cx && k->cy == l->cy &&
                k->is_fisheye == l->is_fisheye;
    for (size_t i = 0; i < PT_COUNT(k->distortion); i++)
        same = same && k->distortion[i] == l->distortion[i];
    return same && pt_same_point(a->position, b->position) && pt_same_point(a->target, b->target) &&
           pt_same_point(a->up, b->up) && a->fov == b->fov && a->aperture == b->aperture &&
           a->focus_distance == b->focus_distance && a->projection == b->projection &&
           a->near == b->near && a->far == b->far && a->shift_right == b->shift_right &&
           a->shift_up == b->shift_up;
}

pt_transform pt_camera_to_world(const pt_camera *camera) {
    axes a = axes_of(camera);
    return (pt_transform){a.right, a.up, pt_point_along((pt_point){0}, a.forward, -1),
                          camera->position};
}

pt_transform pt_camera_extrinsics(const pt_camera *camera) {
    axes a = axes_of(camera);
    /* Subtracting from 0 gives no negative zeros. */
    pt_transform t = {.x = {a.right.x, 0 - a.up.x, a.forward.x},
                      .y = {a.right.y, 0 - a.up.y, a.forward.y},
                      .z = {a.right.z, 0 - a.up.z, a.forward.z}};
    t.origin = pt_point_along(t.origin, pt_transform_vector(&t, camera->position), -1);
    return t;
}

/* OpenCV's pixel centres are at whole numbers, and its y runs down. */
pt_intrinsics pt_camera_intrinsics(const pt_camera *camera) {
    pt_intrinsics k = camera->intrinsics;
    if (!(k.fx > 0)) {
        k.fx = k.fy = 0.5 * camera->height / tan(camera->fov * PT_DEGREE / 2);
        k.cx = 0.5 * (camera->width - 1);
        k.cy = 0.5 * (camera->height - 1);
    }
    k.cx -= camera->shift_right * camera->height;
    k.cy += camera->shift_up * camera->height;
    return k;
}

pt_intrinsics pt_intrinsics_cropped(pt_intrinsics k, pt_rectangle crop, uint32_t width,
                                    uint32_t height) {
    double across = (double)width / crop.width, down = (double)height / crop.height;
    k.fx *= across;
    k.fy *= down;
    k.cx = (k.cx - crop.left) * across + 0.5 * (across - 1);
    k.cy = (k.cy - crop.top) * down + 0.5 * (down - 1);
    return k;
}

/* Finds where the image circle ends: straight behind the camera, or where the model folds back. */
static void bound_fisheye(float *k) {
    enum { STEPS = 64, HALVINGS = 18 };
    float step = PT_PI / STEPS, angle = 0;
    for (int i = 0; i < STEPS && pt_fisheye_slope(k, angle + step) > 0; i++)
        angle += step;
    for (int i = 0; i < HALVINGS; i++) {
        step /= 2;
        angle += pt_fisheye_slope(k, angle + step) > 0 ? step : 0;
    }
    k[PT_FISHEYE_MAX_ANGLE] = fminf(angle, PT_PI);
    k[PT_FISHEYE_MAX_RADIUS] = pt_fisheye_radius(k, k[PT_FISHEYE_MAX_ANGLE]);
}

pt_kernel_camera pt_camera_lens(const pt_camera *camera, uint32_t width, uint32_t height) {
    axes a = axes_of(camera);
    double half_height = camera->projection == PT_ORTHOGRAPHIC ? a.tangent * a.distance : a.tangent;
    double focus = camera->focus_distance > 0 ? camera->focus_distance : a.distance;
    pt_kernel_camera lens = {.projection = camera->projection,
                             .lens_radius = (float)camera->aperture,
                             .focus_distance = (float)fmax(focus, NEAREST_FOCUS),
                             .half_width = (float)(half_height * ((double)width / height)),
                             .half_height = (float)half_height,
                             .center_x = (float)(2 * half_height * camera->shift_right),
                             .center_y = (float)(2 * half_height * camera->shift_up),
                             .clips = camera->near > 0 || camera->far > 0,
                             .near = (float)camera->near,
                             .far = camera->far > 0 ? (float)camera->far : PT_FAR};
    const pt_intrinsics *k = &camera->intrinsics;
    if (!(k->fx > 0))
        return lens;
    lens.half_width = (float)(0.5 * width / k->fx);
    lens.half_height = (float)(0.5 * height / k->fy);
    lens.center_x = (float)((0.5 * (width - 1) - k->cx + camera->shift_right * height) / k->fx);
    lens.center_y = (float)((k->cy - 0.5 * (height - 1) + camera->shift_up * height) / k->fy);
    for (size_t i = 0; i < PT_COUNT(k->distortion); i++) {
        lens.distortion[i] = (float)k->distortion[i];
        lens.distorts |= k->distortion[i] != 0;
    }
    if (k->is_fisheye) {
        lens.projection = PT_FISHEYE;
        lens.distorts = true;
        bound_fisheye(lens.distortion);
    }
    return lens;
}

pt_camera_pose pt_camera_pose_about(const pt_camera *camera, pt_point origin) {
    axes a = axes_of(camera);
    return (pt_camera_pose){pt_narrow(pt_point_along(camera->position, origin, -1)),
                            pt_narrow(a.right), pt_narrow(a.up), pt_narrow(a.forward)};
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

void pt_camera_overlay(const pt_camera *values, unsigned given, pt_camera *camera) {
    *camera = (pt_camera){
        .position = (given & PT_CAMERA_POSITION ? values : camera)->position,
        .target = (given & PT_CAMERA_TARGET ? values : camera)->target,
        .up = (given & PT_CAMERA_UP ? values : camera)->up,
        .fov = (given & PT_CAMERA_FOV ? values : camera)->fov,
        .aperture = (given & PT_CAMERA_APERTURE ? values : camera)->aperture,
        .focus_distance = (given & PT_CAMERA_FOCUS ? values : camera)->focus_distance,
        .near = (given & PT_CAMERA_NEAR ? values : camera)->near,
        .far = (given & PT_CAMERA_FAR ? values : camera)->far,
        .projection = (given & PT_CAMERA_PROJECTION ? values : camera)->projection,
        .intrinsics = (given & PT_CAMERA_INTRINSICS ? values : camera)->intrinsics,
        .shift_right = (given & PT_CAMERA_SHIFT ? values : camera)->shift_right,
        .shift_up = (given & PT_CAMERA_SHIFT ? values : camera)->shift_up,
        .focal_length = (given & PT_CAMERA_FOCAL_LENGTH ? values : camera)->focal_length,
        .sensor_width = (given & PT_CAMERA_SENSOR ? values : camera)->sensor_width,
        .sensor_height = (given & PT_CAMERA_SENSOR ? values : camera)->sensor_height,
        .f_stop = (given & PT_CAMERA_F_STOP ? values : camera)->f_stop,
        .width = camera->width,
        .height = camera->height};
}

void pt_camera_keys_pose(pt_camera_keys *keys, const pt_camera *camera) {
    pt_camera_overlay(camera, PT_CAMERA_POSITION | PT_CAMERA_TARGET | PT_CAMERA_UP, &keys->values);
    keys->given = (keys->given & ~(PT_CAMERA_HEADING | PT_CAMERA_UNBOUNDED)) | PT_CAMERA_POSITION |
                  PT_CAMERA_TARGET | PT_CAMERA_UP;
    keys->keyframes = NULL;
    keys->owner = NULL;
}

void pt_camera_keys_apply(const pt_camera_keys *keys, pt_box bounds, pt_camera *camera) {
    pt_camera_overlay(&keys->values, keys->given, camera);
    if (keys->given & PT_CAMERA_HEADING)
        pt_camera_aim(camera, keys->values.target, bounds);
}
