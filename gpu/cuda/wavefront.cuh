/* The first two kernels of a wavefront round (Laine, Karras and Aila 2013): see pt_stages for the
 * others. Traversal has a kernel to itself, which needs few registers and refills its lanes as
 * their rays end. */
#pragma once

#include "gpu/cuda/queues.cuh"

#define PT_REGENERATE_BLOCK 256

/* The next three were tuned on an H100. Nearby values are within a few percent. */

/* A warp fetches more rays when no more than this many of its lanes are active. */
constexpr int PT_REFILL_AT_LANES = 24;
/* A warp repeats the primitive step while at least this many lanes have primitives pending. */
constexpr int PT_TEST_AGAIN_AT_LANES = 8;
constexpr uint32_t PT_RAYS_IN_A_CLAIM = 64;

/* Path regeneration: fills the queue's free end with new samples, and sets up the next round.
 * `report` is host memory. */
template <uint32_t FEATURES>
__global__ __launch_bounds__(PT_REGENERATE_BLOCK) void pt_wavefront_regenerate(
    const __grid_constant__ pt_job job, const __grid_constant__ pt_wave wave, pt_round *report) {
    const uint32_t survivors = wave.round->survivors, started = wave.round->started;
    const uint32_t fresh = min(wave.capacity - survivors, pt_slice_size(job) - started);
    const uint32_t thread = blockIdx.x * PT_REGENERATE_BLOCK + threadIdx.x;
    for (uint32_t i = thread; i < fresh; i += gridDim.x * PT_REGENERATE_BLOCK)
        pt_path_store<FEATURES>(job, wave.paths, survivors + i,
                                pt_path_start_nth<FEATURES>(job, started + i), true);
    if (thread == 0) {
        uint32_t paths = survivors + fresh;
        wave.round->paths = paths;
        *wave.next_round = {.started = started + fresh,
                            .rays = wave.round->rays + paths + wave.round->shadows};
        report->paths = paths;
        report->started = started + fresh;
    }
}

/* Stores the result of ray number `ray`; the rays from `paths` on are shadow rays. A shadow ray
 * that needs no search for its transmittance goes straight to the film. */
template <uint32_t FEATURES>
PT_KERNEL_FN void pt_wavefront_store_hit(const pt_job &job, const pt_wave &wave, uint32_t ray,
                                         uint32_t paths, const pt_hit &hit) {
    if (ray < paths) {
        __stcs(&wave.hits[ray],
               make_float4(hit.distance, hit.u, hit.v, __uint_as_float(hit.primitive)));
        if (FEATURES & PT_FEATURE_INSTANCES)
            __stcs(&wave.hit_instances[ray], hit.instance);
    } else if (job.scene.features & PT_DEFERRED_SHADOW_FEATURES) {
        __stcs(&wave.shadows.hits[ray - paths], make_uint2(hit.primitive, hit.instance));
    } else if (hit.primitive == PT_NONE) {
        float4 radiance = __ldcs(&wave.shadows.radiance[ray - paths]);
        pt_film_add(&job.film, __float_as_uint(radiance.w), pt_unpack(radiance));
    }
}

/* The traversal kernel's blocks on a multiprocessor: as many as leave each thread the registers
 * that it needs. */
constexpr int pt_tracing_blocks(uint32_t features) {
    return features & PT_FEATURE_MOTION      ? 4
           : features & PT_FEATURE_CURVES    ? (features & PT_FEATURE_INSTANCES ? 5 : 6)
           : features & PT_FEATURE_INSTANCES ? 6
           : features & PT_FEATURE_SHAPES    ? 7
                                             : 8;
}

/* Traces this round's paths and the last round's shadow rays, with persistent warps (Aila and
 * Laine 2009). */
template <uint32_t FEATURES>
__global__ __launch_bounds__(PT_BLOCK, pt_tracing_blocks(FEATURES)) void pt_wavefront_trace(
    const __grid_constant__ pt_job job, const __grid_constant__ pt_wave wave) {
    const uint32_t paths = wave.round->paths, total = paths + wave.round->shadows;
    pt_claim claim = {};
    pt_bvh_stack stack;
    pt_bvh_traversal t;
    t.primitives.pending = t.nodes.bits = 0;
    uint32_t ray = PT_NONE;
    bool active = false;
    for (;;) {
        if (!active && ray != PT_NONE) {
            pt_wavefront_store_hit<FEATURES>(job, wave, ray, paths, t.hit);
            ray = PT_NONE;
        }
        uint32_t idle = __ballot_sync(PT_ALL_LANES, !active);
        bool more = claim.renew(&wave.round->cursor, total, PT_RAYS_IN_A_CLAIM);
        if (!more && idle == PT_ALL_LANES)
            return;
        uint32_t item = claim.take(idle);
        if (!active && item != PT_NONE) {
            ray = item;
            bool shadow = ray >= paths;
            float4 origin =
                __ldcs(shadow ? &wave.shadows.origin[ray - paths] : &wave.paths.origin[ray]);
            float4 direction =
                __ldcs(shadow ? &wave.shadows.direction[ray - paths] : &wave.paths.direction[ray]);
            pt_bvh_begin(&job.scene, &t,
                         shadow ? pt_ray{.origin = pt_unpack(origin),
                                         .distance = origin.w,
                                         .direction = pt_unpack(direction),
                                         .time = direction.w}
                                : pt_path_unpack_ray<FEATURES>(job, origin, direction));
            t.is_shadow = shadow;
            if (pt_uses_visibility(&job.scene, FEATURES)) {
                bool is_stored = ray < wave.round->survivors;
                t.ray_kinds =
                    shadow ? pt_shadow_ray_kinds(&job.scene)
                           : pt_path_ray_kinds(
                                 &job.scene, is_stored ? __ldcs(&wave.paths.visibility[ray]).x : 0);
            }
            active = true;
        }

        const int refill_at = more ? PT_REFILL_AT_LANES : 0;
        do {
            if (active && !t.primitives.pending)
                pt_bvh_step_node(&job.scene, &t, &stack, FEATURES);
            /* A lane with primitives pending sits out the next node step, so keep testing
             * primitives while many lanes have some. */
            do {
                if (t.primitives.pending) {
                    pt_bvh_step_primitive(&job.scene, &t, &stack, FEATURES);
                    if (ray >= paths && t.hit.primitive != PT_NONE) {
                        t.primitives.pending = 0;
                        active = false;
                    }
                }
            } while (__popc(__ballot_sync(PT_ALL_LANES, t.primitives.pending)) >=
                     PT_TEST_AGAIN_AT_LANES);
            if (active)
                active = pt_bvh_pop(&job.scene, &t, &stack, FEATURES);
        } while (__popc(__ballot_sync(PT_ALL_LANES, active)) > refill_at);
    }
}
