/* The camera: from a pixel and four random numbers to a ray, and from a point back to the picture.
 */
#pragma once

#include "gpu/kernel/camera/distortion.h"
#include "gpu/kernel/geom/motion.h"

/* Further than any scene reaches from any camera. */
#define PT_BEYOND_SCENE 1e15f

PT_KERNEL_FN float pt_pixel_filter_sample_tent(float u) {
    return u < 0.5f ? sqrtf(2.0f * u) - 1.0f : 1.0f - sqrtf(2.0f - 2.0f * u);
}

/* An offset from the pixel's centre. The pixel filter is importance sampled, so all samples weigh
 * the same and none reaches another pixel. */
PT_KERNEL_FN pt_vec3 pt_pixel_filter_sample(uint32_t filter, float u, float v) {
    if (filter == PT_FILTER_BOX)
        return pt_v3(u - 0.5f, v - 0.5f, 0.0f);
    if (filter == PT_FILTER_TENT)
        return pt_v3(pt_pixel_filter_sample_tent(u), pt_pixel_filter_sample_tent(v), 0.0f);
    /* A standard deviation of half a pixel, cut off at two pixels: 1 - exp(-8) of the whole. */
    return pt_cylindrical(pt_safe_sqrt(-0.5f * logf(pt_fma(u, -0.99966454f, 1.0f))), v, 0.0f);
}

/* Whether depth is measured along each ray, because the camera sees to its side and behind. */
PT_KERNEL_FN bool pt_camera_is_spherical(const pt_kernel_camera *camera) {
    return camera->projection >= PT_PANORAMIC;
}

/* The window at a ray time. It changes linearly over each half of the shutter interval. */
PT_KERNEL_FN pt_camera_window pt_camera_window_at(const pt_kernel_camera *camera, float time) {
    pt_camera_window now = {camera->half_width, camera->half_height, camera->center_x,
                            camera->center_y};
    if (!(time > 0.0f) || !camera->zooms)
        return now;
    if (time < (float)PT_STEP_SHUTTER)
        return camera->windows[PT_WINDOW_NEXT_FRAME];
    float from_middle = pt_fma(time - (float)PT_STEP_SHUTTER, 2.0f / PT_SHUTTER_STEPS, -1.0f);
    pt_camera_window end = from_middle < 0.0f ? camera->windows[PT_WINDOW_SHUTTER_OPENS]
                                              : camera->windows[PT_WINDOW_SHUTTER_CLOSES];
    float blend = fabsf(from_middle);
    pt_camera_window window = {pt_lerp(now.half_width, end.half_width, blend),
                               pt_lerp(now.half_height, end.half_height, blend),
                               pt_lerp(now.center_x, end.center_x, blend),
                               pt_lerp(now.center_y, end.center_y, blend)};
    return window;
}

/* Where a point of the image plane lies in the picture, from -1 to 1. */
PT_KERNEL_FN pt_vec3 pt_camera_in_window(pt_camera_window window, pt_vec3 p) {
    return pt_v3((p.x - window.center_x) / window.half_width,
                 (p.y - window.center_y) / window.half_height, p.z);
}

/* Turns a ray along a fisheye's axis to the point p of the image plane. Outside the image circle
 * the ray gets a distance of 0, and starts beyond the scene, so that it meets nothing. */
PT_KERNEL_FN void pt_fisheye_aim(const pt_kernel_camera *camera, const pt_camera_pose *pose,
                                 pt_vec3 p, pt_ray *ray) {
    float radius = pt_length(p), sine, cosine;
    if (!(radius <= camera->distortion[PT_FISHEYE_MAX_RADIUS])) {
        ray->direction = pt_normalize_any(ray->direction);
        ray->origin = pt_scale(ray->direction, PT_BEYOND_SCENE);
        ray->distance = 0.0f;
        return;
    }
    pt_sincos(pt_fisheye_angle(camera->distortion, radius), &sine, &cosine);
    float factor = radius > 0.0f ? sine / radius : 0.0f;
    pt_basis axes = {pose->right, pose->up, pose->forward};
    ray->direction =
        pt_normalize_any(pt_from_local(&axes, pt_v3(p.x * factor, p.y * factor, cosine)));
}

/* Whether a camera ray that starts here belongs to a pixel outside the image circle. */
PT_KERNEL_FN bool pt_camera_is_outside_image_circle(pt_vec3 origin) {
    return pt_largest(pt_abs(origin)) > 0.5f * PT_BEYOND_SCENE;
}

/* The ray through `offset` from a pixel's centre, and through `lens`, a point of the unit disc. */
PT_KERNEL_FN pt_ray pt_camera_ray_through(const pt_kernel_settings *settings, uint32_t pixel,
                                          pt_vec3 offset, pt_vec3 lens, float time) {
    const pt_kernel_camera *camera = &settings->camera;
    pt_camera_pose pose = pt_motion_camera_pose(camera, time);
    uint32_t row = pixel / settings->width, column = pixel - row * settings->width;
    float x = pt_fma((float)column + 0.5f + offset.x, 2.0f / (float)settings->width, -1.0f);
    float y = pt_fma((float)row + 0.5f + offset.y, -2.0f / (float)settings->height, 1.0f);
    pt_ray ray = {
        .origin = pose.position, .distance = PT_FAR, .direction = pose.forward, .time = time};
    if (camera->projection == PT_PANORAMIC) {
        float sine, cosine;
        pt_sincos(0.5f * PT_PI * y, &sine, &cosine);
        pt_basis axes = {pose.forward, pose.right, pose.up};
        ray.direction =
            pt_normalize(pt_from_local(&axes, pt_cylindrical(cosine, pt_fma(x, 0.5f, 0.5f), sine)));
        return ray;
    }
    pt_camera_window window = pt_camera_window_at(camera, time);
    pt_vec3 p = pt_v3(pt_fma(x, window.half_width, window.center_x),
                      pt_fma(y, window.half_height, window.center_y), 0.0f);
    if (camera->distorts) {
        if (camera->projection == PT_FISHEYE) {
            pt_fisheye_aim(camera, &pose, p, &ray);
            return ray;
        }
        p = pt_camera_undistort(camera, p);
    }
    pt_vec3 across = pt_along(pt_scale(pose.right, p.x), pose.up, p.y);
    if (camera->projection == PT_ORTHOGRAPHIC)
        ray.origin = pt_add(ray.origin, across);
    else
        ray.direction = pt_add(ray.direction, across);
    if (camera->lens_radius > 0.0f) {
        pt_vec3 on_lens =
            pt_scale(pt_along(pt_scale(pose.right, lens.x), pose.up, lens.y), camera->lens_radius);
        ray.origin = pt_add(ray.origin, on_lens);
        ray.direction = pt_along(ray.direction, on_lens, -1.0f / camera->focus_distance);
    }
    ray.direction = pt_normalize_any(ray.direction);
    return ray;
}

/* The ray through a pixel's centre and the centre of the lens, at the frame's time. */
PT_KERNEL_FN pt_ray pt_camera_center_ray(const pt_kernel_settings *settings, uint32_t pixel) {
    return pt_camera_ray_through(settings, pixel, pt_splat(0.0f), pt_splat(0.0f), PT_STEP_NOW);
}

/* The ray of four random numbers: two for the pixel filter, and two for the lens. */
PT_KERNEL_FN pt_ray pt_camera_random_ray(const pt_kernel_settings *settings, uint32_t pixel,
                                         pt_vec4 random, float time) {
    pt_vec3 lens = settings->camera.lens_radius > 0.0f
                       ? pt_cylindrical(sqrtf(random.z), random.w, 0.0f)
                       : pt_splat(0.0f);
    return pt_camera_ray_through(
        settings, pixel, pt_pixel_filter_sample(settings->filter, random.x, random.y), lens, time);
}

PT_KERNEL_FN pt_ray pt_camera_sample_ray(const pt_job *job, uint32_t pixel, uint32_t sample,
                                         uint32_t features) {
    pt_vec4 random = pt_random(job, pixel, sample, PT_SET_CAMERA, features);
    float time = pt_motion_sample_time(job, pixel, sample, features);
    /* Two calls, so that a single picture's camera is read from a card's constant memory. */
    if (!(features & PT_PLAIN_STARTS) && job->batch.pictures)
        return pt_camera_random_ray(pt_pixel_settings(job, pixel),
                                    pixel % job->batch.picture_pixels, random, time);
    return pt_camera_random_ray(&job->settings, pixel, random, time);
}

/* Where a point appears at a motion step, in pixels right and down from the picture's centre. z is
 * the point's depth. */
PT_KERNEL_FN pt_vec3 pt_camera_project(const pt_kernel_settings *settings, uint32_t step,
                                       pt_vec3 point) {
    const pt_kernel_camera *camera = &settings->camera;
    const pt_camera_pose *pose = &camera->poses[step];
    pt_basis axes = {pose->right, pose->up, pose->forward};
    pt_vec3 p = pt_to_local(&axes, pt_sub(point, pose->position));
    pt_vec3 to_pixels = pt_v3(0.5f * (float)settings->width, -0.5f * (float)settings->height, 1.0f);
    if (camera->projection == PT_PANORAMIC)
        return pt_mul(to_pixels,
                      pt_v3(atan2f(p.x, p.z) * PT_INV_PI,
                            2.0f * PT_INV_PI * atan2f(p.y, hypotf(p.x, p.z)), pt_length(p)));
    float depth = p.z;
    if (camera->projection == PT_FISHEYE) {
        depth = pt_length(p);
        p = pt_fisheye_project(camera->distortion, p);
    } else if (camera->projection == PT_PERSPECTIVE) {
        p = pt_v3(p.x / depth, p.y / depth, 0.0f);
        if (camera->distorts)
            p = pt_camera_distort(camera, p.x, p.y);
    }
    p.z = depth;
    return pt_mul(to_pixels, pt_camera_in_window(pt_camera_window_at(camera, (float)step), p));
}
