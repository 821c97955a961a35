/* The guides of both denoisers: the albedo, normal and depth that show where a picture has edges.
 */
#pragma once

#include "gpu/kernel/film/denoise_types.h"
#include "gpu/kernel/film/passes.h"

/* A sum of small values in the film's steps. Guides that are traced then have the very bits of the
 * film's layers for the same samples, and a picture does not show which of the two it had. */
typedef struct {
    uint64_t x, y, z;
} pt_guide_sum;

PT_KERNEL_FN uint64_t pt_guide_steps(float value) {
    return (uint64_t)(int64_t)pt_fma(pt_clamp(value, 0.0f, 0x1p12f), 0x1p44f, 0.5f);
}

PT_KERNEL_FN void pt_guide_sum_add(pt_guide_sum *sum, pt_vec3 value) {
    sum->x += pt_guide_steps(value.x);
    sum->y += pt_guide_steps(value.y);
    sum->z += pt_guide_steps(value.z);
}

PT_KERNEL_FN pt_vec3 pt_guide_sum_mean(pt_guide_sum sum, uint32_t traced) {
    return pt_v3((float)((double)sum.x * 0x1p-44 / traced),
                 (float)((double)sum.y * 0x1p-44 / traced),
                 (float)((double)sum.z * 0x1p-44 / traced));
}

/* Whether the surface is a metal so smooth that its reflection is as sharp as the pixels. */
PT_KERNEL_FN bool pt_surface_is_mirror(const pt_surface *surface) {
    if (surface->base.flags & PT_MATERIAL_LAMBERT)
        return false;
    pt_material_lobes lobes = PT_FETCH(&surface->material->lobes);
    if (lobes.metallic < 0.9f || pt_material_has_map(surface, PT_MAP_GLOSSINESS))
        return false;
    pt_vec4 texel = pt_material_factor_map(surface, PT_MAP_METALLIC_ROUGHNESS);
    return lobes.metallic * texel.z * pt_material_factor_map(surface, PT_MAP_METALLIC).z >= 0.9f &&
           lobes.roughness * texel.y * pt_material_factor_map(surface, PT_MAP_ROUGHNESS).y <= 0.03f;
}

PT_KERNEL_FN pt_ray pt_mirrored_ray(pt_ray ray, const pt_surface *surface) {
    pt_vec3 normal = surface->shading_normal;
    ray.origin = pt_along(surface->position, surface->normal, surface->ray_offset);
    ray.direction = pt_along(ray.direction, normal, -2.0f * pt_dot(ray.direction, normal));
    ray.distance = PT_FAR;
    return ray;
}

/* Whether the surface's own light makes most of a pixel of this brightness. */
PT_KERNEL_FN bool pt_surface_outshines(const pt_surface *surface, float brightness) {
    uint32_t flags = surface->base.flags;
    return (flags & PT_MATERIAL_EMITS) && (surface->front || (flags & PT_MATERIAL_DOUBLE_SIDED)) &&
           pt_mean(pt_material_emission(surface, PT_FEATURE_ALL)) > 0.5f * brightness;
}

/* Makes a pixel's guide. The camera rays are those of the pixel's first samples, so that at few
 * samples the guides have their edges exactly where the colour does. */
PT_KERNEL_FN void pt_denoise_guides_kernel(const pt_denoise_guides_params *params, size_t item) {
    const pt_job *job = &params->job;
    const pt_kernel_film *film = &job->film;
    uint32_t slot = (uint32_t)item, pixel = pt_film_area_pixel(&job->area, slot);
    uint32_t samples = pt_film_sample_count(job->retired_at, slot, params->samples);
    uint32_t traced = job->slice.sample_count;
    pt_guide guide = {.color = pt_film_composite(film, slot, samples)};
    float brightness = pt_mean(pt_xyz(guide.color)), hits = 0.0f;
    pt_guide_sum albedo = {0}, normal = {0};
    bool has_mirror = false;
    for (uint32_t sample = 0; sample < traced; sample++) {
        pt_ray ray =
            pt_camera_sample_ray(job, pixel, job->slice.first_sample + sample, PT_FEATURE_ALL);
        float skipped = pt_camera_clip_ray(&job->scene, &job->settings.camera, 0.0f, &ray);
        pt_surface surface;
        pt_hit hit = pt_trace_visible_surface(&job->scene, &ray, 0.0f, &surface);
        if (hit.primitive == PT_NONE) {
            guide.fixed |= !job->scene.volume_count;
            pt_guide_sum_add(&normal, pt_splat(1.0f));
            continue;
        }
        pt_guide_sum_add(&normal, pt_add(surface.shading_normal, pt_splat(1.0f)));
        guide.depth += skipped + hit.distance;
        hits += 1.0f;
        pt_vec3 color = pt_material_color(&surface, PT_FEATURE_ALL);
        guide.fixed |= pt_surface_outshines(&surface, brightness);
        if (params->follows_mirrors && pt_surface_is_mirror(&surface)) {
            has_mirror = true;
            ray = pt_mirrored_ray(ray, &surface);
            if (pt_trace_visible_surface(&job->scene, &ray, 0.0f, &surface).primitive == PT_NONE) {
                guide.fixed |= !job->scene.volume_count;
            } else {
                color = pt_mul(color, pt_material_color(&surface, PT_FEATURE_ALL));
                guide.fixed |= pt_surface_outshines(&surface, brightness);
            }
        }
        pt_guide_sum_add(&albedo, color);
    }
    guide.depth /= pt_max(hits, 1.0f);
    guide.albedo = pt_film_has_layer(film, PT_LAYER_ALBEDO) && !has_mirror
                       ? pt_film_mean(film, PT_LAYER_ALBEDO, slot, samples)
                       : pt_guide_sum_mean(albedo, traced);
    guide.normal = pt_sub(pt_film_has_layer(film, PT_LAYER_NORMAL)
                              ? pt_film_mean(film, PT_LAYER_NORMAL, slot, samples)
                              : pt_guide_sum_mean(normal, traced),
                          pt_splat(1.0f));
    params->guides[item] = guide;
}

/* Turns a pixel's guide into one for denoising a caught shadow, which is in alpha and not in the
 * colour. Its colour is the shadow as a grey, with the catchers' coverage in w. Only the shadow is
 * filtered, so that the edges of objects keep their exact alpha. */
PT_KERNEL_FN void pt_denoise_shadow_guides_kernel(const pt_denoise_shadow_guides_params *params,
                                                  size_t item) {
    uint32_t slot = (uint32_t)item;
    uint32_t samples = pt_film_sample_count(params->retired_at, slot, params->samples);
    float shadow = pt_film_caught_shadow(&params->film, slot, samples),
          coverage = pt_film_mean(&params->film, PT_LAYER_COVERAGE, slot, samples).y;
    pt_guide guide = params->input[item];
    guide.color = pt_v4(shadow, shadow, shadow, coverage);
    guide.fixed = !(coverage > 0.0f);
    guide.albedo = pt_splat(guide.fixed ? 0.0f : 0.5f);
    params->output[item] = guide;
}
