/* The stages of a path: start, shade, and the shadow ray's end. Each back end only decides in what
 * order to run them. Every term goes to the film at once, so a path carries no sum. */
#pragma once

#include "gpu/kernel/camera.h"
#include "gpu/kernel/film.h"
#include "gpu/kernel/lights.h"
#include "gpu/kernel/surface.h"

/* pt_path.state: the bounces so far, whether it is inside glass, and its sample within the slice.
 */
#define PT_STATE_BOUNCE 0x7ffu
#define PT_STATE_INSIDE 0x800u
#define PT_STATE_SAMPLE_SHIFT 12

/* Kept small: the wavefront kernels move one through memory at each bounce. */
typedef struct {
    pt_vec3 origin;
    uint32_t pixel;
    pt_vec3 direction;
    uint32_t state;
    pt_vec3 throughput;
    float pdf; /* Of the direction; 0 if light sampling could not have chosen it. */
    uint32_t
        normal; /* Of the receiver at the origin, packed; 0 for none. Only for the light tree. */
} pt_path;

/* Light that reaches the film unless something lies between origin and origin + direction *
 * distance. */
typedef struct {
    pt_vec3 origin;
    float distance;
    pt_vec3 direction;
    uint32_t pixel;
    pt_vec3 radiance;
} pt_shadow;

enum { PT_CONTINUES = 1, PT_CASTS_SHADOW = 2 };

/* `sample` counts from the slice's first. */
PT_KERNEL_FN pt_path pt_start_path(const pt_job *job, uint32_t pixel, uint32_t sample,
                                   uint32_t features) {
    pt_path path;
    pt_vec4 random =
        pt_random(job, pixel, job->slice.first_sample + sample, PT_SET_CAMERA, features);
    pt_camera_ray(&job->settings, pixel, random, &path.origin, &path.direction);
    path.pixel = pixel;
    path.state = sample << PT_STATE_SAMPLE_SHIFT;
    path.throughput = pt_splat(1.0f);
    path.pdf = 0.0f;
    path.normal = 0;
    return path;
}

/* The power heuristic (Veach 1997, ch. 9), in a form that survives huge densities. */
PT_KERNEL_FN float pt_mis_weight(float pdf, float other) {
    float ratio = other / pdf;
    return 1.0f / pt_fma(ratio, ratio, 1.0f);
}

/* Light that was scattered `bounces` times, with the clamp on indirect light applied. */
PT_KERNEL_FN pt_vec3 pt_clamp_term(const pt_job *job, pt_vec3 radiance, uint32_t bounces) {
    float peak = pt_largest(radiance);
    return bounces > 1 && peak > job->settings.clamp
               ? pt_scale(radiance, job->settings.clamp / peak)
               : radiance;
}

/* Adds radiance that the path's ray has found, which light sampling finds with `light_pdf`. */
PT_KERNEL_FN void pt_collect(const pt_job *job, const pt_path *path, pt_vec3 radiance,
                             float light_pdf) {
    float weight =
        path->pdf > 0.0f && light_pdf > 0.0f ? pt_mis_weight(path->pdf, light_pdf) : 1.0f;
    radiance = pt_scale(pt_mul(radiance, path->throughput), weight);
    pt_film_add(&job->film, path->pixel,
                pt_clamp_term(job, radiance, path->state & PT_STATE_BOUNCE));
}

PT_KERNEL_FN pt_receiver pt_receiver_at(pt_vec3 position, uint32_t packed_normal) {
    pt_receiver receiver = {position,
                            packed_normal ? pt_unpack_direction(packed_normal) : pt_splat(0.0f)};
    return receiver;
}

PT_KERNEL_FN void pt_collect_emission(const pt_job *job, const pt_path *path,
                                      const pt_surface *surface, uint32_t flags,
                                      uint32_t features) {
    float light_pdf = 0.0f;
    if (path->pdf > 0.0f && surface->light != PT_NONE) {
        pt_receiver receiver = pt_receiver_at(path->origin, path->normal);
        light_pdf =
            pt_light_pdf(&job->scene, &receiver, surface->light, surface->position, features);
    }
    pt_collect(job, path, pt_emission_at(surface, flags, features), light_pdf);
}

/* Where a ray in this direction starts, or false if the two normals disagree about its side. */
PT_KERNEL_FN bool pt_leave_surface(const pt_surface *surface, pt_vec3 direction, float local_z,
                                   pt_vec3 *origin) {
    *origin = pt_along(surface->position, surface->normal, copysignf(surface->clearance, local_z));
    return pt_dot(direction, surface->normal) * local_z > 0.0f;
}

/* A point of a path, ready to scatter. */
typedef struct {
    pt_surface surface;
    pt_basis basis;
    pt_vec3 wo;
    pt_bsdf bsdf;
} pt_scattering;

PT_KERNEL_FN bool pt_sample_direct(const pt_job *job, const pt_path *path, const pt_scattering *at,
                                   pt_vec4 random, pt_shadow *shadow, uint32_t features) {
    pt_receiver receiver = pt_receiver_at(
        pt_along(at->surface.position, at->surface.normal, at->surface.clearance), path->normal);
    pt_light_sample light = pt_draw_light(&job->scene, &receiver, random, features);
    if (!(light.pdf > 0.0f))
        return false;
    pt_vec3 wi = pt_to_local(&at->basis, light.direction);
    if (!pt_leave_surface(&at->surface, light.direction, wi.z, &shadow->origin))
        return false;
    pt_bsdf_value scattered = pt_bsdf_eval(&at->bsdf, at->wo, wi);
    float weight = light.unreachable ? 1.0f : pt_mis_weight(light.pdf, scattered.pdf);
    pt_vec3 radiance = pt_scale(pt_mul(pt_mul(path->throughput, scattered.value), light.radiance),
                                weight / light.pdf);
    shadow->radiance = pt_clamp_term(job, radiance, (path->state & PT_STATE_BOUNCE) + 1);
    shadow->direction = light.distant ? light.direction : pt_sub(light.target, shadow->origin);
    shadow->distance = light.distant ? PT_FAR : 1.0f - 0x1p-14f;
    shadow->pixel = path->pixel;
    return pt_largest(radiance) > 0.0f;
}

/* Chooses the next direction, then plays Russian roulette with random.w. */
PT_KERNEL_FN bool pt_scatter(const pt_job *job, pt_path *path, const pt_scattering *at,
                             pt_vec4 random, uint32_t features) {
    pt_bsdf_sample sample = pt_bsdf_draw(&at->bsdf, at->wo, pt_xyz(random));
    path->direction = pt_from_local(&at->basis, sample.wi);
    path->throughput = pt_mul(path->throughput, sample.weight);
    path->pdf = sample.pdf;
    path->state++;
    float importance = pt_largest(path->throughput);
    if (features & PT_FEATURE_MATERIALS) {
        if (sample.wi.z < 0.0f && !at->bsdf.thin)
            path->state =
                at->surface.front ? path->state | PT_STATE_INSIDE : path->state & ~PT_STATE_INSIDE;
        /* Radiance is scaled down inside glass and back up on leaving: that is no reason to stop.
         */
        if (path->state & PT_STATE_INSIDE)
            importance *= 2.25f;
    }
    if (!pt_leave_surface(&at->surface, path->direction, sample.wi.z, &path->origin) ||
        !(importance > 0.0f))
        return false;
    if ((path->state & PT_STATE_BOUNCE) <= job->settings.roulette_after)
        return true;
    float survival = pt_min(importance / job->settings.roulette_threshold, 1.0f);
    path->throughput = pt_scale(path->throughput, 1.0f / survival);
    return random.w < survival;
}

/* Handles what the path's ray found. Returns PT_CONTINUES if `path` now holds a new ray, plus
 * PT_CASTS_SHADOW if `shadow` is to be traced. */
PT_KERNEL_FN uint32_t pt_shade(const pt_job *job, pt_path *path, const pt_hit *hit,
                               pt_shadow *shadow, uint32_t features) {
    const pt_kernel_scene *scene = &job->scene;
    if (hit->primitive == PT_NONE) {
        pt_sky sky = pt_environment_eval(&scene->environment, path->direction, features);
        pt_collect(job, path, sky.radiance, sky.pdf);
        return 0;
    }
    pt_scattering at;
    at.surface = pt_surface_at(scene, path->origin, path->direction, hit, features);
    pt_material_base base = PT_FETCH(&at.surface.material->base);
    uint32_t flags = base.flags;
    if ((features & PT_FEATURE_MATERIALS) && (flags & PT_MATERIAL_ABSORBS) && !at.surface.front) {
        pt_vec3 depth = pt_scale(PT_FETCH(&at.surface.material->inside).absorption, -hit->distance);
        path->throughput =
            pt_mul(path->throughput, pt_v3(expf(depth.x), expf(depth.y), expf(depth.z)));
    }
    if ((flags & PT_MATERIAL_EMITS) && (at.surface.front || (flags & PT_MATERIAL_DOUBLE_SIDED)))
        pt_collect_emission(job, path, &at.surface, flags, features);
    uint32_t bounce = path->state & PT_STATE_BOUNCE;
    if (bounce >= job->settings.max_bounces)
        return 0;

    at.basis = pt_basis_around(at.surface.shading_normal);
    at.wo = pt_to_local(&at.basis, pt_negate(path->direction));
    at.wo.z = pt_max(at.wo.z, 1e-6f);
    at.bsdf = pt_bsdf_at(&at.surface, base.color, flags, at.wo, features);
    path->normal = pt_uses_light_tree(scene, features) && at.bsdf.pick_transmit == 0.0f
                       ? pt_pack_direction(at.surface.normal)
                       : 0;

    uint32_t sample = job->slice.first_sample + (path->state >> PT_STATE_SAMPLE_SHIFT), next = 0;
    if (pt_has_lights(scene, features) && pt_bsdf_is_spread(&at.bsdf) &&
        pt_sample_direct(job, path, &at,
                         pt_random(job, path->pixel, sample, PT_SET_LIGHT(bounce), features),
                         shadow, features))
        next |= PT_CASTS_SHADOW;
    if (pt_scatter(job, path, &at,
                   pt_random(job, path->pixel, sample, PT_SET_SCATTER(bounce), features), features))
        next |= PT_CONTINUES;
    return next;
}

/* All the stages of one bounce in a row. Counts its rays, and returns whether the path goes on. */
PT_KERNEL_FN bool pt_bounce(const pt_job *job, pt_path *path, pt_stack *stack, uint32_t *rays,
                            uint32_t features) {
    pt_hit hit =
        pt_trace(&job->scene, stack, path->origin, path->direction, PT_FAR, false, features);
    pt_shadow shadow = {{0.0f, 0.0f, 0.0f}, 0.0f, {0.0f, 0.0f, 0.0f}, 0, {0.0f, 0.0f, 0.0f}};
    uint32_t next = pt_shade(job, path, &hit, &shadow, features);
    *rays += next & PT_CASTS_SHADOW ? 2 : 1;
    if ((next & PT_CASTS_SHADOW) && pt_trace(&job->scene, stack, shadow.origin, shadow.direction,
                                             shadow.distance, true, features)
                                            .primitive == PT_NONE)
        pt_film_add(&job->film, shadow.pixel, shadow.radiance);
    return next & PT_CONTINUES;
}
