/* The two ways in which a path finds light: its BSDF-sampled ray meets an emitter, or next-event
 * estimation (NEE) samples a light and casts a shadow ray. mis.h weighs the two. */
#pragma once

#include "gpu/kernel/integrator/lobe_split.h"
#include "gpu/kernel/integrator/mis.h"
#include "gpu/kernel/integrator/shadow.h"
#include "gpu/kernel/integrator/visibility.h"
#include "gpu/kernel/light/emission.h"

/* The terminator offset fades in as a light's cosine with the face falls below this value. */
#define PT_TERMINATOR_COSINE 0.3f
/* It also fades in as the pdf of the light sample rises between these values, which are those of
 * round lights 16 and 8 degrees wide. A broader light blurs the facets by itself. */
#define PT_TERMINATOR_LOW_PDF 16.0f
#define PT_TERMINATOR_HIGH_PDF 64.0f

/* The path's camera ratio for a light that its ray has met: 0 unless light tracing competes. */
PT_KERNEL_FN float pt_path_ratio_at_light(const pt_job *job, const pt_path *path,
                                          uint32_t features) {
    return pt_uses_light_tracing(&job->scene, features) && pt_path_bounces(path) > 1 &&
                   !(path->state & PT_STATE_INSIDE)
               ? path->camera_ratio
               : 0.0f;
}

/* The MIS weight of a distant light that the path's ray has found. */
PT_KERNEL_FN float pt_path_distant_weight(const pt_job *job, const pt_path *path,
                                          const pt_distant_radiance *distant, uint32_t features) {
    float camera_ratio = pt_path_ratio_at_light(job, path, features), term = 0.0f;
    if (!(distant->pdf > 0.0f))
        return 1.0f;
    if (camera_ratio > 0.0f)
        term = pt_mis_light_tracing_term(
            camera_ratio,
            pt_emission_density_distant(job, path->origin, path->direction, distant->pdf));
    float probability = pt_light_distant_probability_in(
        &job->scene, pt_light_grid_at(job, path->light_cell, features), features);
    return pt_mis_bsdf_weight(path->pdf, distant->pdf * probability, term);
}

/* The point that the path last scattered at, as light selection takes it. */
PT_KERNEL_FN pt_receiver pt_receiver_at(const pt_job *job, const pt_path *path, pt_vec3 position,
                                        uint32_t features) {
    pt_receiver receiver = {.position = position,
                            .normal =
                                path->normal ? pt_unpack_direction(path->normal) : pt_splat(0.0f),
                            .cell = pt_light_grid_at(job, path->light_cell, features)};
    return receiver;
}

PT_KERNEL_FN pt_distant_radiance pt_backdrop_eval(const pt_backdrop *backdrop, pt_vec3 direction,
                                                  uint32_t features) {
    pt_distant_radiance seen = pt_environment_eval(&backdrop->environment, direction, features);
    if (pt_sun_contains(&backdrop->sun, direction))
        seen.radiance = pt_add(seen.radiance, pt_sun_eval(&backdrop->sun).radiance);
    return seen;
}

/* Adds one distant light's MIS-weighted radiance to the colour, or to a shadow catcher's layer. */
PT_KERNEL_FN void pt_path_add_distant_light(const pt_job *job, const pt_path *path, uint32_t layer,
                                            const pt_distant_radiance *distant, uint32_t tag,
                                            uint32_t features) {
    if (!pt_path_sees_light(&job->scene, path, tag, features))
        return;
    pt_vec3 radiance =
        pt_scale(distant->radiance, pt_path_distant_weight(job, path, distant, features));
    if (layer == PT_LAYER_COLOR)
        pt_path_add_radiance(job, path, radiance, tag, PT_LAYER_BACKGROUND, features);
    else
        pt_film_add(&job->film, pt_path_layer_slot(job, path, layer, features),
                    pt_mul(radiance, path->throughput));
}

/* Adds the environment and the suns, for a ray that meets nothing. Each is a term of its own, since
 * they may be in different light groups. */
PT_KERNEL_FN void pt_path_add_distant(const pt_job *job, const pt_path *path, uint32_t layer,
                                      uint32_t features) {
    const pt_kernel_scene *scene = &job->scene;
    bool from_camera = pt_path_bounces(path) == 0;
    if (from_camera &&
        (job->settings.transparent || pt_camera_is_outside_image_circle(path->origin)))
        return;
    pt_distant_radiance distant =
        (features & PT_FEATURE_AREA_LIGHTS) && from_camera && scene->backdrop
            ? pt_backdrop_eval(scene->backdrop, path->direction, features)
            : pt_environment_eval(&scene->environment, path->direction, features);
    pt_path_add_distant_light(job, path, layer, &distant, scene->environment.tag, features);
    uint32_t suns = !(features & PT_FEATURE_ENVIRONMENT) ? 0
                    : from_camera                        ? scene->environment.visible_suns
                                                         : scene->sun_count;
    PT_NO_UNROLL
    for (uint32_t i = 0; i < suns; i++) {
        pt_sun sun = PT_FETCH(&scene->suns[i]);
        if (pt_sun_contains(&sun, path->direction)) {
            distant = pt_sun_eval(&sun);
            pt_path_add_distant_light(job, path, layer, &distant, pt_sun_tag(scene, i), features);
        }
    }
}

/* Whether another strategy could have found the light that the path's ray has met. */
PT_KERNEL_FN bool pt_path_has_rivals(const pt_job *job, const pt_path *path, uint32_t features) {
    return path->pdf > 0.0f || pt_path_ratio_at_light(job, path, features) > 0.0f;
}

/* The MIS weight of a point on light `index`, which the path's ray has met. */
PT_KERNEL_FN float pt_path_light_weight(const pt_job *job, const pt_path *path, uint32_t index,
                                        pt_vec3 position, float time, uint32_t features) {
    float camera_ratio = pt_path_ratio_at_light(job, path, features), light_pdf = 0.0f, term = 0.0f;
    if (path->pdf > 0.0f) {
        pt_receiver receiver =
            pt_receiver_at(job, path, pt_path_scattering_point(job, path, features), features);
        light_pdf = pt_light_pdf(&job->scene, &receiver, index, position, time, features);
        /* On a shadow catcher, next-event estimation has taken this light at full weight. */
        if (light_pdf > 0.0f && pt_path_is_caught(path, features) && pt_path_bounces(path) == 1)
            return 0.0f;
    }
    if (camera_ratio > 0.0f) {
        pt_light light = pt_motion_light(&job->scene, index, time, features);
        term = pt_mis_light_tracing_term(
            camera_ratio,
            pt_emission_density(job, &light, position, pt_negate(path->direction), features));
    }
    return pt_mis_bsdf_weight(path->pdf, light_pdf, term);
}

/* Adds the MIS-weighted emission of the surface that the path's ray has hit. */
PT_KERNEL_FN void pt_path_add_emission(const pt_job *job, const pt_path *path,
                                       const pt_surface *surface, float time, uint32_t features) {
    const pt_kernel_scene *scene = &job->scene;
    uint32_t tag = pt_submesh_tag(scene, surface->submesh);
    if (!pt_path_sees_light(scene, path, tag, features))
        return;
    pt_vec3 radiance = pt_material_emission(surface, features);
    if (!(pt_largest(radiance) > 0.0f)) /* Most of an emissive map is often black. */
        return;
    uint32_t index =
        pt_path_has_rivals(job, path, features) ? pt_surface_light(scene, surface) : PT_NONE;
    /* No surface is an area light, which spares the kernel a second copy of that code. */
    float weight = index == PT_NONE
                       ? 1.0f
                       : pt_path_light_weight(job, path, index, surface->position, time,
                                              features & ~PT_FEATURE_AREA_LIGHTS);
    pt_path_add_radiance(job, path, pt_scale(radiance, weight), tag, PT_LAYER_EMISSION, features);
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

/* Notes in the path what light selection needs to know of a vertex, for now and for MIS later. */
PT_KERNEL_FN void pt_path_set_receiver(const pt_job *job, pt_path *path, const pt_scattering *at,
                                       uint32_t features) {
    const pt_kernel_scene *scene = &job->scene;
    path->normal =
        pt_uses_light_tree(scene, features) && !at->bsdf.phase && !pt_bsdf_transmits(&at->bsdf)
            ? pt_pack_direction(pt_receiver_normal(at))
            : 0;
    /* A shadow catcher needs the hidden lights as much as the others. */
    bool catches = pt_path_is_caught(path, features) && pt_path_bounces(path) == 0;
    path->light_cell = pt_uses_light_grid(scene, features) && !catches
                           ? pt_light_grid_cell(job, at->surface.position, at->surface.normal)
                           : 0;
}

/* Next-event estimation: samples a light, and fills in the shadow ray, whose time the caller has
 * set. Returns whether the shadow ray carries any light. */
PT_KERNEL_FN bool pt_next_event_sample(const pt_job *job, const pt_path *path,
                                       const pt_scattering *at, const pt_boundary *boundary,
                                       pt_vec4 random, pt_shadow_ray *shadow, uint32_t features) {
    const pt_kernel_scene *scene = &job->scene;
    pt_receiver receiver =
        pt_receiver_at(job, path, pt_surface_ray_origin(&at->surface, false), features);
    pt_sampled_light light = pt_light_sample(scene, &receiver, random, shadow->ray.time, features);
    shadow->light_cell = path->light_cell;
    shadow->light_cluster = light.cluster;
    shadow->is_distant = light.distant;
    if (!(light.pdf > 0.0f))
        return false;
    uint32_t tag = pt_uses_visibility(scene, features) ? light.tag : 0;
    if (tag && !pt_tag_is_linked(scene, tag, pt_vertex_receiver(scene, path, at)))
        return false;
    bool is_unshadowed = tag & PT_RAY_DIRECT;
    light.skips_mis |= is_unshadowed;
    float height = pt_dot(light.direction, at->surface.normal);
    bool crosses = !at->bsdf.phase && !(height > 0.0f);
    float offset = pt_terminator_offset(at, &light, height);
    shadow->medium_stack = crosses ? boundary->after : pt_path_medium_stack(job, path, features);
    float light_tracing_term = 0.0f;
    if (pt_uses_light_tracing(scene, features) && path->camera_ratio > 0.0f &&
        !shadow->medium_stack && !(crosses && offset > 0.0f) &&
        pt_scattering_is_reversible(at, pt_negate(path->direction), light.direction))
        light_tracing_term = pt_mis_light_tracing_term(
            path->camera_ratio, pt_emission_density_of_sample(job, &light, receiver.position,
                                                              shadow->ray.time, features));
    /* From the smooth surface, light below the face's horizon may be seen. No BSDF sample goes
     * there, so such light has the whole MIS weight. */
    if (offset > 0.0f) {
        light.skips_mis |= crosses;
        crosses = false;
        shadow->medium_stack = pt_path_medium_stack(job, path, features);
    }
    if (crosses && !pt_bsdf_transmits(&at->bsdf))
        return false;
    pt_bsdf_value scattered = pt_scattering_eval(at, light.direction, crosses);
    if (tag)
        scattered.value =
            pt_scattering_visible_value(at, light.direction, crosses, scattered.value, tag);
    /* A shadow catcher compares a light with and without its shadow, so all of that light must come
     * through next-event estimation. */
    bool catches = pt_path_is_caught(path, features) && pt_path_bounces(path) == 0;
    bool can_be_hit = !light.skips_mis && !(catches && !light.distant);
    float weight = pt_mis_light_weight(light.pdf, scattered.pdf, can_be_hit, light_tracing_term);
    pt_vec3 radiance = pt_scale(pt_mul(pt_mul(path->throughput, scattered.value), light.radiance),
                                weight / light.pdf);
    if (catches)
        pt_film_add(&job->film, pt_path_layer_slot(job, path, PT_LAYER_UNSHADOWED, features),
                    radiance);
    shadow->ray.origin = pt_surface_ray_origin(&at->surface, crosses);
    shadow->ray.origin = pt_along(shadow->ray.origin, at->surface.normal, offset);
    shadow->ray.direction =
        light.distant ? light.direction : pt_sub(light.target, shadow->ray.origin);
    shadow->ray.distance = is_unshadowed ? 0.0f : light.distant ? PT_FAR : 1.0f - 0x1p-14f;
    shadow->slot = pt_path_slot(job, path, light.tag, features);
    if (pt_job_has_lobe_passes(job, features)) {
        pt_lobe_split first = pt_path_bounces(path) ? path->lobe_split
                                                    : pt_scattering_split(at, light.direction,
                                                                          crosses, scattered.value);
        if ((tag & PT_RAY_DIFFUSE) && !crosses && pt_path_bounces(path) == 0)
            first = pt_lobe_split_to(PT_LAYER_GLOSSY_DIRECT);
        shadow->lobe_split = pt_path_term_split(path, first, pt_path_bounces(path) + 1, features);
    }
    /* With no medium stack there is no search for the transmittance, so apply the absorption of the
     * scene's one medium here. */
    if (!pt_uses_medium_stack(scene, features) && shadow->medium_stack && !light.distant)
        radiance =
            pt_mul(radiance, pt_medium_transmittance(scene, 1, pt_length(shadow->ray.direction)));
    shadow->radiance = pt_clamp_indirect(job, radiance, pt_path_bounces(path) + 1);
    return pt_largest(radiance) > 0.0f;
}
