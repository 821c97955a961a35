/* Choosing one light for a point: from a list by power when there are few, or else down a tree by
 * an estimate of what each cluster gives (Conty Estevez and Kulla 2018). */
#pragma once

#include "gpu/kernel/sample/sampler.h"

/* The point that is being lit. A zero normal takes light from all sides. */
typedef struct {
    pt_vec3 position, normal;
} pt_receiver;

typedef struct {
    uint32_t light;
    float probability; /* 0 if no light can reach the point. */
} pt_selected_light;

/* Power over squared distance, times bounds on the two cosines. The bounds come from the height of
 * the cluster's box over each plane, so they are zero only when no light can arrive. */
PT_KERNEL_FN float pt_light_tree_importance(const pt_light_node *node,
                                            const pt_receiver *receiver) {
    pt_vec3 to_center = pt_sub(node->center, receiver->position);
    float radius_sq = pt_dot(node->half_extent, node->half_extent);
    float reach_sq = pt_dot(to_center, to_center) + radius_sq;
    float inverse = pt_rsqrt(pt_max(reach_sq, 1e-30f));
    float above_lights =
        pt_dot(pt_abs(node->axis), node->half_extent) - pt_dot(node->axis, to_center);
    float cos_light = pt_clamp(pt_fma(above_lights, inverse, node->spread), 0.0f, 1.0f);
    float above_receiver =
        pt_dot(pt_abs(receiver->normal), node->half_extent) + pt_dot(receiver->normal, to_center);
    bool all_sides = pt_dot(receiver->normal, receiver->normal) == 0.0f;
    float cos_receiver = all_sides ? 1.0f : pt_clamp(above_receiver * inverse, 0.0f, 1.0f);
    return node->power * inverse * inverse * cos_light * cos_receiver;
}

/* The probability of going to the first of the two siblings at `pair`; negative if neither can
 * light the point. */
PT_KERNEL_FN float pt_light_tree_first_probability(const pt_light_node *pair,
                                                   const pt_receiver *receiver,
                                                   uint32_t children[2]) {
    pt_light_node first = PT_FETCH(&pair[0]), second = PT_FETCH(&pair[1]);
    float a = pt_light_tree_importance(&first, receiver),
          b = pt_light_tree_importance(&second, receiver);
    children[0] = first.child;
    children[1] = second.child;
    return b > 0.0f ? a / (a + b) : a > 0.0f ? 1.0f : -1.0f;
}

PT_KERNEL_FN bool pt_uses_light_tree(const pt_kernel_scene *scene, uint32_t features) {
    return (features & PT_FEATURE_LIGHT_TREE) && scene->light_count > PT_LIGHT_LIST_SIZE;
}

/* `spare` stands in for u once the descent has used up most of u's digits. */
PT_KERNEL_FN pt_selected_light pt_light_select(const pt_kernel_scene *scene,
                                               const pt_receiver *receiver, float u, float spare,
                                               uint32_t features) {
    pt_selected_light picked = {0, 1.0f};
    if (!pt_uses_light_tree(scene, features)) {
        for (;; picked.light++) {
            picked.probability = PT_FETCH_WORD(&scene->lights[picked.light].probability);
            u -= picked.probability;
            if (u < 0.0f || picked.light + 1 == scene->light_count)
                return picked;
        }
    }
    float refresh_below = 0x1p-12f;
    while (!(picked.light & PT_LIGHT_LEAF)) {
        uint32_t children[2];
        float share =
            pt_light_tree_first_probability(&scene->light_nodes[picked.light], receiver, children);
        if (!(share >= 0.0f)) {
            picked.probability = 0.0f;
            return picked;
        }
        bool first = u < share;
        float taken = first ? share : 1.0f - share;
        u = pt_min((first ? u : u - share) / taken, 1.0f - 0x1p-24f);
        picked.light = first ? children[0] : children[1];
        picked.probability *= taken;
        if (picked.probability < refresh_below) {
            u = spare;
            refresh_below = 0.0f;
        }
    }
    picked.light &= ~PT_LIGHT_LEAF;
    return picked;
}

PT_KERNEL_FN float pt_light_selection_probability(const pt_kernel_scene *scene,
                                                  const pt_receiver *receiver,
                                                  const pt_light *light, uint32_t features) {
    if (!pt_uses_light_tree(scene, features))
        return light->probability;
    float probability = 1.0f;
    for (uint32_t node = light->leaf; node != PT_NONE;
         node = PT_FETCH_WORD(&scene->light_parents[node / 2])) {
        uint32_t children[2];
        float share =
            pt_light_tree_first_probability(&scene->light_nodes[node & ~1u], receiver, children);
        if (!(share >= 0.0f))
            return 0.0f;
        probability *= node & 1u ? 1.0f - share : share;
    }
    return probability;
}
