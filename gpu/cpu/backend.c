/* The CPU back end: device memory is host memory, and a launch is a parallel loop. */
#include "gpu/backend.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "gpu/cpu/builder.h"
#include "gpu/cpu/kernels.h"
#include "gpu/texels.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    pt_backend base;
    const pt_cpu_kernels *kernels;
    uint32_t interrupted[PT_MAX_STREAMS];
} cpu_backend;

static void cpu_close(pt_backend *backend) {
    free(backend);
}

static void *cpu_allocate(pt_backend *backend, size_t bytes, const void *contents, pt_error *err) {
    (void)backend;
    void *memory = pt_alloc(bytes, 1, err);
    return memory && contents ? memcpy(memory, contents, bytes) : memory;
}

static bool cpu_copy(pt_backend *backend, void *memory, const void *from, size_t bytes,
                     pt_error *err) {
    (void)backend;
    (void)err;
    memcpy(memory, from, bytes);
    return true;
}

static void cpu_release(pt_backend *backend, void *memory) {
    (void)backend;
    free(memory);
}

static bool cpu_create_texture(pt_backend *backend, const pt_texture_data *data,
                               pt_backend_texture *texture, pt_error *err) {
    texture->storage = cpu_allocate(backend, pt_texture_bytes(data), data->texels, err);
    if (!texture->storage)
        return false;
    pt_cpu_texture description = pt_cpu_texture_of(data, texture->storage);
    texture->handle = (uintptr_t)cpu_allocate(backend, sizeof description, &description, err);
    if (!texture->handle)
        free(texture->storage);
    return texture->handle != 0;
}

static void cpu_destroy_texture(pt_backend *backend, const pt_backend_texture *texture) {
    (void)backend;
    free(texture->storage);
    free((void *)(uintptr_t)texture->handle); // NOLINT(performance-no-int-to-ptr)
}

typedef struct {
    const cpu_backend *cpu;
    const pt_job *job;
    uint32_t features;
    atomic_uint_least64_t rays;
} render_loop;

static void render_range(void *context, size_t begin, size_t end) {
    render_loop *loop = context;
    const uint32_t *interrupted = &loop->cpu->interrupted[loop->job->stream_index];
    atomic_fetch_add(&loop->rays, loop->cpu->kernels->render(loop->job, loop->features, begin, end,
                                                             interrupted));
}

static uint64_t trace_slice(const cpu_backend *cpu, const pt_job *job) {
    enum { SAMPLES_AT_A_TIME = 256 };
    render_loop loop = {.cpu = cpu, .job = job, .features = pt_job_features(job)};
    pt_parallel_for(job->slice.pixel_count, SAMPLES_AT_A_TIME / job->slice.sample_count + 1,
                    render_range, &loop);
    return loop.rays;
}

/* The jobs run in turn, since a camera path's additions to the film are not atomic. */
static bool cpu_render(pt_backend *backend, const pt_job *job, const pt_job *light_job,
                       pt_schedule schedule, uint64_t *rays, pt_error *err) {
    (void)schedule;
    (void)err;
    *rays += trace_slice((cpu_backend *)backend, job);
    *rays += light_job ? trace_slice((cpu_backend *)backend, light_job) : 0;
    return true;
}

typedef struct {
    const pt_cpu_kernels *kernels;
    const pt_launch *launch;
} utility_loop;

static void run_range(void *context, size_t begin, size_t end) {
    const utility_loop *loop = context;
    size_t first = loop->launch->first_item;
    loop->kernels->run_utility(loop->launch->kernel, loop->launch->params, first + begin,
                               first + end);
}

static bool cpu_launch(pt_backend *backend, const pt_launch *launch, pt_error *err) {
    (void)err;
    enum { COST_AT_A_TIME = 4096 };
    const pt_host_output *output = &launch->output;
    if (output->host) { /* The kernel can write straight to the host's memory. */
        memset(output->host, 0, output->bytes);
        memcpy(output->params_field, &output->host, sizeof output->host);
    }
    utility_loop loop = {.kernels = ((cpu_backend *)backend)->kernels, .launch = launch};
    pt_parallel_for(launch->items, COST_AT_A_TIME / PT_MAX(launch->item_cost, 1) + 1, run_range,
                    &loop);
    return true;
}

const pt_cpu_kernels *pt_cpu_choose_kernels(void) {
#ifdef __x86_64__
    if (!getenv("PHOTOND_NO_SIMD") && __builtin_cpu_supports("avx2") &&
        __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2"))
        return &pt_cpu_kernels_avx2;
#endif
    return &pt_cpu_kernels_portable;
}

pt_backend *pt_cpu_open(pt_error *err) {
    static const pt_backend_calls calls = {.close = cpu_close,
                                           .allocate = cpu_allocate,
                                           .copy = cpu_copy,
                                           .release = cpu_release,
                                           .create_texture = cpu_create_texture,
                                           .destroy_texture = cpu_destroy_texture,
                                           .render = cpu_render,
                                           .launch = cpu_launch,
                                           .launch_builder = pt_cpu_launch_builder};
    cpu_backend *cpu = pt_alloc(1, sizeof *cpu, err);
    if (!cpu)
        return NULL;
    cpu->base.calls = &calls;
    cpu->base.sample_slots = 1 << 18;
    cpu->base.step_items = pt_thread_count() << 14;
    cpu->base.interrupted = cpu->interrupted;
    cpu->kernels = pt_cpu_choose_kernels();
    pt_device_info *info = &cpu->base.info;
    info->backend = "cpu";
    info->streams = 2;
    info->brief_samples = 1 << 16;
    snprintf(info->kind, sizeof info->kind, "%s", cpu->kernels->instructions);
    info->memory_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    snprintf(info->name, sizeof info->name, "CPU, %u thread%s, %s", pt_thread_count(),
             pt_thread_count() == 1 ? "" : "s", cpu->kernels->instructions);
    return &cpu->base;
}
