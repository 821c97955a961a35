/* From the binary tree to the eight-wide one with the least SAH cost. */
#include "gpu/accel/binary.h"

#include "base/memory.h"
#include "base/parallel.h"

/* The cost of testing a primitive, where visiting a node costs 1. */
#define PRIMITIVE_COST 0.5f

static float leaf_cost(const pt_binary_subtree *branch) {
    return pt_box_half_area(branch->box) * PRIMITIVE_COST * (float)branch->primitive_count;
}

static float cost_in(const pt_binary_subtree *branch, int slots) {
    return branch->is_inner ? ((const pt_binary_node *)branch)->cost[slots - 1] : leaf_cost(branch);
}

/* Appends what takes the place of `branch` when it has up to `slots` slots. */
static void gather(const pt_binary_subtree *branch, int slots, const pt_binary_subtree **out,
                   int *count) {
    const pt_binary_node *inner = (const pt_binary_node *)branch;
    while (branch->is_inner && slots > 1 && !inner->left_slots[slots - 1])
        slots--;
    if (!branch->is_inner || slots == 1) {
        out[(*count)++] = branch;
        return;
    }
    gather(inner->children[0], inner->left_slots[slots - 1], out, count);
    gather(inner->children[1], slots - inner->left_slots[slots - 1], out, count);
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

/* The cheapest way to share `slots` slots between an inner node's children. */
static float best_share(pt_binary_node *inner, int slots) {
    float best = 0.0f;
    for (int left = 1; left < slots; left++) {
        float cost = cost_in(inner->children[0], left) + cost_in(inner->children[1], slots - left);
        if (left == 1 || cost < best) {
            best = cost;
            inner->left_slots[slots - 1] = (uint8_t)left;
        }
    }
    return best;
}

void pt_plan_collapse(pt_binary_node *inner, const pt_binary_subtree *first,
                      const pt_binary_subtree *second) {
    *inner =
        (pt_binary_node){.branch = {.box = pt_box_union(first->box, second->box), .is_inner = true},
                         .children = {first, second}};
    pt_binary_subtree *branch = &inner->branch;
    merge_primitives(branch, first, second);
    float node_cost = pt_box_half_area(branch->box) + best_share(inner, PT_BVH_WIDTH);
    branch->is_leaf = branch->primitive_count && leaf_cost(branch) <= node_cost;
    inner->cost[0] = branch->is_leaf ? leaf_cost(branch) : node_cost;
    for (int slots = 2; slots < PT_BVH_WIDTH; slots++) {
        inner->cost[slots - 1] = best_share(inner, slots);
        if (inner->cost[slots - 2] < inner->cost[slots - 1]) {
            inner->cost[slots - 1] = inner->cost[slots - 2];
            inner->left_slots[slots - 1] = 0;
        }
    }

    const pt_binary_subtree *children[PT_BVH_WIDTH];
    int count = 0;
    gather(branch, PT_BVH_WIDTH, children, &count);
    for (int i = 0; i < count; i++) {
        const pt_binary_node *child = (const pt_binary_node *)children[i];
        inner->wide_nodes += children[i]->is_leaf ? 0 : 1 + child->wide_nodes;
        inner->wide_primitives +=
            children[i]->is_leaf ? children[i]->primitive_count : child->wide_primitives;
    }
}

/* Puts each child in the slot whose bits say best on which side of the centre it lies, so that a
 * ray gets a near-to-far order from the signs of its direction alone. */
static void assign_slots(const pt_binary_subtree *parent,
                         const pt_binary_subtree *slots[PT_BVH_WIDTH]) {
    const pt_binary_subtree *children[PT_BVH_WIDTH];
    int count = 0;
    gather(parent, PT_BVH_WIDTH, children, &count);
    float fit[PT_BVH_WIDTH][PT_BVH_WIDTH] = {{0}};
    for (int child = 0; child < count; child++) {
        pt_vec3 d = pt_sub(pt_box_center(children[child]->box), pt_box_center(parent->box));
        /* A node's leaves are all tested before its inner children, whatever their slots. But in
         * the top of a dynamic BLAS, the leaves that are boxes become inner children. */
        bool is_ordered = !children[child]->is_leaf || children[child]->is_instance;
        for (int slot = 0; slot < PT_BVH_WIDTH && is_ordered; slot++)
            fit[child][slot] =
                (slot & 1 ? d.x : -d.x) + (slot & 2 ? d.y : -d.y) + (slot & 4 ? d.z : -d.z);
    }
    int child_in[PT_BVH_WIDTH] = {0, 1, 2, 3, 4, 5, 6, 7};
    bool improved = true;
    for (int pass = 0; improved && pass < 2 * PT_BVH_WIDTH; pass++) {
        improved = false;
        for (int a = 0; a < PT_BVH_WIDTH; a++) {
            for (int b = a + 1; b < PT_BVH_WIDTH; b++) {
                int first = child_in[a], second = child_in[b];
                if (fit[first][b] + fit[second][a] > fit[first][a] + fit[second][b]) {
                    child_in[a] = second;
                    child_in[b] = first;
                    improved = true;
                }
            }
        }
    }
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
    return complete && (bvh->depth <= PT_BVH_MAX_DEPTH ||
                        pt_fail(err, PT_E_LIMIT, "the geometry nests more than %d BVH levels deep",
                                PT_BVH_MAX_DEPTH));
}
