/* The kernels that build a BVH on the device. After the splits of build_split.h, a thread finishes
 * each small subtree by a full SAH sweep. The binary tree is then collapsed to 8-wide nodes, which
 * are laid out as the host's builder lays them out. */
#pragma once

#include "gpu/kernel/bvh/build_split.h"
#include "gpu/kernel/bvh/collapse.h"

/* ---- The plan for the collapse ---- */

PT_KERNEL_FN uint32_t pt_first_subtree(const pt_build_node *node) {
    return (node->middle - 1) | (node->middle - node->begin == 1 ? PT_BUILD_LEAF : 0);
}

PT_KERNEL_FN uint32_t pt_second_subtree(const pt_build_node *node) {
    return node->middle | (node->end - node->middle == 1 ? PT_BUILD_LEAF : 0);
}

/* Describes a subtree by a node, even if the subtree is one reference. */
PT_KERNEL_FN pt_build_node pt_subtree_root(const pt_build_params *params,
                                           const pt_build_reference *references, uint32_t subtree) {
    if (!(subtree & PT_BUILD_LEAF))
        return params->binary_nodes[subtree];
    uint32_t place = subtree ^ PT_BUILD_LEAF;
    pt_box box = pt_reference_box(&references[place]);
    pt_build_node node = {box, place, place + 1, place, 0, pt_collapse_plan_primitive(box), true};
    return node;
}

/* Lists the subtrees that become a binary node's children if it is a wide node. Returns how many.
 */
PT_KERNEL_FN uint32_t pt_wide_children(const pt_build_params *params, uint32_t number,
                                       uint32_t children[PT_BVH_WIDTH]) {
    uint32_t stack[PT_BVH_WIDTH], stacked_slots[PT_BVH_WIDTH], depth = 0, count = 0;
    for (uint32_t subtree = number, slots = PT_BVH_WIDTH;;) {
        const pt_build_node *node = &params->binary_nodes[subtree & ~PT_BUILD_LEAF];
        slots = subtree & PT_BUILD_LEAF ? 1 : pt_collapse_slots_used(&node->plan, slots);
        if (slots > 1) {
            stack[depth] = pt_second_subtree(node);
            stacked_slots[depth++] = slots - node->plan.left_slots[slots - 1];
            subtree = pt_first_subtree(node);
            slots = node->plan.left_slots[slots - 1];
            continue;
        }
        children[count++] = subtree;
        if (!depth)
            return count;
        subtree = stack[--depth];
        slots = stacked_slots[depth];
    }
}

/* Completes a binary node whose children are complete. The references are in their last order. */
PT_KERNEL_FN void pt_plan_node(const pt_build_params *params, const pt_build_reference *references,
                               uint32_t number) {
    pt_build_node node = params->binary_nodes[number];
    const pt_build_node first = pt_subtree_root(params, references, pt_first_subtree(&node)),
                        second = pt_subtree_root(params, references, pt_second_subtree(&node));
    uint32_t count = node.end - node.begin;
    node.box = pt_box_union(first.box, second.box);
    node.is_leaf = pt_collapse_plan_node(&node.plan, &first.plan, &second.plan, node.box,
                                         count <= PT_LEAF_SIZE ? count : 0);
    params->binary_nodes[number] = node;
    if (node.is_leaf)
        return;
    uint32_t children[PT_BVH_WIDTH], wide_nodes = 0;
    for (uint32_t i = pt_wide_children(params, number, children); i-- > 0;)
        if (!(children[i] & PT_BUILD_LEAF) && !params->binary_nodes[children[i]].is_leaf)
            wide_nodes += 1 + params->binary_nodes[children[i]].wide_nodes;
    params->binary_nodes[number].wide_nodes = wide_nodes;
}

PT_KERNEL_FN void pt_build_plan(const pt_build_params *params, size_t item) {
    pt_plan_node(params, params->references, params->large_nodes[params->level_begin + item]);
}

/* ---- Small subtrees ---- */

/* A small subtree's references, sorted on each axis within each node's range. Places count from
 * the subtree's first reference. */
typedef struct {
    const pt_build_reference *references;
    uint8_t sorted[PT_SPLIT_AXES][PT_SMALL_SUBTREE];
} pt_small_subtree;

PT_KERNEL_FN pt_box pt_small_box(const pt_small_subtree *tree, uint32_t place) {
    const pt_build_reference reference = PT_FETCH(&tree->references[place]);
    return pt_reference_box(&reference);
}

/* A reference's rank is the number of those before it, which needs no branches to find. */
PT_KERNEL_FN void pt_small_sort(pt_small_subtree *tree, uint32_t count, uint32_t axis) {
    uint32_t keys[PT_SMALL_SUBTREE];
    for (uint32_t i = 0; i < count; i++)
        keys[i] = pt_ordered_bits(pt_split_key(pt_small_box(tree, i), axis));
    for (uint32_t i = 0; i < count; i++) {
        uint32_t rank = 0;
        for (uint32_t k = 0; k < count; k++)
            rank += keys[k] < keys[i] + (k < i);
        tree->sorted[axis][rank] = (uint8_t)i;
    }
}

/* Splits a range at the least SAH cost, and returns where its second part begins. */
PT_KERNEL_FN uint32_t pt_small_split(pt_small_subtree *tree, uint32_t begin, uint32_t end) {
    pt_split_merit best = {INFINITY, PT_NONE};
    uint32_t best_axis = 0, middle = begin + 1;
    if (end - begin == 2)
        return middle;
    PT_NO_UNROLL
    for (uint32_t axis = 0; axis < PT_SPLIT_AXES; axis++) {
        float right_areas[PT_SMALL_SUBTREE];
        pt_box box = pt_empty_box();
        for (uint32_t i = end - 1; i > begin; i--) {
            box = pt_box_union(box, pt_small_box(tree, tree->sorted[axis][i]));
            right_areas[i - begin] = pt_box_half_area(box);
        }
        box = pt_empty_box();
        for (uint32_t i = begin + 1; i < end; i++) {
            box = pt_box_union(box, pt_small_box(tree, tree->sorted[axis][i - 1]));
            if (pt_split_improves(&best, pt_box_half_area(box), i - begin, right_areas[i - begin],
                                  end - i)) {
                best_axis = axis;
                middle = i;
            }
        }
    }
    uint32_t is_left = 0;
    for (uint32_t i = begin; i < middle; i++)
        is_left |= 1u << tree->sorted[best_axis][i];
    PT_NO_UNROLL
    for (uint32_t axis = 0; axis < PT_SPLIT_AXES; axis++) {
        uint8_t parted[PT_SMALL_SUBTREE], *sorted = tree->sorted[axis];
        for (uint32_t i = begin, left = begin, right = middle; i < end; i++)
            parted[is_left >> sorted[i] & 1u ? left++ : right++] = sorted[i];
        for (uint32_t i = begin; i < end; i++)
            sorted[i] = parted[i];
    }
    return middle;
}

/* Builds and plans a small subtree, and puts its references in the order of its leaves. */
PT_KERNEL_FN void pt_build_small_subtree(const pt_build_params *params, size_t item) {
    uint32_t queue[PT_SMALL_SUBTREE], queued = 1;
    queue[0] = params->small_subtrees[item];
    uint32_t first = params->binary_nodes[queue[0]].begin,
             count = params->binary_nodes[queue[0]].end - first;
    /* The host has copied `references` to `next_references`, so the sweep can read that copy. */
    pt_small_subtree tree;
    tree.references = params->next_references + first;
    PT_NO_UNROLL
    for (uint32_t axis = 0; axis < PT_SPLIT_AXES; axis++)
        pt_small_sort(&tree, count, axis);
    for (uint32_t i = 0; i < queued; i++) {
        pt_build_node *node = &params->binary_nodes[queue[i]];
        uint32_t begin = node->begin, end = node->end;
        uint32_t middle = first + pt_small_split(&tree, begin - first, end - first);
        node->middle = middle;
        if (middle - begin > 1) {
            params->binary_nodes[middle - 1].begin = begin;
            params->binary_nodes[middle - 1].end = middle;
            queue[queued++] = middle - 1;
        }
        if (end - middle > 1) {
            params->binary_nodes[middle].begin = middle;
            params->binary_nodes[middle].end = end;
            queue[queued++] = middle;
        }
    }
    for (uint32_t i = 0; i < count; i++)
        params->references[first + i] = tree.references[tree.sorted[0][i]];
    while (queued--)
        pt_plan_node(params, params->references, queue[queued]);
}

/* ---- The wide tree ---- */

/* Writes the leaves of a range of references, and adds them to a summary. */
PT_KERNEL_FN void pt_write_leaves(const pt_build_params *params, uint32_t begin, uint32_t end,
                                  pt_leaf *leaves, pt_build_summary *summary) {
    for (uint32_t i = begin; i < end; i++) {
        const pt_build_reference reference = PT_FETCH(&params->references[i]);
        uint32_t shape =
            pt_task_of_item(params->shape_starts, params->shape_count, reference.primitive);
        pt_leaf leaf = {shape, reference.primitive - params->shape_starts[shape]};
        leaves[i - begin] = leaf;
        pt_submesh_range own = {shape, shape};
        summary->submeshes = pt_submesh_range_union(summary->submeshes, own);
        summary->leaf_area += pt_box_half_area(pt_reference_box(&reference));
    }
}

/* Writes a wide node and its leaves, and appends a task for each of its inner children. */
PT_KERNEL_FN void pt_build_wide_node(const pt_build_params *params, size_t item) {
    const pt_build_wide_task task = params->wide_tasks[params->level_begin + item];
    pt_box whole = params->binary_nodes[task.binary_node].box, boxes[PT_BVH_WIDTH];
    uint32_t children[PT_BVH_WIDTH], child_in[PT_BVH_WIDTH], inner_count = 0, own_primitives = 0;
    uint32_t count = pt_wide_children(params, task.binary_node, children);
    pt_vec3 offsets[PT_BVH_WIDTH];
    for (uint32_t i = 0; i < PT_BVH_WIDTH; i++)
        offsets[i] = pt_splat(0.0f);
    for (uint32_t i = 0; i < count; i++) {
        const pt_build_node child = pt_subtree_root(params, params->references, children[i]);
        /* A node's leaves are all tested before its inner children, whatever their slots. */
        if (!child.is_leaf)
            offsets[i] = pt_sub(pt_box_center(child.box), pt_box_center(whole));
        inner_count += !child.is_leaf;
        own_primitives += child.is_leaf ? child.end - child.begin : 0;
    }
    pt_collapse_assign_slots(offsets, child_in);

    pt_node node;
    node.first_child = task.first_child;
    node.first_primitive = task.first_primitive;
    node.contents = 0;
    pt_build_summary summary = {{PT_NONE, 0}, pt_box_half_area(whole), 0.0f};
    pt_build_wide_task next = {0, task.first_child, task.first_child + inner_count,
                               task.first_primitive + own_primitives};
    uint32_t leaf = task.first_primitive;
    uint32_t queued = inner_count ? PT_ATOMIC_ADD(&params->counters->wide_tasks, inner_count) : 0;
    PT_NO_UNROLL
    for (uint32_t slot = 0; slot < PT_BVH_WIDTH; slot++) {
        boxes[slot] = pt_empty_box();
        if (child_in[slot] >= count)
            continue;
        next.binary_node = children[child_in[slot]];
        const pt_build_node child = pt_subtree_root(params, params->references, next.binary_node);
        uint32_t size = child.end - child.begin;
        boxes[slot] = child.box;
        node.contents |= (child.is_leaf ? (1u << size) - 1 : 8u) << 4 * slot;
        if (child.is_leaf) {
            pt_write_leaves(params, child.begin, child.end, params->leaves + leaf, &summary);
            leaf += size;
            continue;
        }
        params->wide_tasks[queued++] = next;
        next.node++;
        next.first_child += child.wide_nodes;
        next.first_primitive += size;
    }
    pt_node_quantize(&node, boxes);
    params->nodes[task.node] = node;
    params->summaries[task.node] = summary;
}

/* Adds to a wide node's summary those of its inner children, which an earlier launch completed. */
PT_KERNEL_FN void pt_build_summarize(const pt_build_params *params, size_t item) {
    size_t place = params->level_begin + item;
    uint32_t number = params->wide_tasks[place].node;
    const pt_node *node = &params->nodes[number];
    pt_build_summary summary = params->summaries[number];
    for (uint32_t i = 0; i < pt_count_bits(node->contents & PT_NODE_BITS); i++) {
        pt_build_summary below = params->summaries[node->first_child + i];
        summary.submeshes = pt_submesh_range_union(summary.submeshes, below.submeshes);
        summary.node_area += below.node_area;
        summary.leaf_area += below.leaf_area;
    }
    params->summaries[number] = summary;
    if (params->ranges)
        params->ranges[number] = summary.submeshes;
    if (params->order)
        params->order[params->node_count - 1 - place] = number;
}

PT_KERNEL_FN void pt_build_primitive(const pt_build_params *params, size_t item) {
    pt_leaf leaf = params->leaves[item];
    pt_primitive primitive;
    pt_shape_primitive(&params->shapes[leaf.shape], leaf.shape, leaf.index, &primitive);
    params->primitives[item] = primitive;
}
