/* Trees over boxes: the TLAS, and the top of a dynamic BLAS. They are small, so the host makes
 * them.
 */
#include "gpu/accel/bvh.h"

#include <stdlib.h>

/* A refitted tree is built again once its nodes' area has grown by this factor. */
static const double MAX_GROWTH = 1.3;

static void *copy_into(pt_arena *arena, const void *data, size_t bytes, pt_error *err) {
    void *copy = pt_arena_alloc(arena, bytes, 1, err);
    return copy && bytes ? memcpy(copy, data, bytes) : copy;
}

static bool is_box(const pt_primitive *primitive) {
    return primitive->rows[PT_WORD_KIND].word == PT_PRIMITIVE_INSTANCE;
}

/* Whether two lists have the same boxes, if not in the same places, and the same other primitives.
 */
static bool same_inputs(const pt_top_level *last, const pt_primitive *inputs, uint32_t count) {
    bool same = last && last->input_count == count;
    for (uint32_t i = 0; same && i < count; i++) {
        const pt_primitive *was = &last->inputs[i], *now = &inputs[i];
        same = is_box(was) && is_box(now)
                   ? was->rows[PT_WORD_INDEX].word == now->rows[PT_WORD_INDEX].word
                   : memcmp((const void *)was, (const void *)now, sizeof *now) == 0;
    }
    return same;
}

static int compare_box_numbers(const void *a, const void *b) {
    const pt_primitive *p = a, *q = b;
    if (!is_box(q))
        return 1;
    uint32_t first = p->rows[PT_WORD_INDEX].word, second = q->rows[PT_WORD_INDEX].word;
    return (first > second) - (first < second);
}

/* Gives the leaves the boxes of the inputs, and fits `nodes` to them. */
static bool fit(const pt_top_level *top, pt_node *nodes, double *area, pt_error *err) {
    pt_box *boxes = pt_alloc(top->leaf_count, sizeof *boxes, err);
    if (!boxes)
        return false;
    for (uint32_t i = 0; i < top->leaf_count; i++) {
        pt_primitive *leaf = &top->leaves[i];
        if (is_box(leaf))
            *leaf = *(const pt_primitive *)bsearch(leaf, top->inputs, top->input_count,
                                                   sizeof *leaf, compare_box_numbers);
        boxes[i] = pt_primitive_box(leaf);
    }
    pt_bvh_extent extent;
    bool done = pt_bvh_refit(nodes, top->node_count, boxes, &extent, err);
    *area = done ? extent.inner_area : 0;
    free(boxes);
    return done;
}

static bool build(pt_top_level *top, bool splits, pt_arena *arena, const atomic_bool *cancelled,
                  pt_error *err) {
    pt_bvh bvh = {0};
    bool done = pt_bvh_build(&bvh, top->inputs, top->input_count, splits, cancelled, err);
    if (done) {
        top->node_count = PT_ITEM_COUNT(bvh.nodes, pt_node);
        top->leaf_count = PT_ITEM_COUNT(bvh.primitives, pt_primitive);
        top->depth = bvh.depth;
        top->nodes = copy_into(arena, bvh.nodes.data, bvh.nodes.size, err);
        top->leaves = copy_into(arena, bvh.primitives.data, bvh.primitives.size, err);
        /* Later refits are compared with a refit, as they too lose what spatial splits gained. */
        done = top->nodes && top->leaves &&
               fit(top, PT_ITEMS(bvh.nodes, pt_node), &top->built_area, err);
    }
    pt_bvh_free(&bvh);
    return done;
}

bool pt_top_level_update(pt_top_level *top, const pt_top_level *last, const pt_primitive *inputs,
                         uint32_t count, bool splits, pt_arena *arena, const atomic_bool *cancelled,
                         pt_error *err) {
    if (same_inputs(last, inputs, count)) {
        *top = *last;
        top->inputs = inputs;
        top->nodes = copy_into(arena, last->nodes, last->node_count * sizeof(pt_node), err);
        top->leaves = copy_into(arena, last->leaves, last->leaf_count * sizeof(pt_primitive), err);
        double area = 0;
        if (!top->nodes || !top->leaves || !fit(top, top->nodes, &area, err))
            return false;
        if (area <= MAX_GROWTH * top->built_area)
            return true;
    }
    *top = (pt_top_level){.inputs = inputs, .input_count = count};
    return build(top, splits, arena, cancelled, err);
}

struct pt_tlas {
    pt_top_level top;
    pt_kernel_bvh kernel;
};

static bool make_tlas(pt_tlas *tlas, const pt_accel_memory *memory, const pt_tlas_params *params,
                      pt_arena *scratch, pt_error *err) {
    pt_flatten_params flatten = {.shapes = params->shapes,
                                 .shape_count = params->shape_count,
                                 .submeshes = params->submeshes};
    pt_primitive_list list;
    if (!pt_flatten(&flatten, scratch, &list, err))
        return false;
    pt_primitive *inputs =
        pt_arena_alloc(memory->host, list.count + params->instance_count, sizeof *inputs, err);
    if (!inputs)
        return false;
    uint32_t count = (uint32_t)list.count;
    memcpy(inputs, list.primitives, count * sizeof *inputs);
    for (uint32_t i = 0; i < params->instance_count; i++)
        if (!pt_box_is_empty(params->boxes[i]))
            inputs[count++] = pt_box_primitive(params->boxes[i], i);
    pt_top_level *top = &tlas->top;
    if (!pt_top_level_update(top, params->last ? &params->last->top : NULL, inputs, count, true,
                             memory->host, memory->cancelled, err))
        return false;
    tlas->kernel.nodes =
        pt_upload(memory->device, top->nodes, top->node_count * sizeof(pt_node), err);
    tlas->kernel.primitives =
        pt_upload(memory->device, top->leaves, top->leaf_count * sizeof(pt_primitive), err);
    return !memory->device->failed;
}

const pt_tlas *pt_tlas_create(const pt_accel_memory *memory, const pt_tlas_params *params,
                              pt_error *err) {
    pt_tlas *tlas = pt_arena_alloc(memory->host, 1, sizeof *tlas, err);
    pt_arena scratch = {0};
    bool done = tlas && make_tlas(tlas, memory, params, &scratch, err);
    pt_arena_free(&scratch);
    return done ? tlas : NULL;
}

pt_kernel_bvh pt_tlas_kernel(const pt_tlas *tlas) {
    return tlas->kernel;
}
