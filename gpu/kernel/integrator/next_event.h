/* The two ways in which a path finds light: its BSDF-sampled ray meets an emitter, or next-event
 * estimation (NEE) samples a light and casts a shadow ray. Multiple importance sampling (MIS)
 * weighs the two. */
#pragma once

#include "gpu/kernel/integrator/path_state.h"
#include "gpu/kernel/integrator/shadow.h"
#include "gpu/kernel/light/lights.h"

/* The terminator offset fades in as a light's cosine with the face falls below this value. */
#define PT_TERMINATOR_COSINE 0.3f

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

/* Next-event estimation: samples a light, and fills in the shadow ray, whose time the caller has
 * set. Returns whether the shadow ray carries any light. */
PT_KERNEL_FN bool pt_next_event_sample(const pt_job *job, const pt_path *path,
                                       const pt_scattering *at, const pt_hit *hit,
                                       const pt_boundary *boundary, pt_vec4 random,
                                       pt_shadow_ray *shadow, uint32_t features) {
    const pt_kernel_scene *scene = &job->scene;
    pt_receiver receiver = pt_receiver_at(pt_surface_ray_origin(&at->surface, false), path->normal);
    pt_sampled_light light = pt_light_sample(scene, &receiver, random, shadow->ray.time, features);
    if (!(light.pdf > 0.0f))
        return false;
    float height = pt_dot(light.direction, at->surface.normal);
    bool crosses = !at->bsdf.phase && !(height > 0.0f);
    /* A punctual light would show a coarse mesh's faces along the shadow terminator. So at a
     * grazing angle the shadow ray starts from the smooth surface. No BSDF sample goes below the
     * face, so light from there gets no MIS weight. */
    pt_vec3 offset = pt_splat(0.0f);
    if ((features & PT_FEATURE_RICH) && light.punctual && height < PT_TERMINATOR_COSINE &&
        !at->bsdf.phase && !pt_bsdf_transmits(&at->bsdf) &&
        pt_dot(light.direction, at->surface.smooth_normal) > 0.0f) {
        offset = pt_scale(
            pt_surface_terminator_offset(scene, *hit, shadow->ray.time, at->surface.normal),
            pt_min(2.0f - height * (2.0f / PT_TERMINATOR_COSINE), 1.0f));
        light.skips_mis |= crosses;
        crosses = crosses && pt_dot(offset, offset) == 0.0f;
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
    if (features & PT_FEATURE_RICH)
        shadow->ray.origin = pt_add(shadow->ray.origin, offset);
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
