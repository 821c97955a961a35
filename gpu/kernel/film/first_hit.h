/* The passes that are summed over the same camera rays as the colour: albedo, normal and coverage.
 * They are written from a path's first hit. The ray is traced again only if that hit is clipped or
 * can be seen through. */
#pragma once

#include "gpu/kernel/camera/clipping.h"
#include "gpu/kernel/integrator/shadow.h"

/* The first hit on a ray, and its surface. Faces that only bound a medium are skipped, since they
 * have nothing to show. `alpha_threshold` is as in pt_ray_filter. */
PT_NOINLINE_FN pt_hit pt_trace_visible_surface(const pt_kernel_scene *scene, const pt_ray *ray,
                                               float alpha_threshold, pt_surface *surface) {
    pt_ray_filter filter = {.alpha_threshold = alpha_threshold};
    for (uint32_t crossings = 0;; crossings++) {
        pt_hit hit = pt_bvh_trace_filtered(scene, *ray, filter);
        if (hit.primitive == PT_NONE)
            return hit;
        *surface = pt_surface_at(scene, ray, &hit, PT_FEATURE_ALL);
        if (!(PT_FETCH_WORD(&surface->material->alpha.flags) & PT_ALPHA_MEDIUM_BOUNDARY) ||
            crossings == PT_MAX_CROSSINGS)
            return hit;
        filter.near = hit.distance;
    }
}

/* What one camera ray adds to each of the three layers. */
typedef struct {
    pt_vec3 albedo, normal, coverage;
} pt_first_hit;

/* `surface` is NULL if the ray met nothing. */
PT_KERNEL_FN pt_first_hit pt_first_hit_on(const pt_surface *surface) {
    bool catcher = surface && (pt_material_rich_flags(surface) & PT_RICH_CATCHER);
    pt_first_hit values = {
        .albedo = surface ? pt_material_color(surface, PT_FEATURE_ALL) : pt_splat(0.0f),
        .normal = pt_add(surface ? surface->shading_normal : pt_splat(0.0f), pt_splat(1.0f)),
        .coverage = pt_v3(surface && !catcher ? 1.0f : 0.0f, catcher ? 1.0f : 0.0f, 0.0f)};
    return values;
}

/* Whether the ray's hit is not enough to go by. */
PT_KERNEL_FN bool pt_first_hit_needs_search(const pt_job *job, uint32_t active_index,
                                            const pt_ray *ray, const pt_hit *hit,
                                            uint32_t features) {
    const pt_kernel_scene *scene = &job->scene;
    bool met = hit->primitive != PT_NONE;
    if (job->settings.camera.clips) {
        pt_clip_range range =
            pt_camera_clip_range(&pt_pixel_settings(job, active_index)->camera, ray);
        if (pt_camera_ray_restarts(scene, range, hit) || (met && hit->distance >= range.far))
            return true;
    }
    if (met && pt_uses_visibility(scene, features) &&
        (pt_submesh_tag(scene, pt_hit_submesh(scene, hit, features)) & PT_TAG_HOLDOUT))
        return true;
    uint32_t flags = met ? PT_FETCH_WORD(&pt_hit_material(scene, hit, features)->base.flags) : 0;
    /* In front of an opaque surface, a medium changes the coverage only for a shadow catcher. */
    return (flags & PT_MATERIAL_PASS_THROUGH) ||
           ((scene->volume_count || pt_pixel_camera_medium(job, active_index)) &&
            (!met || (flags & PT_MATERIAL_RICH)));
}

PT_KERNEL_FN pt_first_hit pt_first_hit_at(const pt_kernel_scene *scene, const pt_ray *ray,
                                          const pt_hit *hit, uint32_t features) {
    if (hit->primitive == PT_NONE)
        return pt_first_hit_on(NULL);
    pt_surface surface = pt_surface_at(scene, ray, hit, features);
    return pt_first_hit_on(&surface);
}

PT_KERNEL_FN pt_first_hit pt_first_hit_search(const pt_job *job, uint32_t active_index, pt_ray ray,
                                              pt_hit nearest, uint32_t features) {
    const pt_kernel_scene *scene = &job->scene;
    if (job->settings.camera.clips) {
        const pt_kernel_camera *camera = &pt_pixel_settings(job, active_index)->camera;
        pt_clip_range range = pt_camera_clip_range(camera, &ray);
        if (pt_camera_ray_restarts(scene, range, &nearest)) {
            pt_ray_filter filter = {.near = 0.0f};
            pt_camera_clip_ray(scene, camera, 0.0f, &ray);
            nearest = pt_bvh_trace_filtered(scene, ray, filter);
        } else {
            ray.distance = range.far;
            nearest.primitive = nearest.distance < range.far ? nearest.primitive : PT_NONE;
        }
    }
    pt_hit hit = nearest;
    pt_surface surface;
    if (hit.primitive != PT_NONE &&
        (PT_FETCH_WORD(&pt_hit_material(scene, &hit, features)->alpha.flags) &
         PT_ALPHA_MEDIUM_BOUNDARY))
        hit = pt_trace_visible_surface(scene, &ray, 0.0f, &surface);
    pt_first_hit values = pt_first_hit_at(scene, &ray, &hit, features);
    if (!pt_film_has_layer(&job->pass_film, PT_LAYER_COVERAGE))
        return values;
    uint32_t medium = pt_pixel_camera_medium(job, active_index);
    pt_transmittance transmittance =
        features == PT_FEATURE_ALL
            ? pt_ray_transmittance_of(job, ray, PT_RAY_CAMERA, medium, &nearest)
            : pt_ray_transmittance_for(job, ray, PT_RAY_CAMERA, medium, &nearest, features);
    if (transmittance.is_held_out)
        transmittance.blocker = NULL;
    bool catcher = transmittance.blocker &&
                   (PT_FETCH_WORD(&transmittance.blocker->rich.flags) & PT_RICH_CATCHER);
    pt_vec3 left = transmittance.value;
    float uncovered =
        transmittance.blocker && !catcher ? 0.0f : pt_min((left.x + left.y + left.z) / 3.0f, 1.0f);
    values.coverage = pt_v3(1.0f - uncovered, catcher ? uncovered : 0.0f, 0.0f);
    return values;
}

PT_KERNEL_FN uint32_t pt_first_hit_slot(const pt_job *job, uint32_t active_index) {
    return job->pixels ? pt_film_area_slot(&job->area, pt_active_pixel(job->pixels, active_index))
                       : active_index;
}

PT_KERNEL_FN void pt_first_hit_add_to_layer(const pt_kernel_film *film, uint32_t layer,
                                            uint32_t slot, pt_vec3 value) {
    if (pt_film_has_layer(film, layer))
        pt_film_add(film, pt_film_layer_slot(film, layer, slot), value);
}

/* Adds a camera ray's hit or miss to the film's passes. */
PT_NOINLINE_FN void pt_first_hit_add(const pt_job *job, uint32_t active_index, pt_ray ray,
                                     pt_hit hit) {
    pt_first_hit values = pt_first_hit_needs_search(job, active_index, &ray, &hit, PT_FEATURE_ALL)
                              ? pt_first_hit_search(job, active_index, ray, hit, PT_FEATURE_ALL)
                              : pt_first_hit_at(&job->scene, &ray, &hit, PT_FEATURE_ALL);
    uint32_t slot = pt_first_hit_slot(job, active_index);
    pt_first_hit_add_to_layer(&job->pass_film, PT_LAYER_ALBEDO, slot, values.albedo);
    pt_first_hit_add_to_layer(&job->pass_film, PT_LAYER_NORMAL, slot, values.normal);
    pt_first_hit_add_to_layer(&job->pass_film, PT_LAYER_COVERAGE, slot, values.coverage);
}
