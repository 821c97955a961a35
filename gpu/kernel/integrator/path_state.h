/* The state that a path carries from one bounce to the next, and how a path adds to the film. */
#pragma once

#include "gpu/kernel/camera/camera.h"
#include "gpu/kernel/film/lobes.h"
#include "gpu/kernel/light/tags.h"
#include "gpu/kernel/volume/medium_stack.h"

/* pt_path.state holds the bounces so far, these flags, and the index of the path's sample within
 * the slice. */
#define PT_STATE_BOUNCE 0x7ffu
#define PT_STATE_INSIDE 0x800u         /* The path is in some solid. */
#define PT_STATE_MONOCHROMATIC 0x1000u /* Dispersion has left the path one wavelength. */
#define PT_STATE_CAUGHT 0x2000u        /* The path's first bounce was on a shadow catcher. */
#define PT_STATE_CLIPPED 0x4000u       /* The camera ray has restarted from the near plane. */
#define PT_STATE_DIFFUSED 0x8000u      /* The path has sampled a non-delta lobe. */
#define PT_STATE_SAMPLE_SHIFT 16

/* The one declaration of a path's state. The struct pt_path follows from this list, and so do the
 * arrays, loads and stores of the wavefront's queues (gpu/cuda/queues.cuh). The wavefront moves the
 * state through memory at each bounce, so it must stay small.
 *
 * A GROUP(name, feature, fields) is one array of a queue, and holds 4, 8 or 16 bytes. A group with
 * a feature is stored only for scenes that have the feature; elsewhere its fields must not affect
 * the picture. A new path starts with zeros in the fields that pt_path_start does not set.
 *
 *   active_index       the path's pixel, counted among the film's active pixels
 *   state              PT_STATE_*
 *   pdf                of `direction`, for MIS; 0 if next-event estimation could not have chosen it
 *   normal             where the path last scattered, for the light tree's pdf; packed, or 0
 *   light_cell         of the light grid, where the path last scattered; or 0
 *   straight_distance  from where the path last scattered to `origin`
 *   crossings          how many surfaces the path has passed straight through, in all
 *   hair_bounces       how many bounces on hair have not counted in `state`
 *   camera_ratio       for MIS against light tracing: see mis.h
 *   ray_kinds          PT_RAY_* of the ray; 0 from the camera
 *   receiver           where the path last scattered, for light linking: see visibility.h
 *   lobe_split         of the path's first vertex, as for direct light
 *
 * A light path has its number in active_index, and its flux in throughput. Its pdf is its emission
 * density, and from its first vertex on its rivals' ratio (mis.h). `emitter`, `distant_pdf` and
 * `emitter_tag` are as in pt_sampled_emission. */
// clang-format off
#define PT_PATH_STATE(GROUP, FIELD)                                                                \
    GROUP(origin, 0,                                                                               \
          FIELD(pt_vec3, origin)                                                                   \
          FIELD(uint32_t, active_index))                                                           \
    GROUP(direction, 0,                                                                            \
          FIELD(pt_vec3, direction)                                                                \
          FIELD(uint32_t, state))                                                                  \
    GROUP(throughput, 0,                                                                           \
          FIELD(pt_vec3, throughput)                                                               \
          FIELD(float, pdf))                                                                       \
    GROUP(light_tree, PT_FEATURE_LIGHT_TREE,                                                       \
          FIELD(uint32_t, normal))                                                                 \
    GROUP(light_grid, PT_FEATURE_LIGHT_GRID,                                                       \
          FIELD(uint32_t, light_cell))                                                             \
    GROUP(medium, PT_FEATURE_MEDIUM_STACK,                                                         \
          FIELD(pt_medium_stack, medium_stack)                                                     \
          FIELD(float, straight_distance)                                                          \
          FIELD(uint32_t, crossings))                                                              \
    GROUP(hair, PT_FEATURE_CURVES,                                                                 \
          FIELD(uint32_t, hair_bounces))                                                           \
    GROUP(light_tracing, PT_FEATURE_LIGHT_TRACING,                                                 \
          FIELD(float, camera_ratio))                                                              \
    GROUP(visibility, PT_FEATURE_VISIBILITY,                                                       \
          FIELD(uint32_t, ray_kinds)                                                               \
          FIELD(uint32_t, receiver))                                                               \
    GROUP(lobes, PT_FEATURE_LOBE_PASSES,                                                           \
          FIELD(pt_lobe_split, lobe_split))                                                        \
    GROUP(emitter_tag, PT_FEATURE_FROM_LIGHT,                                                      \
          FIELD(uint32_t, emitter_tag))                                                            \
    GROUP(emission, PT_FEATURE_FROM_LIGHT,                                                         \
          FIELD(uint32_t, emitter)                                                                 \
          FIELD(float, distant_pdf))
// clang-format on

#define PT_PATH_FIELDS_OF(name, feature, fields) fields
#define PT_PATH_MEMBER(type, name) type name;
typedef struct {
    PT_PATH_STATE(PT_PATH_FIELDS_OF, PT_PATH_MEMBER)
} pt_path;

PT_KERNEL_FN uint32_t pt_path_bounces(const pt_path *path) {
    return path->state & PT_STATE_BOUNCE;
}

/* Without PT_FEATURE_MEDIUM_STACK, a scene has at most one medium besides the air, so
 * PT_STATE_INSIDE is the whole stack. */
PT_KERNEL_FN pt_medium_stack pt_path_medium_stack(const pt_job *job, const pt_path *path,
                                                  uint32_t features) {
    return (features & job->scene.features & PT_FEATURE_MEDIUM_STACK)
               ? path->medium_stack
               : (features & PT_FEATURE_GLASS) && (path->state & PT_STATE_INSIDE);
}

PT_KERNEL_FN void pt_path_set_medium_stack(pt_path *path, pt_medium_stack medium_stack) {
    path->medium_stack = medium_stack;
    path->state = medium_stack ? path->state | PT_STATE_INSIDE : path->state & ~PT_STATE_INSIDE;
}

PT_KERNEL_FN bool pt_uses_light_tracing(const pt_kernel_scene *scene, uint32_t features) {
    return features & scene->features & PT_FEATURE_LIGHT_TRACING;
}

/* Where the path last scattered. Its origin may since have moved on through clear surfaces. */
PT_KERNEL_FN pt_vec3 pt_path_scattering_point(const pt_job *job, const pt_path *path,
                                              uint32_t features) {
    return (features & job->scene.features & PT_FEATURE_MEDIUM_STACK)
               ? pt_along(path->origin, path->direction, -path->straight_distance)
               : path->origin;
}

PT_KERNEL_FN uint32_t pt_path_sample_index(const pt_job *job, uint32_t state) {
    return job->slice.first_sample + (state >> PT_STATE_SAMPLE_SHIFT);
}

PT_KERNEL_FN pt_vec4 pt_path_random(const pt_job *job, const pt_path *path, uint32_t set,
                                    uint32_t features) {
    return pt_random(job, pt_active_pixel(job->pixels, path->active_index),
                     pt_path_sample_index(job, path->state), set, features);
}

/* A path's ray. The ray's time is sampled again here, so that the path need not carry it. The
 * fields come separately because the wavefront's traversal loads only these. */
PT_KERNEL_FN pt_ray pt_path_ray(const pt_job *job, pt_vec3 origin, pt_vec3 direction,
                                uint32_t active_index, uint32_t state, uint32_t features) {
    pt_ray ray = {
        .origin = origin, .distance = PT_FAR, .direction = direction, .time = PT_STEP_NOW};
    if (features & PT_FEATURE_MOTION)
        ray.time = pt_motion_sample_time(job, pt_active_pixel(job->pixels, active_index),
                                         pt_path_sample_index(job, state), features);
    return ray;
}

/* A new path, on its camera ray. `sample` counts from the slice's first sample. */
PT_KERNEL_FN pt_path pt_path_start(const pt_job *job, uint32_t active_index, uint32_t sample,
                                   uint32_t features) {
    pt_ray ray = pt_camera_sample_ray(job, pt_active_pixel(job->pixels, active_index),
                                      job->slice.first_sample + sample, features);
    pt_path path = {.origin = ray.origin,
                    .active_index = active_index,
                    .direction = ray.direction,
                    .state = sample << PT_STATE_SAMPLE_SHIFT,
                    .throughput = pt_splat(1.0f)};
    pt_path_set_medium_stack(&path, pt_pixel_camera_medium(job, active_index));
    return path;
}

/* The path's slot in the layer at this place. Each of PT_PATH_LAYERS is its own place, since those
 * come first, and a film lacks none before the last that it has. */
PT_KERNEL_FN uint32_t pt_path_layer_slot(const pt_job *job, const pt_path *path, uint32_t layer,
                                         uint32_t features) {
    uint32_t slot = path->active_index;
    if (job->slots_are_for != PT_SLOTS_FOR_PIXELS) {
        slot = (features & PT_FEATURE_LIGHT_TRACING) && job->slots_are_for == PT_SLOTS_FOR_AREA
                   ? pt_film_area_slot(&job->area, pt_active_pixel(job->pixels, slot))
                   : slot - job->slice.first_pixel;
        slot = slot * job->slice.sample_count + (path->state >> PT_STATE_SAMPLE_SHIFT);
    }
    return slot + layer * job->film.slots;
}

PT_KERNEL_FN bool pt_path_is_caught(const pt_path *path, uint32_t features) {
    return (features & PT_FEATURE_RICH) && (path->state & PT_STATE_CAUGHT);
}

/* The place among the film's layers of the one that receives an emitter's light. */
PT_KERNEL_FN uint32_t pt_layer_for_tag(const pt_job *job, uint32_t tag, uint32_t features) {
    uint32_t group = (features & PT_FEATURE_LIGHT_GROUPS) && job->film.group_count
                         ? job->settings.film_groups[pt_tag_group(tag)]
                         : 0;
    return group ? pt_count_bits(job->film.layers) + group - 1 : (uint32_t)PT_LAYER_COLOR;
}

/* The slot that receives the light that the path finds of an emitter with this tag. */
PT_KERNEL_FN uint32_t pt_path_slot(const pt_job *job, const pt_path *path, uint32_t tag,
                                   uint32_t features) {
    return pt_path_layer_slot(job, path,
                              pt_path_is_caught(path, features)
                                  ? (uint32_t)PT_LAYER_CAUGHT
                                  : pt_layer_for_tag(job, tag, features),
                              features);
}

/* The lobe split of light that was scattered `bounces` times, given that of the first vertex. */
PT_KERNEL_FN pt_lobe_split pt_path_term_split(const pt_path *path, pt_lobe_split first,
                                              uint32_t bounces, uint32_t features) {
    return pt_path_is_caught(path, features) ? 0 : bounces > 1 ? first | PT_LOBE_INDIRECT : first;
}

/* Applies the firefly clamp to light that was scattered `bounces` times. Direct light is spared. */
PT_KERNEL_FN pt_vec3 pt_clamp_indirect(const pt_job *job, pt_vec3 radiance, uint32_t bounces) {
    float peak = pt_largest(radiance);
    return bounces > 1 && peak > job->settings.clamp
               ? pt_scale(radiance, job->settings.clamp / peak)
               : radiance;
}

/* Adds radiance that the path's ray has found to the film, times the path's throughput. `tag`
 * is the emitter's. If the camera sees the emitter, the lobe passes have it in `seen_layer`. */
PT_KERNEL_FN void pt_path_add_radiance(const pt_job *job, const pt_path *path, pt_vec3 radiance,
                                       uint32_t tag, uint32_t seen_layer, uint32_t features) {
    uint32_t bounces = pt_path_bounces(path);
    pt_lobe_split first = bounces ? path->lobe_split : pt_lobe_split_to(seen_layer);
    pt_job_add_term(job, pt_path_slot(job, path, tag, features),
                    pt_path_term_split(path, first, bounces, features),
                    pt_clamp_indirect(job, pt_mul(radiance, path->throughput), bounces), features);
}
