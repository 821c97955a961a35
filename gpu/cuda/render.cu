/* Renders a slice on the card: chooses the kernel variants for the job's features, launches
 * wavefront rounds, and leaves the tail to the megakernel. */
#include "gpu/cuda/variants.cuh"
#include "gpu/cuda/wavefront.cuh"

extern "C" {
#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
}

#include <initializer_list>
#include <pthread.h>
#include <stdlib.h>
#include <type_traits>
#include <utility>

/* The wavefront's width. A path takes 204 bytes of queues, and 192 more for ON_DEMAND_FEATURES. */
constexpr uint32_t PATHS_PER_MULTIPROCESSOR = 32768;
/* With fewer paths than this, a round costs more in launches and idle warps than the megakernel
 * does in idle lanes. */
constexpr uint32_t TAIL_PER_MULTIPROCESSOR = 2048;
/* With fewer than this, the card only waits for the longest of them. */
constexpr uint32_t IDLE_PER_MULTIPROCESSOR = 512;
/* The megakernels with every feature are so much slower that rounds go on for longer. */
constexpr uint32_t SLOW_TAIL_DIVISOR = 16;
constexpr uint32_t STAGE_THREADS_PER_MULTIPROCESSOR = 16384;
/* The arrays of these features are large and seldom needed, so they have a block of memory to
 * themselves. */
constexpr uint32_t ON_DEMAND_FEATURES = PT_DEFERRED_SHADOW_FEATURES | PT_FEATURE_LIGHT_TRACING |
                                        PT_FEATURE_VISIBILITY | PT_FEATURE_CURVES;

static_assert(sizeof(pt_job) + sizeof(pt_wave) + sizeof(pt_round *) <= PT_MAX_PARAMETER_BYTES);

static pt_wave_kernel trace_kernel_for(uint32_t features) {
    constexpr uint32_t STILL = PT_TRAVERSAL_FEATURES & ~(PT_FEATURE_MOTION | PT_FEATURE_CURVES);
    static const pt_variant variants[] = {
        PT_VARIANT(pt_wavefront_trace, 0),
        PT_VARIANT(pt_wavefront_trace, PT_FEATURE_ALPHA),
        PT_VARIANT(pt_wavefront_trace, PT_FEATURE_SHAPES),
        PT_VARIANT(pt_wavefront_trace, PT_FEATURE_INSTANCES),
        PT_VARIANT(pt_wavefront_trace, PT_FEATURE_INSTANCES | PT_FEATURE_ALPHA),
        PT_VARIANT(pt_wavefront_trace, STILL & ~PT_FEATURE_VISIBILITY),
        PT_VARIANT(pt_wavefront_trace, PT_FEATURE_VISIBILITY | PT_FEATURE_SHAPES),
        PT_VARIANT(pt_wavefront_trace, STILL | PT_FEATURE_VISIBILITY),
        PT_VARIANT(pt_wavefront_trace, PT_FEATURE_CURVES | PT_FEATURE_SHAPES),
        PT_VARIANT(pt_wavefront_trace, STILL | PT_FEATURE_CURVES),
        PT_VARIANT(pt_wavefront_trace, (STILL | PT_FEATURE_MOTION) & ~PT_FEATURE_VISIBILITY),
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
    pt_add_shadow_stages(stages, features);
    stages.aside_count = features & PT_FEATURE_MEDIUM_STACK ? stages.count : 0;
    if (job.pass_film.layers)
        pt_add_first_hit_stages(stages, features);
    pt_add_shade_stages(stages, features, job.scene.traits);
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

    cudaStream_t side; /* See pt_stages. */
    cudaEvent_t forked, joined;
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
    for (cudaEvent_t event : {launcher->reported, launcher->forked, launcher->joined})
        if (event && !PT_CUDA(cudaEventDestroy(event)))
            return false;
    return !launcher->side || PT_CUDA(cudaStreamDestroy(launcher->side));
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
    for (cudaEvent_t *event : {&launcher->reported, &launcher->forked, &launcher->joined})
        if (!PT_CUDA(cudaEventCreateWithFlags(event, cudaEventDisableTiming)))
            return false;
    /* Its few blocks go first, so that the wide kernels run while those wait. */
    const int high_priority = -1;
    return PT_CUDA(
        cudaStreamCreateWithPriority(&launcher->side, cudaStreamNonBlocking, high_priority));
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
    /* The streams after the first render only small pictures, or a few light paths. */
    wave.capacity = cuda->multiprocessors * PATHS_PER_MULTIPROCESSOR /
                    (stream == cuda->streams                    ? 1
                     : stream == &cuda->streams[PT_MAX_STREAMS] ? 4
                                                                : 8);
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

static bool launch_stages(pt_cuda *cuda, const pt_cuda_stream *stream, const pt_stages &stages,
                          const pt_job &job, const pt_wave &wave, pt_error *err) {
    const pt_launcher *launcher = stream->launcher;
    auto wait_for = [&](cudaStream_t waiting, cudaStream_t other, cudaEvent_t event) {
        return !stages.aside_count || (PT_CUDA(cudaEventRecord(event, other)) &&
                                       PT_CUDA(cudaStreamWaitEvent(waiting, event)));
    };
    if (!wait_for(launcher->side, stream->handle, launcher->forked))
        return false;
    for (uint32_t i = 0; i < stages.count; i++) {
        pt_stage stage = stages.stages[i];
        uint32_t blocks = cuda->multiprocessors * STAGE_THREADS_PER_MULTIPROCESSOR / stage.block;
        cudaStream_t on = i < stages.aside_count ? launcher->side : stream->handle;
        stage.kernel<<<blocks, stage.block, 0, on>>>(job, wave);
    }
    return wait_for(stream->handle, launcher->side, launcher->joined);
}

/* Runs rounds until every sample has started and at most `tail` paths are left. The host learns a
 * round's size while the round's rays are being traced, so the device never waits for the host.
 * Sets *busy_until to when the last round with many paths began. */
static bool run_rounds(pt_cuda *cuda, const pt_cuda_stream *stream, const pt_job &job,
                       uint32_t tail, pt_wave &wave, double *busy_until, pt_error *err) {
    pt_launcher *launcher = stream->launcher;
    const uint32_t features = pt_job_features(&job);
    pt_wave_kernel trace = trace_kernel_for(features);
    auto regenerate = regenerate_kernel_for(features);
    const pt_stages stages = stages_for(job, features);
    int trace_blocks = 0;
    if (!resident_blocks(cuda, trace, &trace_blocks, err))
        return false;
    const pt_round *report = launcher->report;
    do {
        regenerate<<<cuda->multiprocessors * 8, PT_REGENERATE_BLOCK, 0, stream->handle>>>(
            job, wave, launcher->report);
        if (!PT_CUDA(cudaEventRecord(launcher->reported, stream->handle)))
            return false;
        trace<<<trace_blocks, PT_BLOCK, 0, stream->handle>>>(job, wave);
        if (!launch_stages(cuda, stream, stages, job, wave, err))
            return false;
        std::swap(wave.paths, wave.next_paths);
        std::swap(wave.shadows, wave.next_shadows);
        std::swap(wave.round, wave.next_round);
        if (!PT_CUDA(cudaGetLastError()))
            return false;
        if (!PT_CUDA(cudaEventSynchronize(launcher->reported)))
            return false;
        if (report->paths > (uint32_t)cuda->multiprocessors * IDLE_PER_MULTIPROCESSOR)
            *busy_until = pt_now();
    } while (!pt_backend_is_interrupted(&cuda->base, job.stream_index) &&
             (report->started < pt_slice_size(job) || report->paths > tail));
    return true;
}

/* One job on one stream. */
struct slice_run {
    pt_cuda *cuda;
    pt_cuda_stream *stream;
    const pt_job *job;
    bool is_wavefront;
    uint32_t tail;
    uint64_t rays;
    double busy_until;
    bool done;
    pt_error error;
};

/* Chooses the job's schedule, and makes all the memory that the job needs. */
static bool prepare(slice_run *run, pt_schedule schedule, pt_error *err) {
    pt_cuda *cuda = run->cuda;
    uint32_t features = pt_job_features(run->job);
    uint32_t tail = cuda->multiprocessors * TAIL_PER_MULTIPROCESSOR;
    /* The megakernel of light paths is the slowest, so it takes only the very smallest slices. */
    uint32_t smallest = features & PT_FEATURE_FROM_LIGHT ? tail / SLOW_TAIL_DIVISOR : tail;
    if (features & (PT_FEATURE_FROM_LIGHT | PT_FEATURE_RICH | PT_FEATURE_MEDIUM_STACK))
        tail /= SLOW_TAIL_DIVISOR;
    run->is_wavefront = schedule == PT_SCHEDULE_AUTO ? pt_slice_size(*run->job) > smallest
                                                     : schedule == PT_SCHEDULE_WAVEFRONT;
    /* The megakernel has PT_PLAIN_STARTS, so such paths take at least one round. */
    run->is_wavefront |= run->job->pass_film.layers || run->job->batch.pictures;
    run->tail = schedule == PT_SCHEDULE_AUTO         ? tail
                : schedule == PT_SCHEDULE_MEGAKERNEL ? UINT32_MAX
                                                     : 0;
    if (!run->stream->launcher && !create_launcher(cuda, run->stream, err))
        return false;
    return !run->is_wavefront || create_queues(cuda, run->stream, features, err);
}

static bool trace_slice(slice_run *run, pt_error *err) {
    pt_cuda *cuda = run->cuda;
    const pt_job &job = *run->job;
    pt_launcher *launcher = run->stream->launcher;
    cudaStream_t stream = run->stream->handle;
    pt_wave_kernel finish = pt_megakernel_for(pt_job_features(&job));
    pt_wave wave = launcher->wave;
    wave.next_shadows.hits = wave.shadows.hits;
    if (!(pt_job_features(&job) & PT_FEATURE_MEDIUM_STACK))
        wave.next_shadows = wave.shadows;
    wave.interrupted = &cuda->base.interrupted[job.stream_index];
    wave.round = &launcher->rounds[0];
    wave.next_round = &launcher->rounds[1];
    int finish_blocks = 0;
    if (!PT_CUDA(cudaSetDevice(cuda->ordinal)) ||
        !resident_blocks(cuda, finish, &finish_blocks, err))
        return false;
    run->busy_until = pt_now();
    if (!PT_CUDA(cudaMemsetAsync(wave.round, 0, sizeof(pt_round), stream)))
        return false;
    if (run->is_wavefront &&
        !run_rounds(cuda, run->stream, job, run->tail, wave, &run->busy_until, err))
        return false;
    if (!pt_backend_is_interrupted(&cuda->base, job.stream_index))
        finish<<<finish_blocks, PT_BLOCK, 0, stream>>>(job, wave);
    if (!PT_CUDA(cudaGetLastError()))
        return false;
    if (!PT_CUDA(cudaMemcpyAsync(launcher->report, wave.round, sizeof(pt_round),
                                 cudaMemcpyDeviceToHost, stream)))
        return false;
    if (!PT_CUDA(cudaStreamSynchronize(stream)))
        return false;
    run->rays = launcher->report->rays;
    return true;
}

static void *trace_on_thread(void *context) {
    slice_run *run = (slice_run *)context;
    run->done = trace_slice(run, &run->error);
    return nullptr;
}

bool pt_cuda_render(pt_backend *backend, const pt_job *job, const pt_job *light_job,
                    pt_schedule schedule, uint64_t *rays, pt_error *err) {
    pt_cuda *cuda = (pt_cuda *)backend;
    slice_run camera = {.cuda = cuda, .stream = &cuda->streams[job->stream_index], .job = job};
    slice_run light = {.cuda = cuda, .stream = camera.stream, .job = light_job, .done = true};
    /* A few light paths do not fill the card, so they run beside the camera paths. */
    bool overlaps = light_job && job->stream_index == 0 &&
                    light_job->slice.pixel_count <= job->slice.pixel_count / 3;
    if (overlaps)
        light.stream = &cuda->streams[PT_MAX_STREAMS];
    if (!PT_CUDA(cudaSetDevice(cuda->ordinal)) || !prepare(&camera, schedule, err))
        return false;
    if (light_job && !prepare(&light, schedule, err))
        return false;
    pthread_t thread;
    overlaps = overlaps && pthread_create(&thread, nullptr, trace_on_thread, &light) == 0;
    bool done = trace_slice(&camera, err);
    backend->tail_seconds[job->stream_index] = pt_now() - camera.busy_until;
    if (overlaps)
        pthread_join(thread, nullptr);
    else if (light_job && done)
        trace_on_thread(&light);
    *rays += camera.rays + light.rays;
    if (done && !light.done)
        *err = light.error;
    return done && light.done;
}
