/* Whole paths in one kernel. A lane whose path ends starts the next sample at once. It finishes the
 * last few paths of a wavefront, and renders small slices alone. */
#pragma once

#include "gpu/cuda/queues.cuh"

template <uint32_t FEATURES>
__global__ __launch_bounds__(PT_BLOCK,
                             4) void pt_finish_paths(const __grid_constant__ pt_job job,
                                                     const __grid_constant__ pt_wave wave) {
    pt_stack stack;
    uint32_t rays = 0;
    const uint32_t shadows = wave.round->shadows, survivors = wave.round->survivors;
    for (uint32_t i = blockIdx.x * PT_BLOCK + threadIdx.x; i < shadows; i += gridDim.x * PT_BLOCK) {
        float4 origin = wave.shadows.origin[i], direction = wave.shadows.direction[i];
        rays++;
        if (pt_trace(&job.scene, &stack, pt_unpack(origin), pt_unpack(direction), origin.w, true,
                     FEATURES)
                .primitive == PT_NONE)
            pt_film_add(&job.film, __float_as_uint(direction.w),
                        pt_unpack(wave.shadows.radiance[i]));
    }

    const uint32_t started = wave.round->started,
                   total = survivors + (pt_slice_size(job) - started);
    pt_claim claim = {0, 0};
    pt_path path;
    bool alive = false;
    for (;;) {
        uint32_t idle = __ballot_sync(PT_ALL_LANES, !alive);
        if (idle && claim.renew(&wave.round->cursor, total, 32)) {
            uint32_t item = claim.take(idle);
            if (!alive && item != PT_NONE) {
                path = item < survivors
                           ? pt_load_path<FEATURES>(wave.paths, item)
                           : pt_start_nth_path<FEATURES>(job, started + (item - survivors));
                alive = true;
            }
        } else if (idle == PT_ALL_LANES) {
            break;
        }
        if (alive)
            alive = pt_bounce(&job, &path, &stack, &rays, FEATURES);
    }
    for (int step = 16; step > 0; step /= 2)
        rays += __shfl_down_sync(PT_ALL_LANES, rays, step);
    if (pt_lane() == 0 && rays)
        atomicAdd(&wave.round->rays, (unsigned long long)rays);
}
