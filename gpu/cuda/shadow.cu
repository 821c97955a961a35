/* Finishing the shadow rays that traversal has deferred. Most are plainly clear or blocked. The few
 * that may be dimmed are listed, so that the slow search runs with full warps. */
#include "gpu/cuda/variants.cuh"

constexpr uint32_t BLOCK = 512;

PT_KERNEL_FN void add_to_film(const pt_job &job, const pt_wave &wave, uint32_t index, uint32_t slot,
                              pt_vec3 radiance, uint32_t features) {
    pt_lobe_split split = pt_shadow_load_split(job, wave.shadows, index, features);
    if (job.scene.features & PT_FEATURE_FROM_LIGHT)
        pt_job_splat_term(&job, slot, split, radiance, features);
    else
        pt_job_add_term(&job, slot, split, radiance, features);
}

PT_KERNEL_FN pt_hit load_hit(const pt_wave &wave, uint32_t index) {
    uint2 stored = __ldcs(&wave.shadows.hits[index]);
    return {.primitive = stored.x, .instance = stored.y};
}

template <uint32_t FEATURES, int BLOCKS>
__global__
__launch_bounds__(BLOCK, pt_blocks_that_fit(BLOCK, BLOCKS)) void pt_wavefront_finish_shadows(
    const __grid_constant__ pt_job job, const __grid_constant__ pt_wave wave) {
    const uint32_t shadows = wave.round->shadows;
    for (uint32_t first = blockIdx.x * BLOCK; first < shadows; first += gridDim.x * BLOCK) {
        uint32_t index = first + threadIdx.x;
        pt_shadow_outcome outcome = PT_SHADOW_BLOCKED;
        if (index < shadows) {
            pt_hit hit = load_hit(wave, index);
            uint2 stack = pt_uses_medium_stack(&job.scene, PT_FEATURE_ALL)
                              ? __ldcs(&wave.shadows.medium_stack[index])
                              : uint2{};
            outcome = pt_shadow_classify(&job.scene, &hit, stack.x | stack.y, FEATURES);
        }
        if (outcome == PT_SHADOW_CLEAR) {
            float4 radiance = __ldcs(&wave.shadows.radiance[index]);
            add_to_film(job, wave, index, __float_as_uint(radiance.w), pt_unpack(radiance),
                        FEATURES);
        }
        pt_list_append<PT_LIST_SHADOWS, 1>(
            wave, outcome == PT_SHADOW_DIMMED ? PT_LIST_SHADOWS : PT_NONE, index);
    }
}

template <uint32_t FEATURES, int BLOCKS>
__global__ __launch_bounds__(PT_BLOCK, BLOCKS) void pt_wavefront_dim_shadows(
    const __grid_constant__ pt_job job, const __grid_constant__ pt_wave wave) {
    const uint32_t count = wave.round->listed[PT_LIST_SHADOWS];
    for (uint32_t i = blockIdx.x * PT_BLOCK + threadIdx.x; i < count; i += gridDim.x * PT_BLOCK) {
        uint32_t index = wave.lists[PT_LIST_SHADOWS][i];
        pt_shadow_ray shadow = pt_shadow_load<FEATURES>(job, wave.shadows, index);
        pt_hit hit = load_hit(wave, index);
        pt_transmittance transmittance =
            pt_ray_transmittance_with(&job, shadow.ray, shadow.medium_stack,
                                      hit.primitive == PT_NONE ? &hit : nullptr, FEATURES);
        if (!transmittance.blocker)
            add_to_film(job, wave, index, shadow.slot, pt_mul(shadow.radiance, transmittance.value),
                        FEATURES);
    }
}

void pt_add_shadow_stages(pt_stages &stages, uint32_t features) {
    if (features & PT_DEFERRED_SHADOW_FEATURES)
        stages.add(features & PT_STUDIO
                       ? pt_wavefront_finish_shadows<PT_FEATURE_ALL, 3>
                       : pt_wavefront_finish_shadows<PT_FEATURE_ALL & ~PT_STUDIO, 4>,
                   BLOCK);
    if (features & PT_FEATURE_MEDIUM_STACK)
        stages.add(features & ~PT_STILL_TRIANGLES ? pt_wavefront_dim_shadows<PT_FEATURE_ALL, 4>
                                                  : pt_wavefront_dim_shadows<PT_STILL_TRIANGLES, 8>,
                   PT_BLOCK);
}
