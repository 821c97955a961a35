/* What the files behind device.h share. */
#pragma once

#include "gpu/backend.h"

struct pt_device {
    pt_backend *backend;
    pt_schedule schedule;
    uint64_t budget, spent; /* The second is shared between threads. */
    pt_allocations constants;
    const pt_sobol_table *sobol;
    pt_shading_tables tables;
    uint64_t *sample_sums; /* Zeros between launches; made when first needed. */
};

struct pt_film {
    pt_device *device;
    pt_film_shape shape;
    pt_kernel_film sums;
    uint32_t *open; /* NULL while all of the whole picture is. */
    uint32_t open_count;
    uint32_t *history;        /* calm_at, then closed_at. */
    uint32_t terms;           /* The most that any pixel may have taken since the last carry. */
    uint32_t camera_interior; /* PT_NONE until the first samples. */
};

bool pt_film_set_open_pixels(pt_film *film, const uint32_t *pixels, uint32_t count, pt_error *err);

static inline size_t pt_history_bytes(const pt_kernel_film *sums) {
    return (size_t)sums->slots * 2 * sizeof(uint32_t);
}

static inline size_t pt_film_bytes(size_t slots) {
    return slots * 3 * 2 * sizeof(uint64_t);
}

/* Takes bytes from the budget and counts them as used, and gives them back. */
bool pt_device_spend(pt_device *device, size_t bytes, pt_error *err);
void pt_device_refund(pt_device *device, size_t bytes);

/* Memory that is spent in that way. It is filled from `contents`, or with zeros if that is NULL. */
void *pt_device_allocate(pt_device *device, size_t bytes, const void *contents, pt_error *err);
/* NULL is fine. */
void pt_device_release(pt_device *device, void *memory, size_t bytes);

/* A slot for each sample of a launch. Like the kernels' queues, it is outside the budget. */
uint64_t *pt_device_sample_sums(pt_device *device, pt_error *err);
void pt_device_drop_sample_sums(pt_device *device);
