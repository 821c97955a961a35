/* The stages of a path: start, shade, and the shadow ray's end. Each back end only decides in what
 * order to run them. Every term goes to the film at once, so a path carries no sum. */
#pragma once

#include "gpu/kernel/integrator/next_event.h"

enum { PT_CONTINUES = 1, PT_CASTS_SHADOW = 2 };

/* Numbers the path's sets of random numbers. */
PT_KERNEL_FN uint32_t pt_step_of(const pt_job *job, const pt_path *path, uint32_t features) {
    return pt_bounces(path) + (pt_uses_volumes(&job->scene, features) ? path->crossings : 0);
}

/* Takes the path along its ray, through an interior or the air, to `distance`. Returns true, with
 * `at` filled in, if it scatters on the way. */
PT_KERNEL_FN bool pt_travel(const pt_job *job, pt_path *path, uint32_t interior, float distance,
                            pt_scattering *at, uint32_t features) {
    const pt_kernel_scene *scene = &job->scene;
    bool scatters = (features & scene->features & PT_FEATURE_MEDIA) &&
                    (interior ? pt_largest(PT_FETCH(&scene->interiors[interior]).albedo) > 0.0f
                              : scene->medium_count > 0);
    if (!scatters) {
        if (interior)
            path->throughput =
                pt_mul(path->throughput, pt_interior_attenuation(scene, interior, distance));
        return false;
    }
    pt_vec4 random =
        pt_path_random(job, path, PT_SET_MEDIUM(pt_step_of(job, path, features)), features);
    pt_ray ray = {path->origin, distance, path->direction, PT_STEP_NOW};
    pt_medium_coefficients inside = PT_FETCH(&scene->interiors[interior]);
    pt_collision collision = interior
                                 ? pt_collide_inside(&inside, distance, random, &path->throughput)
                                 : pt_collide_in_air(scene, &ray, random);
    if (!(collision.distance < distance))
        return false;
    if (interior && !path->solids)
        pt_set_solids(path, interior);
    at->surface.position = pt_along(path->origin, path->direction, collision.distance);
    at->surface.normal = pt_splat(0.0f);
    at->surface.clearance = 0.0f;
    at->surface.base.flags = 0;
    at->basis = pt_basis_around(pt_negate(path->direction));
    at->wo = pt_v3(0.0f, 0.0f, 1.0f);
    at->bsdf = pt_lambert_bsdf(collision.albedo);
    at->bsdf.lambert = false;
    at->bsdf.phase = true;
    at->bsdf.alpha.x = collision.anisotropy;
    return true;
}

/* Goes on through the surface as the same ray, which is no bounce. */
PT_KERNEL_FN uint32_t pt_go_straight(pt_path *path, const pt_surface *surface,
                                     const pt_boundary *boundary, float distance, pt_vec3 weight) {
    path->origin = pt_leave_surface(surface, true);
    path->throughput = pt_mul(path->throughput, weight);
    path->behind += distance;
    pt_set_solids(path, boundary->after);
    /* A shadow ray would have stopped here. */
    if (!(surface->base.flags & PT_MATERIAL_CLEAR))
        path->pdf = 0.0f;
    return path->crossings++ < PT_MAX_CROSSINGS && pt_largest(path->throughput) > 0.0f
               ? PT_CONTINUES
               : 0;
}

/* The first boundary that disperses leaves the path one wavelength. */
PT_KERNEL_FN float pt_eta_for(const pt_job *job, pt_path *path, const pt_boundary *boundary,
                              uint32_t features) {
    float shift = 0.0f;
    if ((features & PT_FEATURE_RICH) && pt_disperses(&job->scene, boundary)) {
        float where = pt_path_random(job, path, PT_SET_PATH, features).y;
        if (!(path->state & PT_STATE_ONE_COLOR))
            path->throughput = pt_mul(path->throughput, pt_spectrum_at(&job->tables, where, true));
        path->state |= PT_STATE_ONE_COLOR;
        shift = pt_wavelength_shift(where);
    }
    return pt_eta_of(&job->scene, boundary, shift);
}

/* What the camera sees in place of a material. Returns true if the path ends there. */
PT_KERNEL_FN bool pt_show_stand_in(const pt_job *job, pt_path *path, const pt_surface *surface,
                                   uint32_t features) {
    uint32_t flags = pt_rich_flags(surface);
    if ((flags & PT_RICH_CATCHER) && pt_bounces(path) == 0) {
        pt_film_add(&job->film, pt_slot_in(job, path, PT_LAYER_BACKDROP),
                    pt_mul(path->throughput, pt_distant_light(job, path, features)));
        path->state |= PT_STATE_CAUGHT;
    } else if ((flags & PT_RICH_UNLIT) && path->pdf == 0.0f) {
        pt_collect(job, path, pt_color_at(surface, features), features);
        return true;
    }
    return false;
}

/* Takes the direction drawn, then plays Russian roulette. */
PT_KERNEL_FN bool pt_scatter(const pt_job *job, pt_path *path, const pt_scattering *at,
                             const pt_boundary *boundary, const pt_bsdf_sample *sample,
                             float random, uint32_t features) {
    path->origin = pt_leave_surface(&at->surface, sample->crosses);
    path->direction = sample->wi;
    path->throughput = pt_mul(path->throughput, sample->weight);
    path->pdf = sample->pdf;
    path->behind = 0.0f;
    path->state++;
    if (sample->crosses)
        pt_set_solids(path, boundary->after);
    if (pt_is_caught(path, features) && pt_bounces(path) == 1)
        pt_film_add(&job->film, pt_slot_in(job, path, PT_LAYER_UNSHADOWED),
                    pt_mul(path->throughput, pt_distant_light(job, path, features)));
    float importance = pt_largest(path->throughput);
    /* Radiance is scaled down inside glass and back up on leaving: that is no reason to stop. */
    if ((features & PT_FEATURE_GLASS) && (path->state & PT_STATE_INSIDE))
        importance *= 2.25f;
    if (!(importance > 0.0f))
        return false;
    if (pt_bounces(path) <= job->settings.roulette_after)
        return true;
    float survival = pt_min(importance / job->settings.roulette_threshold, 1.0f);
    path->throughput = pt_scale(path->throughput, 1.0f / survival);
    return random < survival;
}

/* Handles what the path's ray found. Returns PT_CONTINUES if `path` now holds a new ray, plus
 * PT_CASTS_SHADOW if `shadow` is to be traced. */
PT_KERNEL_FN uint32_t pt_shade(const pt_job *job, pt_path *path, const pt_hit *hit,
                               pt_shadow *shadow, uint32_t features) {
    const pt_kernel_scene *scene = &job->scene;
    pt_ray ray =
        pt_path_ray(job, path->origin, path->direction, path->place, path->state, features);
    bool missed = hit->primitive == PT_NONE, last = pt_bounces(path) >= job->settings.max_bounces;
    pt_solids solids = pt_solids_of(job, path, features);
    pt_scattering at;
    memset(&at.surface, 0, sizeof at.surface);
    uint32_t interior = 0;
    if (!missed) {
        at.surface = pt_surface_at(scene, &ray, hit, features);
        interior = pt_interior_before(solids, &at.surface, features);
    }
    pt_boundary boundary = {0, 0, solids, false};
    bool clear = false;
    if (!pt_travel(job, path, interior, missed ? PT_FAR : hit->distance, &at, features)) {
        if (missed) {
            pt_collect(job, path, pt_distant_light(job, path, features), features);
            return 0;
        }
        uint32_t flags = at.surface.base.flags;
        if ((flags & PT_MATERIAL_EMITS) && (at.surface.front || (flags & PT_MATERIAL_DOUBLE_SIDED)))
            pt_collect_emission(job, path, &at.surface, ray.moment, features);
        if (pt_show_stand_in(job, path, &at.surface, features))
            return 0;
        boundary = pt_boundary_at(scene, solids, &at.surface, ray.moment, features);
        if (boundary.buried)
            return pt_go_straight(path, &at.surface, &boundary, hit->distance, pt_splat(1.0f));
        clear = (features & PT_FEATURE_MEDIUM_STACK) && (flags & PT_MATERIAL_CLEAR);
        if (last && !clear)
            return 0;
        float eta = pt_interior_of(&at.surface, features)
                        ? pt_eta_for(job, path, &boundary, features)
                        : 0.0f;
        pt_prepare_scattering(&job->tables, &at, path->direction, eta, features);
    }
    if (last)
        return clear ? pt_go_straight(path, &at.surface, &boundary, hit->distance,
                                      pt_bsdf_straight(&at.bsdf, at.wo))
                     : 0;

    uint32_t step = pt_step_of(job, path, features), earlier_normal = path->normal, next = 0;
    path->normal =
        pt_uses_light_tree(scene, features) && !at.bsdf.phase && !pt_bsdf_transmits(&at.bsdf)
            ? pt_pack_direction(at.surface.normal)
            : 0;
    shadow->ray.moment = ray.moment;
    if (pt_has_lights(scene, features) && pt_bsdf_is_spread(&at.bsdf) &&
        pt_sample_direct(job, path, &at, hit, &boundary,
                         pt_path_random(job, path, PT_SET_LIGHT(step), features), shadow, features))
        next = PT_CASTS_SHADOW;
    pt_vec4 random = pt_path_random(job, path, PT_SET_SCATTER(step), features);
    pt_bsdf_sample sample = pt_scattering_draw(&at, pt_xyz(random));
    if (clear && sample.crosses && sample.pdf == 0.0f && at.bsdf.thin) {
        path->normal = earlier_normal;
        return next | pt_go_straight(path, &at.surface, &boundary, hit->distance, sample.weight);
    }
    return pt_scatter(job, path, &at, &boundary, &sample, random.w, features) ? next | PT_CONTINUES
                                                                              : next;
}

PT_KERNEL_FN void pt_cast_shadow(const pt_job *job, const pt_shadow *shadow, pt_stack *stack,
                                 uint32_t features) {
    pt_hit hit = pt_trace(&job->scene, stack, shadow->ray, true, features);
    pt_end_shadow(job, shadow, &hit, features);
}

/* All the stages of one bounce in a row. Counts its rays, and returns whether the path goes on. */
PT_KERNEL_FN bool pt_bounce(const pt_job *job, pt_path *path, pt_stack *stack, uint32_t *rays,
                            uint32_t features) {
    pt_hit hit = pt_trace(
        &job->scene, stack,
        pt_path_ray(job, path->origin, path->direction, path->place, path->state, features), false,
        features);
    pt_shadow shadow;
    memset(&shadow, 0, sizeof shadow);
    uint32_t next = pt_shade(job, path, &hit, &shadow, features);
    *rays += next & PT_CASTS_SHADOW ? 2 : 1;
    if (next & PT_CASTS_SHADOW)
        pt_cast_shadow(job, &shadow, stack, features);
    return next & PT_CONTINUES;
}
