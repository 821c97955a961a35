/* Launches the kernels of kernel/bvh/refit.h. They run on the calling thread's own stream, so that
 * an edit does not queue behind rendering. */
#include "gpu/accel/bvh.h"

#include "gpu/device_state.h"

/* Several arrays in one block, since each upload waits for the device. */
typedef struct {
    size_t bytes;
    char *host;
    const char *device;
} staging;

/* Returns the offset of a new array. */
static size_t reserve(staging *s, size_t count, size_t size) {
    size_t offset = s->bytes;
    s->bytes += (count * size + 15) / 16 * 16;
    return offset;
}

static bool read_back(pt_device *device, void *host, const void *resident, size_t bytes,
                      pt_error *err) {
    return device->backend->calls->copy(device->backend, host, resident, bytes, err);
}

typedef struct {
    pt_device *device;
    const pt_refit_task *tasks;
    uint32_t count, heights;
    size_t shape_count, node_count;
    pt_arena scratch;
    pt_allocations temporary;
} refit;

/* For each height, `starts` and then `first_in_order` of pt_bvh_refit_params. */
static void list_heights(const refit *r, uint32_t *lists) {
    for (uint32_t height = 0; height < r->heights; height++) {
        uint32_t *starts = lists + (size_t)height * (2 * r->count + 1),
                 *first = starts + r->count + 1;
        for (uint32_t i = 0; i < r->count; i++) {
            const uint32_t *range = &r->tasks[i].params->topology->height_starts[height];
            first[i] = range[0];
            starts[i + 1] = starts[i] + range[1] - range[0];
        }
    }
}

static void list_subtrees(const refit *r, pt_refit_subtree *subtrees, pt_shape *shapes) {
    uint32_t first_shape = 0, first_sums = 0;
    for (uint32_t i = 0; i < r->count; i++) {
        const pt_refit_task *task = &r->tasks[i];
        const pt_topology *topology = task->params->topology;
        subtrees[i] = task->place;
        subtrees[i].nodes = topology->resident.nodes;
        subtrees[i].leaves = topology->resident.leaves;
        subtrees[i].order = topology->resident.order;
        subtrees[i].first_shape = first_shape;
        subtrees[i].first_sums = first_sums;
        memcpy(shapes + first_shape, task->params->shapes, topology->shape_count * sizeof *shapes);
        first_shape += topology->shape_count;
        first_sums += topology->node_count;
    }
}

static bool run_refit(refit *r, pt_bvh_refit_params params, pt_refit_result *results,
                      pt_error *err) {
    size_t list_size = 2 * (size_t)r->count + 1;
    staging in = {0}, out = {0};
    size_t subtrees = reserve(&in, r->count, sizeof(pt_refit_subtree)),
           shapes = reserve(&in, r->shape_count, sizeof(pt_shape)),
           lists = reserve(&in, r->heights * list_size, sizeof(uint32_t)),
           roots = reserve(&out, r->count, sizeof *results),
           sums = reserve(&out, r->node_count, sizeof(pt_refit_sums));
    in.host = pt_arena_alloc(&r->scratch, in.bytes, 1, err);
    if (!in.host)
        return false;
    list_subtrees(r, (pt_refit_subtree *)(in.host + subtrees), (pt_shape *)(in.host + shapes));
    list_heights(r, (uint32_t *)(in.host + lists));
    in.device = pt_upload(&r->temporary, in.host, in.bytes, err);
    out.device = pt_upload(&r->temporary, NULL, out.bytes, err);
    if (r->temporary.failed)
        return false;
    params.subtrees = (const pt_refit_subtree *)(in.device + subtrees);
    params.shapes = (const pt_shape *)(in.device + shapes);
    params.results = (pt_refit_result *)(out.device + roots);
    params.sums = (pt_refit_sums *)(out.device + sums);
    for (uint32_t height = 0; height < r->heights; height++) {
        params.starts = (const uint32_t *)(in.device + lists) + height * list_size;
        params.first_in_order = params.starts + r->count + 1;
        uint32_t items = ((const uint32_t *)(in.host + lists))[height * list_size + r->count];
        if (!pt_device_launch(r->device,
                              &(pt_launch){PT_UTILITY(bvh_refit, &params), .items = items,
                                           .stream_index = PT_THREAD_STREAM},
                              err))
            return false;
    }
    return read_back(r->device, results, params.results, r->count * sizeof *results, err);
}

bool pt_refit_on_device(pt_device *device, const pt_refit_task *tasks, uint32_t count,
                        pt_node *nodes, pt_primitive *primitives, pt_refit_result *results,
                        pt_error *err) {
    refit r = {.device = device, .tasks = tasks, .count = count, .temporary.device = device};
    for (uint32_t i = 0; i < count; i++) {
        const pt_topology *topology = tasks[i].params->topology;
        r.heights = PT_MAX(r.heights, topology->depth);
        r.shape_count += topology->shape_count;
        r.node_count += topology->node_count;
    }
    pt_bvh_refit_params params = {.subtree_count = count, .nodes = nodes, .primitives = primitives};
    bool done = !count || run_refit(&r, params, results, err);
    pt_allocations_free(&r.temporary);
    pt_arena_free(&r.scratch);
    return done;
}

bool pt_prune_on_device(pt_device *device, const pt_blas *blas, const uint8_t *alive,
                        pt_node *nodes, pt_primitive *primitives, pt_node *root, pt_error *err) {
    pt_arena scratch = {0};
    pt_allocations temporary = {.device = device};
    size_t count = (size_t)blas->shape_count + 1;
    uint32_t *alive_before = pt_arena_alloc(&scratch, count, sizeof *alive_before, err);
    if (!alive_before)
        return false;
    for (size_t i = 1; i < count; i++)
        alive_before[i] = alive_before[i - 1] + alive[i - 1];
    pt_bvh_prune_params params = {
        .source = blas->kernel,
        .ranges = blas->ranges,
        .alive_before = pt_upload(&temporary, alive_before, count * sizeof *alive_before, err),
        .nodes = nodes,
        .primitives = primitives};
    pt_launch launch = {PT_UTILITY(bvh_prune, &params), .items = blas->node_count,
                        .stream_index = PT_THREAD_STREAM};
    bool done = params.alive_before && pt_device_launch(device, &launch, err) &&
                read_back(device, root, nodes, sizeof *root, err);
    pt_allocations_free(&temporary);
    pt_arena_free(&scratch);
    return done;
}

bool pt_attributes_write_on_device(pt_device *device, const pt_attribute_task *tasks,
                                   uint32_t count, pt_error *err) {
    pt_arena scratch = {0};
    pt_allocations temporary = {.device = device};
    staging in = {0};
    size_t copies = reserve(&in, count, sizeof *tasks),
           offset = reserve(&in, (size_t)count + 1, sizeof(uint32_t));
    in.host = pt_arena_alloc(&scratch, in.bytes, 1, err);
    if (!in.host)
        return false;
    memcpy(in.host + copies, tasks, count * sizeof *tasks);
    uint32_t *starts = (uint32_t *)(in.host + offset);
    for (uint32_t i = 0; i < count; i++) {
        uint64_t size = PT_MAX(tasks[i].vertex_count, tasks[i].triangle_count);
        starts[i + 1] =
            starts[i] + (uint32_t)((size + PT_ATTRIBUTE_CHUNK - 1) / PT_ATTRIBUTE_CHUNK);
    }
    in.device = pt_upload(&temporary, in.host, in.bytes, err);
    bool done = in.device != NULL;
    if (done) {
        pt_attributes_write_params params = {.tasks = (const void *)(in.device + copies),
                                             .starts = (const uint32_t *)(in.device + offset),
                                             .task_count = count};
        done =
            pt_device_launch(device,
                             &(pt_launch){PT_UTILITY(attributes_write, &params),
                                          .items = starts[count], .stream_index = PT_THREAD_STREAM},
                             err);
    }
    pt_allocations_free(&temporary);
    pt_arena_free(&scratch);
    return done;
}
