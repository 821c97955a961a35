/* From glTF's material to the lobes of a pt_bsdf. The layers are, from the top: clearcoat, sheen,
 * and a mix of metal, glass and plastic (a specular lobe over a diffuse base). Each layer passes
 * down what its albedo towards the viewer leaves, so that no material gains energy and a white
 * material loses none. */
#pragma once

#include "gpu/kernel/closure/albedo.h"
#include "gpu/kernel/closure/bsdf.h"
#include "gpu/kernel/closure/thin_film.h"

/* A material's values at a point. */
typedef struct {
    pt_vec3 color;
    float metallic, roughness, specular, transmission;
    float ior; /* The material's own index of refraction. */
    float eta; /* The relative index at a solid's boundary; 0 for a thin wall. */
    bool single_scattering;
    bool is_rich; /* If false, `rich` and coat_normal are not read. */
    /* With the maps applied. thin_film_max_nm is the thickness at this point. */
    pt_rich_material rich;
    pt_vec3 coat_normal;
} pt_bsdf_inputs;

/* The two ends of Schlick's Fresnel curve. */
typedef struct {
    pt_vec3 f0, f90;
} pt_schlick;

/* The factor on a microfacet lobe that makes up for its multiple scattering. Each further bounce is
 * tinted by the mean Fresnel term again. */
PT_KERNEL_FN float pt_multiscatter_gain(float mean_fresnel, const pt_microfacet_albedo *albedo) {
    float again = mean_fresnel * albedo->mean / pt_fma(-mean_fresnel, 1.0f - albedo->mean, 1.0f);
    return pt_fma(again, 1.0f / albedo->mirror - 1.0f, 1.0f);
}

/* Scales F0 and F90 to include multiple scattering. The mean of Schlick's weight is 1 / 21. */
PT_KERNEL_FN pt_schlick pt_multiscatter_compensate(pt_schlick microfacets,
                                                   const pt_microfacet_albedo *albedo) {
    pt_vec3 mean = pt_lerp3(microfacets.f0, microfacets.f90, 1.0f / 21.0f);
    pt_vec3 gain = pt_v3(pt_multiscatter_gain(mean.x, albedo), pt_multiscatter_gain(mean.y, albedo),
                         pt_multiscatter_gain(mean.z, albedo));
    pt_schlick result = {.f0 = pt_mul(microfacets.f0, gain), .f90 = pt_mul(microfacets.f90, gain)};
    return result;
}

PT_KERNEL_FN pt_vec3 pt_schlick_albedo(pt_vec3 f0, pt_vec3 f90,
                                       const pt_microfacet_albedo *albedo) {
    return pt_along(pt_scale(f0, albedo->mirror - albedo->schlick), f90, albedo->schlick);
}

/* What the layers share while a pt_bsdf is built. */
typedef struct {
    const pt_shading_tables *tables;
    const pt_bsdf_inputs *in;
    float cosine; /* Of wo. */
    pt_microfacet_albedo albedo;
    float thin_film; /* The weight of the iridescence. */
    pt_vec3 tint;    /* Of a non-metal's reflection. */
} pt_layering;

/* The iridescent reflectance over a base with this F0. The viewer's angle to the mean surface
 * stands in for the angle to each microfacet. */
PT_KERNEL_FN pt_vec3 pt_layer_thin_film(const pt_layering *layering, pt_vec3 base) {
    return pt_thin_film_reflectance(layering->tables, base, layering->in->rich.thin_film_ior,
                                    layering->in->rich.thin_film_max_nm, layering->cosine);
}

/* Adds a Schlick reflection to the microfacet lobe. Returns that reflection's albedo, without
 * `weight`. */
PT_KERNEL_FN pt_vec3 pt_layer_add_microfacets(const pt_layering *layering, pt_schlick microfacets,
                                              float weight, pt_bsdf *bsdf) {
    if (layering->thin_film > 0.0f) {
        pt_vec3 thin_film = pt_layer_thin_film(layering, microfacets.f0);
        microfacets.f0 = pt_lerp3(microfacets.f0, thin_film, layering->thin_film);
        microfacets.f90 = pt_lerp3(microfacets.f90, thin_film, layering->thin_film);
    }
    if (!layering->in->single_scattering)
        microfacets = pt_multiscatter_compensate(microfacets, &layering->albedo);
    bsdf->f0 = pt_along(bsdf->f0, microfacets.f0, weight);
    bsdf->f90 = pt_along(bsdf->f90, microfacets.f90, weight);
    return pt_schlick_albedo(microfacets.f0, microfacets.f90, &layering->albedo);
}

PT_KERNEL_FN pt_vec3 pt_layer_dielectric_f0(const pt_layering *layering, float eta) {
    return pt_scale(pt_min3(pt_scale(layering->tint, pt_fresnel_f0(eta)), pt_splat(1.0f)),
                    layering->in->specular);
}

PT_KERNEL_FN void pt_layer_add_plastic(const pt_layering *layering, float weight, pt_bsdf *bsdf) {
    const pt_bsdf_inputs *in = layering->in;
    pt_schlick microfacets = {.f0 = pt_layer_dielectric_f0(layering, in->ior),
                              .f90 = pt_splat(in->specular)};
    float remaining =
        weight *
        pt_max(1.0f - pt_largest(pt_layer_add_microfacets(layering, microfacets, weight, bsdf)),
               0.0f);
    if (in->is_rich) {
        bsdf->translucent =
            pt_scale(in->rich.translucency_color, remaining * in->rich.translucency);
        remaining *= 1.0f - in->rich.translucency;
    }
    bsdf->diffuse = pt_scale(in->color, remaining);
}

PT_KERNEL_FN void pt_layer_add_glass(const pt_layering *layering, float weight, pt_bsdf *bsdf) {
    const pt_bsdf_inputs *in = layering->in;
    pt_vec3 tint = pt_scale(pt_min3(layering->tint, pt_splat(1.0f)), in->specular),
            thin_film = pt_splat(0.0f);
    float film_share = bsdf->eta >= 1.0f ? layering->thin_film : 0.0f, strength = pt_largest(tint);
    if (film_share > 0.0f)
        thin_film = pt_layer_thin_film(layering, pt_layer_dielectric_f0(layering, bsdf->eta));
    if (pt_bsdf_is_rough(bsdf) && !in->single_scattering) {
        float total = layering->albedo.mirror;
        if (!bsdf->thin) {
            pt_vec4 albedo =
                pt_glass_albedo(layering->tables, layering->cosine, in->roughness, bsdf->eta);
            total = pt_lerp(pt_lerp(albedo.y, albedo.x, strength),
                            pt_lerp(albedo.y, total, pt_largest(thin_film)), film_share);
        }
        weight /= pt_max(total, 0.02f);
    }
    float passed = pt_fma(-film_share, pt_largest(thin_film), 1.0f);
    bsdf->glass = weight;
    bsdf->glass_tint = pt_scale(tint, weight * (1.0f - film_share));
    bsdf->glass_loss = strength * (1.0f - film_share) / pt_max(passed, 1e-20f);
    bsdf->glass_transmission = pt_scale(in->color, weight * passed);
    bsdf->f0 = pt_along(bsdf->f0, thin_film, weight * film_share);
    bsdf->f90 = pt_along(bsdf->f90, thin_film, weight * film_share);
}

/* Returns the clearcoat's albedo, and sets *weight to the factor on the clearcoat's Fresnel term.
 */
PT_KERNEL_FN float pt_coat_albedo(const pt_shading_tables *tables, const pt_rich_material *rich,
                                  float cosine, float *weight) {
    pt_microfacet_albedo albedo = pt_microfacet_albedo_at(tables, cosine, rich->coat_roughness);
    *weight = rich->coat * pt_multiscatter_gain(pt_lerp(PT_COAT_F0, 1.0f, 1.0f / 21.0f), &albedo);
    return *weight * pt_lerp(albedo.schlick, albedo.mirror, PT_COAT_F0);
}

/* Returns the share of the light that the clearcoat and sheen leave for the base. Their albedos
 * wait in select_coat and select_diffuse for pt_layer_set_probabilities. */
PT_KERNEL_FN float pt_layer_add_coat_and_sheen(const pt_layering *layering, pt_vec3 wo,
                                               pt_bsdf *bsdf) {
    const pt_rich_material *rich = &layering->in->rich;
    float remaining = 1.0f;
    if (rich->coat > 0.0f) {
        bsdf->coat_normal = layering->in->coat_normal;
        bsdf->coat_alpha = pt_square(rich->coat_roughness);
        bsdf->select_coat =
            pt_coat_albedo(layering->tables, rich,
                           pt_clamp(pt_dot(wo, bsdf->coat_normal), 1e-6f, 1.0f), &bsdf->coat);
        remaining -= bsdf->select_coat;
    }
    if (pt_largest(rich->sheen) > 0.0f) {
        /* The sheen lobe's own albedo exceeds 1 at grazing angles. */
        float albedo = pt_sheen_albedo(layering->tables, wo.z, rich->sheen_roughness),
              scale = 1.0f / pt_max(albedo, 1.0f);
        bsdf->sheen = pt_scale(rich->sheen, remaining * scale);
        bsdf->sheen_roughness = rich->sheen_roughness;
        bsdf->select_diffuse = pt_mean(bsdf->sheen) * albedo;
        remaining *= pt_fma(-pt_largest(rich->sheen), albedo * scale, 1.0f);
    }
    return pt_max(remaining, 0.0f);
}

/* Sets the selection probabilities, roughly in proportion to each lobe's albedo. */
PT_KERNEL_FN void pt_layer_set_probabilities(const pt_layering *layering, pt_bsdf *bsdf) {
    float diffuse = bsdf->select_diffuse + pt_mean(bsdf->diffuse),
          translucent = pt_mean(bsdf->translucent);
    float reflect = pt_mean(pt_schlick_albedo(bsdf->f0, bsdf->f90, &layering->albedo)),
          transmit = 0.0f;
    if (bsdf->glass > 0.0f) {
        /* Rough microfacets reflect and transmit even where the mean surface does not. */
        float least = pt_bsdf_is_rough(bsdf) ? 0.1f : 0.0f;
        transmit = pt_mean(bsdf->glass_transmission) *
                   pt_max(pt_bsdf_transmission_factor(bsdf, layering->cosine), least);
        reflect = pt_max(pt_mean(pt_bsdf_reflectance(bsdf, layering->cosine)), least * bsdf->glass);
    }
    /* A specular lobe of low albedo may still reflect a bright light, so it gets a floor. */
    if (reflect > 0.0f)
        reflect = pt_max(reflect, 0.1f * diffuse);
    float coat = bsdf->coat > 0.0f
                     ? pt_max(bsdf->select_coat, 0.1f * bsdf->coat * (diffuse + reflect))
                     : 0.0f;
    float scale = 1.0f / pt_max(diffuse + translucent + coat + reflect + transmit, 1e-20f);
    bsdf->select_diffuse = diffuse * scale;
    bsdf->select_translucent = translucent > 0.0f ? translucent * scale : 0.0f;
    bsdf->select_coat = coat > 0.0f ? coat * scale : 0.0f;
    bsdf->select_reflect = reflect * scale;
    bsdf->select_transmit = transmit * scale;
}

/* Builds the BSDF for a viewer at wo. An anisotropic lobe is stretched along x. */
PT_KERNEL_FN pt_bsdf pt_bsdf_layered(const pt_shading_tables *tables, const pt_bsdf_inputs *in,
                                     pt_vec3 wo) {
    pt_bsdf bsdf = pt_bsdf_lambert(pt_splat(0.0f));
    bsdf.lambert = false;
    bsdf.select_diffuse = 0.0f;
    float glass = (1.0f - in->metallic) * in->transmission;
    float plastic = (1.0f - in->metallic) * (1.0f - in->transmission);
    /* Between equal indices nothing refracts, so roughness has no effect and no half vector exists.
     */
    bool matched = fabsf(in->eta - 1.0f) < 1e-3f;
    float roughness =
        matched && in->transmission == 1.0f && in->metallic == 0.0f ? 0.0f : in->roughness;
    bsdf.thin = matched || in->eta == 0.0f;
    bsdf.eta = matched ? 1.0f : bsdf.thin ? in->ior : in->eta;

    pt_layering layering = {.tables = tables,
                            .in = in,
                            .cosine = pt_min(wo.z, 1.0f),
                            .albedo = {.mirror = 1.0f, .schlick = 0.0f, .mean = 1.0f},
                            .thin_film = in->is_rich ? in->rich.thin_film : 0.0f,
                            .tint = in->is_rich ? in->rich.specular_color : pt_splat(1.0f)};
    if (in->is_rich && in->rich.anisotropy > 0.0f && glass == 0.0f) {
        bsdf.alpha = pt_ggx_anisotropic_alpha(roughness, in->rich.anisotropy);
        layering.albedo = pt_anisotropic_albedo_at(tables, wo, roughness, in->rich.anisotropy);
    } else {
        bsdf.alpha = pt_ggx_isotropic_alpha(pt_square(roughness));
        layering.albedo = pt_microfacet_albedo_at(tables, layering.cosine, roughness);
    }
    float remaining = in->is_rich ? pt_layer_add_coat_and_sheen(&layering, wo, &bsdf) : 1.0f;
    if (in->metallic > 0.0f) {
        pt_schlick metal = {.f0 = in->color, .f90 = pt_splat(1.0f)};
        pt_layer_add_microfacets(&layering, metal, remaining * in->metallic, &bsdf);
    }
    if (plastic > 0.0f)
        pt_layer_add_plastic(&layering, remaining * plastic, &bsdf);
    if (glass > 0.0f)
        pt_layer_add_glass(&layering, remaining * glass, &bsdf);
    pt_layer_set_probabilities(&layering, &bsdf);
    return bsdf;
}
