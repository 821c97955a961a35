/* Shading all of a round's hits in one kernel. That is fastest where all materials are cheap, and
 * is the only way for PT_RARE features, since a path may scatter in a medium whatever it hits. */
#include "gpu/cuda/shade.cuh"

void pt_add_shade_stages(pt_stages &stages, uint32_t features, uint32_t traits) {
    constexpr uint32_t MATTE = PT_LIGHTS | PT_FEATURE_MATERIALS;
    if (features & PT_FEATURE_FROM_LIGHT)
        pt_add_shade_light_stages(stages, features);
    else if ((features & PT_RARE) && (features & (PT_STUDIO | PT_CHARACTERS)))
        pt_try_shade_stage<PT_FROM_CAMERA, 256, 2>(stages, features);
    else if (features & PT_RARE)
        pt_try_shade_stage<PT_FROM_CAMERA & ~(PT_STUDIO | PT_CHARACTERS), 256, 2>(stages, features);
    else if (features & PT_CHARACTERS)
        pt_add_shade_characters_stages(stages, features);
    else if (features & PT_STUDIO)
        pt_add_shade_studio_stages(stages, features, traits);
    else if (!pt_try_shade_stage<0, 256, 4>(stages, features) &&
             !pt_try_shade_stage<PT_FEATURE_LIGHT_TREE, 256, 4>(stages, features) &&
             !pt_try_shade_stage<PT_FEATURE_LIGHT_TREE | PT_FEATURE_LIGHT_GROUPS, 256, 4>(
                 stages, features) &&
             !pt_try_shade_stage<MATTE, 256, 3>(stages, features) &&
             !pt_try_shade_stage<MATTE | PT_FEATURE_INSTANCES, 256, 3>(stages, features) &&
             !pt_try_shade_stage<MATTE | PT_FEATURE_MICROFACETS, 256, 3>(stages, features))
        pt_add_shade_by_class_stages(stages, features, traits);
}
