/* New boxes for a tree whose primitives have moved. */
#include "gpu/accel/binary.h"

#include "base/memory.h"
#include "base/parallel.h"

#include <stdlib.h>

typedef struct {
    pt_node *nodes;
    const pt_box *primitive_boxes;
    pt_box *node_boxes;
} refit;

/* Gives each slot's box, and returns the node's. */
static pt_box measure_slots(const refit *r, const pt_node *node, pt_branch branches[PT_WIDTH],
                            const pt_branch *slots[PT_WIDTH]) {
    uint32_t child = node->first_child, primitive = node->first_primitive;
    pt_box whole = pt_empty_box();
    for (int slot = 0; slot < PT_WIDTH; slot++) {
        uint32_t contents = node->contents >> 4 * slot & 0xfu;
        pt_box box = contents & 8u ? r->node_boxes[child++] : pt_empty_box();
        for (uint32_t i = pt_count_bits(contents & 7u); i > 0; i--)
            box = pt_box_union(box, r->primitive_boxes[primitive++]);
        branches[slot].box = box;
        slots[slot] = contents ? &branches[slot] : NULL;
        whole = pt_box_union(whole, box);
    }
    return whole;
}

static void quantize_nodes(void *context, size_t begin, size_t end) {
    const refit *r = context;
    for (pt_node *node = r->nodes + begin; node < r->nodes + end; node++) {
        pt_branch branches[PT_WIDTH];
        const pt_branch *slots[PT_WIDTH];
        measure_slots(r, node, branches, slots);
        memset(node->planes, 0, sizeof node->planes);
        if (node->contents)
            pt_quantize_node(node, slots);
    }
}

bool pt_bvh_refit(pt_node *nodes, size_t node_count, const pt_box *boxes, pt_box *whole,
                  pt_error *err) {
    refit r = {nodes, boxes, pt_alloc(node_count, sizeof(pt_box), err)};
    if (!r.node_boxes)
        return false;
    pt_branch branches[PT_WIDTH];
    const pt_branch *slots[PT_WIDTH];
    for (size_t i = node_count; i-- > 0;)
        r.node_boxes[i] = measure_slots(&r, &nodes[i], branches, slots);
    pt_parallel_for(node_count, 2048, quantize_nodes, &r);
    *whole = r.node_boxes[0];
    free(r.node_boxes);
    return true;
}

pt_node pt_bvh_join(pt_bvh *second, uint32_t node_count, uint32_t primitive_count, pt_box first_box,
                    pt_box second_box) {
    for (uint32_t i = 0; i < PT_ITEM_COUNT(second->nodes, pt_node); i++) {
        PT_ITEMS(second->nodes, pt_node)[i].first_child += node_count + 1;
        PT_ITEMS(second->nodes, pt_node)[i].first_primitive += primitive_count;
    }
    pt_node root = {.first_child = node_count, .contents = 0x88};
    pt_quantize_node(&root, (const pt_branch *const[PT_WIDTH]){&(pt_branch){.box = first_box},
                                                               &(pt_branch){.box = second_box}});
    return root;
}
