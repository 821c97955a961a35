/* Thin-film interference (iridescence): Airy's sum of the reflections, for each band of the
 * spectrum. */
#pragma once

#include "gpu/kernel/closure/microfacet.h"
#include "gpu/kernel/closure/spectrum.h"

/* The reflectance at one wavelength, from the reflectances of the outer and inner boundaries.
 * `swing` is the cosine of the phase between their reflections. */
PT_KERNEL_FN float pt_thin_film_airy(float outer, float inner, float swing) {
    float cross = 2.0f * sqrtf(outer * inner) * swing;
    return (outer + inner + cross) / pt_max(pt_fma(outer, inner, 1.0f) + cross, 1e-6f);
}

/* The reflectance of the inner boundary, for a base whose F0 in air is `base`. The result is
 * negated where the reflection keeps its phase. */
PT_KERNEL_FN float pt_thin_film_base_reflectance(float base, float thin_film_ior, float cosine) {
    float root = sqrtf(pt_min(base, 0.9999f)),
          eta = (1.0f + root) / ((1.0f - root) * thin_film_ior);
    return copysignf(pt_lerp(pt_fresnel_f0(eta), 1.0f, pt_schlick_weight(cosine)), eta - 1.0f);
}

/* The reflectance of a film of `thickness` nanometres, seen from the air at this cosine. */
PT_NOINLINE_FN pt_vec3 pt_thin_film_reflectance(const pt_shading_tables *tables, pt_vec3 base,
                                                float ior, float thickness, float cosine) {
    /* As the thickness goes to 0, the outer boundary must vanish too. */
    ior = pt_lerp(1.0f, ior, pt_min(thickness, 1.0f));
    float inside = pt_safe_sqrt(pt_refracted_cos_sq(cosine, ior));
    float outer = pt_fresnel_dielectric(cosine, ior), delay = 2.0f * ior * thickness * inside;
    pt_vec3 inner = pt_v3(pt_thin_film_base_reflectance(base.x, ior, inside),
                          pt_thin_film_base_reflectance(base.y, ior, inside),
                          pt_thin_film_base_reflectance(base.z, ior, inside));
    /* Fringes finer than the bands wash out, as they do to the eye. */
    float contrast = pt_clamp(2.0f - delay * (1.0f / 3000.0f), 0.0f, 1.0f);
    pt_vec3 sum = pt_splat(0.0f);
    PT_NO_UNROLL
    for (int band = 0; band < PT_BANDS; band++) {
        float where = ((float)band + 0.5f) * (1.0f / PT_BANDS),
              turns = delay / pt_wavelength(where);
        float swing = -contrast * pt_cylindrical(1.0f, turns - floorf(turns), 0.0f).x;
        pt_vec3 reflected =
            pt_v3(pt_thin_film_airy(outer, fabsf(inner.x), inner.x < 0.0f ? -swing : swing),
                  pt_thin_film_airy(outer, fabsf(inner.y), inner.y < 0.0f ? -swing : swing),
                  pt_thin_film_airy(outer, fabsf(inner.z), inner.z < 0.0f ? -swing : swing));
        sum =
            pt_along(sum, pt_mul(reflected, pt_spectrum_at(tables, where, false)), 1.0f / PT_BANDS);
    }
    return pt_min3(pt_max3(sum, pt_splat(0.0f)), pt_splat(1.0f));
}
