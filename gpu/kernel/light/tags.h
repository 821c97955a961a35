/* Reading the tags (see PT_TAG_GROUP) of submeshes, lights and suns. Tags have arrays of their own,
 * so a scene without any loads none, and an edit of them leaves the geometry alone. */
#pragma once

#include "gpu/kernel/types.h"

PT_KERNEL_FN uint32_t pt_submesh_tag(const pt_kernel_scene *scene, uint32_t submesh) {
    return scene->submesh_tags ? PT_FETCH_WORD(&scene->submesh_tags[submesh]) : 0;
}

PT_KERNEL_FN uint32_t pt_light_tag(const pt_kernel_scene *scene, uint32_t light) {
    return scene->light_tags ? PT_FETCH_WORD(&scene->light_tags[light]) : 0;
}

PT_KERNEL_FN uint32_t pt_sun_tag(const pt_kernel_scene *scene, uint32_t sun) {
    return scene->sun_tags ? PT_FETCH_WORD(&scene->sun_tags[sun]) : 0;
}

PT_KERNEL_FN bool pt_uses_visibility(const pt_kernel_scene *scene, uint32_t features) {
    return features & scene->features & PT_FEATURE_VISIBILITY;
}

/* Whether a light with this tag shines on a receiver: see PT_RECEIVER_OBJECTS. */
PT_KERNEL_FN bool pt_tag_is_linked(const pt_kernel_scene *scene, uint32_t tag, uint32_t receiver) {
    uint32_t set = tag >> PT_TAG_LINK_SHIFT;
    return !set || !(PT_FETCH_WORD(&scene->unlinked_sets[receiver]) >> set & 1u);
}

/* The light group's number, from 1; or 0 for none. */
PT_KERNEL_FN uint32_t pt_tag_group(uint32_t tag) {
    return tag & PT_TAG_GROUP;
}
