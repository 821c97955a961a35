/* Refit topologies, and the BLAS of a deforming mesh, which is fitted to one on the host. */
#include "gpu/accel/bvh.h"

#include "base/parallel.h"
#include "gpu/device_state.h"

/* The host builds a topology of up to this many primitives. A card would save only milliseconds,
 * and each of its hundred or more launches may have to wait for rendering. */
enum { MOST_PRIMITIVES_ON_HOST = 1 << 16 };

/* Sorts the nodes by their height above the leaves, by counting. The device refits a height at a
 * time, since a node needs its children's boxes. */
static bool sort_by_height(pt_topology *topology, pt_arena *scratch, uint32_t *order,
                           pt_error *err) {
    uint8_t *heights = pt_arena_alloc(scratch, topology->node_count, 1, err);
    if (!heights)
        return false;
    uint32_t next[PT_COUNT(topology->height_starts)] = {0};
    for (size_t i = topology->node_count; i-- > 0;) {
        const pt_node *node = &topology->nodes[i];
        for (uint32_t k = 0; k < pt_count_bits(node->contents & PT_NODE_BITS); k++)
            heights[i] = (uint8_t)PT_MAX(heights[i], heights[node->first_child + k] + 1);
        next[heights[i] + 1]++;
    }
    for (size_t height = 1; height < PT_COUNT(next); height++)
        next[height] += next[height - 1];
    memcpy(topology->height_starts, next, sizeof next);
    for (uint32_t i = 0; i < topology->node_count; i++)
        order[next[heights[i]]++] = i;
    return true;
}

static bool measure_cost(pt_topology *topology, pt_bvh *bvh, pt_arena *scratch, pt_error *err) {
    pt_box *boxes = pt_arena_alloc(scratch, topology->primitive_count, sizeof *boxes, err);
    if (!boxes)
        return false;
    double leaf_area = 0;
    for (uint32_t i = 0; i < topology->primitive_count; i++) {
        boxes[i] = pt_primitive_box(&PT_ITEMS(bvh->primitives, pt_primitive)[i]);
        leaf_area += pt_box_half_area(boxes[i]);
    }
    pt_bvh_extent extent;
    if (!pt_bvh_refit(PT_ITEMS(bvh->nodes, pt_node), topology->node_count, boxes, &extent, err))
        return false;
    if (leaf_area > 0)
        topology->built_cost = (extent.inner_area + pt_box_half_area(extent.box)) / leaf_area;
    return true;
}

static bool build_and_upload(pt_topology *topology, const pt_accel_memory *memory,
                             const pt_shape *shapes, pt_arena *scratch, pt_bvh *bvh,
                             pt_error *err) {
    pt_flatten_params params = {
        .shapes = shapes, .shape_count = topology->shape_count, .keep_unsound = true};
    pt_primitive_list list;
    if (!pt_flatten(&params, scratch, &list, err) ||
        !pt_bvh_build(bvh, list.primitives, list.count, false, memory->cancelled, err))
        return false;
    topology->node_count = PT_ITEM_COUNT(bvh->nodes, pt_node);
    topology->primitive_count = PT_ITEM_COUNT(bvh->primitives, pt_primitive);
    topology->depth = bvh->depth;
    /* One block, as each upload waits for the device. */
    size_t leaf_bytes = topology->primitive_count * sizeof(pt_leaf),
           bytes = bvh->nodes.size + leaf_bytes + topology->node_count * sizeof(uint32_t);
    char *block = pt_arena_alloc(memory->host, bytes, 1, err);
    if (!block)
        return false;
    topology->nodes = memcpy(block, bvh->nodes.data, bvh->nodes.size);
    pt_leaf *leaves = (pt_leaf *)(block + bvh->nodes.size);
    topology->leaves = leaves;
    for (uint32_t i = 0; i < topology->primitive_count; i++) {
        const pt_row *rows = PT_ITEMS(bvh->primitives, pt_primitive)[i].rows;
        leaves[i] =
            (pt_leaf){.shape = rows[PT_WORD_SUBMESH].word, .index = rows[PT_WORD_INDEX].word};
    }
    if (!sort_by_height(topology, scratch, (uint32_t *)(leaves + topology->primitive_count), err) ||
        !measure_cost(topology, bvh, scratch, err))
        return false;
    const char *resident = pt_upload(memory->device, block, bytes, err);
    if (!resident)
        return false;
    topology->resident =
        (pt_refit_subtree){.nodes = (const pt_node *)resident,
                           .leaves = (const pt_leaf *)(resident + bvh->nodes.size),
                           .order = (const uint32_t *)(resident + bvh->nodes.size + leaf_bytes)};
    return true;
}

static bool build_on_host(pt_topology *topology, const pt_accel_memory *memory,
                          const pt_shape *shapes, pt_error *err) {
    pt_arena scratch = {0};
    pt_bvh bvh = {0};
    bool done = build_and_upload(topology, memory, shapes, &scratch, &bvh, err);
    pt_bvh_free(&bvh);
    pt_arena_free(&scratch);
    return done;
}

static bool build_on_device(pt_topology *topology, const pt_accel_memory *memory,
                            const pt_shape *shapes, pt_error *err) {
    pt_device_build_params params = {.memory = memory,
                                     .shapes = shapes,
                                     .shape_count = topology->shape_count,
                                     .is_topology = true};
    pt_device_bvh bvh;
    if (!pt_bvh_build_on_device(&bvh, &params, err))
        return false;
    topology->resident =
        (pt_refit_subtree){.nodes = bvh.nodes, .leaves = bvh.leaves, .order = bvh.order};
    topology->node_count = bvh.node_count;
    topology->primitive_count = bvh.primitive_count;
    topology->depth = bvh.depth;
    topology->built_cost = bvh.cost;
    /* Levels serve as heights, since they too put children before their parents. */
    for (uint32_t height = 0; height + 1 < PT_COUNT(topology->height_starts); height++)
        topology->height_starts[height + 1] =
            topology->height_starts[height] +
            (height < bvh.depth ? bvh.level_sizes[bvh.depth - 1 - height] : 0);
    return true;
}

static const void *download(const pt_accel_memory *memory, const void *resident, size_t bytes,
                            pt_error *err) {
    pt_backend *backend = memory->device->device->backend;
    void *array = pt_arena_alloc(memory->host, bytes, 1, err);
    return array && backend->calls->copy(backend, array, resident, bytes, err) ? array : NULL;
}

static bool copy_to_host(pt_topology *topology, const pt_accel_memory *memory, pt_error *err) {
    topology->nodes =
        download(memory, topology->resident.nodes, topology->node_count * sizeof(pt_node), err);
    if (!topology->nodes)
        return false;
    topology->leaves = download(memory, topology->resident.leaves,
                                topology->primitive_count * sizeof(pt_leaf), err);
    return topology->leaves != NULL;
}

const pt_topology *pt_topology_build(const pt_accel_memory *memory, const pt_shape *shapes,
                                     uint32_t count, bool for_host, pt_error *err) {
    pt_topology *topology = pt_arena_alloc(memory->host, 1, sizeof *topology, err);
    if (!topology)
        return NULL;
    topology->shape_count = count;
    if (pt_builds_on_device(memory->device->device, shapes, count, MOST_PRIMITIVES_ON_HOST)) {
        if (build_on_device(topology, memory, shapes, err))
            return !for_host || copy_to_host(topology, memory, err) ? topology : NULL;
        if (!pt_host_may_build_instead(memory, err))
            return NULL;
    }
    return build_on_host(topology, memory, shapes, err) ? topology : NULL;
}

typedef struct {
    const pt_topology *topology;
    pt_primitive_list lists[PT_MAX_MOTION_STEPS];
    uint32_t step_count;
    size_t *shape_starts; /* Where each shape's primitives begin in a list. */
    pt_primitive *leaves; /* For each motion step in turn. */
    pt_box *boxes;
} fitting;

static void place_leaves(void *context, size_t begin, size_t end) {
    const fitting *f = context;
    for (size_t i = begin; i < end; i++) {
        pt_leaf leaf = f->topology->leaves[i];
        pt_box box = pt_empty_box();
        for (uint32_t step = 0; step < f->step_count; step++) {
            const pt_primitive *primitive =
                &f->lists[step].primitives[f->shape_starts[leaf.shape] + leaf.index];
            f->leaves[(size_t)step * f->topology->primitive_count + i] = *primitive;
            /* No ray is traced at the step that motion vectors point to. */
            if (step != PT_STEP_NEXT_FRAME)
                box = pt_box_union(box, pt_primitive_box(primitive));
        }
        /* The margin is for the rounding of corners between two motion steps. */
        f->boxes[i] =
            f->step_count > PT_STEP_SHUTTER ? pt_box_grown(box, pt_box_reach(box) * 0x1p-22f) : box;
    }
}

static bool fit(pt_deformed_blas *blas, const pt_accel_memory *memory, fitting *f,
                const pt_shape *shapes, pt_arena *scratch, pt_error *err) {
    const pt_topology *topology = f->topology;
    size_t node_bytes = topology->node_count * sizeof(pt_node),
           leaf_count = (size_t)topology->primitive_count * f->step_count;
    pt_node *nodes = pt_arena_alloc(scratch, node_bytes, 1, err);
    f->leaves = pt_arena_alloc(scratch, leaf_count, sizeof *f->leaves, err);
    f->boxes = pt_arena_alloc(scratch, topology->primitive_count, sizeof *f->boxes, err);
    f->shape_starts = pt_arena_alloc(scratch, topology->shape_count, sizeof(size_t), err);
    if (!nodes || !f->leaves || !f->boxes || !f->shape_starts)
        return false;
    for (uint32_t i = 1; i < topology->shape_count; i++)
        f->shape_starts[i] = f->shape_starts[i - 1] + shapes[i - 1].primitive_count;
    for (uint32_t step = 0; step < f->step_count; step++) {
        pt_flatten_params params = {.shapes = shapes + (size_t)step * topology->shape_count,
                                    .shape_count = topology->shape_count,
                                    .keep_unsound = true};
        if (!pt_flatten(&params, scratch, &f->lists[step], err))
            return false;
    }
    pt_parallel_for(topology->primitive_count, 1 << 13, place_leaves, f);
    pt_bvh_extent extent;
    if (!pt_bvh_refit(memcpy(nodes, topology->nodes, node_bytes), topology->node_count, f->boxes,
                      &extent, err))
        return false;
    blas->box = extent.box;
    blas->totals = f->lists[PT_STEP_NOW].totals;
    blas->kernel.nodes = pt_upload(memory->device, nodes, node_bytes, err);
    blas->kernel.primitives =
        pt_upload(memory->device, f->leaves, leaf_count * sizeof *f->leaves, err);
    blas->kernel.step_stride = f->step_count > 1 ? topology->primitive_count : 0;
    return !memory->device->failed;
}

bool pt_deformed_blas_fit(pt_deformed_blas *blas, const pt_accel_memory *memory,
                          const pt_topology *topology, const pt_shape *shapes, uint32_t step_count,
                          pt_error *err) {
    pt_arena scratch = {0};
    fitting f = {.topology = topology, .step_count = step_count};
    bool done = fit(blas, memory, &f, shapes, &scratch, err);
    pt_arena_free(&scratch);
    return done;
}
