/* The passes (AOVs) that must not be averaged: depth, positions, UVs, ids and motion. They belong
 * to a pixel's centre, and are traced when they are read. */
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
    return pt_affine_point(&to_world, primitive.rows[PT_WORD_KIND].word != PT_PRIMITIVE_TRIANGLE
                                          ? pt_affine_point(&to_object, surface->position)
                                          : pt_triangle_point(&primitive, hit));
}

/* From where `now` appears to where `next` appears in the next frame; z is the later depth. */
PT_KERNEL_FN pt_vec3 pt_pass_flow(const pt_kernel_settings *settings, pt_vec3 now, pt_vec3 next) {
    pt_vec3 to = pt_camera_project(settings, PT_STEP_NEXT_FRAME, next);
    pt_vec3 flow = pt_sub(to, pt_camera_project(settings, PT_STEP_NOW, now));
    if (settings->camera.projection == PT_PANORAMIC)
        flow.x = remainderf(flow.x, (float)settings->width);
    return pt_v3(flow.x, flow.y, to.z);
}

/* How many pixels the background moves along a ray that has met nothing. That point is at infinity,
 * so only the camera's turning moves it. An orthographic camera would see such a point jump out of
 * any picture, so there the point is on the camera's own plane. */
PT_KERNEL_FN pt_vec3 pt_pass_background_motion(const pt_kernel_settings *settings, uint32_t pixel) {
    const float beyond_all_coordinates = 0x1p60f;
    pt_ray ray = pt_camera_center_ray(settings, pixel);
    bool is_parallel = settings->camera.projection == PT_ORTHOGRAPHIC;
    pt_vec3 point = is_parallel ? ray.origin : pt_scale(ray.direction, beyond_all_coordinates);
    pt_vec3 flow = pt_pass_flow(settings, point, point);
    bool is_seen = ray.distance > 0.0f && (is_parallel || flow.z > 0.0f);
    return is_seen ? pt_v3(flow.x, flow.y, 0.0f) : pt_splat(0.0f);
}

/* How many pixels the hit point moves until the next frame; 0 if it is then behind the camera. */
PT_KERNEL_FN pt_vec3 pt_pass_motion_vector(const pt_kernel_scene *scene,
                                           const pt_kernel_settings *settings, const pt_hit *hit,
                                           const pt_surface *surface) {
    pt_vec3 flow = pt_pass_flow(settings, pt_hit_point_at(scene, hit, surface, PT_STEP_NOW),
                                pt_hit_point_at(scene, hit, surface, PT_STEP_NEXT_FRAME));
    return flow.z > 0.0f ? pt_v3(flow.x, flow.y, 0.0f) : pt_splat(0.0f);
}

PT_KERNEL_FN const pt_kernel_object *pt_pass_object(const pt_pass_trace_params *params,
                                                    const pt_surface *surface) {
    return &params->objects[PT_FETCH_WORD(&params->scene.submeshes[surface->submesh].object)];
}

PT_KERNEL_FN uint32_t pt_pass_id(const pt_pass_trace_params *params, const pt_surface *surface) {
    uint32_t pass = params->target.how.pass;
    if (pass == PT_PASS_OBJECT_ID)
        return PT_FETCH_WORD(&params->scene.submeshes[surface->submesh].object_id);
    return pass == PT_PASS_MATERIAL_ID ? PT_FETCH_WORD(&surface->material->more.id)
                                       : PT_FETCH_WORD(&pt_pass_object(params, surface)->category);
}

/* Applies one of the object's maps to the hit point. */
PT_KERNEL_FN pt_vec3 pt_pass_map_point(const pt_kernel_scene *scene, const pt_kernel_object *object,
                                       const pt_affine *stored, const pt_hit *hit, pt_vec3 point) {
    if (PT_FETCH_WORD(&object->flags) & PT_OBJECT_COPIED) {
        pt_affine to_blas = PT_FETCH(&scene->instances[hit->instance].to_object);
        point = pt_affine_point(&to_blas, point);
    }
    pt_affine map = PT_FETCH(stored);
    return pt_affine_point(&map, point);
}

/* A surface has the right UVs only if it has textures. Without them, paths skip a mesh's vertices,
 * and a sphere is flattened whatever its rotation. */
PT_KERNEL_FN pt_vec3 pt_pass_uv(const pt_pass_trace_params *params, const pt_hit *hit,
                                const pt_surface *surface) {
    const pt_kernel_object *object = pt_pass_object(params, surface);
    const pt_kernel_submesh submesh = PT_FETCH(&params->scene.submeshes[surface->submesh]);
    pt_vertex_attributes attributes = surface->attributes;
    if (submesh.vertices && submesh.indices && !surface->is_strand) {
        pt_triangle_vertices vertices = pt_triangle_fetch_vertices(&submesh, surface->index);
        attributes = pt_attributes_interpolate(&vertices, hit->u, hit->v);
    } else if (PT_FETCH_WORD(&object->flags) & PT_OBJECT_SPHERE) {
        attributes = pt_attributes_on_sphere(pt_normalize_any(
            pt_pass_map_point(&params->scene, object, &object->to_sphere, hit, surface->position)));
    }
    return pt_v3(attributes.u, attributes.v, 0.0f);
}

PT_KERNEL_FN pt_vec3 pt_pass_object_position(const pt_pass_trace_params *params, const pt_hit *hit,
                                             const pt_surface *surface) {
    const pt_kernel_object *object = pt_pass_object(params, surface);
    return pt_pass_map_point(&params->scene, object, &object->to_root, hit, surface->position);
}

/* The value at a hit of a pass that holds floats. */
PT_KERNEL_FN pt_vec3 pt_pass_value(const pt_pass_trace_params *params,
                                   const pt_kernel_settings *settings, const pt_hit *hit,
                                   const pt_surface *surface) {
    switch (params->target.how.pass) {
    case PT_PASS_POSITION:
        return surface->position;
    case PT_PASS_MOTION:
        return pt_pass_motion_vector(&params->scene, settings, hit, surface);
    case PT_PASS_UV:
        return pt_pass_uv(params, hit, surface);
    case PT_PASS_OBJECT_POSITION:
        return pt_pass_object_position(params, hit, surface);
    default:
        return pt_splat(pt_camera_project(settings, PT_STEP_NOW, surface->position).z);
    }
}

/* Maps a traced pass to [0, 1], for a picture of bytes: the nearest depth is white, the scene's
 * bounds span the colour cube, as do -1 to 1 in an object's space, UVs repeat, and 32 pixels of
 * motion saturate. */
PT_KERNEL_FN pt_vec3 pt_pass_to_display(const pt_resolve_params *how,
                                        const pt_kernel_camera *camera, pt_vec3 value) {
    pt_vec3 size = pt_max3(pt_sub(how->high, how->low), pt_splat(1e-30f));
    if (how->pass == PT_PASS_MOTION)
        return pt_along(pt_splat(0.5f), value, 1.0f / 64.0f);
    if (how->pass == PT_PASS_POSITION)
        return pt_mul(pt_sub(value, how->low), pt_safe_inverse3(size));
    if (how->pass == PT_PASS_OBJECT_POSITION)
        return pt_along(pt_splat(0.5f), value, 0.5f);
    if (how->pass == PT_PASS_UV)
        return pt_v3(value.x - floorf(value.x), value.y - floorf(value.y), 0.0f);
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
    uint32_t pixel = pt_region_pixel(&how->region, settings->width, item);
    if (params->batch.pictures) {
        settings = &params->batch.pictures[pixel / params->batch.picture_pixels];
        pixel %= params->batch.picture_pixels;
    }
    pt_ray ray = pt_camera_center_ray(settings, pixel);
    float alpha_threshold = pt_max(how->alpha_threshold, 1e-30f);
    pt_camera_clip_ray(scene, &settings->camera, alpha_threshold, &ray);
    pt_surface surface;
    surface.material = NULL;
    pt_hit hit = pt_trace_visible_surface(scene, &ray, alpha_threshold, &surface);
    bool met = surface.material && hit.primitive != PT_NONE;
    if (PT_PASSES_OF_IDS >> how->pass & 1) {
        pt_write_integer(target, item, met ? pt_pass_id(params, &surface) : 0);
        return;
    }
    pt_vec3 value = pt_splat(0.0f);
    if (met)
        value = pt_pass_value(params, settings, &hit, &surface);
    else if (how->pass == PT_PASS_MOTION && how->background_motion)
        value = pt_pass_background_motion(settings, pixel);
    if (how->as_bytes && (met || how->pass == PT_PASS_MOTION))
        value = pt_pass_to_display(how, &settings->camera, value);
    else if (met && how->pass == PT_PASS_POSITION)
        value = pt_add(value, how->origin);
    pt_write_pixel(target, item, value, 1.0f);
}
