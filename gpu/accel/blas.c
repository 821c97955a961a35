/* A static BLAS. The host builds it with spatial splits, up to the size at which those are given
 * up. Above that size a card builds as good a tree, and much sooner. */
#include "gpu/accel/bvh.h"

/* Lets a dynamic BLAS tell which nodes hold nothing but objects that have left. */
static bool upload_ranges(pt_blas *blas, const pt_bvh *bvh, const pt_accel_memory *memory,
                          pt_arena *scratch, pt_error *err) {
    pt_submesh_range *ranges = pt_arena_alloc(scratch, blas->node_count, sizeof *ranges, err);
    if (!ranges)
        return false;
    const pt_primitive *primitives = PT_ITEMS(bvh->primitives, pt_primitive);
    for (size_t i = blas->node_count; i-- > 0;) {
        const pt_node *node = &PT_ITEMS(bvh->nodes, pt_node)[i];
        ranges[i] = (pt_submesh_range){.first = PT_NONE};
        for (uint32_t k = 0; k < pt_count_bits(node->contents & PT_NODE_BITS); k++)
            ranges[i] = pt_submesh_range_union(ranges[i], ranges[node->first_child + k]);
        for (uint32_t k = 0; k < pt_count_bits(node->contents & PT_LEAF_BITS); k++) {
            uint32_t submesh = primitives[node->first_primitive + k].rows[PT_WORD_SUBMESH].word;
            ranges[i] = pt_submesh_range_union(ranges[i], (pt_submesh_range){submesh, submesh});
        }
    }
    blas->ranges = pt_upload(memory->device, ranges, blas->node_count * sizeof *ranges, err);
    return blas->ranges != NULL;
}

/* Spatial splits gain nothing on spheres, so a scene that is mostly a large cloud has none. */
static uint64_t most_primitives_to_split(const pt_shape *shapes, uint32_t count) {
    enum { LARGE_CLOUD = 1 << 16 };
    uint64_t points = 0, others = 0;
    for (uint32_t i = 0; i < count; i++)
        *(shapes[i].is_points ? &points : &others) += shapes[i].primitive_count;
    return points > PT_MAX(others, LARGE_CLOUD) ? 0 : PT_MOST_PRIMITIVES_TO_SPLIT;
}

static bool build_and_upload(pt_blas *blas, const pt_accel_memory *memory, const pt_shape *shapes,
                             pt_arena *scratch, pt_bvh *bvh, pt_error *err) {
    pt_flatten_params params = {
        .shapes = shapes, .shape_count = blas->shape_count, .shape_totals = blas->shape_totals};
    pt_primitive_list list;
    bool splits = most_primitives_to_split(shapes, blas->shape_count) > 0;
    if (!pt_flatten(&params, scratch, &list, err) ||
        !pt_bvh_build(bvh, list.primitives, list.count, splits, memory->cancelled, err))
        return false;
    blas->node_count = PT_ITEM_COUNT(bvh->nodes, pt_node);
    blas->primitive_count = PT_ITEM_COUNT(bvh->primitives, pt_primitive);
    blas->depth = bvh->depth;
    blas->kernel.nodes = pt_upload(memory->device, bvh->nodes.data, bvh->nodes.size, err);
    blas->kernel.primitives =
        pt_upload(memory->device, bvh->primitives.data, bvh->primitives.size, err);
    return !memory->device->failed &&
           (blas->coarse || upload_ranges(blas, bvh, memory, scratch, err));
}

static bool build_on_host(pt_blas *blas, const pt_accel_memory *memory, const pt_shape *shapes,
                          pt_error *err) {
    pt_arena scratch = {0};
    pt_bvh bvh = {0};
    bool done = build_and_upload(blas, memory, shapes, &scratch, &bvh, err);
    pt_bvh_free(&bvh);
    pt_arena_free(&scratch);
    return done;
}

static bool build_on_device(pt_blas *blas, const pt_accel_memory *memory, const pt_shape *shapes,
                            pt_error *err) {
    pt_device_build_params params = {.memory = memory,
                                     .shapes = shapes,
                                     .shape_count = blas->shape_count,
                                     .needs_ranges = !blas->coarse,
                                     .shape_totals = blas->shape_totals};
    pt_device_bvh bvh;
    if (!pt_bvh_build_on_device(&bvh, &params, err))
        return false;
    blas->kernel = (pt_kernel_bvh){.nodes = bvh.nodes, .primitives = bvh.primitives};
    blas->ranges = bvh.ranges;
    blas->node_count = bvh.node_count;
    blas->primitive_count = bvh.primitive_count;
    blas->depth = bvh.depth;
    return true;
}

static bool build(pt_blas *blas, const pt_accel_memory *memory, const pt_shape *shapes,
                  pt_error *err) {
    if (pt_builds_on_device(memory->device->device, shapes, blas->shape_count,
                            most_primitives_to_split(shapes, blas->shape_count))) {
        if (build_on_device(blas, memory, shapes, err))
            return true;
        if (!pt_host_may_build_instead(memory, err))
            return false;
    }
    return build_on_host(blas, memory, shapes, err);
}

const pt_blas *pt_blas_build(const pt_accel_memory *memory, const pt_shape *shapes, uint32_t count,
                             bool for_instances, pt_error *err) {
    pt_blas *blas = pt_arena_alloc(memory->host, 1, sizeof *blas, err);
    if (!blas)
        return NULL;
    blas->shape_count = count;
    blas->shape_totals = pt_arena_alloc(memory->host, count, sizeof *blas->shape_totals, err);
    if (for_instances)
        blas->coarse = pt_arena_alloc(memory->host, 1, sizeof *blas->coarse, err);
    if (!blas->shape_totals || (for_instances && !blas->coarse))
        return NULL;
    if (!build(blas, memory, shapes, err))
        return NULL;
    blas->totals.box = pt_empty_box();
    for (uint32_t i = 0; i < count; i++)
        pt_totals_add(&blas->totals, &blas->shape_totals[i]);
    if (for_instances)
        pt_coarse_bounds_make(blas->coarse, shapes, count, blas->totals.box);
    return blas;
}

pt_kernel_bvh pt_blas_kernel(const pt_blas *blas) {
    return blas->kernel;
}

uint32_t pt_blas_shape_count(const pt_blas *blas) {
    return blas->shape_count;
}

const pt_primitive_totals *pt_blas_totals(const pt_blas *blas) {
    return &blas->totals;
}

const pt_primitive_totals *pt_blas_shape_totals(const pt_blas *blas, uint32_t shape) {
    return &blas->shape_totals[shape];
}
