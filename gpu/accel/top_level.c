/* Trees over boxes: the TLAS, and the top of a dynamic BLAS. The host makes them. */
#include "gpu/accel/bvh.h"

#include "base/parallel.h"

#include <stdlib.h>

/* A refitted tree is built again once its nodes' area has grown by this factor. */
static const double MAX_GROWTH = 1.3;

enum { MOST_INSTANCES_TO_SPLIT = 1 << 18 };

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

typedef struct {
    const pt_top_level *top;
    pt_box *boxes;
} leaf_loop;

static void write_leaves(void *context, size_t begin, size_t end) {
    const leaf_loop *loop = context;
    const pt_top_level *top = loop->top;
    for (size_t i = begin; i < end; i++) {
        top->leaves[i] = top->inputs[top->leaf_inputs[i]];
        loop->boxes[i] = pt_primitive_box(&top->leaves[i]);
    }
}

/* Gives the leaves the boxes of the inputs, and fits `nodes` to them. */
static bool fit(const pt_top_level *top, pt_node *nodes, double *area, pt_error *err) {
    pt_box *boxes = pt_alloc(top->leaf_count, sizeof *boxes, err);
    if (!boxes)
        return false;
    pt_parallel_for(top->leaf_count, 1 << 15, write_leaves,
                    &(leaf_loop){.top = top, .boxes = boxes});
    pt_bvh_extent extent;
    bool done = pt_bvh_refit(nodes, top->node_count, boxes, &extent, err);
    *area = done ? extent.inner_area : 0;
    free(boxes);
    return done;
}

static bool adopt_tree(pt_top_level *top, pt_bvh *bvh, pt_arena *arena, pt_error *err) {
    top->node_count = PT_ITEM_COUNT(bvh->nodes, pt_node);
    top->leaf_count = PT_ITEM_COUNT(bvh->primitives, pt_primitive);
    top->depth = bvh->depth;
    top->nodes = copy_into(arena, bvh->nodes.data, bvh->nodes.size, err);
    top->leaves = pt_arena_alloc(arena, top->leaf_count, sizeof *top->leaves, err);
    top->leaf_inputs = pt_arena_alloc(arena, top->leaf_count, sizeof *top->leaf_inputs, err);
    if (!top->nodes || !top->leaves || !top->leaf_inputs)
        return false;
    for (uint32_t i = 0; i < top->leaf_count; i++)
        top->leaf_inputs[i] = PT_ITEMS(bvh->primitives, pt_primitive)[i].rows[PT_WORD_INDEX].word;
    /* Later refits are compared with a refit, as they too lose what spatial splits gained. */
    return fit(top, PT_ITEMS(bvh->nodes, pt_node), &top->built_area, err);
}

static bool build(pt_top_level *top, bool splits, pt_arena *arena, const atomic_bool *cancelled,
                  pt_error *err) {
    /* The builder gets copies that are numbered by their places, which its leaves then tell. */
    pt_primitive *numbered = pt_alloc(top->input_count, sizeof *numbered, err);
    if (!numbered)
        return false;
    for (uint32_t i = 0; i < top->input_count; i++) {
        numbered[i] = top->inputs[i];
        numbered[i].rows[PT_WORD_INDEX].word = i;
    }
    pt_bvh bvh = {0};
    bool done = pt_bvh_build(&bvh, numbered, top->input_count, splits, cancelled, err) &&
                adopt_tree(top, &bvh, arena, err);
    pt_bvh_free(&bvh);
    free(numbered);
    return done;
}

bool pt_top_level_update(pt_top_level *top, const pt_top_level *last, const pt_primitive *inputs,
                         uint32_t count, bool splits, pt_arena *arena, const atomic_bool *cancelled,
                         pt_error *err) {
    if (same_inputs(last, inputs, count)) {
        *top = *last;
        top->inputs = inputs;
        top->nodes = copy_into(arena, last->nodes, last->node_count * sizeof(pt_node), err);
        top->leaves = pt_arena_alloc(arena, last->leaf_count, sizeof *top->leaves, err);
        top->leaf_inputs =
            copy_into(arena, last->leaf_inputs, last->leaf_count * sizeof(uint32_t), err);
        double area = 0;
        if (!top->nodes || !top->leaves || !top->leaf_inputs || !fit(top, top->nodes, &area, err))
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
    /* Spatial splits make a build several times slower. Among instances alone they gain little, so
     * a scene that is being edited or animated does without, as does one with very many. */
    bool splits =
        (!params->last || list.count > 0) && params->instance_count <= MOST_INSTANCES_TO_SPLIT;
    if (!pt_top_level_update(top, params->last ? &params->last->top : NULL, inputs, count, splits,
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
