/* The steps that camera paths and light paths share. */
#pragma once

#include "gpu/kernel/integrator/next_event.h"

/* The bits of pt_path_shade's result. */
enum { PT_PATH_CONTINUES = 1, PT_PATH_CASTS_SHADOW = 2 };

/* The index of the path's current vertex, which chooses the sets of random numbers used there. */
PT_KERNEL_FN uint32_t pt_path_vertex_index(const pt_job *job, const pt_path *path,
                                           uint32_t features) {
    return pt_path_bounces(path) +
           (pt_uses_medium_stack(&job->scene, features) ? path->crossings : 0) +
           (features & job->scene.features & PT_FEATURE_CURVES ? path->hair_bounces : 0);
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
    at->surface.is_strand = false;
    at->basis = pt_basis_around(pt_negate(path->direction));
    at->wo = pt_v3(0.0f, 0.0f, 1.0f);
    at->bsdf = pt_bsdf_lambert(collision.albedo);
    at->select_subsurface = at->subsurface_weight = 0.0f;
    at->bsdf.lambert = false;
    at->bsdf.phase = true;
    at->bsdf.alpha.x = collision.anisotropy;
    return true;
}

/* Whether a sample went straight through the surface, as a shadow ray would. */
PT_KERNEL_FN bool pt_sample_passes_through(const pt_scattering *at, const pt_sampled_bsdf *sample,
                                           uint32_t features) {
    return (features & PT_FEATURE_MEDIUM_STACK) &&
           (at->surface.base.flags & PT_MATERIAL_PASS_THROUGH) && sample->crosses &&
           sample->pdf == 0.0f && at->bsdf.thin;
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
