/* Renders a slice: picks the kernels for the scene's features and launches rounds until it is done.
 */
#include "gpu/cuda/megakernel.cuh"
#include "gpu/cuda/wavefront.cuh"

extern "C" {
#include "base/log.h"
#include "base/memory.h"
}

#include <stdlib.h>

/* The wavefront's width, at 172 bytes a path; and the number of paths below which a round costs
 * more in launches and idle warps than the megakernel does in idle lanes. */
constexpr uint32_t PATHS_PER_MULTIPROCESSOR = 32768, TAIL_PER_MULTIPROCESSOR = 2048;

struct kernel_set {
    uint32_t features;
    void (*top_up)(pt_job, pt_wave, pt_round *);
    void (*trace)(pt_job, pt_wave);
    void (*shade)(pt_job, pt_wave);
    void (*finish)(pt_job, pt_wave);
};

template <uint32_t FEATURES> static constexpr kernel_set kernels_for() {
    return {FEATURES, pt_top_up<FEATURES &(PT_FEATURE_LIGHT_TREE | PT_FEATURE_RARE_SETTINGS)>,
            pt_trace_rays<FEATURES &(PT_FEATURE_ALPHA | PT_FEATURE_SHAPES)>,
            pt_shade_hits<FEATURES>, pt_finish_paths<FEATURES>};
}

constexpr uint32_t SHADING = PT_FEATURE_MATERIALS | PT_FEATURE_LIGHT_TREE | PT_FEATURE_ENVIRONMENT;

/* A job gets the first set that has all of its features. */
static const kernel_set kernel_sets[] = {
    kernels_for<0>(),
    kernels_for<PT_FEATURE_LIGHT_TREE>(),
    kernels_for<SHADING>(),
    kernels_for<SHADING | PT_FEATURE_ALPHA>(),
    kernels_for<SHADING | PT_FEATURE_SHAPES>(),
    kernels_for<PT_FEATURE_ALL>(),
};

struct pt_launcher {
    pt_wave wave;
    char *queues; /* Made when the first wavefront runs. */

    pt_round *rounds; /* Two, on the device. */
    pt_round *report; /* In host memory that the device can write. */
    cudaEvent_t reported;
};

void pt_launcher_destroy(pt_cuda *cuda) {
    pt_launcher *launcher = cuda->launcher;
    if (!launcher)
        return;
    pt_error problem, *err = &problem;
    bool clean = PT_CUDA(cudaSetDevice(cuda->ordinal)) && PT_CUDA(cudaFree(launcher->queues)) &&
                 PT_CUDA(cudaFree(launcher->rounds)) && PT_CUDA(cudaFreeHost(launcher->report)) &&
                 (!launcher->reported || PT_CUDA(cudaEventDestroy(launcher->reported)));
    if (!clean)
        pt_log(PT_LOG_WARNING, "%s", err->message);
    free(launcher);
    cuda->launcher = nullptr;
}

static bool create_launcher(pt_cuda *cuda, pt_error *err) {
    pt_launcher *launcher = cuda->launcher = (pt_launcher *)pt_alloc(1, sizeof *launcher, err);
    if (launcher && PT_CUDA(cudaMalloc(&launcher->rounds, 2 * sizeof(pt_round))) &&
        PT_CUDA(cudaMallocHost(&launcher->report, sizeof(pt_round))) &&
        PT_CUDA(cudaEventCreateWithFlags(&launcher->reported, cudaEventDisableTiming)))
        return true;
    pt_launcher_destroy(cuda);
    return false;
}

static bool create_queues(pt_cuda *cuda, pt_error *err) {
    pt_launcher *launcher = cuda->launcher;
    pt_wave &wave = launcher->wave;
    float4 **wide[] = {&wave.paths.origin,         &wave.paths.direction,
                       &wave.paths.throughput,     &wave.next_paths.origin,
                       &wave.next_paths.direction, &wave.next_paths.throughput,
                       &wave.shadows.origin,       &wave.shadows.direction,
                       &wave.shadows.radiance,     &wave.hits};
    uint32_t **narrow[] = {&wave.paths.normal, &wave.next_paths.normal, &wave.hit_instances};
    wave.capacity = cuda->multiprocessors * PATHS_PER_MULTIPROCESSOR;
    size_t bytes =
        wave.capacity * (PT_COUNT(wide) * sizeof(float4) + PT_COUNT(narrow) * sizeof(uint32_t));
    char *memory = nullptr;
    if (!PT_CUDA(cudaMalloc(&memory, bytes)))
        return pt_fail_in(err, "%zu bytes of device memory for paths", bytes);
    launcher->queues = memory;
    pt_backend_count_bytes(&cuda->base, (int64_t)bytes);
    for (float4 **array : wide) {
        *array = (float4 *)memory;
        memory += wave.capacity * sizeof(float4);
    }
    for (uint32_t **array : narrow) {
        *array = (uint32_t *)memory;
        memory += wave.capacity * sizeof(uint32_t);
    }
    return true;
}

template <typename T> static void swap_values(T &a, T &b) {
    T first = a;
    a = b;
    b = first;
}

/* As many blocks as the card holds at once. */
template <typename Kernel>
static bool resident_blocks(pt_cuda *cuda, Kernel kernel, int *blocks, pt_error *err) {
    bool known =
        PT_CUDA(cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, kernel, PT_BLOCK, 0));
    *blocks *= cuda->multiprocessors;
    return known;
}

/* Runs rounds until every sample has started and few paths are left. The host learns a round's size
 * while its rays are being traced, so the device never waits for it. */
static bool run_rounds(pt_cuda *cuda, const kernel_set &kernels, const pt_job &job, uint32_t tail,
                       pt_wave &wave, pt_error *err) {
    pt_launcher *launcher = cuda->launcher;
    cudaStream_t stream = cuda->stream;
    int trace_blocks = 0;
    if (!resident_blocks(cuda, kernels.trace, &trace_blocks, err))
        return false;
    const pt_round *report = launcher->report;
    do {
        kernels.top_up<<<cuda->multiprocessors * 8, PT_SHADE_BLOCK, 0, stream>>>(job, wave,
                                                                                 launcher->report);
        if (!PT_CUDA(cudaEventRecord(launcher->reported, stream)))
            return false;
        kernels.trace<<<trace_blocks, PT_BLOCK, 0, stream>>>(job, wave);
        kernels.shade<<<cuda->multiprocessors * 64, PT_SHADE_BLOCK, 0, stream>>>(job, wave);
        swap_values(wave.paths, wave.next_paths);
        swap_values(wave.round, wave.next_round);
        if (!PT_CUDA(cudaGetLastError()) || !PT_CUDA(cudaEventSynchronize(launcher->reported)))
            return false;
    } while (report->started < job.slice.pixel_count * job.slice.sample_count ||
             report->paths > tail);
    return true;
}

bool pt_cuda_render(pt_backend *backend, const pt_job *job, uint32_t features, pt_schedule schedule,
                    uint64_t *rays, pt_error *err) {
    pt_cuda *cuda = (pt_cuda *)backend;
    if (!PT_CUDA(cudaSetDevice(cuda->ordinal)) || (!cuda->launcher && !create_launcher(cuda, err)))
        return false;
    pt_launcher *launcher = cuda->launcher;
    const kernel_set *kernels = kernel_sets;
    while (features & ~kernels->features)
        kernels++;
    uint32_t tail = cuda->multiprocessors * TAIL_PER_MULTIPROCESSOR;
    bool wavefront = schedule == PT_SCHEDULE_AUTO
                         ? job->slice.pixel_count * job->slice.sample_count > tail
                         : schedule == PT_SCHEDULE_WAVEFRONT;
    if (wavefront && !launcher->queues && !create_queues(cuda, err))
        return false;

    pt_wave wave = launcher->wave;
    wave.round = &launcher->rounds[0];
    wave.next_round = &launcher->rounds[1];
    int finish_blocks = 0;
    if (!resident_blocks(cuda, kernels->finish, &finish_blocks, err) ||
        !PT_CUDA(cudaMemsetAsync(wave.round, 0, sizeof(pt_round), cuda->stream)) ||
        (wavefront &&
         !run_rounds(cuda, *kernels, *job, schedule == PT_SCHEDULE_AUTO ? tail : 0, wave, err)))
        return false;
    kernels->finish<<<finish_blocks, PT_BLOCK, 0, cuda->stream>>>(*job, wave);
    if (!PT_CUDA(cudaGetLastError()) ||
        !PT_CUDA(cudaMemcpyAsync(launcher->report, wave.round, sizeof(pt_round),
                                 cudaMemcpyDeviceToHost, cuda->stream)) ||
        !PT_CUDA(cudaStreamSynchronize(cuda->stream)))
        return false;
    *rays += launcher->report->rays;
    return true;
}
