/* Which solids a path is in, and so which two indices a boundary lies between.
 *
 * Where solids overlap, the one entered last holds the space (after Schmidt and Budge 2002), so a
 * liquid may be modelled a little into its glass, or exactly touching it. */
#pragma once

#include "gpu/kernel/closure/albedo.h"
#include "gpu/kernel/geom/surface.h"

/* Up to four interiors, with the one entered last in the lowest 16 bits. */
typedef uint64_t pt_solids;

PT_KERNEL_FN uint32_t pt_innermost(pt_solids solids) {
    return (uint32_t)solids & PT_MAX_INTERIORS;
}

PT_KERNEL_FN pt_solids pt_leave_solid(pt_solids solids, uint32_t interior) {
    PT_UNROLL
    for (uint32_t shift = 0; shift < 64; shift += 16) {
        pt_solids inner = (UINT64_C(1) << shift) - 1;
        if (pt_innermost(solids >> shift) == interior)
            return (solids & inner) | (solids >> 16 & ~inner);
    }
    return solids;
}

typedef struct {
    uint32_t here, beyond; /* Interiors. */
    pt_solids after;       /* For a path that goes through. */
    bool buried;           /* It lies inside another solid, and is no boundary at all. */
} pt_boundary;

PT_KERNEL_FN uint32_t pt_interior_of(const pt_surface *surface, uint32_t features) {
    return (features & PT_FEATURE_GLASS) && (surface->base.flags & PT_MATERIAL_SOLID)
               ? PT_FETCH_WORD(&surface->material->more.interior)
               : 0;
}

/* What a ray was in on its way to a surface. One that meets a solid from behind without having
 * entered it began there, as a camera under water does. */
PT_KERNEL_FN uint32_t pt_interior_before(pt_solids solids, const pt_surface *surface,
                                         uint32_t features) {
    return solids || surface->front ? pt_innermost(solids) : pt_interior_of(surface, features);
}

/* The interior of a solid's face that lies in the surface and looks the other way, or 0. */
PT_KERNEL_FN uint32_t pt_touching_interior(const pt_kernel_scene *scene, const pt_surface *surface,
                                           float moment) {
    float reach = 4.0f * surface->clearance;
    pt_ray ray = {pt_along(surface->position, surface->normal, reach), 2.0f * reach,
                  pt_negate(surface->normal), moment};
    pt_ray_rules rules = {0.0f, (uint32_t)(surface->front ? PT_SKIP_FRONTS : PT_SKIP_BACKS), 0.5f};
    pt_hit hit = pt_trace_by_rules(scene, ray, rules);
    if (hit.primitive == PT_NONE)
        return 0;
    uint32_t tag = pt_word(PT_TREE(scene, hit.instance, PT_FEATURE_ALL, primitives) + hit.primitive,
                           PT_WORD_TAG);
    return PT_FETCH_WORD(
        &scene->materials[pt_material_of(scene, tag, hit.instance, PT_FEATURE_ALL)].more.interior);
}

PT_KERNEL_FN pt_boundary pt_boundary_at(const pt_kernel_scene *scene, pt_solids solids,
                                        const pt_surface *surface, float moment,
                                        uint32_t features) {
    uint32_t own = pt_interior_of(surface, features);
    pt_boundary boundary = {0, 0, solids, false};
    if (!own)
        return boundary;
    uint32_t entered = surface->front ? own : 0, left = surface->front ? 0 : own;
    if (!(features & PT_FEATURE_MEDIUM_STACK) || scene->interior_count <= 2) {
        boundary.here = left;
        boundary.after = boundary.beyond = entered;
        return boundary;
    }
    if (solids || !surface->front)
        *(surface->front ? &left : &entered) = pt_touching_interior(scene, surface, moment);
    pt_solids rest = left ? pt_leave_solid(solids, left) : solids;
    boundary.buried = !entered && rest != solids && pt_innermost(solids) != left;
    if (entered)
        rest = pt_leave_solid(rest, entered);
    boundary.here = left ? left : pt_innermost(rest);
    boundary.after = entered ? rest << 16 | entered : rest;
    boundary.beyond = pt_innermost(boundary.after);
    return boundary;
}

PT_KERNEL_FN bool pt_disperses(const pt_kernel_scene *scene, const pt_boundary *boundary) {
    return PT_FETCH_WORD(&scene->interiors[boundary->here].dispersion) > 0.0f ||
           PT_FETCH_WORD(&scene->interiors[boundary->beyond].dispersion) > 0.0f;
}

/* Cauchy's equation about the d line, at which the index is given. `shift` is from there, in
 * 1 / nanometres squared. */
PT_KERNEL_FN float pt_eta_of(const pt_kernel_scene *scene, const pt_boundary *boundary,
                             float shift) {
    const pt_medium_coefficients *here = &scene->interiors[boundary->here],
                                 *beyond = &scene->interiors[boundary->beyond];
    float from = PT_FETCH_WORD(&here->ior), to = PT_FETCH_WORD(&beyond->ior);
    if (shift != 0.0f) {
        from = pt_max(pt_fma(PT_FETCH_WORD(&here->dispersion), shift, from), 1.0f);
        to = pt_max(pt_fma(PT_FETCH_WORD(&beyond->dispersion), shift, to), 1.0f);
    }
    return to / from;
}

PT_KERNEL_FN float pt_wavelength_shift(float where) {
    return 1.0f / pt_square(pt_wavelength(where)) - 1.0f / (587.56f * 587.56f);
}

PT_KERNEL_FN pt_vec3 pt_interior_attenuation(const pt_kernel_scene *scene, uint32_t interior,
                                             float distance) {
    return pt_attenuation(PT_FETCH(&scene->interiors[interior]).extinction, distance);
}
