/* What the host hands to the kernels of refit.h, and what it gets back. */
#pragma once

#include "gpu/kernel/bvh/bounds.h"
#include "gpu/kernel/geom/flatten.h"

/* Which primitive a place among a BVH's leaves holds. */
typedef struct {
    uint32_t shape, index;
} pt_leaf;

/* One object's subtree: a topology, and where its refitted copy goes. */
typedef struct {
    const pt_node *nodes;  /* Of the topology. Only their children and contents are read. */
    const pt_leaf *leaves; /* Their shapes count from first_shape. */
    const uint32_t *order; /* The nodes, sorted by height. */
    uint32_t first_shape, first_sums;
    uint32_t first_node, first_primitive, first_submesh;
} pt_refit_subtree;

/* Of all that is below a node. The areas measure how loose the tree has become. */
typedef struct {
    pt_box box; /* Of the sound primitives. */
    uint32_t degenerate, not_finite;
    float node_area, leaf_area;
} pt_refit_sums;

typedef struct {
    pt_node root;
    pt_refit_sums sums;
} pt_refit_result;

/* The lowest and the highest submesh among the primitives below a node. */
typedef struct {
    uint32_t first, last;
} pt_submesh_range;

PT_KERNEL_FN pt_submesh_range pt_submesh_range_union(pt_submesh_range a, pt_submesh_range b) {
    pt_submesh_range both = {a.first < b.first ? a.first : b.first,
                             a.last > b.last ? a.last : b.last};
    return both;
}

/* The task that an item belongs to. Task i has the items from starts[i] up to starts[i + 1]. */
PT_KERNEL_FN uint32_t pt_task_of_item(const uint32_t *starts, uint32_t task_count, size_t item) {
    uint32_t low = 0;
    for (uint32_t count = task_count; count > 1; count -= count / 2)
        low += starts[low + count / 2] <= item ? count / 2 : 0;
    return low;
}

/* How many vertices and triangles one item of the attribute kernel writes. */
#define PT_ATTRIBUTE_CHUNK 8
