/* glTF's metallic-roughness material, with its specular, ior and transmission extensions.
 * Directions are local and point away from the surface: wo to the viewer, with wo.z > 0. */
#pragma once

#include "gpu/kernel/microfacet.h"

/* Below this alpha a lobe is a perfect mirror. */
#define PT_SMOOTH_ALPHA 5e-4f

typedef struct {
    pt_vec3 color;
    float metallic, roughness, specular, ior, transmission;
    bool thin, front;
} pt_bsdf_inputs;

typedef struct {
    pt_vec3 color;
    bool lambert; /* If set, nothing below is. */
    bool thin;
    float metal, plastic, glass; /* The mix; they sum to 1. */
    float specular, f0, alpha;
    float eta;     /* The index beyond the surface over the index on the viewer's side. */
    float diffuse; /* The diffuse lobe's weight, with the light lost on the way out. */
    float pick_diffuse, pick_reflect, pick_transmit;
} pt_bsdf;

typedef struct {
    pt_vec3 value; /* With the cosine of wi. */
    float pdf;     /* For each unit of solid angle. */
} pt_bsdf_value;

typedef struct {
    pt_vec3 wi;
    pt_vec3 weight; /* Value over density; zero if there is no sample. */
    float pdf;      /* 0 for a mirror direction. */
} pt_bsdf_sample;

PT_KERNEL_FN pt_bsdf pt_lambert_bsdf(pt_vec3 color) {
    pt_bsdf bsdf = {color, true, false, 0.0f, 0.0f, 0.0f, 0.0f,
                    0.0f,  0.0f, 0.0f,  0.0f, 1.0f, 0.0f, 0.0f};
    return bsdf;
}

PT_KERNEL_FN float pt_plastic_fresnel(const pt_bsdf *bsdf, float cosine) {
    return bsdf->specular * pt_lerp(bsdf->f0, 1.0f, pt_schlick_weight(cosine));
}

PT_KERNEL_FN float pt_glass_fresnel(const pt_bsdf *bsdf, float cosine) {
    float reflected = pt_fresnel_dielectric(cosine, bsdf->eta);
    return reflected < 1.0f ? bsdf->specular * reflected : 1.0f;
}

/* What a facet reflects of light that meets it at this cosine. */
PT_KERNEL_FN pt_vec3 pt_reflectance(const pt_bsdf *bsdf, float cosine) {
    float clear = bsdf->plastic * pt_plastic_fresnel(bsdf, cosine);
    if (bsdf->glass > 0.0f)
        clear = pt_fma(bsdf->glass, pt_glass_fresnel(bsdf, cosine), clear);
    return pt_along(pt_splat(clear),
                    pt_lerp3(bsdf->color, pt_splat(1.0f), pt_schlick_weight(cosine)), bsdf->metal);
}

PT_KERNEL_FN pt_bsdf pt_layered_bsdf(const pt_bsdf_inputs *in, pt_vec3 wo) {
    pt_bsdf bsdf;
    bsdf.color = in->color;
    bsdf.lambert = false;
    bsdf.metal = in->metallic;
    bsdf.glass = (1.0f - in->metallic) * in->transmission;
    bsdf.plastic = (1.0f - in->metallic) * (1.0f - in->transmission);
    bsdf.specular = in->specular;
    bsdf.f0 = pt_square((in->ior - 1.0f) / (in->ior + 1.0f));
    bsdf.alpha = pt_square(in->roughness);
    /* With no change of index there is no refraction, and its half vector would not exist. */
    bsdf.thin = in->thin || fabsf(in->ior - 1.0f) < 1e-3f;
    bsdf.eta = in->front || bsdf.thin ? in->ior : 1.0f / in->ior;
    /* The diffuse base gets what the coating lets in and out again, over the coating's mean
     * transmittance: reciprocal, and with the mirror lobe it sums to 1 for white. */
    float mean_fresnel = bsdf.specular * pt_lerp(bsdf.f0, 1.0f, 1.0f / 21.0f);
    float let_out = bsdf.plastic * (1.0f - pt_plastic_fresnel(&bsdf, wo.z));
    bsdf.diffuse = let_out / (1.0f - mean_fresnel);

    float brightness = pt_mean(in->color);
    float diffuse = let_out * brightness;
    float reflect = pt_mean(pt_reflectance(&bsdf, wo.z));
    float transmit = 0.0f;
    if (bsdf.glass > 0.0f) {
        /* Rough facets reflect and transmit where the mean surface does not. */
        float least = bsdf.alpha < PT_SMOOTH_ALPHA ? 0.0f : 0.1f;
        transmit = bsdf.glass * brightness * pt_max(1.0f - pt_glass_fresnel(&bsdf, wo.z), least);
        reflect = pt_max(reflect, least * bsdf.glass);
    }
    if (bsdf.metal > 0.0f || bsdf.specular > 0.0f)
        reflect = pt_max(reflect, pt_fma(0.1f, diffuse, 1e-6f));
    float scale = 1.0f / pt_max(diffuse + reflect + transmit, 1e-20f);
    bsdf.pick_diffuse = diffuse * scale;
    bsdf.pick_reflect = reflect * scale;
    bsdf.pick_transmit = transmit * scale;
    return bsdf;
}

/* Whether a direction chosen by a light can carry anything. */
PT_KERNEL_FN bool pt_bsdf_is_spread(const pt_bsdf *bsdf) {
    if (bsdf->lambert)
        return pt_largest(bsdf->color) > 0.0f;
    return bsdf->pick_diffuse > 0.0f || bsdf->alpha >= PT_SMOOTH_ALPHA;
}

PT_KERNEL_FN pt_bsdf_value pt_eval_reflection(const pt_bsdf *bsdf, pt_vec3 wo, pt_vec3 wi) {
    float cosine_pdf = wi.z * PT_INV_PI;
    pt_bsdf_value result = {pt_scale(bsdf->color, cosine_pdf), cosine_pdf};
    if (bsdf->lambert)
        return result;
    result.value = pt_scale(result.value, bsdf->diffuse * (1.0f - pt_plastic_fresnel(bsdf, wi.z)));
    result.pdf *= bsdf->pick_diffuse;
    if (bsdf->alpha < PT_SMOOTH_ALPHA)
        return result;
    pt_vec3 h = pt_normalize(pt_add(wo, wi));
    float density = pt_ggx_density(h, bsdf->alpha);
    result.value = pt_along(result.value, pt_reflectance(bsdf, pt_dot(wo, h)),
                            density * pt_ggx_visibility(wo.z, wi.z, bsdf->alpha) * wi.z);
    result.pdf =
        pt_fma(bsdf->pick_reflect, density * pt_ggx_visible_factor(wo.z, bsdf->alpha), result.pdf);
    return result;
}

/* A solid refracts (Walter et al. 2007). A thin wall passes on the mirror image of a reflection. */
PT_KERNEL_FN pt_bsdf_value pt_eval_transmission(const pt_bsdf *bsdf, pt_vec3 wo, pt_vec3 wi) {
    pt_bsdf_value result = {pt_splat(0.0f), 0.0f};
    if (bsdf->lambert || bsdf->pick_transmit == 0.0f || bsdf->alpha < PT_SMOOTH_ALPHA)
        return result;
    pt_vec3 h = pt_normalize(bsdf->thin ? pt_v3(wo.x + wi.x, wo.y + wi.y, wo.z - wi.z)
                                        : pt_along(wo, wi, bsdf->eta));
    h = h.z < 0.0f ? pt_negate(h) : h;
    float cos_o = pt_dot(wo, h), cos_i = pt_dot(wi, h);
    float density = pt_ggx_density(h, bsdf->alpha), compression = 1.0f;
    if (!bsdf->thin) {
        if (!(cos_o > 0.0f && cos_i < 0.0f))
            return result;
        compression = pt_square(bsdf->eta);
        /* From the change of variables of a reflection to that of a refraction. */
        density *= -4.0f * cos_o * cos_i * compression / pt_square(pt_fma(bsdf->eta, cos_i, cos_o));
    }
    float passed = bsdf->glass * (1.0f - pt_glass_fresnel(bsdf, cos_o)) / compression;
    result.value = pt_scale(bsdf->color,
                            passed * density * pt_ggx_visibility(wo.z, -wi.z, bsdf->alpha) * -wi.z);
    result.pdf = bsdf->pick_transmit * density * pt_ggx_visible_factor(wo.z, bsdf->alpha);
    return result;
}

PT_KERNEL_FN pt_bsdf_value pt_bsdf_eval(const pt_bsdf *bsdf, pt_vec3 wo, pt_vec3 wi) {
    return wi.z > 0.0f ? pt_eval_reflection(bsdf, wo, wi) : pt_eval_transmission(bsdf, wo, wi);
}

/* `random`: x and y choose the direction, z the lobe. */
PT_KERNEL_FN pt_bsdf_sample pt_bsdf_draw(const pt_bsdf *bsdf, pt_vec3 wo, pt_vec3 random) {
    pt_bsdf_sample sample = {wo, pt_splat(0.0f), 0.0f};
    if (bsdf->lambert || random.z < bsdf->pick_diffuse) {
        sample.wi = pt_cylindrical(sqrtf(random.x), random.y, sqrtf(1.0f - random.x));
        if (bsdf->lambert) {
            sample.weight = bsdf->color;
            sample.pdf = sample.wi.z * PT_INV_PI;
            return sample;
        }
    } else {
        bool smooth = bsdf->alpha < PT_SMOOTH_ALPHA;
        bool transmit = random.z >= 1.0f - bsdf->pick_transmit;
        pt_vec3 h = smooth ? pt_v3(0.0f, 0.0f, 1.0f)
                           : pt_ggx_sample_visible(wo, bsdf->alpha, random.x, random.y);
        sample.wi = pt_reflect(wo, h);
        if (transmit && bsdf->thin) {
            sample.wi.z = -sample.wi.z;
        } else if (transmit) {
            float cosine = pt_dot(wo, h), cos_sq = pt_refracted_cos_sq(cosine, bsdf->eta);
            if (cos_sq <= 0.0f)
                return sample;
            sample.wi =
                pt_along(pt_scale(wo, -1.0f / bsdf->eta), h, cosine / bsdf->eta - sqrtf(cos_sq));
        }
        if (!(transmit ? sample.wi.z < 0.0f : sample.wi.z > 0.0f && bsdf->pick_reflect > 0.0f))
            return sample;
        if (smooth && transmit) {
            float passed = bsdf->glass * (1.0f - pt_glass_fresnel(bsdf, wo.z));
            float compression = bsdf->thin ? 1.0f : pt_square(bsdf->eta);
            sample.weight = pt_scale(bsdf->color, passed / (compression * bsdf->pick_transmit));
        } else if (smooth) {
            sample.weight = pt_scale(pt_reflectance(bsdf, wo.z), 1.0f / bsdf->pick_reflect);
        }
        if (smooth)
            return sample;
    }
    pt_bsdf_value drawn = pt_bsdf_eval(bsdf, wo, sample.wi);
    if (drawn.pdf > 0.0f) {
        sample.weight = pt_scale(drawn.value, 1.0f / drawn.pdf);
        sample.pdf = drawn.pdf;
    }
    return sample;
}
