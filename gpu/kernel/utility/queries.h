/* The utility kernels that answer the host's questions about a scene or a texture on the device. */
#pragma once

#include "gpu/kernel/film/passes.h"

/* Finds the nearest hit of a ray. */
PT_KERNEL_FN void pt_query_rays_kernel(const pt_query_rays_params *params, size_t item) {
    const pt_kernel_scene *scene = &params->scene;
    pt_ray ray = params->rays[item];
    pt_bvh_stack stack;
    params->hits[item] = scene->features & PT_TRAVERSAL_FEATURES
                             ? pt_bvh_trace(scene, &stack, ray, false, PT_FEATURE_ALL)
                             : pt_bvh_trace(scene, &stack, ray, false, 0);
}

PT_KERNEL_FN void pt_query_texels_kernel(const pt_query_texels_params *params, size_t item) {
    pt_texture_query query = params->queries[item];
    params->texels[item] =
        pt_texture_lookup(query.texture, (pt_texture_kind)query.kind, query.point, query.layer);
}

/* Describes the surface at a pixel's centre. */
PT_KERNEL_FN void pt_query_pick_kernel(const pt_query_pick_params *params, size_t item) {
    const pt_kernel_scene *scene = &params->scene;
    pt_ray ray = pt_camera_center_ray(&params->settings, params->pixel);
    pt_surface surface;
    pt_picked *picked = &params->picked[item];
    picked->object = picked->material = PT_NONE;
    float alpha_threshold = pt_max(params->alpha_threshold, 1e-30f);
    float skipped = pt_camera_clip_ray(scene, &params->settings.camera, alpha_threshold, &ray);
    pt_hit hit = pt_trace_visible_surface(scene, &ray, alpha_threshold, &surface);
    if (hit.primitive == PT_NONE)
        return;
    picked->position = surface.position;
    picked->normal = surface.shading_normal;
    picked->distance = skipped + pt_length(pt_sub(surface.position, ray.origin));
    picked->depth = pt_camera_project(&params->settings, PT_STEP_NOW, surface.position).z;
    picked->object = scene->submeshes[surface.submesh].object;
    picked->material = (uint32_t)(surface.material - scene->materials);
}

/* Finds the medium that a point seems to be in, by looking in one direction: if the first solid's
 * face there is seen from behind, that solid's medium, and otherwise 0. The directions lead to the
 * corners of a tetrahedron, which is turned so that no ray runs along a scene's axes. */
PT_KERNEL_FN void pt_query_medium_kernel(const pt_query_medium_params *params, size_t item) {
    const pt_kernel_scene *scene = &params->scene;
    pt_basis askew = pt_basis_around(pt_normalize(pt_v3(0.13f, 0.29f, 0.95f)));
    size_t picture = item / PT_MEDIUM_QUERY_DIRECTIONS, way = item % PT_MEDIUM_QUERY_DIRECTIONS;
    pt_vec3 corner = pt_v3(way & 1 ? 1.0f : -1.0f, way & 2 ? 1.0f : -1.0f, way % 3 ? 1.0f : -1.0f);
    pt_ray ray = {.origin = params->pictures
                                ? params->pictures[picture].camera.poses[PT_STEP_NOW].position
                                : params->position,
                  .distance = PT_FAR,
                  .direction = pt_normalize(pt_from_local(&askew, corner)),
                  .time = PT_STEP_NOW};
    pt_ray_filter filter = {.alpha_threshold = 0.5f};
    for (uint32_t crossings = 0; crossings < PT_MAX_CROSSINGS; crossings++) {
        pt_hit hit = pt_bvh_trace_filtered(scene, ray, filter);
        if (hit.primitive == PT_NONE)
            return;
        pt_surface surface = pt_surface_at(scene, &ray, &hit, PT_FEATURE_ALL);
        if (surface.base.flags & PT_MATERIAL_SOLID) {
            params->found[item] = pt_medium_before_surface(0, &surface, PT_FEATURE_ALL);
            return;
        }
        filter.near = hit.distance;
    }
}
