/* A static BLAS: flatten, build with spatial splits, upload. */
#include "gpu/accel/bvh.h"

static pt_submesh_range widened(pt_submesh_range range, pt_submesh_range more) {
    return (pt_submesh_range){PT_MIN(range.first, more.first), PT_MAX(range.last, more.last)};
}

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
            ranges[i] = widened(ranges[i], ranges[node->first_child + k]);
        for (uint32_t k = 0; k < pt_count_bits(node->contents & PT_LEAF_BITS); k++) {
            uint32_t submesh = primitives[node->first_primitive + k].rows[PT_WORD_SUBMESH].word;
            ranges[i] = widened(ranges[i], (pt_submesh_range){submesh, submesh});
        }
    }
    blas->ranges = pt_upload(memory->device, ranges, blas->node_count * sizeof *ranges, err);
    return blas->ranges != NULL;
}

static bool build(pt_blas *blas, const pt_accel_memory *memory, const pt_shape *shapes,
                  pt_arena *scratch, pt_bvh *bvh, pt_error *err) {
    pt_flatten_params params = {
        .shapes = shapes, .shape_count = blas->shape_count, .shape_totals = blas->shape_totals};
    pt_primitive_list list;
    if (!pt_flatten(&params, scratch, &list, err) ||
        !pt_bvh_build(bvh, list.primitives, list.count, true, memory->cancelled, err))
        return false;
    blas->totals = list.totals;
    blas->root = *PT_ITEMS(bvh->nodes, pt_node);
    blas->node_count = PT_ITEM_COUNT(bvh->nodes, pt_node);
    blas->primitive_count = PT_ITEM_COUNT(bvh->primitives, pt_primitive);
    blas->depth = bvh->depth;
    blas->kernel.nodes = pt_upload(memory->device, bvh->nodes.data, bvh->nodes.size, err);
    blas->kernel.primitives =
        pt_upload(memory->device, bvh->primitives.data, bvh->primitives.size, err);
    if (blas->coarse)
        pt_coarse_bounds_make(blas->coarse, &list);
    return !memory->device->failed &&
           (blas->coarse || upload_ranges(blas, bvh, memory, scratch, err));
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
    pt_arena scratch = {0};
    pt_bvh bvh = {0};
    bool done = build(blas, memory, shapes, &scratch, &bvh, err);
    pt_bvh_free(&bvh);
    pt_arena_free(&scratch);
    return done ? blas : NULL;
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
