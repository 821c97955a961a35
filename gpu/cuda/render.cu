/* Renders a slice: picks the kernels for the scene's features and launches rounds until it is done.
 */
#include "gpu/cuda/variants.cuh"
#include "gpu/cuda/wavefront.cuh"

extern "C" {
#include "base/log.h"
#include "base/memory.h"
}

#include <stdlib.h>

/* The wavefront's width, at 172 bytes a path and 48 more with volumes; and the number of paths
 * below which a round costs more in launches and idle warps than the megakernel does in idle lanes.
 */
constexpr uint32_t PATHS_PER_MULTIPROCESSOR = 32768, TAIL_PER_MULTIPROCESSOR = 2048;

static pt_wave_kernel trace_kernel_for(uint32_t features) {
    static const pt_variant variants[] = {
        PT_VARIANT(pt_wavefront_trace, 0),
        PT_VARIANT(pt_wavefront_trace, PT_FEATURE_ALPHA),
        PT_VARIANT(pt_wavefront_trace, PT_FEATURE_SHAPES),
        PT_VARIANT(pt_wavefront_trace, PT_FEATURE_INSTANCES),
        PT_VARIANT(pt_wavefront_trace, PT_TRAVERSAL_FEATURES & ~PT_FEATURE_MOTION),
        PT_VARIANT(pt_wavefront_trace, PT_FEATURE_ALL),
    };
    return pt_choose_variant(variants, features & PT_TRAVERSAL_FEATURES);
}

struct pt_launcher {
    pt_wave wave;
    char *queues, *volume_queues; /* Each is made when it is first needed. */

    pt_round *rounds; /* Two, on the device. */
    pt_round *report; /* In host memory that the device can write. */
    cudaEvent_t reported;
};

void pt_launcher_destroy(pt_cuda *cuda, pt_cuda_stream *stream) {
    pt_launcher *launcher = stream->launcher;
    if (!launcher)
        return;
    pt_error problem, *err = &problem;
    bool clean = pt_backend_is_lost(&cuda->base) ||
                 (PT_CUDA(cudaSetDevice(cuda->ordinal)) && PT_CUDA(cudaFree(launcher->queues)) &&
                  PT_CUDA(cudaFree(launcher->volume_queues)) &&
                  PT_CUDA(cudaFree(launcher->rounds)) && PT_CUDA(cudaFreeHost(launcher->report)) &&
                  (!launcher->reported || PT_CUDA(cudaEventDestroy(launcher->reported))));
    if (!clean)
        pt_log(PT_LOG_WARNING, "%s", err->message);
    free(launcher);
    stream->launcher = nullptr;
}

static bool create_launcher(pt_cuda *cuda, pt_cuda_stream *stream, pt_error *err) {
    pt_launcher *launcher = stream->launcher = (pt_launcher *)pt_alloc(1, sizeof *launcher, err);
    if (launcher && PT_CUDA(cudaMalloc(&launcher->rounds, 2 * sizeof(pt_round))) &&
        PT_CUDA(cudaMallocHost(&launcher->report, sizeof(pt_round))) &&
        PT_CUDA(cudaEventCreateWithFlags(&launcher->reported, cudaEventDisableTiming)))
        return true;
    pt_launcher_destroy(cuda, stream);
    return false;
}

/* One block for all of these arrays, each with a field for every path. */
template <typename... Fields>
static bool create_arrays(pt_cuda *cuda, size_t capacity, char **block, pt_error *err,
                          Fields *&...arrays) {
    size_t bytes = capacity * (sizeof(Fields) + ...);
    char *memory = nullptr;
    if (!PT_CUDA(cudaMalloc(&memory, bytes)))
        return pt_fail_in(err, "%zu bytes of device memory for paths", bytes);
    *block = memory;
    pt_backend_count_bytes(&cuda->base, (int64_t)bytes);
    ((arrays = (Fields *)memory, memory += capacity * sizeof(Fields)), ...);
    return true;
}

static bool create_queues(pt_cuda *cuda, pt_cuda_stream *stream, bool volumes, pt_error *err) {
    pt_launcher *launcher = stream->launcher;
    pt_wave &w = launcher->wave;
    /* The other rails are for small pictures. */
    w.capacity =
        cuda->multiprocessors * PATHS_PER_MULTIPROCESSOR / (stream == cuda->streams ? 1 : 8);
    return (launcher->queues ||
            create_arrays(cuda, w.capacity, &launcher->queues, err, w.paths.origin,
                          w.paths.direction, w.paths.throughput, w.paths.normal,
                          w.next_paths.origin, w.next_paths.direction, w.next_paths.throughput,
                          w.next_paths.normal, w.shadows.origin, w.shadows.direction,
                          w.shadows.radiance, w.hits, w.hit_instances)) &&
           (!volumes || launcher->volume_queues ||
            create_arrays(cuda, w.capacity, &launcher->volume_queues, err, w.paths.volumes,
                          w.next_paths.volumes, w.shadows.medium_stack, w.shadows.hits));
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
static bool run_rounds(pt_cuda *cuda, const pt_job &job, uint32_t features, uint32_t tail,
                       pt_wave &wave, pt_error *err) {
    pt_launcher *launcher = cuda->streams[job.stream_index].launcher;
    cudaStream_t stream = cuda->streams[job.stream_index].handle;
    pt_wave_kernel trace = trace_kernel_for(features);
    pt_shader shade = pt_shade_kernel_for(features);
    auto regenerate =
        features & (PT_FEATURE_MOTION | PT_FEATURE_PHILOX)
            ? pt_wavefront_regenerate<PT_FEATURE_ALL>
            : pt_wavefront_regenerate<PT_FEATURE_LIGHT_TREE | PT_FEATURE_MEDIUM_STACK>;
    int trace_blocks = 0;
    if (!resident_blocks(cuda, trace, &trace_blocks, err))
        return false;
    const pt_round *report = launcher->report;
    do {
        regenerate<<<cuda->multiprocessors * 8, PT_REGENERATE_BLOCK, 0, stream>>>(job, wave,
                                                                                  launcher->report);
        if (!PT_CUDA(cudaEventRecord(launcher->reported, stream)))
            return false;
        trace<<<trace_blocks, PT_BLOCK, 0, stream>>>(job, wave);
        if (features & PT_FEATURE_MEDIUM_STACK)
            pt_wavefront_finish_shadows<<<cuda->multiprocessors * 64, PT_BLOCK, 0, stream>>>(job,
                                                                                             wave);
        shade.kernel<<<cuda->multiprocessors * 64, shade.block, 0, stream>>>(job, wave);
        swap_values(wave.paths, wave.next_paths);
        swap_values(wave.round, wave.next_round);
        if (!PT_CUDA(cudaGetLastError()) || !PT_CUDA(cudaEventSynchronize(launcher->reported)))
            return false;
    } while (
        !pt_backend_is_interrupted(&cuda->base) &&
        (report->started < job.slice.pixel_count * job.slice.sample_count || report->paths > tail));
    return true;
}

bool pt_cuda_render(pt_backend *backend, const pt_job *job, uint32_t features, pt_schedule schedule,
                    uint64_t *rays, pt_error *err) {
    pt_cuda *cuda = (pt_cuda *)backend;
    pt_cuda_stream *stream = &cuda->streams[job->stream_index];
    if (!PT_CUDA(cudaSetDevice(cuda->ordinal)) ||
        (!stream->launcher && !create_launcher(cuda, stream, err)))
        return false;
    pt_launcher *launcher = stream->launcher;
    pt_wave_kernel finish = pt_megakernel_for(features);
    uint32_t tail = cuda->multiprocessors * TAIL_PER_MULTIPROCESSOR;
    bool wavefront = schedule == PT_SCHEDULE_AUTO
                         ? job->slice.pixel_count * job->slice.sample_count > tail
                         : schedule == PT_SCHEDULE_WAVEFRONT;
    if (wavefront && !create_queues(cuda, stream, features & PT_FEATURE_MEDIUM_STACK, err))
        return false;

    pt_wave wave = launcher->wave;
    wave.round = &launcher->rounds[0];
    wave.next_round = &launcher->rounds[1];
    int finish_blocks = 0;
    if (!resident_blocks(cuda, finish, &finish_blocks, err) ||
        !PT_CUDA(cudaMemsetAsync(wave.round, 0, sizeof(pt_round), stream->handle)) ||
        (wavefront &&
         !run_rounds(cuda, *job, features, schedule == PT_SCHEDULE_AUTO ? tail : 0, wave, err)))
        return false;
    if (!pt_backend_is_interrupted(backend))
        finish<<<finish_blocks, PT_BLOCK, 0, stream->handle>>>(*job, wave);
    if (!PT_CUDA(cudaGetLastError()) ||
        !PT_CUDA(cudaMemcpyAsync(launcher->report, wave.round, sizeof(pt_round),
                                 cudaMemcpyDeviceToHost, stream->handle)) ||
        !PT_CUDA(cudaStreamSynchronize(stream->handle)))
        return false;
    *rays += launcher->report->rays;
    return true;
}
