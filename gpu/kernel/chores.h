/* The small kernels: each is a function of a pt_chore and an item's number. */
#pragma once

#include "gpu/kernel/passes.h"

PT_KERNEL_FN void pt_chore_carry(const pt_chore *chore, size_t item) {
    for (uint32_t layer = 0; layer < pt_count_bits(chore->film.layers); layer++)
        for (size_t channel = 0; channel < 3; channel++)
            pt_film_carry(&chore->film, 3 * ((size_t)layer * chore->film.slots + item) + channel);
}

PT_KERNEL_FN void pt_chore_trace(const pt_chore *chore, size_t item) {
    const pt_kernel_scene *scene = &chore->job.scene;
    pt_ray ray = ((const pt_ray *)chore->input)[item];
    pt_stack stack;
    ((pt_hit *)chore->output)[item] = scene->features & PT_TRAVERSAL_FEATURES
                                          ? pt_trace(scene, &stack, ray, false, PT_FEATURE_ALL)
                                          : pt_trace(scene, &stack, ray, false, 0);
}

PT_KERNEL_FN void pt_chore_look_up(const pt_chore *chore, size_t item) {
    pt_texture_query query = ((const pt_texture_query *)chore->input)[item];
    ((pt_vec4 *)chore->output)[item] =
        pt_lookup(query.texture, (pt_texture_kind)query.kind, query.point, query.layer);
}
