/* The structs of cameras, which cross between host and device. */
#pragma once

#include "gpu/kernel/types.h"

typedef struct {
    pt_vec3 position;
    pt_vec3 right, up, forward; /* Of unit length. */
} pt_camera_pose;

enum { PT_PERSPECTIVE, PT_ORTHOGRAPHIC, PT_PANORAMIC };

typedef struct {
    uint32_t projection;
    float lens_radius, focus_distance;
    /* The window on the image plane: at distance 1, or in scene units if orthographic. */
    float half_width, half_height, center_x, center_y;
    uint32_t distorts;   /* Whether `distortion` applies. */
    float distortion[5]; /* OpenCV's k1, k2, p1, p2 and k3. */
    uint32_t clips;      /* Whether `near` and `far` apply. */
    float near, far;     /* Along the axis; in a panorama, along the ray. `far` may be PT_FAR. */
    pt_camera_pose poses[PT_MAX_MOTION_STEPS];
} pt_kernel_camera;

enum { PT_FILTER_BOX, PT_FILTER_TENT, PT_FILTER_GAUSSIAN };

PT_PIN(pt_kernel_camera, 592, poses, 64);
