/* The shading kernel of a wavefront round. Every lane shades one hit, and the paths and shadow rays
 * that result are compacted into the next round's queues. */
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

template <uint32_t FEATURES, uint32_t BLOCK, int BLOCKS>
__global__ __launch_bounds__(BLOCK,
                             BLOCKS) void pt_wavefront_shade(const __grid_constant__ pt_job job,
                                                             const __grid_constant__ pt_wave wave) {
    const uint32_t paths = wave.round->paths;
    for (uint32_t first = blockIdx.x * BLOCK; first < paths; first += gridDim.x * BLOCK) {
        uint32_t index = first + threadIdx.x, next = 0;
        pt_path path;
        pt_shadow_ray shadow;
        if (index < paths) {
            float4 stored = __ldcs(&wave.hits[index]);
            pt_hit hit = {.distance = stored.x,
                          .u = stored.y,
                          .v = stored.z,
                          .primitive = __float_as_uint(stored.w),
                          .instance = (FEATURES & job.scene.features & PT_FEATURE_INSTANCES)
                                          ? __ldcs(&wave.hit_instances[index])
                                          : PT_NONE};
            path = pt_path_load<FEATURES>(job, wave.paths, index);
            next = pt_path_shade(&job, &path, &hit, &shadow, FEATURES);
        }
        unsigned long long entries = pt_reserve_queue_entries<BLOCK>(next, wave.next_round);
        if (next & PT_PATH_CONTINUES)
            pt_path_store<FEATURES>(job, wave.next_paths, (uint32_t)entries, path);
        if (next & PT_PATH_CASTS_SHADOW)
            pt_shadow_store<FEATURES>(job, wave.shadows, (uint32_t)(entries >> 32), shadow);
    }
}

struct shading_variant {
    uint32_t features;
    pt_shader shader;
};

/* The size and number of a multiprocessor's blocks decide how many registers a thread may have. */
template <uint32_t FEATURES, uint32_t BLOCK, int BLOCKS>
static constexpr shading_variant variant() {
    return {.features = FEATURES,
            .shader = {.kernel = pt_wavefront_shade<FEATURES, BLOCK, BLOCKS>, .block = BLOCK}};
}

pt_shader pt_shade_kernel_for(uint32_t features) {
    constexpr uint32_t RICH = PT_SHADING | PT_GEOMETRY | PT_FEATURE_RICH;
    static const shading_variant variants[] = {
        variant<0, 256, 4>(),
        variant<PT_FEATURE_LIGHT_TREE, 256, 4>(),
        variant<PT_LIGHTS | PT_FEATURE_MATERIALS, 256, 3>(),
        variant<PT_LIGHTS | PT_FEATURE_MATERIALS | PT_FEATURE_INSTANCES, 256, 3>(),
        variant<PT_SHADING & ~PT_FEATURE_GLASS, 256, 3>(),
        variant<PT_SHADING & ~PT_FEATURE_ENVIRONMENT, 320, 2>(),
        variant<PT_SHADING, 256, 3>(),
        variant<PT_SHADING | PT_GEOMETRY, 256, 3>(),
        variant<RICH, 256, 2>(),
        variant<RICH | PT_FEATURE_MEDIUM_STACK, 256, 2>(),
        variant<PT_FEATURE_ALL, 256, 2>(),
    };
    const shading_variant *chosen = variants;
    while (features & ~(chosen->features | PT_FEATURE_ALPHA | PT_FEATURE_RICH_ALPHA))
        chosen++;
    return chosen->shader;
}
