/* How a binary tree collapses to the 8-wide one with the least SAH cost (Ylitie, Karras and Laine
 * 2017, section 3). The host's builder and the device's share this code. */
#pragma once

#include "gpu/kernel/bvh/build_types.h"

/* The SAH cost of testing a primitive, where visiting a node costs 1. */
#define PT_PRIMITIVE_COST 0.5f

PT_KERNEL_FN float pt_leaf_cost(pt_box box, uint32_t primitive_count) {
    return pt_box_half_area(box) * PT_PRIMITIVE_COST * (float)primitive_count;
}

/* The plan of a single primitive, which gains nothing from more slots. */
PT_KERNEL_FN pt_collapse_plan pt_collapse_plan_primitive(pt_box box) {
    pt_collapse_plan plan = {{0.0f}, {0}};
    PT_UNROLL
    for (int i = 0; i < PT_BVH_WIDTH - 1; i++)
        plan.cost[i] = pt_leaf_cost(box, 1);
    return plan;
}

/* The cheapest way to share `slots` slots between two children. Equal costs, which primitives
 * without area have, go to the most even share, since that keeps the wide tree shallow. */
PT_KERNEL_FN float pt_collapse_best_share(const pt_collapse_plan *first,
                                          const pt_collapse_plan *second, int slots,
                                          uint8_t *left_slots) {
    float best = 0.0f;
    PT_UNROLL
    for (int left = 1; left < slots; left++) {
        float cost = first->cost[left - 1] + second->cost[slots - left - 1];
        if (left == 1 || cost < best || (cost == best && 2 * left <= slots)) {
            best = cost;
            *left_slots = (uint8_t)left;
        }
    }
    return best;
}

/* Plans an inner node from its children's plans. `primitive_count` is 0 if its primitives cannot
 * share a slot. Returns whether, given one slot, the node costs least as a leaf. */
PT_KERNEL_FN bool pt_collapse_plan_node(pt_collapse_plan *plan, const pt_collapse_plan *first,
                                        const pt_collapse_plan *second, pt_box box,
                                        uint32_t primitive_count) {
    float node_cost =
        pt_box_half_area(box) +
        pt_collapse_best_share(first, second, PT_BVH_WIDTH, &plan->left_slots[PT_BVH_WIDTH - 1]);
    float leaf_cost = pt_leaf_cost(box, primitive_count);
    bool is_leaf = primitive_count && leaf_cost <= node_cost;
    plan->cost[0] = is_leaf ? leaf_cost : node_cost;
    plan->left_slots[0] = 0;
    PT_UNROLL
    for (int slots = 2; slots < PT_BVH_WIDTH; slots++) {
        plan->cost[slots - 1] =
            pt_collapse_best_share(first, second, slots, &plan->left_slots[slots - 1]);
        if (plan->cost[slots - 2] < plan->cost[slots - 1]) {
            plan->cost[slots - 1] = plan->cost[slots - 2];
            plan->left_slots[slots - 1] = 0;
        }
    }
    return is_leaf;
}

/* How many of up to `slots` slots the plan fills. */
PT_KERNEL_FN uint32_t pt_collapse_slots_used(const pt_collapse_plan *plan, uint32_t slots) {
    while (slots > 1 && !plan->left_slots[slots - 1])
        slots--;
    return slots;
}

/* How far an offset from a node's centre leads towards the corner that a slot's bits name. */
PT_KERNEL_FN float pt_slot_fit(pt_vec3 d, int slot) {
    return (slot & 1 ? d.x : -d.x) + (slot & 2 ? d.y : -d.y) + (slot & 4 ? d.z : -d.z);
}

/* Puts each child in the slot whose bits say best on which side of the centre it lies, so that a
 * ray gets a near-to-far order from the signs of its direction alone. `offsets` lead from the
 * node's centre to its children's, and are zero for children whose order does not matter. */
PT_KERNEL_FN void pt_collapse_assign_slots(const pt_vec3 offsets[PT_BVH_WIDTH],
                                           uint32_t child_in[PT_BVH_WIDTH]) {
    for (uint32_t slot = 0; slot < PT_BVH_WIDTH; slot++)
        child_in[slot] = slot;
    bool improved = true;
    for (int pass = 0; improved && pass < 2 * PT_BVH_WIDTH; pass++) {
        improved = false;
        for (int a = 0; a < PT_BVH_WIDTH; a++) {
            for (int b = a + 1; b < PT_BVH_WIDTH; b++) {
                uint32_t first = child_in[a], second = child_in[b];
                if (pt_slot_fit(offsets[first], b) + pt_slot_fit(offsets[second], a) >
                    pt_slot_fit(offsets[first], a) + pt_slot_fit(offsets[second], b)) {
                    child_in[a] = second;
                    child_in[b] = first;
                    improved = true;
                }
            }
        }
    }
}
