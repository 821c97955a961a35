/* Shading queues by class of material. Each class has a kernel with only its own code, so a costly
 * material takes neither lanes nor registers from the paths that do not meet it. */
#include "gpu/cuda/sort.cuh"

void pt_add_shade_by_class_stages(pt_stages &stages, uint32_t features, uint32_t traits) {
    constexpr uint32_t SORTED = PT_FROM_CAMERA & ~(PT_RARE | PT_STUDIO | PT_CHARACTERS);
    using C = pt_classes<SORTED>;
    constexpr uint32_t SIMPLE = ~(PT_GEOMETRY | PT_FEATURE_MEDIUM_STACK | PT_FEATURE_RICH);
    stages.add(pt_wavefront_sort<SORTED>, PT_SORT_BLOCK);
    if ((traits & PT_TRAIT_CLASS(PT_CLASS_LAMBERT)) &&
        !pt_try_shade_stage<C::LAMBERT & SIMPLE, 256, 4, PT_CLASS_LAMBERT>(stages, features))
        pt_try_shade_stage<C::LAMBERT, 256, 3, PT_CLASS_LAMBERT>(stages, features);
    if ((traits & PT_TRAIT_CLASS(PT_CLASS_OPAQUE)) &&
        !pt_try_shade_stage<C::OPAQUE & SIMPLE, 256, 3, PT_CLASS_OPAQUE>(stages, features))
        pt_try_shade_stage<C::OPAQUE, 256, 3, PT_CLASS_OPAQUE>(stages, features);
    if ((features & PT_FEATURE_RICH) &&
        !pt_try_shade_stage<C::RICH & ~PT_GEOMETRY, 320, 2, PT_CLASS_RICH>(stages, features))
        pt_try_shade_stage<C::RICH, 320, 2, PT_CLASS_RICH>(stages, features);
    if ((features & PT_FEATURE_GLASS) &&
        !pt_try_shade_stage<C::GLASS & SIMPLE, 256, 3, PT_CLASS_GLASS>(stages, features))
        pt_try_shade_stage<C::GLASS, 256, 2, PT_CLASS_GLASS>(stages, features);
}
