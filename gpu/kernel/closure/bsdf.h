/* The BSDF at a point, for one direction to the viewer: evaluating and sampling its lobes.
 * Directions are in the shading frame and point away from the surface; wo is towards the viewer,
 * with wo.z > 0. */
#pragma once

#include "gpu/kernel/closure/hair.h"
#include "gpu/kernel/types.h"

/* Each lobe's weight already includes the attenuation by the layers above it: see layers.h. */
typedef struct {
    pt_vec3 diffuse;
    bool lambert; /* If set, only `diffuse` counts. */
    bool phase;   /* A phase function: `diffuse` is the albedo, and alpha.x is g. */
    bool thin;    /* A thin wall, which transmits without refracting. */
    bool is_hair; /* If set, only `hair` counts, and wi may be on either side. */
    pt_alpha alpha;
    pt_vec3 f0, f90; /* The microfacet lobe's reflectance follows Schlick's curve between these. */
    /* Glass adds to the microfacet lobe. With the dielectric Fresnel term F, glass reflects
     * glass_tint * F, or `glass` on total internal reflection, and transmits glass_transmission *
     * (1 - glass_loss * F). */
    float glass, glass_loss;
    pt_vec3 glass_tint, glass_transmission;
    float eta; /* The index beyond the surface over the index on the viewer's side. */
    /* The lobes' selection probabilities. With select_translucent and select_coat they sum to 1.
     * Sheen is sampled with the diffuse lobe. */
    float select_diffuse, select_reflect, select_transmit;
    /* Only with PT_FEATURE_RICH: */
    pt_vec3 translucent, sheen, coat_normal;
    float sheen_roughness, coat, coat_alpha;
    float select_translucent, select_coat;
    pt_hair_bsdf hair;
} pt_bsdf;

#define PT_COAT_F0 0.04f

typedef struct {
    pt_vec3 value; /* The BSDF times the cosine of wi. */
    float pdf;     /* Per solid angle. */
} pt_bsdf_value;

typedef struct {
    pt_vec3 wi;
    pt_vec3 weight; /* Value over pdf; zero if there is no sample. */
    float pdf;      /* 0 for a delta lobe. */
    bool crosses;   /* wi is on the other side of the surface. */
    bool on_coat;   /* The clearcoat's lobe was selected. */
    bool mirrored;  /* See pt_scattering_mirrors_directions. */
} pt_sampled_bsdf;

PT_KERNEL_FN pt_bsdf pt_bsdf_lambert(pt_vec3 color) {
    pt_bsdf bsdf;
    memset(&bsdf, 0, sizeof bsdf);
    bsdf.diffuse = color;
    bsdf.lambert = true;
    bsdf.select_diffuse = 1.0f;
    return bsdf;
}

PT_KERNEL_FN bool pt_bsdf_is_rough(const pt_bsdf *bsdf) {
    return bsdf->alpha.y >= PT_SMOOTH_ALPHA;
}

PT_KERNEL_FN bool pt_bsdf_transmits(const pt_bsdf *bsdf) {
    return bsdf->select_transmit > 0.0f || bsdf->select_translucent > 0.0f || bsdf->is_hair;
}

/* Whether any lobe is non-delta, so that next-event estimation can find light. */
PT_KERNEL_FN bool pt_bsdf_has_non_delta(const pt_bsdf *bsdf) {
    if (bsdf->lambert || bsdf->phase)
        return pt_largest(bsdf->diffuse) > 0.0f;
    return bsdf->select_diffuse > 0.0f || bsdf->select_translucent > 0.0f ||
           pt_bsdf_is_rough(bsdf) || bsdf->coat_alpha >= PT_SMOOTH_ALPHA || bsdf->is_hair;
}

/* The reflectance of one microfacet, at this cosine of incidence. */
PT_KERNEL_FN pt_vec3 pt_bsdf_reflectance(const pt_bsdf *bsdf, float cosine) {
    pt_vec3 reflected = pt_lerp3(bsdf->f0, bsdf->f90, pt_schlick_weight(cosine));
    if (!(bsdf->glass > 0.0f))
        return reflected;
    float fresnel = pt_fresnel_dielectric(cosine, bsdf->eta);
    return pt_along(reflected, fresnel < 1.0f ? bsdf->glass_tint : pt_splat(bsdf->glass), fresnel);
}

/* The factor on glass_transmission for one microfacet, at this cosine of incidence. */
PT_KERNEL_FN float pt_bsdf_transmission_factor(const pt_bsdf *bsdf, float cosine) {
    float fresnel = pt_fresnel_dielectric(cosine, bsdf->eta);
    return fresnel < 1.0f ? pt_fma(-bsdf->glass_loss, fresnel, 1.0f) : 0.0f;
}

/* The selection probability of transmission, once a microfacet of rough glass has been sampled. The
 * microfacet's own Fresnel term decides, because from inside many microfacets reflect totally where
 * the mean surface does not. */
PT_KERNEL_FN float pt_bsdf_transmit_probability(const pt_bsdf *bsdf, float cosine) {
    if (bsdf->select_transmit == 0.0f)
        return 0.0f;
    float passed = pt_mean(bsdf->glass_transmission) * pt_bsdf_transmission_factor(bsdf, cosine);
    return (bsdf->select_reflect + bsdf->select_transmit) * passed /
           pt_max(passed + pt_mean(pt_bsdf_reflectance(bsdf, cosine)), 1e-20f);
}

/* Refraction scales radiance by eta squared (Veach 1997, ch. 5). */
PT_KERNEL_FN float pt_bsdf_radiance_scale(const pt_bsdf *bsdf) {
    return bsdf->thin ? 1.0f : pt_square(bsdf->eta);
}

/* The share of the light that passes through in a straight line, as shadow rays do. */
PT_KERNEL_FN pt_vec3 pt_bsdf_pass_through(const pt_bsdf *bsdf, pt_vec3 wo) {
    bool straight = bsdf->select_transmit > 0.0f && bsdf->thin && !pt_bsdf_is_rough(bsdf);
    return straight ? pt_scale(bsdf->glass_transmission, pt_bsdf_transmission_factor(bsdf, wo.z))
                    : pt_splat(0.0f);
}

/* The phase function of Henyey and Greenstein 1941. `cos_back` is the cosine between wi and wo. */
PT_KERNEL_FN pt_bsdf_value pt_phase_eval(const pt_bsdf *bsdf, float cos_back) {
    float g = bsdf->alpha.x, spread = pt_fma(g, pt_fma(2.0f, cos_back, g), 1.0f);
    float density = 0.25f * PT_INV_PI * pt_fma(-g, g, 1.0f) / (spread * sqrtf(spread));
    pt_bsdf_value result = {.value = pt_scale(bsdf->diffuse, density), .pdf = density};
    return result;
}

/* For a wo of (0, 0, 1). */
PT_KERNEL_FN pt_vec3 pt_phase_sample_direction(float g, float u, float v) {
    /* The inverse of the CDF, in a form that stays accurate as g goes to 0. */
    float even = pt_fma(2.0f, u, -1.0f), bent = pt_fma(g, even, 1.0f);
    float cosine = (even + g) / bent +
                   0.5f * g * pt_fma(-g, g, 1.0f) * pt_fma(-even, even, 1.0f) / (bent * bent);
    return pt_cylindrical(pt_safe_sqrt(pt_fma(-cosine, cosine, 1.0f)), v, -cosine);
}

PT_KERNEL_FN pt_sampled_bsdf pt_phase_sample(const pt_bsdf *bsdf, pt_vec3 random) {
    pt_vec3 wi = pt_phase_sample_direction(bsdf->alpha.x, random.x, random.y);
    pt_sampled_bsdf sample = {
        .wi = wi, .weight = bsdf->diffuse, .pdf = pt_phase_eval(bsdf, wi.z).pdf};
    return sample;
}

PT_KERNEL_FN float pt_coat_reflectance(const pt_bsdf *bsdf, float cosine) {
    return bsdf->coat * pt_lerp(PT_COAT_F0, 1.0f, pt_schlick_weight(cosine));
}

/* Adds a rough clearcoat's value and pdf to *result. */
PT_KERNEL_FN void pt_bsdf_eval_coat(const pt_bsdf *bsdf, pt_vec3 wo, pt_vec3 wi,
                                    pt_bsdf_value *result) {
    pt_basis basis = pt_basis_around(bsdf->coat_normal);
    wo = pt_to_local(&basis, wo);
    wi = pt_to_local(&basis, wi);
    if (!(wi.z > 0.0f && wo.z > 0.0f))
        return;
    pt_alpha alpha = pt_ggx_isotropic_alpha(bsdf->coat_alpha);
    pt_vec3 h = pt_normalize(pt_add(wo, wi));
    float density = pt_ggx_density(h, alpha);
    float value =
        pt_coat_reflectance(bsdf, pt_dot(wo, h)) * density * pt_ggx_visibility(wo, wi, alpha);
    result->value = pt_add(result->value, pt_splat(value));
    result->pdf =
        pt_fma(bsdf->select_coat, density * pt_ggx_visible_factor(wo, alpha), result->pdf);
}

/* The sum of the non-delta lobes on the viewer's side. */
PT_KERNEL_FN pt_bsdf_value pt_bsdf_eval_reflection(const pt_bsdf *bsdf, pt_vec3 wo, pt_vec3 wi) {
    float cosine_pdf = pt_max(wi.z, 0.0f) * PT_INV_PI;
    pt_bsdf_value result = {.value = pt_scale(bsdf->diffuse, cosine_pdf), .pdf = cosine_pdf};
    if (bsdf->lambert)
        return result;
    result.pdf *= bsdf->select_diffuse;
    if (bsdf->coat_alpha >= PT_SMOOTH_ALPHA)
        pt_bsdf_eval_coat(bsdf, wo, wi, &result);
    if (!(wi.z > 0.0f))
        return result;
    if (pt_largest(bsdf->sheen) > 0.0f)
        result.value =
            pt_along(result.value, bsdf->sheen, pt_sheen_eval(wo, wi, bsdf->sheen_roughness));
    if (!pt_bsdf_is_rough(bsdf))
        return result;
    pt_vec3 h = pt_normalize(pt_add(wo, wi));
    float density = pt_ggx_density(h, bsdf->alpha);
    result.value = pt_along(result.value, pt_bsdf_reflectance(bsdf, pt_dot(wo, h)),
                            density * pt_ggx_visibility(wo, wi, bsdf->alpha));
    float probability = bsdf->select_reflect + bsdf->select_transmit -
                        pt_bsdf_transmit_probability(bsdf, pt_dot(wo, h));
    result.pdf = pt_fma(pt_max(probability, 0.0f), density * pt_ggx_visible_factor(wo, bsdf->alpha),
                        result.pdf);
    return result;
}

/* The sum of the non-delta lobes on the far side. A solid refracts (Walter et al. 2007). A thin
 * wall transmits the mirror image of its reflection lobe. */
PT_KERNEL_FN pt_bsdf_value pt_bsdf_eval_transmission(const pt_bsdf *bsdf, pt_vec3 wo, pt_vec3 wi) {
    pt_bsdf_value result = {.value = pt_splat(0.0f), .pdf = 0.0f};
    if (!(wi.z < 0.0f))
        return result;
    if (bsdf->select_translucent > 0.0f) {
        result.value =
            pt_scale(bsdf->translucent, -wi.z * PT_INV_PI / pt_bsdf_radiance_scale(bsdf));
        result.pdf = bsdf->select_translucent * -wi.z * PT_INV_PI;
    }
    if (bsdf->select_transmit == 0.0f || !pt_bsdf_is_rough(bsdf))
        return result;
    pt_vec3 h = pt_normalize(bsdf->thin ? pt_v3(wo.x + wi.x, wo.y + wi.y, wo.z - wi.z)
                                        : pt_along(wo, wi, bsdf->eta));
    h = h.z < 0.0f ? pt_negate(h) : h;
    float cos_o = pt_dot(wo, h), cos_i = pt_dot(wi, h), density = pt_ggx_density(h, bsdf->alpha);
    if (!bsdf->thin) {
        if (!(cos_o > 0.0f && cos_i < 0.0f))
            return result;
        /* Replace the Jacobian of a reflection by the Jacobian of a refraction. */
        density *= -4.0f * cos_o * cos_i * pt_bsdf_radiance_scale(bsdf) /
                   pt_square(pt_fma(bsdf->eta, cos_i, cos_o));
    }
    float passed = pt_bsdf_transmission_factor(bsdf, cos_o) / pt_bsdf_radiance_scale(bsdf);
    result.value = pt_along(result.value, bsdf->glass_transmission,
                            passed * density * pt_ggx_visibility(wo, wi, bsdf->alpha));
    result.pdf = pt_fma(pt_bsdf_transmit_probability(bsdf, cos_o),
                        density * pt_ggx_visible_factor(wo, bsdf->alpha), result.pdf);
    return result;
}

/* `crosses` says whether wi is on the far side by the geometric normal, with which the shading
 * normal may disagree. */
PT_KERNEL_FN pt_bsdf_value pt_bsdf_eval(const pt_bsdf *bsdf, pt_vec3 wo, pt_vec3 wi, bool crosses) {
    if (bsdf->phase)
        return pt_phase_eval(bsdf, wi.z);
    if (bsdf->is_hair) {
        pt_vec4 hair = pt_hair_eval(&bsdf->hair, wo, wi);
        pt_bsdf_value result = {.value = pt_xyz(hair), .pdf = hair.w};
        return result;
    }
    return crosses ? pt_bsdf_eval_transmission(bsdf, wo, wi)
                   : pt_bsdf_eval_reflection(bsdf, wo, wi);
}

/* pt_bsdf_sample_coat and pt_bsdf_sample_microfacet set sample->wi. They return true if the sample
 * is complete, because the lobe is a delta lobe or the sample failed. Otherwise the caller
 * evaluates all the lobes for the weight and the pdf. */
PT_KERNEL_FN bool pt_bsdf_sample_coat(const pt_bsdf *bsdf, pt_vec3 wo, pt_vec3 random,
                                      pt_sampled_bsdf *sample) {
    pt_vec3 h = bsdf->coat_normal;
    sample->on_coat = true;
    bool smooth = bsdf->coat_alpha < PT_SMOOTH_ALPHA;
    if (smooth) {
        sample->weight = pt_splat(pt_coat_reflectance(bsdf, pt_dot(wo, h)) / bsdf->select_coat);
    } else {
        pt_basis basis = pt_basis_around(h);
        h = pt_from_local(&basis, pt_ggx_sample_visible(pt_to_local(&basis, wo),
                                                        pt_ggx_isotropic_alpha(bsdf->coat_alpha),
                                                        random.x, random.y));
    }
    sample->wi = pt_reflect(wo, h);
    return smooth || !(pt_dot(sample->wi, bsdf->coat_normal) > 0.0f);
}

PT_KERNEL_FN bool pt_bsdf_sample_microfacet(const pt_bsdf *bsdf, pt_vec3 wo, pt_vec3 random,
                                            pt_sampled_bsdf *sample) {
    bool rough = pt_bsdf_is_rough(bsdf);
    pt_vec3 h = rough ? pt_ggx_sample_visible(wo, bsdf->alpha, random.x, random.y)
                      : pt_v3(0.0f, 0.0f, 1.0f);
    sample->crosses = random.z >= 1.0f - (rough ? pt_bsdf_transmit_probability(bsdf, pt_dot(wo, h))
                                                : bsdf->select_transmit);
    sample->wi = pt_reflect(wo, h);
    if (sample->crosses && bsdf->thin)
        sample->wi.z = -sample->wi.z;
    else if (sample->crosses && !pt_refract(wo, h, bsdf->eta, &sample->wi))
        return true;
    if (!(sample->crosses ? sample->wi.z < 0.0f
                          : sample->wi.z > 0.0f && bsdf->select_reflect > 0.0f))
        return true;
    if (!rough && sample->crosses)
        sample->weight = pt_scale(bsdf->glass_transmission,
                                  pt_bsdf_transmission_factor(bsdf, wo.z) /
                                      (pt_bsdf_radiance_scale(bsdf) * bsdf->select_transmit));
    else if (!rough)
        sample->weight = pt_scale(pt_bsdf_reflectance(bsdf, wo.z), 1.0f / bsdf->select_reflect);
    return !rough;
}

/* Selects a lobe with random.z, and samples its direction with random.x and random.y. */
PT_KERNEL_FN pt_sampled_bsdf pt_bsdf_sample(const pt_bsdf *bsdf, pt_vec3 wo, pt_vec3 random) {
    if (bsdf->phase)
        return pt_phase_sample(bsdf, random);
    pt_sampled_bsdf sample = {.wi = wo};
    float cosine_lobes = bsdf->select_diffuse + bsdf->select_translucent;
    if (bsdf->is_hair) {
        sample.wi = pt_hair_sample_direction(&bsdf->hair, wo, random);
    } else if (bsdf->lambert || random.z < cosine_lobes) {
        sample.crosses = bsdf->select_translucent > 0.0f && random.z >= bsdf->select_diffuse;
        float height = sqrtf(1.0f - random.x);
        sample.wi = pt_cylindrical(sqrtf(random.x), random.y, sample.crosses ? -height : height);
        if (bsdf->lambert) {
            sample.weight = bsdf->diffuse;
            sample.pdf = height * PT_INV_PI;
            return sample;
        }
    } else if (bsdf->select_coat > 0.0f && random.z < cosine_lobes + bsdf->select_coat
                   ? pt_bsdf_sample_coat(bsdf, wo, random, &sample)
                   : pt_bsdf_sample_microfacet(bsdf, wo, random, &sample)) {
        return sample;
    }
    pt_bsdf_value evaluated = pt_bsdf_eval(bsdf, wo, sample.wi, sample.crosses);
    if (evaluated.pdf > 0.0f) {
        sample.weight = pt_scale(evaluated.value, 1.0f / evaluated.pdf);
        sample.pdf = evaluated.pdf;
    }
    return sample;
}
