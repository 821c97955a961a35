/* What the camera's rays meet first. Albedo, normal and coverage are summed over the same rays as
 * the colour. The other passes belong to a pixel's centre, and are traced when they are read. */
#pragma once

#include "gpu/kernel/camera/camera.h"
#include "gpu/kernel/film/resolve.h"
#include "gpu/kernel/integrator/shadow.h"

/* Goes through the boundaries of media, which have no surface to show. */
PT_RARE_FN pt_hit pt_first_surface(const pt_kernel_scene *scene, const pt_ray *ray,
                                   float alpha_level, pt_surface *surface) {
    pt_ray_rules rules = {0.0f, 0, alpha_level};
    for (uint32_t crossings = 0;; crossings++) {
        pt_hit hit = pt_trace_by_rules(scene, *ray, rules);
        if (hit.primitive == PT_NONE)
            return hit;
        *surface = pt_surface_at(scene, ray, &hit, PT_FEATURE_ALL);
        if (!(PT_FETCH_WORD(&surface->material->alpha.flags) & PT_ALPHA_UNSEEN) ||
            crossings == PT_MAX_CROSSINGS)
            return hit;
        rules.near = hit.distance;
    }
}

PT_KERNEL_FN void pt_chore_survey(const pt_chore *chore, size_t item) {
    const pt_job *job = &chore->job;
    const pt_kernel_film *film = &chore->film;
    uint32_t pixel = pt_pixel_at(job, job->slice.first_pixel + (uint32_t)item),
             slot = pt_area_slot(chore, pixel);
    bool albedo = pt_has_layer(film, PT_LAYER_ALBEDO), normal = pt_has_layer(film, PT_LAYER_NORMAL);
    for (uint32_t sample = 0; sample < job->slice.sample_count; sample++) {
        pt_ray ray = pt_camera_ray(job, pixel, job->slice.first_sample + sample, PT_FEATURE_ALL);
        pt_surface surface;
        bool met = (albedo || normal) &&
                   pt_first_surface(&job->scene, &ray, 0.0f, &surface).primitive != PT_NONE;
        if (albedo && met)
            pt_film_add(film, pt_in_layer(film, PT_LAYER_ALBEDO, slot),
                        pt_color_at(&surface, PT_FEATURE_ALL));
        if (normal)
            pt_film_add(film, pt_in_layer(film, PT_LAYER_NORMAL, slot),
                        pt_add(met ? surface.shading_normal : pt_splat(0.0f), pt_splat(1.0f)));
        if (!pt_has_layer(film, PT_LAYER_COVERAGE))
            continue;
        pt_sight sight = pt_see_through(job, ray, job->camera_interior, false);
        bool catcher = sight.stop && (PT_FETCH_WORD(&sight.stop->rich.flags) & PT_RICH_CATCHER);
        float left = sight.stop && !catcher
                         ? 0.0f
                         : pt_min((sight.left.x + sight.left.y + sight.left.z) / 3.0f, 1.0f);
        pt_film_add(film, pt_in_layer(film, PT_LAYER_COVERAGE, slot),
                    pt_v3(1.0f - left, catcher ? left : 0.0f, 0.0f));
    }
}

/* Where the point that a ray has hit is at a key. */
PT_KERNEL_FN pt_vec3 pt_hit_point_at(const pt_kernel_scene *scene, const pt_hit *hit,
                                     const pt_surface *surface, uint32_t key) {
    if (hit->instance == PT_NONE)
        return surface->position;
    const pt_instance *instance = &scene->instances[hit->instance];
    pt_primitive primitive = pt_hit_primitive(scene, hit, (float)key, PT_FEATURE_ALL);
    pt_affine to_object = PT_FETCH(&instance->to_object),
              to_world = pt_to_world_at(scene, instance, (float)key, PT_FEATURE_ALL);
    return pt_map_point(&to_world, primitive.rows[PT_WORD_TAG].word & PT_TAG_SPHERE
                                       ? pt_map_point(&to_object, surface->position)
                                       : pt_point_on(&primitive, hit));
}

PT_KERNEL_FN pt_vec3 pt_motion_of(const pt_job *job, const pt_hit *hit, const pt_surface *surface) {
    const pt_kernel_settings *settings = &job->settings;
    pt_vec3 next = pt_project(settings, PT_STEP_NEXT_FRAME,
                              pt_hit_point_at(&job->scene, hit, surface, PT_STEP_NEXT_FRAME));
    pt_vec3 motion =
        pt_sub(next, pt_project(settings, PT_STEP_NOW,
                                pt_hit_point_at(&job->scene, hit, surface, PT_STEP_NOW)));
    if (settings->camera.projection == PT_PANORAMIC)
        motion.x = remainderf(motion.x, (float)settings->width);
    return next.z > 0.0f ? pt_v3(motion.x, motion.y, 0.0f) : pt_splat(0.0f);
}

/* As bytes: near is white, the bounds are the colour cube, and 32 pixels of motion saturate. */
PT_KERNEL_FN pt_vec3 pt_for_looking_at(const pt_chore *chore, pt_vec3 value) {
    const pt_resolve_params *how = &chore->how;
    pt_vec3 size = pt_max3(pt_sub(how->high, how->low), pt_splat(1e-30f));
    if (how->pass == PT_PASS_MOTION)
        return pt_along(pt_splat(0.5f), value, 1.0f / 64.0f);
    if (how->pass == PT_PASS_POSITION)
        return pt_mul(pt_sub(value, how->low), pt_safe_inverse3(size));
    float radius = 0.5f * pt_length(size);
    float middle = pt_length(pt_sub(pt_lerp3(how->low, how->high, 0.5f),
                                    chore->job.settings.camera.poses[PT_STEP_NOW].position));
    return pt_splat((middle + radius - value.x) / (radius + pt_min(radius, middle)));
}

PT_KERNEL_FN void pt_chore_measure(const pt_chore *chore, size_t item) {
    const pt_job *job = &chore->job;
    const pt_resolve_params *how = &chore->how;
    pt_ray ray = pt_ray_through(&job->settings, pt_region_pixel(chore, item), pt_splat(0.0f),
                                pt_splat(0.0f), PT_STEP_NOW);
    pt_surface surface;
    surface.material = NULL;
    pt_hit hit =
        pt_first_surface(&job->scene, &ray, pt_max(how->alpha_threshold, 1e-30f), &surface);
    bool met = surface.material && hit.primitive != PT_NONE;
    if (how->pass == PT_PASS_OBJECT_ID || how->pass == PT_PASS_MATERIAL_ID) {
        pt_write_integer(chore, item,
                         !met ? 0
                         : how->pass == PT_PASS_OBJECT_ID
                             ? PT_FETCH_WORD(&job->scene.spans[surface.span].object_id)
                             : PT_FETCH_WORD(&surface.material->more.id));
        return;
    }
    pt_vec3 value = pt_splat(0.0f);
    if (met)
        value = how->pass == PT_PASS_POSITION ? surface.position
                : how->pass == PT_PASS_MOTION
                    ? pt_motion_of(job, &hit, &surface)
                    : pt_splat(pt_project(&job->settings, PT_STEP_NOW, surface.position).z);
    if (how->as_bytes && (met || how->pass == PT_PASS_MOTION))
        value = pt_for_looking_at(chore, value);
    else if (met && how->pass == PT_PASS_POSITION)
        value = pt_add(value, how->origin);
    pt_write_pixel(chore, item, value, 1.0f);
}
