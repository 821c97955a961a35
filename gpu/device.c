/* Opening a device, and the tables that all of its work uses. */
#include "gpu/device_state.h"

#include "base/memory.h"
#include "base/text.h"
#include "gpu/kernel/closure/albedo.h"

#include <stdio.h>
#include <stdlib.h>

static pt_backend *open_cuda(int ordinal, pt_error *err) {
#ifdef PT_HAVE_CUDA
    return pt_cuda_open(ordinal, err);
#else
    (void)ordinal;
    pt_error_set(err, PT_E_DEVICE, "this photond was built without the CUDA toolkit");
    return NULL;
#endif
}

static pt_backend *open_backend(const char *choice, pt_error *err) {
    if (strcmp(choice, "cpu") == 0)
        return pt_cpu_open(err);
    if (strcmp(choice, "cuda") == 0)
        return open_cuda(0, err);
    if (strcmp(choice, "auto") == 0) {
        pt_error why_not;
        pt_backend *backend = open_cuda(0, &why_not);
        if (!backend && (backend = pt_cpu_open(err)))
            snprintf(backend->info.why_not_cuda, sizeof backend->info.why_not_cuda, "%.255s",
                     why_not.message);
        return backend;
    }
    const char *number = pt_starts_with(choice, "cuda:") ? choice + strlen("cuda:") : "";
    size_t digits = strspn(number, "0123456789");
    if (digits >= 1 && digits <= 4 && !number[digits])
        return open_cuda((int)strtol(number, NULL, 10), err);
    pt_error_set(err, PT_E_INVALID_PARAMS, "\"%s\" is not auto, cpu, cuda or cuda:N", choice);
    return NULL;
}

static pt_texture_handle upload_table(pt_device *device, const pt_vec4 *texels,
                                      pt_texture_kind kind, uint32_t depth, pt_error *err) {
    bool spectrum = kind == PT_TEXTURE_1D_LAYERED;
    pt_texture_data data = {texels,
                            kind,
                            spectrum ? PT_BANDS : PT_COSINE_STEPS,
                            spectrum ? 1 : PT_ROUGHNESS_STEPS,
                            depth,
                            PT_TEXELS_FLOATS,
                            {{PT_WRAP_CLAMP, PT_WRAP_CLAMP, PT_WRAP_CLAMP}, false}};
    return pt_upload_texture(&device->constants, &data, err);
}

static bool upload_tables(pt_device *device, pt_error *err) {
    device->constants.device = device;
    device->sobol = pt_upload(&device->constants, &pt_sobol_directions, sizeof *device->sobol, err);
    pt_shading_tables *tables = &device->tables;
    tables->facets = upload_table(device, pt_facets_table, PT_TEXTURE_2D_LAYERED, 2, err);
    tables->glass = upload_table(device, pt_glass_table, PT_TEXTURE_3D, PT_ETA_STEPS, err);
    tables->brushed = upload_table(device, pt_brushed_table, PT_TEXTURE_3D, PT_STRENGTH_STEPS, err);
    tables->spectrum = upload_table(device, pt_spectrum_table, PT_TEXTURE_1D_LAYERED, 2, err);
    return !device->constants.failed;
}

static pt_device *open_on(pt_backend *backend, pt_error *err) {
    pt_device *device = backend ? pt_alloc(1, sizeof *device, err) : NULL;
    if (!device) {
        if (backend)
            backend->calls->close(backend);
        return NULL;
    }
    *device = (pt_device){.backend = backend, .budget = backend->info.memory_bytes};
    if (upload_tables(device, err))
        return device;
    pt_device_close(device);
    return NULL;
}

pt_device *pt_device_open(const char *choice, pt_error *err) {
    return open_on(open_backend(choice, err), err);
}

pt_device *pt_device_open_counting(pt_error *err) {
    return open_on(pt_counting_open(err), err);
}

void pt_device_close(pt_device *device) {
    if (!device)
        return;
    pt_allocations_free(&device->constants);
    pt_device_drop_sample_sums(device);
    device->backend->calls->close(device->backend);
    free(device);
}

const pt_device_info *pt_device_describe(const pt_device *device) {
    return &device->backend->info;
}

bool pt_device_is_lost(const pt_device *device) {
    return pt_backend_is_lost(device->backend);
}

void pt_device_set_schedule(pt_device *device, pt_schedule schedule) {
    device->schedule = schedule;
}

void pt_device_interrupt(pt_device *device, bool interrupted) {
    __atomic_store_n(&device->backend->interrupted, interrupted, __ATOMIC_RELAXED);
}

const pt_shading_tables *pt_device_tables(const pt_device *device) {
    return &device->tables;
}

/* Runs a chore that turns each of the host's questions into an answer. */
static bool ask(pt_device *device, pt_chore_kind kind, pt_chore chore, size_t question_size,
                void *answers, size_t answer_size, pt_error *err) {
    pt_allocations questions = {.device = device};
    chore.input = pt_upload(&questions, chore.input, chore.count * question_size, err);
    bool done =
        !chore.count ||
        (chore.input && device->backend->calls->run_chore(device->backend, kind, &chore, answers,
                                                          chore.count * answer_size, err));
    pt_allocations_free(&questions);
    return done;
}

bool pt_device_trace(pt_device *device, const pt_kernel_scene *scene, const pt_ray *rays,
                     pt_hit *hits, uint32_t count, pt_error *err) {
    return ask(device, PT_CHORE_trace,
               (pt_chore){.job.scene = *scene, .count = count, .input = rays}, sizeof *rays, hits,
               sizeof *hits, err);
}

bool pt_device_look_up(pt_device *device, const pt_texture_query *queries, pt_vec4 *texels,
                       uint32_t count, pt_error *err) {
    return ask(device, PT_CHORE_look_up, (pt_chore){.count = count, .input = queries},
               sizeof *queries, texels, sizeof *texels, err);
}
