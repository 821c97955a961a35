/* From glTF's material to lobes. From the top: clearcoat, sheen, and a mix of metal, glass and a
 * coated diffuse base. Each layer passes on what its albedo towards the viewer leaves, so that no
 * material gains energy and a white one loses none. */
#pragma once

#include "gpu/kernel/closure/bsdf.h"
#include "gpu/kernel/closure/thin_film.h"

/* A material's values at a point. */
typedef struct {
    pt_vec3 color;
    float metallic, roughness, specular, transmission;
    float ior; /* The material's own. */
    float eta; /* Of a solid's boundary; 0 for a thin wall. */
    bool single_scattering;
    bool rich;             /* If not set, the rest is not read. */
    pt_rich_material more; /* The film's thickness is thickest_film. */
    pt_vec3 coat_normal;
} pt_bsdf_inputs;

/* Facets that reflect by Schlick's curve. */
typedef struct {
    pt_vec3 f0, f90;
} pt_schlick;

PT_KERNEL_FN float pt_multiscatter_gain(float mean_fresnel, const pt_microfacet_albedo *albedo) {
    float again = mean_fresnel * albedo->mean / pt_fma(-mean_fresnel, 1.0f - albedo->mean, 1.0f);
    return pt_fma(again, 1.0f / albedo->mirror - 1.0f, 1.0f);
}

/* Adds the light that bounces more than once, tinted again at each bounce. */
PT_KERNEL_FN pt_schlick pt_multiscatter_compensate(pt_schlick microfacets,
                                                   const pt_microfacet_albedo *albedo) {
    pt_vec3 mean = pt_lerp3(microfacets.f0, microfacets.f90, 1.0f / 21.0f);
    pt_vec3 gain = pt_v3(pt_multiscatter_gain(mean.x, albedo), pt_multiscatter_gain(mean.y, albedo),
                         pt_multiscatter_gain(mean.z, albedo));
    pt_schlick result = {pt_mul(microfacets.f0, gain), pt_mul(microfacets.f90, gain)};
    return result;
}

PT_KERNEL_FN pt_vec3 pt_schlick_albedo(pt_vec3 f0, pt_vec3 f90,
                                       const pt_microfacet_albedo *albedo) {
    return pt_along(pt_scale(f0, albedo->mirror - albedo->schlick), f90, albedo->schlick);
}

/* What is worked out on the way to a pt_bsdf. */
typedef struct {
    const pt_shading_tables *tables;
    const pt_bsdf_inputs *in;
    float cosine;
    pt_microfacet_albedo albedo;
    float film;
    pt_vec3 tint; /* Of a non-metal's reflection. */
} pt_layering;

/* A film's colour is that at the viewer's angle to the surface, for all facets. */
PT_KERNEL_FN pt_vec3 pt_layer_thin_film(const pt_layering *l, pt_vec3 base) {
    return pt_thin_film_reflectance(l->tables, base, l->in->more.film_ior,
                                    l->in->more.thickest_film, l->cosine);
}

/* Returns the albedo that the facets have alone. */
PT_KERNEL_FN pt_vec3 pt_layer_add_microfacets(const pt_layering *l, pt_schlick microfacets,
                                              float weight, pt_bsdf *bsdf) {
    if (l->film > 0.0f) {
        pt_vec3 film = pt_layer_thin_film(l, microfacets.f0);
        microfacets.f0 = pt_lerp3(microfacets.f0, film, l->film);
        microfacets.f90 = pt_lerp3(microfacets.f90, film, l->film);
    }
    if (!l->in->single_scattering)
        microfacets = pt_multiscatter_compensate(microfacets, &l->albedo);
    bsdf->f0 = pt_along(bsdf->f0, microfacets.f0, weight);
    bsdf->f90 = pt_along(bsdf->f90, microfacets.f90, weight);
    return pt_schlick_albedo(microfacets.f0, microfacets.f90, &l->albedo);
}

PT_KERNEL_FN pt_vec3 pt_layer_dielectric_f0(const pt_layering *l, float eta) {
    return pt_scale(pt_min3(pt_scale(l->tint, pt_fresnel_f0(eta)), pt_splat(1.0f)),
                    l->in->specular);
}

PT_KERNEL_FN void pt_layer_add_plastic(const pt_layering *l, float weight, pt_bsdf *bsdf) {
    const pt_bsdf_inputs *in = l->in;
    pt_schlick microfacets = {pt_layer_dielectric_f0(l, in->ior), pt_splat(in->specular)};
    float left =
        weight *
        pt_max(1.0f - pt_largest(pt_layer_add_microfacets(l, microfacets, weight, bsdf)), 0.0f);
    if (in->rich) {
        bsdf->translucent = pt_scale(in->more.translucency_color, left * in->more.translucency);
        left *= 1.0f - in->more.translucency;
    }
    bsdf->diffuse = pt_scale(in->color, left);
}

PT_KERNEL_FN void pt_layer_add_glass(const pt_layering *l, float weight, pt_bsdf *bsdf) {
    const pt_bsdf_inputs *in = l->in;
    pt_vec3 tint = pt_scale(pt_min3(l->tint, pt_splat(1.0f)), in->specular), film = pt_splat(0.0f);
    float film_share = bsdf->eta >= 1.0f ? l->film : 0.0f, strength = pt_largest(tint);
    if (film_share > 0.0f)
        film = pt_layer_thin_film(l, pt_layer_dielectric_f0(l, bsdf->eta));
    if (pt_bsdf_is_rough(bsdf) && !in->single_scattering) {
        float total = l->albedo.mirror;
        if (!bsdf->thin) {
            pt_vec4 albedo = pt_glass_albedo(l->tables, l->cosine, in->roughness, bsdf->eta);
            total = pt_lerp(pt_lerp(albedo.y, albedo.x, strength),
                            pt_lerp(albedo.y, total, pt_largest(film)), film_share);
        }
        weight /= pt_max(total, 0.02f);
    }
    float passed = pt_fma(-film_share, pt_largest(film), 1.0f);
    bsdf->glass = weight;
    bsdf->glass_tint = pt_scale(tint, weight * (1.0f - film_share));
    bsdf->glass_loss = strength * (1.0f - film_share) / pt_max(passed, 1e-20f);
    bsdf->clear = pt_scale(in->color, weight * passed);
    bsdf->f0 = pt_along(bsdf->f0, film, weight * film_share);
    bsdf->f90 = pt_along(bsdf->f90, film, weight * film_share);
}

/* The clearcoat's albedo; and in *weight, the factor on its Fresnel term. */
PT_KERNEL_FN float pt_coat_albedo(const pt_shading_tables *tables, const pt_rich_material *more,
                                  float cosine, float *weight) {
    pt_microfacet_albedo albedo = pt_microfacet_albedo_at(tables, cosine, more->coat_roughness);
    *weight = more->coat * pt_multiscatter_gain(pt_lerp(PT_COAT_F0, 1.0f, 1.0f / 21.0f), &albedo);
    return *weight * pt_lerp(albedo.schlick, albedo.mirror, PT_COAT_F0);
}

/* Returns what the clearcoat and sheen leave for the base. The picks are left as albedos. */
PT_KERNEL_FN float pt_layer_add_coat_and_sheen(const pt_layering *l, pt_vec3 wo, pt_bsdf *bsdf) {
    const pt_rich_material *more = &l->in->more;
    float left = 1.0f;
    if (more->coat > 0.0f) {
        bsdf->coat_normal = l->in->coat_normal;
        bsdf->coat_alpha = pt_square(more->coat_roughness);
        bsdf->select_coat = pt_coat_albedo(
            l->tables, more, pt_clamp(pt_dot(wo, bsdf->coat_normal), 1e-6f, 1.0f), &bsdf->coat);
        left -= bsdf->select_coat;
    }
    if (pt_largest(more->sheen) > 0.0f) {
        /* The lobe alone passes 1 at a grazing angle. */
        float albedo = pt_sheen_albedo(l->tables, wo.z, more->sheen_roughness),
              scale = 1.0f / pt_max(albedo, 1.0f);
        bsdf->sheen = pt_scale(more->sheen, left * scale);
        bsdf->sheen_roughness = more->sheen_roughness;
        bsdf->select_diffuse = pt_mean(bsdf->sheen) * albedo;
        left *= pt_fma(-pt_largest(more->sheen), albedo * scale, 1.0f);
    }
    return pt_max(left, 0.0f);
}

/* Each lobe is picked about in proportion to its albedo. */
PT_KERNEL_FN void pt_layer_set_probabilities(const pt_layering *l, pt_bsdf *bsdf) {
    float diffuse = bsdf->select_diffuse + pt_mean(bsdf->diffuse),
          translucent = pt_mean(bsdf->translucent);
    float reflect = pt_mean(pt_schlick_albedo(bsdf->f0, bsdf->f90, &l->albedo)), transmit = 0.0f;
    if (bsdf->glass > 0.0f) {
        /* Rough facets reflect and transmit where the mean surface does not. */
        float least = pt_bsdf_is_rough(bsdf) ? 0.1f : 0.0f;
        transmit =
            pt_mean(bsdf->clear) * pt_max(pt_bsdf_transmission_factor(bsdf, l->cosine), least);
        reflect = pt_max(pt_mean(pt_bsdf_reflectance(bsdf, l->cosine)), least * bsdf->glass);
    }
    /* A highlight is small, but may hold a bright light. */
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

/* With anisotropy, x is the direction of the brushing. */
PT_KERNEL_FN pt_bsdf pt_bsdf_layered(const pt_shading_tables *tables, const pt_bsdf_inputs *in,
                                     pt_vec3 wo) {
    pt_bsdf bsdf = pt_bsdf_lambert(pt_splat(0.0f));
    bsdf.lambert = false;
    bsdf.select_diffuse = 0.0f;
    float glass = (1.0f - in->metallic) * in->transmission;
    float plastic = (1.0f - in->metallic) * (1.0f - in->transmission);
    /* With no change of index there is no boundary to be rough, nor a half vector. */
    bool matched = fabsf(in->eta - 1.0f) < 1e-3f;
    float roughness =
        matched && in->transmission == 1.0f && in->metallic == 0.0f ? 0.0f : in->roughness;
    bsdf.thin = matched || in->eta == 0.0f;
    bsdf.eta = matched ? 1.0f : bsdf.thin ? in->ior : in->eta;

    pt_layering l = {tables,
                     in,
                     pt_min(wo.z, 1.0f),
                     {1.0f, 0.0f, 1.0f},
                     in->rich ? in->more.film : 0.0f,
                     in->rich ? in->more.specular_color : pt_splat(1.0f)};
    if (in->rich && in->more.anisotropy > 0.0f && glass == 0.0f) {
        bsdf.alpha = pt_ggx_anisotropic_alpha(roughness, in->more.anisotropy);
        l.albedo = pt_anisotropic_albedo_at(tables, wo, roughness, in->more.anisotropy);
    } else {
        bsdf.alpha = pt_ggx_isotropic_alpha(pt_square(roughness));
        l.albedo = pt_microfacet_albedo_at(tables, l.cosine, roughness);
    }
    float left = in->rich ? pt_layer_add_coat_and_sheen(&l, wo, &bsdf) : 1.0f;
    if (in->metallic > 0.0f) {
        pt_schlick metal = {in->color, pt_splat(1.0f)};
        pt_layer_add_microfacets(&l, metal, left * in->metallic, &bsdf);
    }
    if (plastic > 0.0f)
        pt_layer_add_plastic(&l, left * plastic, &bsdf);
    if (glass > 0.0f)
        pt_layer_add_glass(&l, left * glass, &bsdf);
    pt_layer_set_probabilities(&l, &bsdf);
    return bsdf;
}
