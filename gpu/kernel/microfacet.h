/* The GGX distribution and Fresnel terms. Directions are local: z is the normal. */
#pragma once

#include "gpu/kernel/vector.h"

PT_KERNEL_FN float pt_ggx_density(pt_vec3 h, float alpha) {
    /* From x and y, not 1 - z * z, which has no digits left at the peak of a sharp lobe. */
    float t = pt_fma(h.x, h.x, h.y * h.y) / alpha + h.z * h.z * alpha;
    return PT_INV_PI / (t * t);
}

/* |cos| * (1 + 2 Lambda), in terms of which Smith's masking has no division by the cosine. */
PT_KERNEL_FN float pt_ggx_projection(float cosine, float alpha) {
    float alpha_sq = alpha * alpha;
    return sqrtf(pt_fma(cosine * cosine, 1.0f - alpha_sq, alpha_sq));
}

/* G1(wo) / (4 cos_o): times D, the density of a reflection in a visible normal. */
PT_KERNEL_FN float pt_ggx_visible_factor(float cos_o, float alpha) {
    return 0.5f / (cos_o + pt_ggx_projection(cos_o, alpha));
}

/* Height-correlated G2 / (4 cos_o cos_i) (Heitz 2014), as in glTF. */
PT_KERNEL_FN float pt_ggx_visibility(float cos_o, float cos_i, float alpha) {
    return 0.5f /
           pt_fma(cos_i, pt_ggx_projection(cos_o, alpha), cos_o * pt_ggx_projection(cos_i, alpha));
}

/* Dupuy and Benyoub 2023, "Sampling Visible GGX Normals with Spherical Caps". */
PT_KERNEL_FN pt_vec3 pt_ggx_sample_visible(pt_vec3 wo, float alpha, float u, float v) {
    pt_vec3 stretched = pt_normalize(pt_v3(wo.x * alpha, wo.y * alpha, wo.z));
    float z = pt_fma(-u, 1.0f + stretched.z, 1.0f);
    pt_vec3 h = pt_add(stretched, pt_cylindrical(pt_safe_sqrt(pt_fma(-z, z, 1.0f)), v, z));
    return pt_normalize(pt_v3(h.x * alpha, h.y * alpha, h.z));
}

/* (1 - cosine)^5 */
PT_KERNEL_FN float pt_schlick_weight(float cosine) {
    float t = pt_max(1.0f - cosine, 0.0f);
    return pt_square(t * t) * t;
}

/* The squared cosine of the refracted direction; negative on total reflection.
 * `eta` is the index beyond the surface over the index before it. */
PT_KERNEL_FN float pt_refracted_cos_sq(float cosine, float eta) {
    return 1.0f - pt_fma(-cosine, cosine, 1.0f) / (eta * eta);
}

PT_KERNEL_FN float pt_fresnel_dielectric(float cosine, float eta) {
    float cos_sq = pt_refracted_cos_sq(cosine, eta);
    if (cos_sq <= 0.0f)
        return 1.0f;
    float refracted = sqrtf(cos_sq);
    float across = pt_fma(-eta, refracted, cosine) / pt_fma(eta, refracted, cosine);
    float along = pt_fma(eta, cosine, -refracted) / pt_fma(eta, cosine, refracted);
    return 0.5f * pt_fma(across, across, along * along);
}

PT_KERNEL_FN pt_vec3 pt_reflect(pt_vec3 wo, pt_vec3 h) {
    return pt_along(pt_negate(wo), h, 2.0f * pt_dot(wo, h));
}
