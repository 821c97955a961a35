/* Runs the code of kernel/geom/flatten.h on the host, on all cores. */
#include "gpu/accel/bvh.h"

#include "base/parallel.h"

#include <pthread.h>

enum { GRAIN = 1 << 15 };

typedef struct {
    const pt_shape *shape;
    uint32_t submesh;
    bool keep_unsound;
    pt_primitive *primitives;
    pthread_mutex_t lock; /* For the totals. */
    pt_primitive_totals totals;
} shape_loop;

/* Marks a primitive that is to be left out with the index PT_NONE. */
static void write_primitives(void *context, size_t begin, size_t end) {
    shape_loop *loop = context;
    pt_box box = pt_empty_box();
    uint64_t counts[3] = {0};
    for (size_t i = begin; i < end; i++) {
        pt_primitive *primitive = &loop->primitives[i];
        pt_soundness soundness =
            pt_shape_primitive(loop->shape, loop->submesh, (uint32_t)i, primitive);
        counts[soundness]++;
        if (soundness == PT_SOUND)
            box = pt_box_union(box, pt_primitive_extent(primitive, loop->shape->is_points));
        else if (!loop->keep_unsound)
            primitive->rows[PT_WORD_INDEX].word = PT_NONE;
    }
    pthread_mutex_lock(&loop->lock);
    pt_totals_add(&loop->totals, &(pt_primitive_totals){.box = box,
                                                        .sound = counts[PT_SOUND],
                                                        .degenerate = counts[PT_DEGENERATE],
                                                        .not_finite = counts[PT_NOT_FINITE]});
    pthread_mutex_unlock(&loop->lock);
}

bool pt_flatten(const pt_flatten_params *params, pt_arena *arena, pt_primitive_list *list,
                pt_error *err) {
    *list = (pt_primitive_list){.totals.box = pt_empty_box()};
    for (uint32_t i = 0; i < params->shape_count; i++)
        list->count += params->shapes[i].primitive_count;
    list->primitives = pt_arena_alloc(arena, list->count, sizeof(pt_primitive), err);
    if (!list->primitives)
        return false;
    shape_loop loop = {.keep_unsound = params->keep_unsound,
                       .primitives = list->primitives,
                       .lock = PTHREAD_MUTEX_INITIALIZER};
    for (uint32_t i = 0; i < params->shape_count; i++) {
        loop.shape = &params->shapes[i];
        loop.submesh = params->submeshes ? params->submeshes[i] : i;
        loop.totals = (pt_primitive_totals){.box = pt_empty_box()};
        pt_parallel_for(loop.shape->primitive_count, GRAIN, write_primitives, &loop);
        loop.primitives += loop.shape->primitive_count;
        pt_totals_add(&list->totals, &loop.totals);
        if (params->shape_totals)
            params->shape_totals[i] = loop.totals;
    }
    if (params->keep_unsound || list->totals.sound == list->count)
        return true;
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (list->primitives[i].rows[PT_WORD_INDEX].word != PT_NONE)
            list->primitives[kept++] = list->primitives[i];
    list->count = kept;
    return true;
}

static void write_attributes(void *task, size_t begin, size_t end) {
    pt_attributes_write(task, begin, end);
}

void pt_attributes_write_on_host(const pt_attribute_task *task) {
    pt_parallel_for(PT_MAX(task->vertex_count, task->triangle_count), GRAIN, write_attributes,
                    (void *)task);
}
