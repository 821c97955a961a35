/* The private state of devices and films, which the files behind device.h share. */
#pragma once

#include "gpu/backend.h"
#include "gpu/pilot.h"

struct pt_device {
    pt_backend *backend;
    pt_schedule schedule;
    uint64_t budget, spent; /* In bytes. `spent` is shared between threads. */
    pt_reclaimer reclaim;   /* Or NULL. */
    void *reclaim_context;
    pt_allocations constants;
    const pt_sobol_table *sobol;
    pt_shading_tables tables;
    uint64_t *sample_sums; /* See pt_device_sample_sums. All zeros between launches. */
};

struct pt_film {
    pt_device *device;
    pt_film_shape shape;
    pt_kernel_film sums;
    uint32_t
        *active; /* The active pixels, on the device; NULL while the whole picture is active. */
    uint32_t active_count;
    uint32_t *history;      /* converged_at, then retired_at: see kernel/film/adaptive.h. */
    uint32_t terms;         /* The most terms that any pixel may have taken since the last carry. */
    uint32_t camera_medium; /* PT_NONE until the first samples. */
    pt_kernel_batch batch;
    pt_allocations batch_memory;
    pt_sampling_plan plan;
    /* Sums for one sample of each pixel, or NULL. With light tracing and PT_LAYER_SQUARES, a sample
     * that takes several launches waits here until all of its splats have landed. */
    uint64_t *open_sample;
};

/* Runs a utility kernel and waits for it. A launch of no items does nothing. */
bool pt_device_launch(pt_device *device, const pt_launch *launch, pt_error *err);

/* Replaces the film's active pixels by a copy of the host's list. */
bool pt_film_set_active_pixels(pt_film *film, const uint32_t *pixels, uint32_t count,
                               pt_error *err);

/* A job on the film's stream and sums, whose slice and camera medium are still to be set. */
pt_job pt_film_job(const pt_film *film, const pt_kernel_scene *scene,
                   const pt_kernel_settings *settings);

static inline pt_film_area pt_film_area_of(const pt_film *film) {
    const pt_rectangle *area = &film->shape.area;
    return (pt_film_area){.left = area->left,
                          .top = area->top,
                          .width = area->width,
                          .height = area->height,
                          .picture_width = film->shape.width};
}

/* NULL for a film without adaptive sampling. */
static inline uint32_t *pt_film_retired_at(const pt_film *film) {
    return film->history ? film->history + film->sums.slots : NULL;
}

static inline size_t pt_history_bytes(const pt_kernel_film *sums) {
    return (size_t)sums->slots * 2 * sizeof(uint32_t);
}

static inline size_t pt_film_bytes(size_t slots) {
    return slots * 3 * 2 * sizeof(uint64_t);
}

/* The layers that paths add to, which a film with PT_LAYER_SQUARES also has for each sample. */
static inline pt_kernel_film pt_sample_layout(const pt_kernel_film *sums) {
    return (pt_kernel_film){.slots = sums->slots,
                            .layers = sums->layers & (PT_PATH_LAYERS | PT_LOBE_LAYERS),
                            .group_count = sums->group_count};
}

static inline size_t pt_open_sample_bytes(const pt_kernel_film *sums) {
    pt_kernel_film layout = pt_sample_layout(sums);
    return 2 * sizeof(uint64_t) * pt_film_sum_count(&layout);
}

/* Gives a resolve job its zeroed working memory, unless it has that already. */
bool pt_resolve_progress_allocate(pt_resolve_progress *progress, pt_device *device, size_t bytes,
                                  pt_error *err);

/* pt_device_spend takes bytes from the budget and counts them as used. pt_device_refund gives them
 * back. */
bool pt_device_spend(pt_device *device, size_t bytes, pt_error *err);
void pt_device_refund(pt_device *device, size_t bytes);

/* After a failure for lack of memory, asks the reclaimer for some, and then Open Image Denoise. If
 * either freed any, this clears the error and returns true, and the caller should try again. */
bool pt_device_reclaim(pt_device *device, uint64_t bytes, pt_error *err);

/* Makes device memory within the budget. The memory is filled from `contents`, or with zeros if
 * `contents` is NULL. */
void *pt_device_allocate(pt_device *device, size_t bytes, const void *contents, pt_error *err);
/* Frees memory from pt_device_allocate. `memory` may be NULL. */
void pt_device_release(pt_device *device, void *memory, size_t bytes);

/* The same two for memory that is counted as used, and not against the budget. */
void *pt_device_allocate_outside_budget(pt_device *device, size_t bytes, const void *contents,
                                        pt_error *err);
void pt_device_release_outside_budget(pt_device *device, void *memory, size_t bytes);

/* Film sums with a slot for each sample of a launch, made on first use. Like the wavefront's
 * queues, they are outside the budget. */
uint64_t *pt_device_sample_sums(pt_device *device, pt_error *err);
void pt_device_drop_sample_sums(pt_device *device);
