/* What a back end provides: memory, textures and launches. No light transport. */
#pragma once

#include "gpu/device.h"

typedef struct {
    pt_texture_handle handle;
    void *storage;
} pt_backend_texture;

typedef struct pt_backend pt_backend;

/* Each call finishes its work before it returns. Pointers named `memory` are the device's. */
typedef struct {
    void (*close)(pt_backend *backend);
    /* Filled from `contents`, or with zeros if that is NULL. */
    void *(*allocate)(pt_backend *backend, size_t bytes, const void *contents, pt_error *err);
    /* Either side may be the host's memory or the device's. */
    bool (*copy)(pt_backend *backend, void *memory, const void *from, size_t bytes, pt_error *err);
    void (*release)(pt_backend *backend, void *memory);
    uint64_t (*bytes_free)(pt_backend *backend); /* Or NULL. */
    bool (*create_texture)(pt_backend *backend, const pt_texture_data *data,
                           pt_backend_texture *texture, pt_error *err);
    void (*destroy_texture)(pt_backend *backend, const pt_backend_texture *texture);
    bool (*render)(pt_backend *backend, const pt_job *job, uint32_t features, pt_schedule schedule,
                   uint64_t *rays, pt_error *err);
    /* With `output`, which is the host's, the chore writes `bytes` that end up there. */
    bool (*run_chore)(pt_backend *backend, pt_chore_kind kind, const pt_chore *chore, void *output,
                      size_t bytes, pt_error *err);
} pt_backend_calls;

/* The first member of each back end's own state. */
struct pt_backend {
    const pt_backend_calls *calls;
    pt_device_info info;
    uint32_t sample_slots; /* Enough samples for one launch to keep it busy. */
    /* Shared between threads, through the __atomic built-ins that C and C++ both have. */
    uint64_t bytes_used;
    bool lost, interrupted;
};

static inline void pt_backend_count_bytes(pt_backend *backend, int64_t change) {
    __atomic_fetch_add(&backend->bytes_used, (uint64_t)change, __ATOMIC_RELAXED);
}

static inline bool pt_backend_is_lost(const pt_backend *backend) {
    return __atomic_load_n(&backend->lost, __ATOMIC_RELAXED);
}

static inline bool pt_backend_is_interrupted(const pt_backend *backend) {
    return __atomic_load_n(&backend->interrupted, __ATOMIC_RELAXED);
}

static inline size_t pt_texture_bytes(const pt_texture_data *data) {
    return (size_t)data->width * data->height * data->depth *
           (data->format == PT_TEXELS_FLOATS ? 16 : 4);
}

static inline int pt_texture_axes(pt_texture_kind kind) {
    return kind == PT_TEXTURE_3D                                    ? 3
           : kind == PT_TEXTURE_1D || kind == PT_TEXTURE_1D_LAYERED ? 1
                                                                    : 2;
}

/* An axis that the kind does not have is clamped, so that no border blends in along it. */
static inline uint32_t pt_texture_wrap(const pt_texture_data *data, int axis) {
    return axis < pt_texture_axes(data->kind) ? data->sampling.wrap[axis] : (uint32_t)PT_WRAP_CLAMP;
}

pt_backend *pt_counting_open(pt_error *err);
pt_backend *pt_cpu_open(pt_error *err);
pt_backend *pt_cuda_open(int ordinal, pt_error *err);

/* Made at build time by the programs in generate/. */
extern const pt_vec4 pt_facets_table[], pt_glass_table[], pt_brushed_table[], pt_spectrum_table[];
extern const pt_sobol_table pt_sobol_directions;
