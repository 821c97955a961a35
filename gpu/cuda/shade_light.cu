/* Shading the hits of light paths. */
#include "gpu/cuda/shade.cuh"

constexpr uint32_t LIST_BLOCK = 512;

/* Lists the paths that have hit anything. From a distant light, most miss. */
static __global__
__launch_bounds__(LIST_BLOCK, pt_blocks_that_fit(LIST_BLOCK, 4)) void pt_wavefront_list_hits(
    const __grid_constant__ pt_job job, const __grid_constant__ pt_wave wave) {
    const uint32_t paths = wave.round->paths;
    for (uint32_t first = blockIdx.x * LIST_BLOCK; first < paths; first += gridDim.x * LIST_BLOCK) {
        uint32_t index = first + threadIdx.x;
        bool met = index < paths && __float_as_uint(wave.hits[index].w) != PT_NONE;
        pt_list_append<0, 1>(wave, met ? 0 : PT_NONE, index);
    }
}

void pt_add_shade_light_stages(pt_stages &stages, uint32_t features) {
    constexpr uint32_t PLAIN = PT_SHADING | PT_FEATURE_FROM_LIGHT;
    if (!(features & PT_FEATURE_ENVIRONMENT) && pt_try_shade_stage<PLAIN, 256, 3>(stages, features))
        return;
    stages.add(pt_wavefront_list_hits, LIST_BLOCK);
    if (!pt_try_shade_stage<PT_FROM_LIGHT & ~(PT_RARE | PT_GEOMETRY | PT_STUDIO | PT_CHARACTERS),
                            256, 2, 0>(stages, features) &&
        !pt_try_shade_stage<PT_FROM_LIGHT & ~(PT_STUDIO | PT_CHARACTERS), 256, 2, 0>(stages,
                                                                                     features) &&
        !pt_try_shade_stage<PT_FROM_LIGHT & ~PT_RARE, 256, 2, 0>(stages, features))
        pt_try_shade_stage<PT_FROM_LIGHT, 256, 2, 0>(stages, features);
}
