/* Places an object that is not flattened, or the copies that `instances` makes of it. Each is one
 * of the kernels' instances and nothing more: the host keeps only its box. */
#include "daemon/scene/sync/geometry.h"

#include "base/parallel.h"

/* More copies than this are bounded by the mesh's box alone, which is looser and much quicker. */
enum { MOST_CLOSELY_BOUNDED = 1 << 16 };

pt_copies pt_copies_of(const pt_posing *p, uint32_t object, uint32_t step, pt_transform world) {
    uint32_t instancer = object == PT_NO_INDEX ? object : p->graph->objects[object].instancer;
    if (instancer == PT_NO_INDEX)
        return (pt_copies){.count = 1, .inner = world};
    const pt_array *matrices = p->graph->objects[instancer].object->instances;
    pt_copies copies = {.matrices = matrices,
                        .count = matrices->count,
                        .outer = pt_posed_parent(p, instancer, step)};
    pt_transform inverse;
    if (pt_same_transform(&copies.outer, &world))
        copies.inner = PT_IDENTITY;
    else if (pt_transform_invert_any(&copies.outer, &inverse))
        copies.inner = pt_transform_compose(&inverse, &world);
    return copies;
}

pt_transform pt_copy_world(const pt_copies *copies, size_t number) {
    if (!copies->matrices)
        return copies->inner;
    const float *m = (const float *)copies->matrices->data + 16 * number;
    pt_transform own = {
        {m[0], m[4], m[8]}, {m[1], m[5], m[9]}, {m[2], m[6], m[10]}, {m[3], m[7], m[11]}};
    own = pt_transform_compose(&own, &copies->inner);
    return pt_transform_compose(&copies->outer, &own);
}

typedef struct {
    const pt_copy_task *task;
    pt_copies steps[PT_MAX_MOTION_STEPS];
    atomic_bool is_too_far;
} copy_loop;

static pt_box box_of_copy(const copy_loop *loop, const pt_transform *world) {
    const pt_copy_task *task = loop->task;
    return task->blas && loop->steps->count <= MOST_CLOSELY_BOUNDED
               ? pt_blas_coarse_bounds(task->blas, world)
               : pt_box_transformed(task->box, world);
}

static void place_range(void *context, size_t begin, size_t end) {
    copy_loop *loop = context;
    const pt_copy_task *task = loop->task;
    for (size_t i = begin; i < end; i++) {
        pt_instance *instance = &task->instances[i];
        *instance = task->shared;
        instance->first_submesh += (uint32_t)i * task->stride;
        if (task->motions)
            instance->first_step += (uint32_t)i * task->step_count;
        pt_box box = pt_empty_box();
        bool has_volume = false;
        for (uint32_t step = 0; step < task->step_count; step++) {
            pt_transform world = pt_copy_world(&loop->steps[step], i), inverse;
            if (task->motions)
                task->motions[i * task->step_count + step] = pt_transform_narrow(&world);
            if (step == PT_STEP_NEXT_FRAME)
                continue;
            bool has_inverse = pt_transform_invert(&world, &inverse);
            if (step == PT_STEP_NOW)
                pt_instance_set_transform(instance, &world, has_inverse ? &inverse : NULL);
            if (pt_box_is_empty(task->box))
                continue;
            pt_box part = box_of_copy(loop, &world);
            if (!pt_box_is_in_reach(part))
                loop->is_too_far = true;
            box = pt_box_union(box, part);
            has_volume |= has_inverse;
        }
        task->boxes[i] = has_volume ? box : pt_empty_box();
    }
}

bool pt_copies_place(const pt_posing *p, const pt_copy_task *task, pt_error *err) {
    copy_loop loop = {.task = task};
    for (uint32_t step = 0; step < task->step_count; step++)
        loop.steps[step] = pt_copies_of(p, task->object, step,
                                        task->blas ? pt_posed(p, task->object, step) : PT_IDENTITY);
    pt_parallel_for(loop.steps->count, 1 << 12, place_range, &loop);
    return !loop.is_too_far || pt_too_far(&p->graph->objects[task->object], err);
}
