/* Prepares a scene's lights for selection: see kernel/light/select.h. */
#pragma once

#include "base/memory.h"
#include "gpu/kernel/types.h"

typedef struct {
    pt_light_node *nodes;
    uint32_t *parents;
    size_t pair_count; /* Of sibling nodes; 0 if the lights are few enough for a list. */
    /* As in pt_kernel_scene. */
    uint32_t cluster_nodes[PT_LIGHT_CLUSTERS - 1], cluster_count;
    uint8_t *light_clusters;
} pt_light_tree;

/* The light's radiant intensity where it is brightest, averaged over the channels. */
float pt_light_power(const pt_light *light);

/* Sets each light's probability and leaf. On entry, `probability` is its power, above 0. `lights`
 * has `count` for each motion step; the tree bounds them at every step. */
bool pt_light_tree_build(pt_light *lights, uint32_t count, uint32_t step_count, pt_arena *arena,
                         pt_light_tree *tree, pt_error *err);
