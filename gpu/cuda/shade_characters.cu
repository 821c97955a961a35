/* Shading queues for jobs with any of PT_CHARACTERS. A subsurface walk takes up to hundreds of
 * steps, so it has a kernel to itself and holds up no other hits. */
#include "gpu/cuda/sort.cuh"

void pt_add_shade_characters_stages(pt_stages &stages, uint32_t features) {
    constexpr uint32_t SORTED = PT_FROM_CAMERA & ~PT_RARE;
    constexpr uint32_t OTHER = (SORTED & ~PT_FEATURE_SUBSURFACE) | PT_CLASS_OF_HITS;
    constexpr uint32_t HAIR = OTHER | PT_CLASS_WITHOUT(PT_FEATURE_MICROFACETS | PT_FEATURE_GLASS);
    const uint32_t on_surfaces = features & ~PT_FEATURE_SUBSURFACE;
    stages.add(pt_wavefront_sort<SORTED>, PT_SORT_BLOCK);
    if (!pt_try_shade_stage<HAIR & ~PT_STUDIO, 256, 3, PT_CLASS_HAIR>(stages, on_surfaces))
        pt_try_shade_stage<HAIR, 256, 2, PT_CLASS_HAIR>(stages, on_surfaces);
    pt_try_shade_stage<OTHER, 256, 2, PT_CLASS_OTHER>(stages, on_surfaces);
    /* A block waits for its longest walk, so the blocks are small. */
    if (features & PT_FEATURE_SUBSURFACE)
        pt_try_shade_stage<SORTED | PT_CLASS_OF_HITS, 64, 8, PT_CLASS_SUBSURFACE>(stages, features);
}
