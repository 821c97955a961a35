/* Sorting a round's hits by class of material. */
#pragma once

#include "gpu/cuda/shade.cuh"

constexpr uint32_t PT_SORT_BLOCK = 512;

/* The features of the kernel for each class, within these features of the sort. */
template <uint32_t SORTED> struct pt_classes {
    static constexpr uint32_t RICH = SORTED | PT_CLASS_WITHOUT(PT_FEATURE_GLASS);
    static constexpr uint32_t OPAQUE = RICH | PT_CLASS_WITHOUT(PT_FEATURE_RICH);
    static constexpr uint32_t LAMBERT = OPAQUE | PT_CLASS_WITHOUT(PT_FEATURE_MICROFACETS);
    static constexpr uint32_t GLASS = SORTED | PT_CLASS_OF_HITS;
};

/* Lists each hit under its class, and ends the paths that have missed. */
template <uint32_t FEATURES>
__global__ __launch_bounds__(
    PT_SORT_BLOCK,
    pt_blocks_that_fit(PT_SORT_BLOCK,
                       FEATURES &PT_STUDIO
                           ? 2
                           : 3)) void pt_wavefront_sort(const __grid_constant__ pt_job job,
                                                        const __grid_constant__ pt_wave wave) {
    const uint32_t paths = wave.round->paths;
    for (uint32_t first = blockIdx.x * PT_SORT_BLOCK; first < paths;
         first += gridDim.x * PT_SORT_BLOCK) {
        uint32_t index = first + threadIdx.x, list = PT_NONE;
        if (index < paths) {
            pt_hit hit = pt_hit_load<FEATURES>(job, wave, index);
            if (hit.primitive == PT_NONE) {
                pt_path path =
                    pt_path_load<FEATURES>(job, wave.paths, index, index >= wave.round->survivors);
                pt_shadow_ray none;
                pt_path_shade(&job, &path, &hit, &none, FEATURES | PT_CLASS_OF_MISSES);
            } else {
                list = pt_material_class(
                    PT_FETCH_WORD(&pt_hit_material(&job.scene, &hit, FEATURES)->base.flags));
            }
        }
        pt_list_append<0, PT_CLASS_COUNT>(wave, list, index);
    }
}
