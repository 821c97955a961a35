/* The structs of cameras, which cross between host and device. */
#pragma once

#include "gpu/kernel/types.h"

typedef struct {
    pt_vec3 position;
    pt_vec3 right, up, forward; /* Of unit length. */
} pt_camera_pose;

enum { PT_PERSPECTIVE, PT_ORTHOGRAPHIC, PT_PANORAMIC, PT_FISHEYE };

/* The part of the image plane that the picture shows: at distance 1, or in scene units if the
 * camera is orthographic. */
typedef struct {
    float half_width, half_height, center_x, center_y;
} pt_camera_window;

/* The times, beside the frame's own, at which a camera that zooms has a window. */
enum { PT_WINDOW_NEXT_FRAME, PT_WINDOW_SHUTTER_OPENS, PT_WINDOW_SHUTTER_CLOSES, PT_WINDOW_COUNT };

/* After a fisheye's four coefficients come the widest angle from the axis at which its model holds,
 * and the distance from the image plane's centre at which that angle appears. */
enum { PT_FISHEYE_MAX_ANGLE = 4, PT_FISHEYE_MAX_RADIUS };

typedef struct {
    uint32_t projection;
    float lens_radius, focus_distance;
    float half_width, half_height, center_x, center_y; /* The window at the frame's time. */
    uint32_t distorts; /* Whether `distortion` applies. A fisheye's always does. */
    /* OpenCV's k1, k2, p1, p2, k3, k4, k5 and k6; or a fisheye's k1 to k4, and PT_FISHEYE_*. */
    float distortion[8];
    uint32_t clips; /* Whether `near` and `far` apply. */
    /* Along the axis; in a panorama or a fisheye, along the ray. `far` may be PT_FAR. */
    float near, far;
    uint32_t zooms; /* Whether `windows` apply. */
    pt_camera_window windows[PT_WINDOW_COUNT];
    pt_camera_pose poses[PT_MAX_MOTION_STEPS];
} pt_kernel_camera;

enum { PT_FILTER_BOX, PT_FILTER_TENT, PT_FILTER_GAUSSIAN };

PT_PIN(pt_kernel_camera, 656, poses, 128);
