/* The camera: from a pixel and four random numbers to a ray, and from a point back to the picture.
 */
#pragma once

#include "gpu/kernel/geom/motion.h"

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

/* OpenCV's lens distortion at the point p = (x, y), with y up. The distorted point is p * result.z
 * + (result.x, result.y). */
PT_KERNEL_FN pt_vec3 pt_camera_distortion(const pt_kernel_camera *camera, float x, float y) {
    const float *k = camera->distortion;
    float r = pt_fma(x, x, y * y), twist = -2.0f * x * y;
    return pt_v3(k[2] * twist + k[3] * pt_fma(2.0f * x, x, r),
                 -k[2] * pt_fma(2.0f * y, y, r) - k[3] * twist,
                 pt_fma(pt_fma(pt_fma(k[4], r, k[1]), r, k[0]), r, 1.0f));
}

/* Inverts the distortion by Newton's method, with the derivatives of the radial terms only. */
PT_KERNEL_FN pt_vec3 pt_camera_undistort(const pt_kernel_camera *camera, pt_vec3 seen) {
    const float *k = camera->distortion;
    pt_vec3 p = seen;
    PT_NO_UNROLL
    for (int i = 0; i < 16; i++) {
        pt_vec3 bend = pt_camera_distortion(camera, p.x, p.y);
        float r = pt_dot(p, p),
              growth = pt_fma(pt_fma(6.0f * k[4], r, 4.0f * k[1]), r, 2.0f * k[0]);
        float outwards = pt_fma(growth, r, bend.z);
        if (!(bend.z > 1e-3f && outwards > 1e-3f)) /* Beyond where the model holds. */
            break;
        pt_vec3 miss = pt_along(pt_v3(bend.x - seen.x, bend.y - seen.y, 0.0f), p, bend.z);
        pt_vec3 next =
            pt_along(p, pt_along(miss, p, -growth * pt_dot(p, miss) / outwards), -1.0f / bend.z);
        /* No point distorts to `seen`, so the iteration diverges. */
        if (!(pt_dot(next, next) < PT_FAR))
            break;
        p = next;
    }
    return p;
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
    pt_vec3 p = pt_v3(pt_fma(x, camera->half_width, camera->center_x),
                      pt_fma(y, camera->half_height, camera->center_y), 0.0f);
    if (camera->distorts)
        p = pt_camera_undistort(camera, p);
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
    if (camera->projection == PT_PERSPECTIVE)
        p = pt_v3(p.x / p.z, p.y / p.z, p.z);
    if (camera->distorts) {
        pt_vec3 bend = pt_camera_distortion(camera, p.x, p.y);
        p = pt_v3(pt_fma(p.x, bend.z, bend.x), pt_fma(p.y, bend.z, bend.y), p.z);
    }
    return pt_mul(to_pixels, pt_v3((p.x - camera->center_x) / camera->half_width,
                                   (p.y - camera->center_y) / camera->half_height, p.z));
}
