/* Cameras as people give them, and how they move. */
#pragma once

#include "base/memory.h"
#include "daemon/scene/counted.h"
#include "daemon/scene/transform.h"
#include "gpu/accel/box.h"
#include "gpu/kernel/job.h"

#define PT_CAMERA_NAME 2048

/* A camera as OpenCV describes it, in pixels. */
typedef struct {
    double fx, fy, cx, cy; /* fx is 0 for a camera without intrinsics. */
    double distortion[8];
    bool is_fisheye;
} pt_intrinsics;

typedef struct {
    pt_point position, target, up;
    double fov, aperture;
    double focus_distance; /* 0 focuses on the target. */
    double near, far;      /* The clipping planes' distances along the axis; 0 for no plane. */
    unsigned projection;
    pt_intrinsics intrinsics;     /* In place of `fov`. */
    double shift_right, shift_up; /* In picture heights. */
    /* A photographer's terms, in millimetres, which pt_camera_fit turns into `fov` and `aperture`.
     * Each is 0 unless it is given. */
    double focal_length, sensor_width, sensor_height, f_stop;
    uint32_t width, height; /* Of the picture that pt_camera_fit has fitted the camera to. */
} pt_camera;

/* What pt_camera_keys can give. */
enum {
    PT_CAMERA_POSITION = 1 << 0,
    PT_CAMERA_TARGET = 1 << 1,
    PT_CAMERA_UP = 1 << 2,
    PT_CAMERA_FOV = 1 << 3,
    PT_CAMERA_APERTURE = 1 << 4,
    PT_CAMERA_FOCUS = 1 << 5,
    PT_CAMERA_PROJECTION = 1 << 6,
    PT_CAMERA_INTRINSICS = 1 << 7,
    PT_CAMERA_NEAR = 1 << 8,
    PT_CAMERA_FAR = 1 << 9,
    PT_CAMERA_SHIFT = 1 << 10,
    PT_CAMERA_FOCAL_LENGTH = 1 << 11,
    PT_CAMERA_F_STOP = 1 << 12,
    PT_CAMERA_SENSOR = 1 << 13, /* Both of its sides, of which one may be 0. */
    PT_CAMERA_PARENT = 1 << 14,
    PT_CAMERA_KEYFRAMES = 1 << 15,
    PT_CAMERA_HEADING = 1 << 16, /* `target` is only a direction, as it came from a matrix. */
    PT_CAMERA_DEFAULT = 1 << 17, /* Start from the default camera, and not from a file's. */
    /* Ignore the clipping planes and the width that a file gives its camera. photond 0.1.0 did, so
     * its films must go on that way. */
    PT_CAMERA_UNBOUNDED = 1 << 18,
    PT_CAMERA_MOVED = PT_CAMERA_POSITION | PT_CAMERA_TARGET | PT_CAMERA_HEADING,
};

/* Some of a camera's members, to lay over another camera. Starts zeroed. */
typedef struct {
    pt_camera values;
    unsigned given;              /* PT_CAMERA_* */
    char name[PT_CAMERA_NAME];   /* Of the file's camera to start from, or empty. */
    char parent[PT_CAMERA_NAME]; /* The key of the object that the camera moves with, or empty. */
    /* Or NULL. Only json/ reads them. A copy of the keys borrows them: from `owner` if there is
     * one, and otherwise from the request. See pt_camera_keys_retain. */
    const struct cJSON *keyframes;
    const pt_counted *owner;
} pt_camera_keys;

/* Whether the keys start again from a file's camera or the default one, and not from the
 * document's. */
static inline bool pt_camera_keys_start_again(const pt_camera_keys *keys) {
    return keys->name[0] || (keys->given & PT_CAMERA_DEFAULT);
}

/* A direction that is given for a scene with Y up, in a scene that may have Z up. */
static inline pt_point pt_upright(pt_point direction, bool z_up) {
    return z_up ? (pt_point){direction.x, 0 - direction.z, direction.y} : direction;
}

/* Copies the `given` members of `values` to `camera`. */
void pt_camera_overlay(const pt_camera *values, unsigned given, pt_camera *camera);
/* Gives the keys the position, target and up of `camera`, and drops their keyframes. */
void pt_camera_keys_pose(pt_camera_keys *keys, const pt_camera *camera);
void pt_camera_keys_apply(const pt_camera_keys *keys, pt_box bounds, pt_camera *camera);

/* A camera that sees all of `bounds` from the front, a little to the right and above. */
pt_camera pt_camera_framing(pt_box bounds, double aspect, bool z_up);
/* A glTF camera, which looks down the -Z of `placement`. Give `fov`, or for an orthographic one
 * `half_height`, and 0 for the other. */
pt_camera pt_camera_placed(const pt_transform *placement, double fov, double half_height,
                           pt_box bounds, bool z_up);

/* Puts the target in this direction, as deep as the middle of `bounds`. Returns that depth. */
double pt_camera_aim(pt_camera *camera, pt_point direction, pt_box bounds);

/* Takes a pose that is given in a parent's space to the world. */
void pt_camera_transform(pt_camera *camera, const pt_transform *to_world);
/* Settles what depends on the picture's size. The functions below need that to have been done. */
void pt_camera_fit(pt_camera *camera, uint32_t width, uint32_t height);

bool pt_camera_check(const pt_camera *camera, pt_error *err);
bool pt_camera_equal(const pt_camera *a, const pt_camera *b);
/* The camera's matrix, in glTF's convention. */
pt_transform pt_camera_to_world(const pt_camera *camera);
/* The map from the world to the camera, in OpenCV's convention. */
pt_transform pt_camera_extrinsics(const pt_camera *camera);
/* The intrinsics of a perspective camera, however it is given, with its shift. */
pt_intrinsics pt_camera_intrinsics(const pt_camera *camera);
/* The same camera's intrinsics for the pixels of a rectangle of the picture, resampled to another
 * size. */
pt_intrinsics pt_intrinsics_cropped(pt_intrinsics k, pt_rectangle crop, uint32_t width,
                                    uint32_t height);
/* The camera as kernels read it, without its poses; and one pose, measured from `origin`. */
pt_kernel_camera pt_camera_lens(const pt_camera *camera, uint32_t width, uint32_t height);
pt_camera_pose pt_camera_pose_about(const pt_camera *camera, pt_point origin);

void pt_camera_frame(pt_camera *camera, pt_box bounds, double aspect);
void pt_camera_orbit(pt_camera *camera, double right_degrees, double up_degrees);
void pt_camera_pan(pt_camera *camera, double right, double up);
void pt_camera_dolly(pt_camera *camera, double forward);
