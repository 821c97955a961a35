/* What the host hands to the kernels that build a BVH on the device, and the arrays that those
 * kernels pass to each other. accel/device_build.c gives the order in which they run. */
#pragma once

#include "gpu/kernel/bvh/refit_types.h"

/* X(name) stands for the function pt_build_name(params, item). */
#define PT_BUILD_KERNELS(X)                                                                        \
    X(references)                                                                                  \
    X(scan)                                                                                        \
    X(compact)                                                                                     \
    X(bin_chunk)                                                                                   \
    X(split)                                                                                       \
    X(classify)                                                                                    \
    X(partition)                                                                                   \
    X(small_subtree)                                                                               \
    X(plan)                                                                                        \
    X(wide_node)                                                                                   \
    X(summarize)                                                                                   \
    X(primitive)

#define PT_BUILD_CONSTANT(name) PT_BUILD_##name,
typedef enum { PT_BUILD_KERNELS(PT_BUILD_CONSTANT) } pt_build_kernel;
#undef PT_BUILD_CONSTANT

enum {
    /* Primitives are split by their centroids' three coordinates, or by their size. */
    PT_SPLIT_AXES = 4,
    PT_MAX_BINS = 64,
    PT_REFERENCES_PER_BIN = 8, /* At least, on average. */
    PT_SMALL_SUBTREE = 32,     /* One thread builds a subtree of up to this many primitives. */
    PT_BUILD_CHUNK = 16,       /* The references that one thread bins or classifies. */
    /* From this level on, nodes are split in the middle, which bounds the number of levels. */
    PT_MAX_SAH_LEVELS = 64,
    PT_MAX_BUILD_LEVELS = PT_MAX_SAH_LEVELS + 32,
    /* The prefix sum has this many levels, each with 2^PT_SCAN_BITS times fewer numbers. */
    PT_SCAN_LEVELS = 4,
    PT_SCAN_BITS = 7,
};

/* Marks a subtree that is one reference, whose place the other bits give. Other subtrees are named
 * by the number of their pt_build_node. */
#define PT_BUILD_LEAF 0x80000000u

/* How a subtree of a binary tree fills the slots of a wide node. */
typedef struct {
    float cost[PT_BVH_WIDTH - 1]; /* The least SAH cost, given 1 to 7 slots. */
    /* Of 1 to 8 slots, the first child's; 0 if one slot fewer is better. */
    uint8_t left_slots[PT_BVH_WIDTH];
} pt_collapse_plan;

/* A range of floats that threads widen together by atomic maxima of integers. Zeros are the empty
 * range. */
typedef struct {
    uint32_t negated_low, high;
} pt_atomic_range;

/* A primitive's box. The references of each node are consecutive. */
typedef struct PT_ALIGNED {
    pt_vec3 low;
    uint32_t primitive; /* Counted through all the shapes. */
    pt_vec3 high;
    uint32_t task; /* PT_NONE once the reference is in a small subtree. */
} pt_build_reference;

typedef struct PT_ALIGNED {
    pt_atomic_range box[3];
    uint32_t count;
} pt_build_bin;

/* A node that the present level splits. Its references are those from `begin` up to `end`. */
typedef struct {
    pt_atomic_range keys[PT_SPLIT_AXES];
    uint32_t begin, end, middle;
    uint32_t axis;        /* PT_NONE if the references are split as they lie. */
    uint32_t left_bins;   /* How many of that axis's bins go to the first child. */
    uint32_t children[2]; /* Their tasks in the next level, or PT_NONE for small subtrees. */
} pt_build_task;

/* An inner node of the binary tree. The root is node 0, and a node's children are nodes middle - 1
 * and middle (Karras 2012), so that nodes need no allocation. */
typedef struct PT_ALIGNED {
    pt_box box;
    uint32_t begin, end, middle;
    uint32_t wide_nodes; /* Below it, if it is a wide node itself. */
    pt_collapse_plan plan;
    bool is_leaf;
} pt_build_node;

/* A wide node to write, and where all that is below it goes. */
typedef struct {
    uint32_t binary_node, node, first_child, first_primitive;
} pt_build_wide_task;

/* Of all that is below a wide node. */
typedef struct {
    pt_submesh_range submeshes;
    float node_area, leaf_area;
} pt_build_summary;

typedef struct {
    pt_atomic_range box[3]; /* Of the sound primitives. */
    uint32_t degenerate, not_finite;
} pt_build_totals;

/* The lengths of the lists that kernels append to. */
typedef struct {
    uint32_t large_nodes, small_subtrees, wide_tasks;
} pt_build_counters;

/* All the kernels take these. The arrays are the device's, and start zeroed. */
typedef struct pt_build_params {
    const pt_shape *shapes;
    const uint32_t *shape_starts; /* The number of each shape's first primitive, and the total. */
    pt_build_totals *totals;      /* For each shape. */
    uint32_t shape_count;
    uint32_t count; /* Of references. */
    bool keep_unsound;

    pt_build_counters *counters;
    uint32_t level;
    /* The part of `large_nodes` or `wide_tasks` that is the present level. */
    uint32_t level_begin, level_end;

    pt_build_reference *references, *next_references;
    pt_build_task *tasks, *next_tasks;
    pt_build_bin *bins;
    uint32_t *flags;                    /* For each chunk, a bit for each of its references. */
    uint32_t *sums[PT_SCAN_LEVELS + 1]; /* The prefix sum of the flags. The last is the total. */
    uint32_t scan_level, scan_count;

    pt_build_node *binary_nodes;
    uint32_t *large_nodes;    /* The binary nodes that tasks split, level by level. */
    uint32_t *small_subtrees; /* The binary nodes at their roots. */
    pt_build_wide_task *wide_tasks;
    pt_build_summary *summaries; /* For each wide node. */

    uint32_t node_count;
    pt_node *nodes;
    pt_leaf *leaves;
    uint32_t *order;          /* The nodes, the deepest first; or NULL. */
    pt_submesh_range *ranges; /* For each node; or NULL. */
    pt_primitive *primitives;
} pt_build_params;

PT_PIN(pt_build_task, 60, children, 52);
PT_PIN(pt_build_node, 80, is_leaf, 76);
PT_PIN(pt_build_params, 248, binary_nodes, 160);

/* Maps floats to integers in the same order. Every float but NaN maps above 0. */
PT_KERNEL_FN uint32_t pt_ordered_bits(float value) {
    uint32_t bits = pt_float_bits(value);
    return bits >> 31 ? ~bits : bits | 0x80000000u;
}

PT_KERNEL_FN float pt_ordered_float(uint32_t bits) {
    return !bits ? -INFINITY : pt_bits_float(bits >> 31 ? bits & 0x7fffffffu : ~bits);
}

PT_KERNEL_FN float pt_atomic_range_low(pt_atomic_range range) {
    return -pt_ordered_float(range.negated_low);
}

PT_KERNEL_FN float pt_atomic_range_high(pt_atomic_range range) {
    return pt_ordered_float(range.high);
}

PT_KERNEL_FN pt_box pt_atomic_box_read(const pt_atomic_range box[3]) {
    return pt_box_make(pt_v3(pt_atomic_range_low(box[0]), pt_atomic_range_low(box[1]),
                             pt_atomic_range_low(box[2])),
                       pt_v3(pt_atomic_range_high(box[0]), pt_atomic_range_high(box[1]),
                             pt_atomic_range_high(box[2])));
}
