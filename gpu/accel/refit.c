/* Refitting on the host: new boxes for a tree whose primitives have moved. */
#include "gpu/accel/bvh.h"

#include "base/parallel.h"

#include <stdlib.h>

typedef struct {
    pt_node *nodes;
    const pt_box *primitive_boxes;
    pt_box *node_boxes;
} refit;

/* Gives each slot's box, and returns the node's. */
static pt_box measure_slots(const refit *r, const pt_node *node, pt_box slots[PT_BVH_WIDTH]) {
    uint32_t child = node->first_child, primitive = node->first_primitive;
    pt_box whole = pt_empty_box();
    for (int slot = 0; slot < PT_BVH_WIDTH; slot++) {
        uint32_t contents = pt_slot_contents(node, slot);
        slots[slot] = contents & 8u ? r->node_boxes[child++] : pt_empty_box();
        for (uint32_t i = pt_count_bits(contents & 7u); i > 0; i--)
            slots[slot] = pt_box_union(slots[slot], r->primitive_boxes[primitive++]);
        whole = pt_box_union(whole, slots[slot]);
    }
    return whole;
}

static void quantize_nodes(void *context, size_t begin, size_t end) {
    const refit *r = context;
    for (pt_node *node = r->nodes + begin; node < r->nodes + end; node++) {
        pt_box slots[PT_BVH_WIDTH];
        measure_slots(r, node, slots);
        pt_node_quantize(node, slots);
    }
}

bool pt_bvh_refit(pt_node *nodes, size_t node_count, const pt_box *boxes, pt_bvh_extent *extent,
                  pt_error *err) {
    refit r = {.nodes = nodes,
               .primitive_boxes = boxes,
               .node_boxes = pt_alloc(node_count, sizeof(pt_box), err)};
    if (!r.node_boxes)
        return false;
    *extent = (pt_bvh_extent){0};
    for (size_t i = node_count; i-- > 0;) {
        pt_box slots[PT_BVH_WIDTH];
        extent->box = r.node_boxes[i] = measure_slots(&r, &nodes[i], slots);
        if (i && !pt_box_is_empty(extent->box))
            extent->inner_area += pt_box_half_area(extent->box);
    }
    pt_parallel_for(node_count, 2048, quantize_nodes, &r);
    free(r.node_boxes);
    return true;
}
