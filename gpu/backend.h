/* What a back end provides: memory, textures and kernel launches. The light transport is all in
 * gpu/kernel, which every back end compiles. */
#pragma once

#include "gpu/device.h"

typedef struct {
    pt_texture_handle handle;
    void *storage;
} pt_backend_texture;

/* As a pt_launch's stream: a stream of the calling thread's own (cudaStreamPerThread), which the
 * copies and allocations use too. Work there does not queue behind rendering, and any thread may
 * launch it. */
#define PT_THREAD_STREAM PT_NONE

/* Output that a kernel writes for the host. The back end makes `bytes` of zeroed device memory,
 * stores its address in the params, and copies the memory to `host` after the kernel. A batch may
 * have its `host` on the card. */
typedef struct {
    void *host; /* Or NULL if the launch has no such output. */
    size_t bytes;
    void *params_field; /* The address of the pointer, within the params, that is to be set. */
} pt_host_output;

/* One run of a utility kernel: see kernel/utility/params.h. */
typedef struct {
    pt_utility_kernel kernel;
    const void *params;
    uint32_t first_item, items;
    /* Roughly, the samples that one item handles; 0 means 1. The CPU sizes its tasks by this. */
    uint32_t item_cost;
    bool diverges; /* Items take very different branches, so a few are best spread over many warps.
                    */
    uint32_t stream_index; /* A film's stream, or PT_THREAD_STREAM. */
    pt_host_output output;
} pt_launch;

/* Fills in the first two members of a pt_launch, and has the compiler check the params' type:
 * &(pt_launch){PT_UTILITY(film_carry, &params), .items = slots} */
#define PT_UTILITY(name, pointer)                                                                  \
    .kernel = PT_UTILITY_##name, .params = ((const pt_##name##_params *){pointer})

typedef struct pt_backend pt_backend;
struct pt_build_params;

/* Each call finishes its work before it returns. Pointers named `memory` are the device's. */
typedef struct {
    void (*close)(pt_backend *backend);
    /* Makes device memory that is filled from `contents`, or with zeros if `contents` is NULL. */
    void *(*allocate)(pt_backend *backend, size_t bytes, const void *contents, pt_error *err);
    /* The source and the destination may each be the host's memory or the device's. */
    bool (*copy)(pt_backend *backend, void *memory, const void *from, size_t bytes, pt_error *err);
    void (*release)(pt_backend *backend, void *memory);
    uint64_t (*bytes_free)(pt_backend *backend); /* NULL if the back end cannot tell. */
    /* As pt_device_open_ipc and pt_device_close_ipc; NULL but on a card. */
    void *(*open_ipc)(pt_backend *backend, const pt_ipc_handle *handle, size_t bytes,
                      pt_error *err);
    void (*close_ipc)(pt_backend *backend, void *memory);
    bool (*create_texture)(pt_backend *backend, const pt_texture_data *data,
                           pt_backend_texture *texture, pt_error *err);
    void (*destroy_texture)(pt_backend *backend, const pt_backend_texture *texture);
    /* Traces the paths of the job's slice, and of `light_job` unless that is NULL. Adds the number
     * of rays to *rays. */
    bool (*render)(pt_backend *backend, const pt_job *job, const pt_job *light_job,
                   pt_schedule schedule, uint64_t *rays, pt_error *err);
    /* Runs a utility kernel on at least one item. */
    bool (*launch)(pt_backend *backend, const pt_launch *launch, pt_error *err);
    /* Runs a pt_build_kernel (kernel/bvh/build_types.h) on at least one item, on the calling
     * thread's stream. NULL if the back end runs no kernels. */
    bool (*launch_builder)(pt_backend *backend, uint32_t kernel,
                           const struct pt_build_params *params, uint32_t items, pt_error *err);
} pt_backend_calls;

/* The first member of each back end's own state. */
struct pt_backend {
    const pt_backend_calls *calls;
    pt_device_info info;
    uint32_t sample_slots; /* Enough samples for one launch to keep the device busy. */
    uint32_t step_items;   /* Items of a utility kernel that take about a millisecond. */
    bool outbuilds_host;   /* Its kernels build a large BVH sooner than Embree does. */
    /* Shared between threads, through the __atomic built-ins that C and C++ both have. */
    uint64_t bytes_used;
    bool lost;
    uint32_t *interrupted; /* A flag for each stream, in host memory that kernels can read. */
    double tail_seconds[PT_MAX_STREAMS]; /* See pt_film_tail_seconds. */
};

static inline void pt_backend_count_bytes(pt_backend *backend, int64_t change) {
    __atomic_fetch_add(&backend->bytes_used, (uint64_t)change, __ATOMIC_RELAXED);
}

static inline bool pt_backend_is_lost(const pt_backend *backend) {
    return __atomic_load_n(&backend->lost, __ATOMIC_RELAXED);
}

static inline bool pt_backend_is_interrupted(const pt_backend *backend, uint32_t stream_index) {
    return __atomic_load_n(&backend->interrupted[stream_index], __ATOMIC_RELAXED);
}

/* The features that a job's kernels must have. */
static inline uint32_t pt_job_features(const pt_job *job) {
    return job->scene.features |
           (job->settings.sampler == PT_SAMPLER_SOBOL ? 0 : PT_FEATURE_PHILOX);
}

static inline size_t pt_texture_bytes(const pt_texture_data *data) {
    return (size_t)data->width * data->height * data->depth *
           (data->format == PT_TEXELS_FLOATS   ? 16
            : data->format == PT_TEXELS_SHORTS ? 8
                                               : 4);
}

static inline int pt_texture_axes(pt_texture_kind kind) {
    return kind == PT_TEXTURE_3D                                    ? 3
           : kind == PT_TEXTURE_1D || kind == PT_TEXTURE_1D_LAYERED ? 1
                                                                    : 2;
}

/* The wrap mode of an axis. An axis that the texture's kind lacks is clamped, so that no border
 * blends in along that axis. */
static inline uint32_t pt_texture_wrap(const pt_texture_data *data, int axis) {
    return axis < pt_texture_axes(data->kind) ? data->sampling.wrap[axis] : (uint32_t)PT_WRAP_CLAMP;
}

pt_backend *pt_counting_open(pt_error *err);
pt_backend *pt_cpu_open(pt_error *err);
pt_backend *pt_cuda_open(int ordinal, pt_error *err);

/* These tables are made at build time by the programs in gpu/generate. */
extern const pt_vec4 pt_microfacet_table[], pt_glass_table[], pt_anisotropic_table[],
    pt_spectrum_table[];
extern const pt_sobol_table pt_sobol_directions;
