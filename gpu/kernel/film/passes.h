/* The passes (AOVs) that must not be averaged: depth, position, ids and motion. They belong to a
 * pixel's centre, and are traced when they are read. */
#pragma once

#include "gpu/kernel/film/first_hit.h"
#include "gpu/kernel/film/resolve.h"

/* Where the point that a ray has hit at the frame's time lies at a motion step. */
PT_KERNEL_FN pt_vec3 pt_hit_point_at(const pt_kernel_scene *scene, const pt_hit *hit,
                                     const pt_surface *surface, uint32_t step) {
    if (hit->instance == PT_NONE)
        return surface->position;
    const pt_instance *instance = &scene->instances[hit->instance];
    pt_primitive primitive = pt_hit_primitive(scene, hit, (float)step, PT_FEATURE_ALL);
    pt_affine to_object = PT_FETCH(&instance->to_object),
              to_world = pt_instance_to_world(scene, instance, (float)step, PT_FEATURE_ALL);
    return pt_affine_point(&to_world, primitive.rows[PT_WORD_KIND].word == PT_PRIMITIVE_SPHERE
                                          ? pt_affine_point(&to_object, surface->position)
                                          : pt_triangle_point(&primitive, hit));
}

/* How many pixels the hit point moves until the next frame; 0 if it is then behind the camera. */
PT_KERNEL_FN pt_vec3 pt_pass_motion_vector(const pt_kernel_scene *scene,
                                           const pt_kernel_settings *settings, const pt_hit *hit,
                                           const pt_surface *surface) {
    pt_vec3 next = pt_camera_project(settings, PT_STEP_NEXT_FRAME,
                                     pt_hit_point_at(scene, hit, surface, PT_STEP_NEXT_FRAME));
    pt_vec3 motion =
        pt_sub(next, pt_camera_project(settings, PT_STEP_NOW,
                                       pt_hit_point_at(scene, hit, surface, PT_STEP_NOW)));
    if (settings->camera.projection == PT_PANORAMIC)
        motion.x = remainderf(motion.x, (float)settings->width);
    return next.z > 0.0f ? pt_v3(motion.x, motion.y, 0.0f) : pt_splat(0.0f);
}

/* Maps a traced pass to [0, 1], for a picture of bytes: the nearest depth is white, the scene's
 * bounds span the colour cube, and 32 pixels of motion saturate. */
PT_KERNEL_FN pt_vec3 pt_pass_to_display(const pt_resolve_params *how,
                                        const pt_kernel_camera *camera, pt_vec3 value) {
    pt_vec3 size = pt_max3(pt_sub(how->high, how->low), pt_splat(1e-30f));
    if (how->pass == PT_PASS_MOTION)
        return pt_along(pt_splat(0.5f), value, 1.0f / 64.0f);
    if (how->pass == PT_PASS_POSITION)
        return pt_mul(pt_sub(value, how->low), pt_safe_inverse3(size));
    float radius = 0.5f * pt_length(size);
    float middle =
        pt_length(pt_sub(pt_lerp3(how->low, how->high, 0.5f), camera->poses[PT_STEP_NOW].position));
    return pt_splat((middle + radius - value.x) / (radius + pt_min(radius, middle)));
}

/* Writes one pixel of a pass that belongs to the pixel's centre. */
PT_KERNEL_FN void pt_pass_trace_kernel(const pt_pass_trace_params *params, size_t item) {
    const pt_kernel_scene *scene = &params->scene;
    const pt_kernel_settings *settings = &params->settings;
    const pt_resolve_target *target = &params->target;
    const pt_resolve_params *how = &target->how;
    pt_ray ray =
        pt_camera_center_ray(settings, pt_region_pixel(&how->region, settings->width, item));
    float alpha_threshold = pt_max(how->alpha_threshold, 1e-30f);
    pt_camera_clip_ray(scene, &settings->camera, alpha_threshold, &ray);
    pt_surface surface;
    surface.material = NULL;
    pt_hit hit = pt_trace_visible_surface(scene, &ray, alpha_threshold, &surface);
    bool met = surface.material && hit.primitive != PT_NONE;
    if (how->pass == PT_PASS_OBJECT_ID || how->pass == PT_PASS_MATERIAL_ID) {
        pt_write_integer(target, item,
                         !met ? 0
                         : how->pass == PT_PASS_OBJECT_ID
                             ? PT_FETCH_WORD(&scene->submeshes[surface.submesh].object_id)
                             : PT_FETCH_WORD(&surface.material->more.id));
        return;
    }
    pt_vec3 value = pt_splat(0.0f);
    if (met)
        value = how->pass == PT_PASS_POSITION ? surface.position
                : how->pass == PT_PASS_MOTION
                    ? pt_pass_motion_vector(scene, settings, &hit, &surface)
                    : pt_splat(pt_camera_project(settings, PT_STEP_NOW, surface.position).z);
    if (how->as_bytes && (met || how->pass == PT_PASS_MOTION))
        value = pt_pass_to_display(how, &settings->camera, value);
    else if (met && how->pass == PT_PASS_POSITION)
        value = pt_add(value, how->origin);
    pt_write_pixel(target, item, value, 1.0f);
}
