/* The path tracer's integrator. A path's stages are pt_path_start, traversal, pt_path_shade and
 * pt_shadow_radiance; a back end only decides in what order to run them. Every term goes to the
 * film at once, so a path carries no sum of radiance. */
#pragma once

#include "gpu/kernel/film/first_hit.h"
#include "gpu/kernel/integrator/area_lights.h"
#include "gpu/kernel/integrator/subsurface.h"

/* A class of hits, as bits to add to a set of features: the materials' features that the class
 * lacks. A kernel for one class drops that code, and keeps what the scene needs elsewhere. */
#define PT_CLASS_WITHOUT(features)                                                                 \
    (PT_CLASS_OF_HITS | ((features)&PT_FEATURE_MICROFACETS ? PT_CLASS_WITHOUT_MICROFACETS : 0u) |  \
     ((features)&PT_FEATURE_GLASS ? PT_CLASS_WITHOUT_GLASS : 0u) |                                 \
     ((features)&PT_FEATURE_RICH ? PT_CLASS_WITHOUT_RICH : 0u))
#define PT_CLASS_WITHOUT_MICROFACETS (1u << PT_FEATURE_BITS)
#define PT_CLASS_WITHOUT_GLASS (1u << 26)
#define PT_CLASS_WITHOUT_RICH (1u << 28)
#define PT_CLASS_OF_HITS (1u << 30)
#define PT_CLASS_OF_MISSES (1u << 29)

PT_KERNEL_FN uint32_t pt_class_features(uint32_t features) {
    uint32_t lacking =
        (features & PT_CLASS_WITHOUT_MICROFACETS ? PT_FEATURE_MICROFACETS : 0) |
        (features & PT_CLASS_WITHOUT_GLASS ? PT_FEATURE_GLASS | PT_FEATURE_MEDIUM_STACK : 0) |
        (features & PT_CLASS_WITHOUT_RICH ? PT_FEATURE_RICH : 0);
    return features & ~lacking;
}

/* Handles the two materials that are not physical: a shadow catcher as the camera sees it, and an
 * unlit material as the camera or a mirror sees it. Returns true if the path ends. */
PT_KERNEL_FN bool pt_path_shade_catcher_or_unlit(const pt_job *job, pt_path *path,
                                                 const pt_surface *surface, uint32_t features) {
    uint32_t flags = pt_material_rich_flags(surface);
    if ((flags & PT_RICH_CATCHER) && pt_path_bounces(path) == 0) {
        pt_path_add_distant(job, path, PT_LAYER_BACKDROP, features);
        path->state |= PT_STATE_CAUGHT;
    } else if ((flags & PT_RICH_UNLIT) && path->pdf == 0.0f) {
        pt_path_add_radiance(job, path, pt_material_color(surface, features),
                             pt_submesh_tag(&job->scene, surface->submesh), PT_LAYER_EMISSION,
                             features);
        return true;
    }
    return false;
}

/* The path's camera ratio (mis.h) once it has taken the sample. */
PT_KERNEL_FN float pt_path_next_camera_ratio(const pt_job *job, const pt_path *path,
                                             const pt_scattering *at, const pt_sampled_bsdf *sample,
                                             bool is_camera_only) {
    pt_vec3 back = pt_negate(path->direction);
    if (pt_path_bounces(path) == 0)
        return sample->pdf > 0.0f && !at->bsdf.phase && !is_camera_only
                   ? pt_mis_camera_ratio(job, &at->surface, back, sample->wi, sample->pdf)
                   : 0.0f;
    return path->camera_ratio > 0.0f && !(sample->mirrored && sample->pdf == 0.0f) &&
                   pt_scattering_is_reversible(at, back, sample->wi)
               ? path->camera_ratio
               : 0.0f;
}

/* Sends the path on in the sampled direction, and plays Russian roulette. Returns whether the path
 * survives. */
PT_KERNEL_FN bool pt_path_scatter(const pt_job *job, pt_path *path, const pt_scattering *at,
                                  const pt_boundary *boundary, const pt_sampled_bsdf *sample,
                                  float random, uint32_t features) {
    if (pt_job_has_lobe_passes(job, features) && pt_path_bounces(path) == 0)
        path->lobe_split = pt_path_sample_split(&job->scene, path, at, sample, features);
    path->state |= sample->pdf > 0.0f ? PT_STATE_DIFFUSED : 0;
    path->origin = pt_surface_ray_origin(&at->surface, sample->crosses);
    path->direction = sample->wi;
    path->throughput = pt_mul(path->throughput, sample->weight);
    path->pdf = sample->pdf;
    path->straight_distance = 0.0f;
    if (at->bsdf.is_hair && pt_path_bounces(path) >= PT_COUNTED_HAIR_BOUNCES &&
        path->hair_bounces < PT_MAX_HAIR_BOUNCES)
        path->hair_bounces++;
    else
        path->state++; /* One more bounce. */
    if (sample->crosses)
        pt_path_set_medium_stack(path, boundary->after);
    if (pt_path_is_caught(path, features) && pt_path_bounces(path) == 1)
        pt_path_add_distant(job, path, PT_LAYER_UNSHADOWED, features);
    float importance = pt_largest(path->throughput);
    /* Throughput falls by eta squared inside a solid and rises again on leaving, which is no reason
     * for Russian roulette to end the path. 2.25 is eta squared for glass. */
    if ((features & PT_FEATURE_GLASS) && (path->state & PT_STATE_INSIDE))
        importance *= 2.25f;
    if (!(importance > 0.0f))
        return false;
    uint32_t uncounted =
        features & job->scene.features & PT_FEATURE_CURVES ? path->hair_bounces : 0;
    if (pt_path_bounces(path) + uncounted <= job->settings.roulette_after)
        return true;
    float survival = pt_min(importance / job->settings.roulette_threshold, 1.0f);
    path->throughput = pt_scale(path->throughput, 1.0f / survival);
    return random < survival;
}

/* Next-event estimation and BSDF sampling at a vertex. If the sample enters a subsurface walk, both
 * happen again at its exit. Takes the time from `shadow`, and returns as pt_path_shade does. */
PT_KERNEL_FN uint32_t pt_path_leave_vertex(const pt_job *job, pt_path *path, pt_scattering *at,
                                           const pt_boundary *boundary, const pt_hit *hit,
                                           pt_shadow_ray *shadow, uint32_t features) {
    const pt_kernel_scene *scene = &job->scene;
    const bool is_camera_only = pt_surface_is_camera_only(&at->surface, features);
    uint32_t vertex = pt_path_vertex_index(job, path, features), previous_normal = path->normal,
             previous_cell = path->light_cell, next = 0;
    pt_vec4 random;
    for (;;) {
        pt_path_set_receiver(job, path, at, features);
        bool casts_shadow =
            pt_has_lights(scene, features) && pt_bsdf_has_non_delta(&at->bsdf) &&
            pt_next_event_sample(job, path, at, boundary,
                                 pt_path_random(job, path, PT_SET_LIGHT(vertex), features), shadow,
                                 features);
        next = casts_shadow ? PT_PATH_CASTS_SHADOW : 0;
        random = pt_path_random(job, path, PT_SET_SCATTER(vertex), features);
        if (!(features & PT_FEATURE_SUBSURFACE) || !pt_scattering_selects_subsurface(at, &random.z))
            break;
        /* A step hands on only one shadow ray, which will be the exit's. */
        if (casts_shadow)
            pt_shadow_add_at_once(job, shadow);
        vertex += PT_EXIT_VERTEX;
        if (!pt_path_walk_subsurface(job, path, at, hit, shadow->ray.time, vertex, features))
            return 0;
    }
    pt_sampled_bsdf sample = pt_scattering_sample(at, pt_xyz(random));
    if (pt_sample_passes_through(at, &sample, pt_class_features(features))) {
        path->normal = previous_normal;
        path->light_cell = previous_cell;
        return next |
               pt_path_pass_through(path, &at->surface, boundary, hit->distance, sample.weight);
    }
    pt_path_set_visibility(scene, path, at, &sample, features);
    if (pt_uses_light_tracing(scene, features))
        path->camera_ratio = pt_path_next_camera_ratio(job, path, at, &sample, is_camera_only);
    return pt_path_scatter(job, path, at, boundary, &sample, random.w, features)
               ? next | PT_PATH_CONTINUES
               : next;
}

/* Shades the hit or miss of the path's ray: free flight, emission, next-event estimation and BSDF
 * sampling. Returns PT_PATH_CONTINUES if `path` now holds a new ray, plus PT_PATH_CASTS_SHADOW if
 * `shadow` is to be traced. */
PT_KERNEL_FN uint32_t pt_path_shade(const pt_job *job, pt_path *path, const pt_hit *hit,
                                    pt_shadow_ray *shadow, uint32_t features) {
    const pt_kernel_scene *scene = &job->scene;
    pt_ray ray =
        pt_path_ray(job, path->origin, path->direction, path->active_index, path->state, features);
    const uint32_t material_features = pt_class_features(features);
    bool missed = (features & PT_CLASS_OF_MISSES) ||
                  (!(features & PT_CLASS_OF_HITS) && hit->primitive == PT_NONE);
    float near = 0.0f;
    if (job->settings.camera.clips && pt_path_bounces(path) == 0) {
        pt_clip_range range =
            pt_camera_clip_range(&pt_pixel_settings(job, path->active_index)->camera, &ray);
        if (!(path->state & PT_STATE_CLIPPED) && pt_camera_ray_restarts(scene, range, hit)) {
            path->origin = pt_along(path->origin, path->direction, range.near);
            path->state |= PT_STATE_CLIPPED;
            return PT_PATH_CONTINUES;
        }
        missed |= hit->distance >= range.far;
        ray.distance = range.far;
        near = range.near;
    }
    bool last = pt_path_bounces(path) >= job->settings.max_bounces;
    pt_medium_stack medium_stack = pt_path_medium_stack(job, path, features);
    pt_scattering at;
    memset(&at.surface, 0, sizeof at.surface);
    uint32_t medium = 0, passing_kinds = 0;
    if (!missed) {
        at.surface = pt_surface_at(scene, &ray, hit, material_features);
        passing_kinds = pt_path_passing_kinds(scene, path, &at.surface, features);
        medium = passing_kinds
                     ? pt_medium_stack_top(medium_stack)
                     : pt_medium_before_surface(medium_stack, &at.surface, material_features);
    }
    float distance = missed ? ray.distance : hit->distance;
    pt_path_add_area_lights(job, path, ray.time, near, distance, medium, features);
    pt_boundary boundary = {.after = medium_stack};
    bool passes_through = false;
    if (!pt_path_sample_free_flight(job, path, medium, distance, &at, features)) {
        if (missed) {
            pt_path_add_distant(job, path, PT_LAYER_COLOR, features);
            return 0;
        }
        if (pt_path_bounces(path) == 0 && pt_surface_is_holdout(scene, &at.surface, features))
            return 0;
        uint32_t flags = at.surface.base.flags;
        if ((flags & PT_MATERIAL_EMITS) && (at.surface.front || (flags & PT_MATERIAL_DOUBLE_SIDED)))
            pt_path_add_emission(job, path, &at.surface, ray.time, features);
        if (passing_kinds && pt_path_part_ray(path, &at.surface, passing_kinds, last))
            return pt_path_pass_through(path, &at.surface, &boundary, hit->distance,
                                        pt_splat(1.0f));
        if (pt_path_shade_catcher_or_unlit(job, path, &at.surface, features))
            return 0;
        boundary = pt_boundary_at(scene, medium_stack, &at.surface, ray.time, material_features);
        passes_through =
            (material_features & PT_FEATURE_MEDIUM_STACK) && (flags & PT_MATERIAL_PASS_THROUGH);
        if (boundary.buried) {
            /* Where a shadow ray would stop, next-event estimation cannot find what lies beyond. */
            path->pdf = passes_through ? path->pdf : 0.0f;
            return pt_path_pass_through(path, &at.surface, &boundary, hit->distance,
                                        pt_splat(1.0f));
        }
        if (last && !passes_through)
            return 0;
        float eta = pt_surface_medium(&at.surface, material_features)
                        ? pt_path_boundary_eta(job, path, &boundary, features)
                        : 0.0f;
        pt_scattering_setup(&job->tables, &at, path->direction, eta,
                            path->state & PT_STATE_DIFFUSED ? job->settings.regularize : 0.0f,
                            material_features);
    }
    if (at.bsdf.phase || pt_surface_is_camera_only(&at.surface, features))
        path->camera_ratio = 0.0f;
    last |= pt_uses_ray_kinds(scene, features) && path->ray_kinds == PT_RAY_DIRECT;
    /* After its last bounce, a path may still reach an emitter through a clear pane. */
    if (last)
        return passes_through ? pt_path_pass_through(path, &at.surface, &boundary, hit->distance,
                                                     pt_bsdf_pass_through(&at.bsdf, at.wo))
                              : 0;
    shadow->ray.time = ray.time;
    return pt_path_leave_vertex(job, path, &at, &boundary, hit, shadow, features);
}

/* Traces the path's ray and shades the result, as the CPU and the megakernel do. */
PT_KERNEL_FN uint32_t pt_path_step(const pt_job *job, pt_path *path, pt_bvh_stack *stack,
                                   pt_hit *hit, pt_shadow_ray *shadow, uint32_t features) {
    pt_ray ray =
        pt_path_ray(job, path->origin, path->direction, path->active_index, path->state, features);
    *hit = pt_bvh_trace_kinds(&job->scene, stack, ray,
                              pt_path_ray_kinds(&job->scene, path->ray_kinds), false, features);
    if (!(features & PT_PLAIN_STARTS) && job->pass_film.layers &&
        !(path->state & (PT_STATE_BOUNCE | PT_STATE_CLIPPED)) && !path->crossings)
        pt_first_hit_add(job, path->active_index, ray, *hit);
    memset(shadow, 0, sizeof *shadow);
    return pt_path_shade(job, path, hit, shadow, features);
}

/* Runs all the stages of one bounce in a row. Adds the rays traced to *rays, and returns whether
 * the path goes on. */
PT_KERNEL_FN bool pt_path_bounce(const pt_job *job, pt_path *path, pt_bvh_stack *stack,
                                 uint32_t *rays, uint32_t features) {
    pt_hit hit;
    pt_shadow_ray shadow;
    uint32_t next = pt_path_step(job, path, stack, &hit, &shadow, features);
    *rays += next & PT_PATH_CASTS_SHADOW ? 2 : 1;
    if (next & PT_PATH_CASTS_SHADOW)
        pt_job_add_term(job, shadow.slot, shadow.lobe_split,
                        pt_shadow_trace(job, &shadow, stack, features), features);
    return next & PT_PATH_CONTINUES;
}
