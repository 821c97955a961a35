/* The megakernel: whole paths in one kernel, where a lane whose path ends regenerates at once. The
 * megakernel finishes the last paths and shadow rays of a wavefront, and renders small slices by
 * itself. */
#include "gpu/cuda/variants.cuh"

template <uint32_t FEATURES>
__global__ __launch_bounds__(PT_BLOCK, 4) void pt_megakernel(const __grid_constant__ pt_job job,
                                                             const __grid_constant__ pt_wave wave) {
    pt_bvh_stack stack;
    uint32_t rays = 0;
    const uint32_t shadows = wave.round->shadows, survivors = wave.round->survivors;
    for (uint32_t i = blockIdx.x * PT_BLOCK + threadIdx.x; i < shadows; i += gridDim.x * PT_BLOCK) {
        pt_shadow_ray shadow = pt_shadow_load<FEATURES>(job, wave.shadows, i);
        pt_lobe_split split = pt_shadow_load_split(job, wave.shadows, i, FEATURES);
        if constexpr (FEATURES & PT_FEATURE_FROM_LIGHT)
            pt_job_splat_term(&job, shadow.slot, split, pt_light_path_arriving(&job, &shadow),
                              FEATURES);
        else
            pt_job_add_term(&job, shadow.slot, split,
                            pt_shadow_trace(&job, &shadow, &stack, FEATURES), FEATURES);
        rays++;
    }

    const uint32_t started = wave.round->started,
                   total = survivors + (pt_slice_size(job) - started);
    pt_claim claim = {};
    pt_path path;
    bool alive = false;
    for (uint32_t bounces = 1;; bounces++) {
        /* Reading the host's memory is slow, so only warps that have run long look at the flag. */
        if (bounces % 128 == 0 && __any_sync(PT_ALL_LANES, *wave.interrupted))
            break;
        uint32_t idle = __ballot_sync(PT_ALL_LANES, !alive);
        if (idle && claim.renew(&wave.round->cursor, total, 32)) {
            uint32_t item = claim.take(idle);
            if (!alive && item != PT_NONE) {
                path = item < survivors ? pt_path_load<FEATURES>(job, wave.paths, item)
                                        : pt_path_start_nth<FEATURES | PT_PLAIN_STARTS>(
                                              job, started + (item - survivors));
                alive = true;
            }
        } else if (idle == PT_ALL_LANES) {
            break;
        }
        if constexpr (FEATURES & PT_FEATURE_FROM_LIGHT)
            alive = alive && pt_light_path_bounce(&job, &path, &rays);
        else
            alive = alive && pt_path_bounce(&job, &path, &stack, &rays, FEATURES | PT_PLAIN_STARTS);
    }
    for (int step = 16; step > 0; step /= 2)
        rays += __shfl_down_sync(PT_ALL_LANES, rays, step);
    if (pt_lane() == 0 && rays)
        atomicAdd(&wave.round->rays, (unsigned long long)rays);
}

pt_wave_kernel pt_megakernel_for(uint32_t features) {
    static const pt_variant variants[] = {
        PT_VARIANT(pt_megakernel, 0),
        PT_VARIANT(pt_megakernel, PT_FEATURE_LIGHT_TREE),
        PT_VARIANT(pt_megakernel, PT_SHADING | PT_FEATURE_LIGHT_TRACING),
        PT_VARIANT(pt_megakernel, PT_SHADING | PT_FEATURE_ALPHA),
        PT_VARIANT(pt_megakernel, PT_SHADING | PT_GEOMETRY),
        PT_VARIANT(pt_megakernel, PT_FROM_CAMERA & ~(PT_STUDIO | PT_CHARACTERS)),
        PT_VARIANT(pt_megakernel,
                   PT_SHADING | PT_FEATURE_SHAPES | PT_FEATURE_LIGHT_TRACING | PT_STUDIO),
        PT_VARIANT(pt_megakernel, PT_FROM_CAMERA),
        PT_VARIANT(pt_megakernel, PT_FROM_LIGHT),
    };
    return pt_choose_variant(variants, features);
}
