/* Shadow rays, and the transmittance along a ray through pass-through surfaces, media and volumes.
 * The alpha pass takes the transmittance of camera rays too. */
#pragma once

#include "gpu/kernel/film/lobes.h"
#include "gpu/kernel/integrator/visibility.h"
#include "gpu/kernel/material/material.h"
#include "gpu/kernel/volume/medium_stack.h"
#include "gpu/kernel/volume/volume.h"

/* The result of next-event estimation: radiance that goes to a slot of the film, times the
 * transmittance along the ray. */
typedef struct {
    pt_ray ray;
    pt_vec3 radiance;
    uint32_t slot;
    pt_medium_stack medium_stack; /* At the ray's origin. Only with PT_FEATURE_MEDIUM_STACK. */
    pt_lobe_split lobe_split;     /* Only with PT_FEATURE_LOBE_PASSES. */
    /* Only the pilot reads these: */
    float advantage; /* For a splat, light tracing's density over that of camera paths. */
    uint32_t light_cell, light_cluster; /* The cell is set even if no ray is cast. */
    bool is_distant;                    /* The light is the environment or a sun. */
} pt_shadow_ray;

PT_KERNEL_FN bool pt_uses_medium_stack(const pt_kernel_scene *scene, uint32_t features) {
    return features & scene->features & PT_FEATURE_MEDIUM_STACK;
}

typedef struct {
    pt_vec3 value; /* The share of the light that is left, as far as the blocker. */
    /* The material that stopped the ray, or NULL if the ray reached its end. */
    const pt_material *blocker;
    bool is_held_out; /* The blocker is a holdout, and the ray a camera ray. */
} pt_transmittance;

/* Follows a ray from surface to surface until one blocks it. `nearest` is the ray's nearest hit or
 * its miss, or NULL if that is not known yet. */
PT_KERNEL_FN pt_transmittance pt_ray_transmittance_for(const pt_job *job, pt_ray ray,
                                                       uint32_t ray_kinds,
                                                       pt_medium_stack medium_stack,
                                                       const pt_hit *nearest, uint32_t features) {
    const pt_kernel_scene *scene = &job->scene;
    pt_transmittance transmittance = {.value = pt_splat(1.0f), .blocker = NULL};
    /* A blocker that touches a pass-through face must not be skipped with it. The any-hit traversal
     * may have met either of the two, depending on the tree, and the result may not. */
    pt_ray_filter filter = {.near = 0.0f, .keeps_near_blockers = true, .ray_kinds = ray_kinds};
    uint32_t rng = pt_ray_hash(ray.origin, ray.direction);
    float length = pt_length(ray.direction);
    pt_vec3 direction = pt_scale(ray.direction, 1.0f / length);
    for (uint32_t crossings = 0;; crossings++) {
        pt_hit hit = nearest && crossings == 0 ? *nearest
                     : features == PT_FEATURE_ALL
                         ? pt_bvh_trace_filtered(scene, ray, filter)
                         : pt_bvh_trace_filtered_with(scene, ray, filter, features);
        hit.distance = hit.primitive == PT_NONE ? ray.distance : hit.distance;
        bool missed = hit.primitive == PT_NONE;
        pt_scattering at;
        memset(&at.surface, 0, sizeof at.surface);
        uint32_t medium = ray.distance < PT_FAR ? pt_medium_stack_top(medium_stack) : 0;
        if (!missed) {
            /* pt_surface_at needs a unit direction, and a sphere's u is a distance along that. */
            pt_ray unit = {.origin = ray.origin, .direction = direction, .time = ray.time};
            pt_hit along_unit = hit;
            if ((features & PT_FEATURE_SHAPES) &&
                pt_primitive_word(PT_TREE(scene, hit.instance, features, primitives) +
                                      hit.primitive,
                                  PT_WORD_KIND) == PT_PRIMITIVE_SPHERE)
                along_unit.u *= length;
            at.surface = pt_surface_at(scene, &unit, &along_unit, features);
            medium = pt_medium_before_surface(medium_stack, &at.surface, features);
        }
        float gap = pt_clamp((hit.distance - filter.near) * length, 0.0f, PT_FAR);
        transmittance.value =
            medium ? pt_mul(transmittance.value, pt_medium_transmittance(scene, medium, gap))
            : !(features & PT_FEATURE_MEDIA)
                ? transmittance.value
                : pt_scale(transmittance.value,
                           pt_volumes_transmittance(
                               scene, pt_along(ray.origin, ray.direction, filter.near), direction,
                               gap, &rng));
        if (missed)
            return transmittance;
        transmittance.blocker = at.surface.material;
        transmittance.is_held_out =
            ray_kinds == PT_RAY_CAMERA && pt_surface_is_holdout(scene, &at.surface, features);
        if (transmittance.is_held_out || !(at.surface.base.flags & PT_MATERIAL_PASS_THROUGH) ||
            crossings == PT_MAX_CROSSINGS)
            return transmittance;
        pt_boundary boundary = pt_boundary_at(scene, medium_stack, &at.surface, ray.time, features);
        if (!boundary.buried) {
            bool solid = at.surface.base.flags & PT_MATERIAL_SOLID;
            pt_scattering_setup(&job->tables, &at, direction,
                                solid ? pt_boundary_eta(scene, &boundary, 0.0f) : 0.0f, 0.0f,
                                features);
            transmittance.value =
                pt_mul(transmittance.value, pt_bsdf_pass_through(&at.bsdf, at.wo));
        }
        if (!(pt_largest(transmittance.value) > 0.0f))
            return transmittance;
        transmittance.blocker = NULL;
        medium_stack = boundary.after;
        /* Go on from where a path would after its ray offset, so that both skip the same touching
         * faces. */
        float slant = pt_max(fabsf(pt_dot(ray.direction, at.surface.normal)), 1e-2f * length);
        filter.near = pt_min(pt_fma(hit.distance, 1.0f + 0x1p-20f, at.surface.ray_offset / slant),
                             ray.distance);
    }
}

/* The copy with every feature, for all but the wavefront's own search. */
PT_NOINLINE_FN pt_transmittance pt_ray_transmittance_of(const pt_job *job, pt_ray ray,
                                                        uint32_t ray_kinds,
                                                        pt_medium_stack medium_stack,
                                                        const pt_hit *nearest) {
    return pt_ray_transmittance_for(job, ray, ray_kinds, medium_stack, nearest, PT_FEATURE_ALL);
}

/* These two are the same for the job's shadow rays. */
PT_KERNEL_FN pt_transmittance pt_ray_transmittance_with(const pt_job *job, pt_ray ray,
                                                        pt_medium_stack medium_stack,
                                                        const pt_hit *nearest, uint32_t features) {
    return pt_ray_transmittance_for(job, ray, pt_shadow_ray_kinds(&job->scene), medium_stack,
                                    nearest, features);
}

PT_KERNEL_FN pt_transmittance pt_ray_transmittance(const pt_job *job, pt_ray ray,
                                                   pt_medium_stack medium_stack,
                                                   const pt_hit *nearest) {
    return pt_ray_transmittance_of(job, ray, pt_shadow_ray_kinds(&job->scene), medium_stack,
                                   nearest);
}

/* What is known of a shadow ray after its any-hit traversal. */
typedef enum { PT_SHADOW_BLOCKED, PT_SHADOW_CLEAR, PT_SHADOW_DIMMED } pt_shadow_outcome;

PT_KERNEL_FN pt_shadow_outcome pt_shadow_classify(const pt_kernel_scene *scene, const pt_hit *hit,
                                                  pt_medium_stack medium_stack, uint32_t features) {
    if (!pt_uses_medium_stack(scene, features))
        return hit->primitive == PT_NONE ? PT_SHADOW_CLEAR : PT_SHADOW_BLOCKED;
    if (hit->primitive == PT_NONE)
        return medium_stack || scene->volume_count ? PT_SHADOW_DIMMED : PT_SHADOW_CLEAR;
    return PT_FETCH_WORD(&pt_hit_material(scene, hit, features)->base.flags) &
                   PT_MATERIAL_PASS_THROUGH
               ? PT_SHADOW_DIMMED
               : PT_SHADOW_BLOCKED;
}

/* The radiance that a shadow ray delivers, given the result of its any-hit traversal. The slow
 * search for the transmittance runs only if the light may arrive dimmed. */
PT_KERNEL_FN pt_vec3 pt_shadow_radiance(const pt_job *job, const pt_shadow_ray *shadow,
                                        const pt_hit *hit, uint32_t features) {
    pt_shadow_outcome outcome =
        pt_shadow_classify(&job->scene, hit, shadow->medium_stack, features);
    if (outcome != PT_SHADOW_DIMMED)
        return outcome == PT_SHADOW_CLEAR ? shadow->radiance : pt_splat(0.0f);
    pt_transmittance transmittance = pt_ray_transmittance(job, shadow->ray, shadow->medium_stack,
                                                          hit->primitive == PT_NONE ? hit : NULL);
    return transmittance.blocker ? pt_splat(0.0f) : pt_mul(shadow->radiance, transmittance.value);
}

PT_KERNEL_FN pt_vec3 pt_shadow_trace(const pt_job *job, const pt_shadow_ray *shadow,
                                     pt_bvh_stack *stack, uint32_t features) {
    pt_hit hit = pt_bvh_trace(&job->scene, stack, shadow->ray, true, features);
    return pt_shadow_radiance(job, shadow, &hit, features);
}
