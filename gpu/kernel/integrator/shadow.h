/* Rays that go on through clear surfaces and media: shadow rays, and the camera's for alpha. */
#pragma once

#include "gpu/kernel/film/film.h"
#include "gpu/kernel/material/material.h"
#include "gpu/kernel/volume/medium_stack.h"
#include "gpu/kernel/volume/volume.h"

/* Light that reaches the film's slot unless something lies along the ray. */
typedef struct {
    pt_ray ray;
    pt_vec3 radiance;
    uint32_t slot;
    pt_solids solids; /* Only with PT_FEATURE_MEDIUM_STACK. */
} pt_shadow;

PT_KERNEL_FN bool pt_uses_volumes(const pt_kernel_scene *scene, uint32_t features) {
    return features & scene->features & PT_FEATURE_MEDIUM_STACK;
}

typedef struct {
    pt_vec3 left;            /* Of the light, as far as `stop`. */
    const pt_material *stop; /* What the ray ended on, or NULL if it reached its own end. */
} pt_sight;

/* With `empty`, the ray is known to meet no surface. */
PT_RARE_FN pt_sight pt_see_through(const pt_job *job, pt_ray ray, pt_solids solids, bool empty) {
    const pt_kernel_scene *scene = &job->scene;
    pt_sight sight = {pt_splat(1.0f), NULL};
    pt_ray_rules rules = {0.0f, 0, 0.0f};
    uint32_t stream = pt_ray_chance(ray.origin, ray.direction);
    float length = pt_length(ray.direction);
    pt_vec3 direction = pt_scale(ray.direction, 1.0f / length);
    for (uint32_t crossings = 0;; crossings++) {
        pt_hit hit = {ray.distance, 0.0f, 0.0f, PT_NONE, PT_NONE};
        if (!empty)
            hit = pt_trace_by_rules(scene, ray, rules);
        bool missed = hit.primitive == PT_NONE;
        pt_scattering at;
        memset(&at.surface, 0, sizeof at.surface);
        uint32_t interior = ray.distance < PT_FAR ? pt_innermost(solids) : 0;
        if (!missed) {
            pt_ray unit = {ray.origin, 0.0f, direction, ray.moment};
            pt_hit along_unit = hit;
            if (pt_word(PT_TREE(scene, hit.instance, PT_FEATURE_ALL, primitives) + hit.primitive,
                        PT_WORD_TAG) &
                PT_TAG_SPHERE)
                along_unit.u *= length;
            at.surface = pt_surface_at(scene, &unit, &along_unit, PT_FEATURE_ALL);
            interior = pt_interior_before(solids, &at.surface, PT_FEATURE_ALL);
        }
        float gap = pt_min((hit.distance - rules.near) * length, PT_FAR);
        sight.left = interior ? pt_mul(sight.left, pt_interior_attenuation(scene, interior, gap))
                              : pt_scale(sight.left,
                                         pt_air_transmittance(
                                             scene, pt_along(ray.origin, ray.direction, rules.near),
                                             direction, gap, &stream));
        if (missed)
            return sight;
        sight.stop = at.surface.material;
        if (!(at.surface.base.flags & PT_MATERIAL_CLEAR) || crossings == PT_MAX_CROSSINGS)
            return sight;
        pt_boundary boundary =
            pt_boundary_at(scene, solids, &at.surface, ray.moment, PT_FEATURE_ALL);
        if (!boundary.buried) {
            bool solid = at.surface.base.flags & PT_MATERIAL_SOLID;
            pt_prepare_scattering(&job->tables, &at, direction,
                                  solid ? pt_eta_of(scene, &boundary, 0.0f) : 0.0f, PT_FEATURE_ALL);
            sight.left = pt_mul(sight.left, pt_bsdf_straight(&at.bsdf, at.wo));
        }
        if (!(pt_largest(sight.left) > 0.0f))
            return sight;
        sight.stop = NULL;
        solids = boundary.after;
        /* As far as a path would start from the surface, so both skip the same touching faces. */
        float slant = pt_max(fabsf(pt_dot(ray.direction, at.surface.normal)), 1e-2f * length);
        rules.near = pt_min(pt_fma(hit.distance, 1.0f + 0x1p-20f, at.surface.clearance / slant),
                            ray.distance);
    }
}

/* Adds what arrives of a shadow ray, given whichever hit was found on it. */
PT_KERNEL_FN void pt_end_shadow(const pt_job *job, const pt_shadow *shadow, const pt_hit *hit,
                                uint32_t features) {
    const pt_kernel_scene *scene = &job->scene;
    bool empty = hit->primitive == PT_NONE;
    pt_vec3 radiance = shadow->radiance;
    if (!empty) {
        if (!pt_uses_volumes(scene, features))
            return;
        uint32_t tag = pt_word(PT_TREE(scene, hit->instance, features, primitives) + hit->primitive,
                               PT_WORD_TAG);
        if (!(PT_FETCH_WORD(&scene->materials[pt_material_of(scene, tag, hit->instance, features)]
                                 .base.flags) &
              PT_MATERIAL_CLEAR))
            return;
    }
    if (pt_uses_volumes(scene, features) && (!empty || shadow->solids || scene->medium_count)) {
        pt_sight sight = pt_see_through(job, shadow->ray, shadow->solids, empty);
        if (sight.stop)
            return;
        radiance = pt_mul(radiance, sight.left);
    }
    pt_film_add(&job->film, shadow->slot, radiance);
}
