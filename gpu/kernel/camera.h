/* From a pixel and four random numbers to a ray. */
#pragma once

#include "gpu/kernel/types.h"

PT_KERNEL_FN float pt_sample_tent(float u) {
    return u < 0.5f ? sqrtf(2.0f * u) - 1.0f : 1.0f - sqrtf(2.0f - 2.0f * u);
}

/* An offset from the pixel's centre, distributed as the filter, so all samples weigh the same. */
PT_KERNEL_FN pt_vec3 pt_sample_filter(uint32_t filter, float u, float v) {
    if (filter == PT_FILTER_BOX)
        return pt_v3(u - 0.5f, v - 0.5f, 0.0f);
    if (filter == PT_FILTER_TENT)
        return pt_v3(pt_sample_tent(u), pt_sample_tent(v), 0.0f);
    /* A standard deviation of half a pixel, cut off at two pixels: 1 - exp(-8) of the whole. */
    return pt_cylindrical(pt_safe_sqrt(-0.5f * logf(pt_fma(u, -0.99966454f, 1.0f))), v, 0.0f);
}

PT_KERNEL_FN void pt_camera_ray(const pt_kernel_settings *settings, uint32_t pixel, pt_vec4 random,
                                pt_vec3 *origin, pt_vec3 *direction) {
    const pt_kernel_camera *camera = &settings->camera;
    uint32_t row = pixel / settings->width, column = pixel - row * settings->width;
    pt_vec3 offset = pt_sample_filter(settings->filter, random.x, random.y);
    float x = pt_fma((float)column + 0.5f + offset.x, 2.0f / (float)settings->width, -1.0f);
    float y = pt_fma((float)row + 0.5f + offset.y, -2.0f / (float)settings->height, 1.0f);
    pt_vec3 across = pt_along(pt_scale(camera->right, x * camera->half_width), camera->up,
                              y * camera->half_height);
    *origin = camera->orthographic ? pt_add(camera->position, across) : camera->position;
    pt_vec3 ahead = camera->orthographic ? camera->forward : pt_add(camera->forward, across);
    if (camera->lens_radius > 0.0f) {
        pt_vec3 disk = pt_cylindrical(camera->lens_radius * sqrtf(random.z), random.w, 0.0f);
        pt_vec3 on_lens = pt_along(pt_scale(camera->right, disk.x), camera->up, disk.y);
        *origin = pt_add(*origin, on_lens);
        ahead = pt_along(ahead, on_lens, -1.0f / camera->focus_distance);
    }
    *direction = pt_normalize_any(ahead);
}
