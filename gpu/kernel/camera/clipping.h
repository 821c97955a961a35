/* A camera's near and far planes, which clip only the rays that come from the camera.
 *
 * A camera ray always starts at the lens. It is restarted from the near plane only if something
 * lies before that plane, so planes that cut nothing change no bit of a picture. */
#pragma once

#include "gpu/kernel/bvh/traverse.h"
#include "gpu/kernel/camera/camera.h"

/* Distances along a ray, from its origin. */
typedef struct {
    float near, far;
} pt_clip_range;

/* Where a camera ray meets the planes. The ray's origin may have moved on from the lens. */
PT_KERNEL_FN pt_clip_range pt_camera_clip_range(const pt_kernel_camera *camera, const pt_ray *ray) {
    pt_camera_pose pose = pt_motion_camera_pose(camera, ray->time);
    pt_vec3 axis = pt_camera_is_spherical(camera) ? ray->direction : pose.forward;
    float depth = pt_dot(pt_sub(ray->origin, pose.position), axis);
    float stretch = 1.0f / pt_max(pt_dot(ray->direction, axis), 1e-20f);
    pt_clip_range range = {.near = (camera->near - depth) * stretch,
                           .far = pt_clamp((camera->far - depth) * stretch, 0.0f, PT_FAR)};
    if (camera->far >= PT_FAR)
        range.far = PT_FAR;
    return range;
}

/* Whether a camera ray must restart from the near plane, given its nearest hit. Volumes may lie
 * before the plane without any hit to show it. */
PT_KERNEL_FN bool pt_camera_ray_restarts(const pt_kernel_scene *scene, pt_clip_range range,
                                         const pt_hit *hit) {
    return range.near > 0.0f &&
           (scene->volume_count || (hit->primitive != PT_NONE && hit->distance < range.near));
}

/* Clips a camera ray for a pass, to the very ray that its path ends up on. Returns how far the
 * origin has moved. `alpha_threshold` is as in pt_ray_filter. */
PT_NOINLINE_FN float pt_camera_clip_ray(const pt_kernel_scene *scene,
                                        const pt_kernel_camera *camera, float alpha_threshold,
                                        pt_ray *ray) {
    if (!camera->clips || ray->distance == 0.0f) /* The latter is outside an image circle. */
        return 0.0f;
    pt_clip_range range = pt_camera_clip_range(camera, ray);
    pt_ray_filter filter = {.alpha_threshold = alpha_threshold};
    ray->distance = pt_max(range.near, 0.0f);
    pt_hit hit = pt_bvh_trace_filtered(scene, *ray, filter);
    float skipped = pt_camera_ray_restarts(scene, range, &hit) ? range.near : 0.0f;
    if (skipped > 0.0f)
        ray->origin = pt_along(ray->origin, ray->direction, skipped);
    ray->distance = pt_camera_clip_range(camera, ray).far;
    return skipped;
}
