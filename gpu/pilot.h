/* The pilot: paths that are traced before a picture's samples, to choose how those are taken.
 *
 * The pilot's paths never reach the film, so its choices add no bias. They depend on neither the
 * seed nor the region, and their sums do not depend on the threads. So every part of a picture gets
 * the same plan, and a resumed film makes its plan again. */
#pragma once

#include "gpu/device.h"

/* Starts zeroed. Its two parts are made when the first sample that follows each is due. */
typedef struct {
    bool is_made;
    float distant_probability; /* As in pt_kernel_scene. */
    pt_light_tracing light_tracing;

    /* What the light grid is made from. */
    pt_pilot_tiles tiles;
    float variance_for_a_ray; /* A sample's relative variance, over its number of rays. */
    float hit_distance;       /* Of a typical first hit. */
    float blocked_share;      /* Of the shadow rays. */
    pt_light_grid light_grid; /* It has no cells until it is made. */
    pt_allocations memory;
} pt_sampling_plan;

/* Puts into the job what its plan says for sample index `first`, and makes the plan that far if
 * need be. Lowers *count to the number of samples for which the same holds. */
bool pt_plan_apply(pt_device *device, pt_sampling_plan *plan, pt_job *job, uint32_t first,
                   uint32_t *count, pt_error *err);
void pt_plan_free(pt_sampling_plan *plan);

/* Turns a job with light tracing into the job of its light paths, but for the slice's pixels. */
pt_job pt_job_of_light_paths(const pt_job *job);
