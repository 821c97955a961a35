/* Shading queues by class of material. Each class has a kernel with only its own code, so a costly
 * material takes neither lanes nor registers from the paths that do not meet it. */
#include "gpu/cuda/shade.cuh"

constexpr uint32_t SORT_BLOCK = 512;
constexpr uint32_t SORTED = PT_FROM_CAMERA & ~PT_RARE;

/* Lists each hit under its class, and ends the paths that have missed. */
static __global__
__launch_bounds__(SORT_BLOCK, pt_blocks_that_fit(SORT_BLOCK, 3)) void pt_wavefront_sort(
    const __grid_constant__ pt_job job, const __grid_constant__ pt_wave wave) {
    const uint32_t paths = wave.round->paths;
    for (uint32_t first = blockIdx.x * SORT_BLOCK; first < paths; first += gridDim.x * SORT_BLOCK) {
        uint32_t index = first + threadIdx.x, list = PT_NONE;
        if (index < paths) {
            pt_hit hit = pt_hit_load<SORTED>(job, wave, index);
            if (hit.primitive == PT_NONE) {
                pt_path path =
                    pt_path_load<SORTED>(job, wave.paths, index, index >= wave.round->survivors);
                pt_shadow_ray none;
                pt_path_shade(&job, &path, &hit, &none, SORTED | PT_CLASS_OF_MISSES);
            } else {
                list = pt_material_class(
                    PT_FETCH_WORD(&pt_hit_material(&job.scene, &hit, SORTED)->base.flags));
            }
        }
        pt_list_append<0, PT_CLASS_COUNT>(wave, list, index);
    }
}

void pt_add_shade_by_class_stages(pt_stages &stages, uint32_t features, uint32_t traits) {
    constexpr uint32_t RICH = SORTED | PT_CLASS_WITHOUT(PT_FEATURE_GLASS);
    constexpr uint32_t OPAQUE = RICH | PT_CLASS_WITHOUT(PT_FEATURE_RICH);
    constexpr uint32_t LAMBERT = OPAQUE | PT_CLASS_WITHOUT(PT_FEATURE_MICROFACETS);
    constexpr uint32_t GLASS = SORTED | PT_CLASS_OF_HITS;
    constexpr uint32_t SIMPLE = ~(PT_GEOMETRY | PT_FEATURE_MEDIUM_STACK | PT_FEATURE_RICH);
    stages.add(pt_wavefront_sort, SORT_BLOCK);
    if ((traits & PT_TRAIT_CLASS(PT_CLASS_LAMBERT)) &&
        !pt_try_shade_stage<LAMBERT & SIMPLE, 256, 4, PT_CLASS_LAMBERT>(stages, features))
        pt_try_shade_stage<LAMBERT, 256, 3, PT_CLASS_LAMBERT>(stages, features);
    if ((traits & PT_TRAIT_CLASS(PT_CLASS_OPAQUE)) &&
        !pt_try_shade_stage<OPAQUE & SIMPLE, 256, 3, PT_CLASS_OPAQUE>(stages, features))
        pt_try_shade_stage<OPAQUE, 256, 3, PT_CLASS_OPAQUE>(stages, features);
    if ((features & PT_FEATURE_RICH) &&
        !pt_try_shade_stage<RICH & ~PT_GEOMETRY, 320, 2, PT_CLASS_RICH>(stages, features))
        pt_try_shade_stage<RICH, 320, 2, PT_CLASS_RICH>(stages, features);
    if ((features & PT_FEATURE_GLASS) &&
        !pt_try_shade_stage<GLASS & SIMPLE, 256, 3, PT_CLASS_GLASS>(stages, features))
        pt_try_shade_stage<GLASS, 256, 2, PT_CLASS_GLASS>(stages, features);
}
