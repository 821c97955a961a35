/* Where paths wait between the wavefront's kernels, and how warps take work. */
#pragma once

#include "gpu/cuda/cuda.cuh"
#include "gpu/kernel/integrator/path.h"

/* Arrays of 16-byte fields, so that a warp's accesses coalesce. */
struct pt_path_queue {
    float4 *origin, *direction, *throughput;
    uint32_t *normal;
    uint4 *volumes; /* Only for scenes with PT_FEATURE_MEDIUM_STACK. */
};

struct pt_shadow_queue {
    float4 *origin, *direction, *radiance;
    uint2 *medium_stack, *hits; /* Only for scenes with PT_FEATURE_MEDIUM_STACK. */
};

/* The state of one round of top up, trace and shade. */
struct __align__(8) pt_round {
    uint32_t survivors, shadows; /* What the round before left. They grow together, as 64 bits. */
    uint32_t started;            /* How many of the slice's samples earlier rounds began. */
    uint32_t paths;              /* The survivors and the new ones. */
    uint32_t cursor;             /* The next work that no warp has claimed. */
    uint32_t unused;
    unsigned long long rays; /* Of earlier rounds. */
};

/* What one round's kernels work on. */
struct pt_wave {
    pt_path_queue paths, next_paths;
    pt_shadow_queue shadows;
    float4 *hits;
    uint32_t *hit_instances;
    pt_round *round, *next_round;
    uint32_t capacity;
};

PT_KERNEL_FN float4 pt_pack(pt_vec3 v, float w) {
    return make_float4(v.x, v.y, v.z, w);
}

PT_KERNEL_FN pt_vec3 pt_unpack(float4 v) {
    return pt_v3(v.x, v.y, v.z);
}

PT_KERNEL_FN unsigned long long pt_pair(uint32_t high, uint32_t low) {
    return (unsigned long long)high << 32 | low;
}

/* Queues are read and written with streaming hints, which leaves the caches to the scene. */
template <uint32_t FEATURES>
PT_KERNEL_FN void pt_path_store(const pt_job &job, const pt_path_queue &queue, uint32_t index,
                                const pt_path &path) {
    __stcs(&queue.origin[index], pt_pack(path.origin, __uint_as_float(path.place)));
    __stcs(&queue.direction[index], pt_pack(path.direction, __uint_as_float(path.state)));
    __stcs(&queue.throughput[index], pt_pack(path.throughput, path.pdf));
    if (pt_uses_light_tree(&job.scene, FEATURES))
        __stcs(&queue.normal[index], path.normal);
    if (pt_uses_medium_stack(&job.scene, FEATURES))
        __stcs(&queue.volumes[index],
               make_uint4((uint32_t)path.medium_stack, path.medium_stack >> 32,
                          __float_as_uint(path.behind), path.crossings));
}

template <uint32_t FEATURES>
PT_KERNEL_FN pt_path pt_path_load(const pt_job &job, const pt_path_queue &queue, uint32_t index) {
    float4 origin = __ldcs(&queue.origin[index]), direction = __ldcs(&queue.direction[index]);
    float4 throughput = __ldcs(&queue.throughput[index]);
    uint4 volumes =
        pt_uses_medium_stack(&job.scene, FEATURES) ? __ldcs(&queue.volumes[index]) : uint4{};
    return {pt_unpack(origin),
            __float_as_uint(origin.w),
            pt_unpack(direction),
            __float_as_uint(direction.w),
            pt_unpack(throughput),
            throughput.w,
            pt_uses_light_tree(&job.scene, FEATURES) ? __ldcs(&queue.normal[index]) : 0,
            pt_pair(volumes.y, volumes.x),
            __uint_as_float(volumes.z),
            volumes.w};
}

template <uint32_t FEATURES>
PT_KERNEL_FN void pt_shadow_store(const pt_job &job, const pt_shadow_queue &queue, uint32_t index,
                                  const pt_shadow_ray &shadow) {
    __stcs(&queue.origin[index], pt_pack(shadow.ray.origin, shadow.ray.distance));
    __stcs(&queue.direction[index], pt_pack(shadow.ray.direction, shadow.ray.time));
    __stcs(&queue.radiance[index], pt_pack(shadow.radiance, __uint_as_float(shadow.slot)));
    if (pt_uses_medium_stack(&job.scene, FEATURES))
        __stcs(&queue.medium_stack[index],
               make_uint2((uint32_t)shadow.medium_stack, shadow.medium_stack >> 32));
}

template <uint32_t FEATURES>
PT_KERNEL_FN pt_shadow_ray pt_shadow_load(const pt_job &job, const pt_shadow_queue &queue,
                                          uint32_t index) {
    float4 origin = __ldcs(&queue.origin[index]), direction = __ldcs(&queue.direction[index]);
    float4 radiance = __ldcs(&queue.radiance[index]);
    uint2 medium_stack =
        pt_uses_medium_stack(&job.scene, FEATURES) ? __ldcs(&queue.medium_stack[index]) : uint2{};
    return {{pt_unpack(origin), origin.w, pt_unpack(direction), direction.w},
            pt_unpack(radiance),
            __float_as_uint(radiance.w),
            pt_pair(medium_stack.y, medium_stack.x)};
}

PT_KERNEL_FN uint32_t pt_slice_size(const pt_job &job) {
    return job.slice.pixel_count * job.slice.sample_count;
}

/* Sample number `index` of the slice. A pixel's samples are neighbours, so their rays stay close.
 */
template <uint32_t FEATURES>
PT_KERNEL_FN pt_path pt_path_start_nth(const pt_job &job, uint32_t index) {
    uint32_t pixel = index / job.slice.sample_count;
    return pt_path_start(&job, job.slice.first_pixel + pixel,
                         index - pixel * job.slice.sample_count, FEATURES);
}

PT_KERNEL_FN uint32_t pt_lane() {
    return threadIdx.x % 32;
}

/* How many of the lanes in `mask` come before this one. */
PT_KERNEL_FN uint32_t pt_rank_in(uint32_t mask) {
    uint32_t earlier;
    asm("mov.u32 %0, %%lanemask_lt;" : "=r"(earlier));
    return __popc(mask & earlier);
}

/* A run of work items that a warp has claimed. The same in all of its lanes. */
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
