/* The directional albedo of each lobe, from tables made at build time. With its albedo, a
 * microfacet lobe compensates for the multiple scattering that it omits (Turquin 2019), and a layer
 * passes the rest of the light to the layers beneath. */
#pragma once

#include "gpu/kernel/closure/microfacet.h"
#include "gpu/kernel/closure/spectrum.h"
#include "gpu/kernel/util/texture.h"

/* The tables' sizes: in the cosine, in roughness, and in the third axis of the glass table and of
 * the anisotropic table. */
enum { PT_COSINE_STEPS = 32, PT_ROUGHNESS_STEPS = 24, PT_ETA_STEPS = 32, PT_STRENGTH_STEPS = 16 };

/* A cosine's place on a table's axis. The steps are closest at both ends, where albedo changes
 * fastest. */
PT_KERNEL_FN float pt_cosine_axis(float cosine) {
    return 0.5f * (1.0f + sqrtf(cosine) - pt_safe_sqrt(1.0f - cosine));
}

PT_KERNEL_FN pt_vec3 pt_albedo_point(float cosine, float roughness, float third) {
    return pt_v3(pt_table_coordinate(pt_cosine_axis(cosine), PT_COSINE_STEPS),
                 pt_table_coordinate(roughness, PT_ROUGHNESS_STEPS), third);
}

/* The single-scattering albedo of a GGX lobe. */
typedef struct {
    float mirror;  /* With a Fresnel term of 1. */
    float schlick; /* With a Fresnel term of (1 - cosine)^5. */
    float mean;    /* The cosine-weighted mean of `mirror` over all directions. */
} pt_microfacet_albedo;

PT_KERNEL_FN pt_microfacet_albedo pt_microfacet_albedo_at(const pt_shading_tables *tables,
                                                          float cosine, float roughness) {
    pt_microfacet_albedo albedo = {
        .mirror = 1.0f, .schlick = pt_schlick_weight(cosine), .mean = 1.0f};
    if (pt_square(roughness) >= PT_SMOOTH_ALPHA) {
        pt_vec4 texel = pt_texture_lookup(tables->microfacets, PT_TEXTURE_2D_LAYERED,
                                          pt_albedo_point(cosine, roughness, 0.0f), 0);
        albedo.mirror = texel.x;
        albedo.schlick = texel.y;
        albedo.mean = texel.z;
    }
    return albedo;
}

PT_KERNEL_FN float pt_sheen_albedo(const pt_shading_tables *tables, float cosine, float roughness) {
    return pt_texture_lookup(tables->microfacets, PT_TEXTURE_2D_LAYERED,
                             pt_albedo_point(cosine, sqrtf(roughness), 0.0f), 1)
        .x;
}

/* KHR_materials_anisotropy's two alphas. */
PT_KERNEL_FN pt_alpha pt_ggx_anisotropic_alpha(float roughness, float strength) {
    float across = pt_max(pt_square(roughness), 2.0f * PT_SMOOTH_ALPHA);
    pt_alpha alpha = {.x = pt_lerp(across, 1.0f, pt_square(strength)), .y = across};
    return alpha;
}

/* The mean of Schlick's weight over an anisotropic lobe's reflections, integrated on a Fibonacci
 * lattice. The mean has too many parameters for a table. */
PT_NOINLINE_FN float pt_schlick_mean_weight(pt_vec3 wo, pt_alpha alpha) {
    enum { POINTS = 34, STRIDE = 21 };
    float weighted = 0.0f, total = 1e-20f;
    PT_NO_UNROLL
    for (int i = 0; i < POINTS; i++) {
        pt_vec3 h = pt_ggx_sample_visible(wo, alpha, ((float)i + 0.5f) / POINTS,
                                          ((float)(i * STRIDE % POINTS) + 0.25f) / POINTS);
        pt_vec3 wi = pt_reflect(wo, h);
        float reflected = wi.z > 0.0f ? pt_ggx_visibility(wo, wi, alpha) : 0.0f;
        weighted = pt_fma(reflected, pt_schlick_weight(pt_dot(wo, h)), weighted);
        total += reflected;
    }
    return weighted / total;
}

/* The anisotropic table is indexed by the direction in the stretched space, where the distribution
 * is isotropic. A texel's four channels are four azimuths, from the first tangent to the second. */
PT_KERNEL_FN pt_microfacet_albedo pt_anisotropic_albedo_at(const pt_shading_tables *tables,
                                                           pt_vec3 wo, float roughness,
                                                           float strength) {
    pt_alpha alpha = pt_ggx_anisotropic_alpha(roughness, strength);
    pt_vec3 w = pt_normalize(pt_ggx_stretch(wo, alpha));
    pt_vec4 texel = pt_texture_lookup_3d(
        tables->anisotropic,
        pt_albedo_point(w.z, roughness, pt_table_coordinate(strength, PT_STRENGTH_STEPS)));
    float step = atan2f(fabsf(w.y), fabsf(w.x)) * 6.0f * PT_INV_PI;
    float mirror = step < 1.0f   ? pt_lerp(texel.x, texel.y, step)
                   : step < 2.0f ? pt_lerp(texel.y, texel.z, step - 1.0f)
                                 : pt_lerp(texel.z, texel.w, step - 2.0f);
    pt_microfacet_albedo albedo =
        pt_microfacet_albedo_at(tables, wo.z, sqrtf(0.5f * (alpha.x + alpha.y)));
    albedo.schlick = mirror * pt_schlick_mean_weight(wo, alpha);
    albedo.mirror = mirror;
    return albedo;
}

PT_KERNEL_FN float pt_eta_axis(float eta) {
    float contrast = (eta - 1.0f) / (eta + 1.0f);
    return pt_fma(copysignf(sqrtf(fabsf(contrast)), contrast), 0.5f, 0.5f);
}

/* The albedo of rough glass, reflection and refraction together: x with Fresnel reflection, and y
 * with only total internal reflection. */
PT_KERNEL_FN pt_vec4 pt_glass_albedo(const pt_shading_tables *tables, float cosine, float roughness,
                                     float eta) {
    return pt_texture_lookup_3d(
        tables->glass,
        pt_albedo_point(cosine, roughness, pt_table_coordinate(pt_eta_axis(eta), PT_ETA_STEPS)));
}
