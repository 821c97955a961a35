/* The binary tree that the SAH build makes, with the plan for collapsing it to eight-wide nodes
 * (Ylitie, Karras and Laine 2017, section 3). */
#pragma once

#include "gpu/accel/bvh.h"
#include "gpu/kernel/bvh/build_types.h"

/* What the leaves and the inner nodes of the binary tree begin with. */
typedef struct {
    pt_box box;
    uint32_t primitives[PT_LEAF_SIZE];
    uint8_t primitive_count; /* Of different primitives below; 0 if they cannot share a slot. */
    bool is_inner;
    bool is_leaf;     /* With one slot of a wide node, a leaf costs less than a wide child. */
    bool is_instance; /* An instance is costly to enter, so it always gets a slot to itself. */
} pt_binary_subtree;

typedef struct {
    pt_binary_subtree branch;
    const pt_binary_subtree *children[2];
    pt_collapse_plan plan;
    uint32_t wide_nodes; /* Below it, if it is a wide node itself. */
    uint32_t wide_primitives;
} pt_binary_node;

/* Fills in an inner node from its two finished children. */
void pt_plan_collapse(pt_binary_node *inner, const pt_binary_subtree *first,
                      const pt_binary_subtree *second);

/* Makes the wide tree for `top`, which may be NULL for an empty one. */
bool pt_collapse(pt_bvh *bvh, const pt_binary_subtree *top, const pt_primitive *primitives,
                 pt_error *err);
