/* Ray visibility and light linking, as a path obeys them.
 *
 * A ray's kind is that of the lobe that cast it. A path samples all of a surface's lobes as one, so
 * where the kind matters, the path then keeps either the diffuse part of the sample or the rest.
 *
 * Next-event estimation and BSDF samples must agree on what blocks a light, or MIS would leave half
 * a shadow. So a diffuse bounce casts two rays in one: PT_RAY_DIRECT finds lights and is stopped by
 * what casts shadows, and PT_RAY_DIFFUSE finds the surfaces that scatter on. They part at a surface
 * that only one of them sees. A glossy or transmitted ray stays one, as in Cycles, since a mirror
 * must not show a light through an object, nor the outline of an object that it does not see. */
#pragma once

#include "gpu/kernel/integrator/lobe_split.h"
#include "gpu/kernel/integrator/path_state.h"

PT_KERNEL_FN bool pt_uses_ray_kinds(const pt_kernel_scene *scene, uint32_t features) {
    return (features & PT_FEATURE_VISIBILITY) && (scene->traits & PT_TRAIT_RAY_VISIBILITY);
}

PT_KERNEL_FN bool pt_surface_is_holdout(const pt_kernel_scene *scene, const pt_surface *surface,
                                        uint32_t features) {
    return pt_uses_visibility(scene, features) &&
           (pt_submesh_tag(scene, surface->submesh) & PT_TAG_HOLDOUT);
}

/* Whether the path's ray takes the light of something that it has met, which has this tag. */
PT_KERNEL_FN bool pt_path_sees_light(const pt_kernel_scene *scene, const pt_path *path,
                                     uint32_t tag, uint32_t features) {
    if (!pt_uses_visibility(scene, features) || !path->ray_kinds)
        return true;
    uint32_t kind = path->ray_kinds & PT_RAY_DIRECT ? (uint32_t)PT_RAY_DIFFUSE : path->ray_kinds;
    bool is_left_to_shadow_rays = (tag & PT_RAY_DIRECT) && path->pdf > 0.0f;
    return path->ray_kinds != PT_RAY_DIFFUSE && !(tag & kind) && !is_left_to_shadow_rays &&
           pt_tag_is_linked(scene, tag, path->receiver);
}

/* A vertex as a receiver of linked lights. The medium of a solid counts as the last surface. */
PT_KERNEL_FN uint32_t pt_vertex_receiver(const pt_kernel_scene *scene, const pt_path *path,
                                         const pt_scattering *at) {
    if (at->bsdf.phase)
        return path->state & PT_STATE_INSIDE ? path->receiver : (uint32_t)PT_RECEIVER_AIR;
    return PT_RECEIVER_OBJECTS + PT_FETCH_WORD(&scene->submeshes[at->surface.submesh].object);
}

/* The part of a BSDF's value whose lobes see a light with this tag. */
PT_KERNEL_FN pt_vec3 pt_scattering_visible_value(const pt_scattering *at, pt_vec3 direction,
                                                 bool crosses, pt_vec3 value, uint32_t tag) {
    if (crosses || at->bsdf.lambert || at->bsdf.phase)
        return tag & (crosses ? PT_RAY_TRANSMISSION : PT_RAY_DIFFUSE) ? pt_splat(0.0f) : value;
    if (!(tag & (PT_RAY_DIFFUSE | PT_RAY_GLOSSY)))
        return value;
    pt_vec3 diffuse = pt_min3(pt_scattering_diffuse_value(at, direction, false), value);
    return !(tag & PT_RAY_DIFFUSE)  ? diffuse
           : !(tag & PT_RAY_GLOSSY) ? pt_sub(value, diffuse)
                                    : pt_splat(0.0f);
}

/* Chooses the kinds of a sampled ray, and leaves in sample->weight the lobes of those kinds. */
PT_KERNEL_FN uint32_t pt_sample_choose_ray_kinds(const pt_scattering *at, pt_sampled_bsdf *sample) {
    const uint32_t diffuse_kinds = PT_RAY_DIFFUSE | PT_RAY_DIRECT;
    if (sample->crosses || sample->pdf == 0.0f)
        return sample->crosses ? PT_RAY_TRANSMISSION : PT_RAY_GLOSSY;
    if (at->bsdf.lambert || at->bsdf.phase)
        return diffuse_kinds;
    pt_vec3 diffuse =
        pt_min3(pt_scale(pt_scattering_diffuse_value(at, sample->wi, false), 1.0f / sample->pdf),
                sample->weight);
    float share = pt_mean(diffuse) / pt_max(pt_mean(sample->weight), 1e-30f);
    if (pt_unit_float(pt_hash(pt_ray_hash(at->surface.position, sample->wi))) < share) {
        sample->weight = pt_scale(diffuse, 1.0f / share);
        return diffuse_kinds;
    }
    sample->weight = pt_scale(pt_sub(sample->weight, diffuse), 1.0f / (1.0f - share));
    return PT_RAY_GLOSSY;
}

/* Notes in the path what its next ray may see. Where no lobe matters, any kind but the camera's
 * will do. */
PT_KERNEL_FN void pt_path_set_visibility(const pt_kernel_scene *scene, pt_path *path,
                                         const pt_scattering *at, pt_sampled_bsdf *sample,
                                         uint32_t features) {
    if (!pt_uses_visibility(scene, features))
        return;
    path->receiver = pt_vertex_receiver(scene, path, at);
    path->ray_kinds = pt_uses_ray_kinds(scene, features) ? pt_sample_choose_ray_kinds(at, sample)
                                                         : (uint32_t)PT_RAY_GLOSSY;
}

/* The lobe split of a sample whose kinds of ray have been chosen. */
PT_KERNEL_FN pt_lobe_split pt_path_sample_split(const pt_kernel_scene *scene, const pt_path *path,
                                                const pt_scattering *at,
                                                const pt_sampled_bsdf *sample, uint32_t features) {
    if (!pt_uses_ray_kinds(scene, features) || sample->crosses || at->bsdf.phase)
        return pt_sample_split(at, sample);
    return pt_lobe_split_of(pt_splat(path->ray_kinds & PT_RAY_DIFFUSE ? 1.0f : 0.0f),
                            pt_splat(1.0f), PT_LAYER_GLOSSY_DIRECT);
}

/* Those of the path's kinds of ray that pass a surface which the ray has hit. PT_RAY_DIRECT hits
 * every emitter, to take its light, even if the emitter casts no shadow. */
PT_KERNEL_FN uint32_t pt_path_passing_kinds(const pt_kernel_scene *scene, const pt_path *path,
                                            const pt_surface *surface, uint32_t features) {
    if (!pt_uses_ray_kinds(scene, features))
        return 0;
    uint32_t tag = pt_submesh_tag(scene, surface->submesh);
    return path->ray_kinds & ((tag & PT_RAY_DIFFUSE) | (tag & PT_RAY_SHADOW ? PT_RAY_DIRECT : 0));
}

/* Where a ray's kinds part, the path goes on as one of them, chosen by what each may still find.
 * Returns whether the path passes the surface. */
PT_KERNEL_FN bool pt_path_part_ray(pt_path *path, const pt_surface *surface, uint32_t passing,
                                   bool is_last) {
    uint32_t staying = path->ray_kinds & ~passing;
    bool is_clear = surface->base.flags & PT_MATERIAL_PASS_THROUGH;
    float worth = pt_max(pt_largest(surface->base.color),
                         surface->base.flags & PT_MATERIAL_LAMBERT ? 0.0f : 0.25f);
    if (staying == PT_RAY_DIRECT)
        worth = is_clear ? 1.0f : 0.0f;
    else if (!staying || is_last)
        worth = 0.0f;
    float u = pt_unit_float(pt_hash(~pt_ray_hash(path->origin, path->direction)));
    bool passes = u * (1.0f + worth) < 1.0f;
    path->throughput = pt_scale(path->throughput, (1.0f + worth) / (passes ? 1.0f : worth));
    path->ray_kinds = passes ? passing : staying;
    return passes;
}
