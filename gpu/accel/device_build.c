/* Builds a BVH on the device, by launching the kernels of kernel/bvh/build.h. They run on the
 * calling thread's own stream, so that a load does not queue behind rendering. */
#include "gpu/accel/bvh.h"

#include "gpu/device_state.h"
#include "gpu/kernel/bvh/build_types.h"

#include <stdlib.h>

typedef struct {
    const pt_device_build_params *given;
    pt_backend *backend;
    pt_build_params params;
    pt_arena scratch;
    /* The memory of the result, and that of the build in the order in which it is freed. */
    pt_allocations *result, for_splits, for_collapse, for_all;
    /* Where each level begins in params.large_nodes. */
    uint32_t level_starts[PT_MAX_BUILD_LEVELS + 1];
    pt_build_counters counters;
} builder;

static uint64_t count_primitives(const pt_shape *shapes, uint32_t shape_count) {
    uint64_t count = 0;
    for (uint32_t i = 0; i < shape_count; i++)
        count += shapes[i].primitive_count;
    return count;
}

bool pt_builds_on_device(const pt_device *device, const pt_shape *shapes, uint32_t shape_count,
                         uint64_t above) {
    const pt_backend *backend = device->backend;
    uint64_t count = count_primitives(shapes, shape_count);
    if (!backend->calls->launch_builder || count <= PT_SMALL_SUBTREE || count >= PT_BUILD_LEAF)
        return false;
    const char *forced = getenv("PHOTOND_DEVICE_BVH");
    return forced ? strcmp(forced, "0") != 0 : backend->outbuilds_host && count > above;
}

bool pt_host_may_build_instead(const pt_accel_memory *memory, pt_error *err) {
    if (memory->device->failed || (err->kind != PT_E_OUT_OF_MEMORY && err->kind != PT_E_LIMIT))
        return false;
    err->kind = PT_OK;
    return true;
}

static bool launch(builder *b, pt_build_kernel kernel, uint32_t items, pt_error *err) {
    const atomic_bool *cancelled = b->given->memory->cancelled;
    if (cancelled && *cancelled)
        return pt_fail(err, PT_E_CANCELLED, "the build was cancelled");
    return !items || b->backend->calls->launch_builder(b->backend, kernel, &b->params, items, err);
}

static bool copy(builder *b, void *to, const void *from, size_t bytes, pt_error *err) {
    return b->backend->calls->copy(b->backend, to, from, bytes, err);
}

static bool read_counters(builder *b, pt_error *err) {
    return copy(b, &b->counters, b->params.counters, sizeof b->counters, err);
}

/* Points `array` at `count` zeroed items on the device. The list remembers a failure. */
#define ALLOCATE(list, array, count)                                                               \
    ((array) = (void *)pt_upload(list, NULL, (size_t)(count) * sizeof *(array), err))

static uint32_t groups_of(uint32_t count, uint32_t size) {
    return (count + size - 1) / size;
}

static uint32_t chunk_count(const builder *b) {
    return groups_of(b->params.count, PT_BUILD_CHUNK);
}

static bool upload_shapes(builder *b, pt_error *err) {
    enum { POSITIONS, INDICES, RADII, COLORS, ARRAY_COUNT };
    uint32_t count = b->params.shape_count = b->given->shape_count;
    pt_shape *shapes = pt_arena_alloc(&b->scratch, count, sizeof *shapes, err);
    uint32_t *starts = pt_arena_alloc(&b->scratch, (size_t)count + 1, sizeof *starts, err);
    pt_host_array *arrays = pt_arena_alloc(&b->scratch, count, ARRAY_COUNT * sizeof *arrays, err);
    if (!shapes || !starts || !arrays)
        return false;
    for (size_t i = 0; i < count; i++) {
        const pt_shape *shape = &b->given->shapes[i];
        starts[i + 1] = starts[i] + shape->primitive_count;
        pt_host_array *own = arrays + i * ARRAY_COUNT;
        own[POSITIONS] = pt_host_numbers(shape->positions, (size_t)3 * shape->vertex_count);
        own[INDICES] = pt_host_numbers(shape->indices, (size_t)3 * shape->primitive_count);
        own[RADII] = pt_host_numbers(shape->radii, shape->vertex_count);
        own[COLORS] = pt_host_numbers(shape->colors, shape->vertex_count);
    }
    if (!pt_upload_arrays(&b->for_all, arrays, (size_t)ARRAY_COUNT * count, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        shapes[i] = b->given->shapes[i];
        const pt_host_array *own = arrays + i * ARRAY_COUNT;
        shapes[i].positions = own[POSITIONS].resident;
        shapes[i].indices = own[INDICES].resident;
        shapes[i].radii = own[RADII].resident;
        shapes[i].colors = own[COLORS].resident;
    }
    b->params.count = starts[count];
    b->params.shapes = pt_upload(&b->for_all, shapes, count * sizeof *shapes, err);
    b->params.shape_starts =
        pt_upload(&b->for_all, starts, ((size_t)count + 1) * sizeof *starts, err);
    return !b->for_all.failed;
}

static bool allocate_binary_tree(builder *b, pt_error *err) {
    pt_build_params *p = &b->params;
    ALLOCATE(&b->for_collapse, p->counters, 1);
    ALLOCATE(&b->for_collapse, p->references, p->count);
    ALLOCATE(&b->for_collapse, p->binary_nodes, p->count);
    if (b->for_collapse.failed)
        return false;
    pt_allocations *list = &b->for_splits;
    ALLOCATE(list, p->totals, p->shape_count);
    ALLOCATE(list, p->next_references, p->count);
    ALLOCATE(list, p->tasks, p->count / PT_SMALL_SUBTREE);
    ALLOCATE(list, p->next_tasks, p->count / PT_SMALL_SUBTREE);
    ALLOCATE(list, p->bins, p->count / PT_REFERENCES_PER_BIN * PT_SPLIT_AXES);
    ALLOCATE(list, p->large_nodes, p->count);
    ALLOCATE(list, p->small_subtrees, p->count / 2);
    ALLOCATE(list, p->flags, chunk_count(b));
    for (uint32_t level = 0, count = chunk_count(b); level <= PT_SCAN_LEVELS; level++) {
        ALLOCATE(list, p->sums[level], count);
        count = groups_of(count, 1 << PT_SCAN_BITS);
    }
    return !list->failed;
}

static bool sum_flags(builder *b, pt_error *err) {
    pt_build_params *p = &b->params;
    p->scan_count = chunk_count(b);
    for (p->scan_level = 0; p->scan_level < PT_SCAN_LEVELS; p->scan_level++) {
        uint32_t groups = groups_of(p->scan_count, 1 << PT_SCAN_BITS);
        if (!launch(b, PT_BUILD_scan, groups, err))
            return false;
        p->scan_count = groups;
    }
    return true;
}

/* Makes the next level's references and tasks the present ones. */
static void swap_buffers(pt_build_params *p) {
    pt_build_reference *references = p->references;
    p->references = p->next_references;
    p->next_references = references;
    pt_build_task *tasks = p->tasks;
    p->tasks = p->next_tasks;
    p->next_tasks = tasks;
}

static bool read_totals(builder *b, pt_error *err) {
    uint32_t count = b->params.shape_count;
    pt_build_totals *totals = pt_arena_alloc(&b->scratch, count, sizeof *totals, err);
    if (!totals || !copy(b, totals, b->params.totals, count * sizeof *totals, err))
        return false;
    for (uint32_t i = 0; i < count; i++)
        b->given->shape_totals[i] =
            (pt_primitive_totals){.box = pt_atomic_box_read(totals[i].box),
                                  .sound = b->given->shapes[i].primitive_count -
                                           totals[i].degenerate - totals[i].not_finite,
                                  .degenerate = totals[i].degenerate,
                                  .not_finite = totals[i].not_finite};
    return true;
}

/* Makes the references that the tree is to hold, and a task and a binary node for all of them. */
static bool start_root(builder *b, pt_error *err) {
    pt_build_params *p = &b->params;
    if (!launch(b, PT_BUILD_references, chunk_count(b), err) || !sum_flags(b, err))
        return false;
    if (!launch(b, PT_BUILD_compact, p->count, err))
        return false;
    swap_buffers(p);
    if (!copy(b, &p->count, p->sums[PT_SCAN_LEVELS], sizeof p->count, err))
        return false;
    if (p->count <= PT_SMALL_SUBTREE)
        return pt_fail(err, PT_E_LIMIT, "too few primitives are left to build on the device");
    if (b->given->shape_totals && !read_totals(b, err))
        return false;
    b->counters = (pt_build_counters){.large_nodes = 1, .wide_tasks = 1};
    if (!copy(b, p->counters, &b->counters, sizeof b->counters, err))
        return false;
    return copy(b, &p->tasks->end, &p->count, sizeof p->count, err) &&
           copy(b, &p->binary_nodes->end, &p->count, sizeof p->count, err);
}

static bool split_level(builder *b, pt_error *err) {
    pt_build_params *p = &b->params;
    if (!launch(b, PT_BUILD_bin_chunk, chunk_count(b) * PT_SPLIT_AXES, err))
        return false;
    if (!launch(b, PT_BUILD_split, p->level_end - p->level_begin, err))
        return false;
    if (!launch(b, PT_BUILD_classify, chunk_count(b), err) || !sum_flags(b, err))
        return false;
    if (!launch(b, PT_BUILD_partition, p->count, err))
        return false;
    swap_buffers(p);
    return read_counters(b, err);
}

static bool build_binary_tree(builder *b, pt_error *err) {
    pt_build_params *p = &b->params;
    pt_build_reference *lasting = p->references;
    if (!start_root(b, err))
        return false;
    for (p->level = 0; p->level_end < b->counters.large_nodes; p->level++) {
        p->level_begin = p->level_end;
        p->level_end = b->level_starts[p->level + 1] = b->counters.large_nodes;
        if (!split_level(b, err))
            return false;
    }
    /* Small subtrees read one copy of the references and reorder the other, which must be the one
     * that outlasts the splits. */
    if (!copy(b, p->next_references, p->references, p->count * sizeof *p->references, err))
        return false;
    if (p->references != lasting)
        swap_buffers(p);
    if (!launch(b, PT_BUILD_small_subtree, b->counters.small_subtrees, err))
        return false;
    while (p->level--) {
        p->level_begin = b->level_starts[p->level];
        if (!launch(b, PT_BUILD_plan, b->level_starts[p->level + 1] - p->level_begin, err))
            return false;
    }
    return true;
}

static bool allocate_wide_tree(builder *b, pt_error *err) {
    pt_build_params *p = &b->params;
    if (!copy(b, &p->node_count, &p->binary_nodes->wide_nodes, sizeof p->node_count, err))
        return false;
    p->node_count++;
    ALLOCATE(b->result, p->nodes, p->node_count);
    if (b->given->is_topology)
        ALLOCATE(b->result, p->order, p->node_count);
    else
        ALLOCATE(b->result, p->ranges, b->given->needs_ranges ? p->node_count : 0);
    ALLOCATE(b->given->is_topology ? b->result : &b->for_all, p->leaves, p->count);
    ALLOCATE(&b->for_collapse, p->wide_tasks, p->node_count);
    ALLOCATE(&b->for_collapse, p->summaries, p->node_count);
    if (b->result->failed || b->for_all.failed || b->for_collapse.failed)
        return false;
    const pt_build_wide_task root = {.first_child = 1};
    return copy(b, p->wide_tasks, &root, sizeof root, err);
}

static bool collapse(builder *b, pt_device_bvh *bvh, pt_error *err) {
    pt_build_params *p = &b->params;
    uint32_t starts[PT_BVH_MAX_DEPTH + 1] = {0};
    for (; starts[bvh->depth] < p->node_count; bvh->depth++) {
        if (bvh->depth == PT_BVH_MAX_DEPTH)
            return pt_too_deep(err);
        p->level_begin = starts[bvh->depth];
        starts[bvh->depth + 1] = b->counters.wide_tasks;
        if (!launch(b, PT_BUILD_wide_node, b->counters.wide_tasks - p->level_begin, err) ||
            !read_counters(b, err))
            return false;
    }
    for (uint32_t level = bvh->depth; level-- > 0;) {
        p->level_begin = starts[level];
        bvh->level_sizes[level] = starts[level + 1] - starts[level];
        if (!launch(b, PT_BUILD_summarize, bvh->level_sizes[level], err))
            return false;
    }
    pt_build_summary whole;
    if (!copy(b, &whole, p->summaries, sizeof whole, err))
        return false;
    bvh->cost = whole.leaf_area > 0 ? (double)whole.node_area / whole.leaf_area : 0;
    return true;
}

static bool build(builder *b, pt_device_bvh *bvh, pt_error *err) {
    pt_build_params *p = &b->params;
    if (!upload_shapes(b, err) || !allocate_binary_tree(b, err) || !build_binary_tree(b, err))
        return false;
    pt_allocations_free(&b->for_splits);
    if (!allocate_wide_tree(b, err) || !collapse(b, bvh, err))
        return false;
    pt_allocations_free(&b->for_collapse);
    if (!b->given->is_topology) {
        ALLOCATE(b->result, p->primitives, p->count);
        if (!p->primitives || !launch(b, PT_BUILD_primitive, p->count, err))
            return false;
    }
    bvh->nodes = p->nodes;
    bvh->primitives = p->primitives;
    bvh->ranges = p->ranges;
    bvh->leaves = b->given->is_topology ? p->leaves : NULL;
    bvh->order = p->order;
    bvh->node_count = p->node_count;
    bvh->primitive_count = p->count;
    return true;
}

bool pt_bvh_build_on_device(pt_device_bvh *bvh, const pt_device_build_params *params,
                            pt_error *err) {
    pt_device *device = params->memory->device->device;
    pt_allocations result = {.device = device};
    builder b = {.given = params,
                 .backend = device->backend,
                 .params.keep_unsound = params->is_topology,
                 .result = &result,
                 .for_splits.device = device,
                 .for_collapse.device = device,
                 .for_all.device = device};
    *bvh = (pt_device_bvh){0};
    bool done = build(&b, bvh, err) && pt_allocations_move(params->memory->device, &result, err);
    pt_allocations_free(&result);
    pt_allocations_free(&b.for_splits);
    pt_allocations_free(&b.for_collapse);
    pt_allocations_free(&b.for_all);
    pt_arena_free(&b.scratch);
    return done;
}
