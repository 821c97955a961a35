/* Renders a slice on the card: chooses the kernel variants for the job's features, launches
 * wavefront rounds, and leaves the tail to the megakernel. */
#include "gpu/cuda/variants.cuh"
#include "gpu/cuda/wavefront.cuh"

extern "C" {
#include "base/log.h"
#include "base/memory.h"
}

#include <stdlib.h>
#include <type_traits>
#include <utility>

/* The wavefront's width. A path takes 196 bytes of queues, and 72 more for ON_DEMAND_FEATURES. */
constexpr uint32_t PATHS_PER_MULTIPROCESSOR = 32768;
/* With fewer paths than this, a round costs more in launches and idle warps than the megakernel
 * does in idle lanes. */
constexpr uint32_t TAIL_PER_MULTIPROCESSOR = 2048;
/* The megakernels with every feature are so much slower that rounds go on for longer. */
constexpr uint32_t SLOW_TAIL_DIVISOR = 16;
constexpr uint32_t STAGE_THREADS_PER_MULTIPROCESSOR = 16384;
/* The arrays of these features are large and seldom needed, so they have a block of memory to
 * themselves. */
constexpr uint32_t ON_DEMAND_FEATURES = PT_DEFERRED_SHADOW_FEATURES | PT_FEATURE_LIGHT_TRACING;

static_assert(sizeof(pt_job) + sizeof(pt_wave) + sizeof(pt_round *) <= PT_MAX_PARAMETER_BYTES);

static pt_wave_kernel trace_kernel_for(uint32_t features) {
    static const pt_variant variants[] = {
        PT_VARIANT(pt_wavefront_trace, 0),
        PT_VARIANT(pt_wavefront_trace, PT_FEATURE_ALPHA),
        PT_VARIANT(pt_wavefront_trace, PT_FEATURE_SHAPES),
        PT_VARIANT(pt_wavefront_trace, PT_FEATURE_INSTANCES),
        PT_VARIANT(pt_wavefront_trace, PT_FEATURE_INSTANCES | PT_FEATURE_ALPHA),
        PT_VARIANT(pt_wavefront_trace, PT_TRAVERSAL_FEATURES & ~PT_FEATURE_MOTION),
        PT_VARIANT(pt_wavefront_trace, PT_FEATURE_ALL),
    };
    return pt_choose_variant(variants, features & PT_TRAVERSAL_FEATURES);
}

static auto regenerate_kernel_for(uint32_t features) {
    return features & PT_FEATURE_FROM_LIGHT ? pt_wavefront_regenerate<PT_FROM_LIGHT>
           : features & (PT_FEATURE_MOTION | PT_FEATURE_PHILOX)
               ? pt_wavefront_regenerate<PT_FROM_CAMERA>
               : pt_wavefront_regenerate<PT_FROM_CAMERA & ~PT_RARE>;
}

static pt_stages stages_for(const pt_job &job, uint32_t features) {
    pt_stages stages = {};
    if (job.pass_film.layers)
        pt_add_first_hit_stages(stages, features);
    pt_add_shadow_stages(stages, features);
    pt_add_shade_stages(stages, features);
    return stages;
}

/* The memory that one stream renders with. */
struct pt_launcher {
    pt_wave wave;
    /* The blocks that hold the wave's arrays. Each is made when first needed. */
    char *queues, *on_demand_queues;

    pt_round *rounds; /* This round and the next, on the device. */
    pt_round *report; /* In host memory that the device can write. */
    cudaEvent_t reported;
};

static bool free_device_parts(pt_cuda *cuda, pt_launcher *launcher, pt_error *err) {
    if (!PT_CUDA(cudaSetDevice(cuda->ordinal)))
        return false;
    void *const blocks[] = {launcher->queues, launcher->on_demand_queues, launcher->rounds};
    for (void *block : blocks)
        if (!PT_CUDA(cudaFree(block)))
            return false;
    if (!PT_CUDA(cudaFreeHost(launcher->report)))
        return false;
    return !launcher->reported || PT_CUDA(cudaEventDestroy(launcher->reported));
}

void pt_launcher_destroy(pt_cuda *cuda, pt_cuda_stream *stream) {
    pt_launcher *launcher = stream->launcher;
    if (!launcher)
        return;
    pt_error problem, *err = &problem;
    if (!pt_backend_is_lost(&cuda->base) && !free_device_parts(cuda, launcher, err))
        pt_log(PT_LOG_WARNING, "%s", err->message);
    free(launcher);
    stream->launcher = nullptr;
}

static bool create_device_parts(pt_cuda *cuda, pt_launcher *launcher, pt_error *err) {
    if (!PT_CUDA(cudaMalloc(&launcher->rounds, 2 * sizeof(pt_round))))
        return false;
    if (!PT_CUDA(cudaMallocHost(&launcher->report, sizeof(pt_round))))
        return false;
    return PT_CUDA(cudaEventCreateWithFlags(&launcher->reported, cudaEventDisableTiming));
}

static bool create_launcher(pt_cuda *cuda, pt_cuda_stream *stream, pt_error *err) {
    stream->launcher = (pt_launcher *)pt_alloc(1, sizeof *stream->launcher, err);
    if (!stream->launcher)
        return false;
    if (create_device_parts(cuda, stream->launcher, err))
        return true;
    pt_launcher_destroy(cuda, stream);
    return false;
}

/* Makes one block for the wave's arrays of ON_DEMAND_FEATURES, or for all of its other arrays. */
static bool create_arrays(pt_cuda *cuda, pt_wave &wave, bool on_demand, char **block,
                          pt_error *err) {
    auto bytes_in_block = [&](auto *array, uint32_t feature) {
        return (bool)(feature & ON_DEMAND_FEATURES) == on_demand ? wave.capacity * sizeof *array
                                                                 : 0;
    };
    size_t bytes = 0;
    pt_wave_visit_arrays(
        wave, [&](auto *array, uint32_t feature) { bytes += bytes_in_block(array, feature); });
    char *memory = nullptr;
    if (!PT_CUDA(cudaMalloc(&memory, bytes)))
        return pt_fail_in(err, "%zu bytes of device memory for paths", bytes);
    *block = memory;
    pt_backend_count_bytes(&cuda->base, (int64_t)bytes);
    pt_wave_visit_arrays(wave, [&](auto *&array, uint32_t feature) {
        if (size_t size = bytes_in_block(array, feature)) {
            array = (std::remove_reference_t<decltype(array)>)memory;
            memory += size;
        }
    });
    return true;
}

/* Makes whichever of a stream's queues these features need and the stream still lacks. */
static bool create_queues(pt_cuda *cuda, pt_cuda_stream *stream, uint32_t features, pt_error *err) {
    pt_launcher *launcher = stream->launcher;
    pt_wave &wave = launcher->wave;
    /* The streams after the first render only small pictures. */
    wave.capacity =
        cuda->multiprocessors * PATHS_PER_MULTIPROCESSOR / (stream == cuda->streams ? 1 : 8);
    if (!launcher->queues && !create_arrays(cuda, wave, false, &launcher->queues, err))
        return false;
    if (!(features & ON_DEMAND_FEATURES) || launcher->on_demand_queues)
        return true;
    return create_arrays(cuda, wave, true, &launcher->on_demand_queues, err);
}

/* Sets *blocks to as many blocks of the kernel as the card runs at once. */
template <typename Kernel>
static bool resident_blocks(pt_cuda *cuda, Kernel kernel, int *blocks, pt_error *err) {
    bool known =
        PT_CUDA(cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, kernel, PT_BLOCK, 0));
    *blocks *= cuda->multiprocessors;
    return known;
}

/* Runs rounds until every sample has started and at most `tail` paths are left. The host learns a
 * round's size while the round's rays are being traced, so the device never waits for the host. */
static bool run_rounds(pt_cuda *cuda, const pt_job &job, uint32_t features, uint32_t tail,
                       pt_wave &wave, pt_error *err) {
    pt_launcher *launcher = cuda->streams[job.stream_index].launcher;
    cudaStream_t stream = cuda->streams[job.stream_index].handle;
    pt_wave_kernel trace = trace_kernel_for(features);
    auto regenerate = regenerate_kernel_for(features);
    const pt_stages stages = stages_for(job, features);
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
        for (uint32_t i = 0; i < stages.count; i++) {
            pt_stage stage = stages.stages[i];
            uint32_t blocks =
                cuda->multiprocessors * STAGE_THREADS_PER_MULTIPROCESSOR / stage.block;
            stage.kernel<<<blocks, stage.block, 0, stream>>>(job, wave);
        }
        std::swap(wave.paths, wave.next_paths);
        std::swap(wave.round, wave.next_round);
        if (!PT_CUDA(cudaGetLastError()))
            return false;
        if (!PT_CUDA(cudaEventSynchronize(launcher->reported)))
            return false;
    } while (
        !pt_backend_is_interrupted(&cuda->base, job.stream_index) &&
        (report->started < job.slice.pixel_count * job.slice.sample_count || report->paths > tail));
    return true;
}

bool pt_cuda_render(pt_backend *backend, const pt_job *job, uint32_t features, pt_schedule schedule,
                    uint64_t *rays, pt_error *err) {
    pt_cuda *cuda = (pt_cuda *)backend;
    pt_cuda_stream *stream = &cuda->streams[job->stream_index];
    if (!PT_CUDA(cudaSetDevice(cuda->ordinal)))
        return false;
    if (!stream->launcher && !create_launcher(cuda, stream, err))
        return false;
    pt_launcher *launcher = stream->launcher;
    pt_wave_kernel finish = pt_megakernel_for(features);
    uint32_t tail = cuda->multiprocessors * TAIL_PER_MULTIPROCESSOR;
    /* The megakernel of light paths is the slowest, so it takes only the very smallest slices. */
    uint32_t smallest = features & PT_FEATURE_FROM_LIGHT ? tail / SLOW_TAIL_DIVISOR : tail;
    bool wavefront = schedule == PT_SCHEDULE_AUTO
                         ? job->slice.pixel_count * job->slice.sample_count > smallest
                         : schedule == PT_SCHEDULE_WAVEFRONT;
    if (features & (PT_FEATURE_FROM_LIGHT | PT_FEATURE_RICH | PT_FEATURE_MEDIUM_STACK))
        tail /= SLOW_TAIL_DIVISOR;
    if (wavefront && !create_queues(cuda, stream, features, err))
        return false;

    pt_wave wave = launcher->wave;
    wave.interrupted = &backend->interrupted[job->stream_index];
    wave.round = &launcher->rounds[0];
    wave.next_round = &launcher->rounds[1];
    int finish_blocks = 0;
    if (!resident_blocks(cuda, finish, &finish_blocks, err))
        return false;
    if (!PT_CUDA(cudaMemsetAsync(wave.round, 0, sizeof(pt_round), stream->handle)))
        return false;
    if (wavefront &&
        !run_rounds(cuda, *job, features, schedule == PT_SCHEDULE_AUTO ? tail : 0, wave, err))
        return false;
    if (!pt_backend_is_interrupted(backend, job->stream_index))
        finish<<<finish_blocks, PT_BLOCK, 0, stream->handle>>>(*job, wave);
    if (!PT_CUDA(cudaGetLastError()))
        return false;
    if (!PT_CUDA(cudaMemcpyAsync(launcher->report, wave.round, sizeof(pt_round),
                                 cudaMemcpyDeviceToHost, stream->handle)))
        return false;
    if (!PT_CUDA(cudaStreamSynchronize(stream->handle)))
        return false;
    *rays += launcher->report->rays;
    return true;
}
