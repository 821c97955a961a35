/* The BLAS of an edited scene. In a pool it has three kinds of block: a pruned copy of the static
 * BLAS, the subtrees that one edit refitted, and a top over all their roots.
 *
 * Subtrees are in world space, like the static BLAS, and not instances with a transform. So a ray
 * meets a moved triangle with exactly the arithmetic of a fresh load, and the scene keeps the
 * faster kernels that have no instancing. */
#include "gpu/accel/pool.h"

#include "gpu/device_state.h"

#include <stdlib.h>

/* A pool has room for this many versions of the subtrees: the one that is being made, the one
 * before it, and older ones that are still rendering or waiting to be freed. The first pool of a
 * scene has room for one, as the variants of a sweep are never edited again. */
enum { FIRST_VERSIONS = 1, USUAL_VERSIONS = 3, MOST_VERSIONS = 4 };

typedef struct {
    pt_node root;
    pt_subtree_info info;
    pt_pool_block *block;
    uint32_t depth;
} subtree;

struct pt_dynamic_blas {
    const pt_blas *base;
    uint8_t *alive;
    pt_pool_block *base_block, *top_block;
    pt_node base_root;
    subtree *subtrees;
    uint32_t subtree_count, submesh_count, versions;
    pt_top_level top;
    pt_arena arena;
};

typedef struct {
    pt_device *device;
    const pt_dynamic_params *params;
    pt_dynamic_blas *blas;
    bool shares_pool;     /* With the last. Otherwise every subtree is refitted. */
    pt_pool_block *block; /* For the subtrees that are refitted. */
    pt_arena scratch;
} update;

static bool is_shared(const update *u, uint32_t number) {
    return u->shares_pool && u->params->subtrees[number].previous != PT_NONE;
}

static void add_size(pt_pool_size *size, const pt_topology *topology) {
    size->of[PT_POOL_NODES] += topology->node_count;
    size->of[PT_POOL_PRIMITIVES] += topology->primitive_count;
    size->of[PT_POOL_SUBMESHES] += topology->shape_count;
}

static pt_pool_size size_to_refit(const update *u) {
    pt_pool_size size = {0};
    for (uint32_t i = 0; i < u->params->subtree_count; i++)
        if (!is_shared(u, i))
            add_size(&size, u->params->subtrees[i].topology);
    return size;
}

/* A top has a copy of each root, the base's too, and no more nodes above those than there are
 * roots. */
static pt_pool_size size_of_top(const update *u) {
    return (pt_pool_size){.of[PT_POOL_NODES] = 2 * ((uint64_t)u->params->subtree_count + 1)};
}

static bool reserve_blocks(update *u, pt_error *err) {
    pt_dynamic_blas *blas = u->blas;
    u->block = pt_pool_reserve(blas->base_block, size_to_refit(u), err);
    blas->top_block = u->block ? pt_pool_reserve(blas->base_block, size_of_top(u), err) : NULL;
    return blas->top_block != NULL;
}

static bool start_pool(update *u, pt_error *err) {
    pt_dynamic_blas *blas = u->blas;
    const pt_blas *base = blas->base;
    pt_pool_size first = {0}, subtrees = size_to_refit(u), top = size_of_top(u), capacity;
    if (base)
        first = (pt_pool_size){{[PT_POOL_NODES] = base->node_count,
                                [PT_POOL_PRIMITIVES] = base->primitive_count,
                                [PT_POOL_SUBMESHES] = base->shape_count}};
    for (int i = 0; i < PT_POOL_DIMENSIONS; i++)
        capacity.of[i] = first.of[i] + blas->versions * (subtrees.of[i] + top.of[i]);
    blas->base_block = pt_pool_create(u->device, capacity, first, err);
    if (!blas->base_block || !reserve_blocks(u, err))
        return false;
    return !base || pt_prune_on_device(u->device, base, blas->alive, u->block->nodes,
                                       u->block->primitives, &blas->base_root, err);
}

/* Takes room in the last version's pool if that has the same base, and else in a new pool. */
static bool find_room(update *u, pt_error *err) {
    pt_dynamic_blas *blas = u->blas;
    const pt_dynamic_blas *last = u->params->last;
    blas->versions = last ? last->versions : FIRST_VERSIONS;
    u->shares_pool =
        last && last->base == blas->base &&
        (!blas->base || memcmp(last->alive, blas->alive, blas->base->shape_count) == 0);
    if (u->shares_pool) {
        blas->base_block = pt_pool_block_retain(last->base_block);
        blas->base_root = last->base_root;
        if (reserve_blocks(u, err))
            return true;
        if (err->kind != PT_E_CONFLICT)
            return false;
        pt_pool_block_release(u->block);
        pt_pool_block_release(blas->base_block);
        u->block = blas->base_block = NULL;
        u->shares_pool = false;
        blas->versions = PT_CLAMP(blas->versions + 1, USUAL_VERSIONS, MOST_VERSIONS);
    }
    return start_pool(u, err);
}

static void adopt_result(subtree *s, const pt_subtree_params *params,
                         const pt_refit_result *result) {
    const pt_refit_sums *sums = &result->sums;
    const pt_topology *topology = params->topology;
    s->root = result->root;
    s->depth = topology->depth;
    s->info.was_refitted = true;
    s->info.totals = (pt_primitive_totals){.box = sums->box,
                                           .sound = topology->primitive_count - sums->degenerate -
                                                    sums->not_finite,
                                           .degenerate = sums->degenerate,
                                           .not_finite = sums->not_finite};
    /* The kernel's box of a sphere has a margin. */
    if (params->shapes->is_sphere && !params->shapes->is_points && s->info.totals.sound)
        s->info.totals.box = pt_box_grown(
            pt_box_make(params->shapes->center, params->shapes->center), params->shapes->radius);
    s->info.looseness = sums->leaf_area > 0
                            ? (float)(sums->node_area / (sums->leaf_area * topology->built_cost))
                            : 0;
}

static bool place_subtrees(update *u, pt_error *err) {
    const pt_dynamic_params *params = u->params;
    pt_dynamic_blas *blas = u->blas;
    pt_refit_task *tasks = pt_arena_alloc(&u->scratch, params->subtree_count, sizeof *tasks, err);
    pt_refit_result *results =
        pt_arena_alloc(&u->scratch, params->subtree_count, sizeof *results, err);
    if (!tasks || !results)
        return false;
    uint32_t count = 0;
    pt_pool_size next = u->block->first;
    blas->submesh_count = blas->base ? blas->base->shape_count : 0;
    for (uint32_t i = 0; i < params->subtree_count; i++) {
        const pt_subtree_params *given = &params->subtrees[i];
        subtree *s = &blas->subtrees[i];
        if (is_shared(u, i)) {
            *s = params->last->subtrees[given->previous];
            s->info.was_refitted = false;
        } else {
            s->block = u->block;
            s->info.first_submesh = (uint32_t)next.of[PT_POOL_SUBMESHES];
            tasks[count++] =
                (pt_refit_task){.params = given,
                                .place = {.first_node = (uint32_t)next.of[PT_POOL_NODES],
                                          .first_primitive = (uint32_t)next.of[PT_POOL_PRIMITIVES],
                                          .first_submesh = s->info.first_submesh}};
            add_size(&next, given->topology);
        }
        pt_pool_block_retain(s->block);
        blas->subtree_count++;
        blas->submesh_count =
            PT_MAX(blas->submesh_count, s->info.first_submesh + given->topology->shape_count);
    }
    if (!pt_refit_on_device(u->device, tasks, count, u->block->nodes, u->block->primitives, results,
                            err))
        return false;
    for (uint32_t i = 0; i < count; i++)
        adopt_result(&blas->subtrees[tasks[i].params - params->subtrees], tasks[i].params,
                     &results[i]);
    return true;
}

static pt_box alive_bounds(const pt_dynamic_blas *blas) {
    pt_box box = pt_empty_box();
    for (uint32_t i = 0; blas->base && i < blas->base->shape_count; i++)
        if (blas->alive[i])
            box = pt_box_union(box, blas->base->shape_totals[i].box);
    return box;
}

/* Builds or refits a tree over the subtrees' boxes. The base is the box after the last subtree. */
static bool fit_top(update *u, pt_error *err) {
    pt_dynamic_blas *blas = u->blas;
    pt_primitive *boxes =
        pt_arena_alloc(&blas->arena, (size_t)blas->subtree_count + 1, sizeof *boxes, err);
    if (!boxes)
        return false;
    uint32_t count = 0, depth = blas->base ? blas->base->depth : 0;
    for (uint32_t i = 0; i <= blas->subtree_count; i++) {
        bool is_base = i == blas->subtree_count;
        pt_box box = is_base ? alive_bounds(blas) : blas->subtrees[i].info.totals.box;
        if (!pt_box_is_empty(box))
            boxes[count++] = pt_box_primitive(pt_box_padded(box), i);
        depth = PT_MAX(depth, is_base ? 0 : blas->subtrees[i].depth);
    }
    const pt_dynamic_blas *last = u->params->last;
    if (!pt_top_level_update(&blas->top, last ? &last->top : NULL, boxes, count, false,
                             &blas->arena, u->params->cancelled, err))
        return false;
    return blas->top.depth + depth <= PT_BVH_MAX_DEPTH || pt_too_deep(err);
}

/* Writes the top to its block, with a copy of a subtree's root in place of each leaf. A node's
 * children must be consecutive, so the nodes are laid out anew, breadth first. */
static bool upload_top(update *u, pt_error *err) {
    const pt_dynamic_blas *blas = u->blas;
    const pt_top_level *top = &blas->top;
    uint32_t total = top->node_count + top->leaf_count, count = 1;
    uint32_t first = (uint32_t)blas->top_block->first.of[PT_POOL_NODES];
    pt_node *nodes = pt_arena_alloc(&u->scratch, total, sizeof *nodes, err);
    bool *is_copied_root = pt_arena_alloc(&u->scratch, total, sizeof(bool), err);
    if (!nodes || !is_copied_root)
        return false;
    assert(total <= blas->top_block->size.of[PT_POOL_NODES]);
    nodes[0] = top->nodes[0];
    for (uint32_t i = 0; i < count; i++) {
        if (is_copied_root[i])
            continue;
        const pt_node was = nodes[i];
        uint32_t child = was.first_child, leaf = was.first_primitive;
        nodes[i].first_child = first + count;
        nodes[i].first_primitive = nodes[i].contents = 0;
        for (int slot = 0; slot < PT_BVH_WIDTH; slot++) {
            uint32_t contents = pt_slot_contents(&was, slot);
            if (!contents)
                continue;
            nodes[i].contents |= 8u << 4 * slot;
            is_copied_root[count] = contents != 8u;
            if (contents == 8u) {
                nodes[count++] = top->nodes[child++];
                continue;
            }
            uint32_t number = top->leaves[leaf++].rows[PT_WORD_INDEX].word;
            nodes[count++] =
                number == blas->subtree_count ? blas->base_root : blas->subtrees[number].root;
        }
    }
    pt_backend *backend = u->device->backend;
    return backend->calls->copy(backend, blas->top_block->nodes + first, nodes,
                                total * sizeof *nodes, err);
}

static bool make(update *u, pt_error *err) {
    pt_dynamic_blas *blas = u->blas;
    size_t shape_count = blas->base ? blas->base->shape_count : 0;
    blas->alive = pt_arena_alloc(&blas->arena, shape_count, 1, err);
    blas->subtrees =
        pt_arena_alloc(&blas->arena, u->params->subtree_count, sizeof *blas->subtrees, err);
    if (!blas->alive || !blas->subtrees)
        return false;
    if (shape_count)
        memcpy(blas->alive, u->params->alive, shape_count);
    if (!find_room(u, err) || !place_subtrees(u, err))
        return false;
    return fit_top(u, err) && upload_top(u, err);
}

pt_dynamic_blas *pt_dynamic_blas_create(pt_device *device, const pt_dynamic_params *params,
                                        pt_error *err) {
    update u = {.device = device, .params = params, .blas = pt_alloc(1, sizeof *u.blas, err)};
    if (!u.blas)
        return NULL;
    u.blas->base = params->base;
    bool done = make(&u, err);
    pt_pool_block_release(u.block);
    pt_arena_free(&u.scratch);
    if (done)
        return u.blas;
    pt_dynamic_blas_destroy(u.blas);
    return NULL;
}

void pt_dynamic_blas_destroy(pt_dynamic_blas *blas) {
    if (!blas)
        return;
    for (uint32_t i = 0; i < blas->subtree_count; i++)
        pt_pool_block_release(blas->subtrees[i].block);
    pt_pool_block_release(blas->top_block);
    pt_pool_block_release(blas->base_block);
    pt_arena_free(&blas->arena);
    free(blas);
}

pt_kernel_bvh pt_dynamic_blas_kernel(const pt_dynamic_blas *blas) {
    const pt_pool_block *top = blas->top_block;
    return (pt_kernel_bvh){.nodes = top->nodes,
                           .primitives = top->primitives,
                           .root = (uint32_t)top->first.of[PT_POOL_NODES]};
}

uint32_t pt_dynamic_blas_submesh_count(const pt_dynamic_blas *blas) {
    return blas->submesh_count;
}

const pt_subtree_info *pt_dynamic_blas_subtree(const pt_dynamic_blas *blas, uint32_t number) {
    return &blas->subtrees[number].info;
}

uint64_t pt_dynamic_blas_device_bytes(const pt_dynamic_blas *blas) {
    return pt_pool_device_bytes(blas->top_block);
}
