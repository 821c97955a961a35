/* The medium stack: which solids a path is in, and so which two indices of refraction a boundary
 * lies between (nested dielectrics).
 *
 * Where solids overlap, the solid entered last fills the space (after Schmidt and Budge 2002). So a
 * liquid may be modelled a little into its glass, or exactly touching the glass. */
#pragma once

#include "gpu/kernel/closure/albedo.h"
#include "gpu/kernel/geom/surface.h"

/* Up to four medium indices of 16 bits, with the top of the stack in the lowest bits. The empty
 * stack is 0, which is also the index of the air. */
typedef uint64_t pt_medium_stack;

PT_KERNEL_FN uint32_t pt_medium_stack_top(pt_medium_stack stack) {
    return (uint32_t)stack & PT_MAX_MEDIUM_INDEX;
}

/* The stack without `medium`, which may be at any depth, or absent. */
PT_KERNEL_FN pt_medium_stack pt_medium_stack_remove(pt_medium_stack stack, uint32_t medium) {
    PT_UNROLL
    for (uint32_t shift = 0; shift < 64; shift += 16) {
        pt_medium_stack inner = (UINT64_C(1) << shift) - 1;
        if (pt_medium_stack_top(stack >> shift) == medium)
            return (stack & inner) | (stack >> 16 & ~inner);
    }
    return stack;
}

/* What a solid's surface separates, for one path. */
typedef struct {
    uint32_t here, beyond; /* The medium on the path's side, and the medium on the other side. */
    pt_medium_stack after; /* The stack of a path that crosses. */
    bool buried; /* The surface lies inside another solid, so the medium does not change. */
} pt_boundary;

/* The medium inside the solid that the surface bounds, or 0 for a thin surface. */
PT_KERNEL_FN uint32_t pt_surface_medium(const pt_surface *surface, uint32_t features) {
    return (features & PT_FEATURE_GLASS) && (surface->base.flags & PT_MATERIAL_SOLID)
               ? PT_FETCH_WORD(&surface->material->more.medium)
               : 0;
}

/* The medium that a ray crossed on its way to a surface. A ray with an empty stack that meets a
 * solid from behind must have begun inside that solid, as under water. */
PT_KERNEL_FN uint32_t pt_medium_before_surface(pt_medium_stack stack, const pt_surface *surface,
                                               uint32_t features) {
    return stack || surface->front ? pt_medium_stack_top(stack)
                                   : pt_surface_medium(surface, features);
}

/* The medium of another solid whose face coincides with the surface and looks the other way, or 0.
 */
PT_KERNEL_FN uint32_t pt_medium_touching_surface(const pt_kernel_scene *scene,
                                                 const pt_surface *surface, float time) {
    float reach = 4.0f * surface->ray_offset;
    pt_ray ray = {.origin = pt_along(surface->position, surface->normal, reach),
                  .distance = 2.0f * reach,
                  .direction = pt_negate(surface->normal),
                  .time = time};
    pt_ray_filter filter = {.skips = (uint32_t)(surface->front ? PT_SKIP_FRONTS : PT_SKIP_BACKS),
                            .alpha_threshold = 0.5f,
                            .ray_kinds = PT_RAY_ANY};
    pt_hit hit = pt_bvh_trace_filtered(scene, ray, filter);
    if (hit.primitive == PT_NONE)
        return 0;
    return PT_FETCH_WORD(&pt_hit_material(scene, &hit, PT_FEATURE_ALL)->more.medium);
}

PT_KERNEL_FN pt_boundary pt_boundary_at(const pt_kernel_scene *scene, pt_medium_stack stack,
                                        const pt_surface *surface, float time, uint32_t features) {
    uint32_t own = pt_surface_medium(surface, features);
    pt_boundary boundary = {.after = stack};
    if (!own)
        return boundary;
    uint32_t entered = surface->front ? own : 0, left = surface->front ? 0 : own;
    if (!(features & PT_FEATURE_MEDIUM_STACK) || scene->medium_count <= 2) {
        boundary.here = left;
        boundary.after = boundary.beyond = entered;
        return boundary;
    }
    /* Two touching faces are one boundary: the path leaves one solid as it enters the other. */
    if (stack || !surface->front)
        *(surface->front ? &left : &entered) = pt_medium_touching_surface(scene, surface, time);
    pt_medium_stack rest = left ? pt_medium_stack_remove(stack, left) : stack;
    boundary.buried = !entered && rest != stack && pt_medium_stack_top(stack) != left;
    if (entered)
        rest = pt_medium_stack_remove(rest, entered);
    boundary.here = left ? left : pt_medium_stack_top(rest);
    boundary.after = entered ? rest << 16 | entered : rest;
    boundary.beyond = pt_medium_stack_top(boundary.after);
    return boundary;
}

PT_KERNEL_FN bool pt_boundary_disperses(const pt_kernel_scene *scene, const pt_boundary *boundary) {
    return PT_FETCH_WORD(&scene->medium_coefficients[boundary->here].dispersion) > 0.0f ||
           PT_FETCH_WORD(&scene->medium_coefficients[boundary->beyond].dispersion) > 0.0f;
}

/* The relative index of refraction of a boundary: beyond over here. Dispersion follows Cauchy's
 * equation about the d line, at which the indices are given; `shift` is from pt_wavelength_shift.
 */
PT_KERNEL_FN float pt_boundary_eta(const pt_kernel_scene *scene, const pt_boundary *boundary,
                                   float shift) {
    const pt_medium_coefficients *here = &scene->medium_coefficients[boundary->here],
                                 *beyond = &scene->medium_coefficients[boundary->beyond];
    float from = PT_FETCH_WORD(&here->ior), to = PT_FETCH_WORD(&beyond->ior);
    if (shift != 0.0f) {
        from = pt_max(pt_fma(PT_FETCH_WORD(&here->dispersion), shift, from), 1.0f);
        to = pt_max(pt_fma(PT_FETCH_WORD(&beyond->dispersion), shift, to), 1.0f);
    }
    return to / from;
}

/* 1 / wavelength squared, less the same at the d line (587.56 nm). `where` is as in pt_wavelength.
 */
PT_KERNEL_FN float pt_wavelength_shift(float where) {
    return 1.0f / pt_square(pt_wavelength(where)) - 1.0f / (587.56f * 587.56f);
}

PT_KERNEL_FN pt_vec3 pt_medium_transmittance(const pt_kernel_scene *scene, uint32_t medium,
                                             float distance) {
    return pt_beer_lambert(PT_FETCH(&scene->medium_coefficients[medium]).extinction, distance);
}
