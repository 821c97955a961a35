/* The path tracer's integrator. A path's stages are pt_path_start, traversal, pt_path_shade and
 * pt_shadow_finish; a back end only decides in what order to run them. Every term goes to the film
 * at once, so a path carries no sum of radiance. */
#pragma once

#include "gpu/kernel/camera/clipping.h"
#include "gpu/kernel/integrator/next_event.h"

/* The bits of pt_path_shade's result. */
enum { PT_PATH_CONTINUES = 1, PT_PATH_CASTS_SHADOW = 2 };

/* The index of the path's current vertex, which chooses the sets of random numbers used there. */
PT_KERNEL_FN uint32_t pt_path_vertex_index(const pt_job *job, const pt_path *path,
                                           uint32_t features) {
    return pt_path_bounces(path) +
           (pt_uses_medium_stack(&job->scene, features) ? path->crossings : 0);
}

/* Takes the path along its ray as far as `distance`, through a solid's medium or, if `medium` is 0,
 * through the air and its volumes. Returns true, with `at` filled in, if the path scatters on the
 * way. */
PT_KERNEL_FN bool pt_path_sample_free_flight(const pt_job *job, pt_path *path, uint32_t medium,
                                             float distance, pt_scattering *at, uint32_t features) {
    const pt_kernel_scene *scene = &job->scene;
    bool scatters =
        (features & scene->features & PT_FEATURE_MEDIA) &&
        (medium ? pt_largest(PT_FETCH(&scene->medium_coefficients[medium]).albedo) > 0.0f
                : scene->volume_count > 0);
    if (!scatters) {
        if (medium)
            path->throughput =
                pt_mul(path->throughput, pt_medium_transmittance(scene, medium, distance));
        return false;
    }
    pt_vec4 random = pt_path_random(
        job, path, PT_SET_MEDIUM(pt_path_vertex_index(job, path, features)), features);
    pt_ray ray = {.origin = path->origin,
                  .distance = distance,
                  .direction = path->direction,
                  .time = PT_STEP_NOW};
    pt_medium_coefficients coefficients = PT_FETCH(&scene->medium_coefficients[medium]);
    pt_collision collision =
        medium ? pt_medium_sample_collision(&coefficients, distance, random, &path->throughput)
               : pt_volumes_sample_collision(scene, &ray, random);
    if (!(collision.distance < distance))
        return false;
    if (medium && !path->medium_stack)
        pt_path_set_medium_stack(path, medium);
    at->surface.position = pt_along(path->origin, path->direction, collision.distance);
    at->surface.normal = pt_splat(0.0f);
    at->surface.ray_offset = 0.0f;
    at->surface.base.flags = 0;
    at->basis = pt_basis_around(pt_negate(path->direction));
    at->wo = pt_v3(0.0f, 0.0f, 1.0f);
    at->bsdf = pt_bsdf_lambert(collision.albedo);
    at->bsdf.lambert = false;
    at->bsdf.phase = true;
    at->bsdf.alpha.x = collision.anisotropy;
    return true;
}

/* Continues the same ray beyond the surface. This is not a bounce, and the path keeps its pdf for
 * MIS. Returns PT_PATH_CONTINUES or 0. */
PT_KERNEL_FN uint32_t pt_path_pass_through(pt_path *path, const pt_surface *surface,
                                           const pt_boundary *boundary, float distance,
                                           pt_vec3 weight) {
    path->origin = pt_surface_ray_origin(surface, true);
    path->throughput = pt_mul(path->throughput, weight);
    path->straight_distance += distance;
    pt_path_set_medium_stack(path, boundary->after);
    /* A shadow ray would have stopped here, so next-event estimation cannot find what lies beyond.
     */
    if (!(surface->base.flags & PT_MATERIAL_PASS_THROUGH))
        path->pdf = 0.0f;
    return path->crossings++ < PT_MAX_CROSSINGS && pt_largest(path->throughput) > 0.0f
               ? PT_PATH_CONTINUES
               : 0;
}

/* The relative index of refraction for this path. At the first dispersive boundary, the path
 * samples one wavelength and takes on that wavelength's colour. */
PT_KERNEL_FN float pt_path_boundary_eta(const pt_job *job, pt_path *path,
                                        const pt_boundary *boundary, uint32_t features) {
    float shift = 0.0f;
    if ((features & PT_FEATURE_RICH) && pt_boundary_disperses(&job->scene, boundary)) {
        float where = pt_path_random(job, path, PT_SET_PATH, features).y;
        if (!(path->state & PT_STATE_MONOCHROMATIC))
            path->throughput = pt_mul(path->throughput, pt_spectrum_at(&job->tables, where, true));
        path->state |= PT_STATE_MONOCHROMATIC;
        shift = pt_wavelength_shift(where);
    }
    return pt_boundary_eta(&job->scene, boundary, shift);
}

/* Handles the two materials that are not physical: a shadow catcher as the camera sees it, and an
 * unlit material as the camera or a mirror sees it. Returns true if the path ends. */
PT_KERNEL_FN bool pt_path_shade_catcher_or_unlit(const pt_job *job, pt_path *path,
                                                 const pt_surface *surface, uint32_t features) {
    uint32_t flags = pt_material_rich_flags(surface);
    if ((flags & PT_RICH_CATCHER) && pt_path_bounces(path) == 0) {
        pt_film_add(&job->film, pt_path_layer_slot(job, path, PT_LAYER_BACKDROP),
                    pt_mul(path->throughput, pt_path_distant_radiance(job, path, features)));
        path->state |= PT_STATE_CAUGHT;
    } else if ((flags & PT_RICH_UNLIT) && path->pdf == 0.0f) {
        pt_path_add_radiance(job, path, pt_material_color(surface, features), features);
        return true;
    }
    return false;
}

/* Sends the path on in the sampled direction, and plays Russian roulette. Returns whether the path
 * survives. */
PT_KERNEL_FN bool pt_path_scatter(const pt_job *job, pt_path *path, const pt_scattering *at,
                                  const pt_boundary *boundary, const pt_sampled_bsdf *sample,
                                  float random, uint32_t features) {
    path->origin = pt_surface_ray_origin(&at->surface, sample->crosses);
    path->direction = sample->wi;
    path->throughput = pt_mul(path->throughput, sample->weight);
    path->pdf = sample->pdf;
    path->straight_distance = 0.0f;
    path->state++; /* One more bounce. */
    if (sample->crosses)
        pt_path_set_medium_stack(path, boundary->after);
    if (pt_path_is_caught(path, features) && pt_path_bounces(path) == 1)
        pt_film_add(&job->film, pt_path_layer_slot(job, path, PT_LAYER_UNSHADOWED),
                    pt_mul(path->throughput, pt_path_distant_radiance(job, path, features)));
    float importance = pt_largest(path->throughput);
    /* Throughput falls by eta squared inside a solid and rises again on leaving, which is no reason
     * for Russian roulette to end the path. 2.25 is eta squared for glass. */
    if ((features & PT_FEATURE_GLASS) && (path->state & PT_STATE_INSIDE))
        importance *= 2.25f;
    if (!(importance > 0.0f))
        return false;
    if (pt_path_bounces(path) <= job->settings.roulette_after)
        return true;
    float survival = pt_min(importance / job->settings.roulette_threshold, 1.0f);
    path->throughput = pt_scale(path->throughput, 1.0f / survival);
    return random < survival;
}

/* Shades the hit or miss of the path's ray: free flight, emission, next-event estimation and BSDF
 * sampling. Returns PT_PATH_CONTINUES if `path` now holds a new ray, plus PT_PATH_CASTS_SHADOW if
 * `shadow` is to be traced. */
PT_KERNEL_FN uint32_t pt_path_shade(const pt_job *job, pt_path *path, const pt_hit *hit,
                                    pt_shadow_ray *shadow, uint32_t features) {
    const pt_kernel_scene *scene = &job->scene;
    pt_ray ray =
        pt_path_ray(job, path->origin, path->direction, path->active_index, path->state, features);
    bool missed = hit->primitive == PT_NONE;
    if (job->settings.camera.clips && pt_path_bounces(path) == 0) {
        pt_clip_range range = pt_camera_clip_range(&job->settings.camera, &ray);
        if (!(path->state & PT_STATE_CLIPPED) && pt_camera_ray_restarts(scene, range, hit)) {
            path->origin = pt_along(path->origin, path->direction, range.near);
            path->state |= PT_STATE_CLIPPED;
            return PT_PATH_CONTINUES;
        }
        missed |= hit->distance >= range.far;
        ray.distance = range.far;
    }
    bool last = pt_path_bounces(path) >= job->settings.max_bounces;
    pt_medium_stack medium_stack = pt_path_medium_stack(job, path, features);
    pt_scattering at;
    memset(&at.surface, 0, sizeof at.surface);
    uint32_t medium = 0;
    if (!missed) {
        at.surface = pt_surface_at(scene, &ray, hit, features);
        medium = pt_medium_before_surface(medium_stack, &at.surface, features);
    }
    pt_boundary boundary = {.after = medium_stack};
    bool passes_through = false;
    if (!pt_path_sample_free_flight(job, path, medium, missed ? ray.distance : hit->distance, &at,
                                    features)) {
        if (missed) {
            pt_path_add_radiance(job, path, pt_path_distant_radiance(job, path, features),
                                 features);
            return 0;
        }
        uint32_t flags = at.surface.base.flags;
        if ((flags & PT_MATERIAL_EMITS) && (at.surface.front || (flags & PT_MATERIAL_DOUBLE_SIDED)))
            pt_path_add_emission(job, path, &at.surface, ray.time, features);
        if (pt_path_shade_catcher_or_unlit(job, path, &at.surface, features))
            return 0;
        boundary = pt_boundary_at(scene, medium_stack, &at.surface, ray.time, features);
        if (boundary.buried)
            return pt_path_pass_through(path, &at.surface, &boundary, hit->distance,
                                        pt_splat(1.0f));
        passes_through = (features & PT_FEATURE_MEDIUM_STACK) && (flags & PT_MATERIAL_PASS_THROUGH);
        if (last && !passes_through)
            return 0;
        float eta = pt_surface_medium(&at.surface, features)
                        ? pt_path_boundary_eta(job, path, &boundary, features)
                        : 0.0f;
        pt_scattering_setup(&job->tables, &at, path->direction, eta, features);
    }
    /* After its last bounce, a path may still reach an emitter through a clear pane. */
    if (last)
        return passes_through ? pt_path_pass_through(path, &at.surface, &boundary, hit->distance,
                                                     pt_bsdf_pass_through(&at.bsdf, at.wo))
                              : 0;

    uint32_t vertex = pt_path_vertex_index(job, path, features), previous_normal = path->normal,
             next = 0;
    path->normal =
        pt_uses_light_tree(scene, features) && !at.bsdf.phase && !pt_bsdf_transmits(&at.bsdf)
            ? pt_pack_direction(pt_receiver_normal(&at))
            : 0;
    shadow->ray.time = ray.time;
    if (pt_has_lights(scene, features) && pt_bsdf_has_non_delta(&at.bsdf) &&
        pt_next_event_sample(job, path, &at, &boundary,
                             pt_path_random(job, path, PT_SET_LIGHT(vertex), features), shadow,
                             features))
        next = PT_PATH_CASTS_SHADOW;
    pt_vec4 random = pt_path_random(job, path, PT_SET_SCATTER(vertex), features);
    pt_sampled_bsdf sample = pt_scattering_sample(&at, pt_xyz(random));
    /* The sample went straight through, as a shadow ray would. */
    if (passes_through && sample.crosses && sample.pdf == 0.0f && at.bsdf.thin) {
        path->normal = previous_normal;
        return next |
               pt_path_pass_through(path, &at.surface, &boundary, hit->distance, sample.weight);
    }
    return pt_path_scatter(job, path, &at, &boundary, &sample, random.w, features)
               ? next | PT_PATH_CONTINUES
               : next;
}

PT_KERNEL_FN void pt_shadow_trace(const pt_job *job, const pt_shadow_ray *shadow,
                                  pt_bvh_stack *stack, uint32_t features) {
    pt_hit hit = pt_bvh_trace(&job->scene, stack, shadow->ray, true, features);
    pt_shadow_finish(job, shadow, &hit, features);
}

/* Runs all the stages of one bounce in a row, as the CPU and the megakernel do. Adds the rays
 * traced to *rays, and returns whether the path goes on. */
PT_KERNEL_FN bool pt_path_bounce(const pt_job *job, pt_path *path, pt_bvh_stack *stack,
                                 uint32_t *rays, uint32_t features) {
    pt_hit hit = pt_bvh_trace(
        &job->scene, stack,
        pt_path_ray(job, path->origin, path->direction, path->active_index, path->state, features),
        false, features);
    pt_shadow_ray shadow;
    memset(&shadow, 0, sizeof shadow);
    uint32_t next = pt_path_shade(job, path, &hit, &shadow, features);
    *rays += next & PT_PATH_CASTS_SHADOW ? 2 : 1;
    if (next & PT_PATH_CASTS_SHADOW)
        pt_shadow_trace(job, &shadow, stack, features);
    return next & PT_PATH_CONTINUES;
}
