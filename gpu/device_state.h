/* What the files behind device.h share. */
#pragma once

#include "gpu/backend.h"

struct pt_device {
    pt_backend *backend;
    pt_schedule schedule;
    pt_holding constants;
    const pt_sobol_table *sobol;
    pt_shading_tables tables;
    uint64_t *sample_sums; /* Zeros between launches; made when first needed. */
};

static inline size_t pt_film_bytes(size_t slots) {
    return slots * 3 * 2 * sizeof(uint64_t);
}

/* Memory that counts as used. It is filled from `contents`, or with zeros if that is NULL. */
void *pt_device_allocate(pt_device *device, size_t bytes, const void *contents, pt_error *err);
/* NULL is fine. */
void pt_device_release(pt_device *device, void *memory, size_t bytes);
