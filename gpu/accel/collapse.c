/* From the binary tree to the eight-wide one with the least SAH cost. */
#include "gpu/accel/binary.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "gpu/kernel/bvh/collapse.h"

static pt_collapse_plan plan_of(const pt_binary_subtree *branch) {
    return branch->is_inner ? ((const pt_binary_node *)branch)->plan
                            : pt_collapse_plan_primitive(branch->box);
}

/* Appends what takes the place of `branch` when it has up to `slots` slots. */
static void gather(const pt_binary_subtree *branch, uint32_t slots, const pt_binary_subtree **out,
                   uint32_t *count) {
    const pt_binary_node *inner = (const pt_binary_node *)branch;
    slots = branch->is_inner ? pt_collapse_slots_used(&inner->plan, slots) : 1;
    if (slots == 1) {
        out[(*count)++] = branch;
        return;
    }
    uint32_t left = inner->plan.left_slots[slots - 1];
    gather(inner->children[0], left, out, count);
    gather(inner->children[1], slots - left, out, count);
}

static void merge_primitives(pt_binary_subtree *merged, const pt_binary_subtree *first,
                             const pt_binary_subtree *second) {
    if (!first->primitive_count || !second->primitive_count || first->is_instance ||
        second->is_instance)
        return;
    memcpy(merged->primitives, first->primitives, sizeof merged->primitives);
    uint8_t count = first->primitive_count;
    for (int i = 0; i < second->primitive_count; i++) {
        bool known = false; /* The two halves of a split triangle may meet again. */
        for (int j = 0; j < count; j++)
            known |= merged->primitives[j] == second->primitives[i];
        if (!known && count == PT_LEAF_SIZE)
            return;
        if (!known)
            merged->primitives[count++] = second->primitives[i];
    }
    merged->primitive_count = count;
}

void pt_plan_collapse(pt_binary_node *inner, const pt_binary_subtree *first,
                      const pt_binary_subtree *second) {
    *inner =
        (pt_binary_node){.branch = {.box = pt_box_union(first->box, second->box), .is_inner = true},
                         .children = {first, second}};
    pt_binary_subtree *branch = &inner->branch;
    merge_primitives(branch, first, second);
    const pt_collapse_plan plans[2] = {plan_of(first), plan_of(second)};
    branch->is_leaf = pt_collapse_plan_node(&inner->plan, &plans[0], &plans[1], branch->box,
                                            branch->primitive_count);

    const pt_binary_subtree *children[PT_BVH_WIDTH];
    uint32_t count = 0;
    gather(branch, PT_BVH_WIDTH, children, &count);
    for (uint32_t i = 0; i < count; i++) {
        const pt_binary_node *child = (const pt_binary_node *)children[i];
        inner->wide_nodes += children[i]->is_leaf ? 0 : 1 + child->wide_nodes;
        inner->wide_primitives +=
            children[i]->is_leaf ? children[i]->primitive_count : child->wide_primitives;
    }
}

static void assign_slots(const pt_binary_subtree *parent,
                         const pt_binary_subtree *slots[PT_BVH_WIDTH]) {
    const pt_binary_subtree *children[PT_BVH_WIDTH];
    uint32_t count = 0, child_in[PT_BVH_WIDTH];
    gather(parent, PT_BVH_WIDTH, children, &count);
    pt_vec3 offsets[PT_BVH_WIDTH] = {{0}};
    /* A node's leaves are all tested before its inner children, whatever their slots. But in the
     * top of a dynamic BLAS, the leaves that are boxes become inner children. */
    for (uint32_t i = 0; i < count; i++)
        if (!children[i]->is_leaf || children[i]->is_instance)
            offsets[i] = pt_sub(pt_box_center(children[i]->box), pt_box_center(parent->box));
    pt_collapse_assign_slots(offsets, child_in);
    for (int slot = 0; slot < PT_BVH_WIDTH; slot++)
        slots[slot] = child_in[slot] < count ? children[child_in[slot]] : NULL;
}

/* A wide node to write, and where all that is below it goes. */
typedef struct {
    const pt_binary_subtree *branch;
    uint32_t node, first_child, first_primitive, depth;
} subtree;

typedef struct {
    pt_node *nodes;
    pt_primitive *primitives;
    const pt_primitive *source;
    pt_buffer postponed; /* Subtrees for the threads. */
    atomic_uint depth;
} collapse;

enum { NODES_FOR_ONE_THREAD = 4096 };

static void write_subtree(collapse *c, subtree tree, bool may_postpone) {
    const pt_binary_subtree *slots[PT_BVH_WIDTH];
    assign_slots(tree.branch, slots);
    pt_node *node = &c->nodes[tree.node];
    *node = (pt_node){.first_child = tree.first_child, .first_primitive = tree.first_primitive};
    pt_box boxes[PT_BVH_WIDTH];
    for (int slot = 0; slot < PT_BVH_WIDTH; slot++)
        boxes[slot] = slots[slot] ? slots[slot]->box : pt_empty_box();
    pt_node_quantize(node, boxes);
    subtree next = {NULL, tree.first_child, tree.first_child, tree.first_primitive, tree.depth + 1};
    for (int slot = 0; slot < PT_BVH_WIDTH; slot++) {
        const pt_binary_subtree *child = slots[slot];
        if (!child)
            continue;
        node->contents |= (child->is_leaf ? (1u << child->primitive_count) - 1 : 8u) << 4 * slot;
        next.first_child += !child->is_leaf;
        for (int i = 0; child->is_leaf && i < child->primitive_count; i++)
            c->primitives[next.first_primitive++] = c->source[child->primitives[i]];
    }
    for (unsigned depth = c->depth; depth < tree.depth; depth = c->depth)
        atomic_compare_exchange_weak(&c->depth, &depth, tree.depth);
    for (int slot = 0; slot < PT_BVH_WIDTH; slot++) {
        if (!slots[slot] || slots[slot]->is_leaf)
            continue;
        const pt_binary_node *child = (const pt_binary_node *)(next.branch = slots[slot]);
        if (may_postpone && child->wide_nodes < NODES_FOR_ONE_THREAD)
            pt_buffer_append(&c->postponed, &next, sizeof next);
        else
            write_subtree(c, next, may_postpone);
        next.node++;
        next.first_child += child->wide_nodes;
        next.first_primitive += child->wide_primitives;
    }
}

static void write_postponed(void *context, size_t begin, size_t end) {
    collapse *c = context;
    for (size_t i = begin; i < end; i++)
        write_subtree(c, ((const subtree *)c->postponed.data)[i], false);
}

bool pt_collapse(pt_bvh *bvh, const pt_binary_subtree *top, const pt_primitive *primitives,
                 pt_error *err) {
    const pt_binary_node *inner = top && top->is_inner ? (const pt_binary_node *)top : NULL;
    size_t node_count = 1 + (inner ? (size_t)inner->wide_nodes : 0);
    size_t primitive_count = inner ? inner->wide_primitives : top != NULL;
    if (primitive_count >= PT_NONE)
        return pt_fail(err, PT_E_LIMIT, "the scene has more primitives than 32 bits can number");
    pt_node *nodes = pt_buffer_extend(&bvh->nodes, node_count * sizeof(pt_node));
    void *leaves = pt_buffer_extend(&bvh->primitives, primitive_count * sizeof(pt_primitive));
    if (!pt_buffer_check(&bvh->nodes, err) || !pt_buffer_check(&bvh->primitives, err))
        return false;
    if (!top) {
        *nodes = (pt_node){0};
        bvh->depth = 1;
        return true;
    }
    pt_prefer_huge_pages(nodes, node_count * sizeof(pt_node));
    pt_prefer_huge_pages(leaves, primitive_count * sizeof(pt_primitive));
    collapse c = {.nodes = (pt_node *)bvh->nodes.data,
                  .primitives = (pt_primitive *)bvh->primitives.data,
                  .source = primitives};
    write_subtree(&c, (subtree){top, 0, 1, 0, 1}, node_count > NODES_FOR_ONE_THREAD);
    bool complete = pt_buffer_check(&c.postponed, err);
    if (complete)
        pt_parallel_for(c.postponed.size / sizeof(subtree), 1, write_postponed, &c);
    pt_buffer_free(&c.postponed);
    bvh->depth = c.depth;
    return complete && (bvh->depth <= PT_BVH_MAX_DEPTH || pt_too_deep(err));
}
