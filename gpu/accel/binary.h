/* The binary tree that the SAH build makes, with the plan for collapsing it to eight-wide nodes
 * (Ylitie, Karras and Laine 2017, section 3). */
#pragma once

#include "gpu/accel/bvh.h"

enum { PT_WIDTH = 8 };

/* What leaves and forks begin with. */
typedef struct {
    pt_box box;
    uint32_t primitives[PT_LEAF_SIZE];
    uint8_t primitive_count; /* Of different primitives below; 0 if they cannot share a slot. */
    bool is_fork;
    bool is_leaf;   /* Given one slot, it is a leaf there and not a wide node. */
    bool is_costly; /* An instance, which always gets a slot to itself. */
} pt_branch;

typedef struct {
    pt_branch branch;
    const pt_branch *children[2];
    float cost[PT_WIDTH - 1]; /* The least, given 1 to 7 slots. */
    uint8_t
        left_slots[PT_WIDTH]; /* Of 1 to 8 slots, the first child's; 0 if one fewer is as good. */
    uint32_t wide_nodes;      /* Below it, if it is a wide node itself. */
    uint32_t wide_primitives;
} pt_fork;

/* Fills in a fork from its two finished children. */
void pt_plan_fork(pt_fork *fork, const pt_branch *first, const pt_branch *second);

/* Makes the wide tree for `top`, which may be NULL for an empty one. */
bool pt_collapse(pt_bvh *bvh, const pt_branch *top, const pt_primitive *primitives, pt_error *err);

/* Sets a node's origin, scales and planes. Empty slots are NULL. */
void pt_quantize_node(pt_node *node, const pt_branch *const slots[PT_WIDTH]);
