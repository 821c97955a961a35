/* A material at a point of a surface: its texture maps become a BSDF, which is then evaluated and
 * sampled with directions in the world. */
#pragma once

#include "gpu/kernel/closure/layers.h"
#include "gpu/kernel/geom/surface.h"

/* A vertex of a path, ready to scatter. `basis` is the shading frame, and wo is in that frame. */
typedef struct {
    pt_surface surface;
    pt_basis basis;
    pt_vec3 wo;
    pt_bsdf bsdf;
    /* The probability that the path enters a subsurface walk, which is missing from the sum of the
     * BSDF's own, and the weight with which it then does. */
    float select_subsurface, subsurface_weight;
} pt_scattering;

PT_KERNEL_FN bool pt_material_has_map(const pt_surface *surface, int map) {
    if (map < PT_FIRST_RARE_MAP)
        return surface->base.flags >> map & 1u;
    return (surface->base.flags & PT_MATERIAL_RARE_MAPS) &&
           (PT_FETCH_WORD(&surface->material->map_bits.in_use) >> map & 1u);
}

/* The texel of a map at the surface; all ones if the material has no such map. */
PT_KERNEL_FN pt_vec4 pt_material_map(const pt_surface *surface, int map) {
    return pt_material_has_map(surface, map)
               ? pt_material_lookup_map(surface->material, surface->base.flags, map,
                                        &surface->attributes)
               : pt_v4(1.0f, 1.0f, 1.0f, 1.0f);
}

/* The same for a map of factors, clamped to 1 because a float texture may hold more. */
PT_KERNEL_FN pt_vec4 pt_material_factor_map(const pt_surface *surface, int map) {
    pt_vec4 texel = pt_material_map(surface, map);
    return pt_v4(pt_min(texel.x, 1.0f), pt_min(texel.y, 1.0f), pt_min(texel.z, 1.0f),
                 pt_min(texel.w, 1.0f));
}

PT_KERNEL_FN pt_vec3 pt_material_color(const pt_surface *surface, uint32_t features) {
    if (!(features & PT_FEATURE_MATERIALS))
        return surface->base.color;
    return pt_mul(pt_mul(surface->base.color, surface->attributes.color),
                  pt_xyz(pt_material_factor_map(surface, PT_MAP_BASE_COLOR)));
}

/* The material's PT_RICH_* flags. */
PT_KERNEL_FN uint32_t pt_material_rich_flags(const pt_surface *surface) {
    return surface->base.flags & PT_MATERIAL_RICH ? PT_FETCH_WORD(&surface->material->rich.flags)
                                                  : 0;
}

PT_KERNEL_FN pt_vec3 pt_material_emission(const pt_surface *surface, uint32_t features) {
    pt_vec3 radiance = PT_FETCH(&surface->material->emission).radiance;
    return (features & PT_FEATURE_MATERIALS)
               ? pt_mul(radiance, pt_xyz(pt_material_map(surface, PT_MAP_EMISSIVE)))
               : radiance;
}

PT_KERNEL_FN void pt_material_apply_rich_maps(const pt_surface *surface, pt_bsdf_inputs *in) {
    pt_rich_material *rich = &in->rich;
    in->metallic *= pt_material_factor_map(surface, PT_MAP_METALLIC).z;
    in->roughness *= pt_material_factor_map(surface, PT_MAP_ROUGHNESS).y;
    if (pt_material_has_map(surface, PT_MAP_GLOSSINESS))
        in->roughness =
            pt_lerp(1.0f, in->roughness, pt_material_factor_map(surface, PT_MAP_GLOSSINESS).w);
    in->specular *= pt_material_factor_map(surface, PT_MAP_SPECULAR).w;
    in->transmission *= pt_material_factor_map(surface, PT_MAP_TRANSMISSION).x;
    rich->specular_color =
        pt_mul(rich->specular_color, pt_xyz(pt_material_map(surface, PT_MAP_SPECULAR_COLOR)));
    rich->translucency *= pt_material_factor_map(surface, PT_MAP_TRANSLUCENCY).w;
    rich->translucency_color =
        pt_mul(rich->translucency_color,
               pt_xyz(pt_material_factor_map(surface, PT_MAP_TRANSLUCENCY_COLOR)));
    rich->coat *= pt_material_factor_map(surface, PT_MAP_COAT).x;
    rich->coat_roughness *= pt_material_factor_map(surface, PT_MAP_COAT_ROUGHNESS).y;
    rich->sheen = pt_mul(rich->sheen, pt_xyz(pt_material_factor_map(surface, PT_MAP_SHEEN_COLOR)));
    rich->sheen_roughness *= pt_material_factor_map(surface, PT_MAP_SHEEN_ROUGHNESS).w;
    rich->thin_film *= pt_material_factor_map(surface, PT_MAP_THIN_FILM).x;
    rich->thin_film_max_nm = pt_lerp(rich->thin_film_min_nm, rich->thin_film_max_nm,
                                     pt_material_factor_map(surface, PT_MAP_THIN_FILM_THICKNESS).y);
}

/* Turns the shading frame so that x is the direction of the anisotropy, and applies the anisotropy
 * map's strength. */
PT_KERNEL_FN void pt_material_align_anisotropy(const pt_surface *surface, pt_rich_material *rich,
                                               pt_basis *basis) {
    float x = 1.0f, y = 0.0f;
    if (pt_material_has_map(surface, PT_MAP_ANISOTROPY)) {
        pt_vec4 texel = pt_material_factor_map(surface, PT_MAP_ANISOTROPY);
        x = pt_fma(texel.x, 2.0f, -1.0f);
        y = pt_fma(texel.y, 2.0f, -1.0f);
        rich->anisotropy *= texel.z;
    }
    pt_vec3 along =
        pt_along(pt_scale(surface->tangent, rich->anisotropy_cos * x - rich->anisotropy_sin * y),
                 surface->bitangent, rich->anisotropy_sin * x + rich->anisotropy_cos * y);
    pt_vec3 across = pt_cross(basis->z, along);
    if (pt_dot(across, across) > 1e-10f) {
        basis->y = pt_normalize(across);
        basis->x = pt_cross(basis->y, basis->z);
    }
}

PT_KERNEL_FN void pt_scattering_set_wo(pt_scattering *at, pt_vec3 direction) {
    at->wo = pt_to_local(&at->basis, pt_negate(direction));
    at->wo.z = pt_max(at->wo.z, 1e-6f);
}

/* The material's PT_RICH_* flags, less those that its primitive cannot have. */
PT_KERNEL_FN uint32_t pt_surface_rich_flags(const pt_surface *surface) {
    return pt_material_rich_flags(surface) &
           ~(uint32_t)(surface->is_strand ? PT_RICH_SUBSURFACE : PT_RICH_HAIR);
}

PT_KERNEL_FN void pt_scattering_setup_hair(pt_scattering *at, pt_vec3 direction, pt_vec3 color,
                                           float least_roughness) {
    const pt_surface *surface = &at->surface;
    const pt_material *material = surface->material;
    pt_vec3 across = pt_cross(surface->tangent, direction);
    at->basis.x = surface->tangent;
    at->basis.y = pt_dot(across, across) > 1e-12f ? pt_normalize(across)
                                                  : pt_basis_around(surface->tangent).x;
    at->basis.z = pt_cross(at->basis.x, at->basis.y);
    pt_scattering_set_wo(at, direction);
    pt_vec3 normal = pt_to_local(&at->basis, surface->normal);
    pt_material_lobes lobes = PT_FETCH(&material->lobes);
    at->bsdf = pt_bsdf_lambert(pt_splat(0.0f));
    at->bsdf.lambert = false;
    at->bsdf.is_hair = true;
    at->bsdf.hair = pt_hair_bsdf_make(
        at->wo, normal.y * pt_rsqrt(pt_fma(normal.y, normal.y, pt_fma(normal.z, normal.z, 1e-12f))),
        color, lobes.ior, pt_max(lobes.roughness, least_roughness),
        PT_FETCH_WORD(&material->hair.radial_roughness),
        PT_FETCH_WORD(&material->hair.cuticle_angle));
}

/* Moves the subsurface share of the diffuse lobe, whose colour is `color`, to a walk. */
PT_KERNEL_FN void pt_scattering_split_off_subsurface(pt_scattering *at, pt_vec3 color) {
    pt_bsdf *bsdf = &at->bsdf;
    float share = PT_FETCH_WORD(&at->surface.material->subsurface.weight),
          diffuse = pt_mean(bsdf->diffuse);
    if (!(diffuse > 0.0f))
        return;
    /* Sheen is sampled with the diffuse lobe, so some of that probability stays. */
    at->select_subsurface =
        bsdf->select_diffuse * share * (diffuse / pt_fma(0.25f, pt_mean(bsdf->sheen), diffuse));
    at->subsurface_weight = share * diffuse / (pt_mean(color) * at->select_subsurface);
    bsdf->select_diffuse = pt_max(bsdf->select_diffuse - at->select_subsurface, 0.0f);
    bsdf->diffuse = pt_scale(bsdf->diffuse, 1.0f - share);
}

/* Builds the shading frame and the BSDF from at->surface, for a ray that came in `direction`. `eta`
 * is the relative index at a solid's boundary, or 0 for a thin surface. `least_roughness`
 * regularises the path, except on a surface that shadow rays pass through, which must stay clear.
 */
PT_KERNEL_FN void pt_scattering_setup(const pt_shading_tables *tables, pt_scattering *at,
                                      pt_vec3 direction, float eta, float least_roughness,
                                      uint32_t features) {
    const pt_surface *surface = &at->surface;
    const pt_material *material = surface->material;
    uint32_t flags = surface->base.flags;
    pt_vec3 color = pt_material_color(surface, features);
    at->select_subsurface = at->subsurface_weight = 0.0f;
    if (pt_surface_rich_flags(surface) & PT_RICH_HAIR) {
        pt_scattering_setup_hair(at, direction, color, least_roughness);
        return;
    }
    at->basis = pt_basis_around(surface->shading_normal);
    if (!(features & PT_FEATURE_MICROFACETS) || (flags & PT_MATERIAL_LAMBERT)) {
        pt_scattering_set_wo(at, direction);
        at->bsdf = pt_bsdf_lambert(color);
        return;
    }
    pt_material_lobes lobes = PT_FETCH(&material->lobes);
    pt_vec4 texel = pt_material_factor_map(surface, PT_MAP_METALLIC_ROUGHNESS);
    if (flags & PT_MATERIAL_PASS_THROUGH)
        least_roughness = 0.0f;
    pt_bsdf_inputs in;
    memset(&in, 0, sizeof in);
    in.color = color;
    in.metallic = lobes.metallic * texel.z;
    in.roughness = lobes.roughness * texel.y;
    in.specular = lobes.specular;
    in.transmission =
        (features & PT_FEATURE_GLASS) ? PT_FETCH_WORD(&material->more.transmission) : 0.0f;
    in.ior = lobes.ior;
    in.eta = eta;
    in.single_scattering = flags & PT_MATERIAL_SINGLE_SCATTERING;
    in.is_rich = flags & PT_MATERIAL_RICH;
    if (in.is_rich) {
        in.rich = PT_FETCH(&material->rich);
        pt_material_apply_rich_maps(surface, &in);
        in.rich.coat_roughness = pt_max(in.rich.coat_roughness, least_roughness);
        if (in.rich.anisotropy > 0.0f)
            pt_material_align_anisotropy(surface, &in.rich, &at->basis);
        if (in.rich.coat > 0.0f) {
            pt_vec3 normal = pt_material_has_map(surface, PT_MAP_COAT_NORMAL)
                                 ? pt_surface_mapped_normal(surface, PT_MAP_COAT_NORMAL,
                                                            in.rich.coat_normal_scale)
                                 : surface->smooth_normal;
            in.coat_normal = pt_to_local(&at->basis, pt_normal_bend_to_viewer(normal, direction));
        }
    }
    in.roughness = pt_max(in.roughness, least_roughness);
    pt_scattering_set_wo(at, direction);
    at->bsdf = pt_bsdf_layered(tables, &in, at->wo);
    if ((features & PT_FEATURE_SUBSURFACE) && (pt_surface_rich_flags(surface) & PT_RICH_SUBSURFACE))
        pt_scattering_split_off_subsurface(at, color);
}

/* A normal or bump map sends some reflections into the surface. Those directions are mirrored out
 * again, so that no light is lost, and each direction can then be sampled in two ways. The mirror
 * is the plane of the smooth normal, since the faces' own planes would show as facets. */
PT_KERNEL_FN bool pt_scattering_mirrors_directions(const pt_scattering *at) {
    return at->surface.base.flags & PT_MATERIAL_RICH &&
           at->surface.base.flags &
               (1u << PT_MAP_NORMAL | 1u << PT_MAP_COAT_NORMAL | 1u << PT_MAP_BUMP);
}

PT_KERNEL_FN pt_vec3 pt_scattering_mirror(const pt_scattering *at, pt_vec3 direction) {
    pt_vec3 normal = at->surface.smooth_normal;
    return pt_along(direction, normal, -2.0f * pt_dot(direction, normal));
}

/* pt_bsdf_eval for a direction in the world, plus its mirror image where that applies. */
PT_KERNEL_FN pt_bsdf_value pt_scattering_eval(const pt_scattering *at, pt_vec3 direction,
                                              bool crosses) {
    pt_bsdf_value sum = {.value = pt_splat(0.0f), .pdf = 0.0f};
    int ways = !pt_scattering_mirrors_directions(at) || crosses      ? 1
               : pt_dot(direction, at->surface.smooth_normal) > 0.0f ? 2
                                                                     : 0;
    PT_NO_UNROLL
    for (int way = 0; way < ways; way++) {
        pt_bsdf_value part = pt_bsdf_eval(
            &at->bsdf, at->wo,
            pt_to_local(&at->basis, way ? pt_scattering_mirror(at, direction) : direction),
            crosses);
        sum.value = pt_add(sum.value, part.value);
        sum.pdf += part.pdf;
    }
    return sum;
}

/* pt_bsdf_sample, with wi in the world. The sample fails if the shading normal and the geometric
 * normal disagree about which side wi is on. */
PT_KERNEL_FN pt_sampled_bsdf pt_scattering_sample(const pt_scattering *at, pt_vec3 random) {
    pt_sampled_bsdf sample = pt_bsdf_sample(&at->bsdf, at->wo, random);
    sample.wi = pt_from_local(&at->basis, sample.wi);
    if (at->bsdf.phase)
        return sample;
    if (pt_scattering_mirrors_directions(at) && !sample.crosses) {
        pt_vec3 mirrored = pt_scattering_mirror(at, sample.wi);
        if (sample.pdf > 0.0f)
            sample.pdf +=
                pt_bsdf_eval_reflection(&at->bsdf, at->wo, pt_to_local(&at->basis, mirrored)).pdf;
        sample.mirrored = pt_dot(sample.wi, at->surface.smooth_normal) < 0.0f;
        sample.wi = sample.mirrored ? mirrored : sample.wi;
    }
    float height = pt_dot(sample.wi, at->surface.normal);
    sample.crosses |= at->bsdf.is_hair && height < 0.0f;
    if (!(sample.crosses ? height < 0.0f : height > 0.0f))
        sample.weight = pt_splat(0.0f);
    return sample;
}
