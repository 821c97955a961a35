/* The GGX distribution and Fresnel terms. Directions are local: z is the normal. */
#pragma once

#include "gpu/kernel/util/vector.h"

/* A lobe whose alpha is less than this is a delta lobe: a perfect mirror or refraction. */
#define PT_SMOOTH_ALPHA 5e-4f

/* GGX's roughness parameter along each of the two tangents. */
typedef struct {
    float x, y;
} pt_alpha;

PT_KERNEL_FN pt_alpha pt_ggx_isotropic_alpha(float value) {
    pt_alpha alpha = {value, value};
    return alpha;
}

PT_KERNEL_FN pt_vec3 pt_ggx_stretch(pt_vec3 w, pt_alpha alpha) {
    return pt_v3(w.x * alpha.x, w.y * alpha.y, w.z);
}

/* D, the distribution of microfacet normals (Walter et al. 2007). */
PT_KERNEL_FN float pt_ggx_density(pt_vec3 h, pt_alpha alpha) {
    /* This form avoids 1 - z * z, which has no digits left at the peak of a sharp lobe. */
    pt_vec3 slope = pt_v3(h.x / alpha.x, h.y / alpha.y, h.z);
    return PT_INV_PI / (alpha.x * alpha.y * pt_square(pt_dot(slope, slope)));
}

/* |cos| * (1 + 2 Lambda). Written in terms of this, Smith's masking needs no division by the
 * cosine. */
PT_KERNEL_FN float pt_ggx_projection(pt_vec3 w, pt_alpha alpha) {
    return pt_length(pt_ggx_stretch(w, alpha));
}

/* G1(wo) / (4 cos_o). Times D, this is the pdf of a reflection about a sampled visible normal. */
PT_KERNEL_FN float pt_ggx_visible_factor(pt_vec3 wo, pt_alpha alpha) {
    return 0.5f / (wo.z + pt_ggx_projection(wo, alpha));
}

/* Height-correlated G2 / (4 cos_o) (Heitz 2014), as in glTF, for wi on either side. */
PT_KERNEL_FN float pt_ggx_visibility(pt_vec3 wo, pt_vec3 wi, pt_alpha alpha) {
    float cos_i = fabsf(wi.z);
    return 0.5f * cos_i /
           pt_fma(cos_i, pt_ggx_projection(wo, alpha), wo.z * pt_ggx_projection(wi, alpha));
}

/* Dupuy and Benyoub 2023, "Sampling Visible GGX Normals with Spherical Caps". */
PT_KERNEL_FN pt_vec3 pt_ggx_sample_visible(pt_vec3 wo, pt_alpha alpha, float u, float v) {
    pt_vec3 stretched = pt_normalize(pt_ggx_stretch(wo, alpha));
    float z = pt_fma(-u, 1.0f + stretched.z, 1.0f);
    pt_vec3 h = pt_add(stretched, pt_cylindrical(pt_safe_sqrt(pt_fma(-z, z, 1.0f)), v, z));
    return pt_normalize(pt_ggx_stretch(h, alpha));
}

/* The sheen lobe times the cosine of wi: the "Charlie" distribution (Conty Estevez and Kulla 2017),
 * with the visibility term of Neubelt and Pettineo 2013. */
PT_KERNEL_FN float pt_sheen_eval(pt_vec3 wo, pt_vec3 wi, float roughness) {
    pt_vec3 h = pt_normalize(pt_add(wo, wi));
    float power = 1.0f / pt_square(pt_max(roughness, 0.1f));
    float sin_sq = pt_max(pt_fma(h.x, h.x, h.y * h.y), 1e-20f);
    float density = (2.0f + power) * 0.5f * PT_INV_PI * exp2f(0.5f * power * log2f(sin_sq));
    return density * 0.25f * wi.z / pt_fma(-wo.z, wi.z, wo.z + wi.z);
}

/* (1 - cosine)^5 */
PT_KERNEL_FN float pt_schlick_weight(float cosine) {
    float t = pt_max(1.0f - cosine, 0.0f);
    return pt_square(t * t) * t;
}

/* The squared cosine of the refracted direction; negative on total internal reflection. `eta` is
 * the index of refraction beyond the surface over the index before the surface. */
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

/* Returns false on total internal reflection. */
PT_KERNEL_FN bool pt_refract(pt_vec3 wo, pt_vec3 h, float eta, pt_vec3 *wi) {
    float cosine = pt_dot(wo, h), cos_sq = pt_refracted_cos_sq(cosine, eta);
    *wi = pt_along(pt_scale(wo, -1.0f / eta), h, cosine / eta - pt_safe_sqrt(cos_sq));
    return cos_sq > 0.0f;
}

/* F0: the reflectance of a dielectric boundary at normal incidence. */
PT_KERNEL_FN float pt_fresnel_f0(float eta) {
    return pt_square((eta - 1.0f) / (eta + 1.0f));
}
