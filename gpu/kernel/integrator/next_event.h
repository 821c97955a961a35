/* The two ways in which a path finds light: its BSDF-sampled ray meets an emitter, or next-event
 * estimation (NEE) samples a light and casts a shadow ray. Multiple importance sampling (MIS)
 * weighs the two. */
#pragma once

#include "gpu/kernel/integrator/path_state.h"
#include "gpu/kernel/integrator/shadow.h"
#include "gpu/kernel/light/lights.h"

/* The terminator offset fades in as a light's cosine with the face falls below this value. */
#define PT_TERMINATOR_COSINE 0.3f
/* It also fades in as the pdf of the light sample rises between these values, which are those of
 * round lights 16 and 8 degrees wide. A broader light blurs the facets by itself. */
#define PT_TERMINATOR_LOW_PDF 16.0f
#define PT_TERMINATOR_HIGH_PDF 64.0f

/* The power heuristic (Veach 1997, ch. 9), as a ratio so that huge pdfs do not overflow. */
PT_KERNEL_FN float pt_mis_power_heuristic(float pdf, float other) {
    float ratio = other / pdf;
    return 1.0f / pt_fma(ratio, ratio, 1.0f);
}

/* The MIS weight of light that the path's ray has found, where next-event estimation would find the
 * same light with `light_pdf`. */
PT_KERNEL_FN float pt_mis_bsdf_weight(const pt_path *path, float light_pdf) {
    return path->pdf > 0.0f && light_pdf > 0.0f ? pt_mis_power_heuristic(path->pdf, light_pdf)
                                                : 1.0f;
}

PT_KERNEL_FN pt_receiver pt_receiver_at(pt_vec3 position, uint32_t packed_normal) {
    pt_receiver receiver = {.position = position,
                            .normal = packed_normal ? pt_unpack_direction(packed_normal)
                                                    : pt_splat(0.0f)};
    return receiver;
}

/* The MIS-weighted radiance of the environment and the suns, for a ray that meets nothing. */
PT_KERNEL_FN pt_vec3 pt_path_distant_radiance(const pt_job *job, const pt_path *path,
                                              uint32_t features) {
    const pt_kernel_scene *scene = &job->scene;
    bool from_camera = pt_path_bounces(path) == 0;
    if (from_camera && job->settings.transparent)
        return pt_splat(0.0f);
    pt_distant_radiance distant =
        pt_environment_eval(&scene->environment, path->direction, features);
    pt_vec3 radiance = pt_scale(distant.radiance, pt_mis_bsdf_weight(path, distant.pdf));
    uint32_t suns = !(features & PT_FEATURE_ENVIRONMENT) ? 0
                    : from_camera                        ? scene->environment.visible_suns
                                                         : scene->sun_count;
    PT_NO_UNROLL
    for (uint32_t i = 0; i < suns; i++) {
        pt_sun sun = PT_FETCH(&scene->suns[i]);
        if (pt_sun_contains(&sun, path->direction)) {
            distant = pt_sun_eval(&sun);
            radiance = pt_along(radiance, distant.radiance, pt_mis_bsdf_weight(path, distant.pdf));
        }
    }
    return radiance;
}

/* Adds the MIS-weighted emission of the surface that the path's ray has hit. */
PT_KERNEL_FN void pt_path_add_emission(const pt_job *job, const pt_path *path,
                                       const pt_surface *surface, float time, uint32_t features) {
    uint32_t light = path->pdf > 0.0f ? pt_surface_light(&job->scene, surface) : PT_NONE;
    float weight = 1.0f;
    if (light != PT_NONE) {
        /* The pdf is for the point where the path last scattered, and sampled a light. */
        pt_vec3 from = pt_uses_medium_stack(&job->scene, features)
                           ? pt_along(path->origin, path->direction, -path->straight_distance)
                           : path->origin;
        pt_receiver receiver = pt_receiver_at(from, path->normal);
        float light_pdf =
            pt_light_pdf(&job->scene, &receiver, light, surface->position, time, features);
        /* On a shadow catcher, next-event estimation has taken this light at full weight. */
        if (light_pdf > 0.0f && pt_path_is_caught(path, features) && pt_path_bounces(path) == 1)
            return;
        weight = pt_mis_bsdf_weight(path, light_pdf);
    }
    pt_path_add_radiance(job, path, pt_scale(pt_material_emission(surface, features), weight),
                         features);
}

/* Where a ray that leaves the surface starts: on the far side if the ray `crosses`. */
PT_KERNEL_FN pt_vec3 pt_surface_ray_origin(const pt_surface *surface, bool crosses) {
    return pt_along(surface->position, surface->normal,
                    crosses ? -surface->ray_offset : surface->ray_offset);
}

/* A small light would show a coarse mesh's facets along the shadow terminator. So at a grazing
 * angle its shadow ray starts on the smooth surface: this far above the face. `height` is the
 * light's cosine with the face. The pdf tells a small light from a large one, be it an emitter of
 * many triangles or a part of the environment. Only visibility changes, so the MIS weights still
 * sum to 1. */
PT_KERNEL_FN float pt_terminator_offset(const pt_scattering *at, const pt_sampled_light *light,
                                        float height) {
    if (!(at->surface.terminator_offset > 0.0f) || at->bsdf.phase || pt_bsdf_transmits(&at->bsdf))
        return 0.0f;
    float grazing = pt_clamp(pt_fma(height, -2.0f / PT_TERMINATOR_COSINE, 2.0f), 0.0f, 1.0f);
    float small = light->punctual
                      ? 1.0f
                      : pt_clamp((light->pdf - PT_TERMINATOR_LOW_PDF) *
                                     (1.0f / (PT_TERMINATOR_HIGH_PDF - PT_TERMINATOR_LOW_PDF)),
                                 0.0f, 1.0f);
    return at->surface.terminator_offset * grazing * small;
}

/* The normal above whose plane all the light must be that a surface can reflect. */
PT_KERNEL_FN pt_vec3 pt_receiver_normal(const pt_scattering *at) {
    return pt_scattering_mirrors_directions(at) ? at->surface.smooth_normal
                                                : at->surface.shading_normal;
}

/* Next-event estimation: samples a light, and fills in the shadow ray, whose time the caller has
 * set. Returns whether the shadow ray carries any light. */
PT_KERNEL_FN bool pt_next_event_sample(const pt_job *job, const pt_path *path,
                                       const pt_scattering *at, const pt_boundary *boundary,
                                       pt_vec4 random, pt_shadow_ray *shadow, uint32_t features) {
    const pt_kernel_scene *scene = &job->scene;
    pt_receiver receiver = pt_receiver_at(pt_surface_ray_origin(&at->surface, false), path->normal);
    pt_sampled_light light = pt_light_sample(scene, &receiver, random, shadow->ray.time, features);
    if (!(light.pdf > 0.0f))
        return false;
    float height = pt_dot(light.direction, at->surface.normal);
    bool crosses = !at->bsdf.phase && !(height > 0.0f);
    float offset = pt_terminator_offset(at, &light, height);
    /* From the smooth surface, light below the face's horizon may be seen. No BSDF sample goes
     * there, so such light has the whole MIS weight. */
    if (offset > 0.0f) {
        light.skips_mis |= crosses;
        crosses = false;
    }
    if (crosses && !pt_bsdf_transmits(&at->bsdf))
        return false;
    pt_bsdf_value scattered = pt_scattering_eval(at, light.direction, crosses);
    /* A shadow catcher compares a light with and without its shadow, so all of that light must come
     * through next-event estimation. */
    bool catches = pt_path_is_caught(path, features) && pt_path_bounces(path) == 0;
    float weight = light.skips_mis || (catches && !light.distant)
                       ? 1.0f
                       : pt_mis_power_heuristic(light.pdf, scattered.pdf);
    pt_vec3 radiance = pt_scale(pt_mul(pt_mul(path->throughput, scattered.value), light.radiance),
                                weight / light.pdf);
    if (catches)
        pt_film_add(&job->film, pt_path_layer_slot(job, path, PT_LAYER_UNSHADOWED), radiance);
    shadow->ray.origin = pt_surface_ray_origin(&at->surface, crosses);
    shadow->ray.origin = pt_along(shadow->ray.origin, at->surface.normal, offset);
    shadow->ray.direction =
        light.distant ? light.direction : pt_sub(light.target, shadow->ray.origin);
    shadow->ray.distance = light.distant ? PT_FAR : 1.0f - 0x1p-14f;
    shadow->slot = pt_path_slot(job, path, features);
    shadow->medium_stack = crosses ? boundary->after : pt_path_medium_stack(job, path, features);
    /* With no medium stack there is no search for the transmittance, so apply the absorption of the
     * scene's one medium here. */
    if (!pt_uses_medium_stack(scene, features) && shadow->medium_stack && !light.distant)
        radiance =
            pt_mul(radiance, pt_medium_transmittance(scene, 1, pt_length(shadow->ray.direction)));
    shadow->radiance = pt_clamp_indirect(job, radiance, pt_path_bounces(path) + 1);
    return pt_largest(radiance) > 0.0f;
}
