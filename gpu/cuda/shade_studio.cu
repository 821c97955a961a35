/* The kernels of shade_by_class.cu once more, for jobs with any of PT_STUDIO. */
#include "gpu/cuda/sort.cuh"

void pt_add_shade_studio_stages(pt_stages &stages, uint32_t features, uint32_t traits) {
    constexpr uint32_t SORTED = PT_FROM_CAMERA & ~(PT_RARE | PT_CHARACTERS);
    using C = pt_classes<SORTED>;
    stages.add(pt_wavefront_sort<SORTED>, PT_SORT_BLOCK);
    if (traits & PT_TRAIT_CLASS(PT_CLASS_LAMBERT))
        pt_try_shade_stage<C::LAMBERT, 256, 3, PT_CLASS_LAMBERT>(stages, features);
    if (traits & PT_TRAIT_CLASS(PT_CLASS_OPAQUE))
        pt_try_shade_stage<C::OPAQUE, 320, 2, PT_CLASS_OPAQUE>(stages, features);
    if (features & PT_FEATURE_RICH)
        pt_try_shade_stage<C::RICH, 256, 2, PT_CLASS_RICH>(stages, features);
    if (features & PT_FEATURE_GLASS)
        pt_try_shade_stage<C::GLASS, 256, 2, PT_CLASS_GLASS>(stages, features);
}
