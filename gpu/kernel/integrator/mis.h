/* Multiple importance sampling (MIS) between the three ways to find a path: a BSDF sample hits the
 * light, next-event estimation samples the light, or a light path is connected to the camera.
 *
 * If each inner vertex is taken to sample both directions alike, those vertices' pdfs cancel, and
 * light tracing's density over the BSDF strategy's is the product of two factors: the emission
 * density at one end of the path, and the "camera ratio" at the other. So a path carries one number
 * for MIS, and needs no reverse pdfs. The weights sum to 1 however rough that assumption is.
 *
 * A path that light tracing cannot follow has a camera ratio of 0: one whose first lobe is a delta
 * lobe, or that scatters in a medium or on a surface that is for camera paths only, ends inside a
 * solid, or has a vertex that is not reversible. */
#pragma once

#include "gpu/kernel/camera/importance.h"
#include "gpu/kernel/material/material.h"

/* Ratios are capped here, so that their squares stay finite. */
#define PT_MIS_MAX_RATIO 1e15f

/* The power heuristic (Veach 1997, ch. 9), as a ratio so that huge pdfs do not overflow. */
PT_KERNEL_FN float pt_mis_power_heuristic(float pdf, float other) {
    float ratio = other / pdf;
    return 1.0f / pt_fma(ratio, ratio, 1.0f);
}

/* The reciprocal of the density with which a pixel's paths reach their first vertex and leave it
 * towards `to_light`, per unit of area and of projected solid angle. */
PT_KERNEL_FN float pt_mis_camera_ratio(const pt_job *job, const pt_surface *surface,
                                       pt_vec3 to_camera, pt_vec3 to_light, float bsdf_pdf) {
    return pt_camera_footprint(job, surface->position) * fabsf(pt_dot(to_light, surface->normal)) /
           (pt_max(fabsf(pt_dot(to_camera, surface->normal)), 1e-3f) * bsdf_pdf);
}

/* The square of light tracing's density over the BSDF strategy's. */
PT_KERNEL_FN float pt_mis_light_tracing_term(float camera_ratio, float emission_density) {
    return pt_square(pt_min(camera_ratio * emission_density, PT_MIS_MAX_RATIO));
}

/* The weight of a BSDF sample that has found a light. A pdf is 0 if next-event estimation could not
 * have found the same path. */
PT_KERNEL_FN float pt_mis_bsdf_weight(float bsdf_pdf, float light_pdf, float light_tracing_term) {
    float ratio = bsdf_pdf > 0.0f && light_pdf > 0.0f ? light_pdf / bsdf_pdf : 0.0f;
    float sum = pt_fma(ratio, ratio, 1.0f + light_tracing_term);
    return sum > 1.0f ? 1.0f / sum : 1.0f;
}

/* The weight of a light sample. */
PT_KERNEL_FN float pt_mis_light_weight(float light_pdf, float bsdf_pdf, bool can_be_hit,
                                       float light_tracing_term) {
    float ratio = bsdf_pdf / light_pdf, rivals = light_tracing_term + (can_be_hit ? 1.0f : 0.0f);
    return rivals > 0.0f ? 1.0f / pt_fma(ratio * rivals, ratio, 1.0f) : 1.0f;
}

/* What a light path carries for MIS: the two camera strategies' joint density over the emission
 * density. A splat's weight is then the power heuristic of the camera ratio against this. */
PT_KERNEL_FN float pt_mis_rivals_ratio(float emission_density, bool can_be_hit, float light_pdf,
                                       float bsdf_pdf) {
    float ratio = bsdf_pdf > 0.0f ? pt_min(light_pdf / bsdf_pdf, PT_MIS_MAX_RATIO) : 0.0f;
    return sqrtf(pt_fma(ratio, ratio, can_be_hit ? 1.0f : 0.0f)) / emission_density;
}

/* Light paths end on unlit and subsurface materials, and on strands, which they would enter from
 * the other side. */
PT_KERNEL_FN bool pt_surface_is_camera_only(const pt_surface *surface, uint32_t features) {
    uint32_t flags = PT_RICH_UNLIT | (features & PT_FEATURE_SUBSURFACE ? PT_RICH_SUBSURFACE : 0);
    return surface->is_strand || (pt_material_rich_flags(surface) & flags);
}

/* Whether a light path can scatter between two directions that point away from the surface: each
 * lies well on the same side of all the normals, so that no normal is bent towards it. */
PT_KERNEL_FN bool pt_scattering_is_reversible(const pt_scattering *at, pt_vec3 a, pt_vec3 b) {
    const pt_surface *surface = &at->surface;
    a = pt_dot(a, surface->normal) < 0.0f ? pt_negate(a) : a;
    b = pt_dot(b, surface->normal) < 0.0f ? pt_negate(b) : b;
    float least = pt_min(pt_dot(a, surface->shading_normal), pt_dot(b, surface->shading_normal));
    if (surface->base.flags & PT_MATERIAL_RICH)
        least = pt_min(
            least, pt_min(pt_dot(a, surface->smooth_normal), pt_dot(b, surface->smooth_normal)));
    if (surface->base.flags & PT_MATERIAL_RICH && at->bsdf.coat > 0.0f) {
        pt_vec3 coat_normal = pt_from_local(&at->basis, at->bsdf.coat_normal);
        least = pt_min(least, pt_min(pt_dot(a, coat_normal), pt_dot(b, coat_normal)));
    }
    return least > 0.01f;
}
