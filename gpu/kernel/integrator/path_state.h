/* What a path carries from one bounce to the next, and how it adds to the film. */
#pragma once

#include "gpu/kernel/camera/camera.h"
#include "gpu/kernel/film/film.h"
#include "gpu/kernel/volume/medium_stack.h"

/* pt_path.state: the bounces so far, some flags, and the path's sample within the slice. */
#define PT_STATE_BOUNCE 0x7ffu
#define PT_STATE_INSIDE 0x800u         /* It is in some solid. */
#define PT_STATE_MONOCHROMATIC 0x1000u /* Dispersion has left it one wavelength. */
#define PT_STATE_CAUGHT 0x2000u        /* It began on a shadow catcher. */
#define PT_STATE_SAMPLE_SHIFT 16

/* Kept small: the wavefront kernels move one through memory at each bounce. */
typedef struct {
    pt_vec3 origin;
    uint32_t place; /* Among the film's open pixels. */
    pt_vec3 direction;
    uint32_t state;
    pt_vec3 throughput;
    float pdf; /* Of the direction; 0 if light sampling could not have chosen it. */
    /* Only with PT_FEATURE_LIGHT_TREE: */
    uint32_t normal; /* Where it last scattered, packed; 0 for none. */
    /* Only with PT_FEATURE_MEDIUM_STACK: */
    pt_medium_stack medium_stack;
    float behind;       /* How far back it last scattered, */
    uint32_t crossings; /* and how many surfaces it has gone straight through in all. */
} pt_path;

PT_KERNEL_FN uint32_t pt_path_bounces(const pt_path *path) {
    return path->state & PT_STATE_BOUNCE;
}

/* Without PT_FEATURE_MEDIUM_STACK, a scene has at most one interior. */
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

PT_KERNEL_FN uint32_t pt_path_sample_index(const pt_job *job, uint32_t state) {
    return job->slice.first_sample + (state >> PT_STATE_SAMPLE_SHIFT);
}

PT_KERNEL_FN pt_vec4 pt_path_random(const pt_job *job, const pt_path *path, uint32_t set,
                                    uint32_t features) {
    return pt_random(job, pt_active_pixel(job->pixels, path->place),
                     pt_path_sample_index(job, path->state), set, features);
}

PT_KERNEL_FN pt_ray pt_path_ray(const pt_job *job, pt_vec3 origin, pt_vec3 direction,
                                uint32_t place, uint32_t state, uint32_t features) {
    pt_ray ray = {origin, PT_FAR, direction, PT_STEP_NOW};
    if (features & PT_FEATURE_MOTION)
        ray.time = pt_motion_sample_time(job, pt_active_pixel(job->pixels, place),
                                         pt_path_sample_index(job, state), features);
    return ray;
}

/* `sample` counts from the slice's first. */
PT_KERNEL_FN pt_path pt_path_start(const pt_job *job, uint32_t place, uint32_t sample,
                                   uint32_t features) {
    pt_ray ray = pt_camera_sample_ray(job, pt_active_pixel(job->pixels, place),
                                      job->slice.first_sample + sample, features);
    pt_path path = {ray.origin,
                    place,
                    ray.direction,
                    sample << PT_STATE_SAMPLE_SHIFT,
                    pt_splat(1.0f),
                    0.0f,
                    0,
                    0,
                    0.0f,
                    0};
    pt_path_set_medium_stack(&path, job->camera_medium);
    return path;
}

PT_KERNEL_FN uint32_t pt_path_layer_slot(const pt_job *job, const pt_path *path, uint32_t layer) {
    uint32_t slot = job->slot_for_each_sample
                        ? (path->place - job->slice.first_pixel) * job->slice.sample_count +
                              (path->state >> PT_STATE_SAMPLE_SHIFT)
                        : path->place;
    return slot + layer * job->film.slots;
}

PT_KERNEL_FN bool pt_path_is_caught(const pt_path *path, uint32_t features) {
    return (features & PT_FEATURE_RICH) && (path->state & PT_STATE_CAUGHT);
}

/* Where the light that the path finds goes. */
PT_KERNEL_FN uint32_t pt_path_slot(const pt_job *job, const pt_path *path, uint32_t features) {
    return pt_path_layer_slot(job, path,
                              pt_path_is_caught(path, features) ? PT_LAYER_CAUGHT : PT_LAYER_COLOR);
}

/* Light that was scattered `bounces` times, with the clamp on indirect light applied. */
PT_KERNEL_FN pt_vec3 pt_clamp_indirect(const pt_job *job, pt_vec3 radiance, uint32_t bounces) {
    float peak = pt_largest(radiance);
    return bounces > 1 && peak > job->settings.clamp
               ? pt_scale(radiance, job->settings.clamp / peak)
               : radiance;
}

/* Adds radiance that the path's ray has found. */
PT_KERNEL_FN void pt_path_add_radiance(const pt_job *job, const pt_path *path, pt_vec3 radiance,
                                       uint32_t features) {
    pt_film_add(&job->film, pt_path_slot(job, path, features),
                pt_clamp_indirect(job, pt_mul(radiance, path->throughput), pt_path_bounces(path)));
}
