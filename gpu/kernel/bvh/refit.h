/* The kernels that follow an edit on the device, with no BVH build: they refit the subtrees of
 * objects that changed, write those objects' vertex attributes, and prune them from a static BVH.
 */
#pragma once

#include "gpu/kernel/utility/params.h"

/* A triangle whose corners are all at the origin, which the watertight test never hits. */
PT_KERNEL_FN pt_primitive pt_primitive_blank(void) {
    const pt_vec3 origin[3] = {pt_splat(0.0f), pt_splat(0.0f), pt_splat(0.0f)};
    return pt_primitive_make(origin, PT_PRIMITIVE_TRIANGLE, 0, 0);
}

/* Writes one primitive of a subtree, and returns its box. A build leaves out primitives that are
 * not sound, so they are blanked here. */
PT_KERNEL_FN pt_box pt_refit_primitive(const pt_bvh_refit_params *params,
                                       const pt_refit_subtree *subtree, uint32_t place,
                                       pt_refit_sums *sums) {
    pt_leaf leaf = subtree->leaves[place];
    pt_primitive primitive;
    pt_soundness soundness =
        pt_shape_primitive(&params->shapes[subtree->first_shape + leaf.shape],
                           subtree->first_submesh + leaf.shape, leaf.index, &primitive);
    pt_primitive *out = &params->primitives[subtree->first_primitive + place];
    if (soundness != PT_SOUND) {
        sums->degenerate += soundness == PT_DEGENERATE;
        sums->not_finite += soundness == PT_NOT_FINITE;
        *out = pt_primitive_blank();
        return pt_empty_box();
    }
    *out = primitive;
    pt_box box = pt_primitive_box(&primitive);
    sums->leaf_area += pt_box_half_area(box);
    return box;
}

/* Refits one node and writes the primitives in its leaves. Its inner children are lower, so an
 * earlier launch has refitted them. */
PT_KERNEL_FN void pt_bvh_refit_kernel(const pt_bvh_refit_params *params, size_t item) {
    uint32_t task = pt_task_of_item(params->starts, params->subtree_count, item);
    const pt_refit_subtree subtree = params->subtrees[task];
    uint32_t number = subtree.order[params->first_in_order[task] + (item - params->starts[task])];
    pt_node node = subtree.nodes[number];
    pt_refit_sums *all_sums = params->sums + subtree.first_sums;
    pt_refit_sums sums = {pt_empty_box(), 0, 0, 0.0f, 0.0f};
    pt_box slots[PT_BVH_WIDTH];
    uint32_t child = node.first_child, place = node.first_primitive;
    PT_NO_UNROLL
    for (int slot = 0; slot < PT_BVH_WIDTH; slot++) {
        uint32_t contents = pt_slot_contents(&node, slot);
        pt_box box = pt_empty_box();
        if (contents & 8u) {
            pt_refit_sums below = all_sums[child++];
            box = below.box;
            sums.degenerate += below.degenerate;
            sums.not_finite += below.not_finite;
            sums.node_area += below.node_area;
            sums.leaf_area += below.leaf_area;
        }
        for (contents &= 7u; contents; contents >>= 1)
            box = pt_box_union(box, pt_refit_primitive(params, &subtree, place++, &sums));
        slots[slot] = box;
    }
    sums.box = pt_node_quantize(&node, slots);
    sums.node_area += pt_box_is_empty(sums.box) ? 0.0f : pt_box_half_area(sums.box);
    node.first_child += subtree.first_node;
    node.first_primitive += subtree.first_primitive;
    params->nodes[subtree.first_node + number] = node;
    all_sums[number] = sums;
    if (number == 0) {
        params->results[task].root = node;
        params->results[task].sums = sums;
    }
}

PT_KERNEL_FN bool pt_any_alive(const pt_bvh_prune_params *params, uint32_t first, uint32_t last) {
    return params->alive_before[last + 1] > params->alive_before[first];
}

/* Copies one node and the primitives in its leaves. It blanks the primitives of submeshes that are
 * gone, and closes the slots that hold nothing else, so that rays do not visit them. */
PT_KERNEL_FN void pt_bvh_prune_kernel(const pt_bvh_prune_params *params, size_t item) {
    pt_node node = params->source.nodes[item];
    uint32_t child = node.first_child, place = node.first_primitive;
    for (int slot = 0; slot < PT_BVH_WIDTH; slot++) {
        uint32_t contents = pt_slot_contents(&node, slot);
        bool alive = false;
        if (contents & 8u) {
            pt_submesh_range range = params->ranges[child++];
            alive = pt_any_alive(params, range.first, range.last);
        }
        for (contents &= 7u; contents; contents >>= 1, place++) {
            pt_primitive primitive = params->source.primitives[place];
            uint32_t submesh = primitive.rows[PT_WORD_SUBMESH].word;
            bool stays = pt_any_alive(params, submesh, submesh);
            params->primitives[place] = stays ? primitive : pt_primitive_blank();
            alive |= stays;
        }
        if (!alive)
            pt_node_close_slot(&node, slot);
    }
    params->nodes[item] = node;
}

PT_KERNEL_FN void pt_attributes_write_kernel(const pt_attributes_write_params *params,
                                             size_t item) {
    uint32_t task = pt_task_of_item(params->starts, params->task_count, item);
    size_t begin = (item - params->starts[task]) * PT_ATTRIBUTE_CHUNK;
    pt_attributes_write(&params->tasks[task], begin, begin + PT_ATTRIBUTE_CHUNK);
}
