/* The shading kernel of a wavefront round. Every lane shades one hit, and the paths and shadow rays
 * that result are compacted into the next round's queues. */
#pragma once

#include "gpu/cuda/variants.cuh"

/* Reserves this thread's entries in the path queue (the result's low half) and in the shadow queue
 * (the high half). `next` is pt_path_shade's result. The card manages only one atomic on the same
 * address in about 3 ns, so a whole block shares one atomic. */
template <uint32_t BLOCK>
PT_KERNEL_FN unsigned long long pt_reserve_queue_entries(uint32_t next, pt_round *next_round) {
    constexpr uint32_t WARPS = BLOCK / 32;
    __shared__ uint32_t counts[WARPS];
    __shared__ unsigned long long starts[WARPS];
    uint32_t paths = __ballot_sync(PT_ALL_LANES, next & PT_PATH_CONTINUES);
    uint32_t shadows = __ballot_sync(PT_ALL_LANES, next & PT_PATH_CASTS_SHADOW);
    if (pt_lane() == 0)
        counts[threadIdx.x / 32] = __popc(shadows) << 16 | __popc(paths);
    __syncthreads();
    if (threadIdx.x < WARPS) {
        uint32_t before = 0, total = 0;
        PT_UNROLL
        for (uint32_t warp = 0; warp < WARPS; warp++) {
            before += warp < threadIdx.x ? counts[warp] : 0;
            total += counts[warp];
        }
        unsigned long long start = 0;
        if (threadIdx.x == 0)
            start =
                atomicAdd((unsigned long long *)next_round, pt_pair(total >> 16, total & 0xffffu));
        starts[threadIdx.x] =
            __shfl_sync((1u << WARPS) - 1, start, 0) + pt_pair(before >> 16, before & 0xffffu);
    }
    __syncthreads();
    return starts[threadIdx.x / 32] + pt_pair(pt_rank_in(shadows), pt_rank_in(paths));
}

/* Shades the paths of one list, or all of them if LIST is PT_NONE. The size and number of a
 * multiprocessor's blocks decide how many registers a thread may have. */
template <uint32_t FEATURES, uint32_t BLOCK, int BLOCKS, uint32_t LIST>
__global__ __launch_bounds__(BLOCK,
                             BLOCKS) void pt_wavefront_shade(const __grid_constant__ pt_job job,
                                                             const __grid_constant__ pt_wave wave) {
    constexpr uint32_t CLASS = LIST % PT_CLASS_COUNT;
    const uint32_t count = LIST == PT_NONE ? wave.round->paths : wave.round->listed[CLASS];
    for (uint32_t first = blockIdx.x * BLOCK; first < count; first += gridDim.x * BLOCK) {
        uint32_t item = first + threadIdx.x, next = 0;
        pt_path path;
        pt_shadow_ray shadow;
        if (item < count) {
            uint32_t index = LIST == PT_NONE ? item : __ldcs(&wave.lists[CLASS][item]);
            pt_hit hit = pt_hit_load<FEATURES>(job, wave, index);
            path = pt_path_load<FEATURES>(job, wave.paths, index, index >= wave.round->survivors);
            if constexpr (FEATURES & PT_FEATURE_FROM_LIGHT)
                next = pt_light_path_shade(&job, &path, &hit, &shadow, FEATURES);
            else
                next = pt_path_shade(&job, &path, &hit, &shadow, FEATURES);
        }
        unsigned long long entries = pt_reserve_queue_entries<BLOCK>(next, wave.next_round);
        if (next & PT_PATH_CONTINUES)
            pt_path_store<FEATURES>(job, wave.next_paths, (uint32_t)entries, path);
        if (next & PT_PATH_CASTS_SHADOW)
            pt_shadow_store<FEATURES>(job, wave.next_shadows, (uint32_t)(entries >> 32), shadow);
    }
}

/* Adds this variant of the kernel if it has all that the job needs. Returns whether it does. */
template <uint32_t FEATURES, uint32_t BLOCK, int BLOCKS, uint32_t LIST = PT_NONE>
static bool pt_try_shade_stage(pt_stages &stages, uint32_t features) {
    bool covers = !(features & ~(FEATURES | PT_FEATURE_ALPHA | PT_FEATURE_RICH_ALPHA));
    if (covers)
        stages.add(pt_wavefront_shade<FEATURES, BLOCK, BLOCKS, LIST>, BLOCK);
    return covers;
}
