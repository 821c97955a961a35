/* Opening a device, uploading the tables that all of its work uses, and launching utility kernels.
 */
#include "gpu/device_state.h"

#include "base/memory.h"
#include "base/text.h"
#include "gpu/kernel/closure/albedo.h"
#include "gpu/nvidia.h"

#include <stdio.h>
#include <stdlib.h>

/* A failure's message has the cause and the cure, and *is_present then says whether the machine has
 * an NVIDIA card or driver at all. */
static pt_backend *open_cuda(int ordinal, bool *is_present, pt_error *err) {
#ifdef PT_HAVE_CUDA
    pt_backend *backend = pt_cuda_open(ordinal, err);
    if (backend)
        return backend;
#endif
    pt_nvidia_survey survey = pt_nvidia_survey_machine(ordinal);
    pt_nvidia_explain(&survey, err);
    *is_present = pt_nvidia_is_present(&survey);
    return NULL;
}

static pt_backend *open_best(pt_error *err) {
    pt_error cause = {0};
    bool is_present = false;
    pt_backend *backend = open_cuda(0, &is_present, &cause);
    if (backend)
        return backend;
    backend = pt_cpu_open(err);
    if (backend && is_present)
        snprintf(backend->info.fallback_warning, sizeof backend->info.fallback_warning,
                 "rendering on the CPU, since %.600s. To use the CPU on purpose, ask for the "
                 "device \"cpu\".",
                 cause.message);
    return backend;
}

/* The N of "cuda:N", 0 for "cuda", and -1 for any other text. */
static int cuda_ordinal(const char *choice) {
    if (strcmp(choice, "cuda") == 0)
        return 0;
    const char *number = pt_starts_with(choice, "cuda:") ? choice + strlen("cuda:") : "";
    size_t digits = strspn(number, "0123456789");
    return digits >= 1 && digits <= 4 && !number[digits] ? (int)strtol(number, NULL, 10) : -1;
}

bool pt_device_check_choice(const char *choice, pt_error *err) {
    return strcmp(choice, "auto") == 0 || strcmp(choice, "cpu") == 0 || cuda_ordinal(choice) >= 0 ||
           pt_fail(err, PT_E_INVALID_PARAMS, "\"%s\" is not auto, cpu, cuda or cuda:N", choice);
}

static pt_backend *open_backend(const char *choice, pt_error *err) {
    if (!pt_device_check_choice(choice, err))
        return NULL;
    if (strcmp(choice, "cpu") == 0)
        return pt_cpu_open(err);
    if (strcmp(choice, "auto") == 0)
        return open_best(err);
    return open_cuda(cuda_ordinal(choice), &(bool){false}, err);
}

static pt_texture_handle upload_table(pt_device *device, const pt_vec4 *texels,
                                      pt_texture_kind kind, uint32_t depth, pt_error *err) {
    bool spectrum = kind == PT_TEXTURE_1D_LAYERED;
    pt_texture_data data = {.texels = texels,
                            .kind = kind,
                            .width = spectrum ? PT_BANDS : PT_COSINE_STEPS,
                            .height = spectrum ? 1 : PT_ROUGHNESS_STEPS,
                            .depth = depth,
                            .format = PT_TEXELS_FLOATS,
                            .sampling = {.wrap = {PT_WRAP_CLAMP, PT_WRAP_CLAMP, PT_WRAP_CLAMP}}};
    return pt_upload_texture(&device->constants, &data, err);
}

static bool upload_tables(pt_device *device, pt_error *err) {
    device->constants.device = device;
    device->sobol = pt_upload(&device->constants, &pt_sobol_directions, sizeof *device->sobol, err);
    pt_shading_tables *tables = &device->tables;
    tables->microfacets = upload_table(device, pt_microfacet_table, PT_TEXTURE_2D_LAYERED, 2, err);
    tables->glass = upload_table(device, pt_glass_table, PT_TEXTURE_3D, PT_ETA_STEPS, err);
    tables->anisotropic =
        upload_table(device, pt_anisotropic_table, PT_TEXTURE_3D, PT_STRENGTH_STEPS, err);
    tables->spectrum = upload_table(device, pt_spectrum_table, PT_TEXTURE_1D_LAYERED, 2, err);
    return !device->constants.failed;
}

static pt_device *open_on(pt_backend *backend, pt_error *err) {
    if (!backend)
        return NULL;
    pt_device *device = pt_alloc(1, sizeof *device, err);
    if (!device) {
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

void pt_device_interrupt(pt_device *device, uint32_t stream_index, bool interrupted) {
    __atomic_store_n(&device->backend->interrupted[stream_index], interrupted, __ATOMIC_RELAXED);
}

bool pt_device_is_interrupted(const pt_device *device, uint32_t stream_index) {
    return pt_backend_is_interrupted(device->backend, stream_index);
}

const pt_shading_tables *pt_device_tables(const pt_device *device) {
    return &device->tables;
}

bool pt_device_copy(pt_device *device, void *to, const void *from, size_t bytes, pt_error *err) {
    return device->backend->calls->copy(device->backend, to, from, bytes, err);
}

void *pt_device_open_ipc(pt_device *device, const pt_ipc_handle *handle, size_t bytes,
                         pt_error *err) {
    if (device->backend->calls->open_ipc)
        return device->backend->calls->open_ipc(device->backend, handle, bytes, err);
    pt_error_set(err, PT_E_CONFLICT, "the daemon renders on the CPU");
    return NULL;
}

void pt_device_close_ipc(pt_device *device, void *memory) {
    device->backend->calls->close_ipc(device->backend, memory);
}

bool pt_device_launch(pt_device *device, const pt_launch *launch, pt_error *err) {
    return !launch->items || device->backend->calls->launch(device->backend, launch, err);
}

bool pt_device_trace(pt_device *device, const pt_kernel_scene *scene, const pt_ray *rays,
                     pt_hit *hits, uint32_t count, pt_error *err) {
    pt_allocations input = {.device = device};
    pt_query_rays_params params = {.scene = *scene,
                                   .rays = pt_upload(&input, rays, count * sizeof *rays, err)};
    pt_launch launch = {
        PT_UTILITY(query_rays, &params), .items = count,
        .output = {.host = hits, .bytes = count * sizeof *hits, .params_field = &params.hits}};
    bool done = !input.failed && pt_device_launch(device, &launch, err);
    pt_allocations_free(&input);
    return done;
}

bool pt_device_lookup_texels(pt_device *device, const pt_texture_query *queries, pt_vec4 *texels,
                             uint32_t count, pt_error *err) {
    pt_allocations input = {.device = device};
    pt_query_texels_params params = {.queries =
                                         pt_upload(&input, queries, count * sizeof *queries, err)};
    pt_launch launch = {PT_UTILITY(query_texels, &params), .items = count,
                        .output = {.host = texels,
                                   .bytes = count * sizeof *texels,
                                   .params_field = &params.texels}};
    bool done = !input.failed && pt_device_launch(device, &launch, err);
    pt_allocations_free(&input);
    return done;
}
