/* From the binary tree to the eight-wide one with the least SAH cost. */
#include "gpu/accel/binary.h"

#include "base/memory.h"
#include "base/parallel.h"

/* Testing a primitive, against visiting a node. */
#define PRIMITIVE_COST 0.5f

static float leaf_cost(const pt_branch *branch) {
    return pt_box_half_area(branch->box) * PRIMITIVE_COST * (float)branch->primitive_count;
}

static float cost_in(const pt_branch *branch, int slots) {
    return branch->is_fork ? ((const pt_fork *)branch)->cost[slots - 1] : leaf_cost(branch);
}

/* Appends what takes the place of `branch` when it has up to `slots` slots. */
static void gather(const pt_branch *branch, int slots, const pt_branch **out, int *count) {
    const pt_fork *fork = (const pt_fork *)branch;
    while (branch->is_fork && slots > 1 && !fork->left_slots[slots - 1])
        slots--;
    if (!branch->is_fork || slots == 1) {
        out[(*count)++] = branch;
        return;
    }
    gather(fork->children[0], fork->left_slots[slots - 1], out, count);
    gather(fork->children[1], slots - fork->left_slots[slots - 1], out, count);
}

static void merge_primitives(pt_branch *merged, const pt_branch *first, const pt_branch *second) {
    if (!first->primitive_count || !second->primitive_count || first->is_costly ||
        second->is_costly)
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

/* The cheapest way to share `slots` slots between a fork's children. */
static float best_share(pt_fork *fork, int slots) {
    float best = 0.0f;
    for (int left = 1; left < slots; left++) {
        float cost = cost_in(fork->children[0], left) + cost_in(fork->children[1], slots - left);
        if (left == 1 || cost < best) {
            best = cost;
            fork->left_slots[slots - 1] = (uint8_t)left;
        }
    }
    return best;
}

void pt_plan_fork(pt_fork *fork, const pt_branch *first, const pt_branch *second) {
    *fork = (pt_fork){.branch = {.box = pt_box_union(first->box, second->box), .is_fork = true},
                      .children = {first, second}};
    pt_branch *branch = &fork->branch;
    merge_primitives(branch, first, second);
    float node_cost = pt_box_half_area(branch->box) + best_share(fork, PT_WIDTH);
    branch->is_leaf = branch->primitive_count && leaf_cost(branch) <= node_cost;
    fork->cost[0] = branch->is_leaf ? leaf_cost(branch) : node_cost;
    for (int slots = 2; slots < PT_WIDTH; slots++) {
        fork->cost[slots - 1] = best_share(fork, slots);
        if (fork->cost[slots - 2] < fork->cost[slots - 1]) {
            fork->cost[slots - 1] = fork->cost[slots - 2];
            fork->left_slots[slots - 1] = 0;
        }
    }

    const pt_branch *children[PT_WIDTH];
    int count = 0;
    gather(branch, PT_WIDTH, children, &count);
    for (int i = 0; i < count; i++) {
        const pt_fork *child = (const pt_fork *)children[i];
        fork->wide_nodes += children[i]->is_leaf ? 0 : 1 + child->wide_nodes;
        fork->wide_primitives +=
            children[i]->is_leaf ? children[i]->primitive_count : child->wide_primitives;
    }
}

/* Puts each child in the slot whose bits say best on which side of the centre it lies, so that a
 * ray gets a near-to-far order from the signs of its direction alone. */
static void assign_slots(const pt_branch *parent, const pt_branch *slots[PT_WIDTH]) {
    const pt_branch *children[PT_WIDTH];
    int count = 0;
    gather(parent, PT_WIDTH, children, &count);
    float fit[PT_WIDTH][PT_WIDTH] = {{0}};
    for (int child = 0; child < count; child++) {
        pt_vec3 d = pt_sub(pt_box_center(children[child]->box), pt_box_center(parent->box));
        /* A node's leaves are all tested before its inner children, whatever their slots. */
        for (int slot = 0; slot < PT_WIDTH && !children[child]->is_leaf; slot++)
            fit[child][slot] =
                (slot & 1 ? d.x : -d.x) + (slot & 2 ? d.y : -d.y) + (slot & 4 ? d.z : -d.z);
    }
    int child_in[PT_WIDTH] = {0, 1, 2, 3, 4, 5, 6, 7};
    bool improved = true;
    for (int pass = 0; improved && pass < 2 * PT_WIDTH; pass++) {
        improved = false;
        for (int a = 0; a < PT_WIDTH; a++) {
            for (int b = a + 1; b < PT_WIDTH; b++) {
                int first = child_in[a], second = child_in[b];
                if (fit[first][b] + fit[second][a] > fit[first][a] + fit[second][b]) {
                    child_in[a] = second;
                    child_in[b] = first;
                    improved = true;
                }
            }
        }
    }
    for (int slot = 0; slot < PT_WIDTH; slot++)
        slots[slot] = child_in[slot] < count ? children[child_in[slot]] : NULL;
}

/* A wide node to write, and where all that is below it goes. */
typedef struct {
    const pt_branch *branch;
    uint32_t node, first_child, first_primitive, depth;
} subtree;

typedef struct {
    pt_node *nodes;
    pt_primitive *primitives;
    const pt_primitive *source;
    pt_buffer postponed; /* Subtrees for the threads. */
    atomic_bool too_deep;
} collapse;

enum { NODES_FOR_ONE_THREAD = 4096 };

static void write_subtree(collapse *c, subtree tree, bool may_postpone) {
    const pt_branch *slots[PT_WIDTH];
    assign_slots(tree.branch, slots);
    pt_node *node = &c->nodes[tree.node];
    *node = (pt_node){.first_child = tree.first_child, .first_primitive = tree.first_primitive};
    pt_quantize_node(node, slots);
    subtree next = {NULL, tree.first_child, tree.first_child, tree.first_primitive, tree.depth + 1};
    for (int slot = 0; slot < PT_WIDTH; slot++) {
        const pt_branch *child = slots[slot];
        if (!child)
            continue;
        node->contents |= (child->is_leaf ? (1u << child->primitive_count) - 1 : 8u) << 4 * slot;
        next.first_child += !child->is_leaf;
        for (int i = 0; child->is_leaf && i < child->primitive_count; i++)
            c->primitives[next.first_primitive++] = c->source[child->primitives[i]];
    }
    if (tree.depth > PT_MAX_DEPTH)
        c->too_deep = true;
    for (int slot = 0; slot < PT_WIDTH; slot++) {
        if (!slots[slot] || slots[slot]->is_leaf)
            continue;
        const pt_fork *child = (const pt_fork *)(next.branch = slots[slot]);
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

bool pt_collapse(pt_bvh *bvh, const pt_branch *top, const pt_primitive *primitives, pt_error *err) {
    const pt_fork *fork = top && top->is_fork ? (const pt_fork *)top : NULL;
    size_t node_count = 1 + (fork ? (size_t)fork->wide_nodes : 0);
    size_t primitive_count = fork ? fork->wide_primitives : top != NULL;
    if (primitive_count >= PT_NONE)
        return pt_fail(err, PT_E_LIMIT, "the scene has more primitives than 32 bits can number");
    pt_node *nodes = pt_buffer_extend(&bvh->nodes, node_count * sizeof(pt_node));
    void *leaves = pt_buffer_extend(&bvh->primitives, primitive_count * sizeof(pt_primitive));
    if (!pt_buffer_check(&bvh->nodes, err) || !pt_buffer_check(&bvh->primitives, err))
        return false;
    if (!top) {
        *nodes = (pt_node){0};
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
    return complete && (!c.too_deep ||
                        pt_fail(err, PT_E_LIMIT, "the geometry nests more than %d BVH levels deep",
                                PT_MAX_DEPTH));
}
