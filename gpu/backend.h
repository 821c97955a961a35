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
    void (*release)(pt_backend *backend, void *memory);
    bool (*create_texture)(pt_backend *backend, const pt_texture_data *data,
                           pt_backend_texture *texture, pt_error *err);
    void (*destroy_texture)(pt_backend *backend, const pt_backend_texture *texture);
    bool (*render)(pt_backend *backend, const pt_job *job, uint32_t features, pt_schedule schedule,
                   uint64_t *rays, pt_error *err);
    bool (*carry)(pt_backend *backend, const pt_kernel_film *film, size_t sum_count, pt_error *err);
    bool (*develop)(pt_backend *backend, const pt_kernel_film *film, uint32_t pixel_count,
                    const pt_development *how, void *picture, pt_error *err);
    bool (*trace)(pt_backend *backend, const pt_kernel_scene *scene, const pt_ray *rays,
                  pt_hit *hits, uint32_t count, pt_error *err);
} pt_backend_calls;

/* The first member of each back end's own state. */
struct pt_backend {
    const pt_backend_calls *calls;
    pt_device_info info;
    /* Shared between threads, through the __atomic built-ins that C and C++ both have. */
    uint64_t bytes_used;
    bool lost;
};

static inline void pt_backend_count_bytes(pt_backend *backend, int64_t change) {
    __atomic_fetch_add(&backend->bytes_used, (uint64_t)change, __ATOMIC_RELAXED);
}

static inline size_t pt_texture_bytes(const pt_texture_data *data) {
    return (size_t)data->width * data->height * (data->format == PT_TEXELS_FLOATS ? 16 : 4);
}

pt_backend *pt_cpu_open(pt_error *err);
pt_backend *pt_cuda_open(int ordinal, pt_error *err);

/* Made at build time by generate/sobol_table_maker.c. */
extern const pt_sobol_table pt_sobol_directions;
