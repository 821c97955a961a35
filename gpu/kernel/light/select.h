/* Selecting one light for a point: from a list, by power, when there are few lights; or else by
 * descending a light tree, by an estimate of each cluster's contribution (Conty Estevez and Kulla
 * 2018). */
#pragma once

#include "gpu/kernel/light/grid.h"

/* The point that is being lit. A zero normal takes light from all sides. */
typedef struct {
    pt_vec3 position, normal;
    const pt_light_cell *cell; /* Or NULL to select without the light grid. */
} pt_receiver;

typedef struct {
    uint32_t light;
    float probability; /* 0 if no light can reach the point. */
} pt_selected_light;

/* A cluster's importance: power over squared distance, times upper bounds on the cosines at the
 * lights and at the receiver. The bounds come from the height of the cluster's box over each plane,
 * so the importance is zero only when no light can arrive. */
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

/* The probability of descending into the first of the two siblings at `pair`; negative if neither
 * sibling can light the receiver. Also gives the siblings' `child` words. */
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

/* Selects a light with the random number u, within `cluster` unless that is 0. Each level of the
 * tree rescales u and uses up some of its digits, so `spare` replaces u once few are left. */
PT_KERNEL_FN pt_selected_light pt_light_select(const pt_kernel_scene *scene,
                                               const pt_receiver *receiver, uint32_t cluster,
                                               float u, float spare, uint32_t features) {
    pt_selected_light selected = {.light = 0, .probability = 1.0f};
    if (cluster) {
        selected.light =
            pt_uses_light_tree(scene, features)
                ? PT_FETCH_WORD(
                      &scene->light_nodes[PT_FETCH_WORD(&scene->cluster_nodes[cluster - 1])].child)
                : PT_LIGHT_LEAF | (cluster - 1);
    } else if (!pt_uses_light_tree(scene, features)) {
        for (;; selected.light++) {
            selected.probability = PT_FETCH_WORD(&scene->lights[selected.light].probability);
            u -= selected.probability;
            if (u < 0.0f || selected.light + 1 == scene->light_count)
                return selected;
        }
    }
    float refresh_below = 0x1p-12f;
    while ((features & PT_FEATURE_LIGHT_TREE) && !(selected.light & PT_LIGHT_LEAF)) {
        uint32_t children[2];
        float to_first = pt_light_tree_first_probability(&scene->light_nodes[selected.light],
                                                         receiver, children);
        if (!(to_first >= 0.0f)) {
            selected.probability = 0.0f;
            return selected;
        }
        bool first = u < to_first;
        float taken = first ? to_first : 1.0f - to_first;
        u = pt_min((first ? u : u - to_first) / taken, 1.0f - 0x1p-24f);
        selected.light = first ? children[0] : children[1];
        selected.probability *= taken;
        if (selected.probability < refresh_below) {
            u = spare;
            refresh_below = 0.0f;
        }
    }
    selected.light &= ~PT_LIGHT_LEAF;
    return selected;
}

/* Selects a light by its `probability` alone, wherever its light may go. */
PT_KERNEL_FN uint32_t pt_light_select_by_power(const pt_kernel_scene *scene, float u, float spare) {
    if (scene->light_count <= PT_LIGHT_LIST_SIZE)
        return scene->light_count > 1 && u >= PT_FETCH_WORD(&scene->lights[0].probability);
    uint32_t node = 0;
    bool refreshed = false;
    while (!(node & PT_LIGHT_LEAF)) {
        const pt_light_node *pair = &scene->light_nodes[node];
        float first = PT_FETCH_WORD(&pair[0].power), both = first + PT_FETCH_WORD(&pair[1].power);
        if (!refreshed && both < 0x1p-12f) {
            u = spare;
            refreshed = true;
        }
        float to_first = first / both;
        node = PT_FETCH_WORD(&pair[u < to_first ? 0 : 1].child);
        u = pt_min(u < to_first ? u / to_first : (u - to_first) / (1.0f - to_first),
                   1.0f - 0x1p-24f);
    }
    return node & ~PT_LIGHT_LEAF;
}

PT_KERNEL_FN float pt_light_distant_probability(const pt_kernel_scene *scene, uint32_t features) {
    return (features & PT_FEATURE_ENVIRONMENT) ? scene->distant_probability : 0.0f;
}

/* The probability that a light sample goes to light `index`, from its leaf up to the root, or to
 * its cluster. */
PT_KERNEL_FN float pt_light_selection_probability(const pt_kernel_scene *scene,
                                                  const pt_receiver *receiver, uint32_t index,
                                                  const pt_light *light, uint32_t features) {
    bool has_tree = pt_uses_light_tree(scene, features);
    float probability = 1.0f - pt_light_distant_probability(scene, features);
    uint32_t top = PT_NONE;
    if (receiver->cell) {
        uint32_t cluster = has_tree ? PT_FETCH_WORD(&scene->light_clusters[index]) : index + 1;
        probability = pt_light_cell_probability(receiver->cell, cluster);
        top = has_tree ? PT_FETCH_WORD(&scene->cluster_nodes[cluster - 1]) : PT_NONE;
    }
    if (!has_tree)
        return receiver->cell ? probability : probability * light->probability;
    for (uint32_t node = light->leaf; node != top;
         node = PT_FETCH_WORD(&scene->light_parents[node / 2])) {
        uint32_t children[2];
        float to_first =
            pt_light_tree_first_probability(&scene->light_nodes[node & ~1u], receiver, children);
        if (!(to_first >= 0.0f))
            return 0.0f;
        probability *= node & 1u ? 1.0f - to_first : to_first;
    }
    return probability;
}
