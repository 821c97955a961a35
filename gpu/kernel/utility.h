/* The small kernels: each is a function of a pt_chore and an item's number. */
#pragma once

#include "gpu/kernel/film/denoise.h"

PT_KERNEL_FN void pt_chore_carry(const pt_chore *chore, size_t item) {
    for (uint32_t layer = 0; layer < pt_count_bits(chore->film.layers); layer++)
        for (size_t channel = 0; channel < 3; channel++)
            pt_film_carry(&chore->film, 3 * ((size_t)layer * chore->film.slots + item) + channel);
}

PT_KERNEL_FN void pt_chore_trace(const pt_chore *chore, size_t item) {
    const pt_kernel_scene *scene = &chore->job.scene;
    pt_ray ray = ((const pt_ray *)chore->input)[item];
    pt_stack stack;
    ((pt_hit *)chore->output)[item] = scene->features & PT_TRAVERSAL_FEATURES
                                          ? pt_trace(scene, &stack, ray, false, PT_FEATURE_ALL)
                                          : pt_trace(scene, &stack, ray, false, 0);
}

PT_KERNEL_FN void pt_chore_look_up(const pt_chore *chore, size_t item) {
    pt_texture_query query = ((const pt_texture_query *)chore->input)[item];
    ((pt_vec4 *)chore->output)[item] =
        pt_lookup(query.texture, (pt_texture_kind)query.kind, query.point, query.layer);
}

PT_KERNEL_FN void pt_chore_pick(const pt_chore *chore, size_t item) {
    const pt_job *job = &chore->job;
    pt_ray ray = pt_ray_through(&job->settings, pt_region_pixel(chore, item), pt_splat(0.0f),
                                pt_splat(0.0f), PT_STEP_NOW);
    pt_surface surface;
    pt_picked *picked = (pt_picked *)chore->output + item;
    picked->object = picked->material = PT_NONE;
    if (pt_first_surface(&job->scene, &ray, pt_max(chore->how.alpha_threshold, 1e-30f), &surface)
            .primitive == PT_NONE)
        return;
    picked->position = surface.position;
    picked->normal = surface.shading_normal;
    picked->distance = pt_length(pt_sub(surface.position, ray.origin));
    picked->depth = pt_project(&job->settings, PT_STEP_NOW, surface.position).z;
    picked->object = job->scene.spans[surface.span].object;
    picked->material = (uint32_t)(surface.material - job->scene.materials);
}

/* The interior whose back is the first face of any solid in one direction from the camera, or 0.
 * The directions are to the corners of a tetrahedron, turned off the axes. */
PT_KERNEL_FN void pt_chore_locate(const pt_chore *chore, size_t item) {
    const pt_kernel_scene *scene = &chore->job.scene;
    pt_basis askew = pt_basis_around(pt_normalize(pt_v3(0.13f, 0.29f, 0.95f)));
    pt_vec3 corner =
        pt_v3(item & 1 ? 1.0f : -1.0f, item & 2 ? 1.0f : -1.0f, item % 3 ? 1.0f : -1.0f);
    pt_ray ray = {chore->job.settings.camera.poses[PT_STEP_NOW].position, PT_FAR,
                  pt_normalize(pt_from_local(&askew, corner)), PT_STEP_NOW};
    pt_ray_rules rules = {0.0f, 0, 0.5f};
    for (uint32_t crossings = 0; crossings < PT_MAX_CROSSINGS; crossings++) {
        pt_hit hit = pt_trace_by_rules(scene, ray, rules);
        if (hit.primitive == PT_NONE)
            return;
        pt_surface surface = pt_surface_at(scene, &ray, &hit, PT_FEATURE_ALL);
        if (surface.base.flags & PT_MATERIAL_SOLID) {
            ((uint32_t *)chore->output)[item] = pt_interior_before(0, &surface, PT_FEATURE_ALL);
            return;
        }
        rules.near = hit.distance;
    }
}

/* Shrinks a primitive to a point, which no ray meets, if the input marks its span. */
PT_KERNEL_FN void pt_chore_empty(const pt_chore *chore, size_t item) {
    pt_primitive *primitive = (pt_primitive *)chore->output + item;
    if (!((const uint8_t *)chore->input)[primitive->rows[PT_WORD_SPAN].word])
        return;
    for (int axis = 0; axis < 3; axis++)
        primitive->rows[axis].a = primitive->rows[axis].b = primitive->rows[axis].c = 0.0f;
}
