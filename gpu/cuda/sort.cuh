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

/* The classes of a job with any of PT_CHARACTERS. Hair shares a kernel with Lambert's materials. */
enum { PT_CLASS_HAIR = PT_CLASS_LAMBERT, PT_CLASS_SUBSURFACE, PT_CLASS_OTHER };

template <uint32_t FEATURES>
PT_KERNEL_FN uint32_t pt_hit_class(const pt_kernel_scene *scene, const pt_hit &hit) {
    const pt_material *material = pt_hit_material(scene, &hit, FEATURES);
    uint32_t material_class = pt_material_class(PT_FETCH_WORD(&material->base.flags));
    if (!(FEATURES & PT_CHARACTERS) || material_class == PT_CLASS_LAMBERT)
        return material_class;
    uint32_t flags = PT_FETCH_WORD(&material->rich.flags);
    const pt_primitive *primitive =
        PT_TREE(scene, hit.instance, FEATURES, primitives) + hit.primitive;
    return (flags & PT_RICH_HAIR) && pt_is_segment(primitive, FEATURES) ? PT_CLASS_HAIR
           : flags & PT_RICH_SUBSURFACE                                 ? PT_CLASS_SUBSURFACE
                                                                        : PT_CLASS_OTHER;
}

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
                list = pt_hit_class<FEATURES>(&job.scene, hit);
            }
        }
        pt_list_append<0, PT_CLASS_COUNT>(wave, list, index);
    }
}
