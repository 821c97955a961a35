/* How the lanes of a warp share work. */
#pragma once

#include "gpu/cuda/cuda.cuh"

PT_KERNEL_FN uint32_t pt_lane() {
    return threadIdx.x % 32;
}

/* How many of the lanes in `mask` come before this one. */
PT_KERNEL_FN uint32_t pt_rank_in(uint32_t mask) {
    uint32_t earlier;
    asm("mov.u32 %0, %%lanemask_lt;" : "=r"(earlier));
    return __popc(mask & earlier);
}

/* A run of work items that a warp has claimed from a shared cursor. Every lane holds the same
 * values. */
struct pt_claim {
    uint32_t next, end;

    /* Claims another run if this one is used up. Returns false when no work is left. */
    __device__ __forceinline__ bool renew(uint32_t *cursor, uint32_t total, uint32_t run) {
        if (next < end)
            return true;
        if (end == total)
            return false;
        uint32_t first = pt_lane() == 0 ? atomicAdd(cursor, run) : 0;
        next = min(__shfl_sync(PT_ALL_LANES, first, 0), total);
        end = min(next + run, total);
        return next < end;
    }

    /* Hands items to the lanes in `wanting`. A lane gets PT_NONE if the run ends first. */
    __device__ __forceinline__ uint32_t take(uint32_t wanting) {
        uint32_t mine = next + pt_rank_in(wanting);
        next = min(next + __popc(wanting), end);
        return mine < end ? mine : PT_NONE;
    }
};
