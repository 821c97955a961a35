/* Subsurface scattering by a random walk (Chiang, Kutz and Burley 2016). A path enters diffusely,
 * scatters in a homogeneous medium until it meets the same object again, and leaves there as from
 * a white Lambertian surface. The whole walk belongs to one vertex of the path. */
#pragma once

#include "gpu/kernel/integrator/path_steps.h"

/* A white walk can be of any length, and to cut it short would darken it. So after these steps the
 * mean free path doubles at each interval, in a medium with the same diffusion length. */
#define PT_WALK_EXACT_STEPS 64
#define PT_WALK_DOUBLING_STEPS 16
#define PT_WALK_MAX_STEPS 256
/* Russian roulette keeps a walk's weight above this. */
#define PT_WALK_LEAST_WEIGHT 0.25f
/* Added to a vertex's index for the random numbers of its walk and its exit. */
#define PT_EXIT_VERTEX 0x2000u

typedef struct {
    pt_vec3 scattering, absorption; /* Per unit of length. */
    float anisotropy;
} pt_walk_medium;

/* The share of the collisions that absorb, for a half-space to reflect `albedo` of diffuse light.
 * This inverts van de Hulst's approximation albedo = (1 - s)(1 - 0.139 s) / (1 + 1.17 s), in which
 * s^2 = (1 - a) / (1 - a g) for the single-scattering albedo a. */
PT_KERNEL_FN float pt_walk_absorbed_share(float albedo, float g) {
    float loss = pt_clamp(1.0f - albedo, 0.0f, 1.0f), b = pt_fma(-1.17f, loss, 2.309f);
    float s_sq = pt_square(2.0f * loss / (b + sqrtf(pt_fma(b, b, -0.556f * loss))));
    return pt_min(s_sq * (1.0f - g) / pt_fma(-g, s_sq, 1.0f), 1.0f);
}

PT_KERNEL_FN pt_walk_medium pt_walk_medium_make(pt_vec3 albedo, pt_vec3 mean_free_path, float g) {
    pt_vec3 extinction = pt_safe_inverse3(mean_free_path);
    pt_vec3 absorption = pt_mul(extinction, pt_v3(pt_walk_absorbed_share(albedo.x, g),
                                                  pt_walk_absorbed_share(albedo.y, g),
                                                  pt_walk_absorbed_share(albedo.z, g)));
    pt_walk_medium medium = {
        .scattering = pt_sub(extinction, absorption), .absorption = absorption, .anisotropy = g};
    return medium;
}

PT_KERNEL_FN void pt_walk_medium_coarsen(pt_walk_medium *medium) {
    medium->scattering = pt_scale(medium->scattering, 0.5f * (1.0f - medium->anisotropy));
    medium->absorption = pt_scale(medium->absorption, 2.0f);
    medium->anisotropy = 0.0f;
}

PT_KERNEL_FN float pt_channel(pt_vec3 color, pt_vec3 shares, float random) {
    return random < shares.x ? color.x : random < shares.x + shares.y ? color.y : color.z;
}

/* A walk's last ray and its hit. The weight is zero if the walk was absorbed. */
typedef struct {
    pt_ray ray;
    pt_hit hit;
    pt_vec3 weight;
} pt_walk;

/* Walks from `ray` within the filter's object. One channel, chosen by `shares`, gives all the
 * distances, and the weight is the balance heuristic over the three. */
PT_NOINLINE_FN pt_walk pt_walk_inside(const pt_kernel_scene *scene, pt_ray ray,
                                      pt_ray_filter filter, pt_walk_medium medium, pt_vec3 shares,
                                      float channel, uint32_t rng) {
    pt_walk walk = {.ray = ray, .weight = pt_splat(1.0f)};
    pt_vec3 pdfs = pt_splat(1.0f);
    for (int step = 0; step < PT_WALK_MAX_STEPS; step++) {
        if (step >= PT_WALK_EXACT_STEPS && step % PT_WALK_DOUBLING_STEPS == 0)
            pt_walk_medium_coarsen(&medium);
        pt_vec3 extinction = pt_add(medium.scattering, medium.absorption);
        walk.ray.distance =
            pt_sample_optical_depth(pt_rng_next(&rng)) / pt_channel(extinction, shares, channel);
        walk.hit = pt_bvh_trace_filtered_with(scene, walk.ray, filter, PT_FEATURE_ALL);
        bool leaves = walk.hit.primitive != PT_NONE;
        pt_vec3 kept = pt_beer_lambert(extinction, walk.hit.distance);
        pdfs = pt_mul(pdfs, leaves ? kept : pt_mul(kept, extinction));
        walk.weight = pt_mul(walk.weight, leaves ? kept : pt_mul(kept, medium.scattering));
        float scale = 1.0f / pt_max(pt_dot(shares, pdfs), 1e-30f);
        pdfs = pt_scale(pdfs, scale);
        walk.weight = pt_scale(walk.weight, scale);
        if (leaves)
            return walk;
        float survival = pt_min(pt_dot(shares, walk.weight) / PT_WALK_LEAST_WEIGHT, 1.0f);
        if (survival < 1.0f && !(pt_rng_next(&rng) < survival))
            break;
        walk.weight = pt_scale(walk.weight, 1.0f / survival);
        pt_basis back = pt_basis_around(pt_negate(walk.ray.direction));
        float u = pt_rng_next(&rng), v = pt_rng_next(&rng);
        walk.ray.origin = pt_along(walk.ray.origin, walk.ray.direction, walk.ray.distance);
        walk.ray.direction =
            pt_normalize(pt_from_local(&back, pt_phase_sample_direction(medium.anisotropy, u, v)));
    }
    walk.weight = pt_splat(0.0f);
    return walk;
}

/* Whether the number that selects a lobe selects the walk. If not, it is made to select among the
 * BSDF's lobes, of which the microfacets' come last. */
PT_KERNEL_FN bool pt_scattering_selects_subsurface(const pt_scattering *at, float *random) {
    const pt_bsdf *bsdf = &at->bsdf;
    if (*random < at->select_subsurface)
        return true;
    float rest = *random - at->select_subsurface;
    if (rest < bsdf->select_diffuse + bsdf->select_translucent + bsdf->select_coat)
        *random = rest;
    return false;
}

PT_NOINLINE_FN void pt_shadow_add_at_once(const pt_job *job, const pt_shadow_ray *shadow) {
    pt_bvh_stack stack;
    pt_job_add_term(job, shadow->slot, shadow->lobe_split,
                    pt_shadow_trace(job, shadow, &stack, PT_FEATURE_ALL), PT_FEATURE_ALL);
}

/* Takes a path whose sample has entered the surface at `at` to where it leaves, and makes `at` that
 * exit. Returns false if the path is absorbed. */
PT_KERNEL_FN bool pt_path_walk_subsurface(const pt_job *job, pt_path *path, pt_scattering *at,
                                          const pt_hit *entry, float time, uint32_t vertex,
                                          uint32_t features) {
    const pt_kernel_scene *scene = &job->scene;
    const pt_surface *surface = &at->surface;
    pt_material_subsurface given = PT_FETCH(&surface->material->subsurface);
    pt_vec3 albedo = pt_material_color(surface, features);
    /* A walk starts at the ray offset's depth, which must be small beside its steps. */
    pt_vec3 mean_free_path =
        pt_max3(given.radius,
                pt_splat(pt_max(1e-3f * pt_largest(given.radius), 32.0f * surface->ray_offset)));
    /* Every channel keeps a share, which bounds its weight. */
    pt_vec3 shares = pt_mul(path->throughput, albedo);
    shares = pt_add(shares, pt_splat(pt_fma(0.05f, pt_largest(shares), 1e-30f)));
    shares = pt_scale(shares, 1.0f / (3.0f * pt_mean(shares)));
    pt_vec4 random = pt_path_random(job, path, PT_SET_MEDIUM(vertex), features);
    pt_basis inwards = pt_basis_around(pt_negate(surface->normal));
    pt_ray ray = {.origin = pt_surface_ray_origin(surface, true),
                  .direction = pt_from_local(
                      &inwards, pt_cylindrical(sqrtf(random.x), random.y, sqrtf(1.0f - random.x))),
                  .time = time};
    pt_ray_filter filter = {.ray_kinds = PT_RAY_ANY,
                            .keeps_to_object = true,
                            .object = PT_FETCH_WORD(&scene->submeshes[surface->submesh].object),
                            .instance = entry->instance};
    pt_walk walk = pt_walk_inside(
        scene, ray, filter, pt_walk_medium_make(albedo, mean_free_path, given.anisotropy), shares,
        random.z, pt_hash(pt_float_bits(random.w)) ^ pt_float_bits(random.x));
    if (!(pt_largest(walk.weight) > 0.0f))
        return false;
    path->throughput = pt_scale(pt_mul(path->throughput, walk.weight), at->subsurface_weight);
    at->surface = pt_surface_unbent_at(scene, &walk.ray, &walk.hit, features);
    pt_surface_flip(&at->surface);
    at->basis = pt_basis_around(at->surface.shading_normal);
    at->wo = pt_v3(0.0f, 0.0f, 1.0f);
    at->bsdf = pt_bsdf_lambert(pt_splat(1.0f));
    at->select_subsurface = 0.0f;
    return true;
}
