/* The hair BSDF of Chiang, Bitterli, Tappan and Burley 2016, "A Practical and Controllable Hair and
 * Fur Model for Production Path Tracing". Its lobes are light that is reflected (R), crosses the
 * fibre once (TT) or twice (TRT), and all the rest. Each is an attenuation times a longitudinal and
 * an azimuthal distribution.
 *
 * In the shading frame x runs along the fibre to its tip, and wo lies in the plane of x and z.
 * Azimuths count from z towards y. */
#pragma once

#include "gpu/kernel/closure/microfacet.h"

enum { PT_HAIR_R, PT_HAIR_TT, PT_HAIR_TRT, PT_HAIR_REST, PT_HAIR_LOBES };
/* A smoother lobe would be narrower than floats resolve. */
#define PT_HAIR_LEAST_ROUGHNESS 0.03f

typedef struct {
    pt_vec3 transmittance;      /* Of one crossing. */
    float fresnel;              /* The same at every crossing of a circle. */
    float incidence, refracted; /* The angles to the normal, seen along the fibre. */
    float variance;             /* Of R's longitudinal distribution. */
    float scale;                /* Of the azimuthal logistic distributions. */
    float cuticle_angle;        /* In radians. */
} pt_hair_bsdf;

/* The paper's fit: a mass of hair has the colour exp(-this * sqrt(absorption)), where the
 * absorption is over a fibre's radius. */
PT_KERNEL_FN float pt_hair_color_exponent(float radial_roughness) {
    float b = radial_roughness;
    return 5.969f + b * (-0.215f + b * (2.532f + b * (-10.73f + b * (5.574f + b * 0.245f))));
}

PT_KERNEL_FN pt_vec3 pt_hair_absorption(pt_vec3 color, float radial_roughness) {
    color = pt_max3(color, pt_splat(1e-20f));
    pt_vec3 root = pt_scale(pt_v3(logf(color.x), logf(color.y), logf(color.z)),
                            1.0f / pt_hair_color_exponent(radial_roughness));
    return pt_mul(root, root);
}

/* `offset` is where the ray passes the fibre's axis, in radii along y. */
PT_KERNEL_FN pt_hair_bsdf pt_hair_bsdf_make(pt_vec3 wo, float offset, pt_vec3 color, float ior,
                                            float roughness, float radial_roughness,
                                            float cuticle_angle) {
    offset = pt_clamp(offset, -1.0f, 1.0f);
    float cos_refracted = pt_safe_sqrt(1.0f - pt_square(wo.x / ior));
    float refracted_offset =
        pt_clamp(offset * wo.z / pt_max(ior * cos_refracted, 1e-6f), -1.0f, 1.0f);
    float chord =
        2.0f * pt_safe_sqrt(1.0f - pt_square(refracted_offset)) / pt_max(cos_refracted, 1e-6f);
    float m = pt_max(roughness, PT_HAIR_LEAST_ROUGHNESS),
          n = pt_max(radial_roughness, PT_HAIR_LEAST_ROUGHNESS);
    pt_hair_bsdf hair = {
        .transmittance = pt_beer_lambert(pt_hair_absorption(color, radial_roughness), chord),
        .fresnel = pt_min(pt_fresnel_dielectric(wo.z * pt_safe_sqrt(1.0f - pt_square(offset)), ior),
                          0.9999f),
        .incidence = asinf(offset),
        .refracted = asinf(refracted_offset),
        .variance = pt_square(m * (0.726f + m * 0.812f) + 3.7f * powf(m, 20.0f)),
        .scale = 0.62665707f * (n * (0.265f + n * 1.194f) + 5.372f * powf(n, 22.0f)),
        .cuticle_angle = cuticle_angle};
    return hair;
}

/* The share of the light that a lobe gets. Without absorption the four sum to 1. */
PT_KERNEL_FN pt_vec3 pt_hair_attenuation(const pt_hair_bsdf *hair, int lobe) {
    if (lobe == PT_HAIR_R)
        return pt_splat(hair->fresnel);
    pt_vec3 share = pt_scale(hair->transmittance, pt_square(1.0f - hair->fresnel)),
            again = pt_scale(hair->transmittance, hair->fresnel);
    if (lobe >= PT_HAIR_TRT)
        share = pt_mul(share, again);
    if (lobe == PT_HAIR_REST)
        share = pt_mul(share, pt_v3(again.x / (1.0f - again.x), again.y / (1.0f - again.y),
                                    again.z / (1.0f - again.z)));
    return share;
}

/* Lobes are selected by their mean attenuation, over this. */
PT_KERNEL_FN float pt_hair_albedo(const pt_hair_bsdf *hair) {
    float sum = 1e-20f;
    PT_UNROLL
    for (int lobe = 0; lobe < PT_HAIR_LOBES; lobe++)
        sum += pt_mean(pt_hair_attenuation(hair, lobe));
    return sum;
}

/* Where a lobe is: a cone round the fibre, and an azimuth on it. */
typedef struct {
    float sine, cosine; /* Of the cone's angle to the plane across the fibre. */
    float variance, azimuth;
} pt_hair_lobe;

/* The cuticle's scales send R towards the root, and TT and TRT towards the tip. */
PT_KERNEL_FN pt_hair_lobe pt_hair_lobe_at(const pt_hair_bsdf *hair, pt_vec3 wo, int lobe) {
    float tilts = lobe == PT_HAIR_R     ? 2.0f
                  : lobe == PT_HAIR_TT  ? -1.0f
                  : lobe == PT_HAIR_TRT ? -4.0f
                                        : 0.0f;
    float sine, cosine;
    pt_sincos(tilts * hair->cuticle_angle, &sine, &cosine);
    pt_hair_lobe result = {.sine = -pt_fma(wo.x, cosine, wo.z * sine),
                           .cosine = fabsf(pt_fma(wo.z, cosine, -wo.x * sine)),
                           .variance = hair->variance * (lobe == PT_HAIR_R    ? 1.0f
                                                         : lobe == PT_HAIR_TT ? 0.25f
                                                                              : 4.0f),
                           .azimuth = 2.0f * hair->incidence +
                                      (float)lobe * (PT_PI - 2.0f * hair->refracted)};
    return result;
}

/* exp(-x) times the modified Bessel function I0, by Abramowitz and Stegun's 9.8.1 and 9.8.2. */
PT_KERNEL_FN float pt_scaled_bessel_i0(float x) {
    if (x < 3.75f) {
        float t = pt_square(x * (1.0f / 3.75f));
        float high = 1.2067492f + t * (0.2659732f + t * (0.0360768f + t * 0.0045813f));
        return expf(-x) * (1.0f + t * (3.5156229f + t * (3.0899424f + t * high)));
    }
    float t = 3.75f / x;
    float high =
        0.00916281f + t * (-0.02057706f + t * (0.02635537f + t * (-0.01647633f + t * 0.00392377f)));
    return pt_rsqrt(x) *
           (0.39894228f + t * (0.01328592f + t * (0.00225319f + t * (-0.00157565f + t * high))));
}

/* The distribution of d'Eon et al. 2011, per unit of `sine`, in a form that cannot overflow. */
PT_KERNEL_FN float pt_hair_longitudinal(const pt_hair_lobe *lobe, float sine, float cosine) {
    float sharpness = 1.0f / lobe->variance;
    float chord_sq = pt_square(sine - lobe->sine) + pt_square(cosine - lobe->cosine);
    return sharpness * expf(-0.5f * sharpness * chord_sq) *
           pt_scaled_bessel_i0(sharpness * cosine * lobe->cosine) /
           (1.0f - expf(-2.0f * sharpness));
}

/* The share of a logistic distribution that lies more than half a turn to one side. */
PT_KERNEL_FN float pt_hair_azimuthal_tail(const pt_hair_bsdf *hair) {
    float odds = expf(-PT_PI / hair->scale);
    return odds / (1.0f + odds);
}

/* The BSDF times the cosine of wi, with the pdf in w. */
PT_KERNEL_FN pt_vec4 pt_hair_eval(const pt_hair_bsdf *hair, pt_vec3 wo, pt_vec3 wi) {
    float cosine = sqrtf(pt_fma(wi.y, wi.y, wi.z * wi.z)), azimuth = atan2f(wi.y, wi.z);
    float height = 1.0f / (hair->scale * (1.0f - 2.0f * pt_hair_azimuthal_tail(hair)));
    pt_vec3 value = pt_splat(0.0f);
    PT_UNROLL
    for (int i = 0; i < PT_HAIR_LOBES; i++) {
        pt_hair_lobe lobe = pt_hair_lobe_at(hair, wo, i);
        float turns = (azimuth - lobe.azimuth) * (0.5f * PT_INV_PI);
        float odds = expf(fabsf(turns - rintf(turns)) * (-2.0f * PT_PI / hair->scale));
        float azimuthal =
            i == PT_HAIR_REST ? 0.5f * PT_INV_PI : height * odds / pt_square(1.0f + odds);
        value = pt_along(value, pt_hair_attenuation(hair, i),
                         azimuthal * pt_hair_longitudinal(&lobe, wi.x, cosine));
    }
    return pt_v4(value.x, value.y, value.z, pt_mean(value) / pt_hair_albedo(hair));
}

/* random.z selects the lobe and then the azimuth. */
PT_KERNEL_FN pt_vec3 pt_hair_sample_direction(const pt_hair_bsdf *hair, pt_vec3 wo,
                                              pt_vec3 random) {
    int chosen = PT_HAIR_R;
    float left = random.z * pt_hair_albedo(hair), u = 0.5f;
    PT_UNROLL
    for (int i = 0; i < PT_HAIR_LOBES; i++) {
        float share = pt_mean(pt_hair_attenuation(hair, i));
        if (left >= 0.0f && share > 0.0f) {
            chosen = i;
            u = pt_clamp(left / share, 0x1p-24f, 1.0f - 0x1p-24f);
        }
        left -= share;
    }
    pt_hair_lobe lobe = pt_hair_lobe_at(hair, wo, chosen);
    /* A von Mises-Fisher direction round one line of the cone. */
    float drop = -lobe.variance * logf(pt_lerp(1.0f, expf(-2.0f / lobe.variance), random.x));
    pt_vec3 near = pt_cylindrical(pt_safe_sqrt(drop * (2.0f - drop)), random.y, 1.0f - drop);
    float sine = pt_clamp(pt_fma(near.z, lobe.sine, near.x * lobe.cosine), -1.0f, 1.0f);
    float tail = pt_hair_azimuthal_tail(hair), below = pt_lerp(tail, 1.0f - tail, u);
    float turns =
        chosen == PT_HAIR_REST
            ? u
            : pt_fma(hair->scale, logf(below / (1.0f - below)), lobe.azimuth) * (0.5f * PT_INV_PI);
    pt_vec3 round =
        pt_cylindrical(pt_safe_sqrt(1.0f - sine * sine), turns - rintf(turns) + 0.5f, sine);
    return pt_v3(sine, round.y, round.x);
}
