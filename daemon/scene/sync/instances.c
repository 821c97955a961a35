/* The geometry of one pose: instances in their places under a TLAS, and the table that binds each
 * submesh to its material and attributes. */
#include "daemon/scene/sync/steps.h"

/* In a scene with instances, up to this many flattened primitives lie directly in the TLAS, which
 * saves rays an instance. More become one instance, so that moving the others leaves them alone. */
enum { MOST_PRIMITIVES_IN_TLAS = 4096 };

typedef struct {
    const pt_posing *p;
    const pt_sync_params *sync;
    const pt_scene_geometry *geometry;
    pt_instance_set *set;
    const pt_instance_set *last; /* The rest pose: before the edit, or of a timed pose's scene. */
    pt_instance *instances;
    pt_buffer motions; /* pt_affine */
} placing;

static pt_instance instance_in_place(pt_kernel_bvh bvh, uint32_t first_submesh) {
    pt_affine same = pt_transform_narrow(&PT_IDENTITY);
    return (pt_instance){.to_object = same,
                         .to_world = same,
                         .bvh = bvh,
                         .first_submesh = first_submesh,
                         .first_step = PT_NONE};
}

/* The number that a rigid instance has in the last pose, if it is of the same mesh there. */
static uint32_t previous_instance(const placing *c, uint32_t object) {
    const pt_placement *now = &c->geometry->placements[object];
    if (!c->sync)
        return now->instance;
    uint32_t previous = pt_change_of(c->sync, object).previous;
    const pt_placement *was =
        previous == PT_NO_INDEX ? NULL : &c->sync->last->geometry->placements[previous];
    return was && was->blas == now->blas ? was->instance : PT_NONE;
}

/* The box over all motion steps that rays can meet. It is empty if the instance is flat at all of
 * them, as animators hide things by a scale of 0. */
static bool measure_instance(const placing *c, uint32_t object, uint32_t step_count, pt_box *box,
                             pt_error *err) {
    const pt_blas *blas = c->geometry->placements[object].blas->blas;
    bool has_volume = false;
    *box = pt_empty_box();
    for (uint32_t step = 0; pt_blas_totals(blas)->sound && step < step_count; step++) {
        if (step == PT_STEP_NEXT_FRAME)
            continue;
        pt_transform world = pt_posed(c->p, object, step), inverse;
        pt_box part = pt_blas_coarse_bounds(blas, &world);
        pt_vec3 sum = pt_add(part.low, part.high);
        if (!(pt_box_reach(part) <= 2 * PT_MAX_COORDINATE) || isnan(sum.x + sum.y + sum.z))
            return pt_too_far(&c->p->graph->objects[object], err);
        *box = pt_box_union(*box, part);
        has_volume |= pt_transform_invert(&world, &inverse);
    }
    if (!has_volume)
        *box = pt_empty_box();
    return true;
}

static bool place_rigid(placing *c, uint32_t object, pt_error *err) {
    const pt_placement *placement = &c->geometry->placements[object];
    uint32_t number = placement->instance;
    uint32_t step_count = c->p->graph->objects[object].moves ? c->p->step_count : 1;
    pt_transform now = pt_posed(c->p, object, PT_STEP_NOW), inverse;
    pt_instance *instance = &c->instances[number];
    *instance = instance_in_place(pt_blas_kernel(placement->blas->blas), placement->submeshes->row);
    instance->to_world = pt_transform_narrow(&now);
    /* Without an inverse, rays at this time are sent to where they meet nothing. */
    instance->to_object = pt_transform_invert(&now, &inverse)
                              ? pt_transform_narrow(&inverse)
                              : (pt_affine){{{1, 0, 0, 1e30f}, {0, 1, 0, 1e30f}, {0, 0, 1, 0}}};
    if (step_count > 1)
        instance->first_step = PT_ITEM_COUNT(c->motions, pt_affine);
    for (uint32_t step = 0; step_count > 1 && step < step_count; step++) {
        pt_transform world = pt_posed(c->p, object, step);
        pt_affine map = pt_transform_narrow(&world);
        pt_buffer_append(&c->motions, &map, sizeof map);
    }
    uint32_t previous = c->last && step_count == 1 ? previous_instance(c, object) : PT_NONE;
    if (previous != PT_NONE && pt_same_transform(&now, &c->last->posed[previous].world)) {
        c->set->posed[number] = c->last->posed[previous];
        c->set->boxes[number] = c->last->boxes[previous];
        return true;
    }
    c->set->posed[number] = (pt_posed_instance){.world = now, .tight_box = pt_empty_box()};
    return measure_instance(c, object, step_count, &c->set->boxes[number], err);
}

static bool place_deformed(placing *c, uint32_t object, pt_error *err) {
    const pt_placement *placement = &c->geometry->placements[object];
    const pt_deformed_object *deformed = pt_deformed_obtain(&c->set->resource, c->p, object, err);
    if (!deformed)
        return false;
    c->instances[placement->instance] =
        instance_in_place(deformed->blas.kernel, placement->submeshes->row);
    c->set->posed[placement->instance].deformed = deformed;
    c->set->boxes[placement->instance] = deformed->blas.box;
    pt_totals_add(&c->set->of_deformed, &deformed->blas.totals);
    return true;
}

/* Widens the bounds to touch every rigid instance. Only those that might stick out of the bounds so
 * far have their triangles visited, and taking them in a scattered order keeps those few. */
static bool tighten_bounds(const placing *c, pt_error *err) {
    const uint64_t prime = 2654435761u;
    const pt_scene_geometry *geometry = c->geometry;
    pt_instance_set *set = c->set;
    for (size_t i = 0; i < geometry->visible_count; i++) {
        uint32_t object = geometry->visible[i * prime % geometry->visible_count];
        const pt_placement *placement = &geometry->placements[object];
        if (placement->kind != PT_INSTANCED)
            continue;
        pt_box box = set->boxes[placement->instance];
        if (pt_box_is_empty(box) ||
            pt_box_holds(pt_box_grown(set->bounds, pt_box_reach(box) * 0x1p-18f), box))
            continue;
        pt_posed_instance *posed = &set->posed[placement->instance];
        if (pt_box_is_empty(posed->tight_box)) {
            const pt_geometry *mesh = c->p->graph->objects[object].geometry;
            pt_shape *shapes =
                pt_arena_alloc(c->p->scratch, placement->submesh_count, sizeof *shapes, err);
            if (!shapes)
                return false;
            for (uint32_t k = 0; k < placement->submesh_count; k++)
                shapes[k] = pt_shape_of(mesh, pt_submesh_at(mesh, k), &PT_IDENTITY, false);
            posed->tight_box = pt_blas_tight_bounds(placement->blas->blas, shapes, &posed->world);
        }
        set->bounds = pt_box_union(set->bounds, posed->tight_box);
    }
    return true;
}

static bool list_flattened_shapes(const placing *c, pt_tlas_params *params, pt_error *err) {
    const pt_scene_geometry *geometry = c->geometry;
    size_t count = 0;
    for (uint32_t i = 0; i < geometry->visible_count; i++) {
        const pt_placement *placement = &geometry->placements[geometry->visible[i]];
        count += placement->kind == PT_FLATTENED ? placement->submesh_count : 0;
    }
    pt_shape *shapes = pt_arena_alloc(c->p->scratch, count, sizeof *shapes, err);
    uint32_t *rows = pt_arena_alloc(c->p->scratch, count, sizeof *rows, err);
    if (!shapes || !rows)
        return false;
    for (uint32_t i = 0; i < geometry->visible_count; i++) {
        const pt_graph_object *object = &c->p->graph->objects[geometry->visible[i]];
        const pt_placement *placement = &geometry->placements[geometry->visible[i]];
        const pt_geometry *mesh = object->geometry;
        for (uint32_t k = 0; placement->kind == PT_FLATTENED && k < placement->submesh_count; k++) {
            shapes[params->shape_count] = pt_shape_of(mesh, pt_submesh_at(mesh, k), &object->world,
                                                      pt_mirrors(&object->world));
            rows[params->shape_count++] = placement->submeshes[k].row;
        }
    }
    params->shapes = shapes;
    params->submeshes = rows;
    return true;
}

static bool place_instances(placing *c, pt_error *err) {
    const pt_scene_geometry *geometry = c->geometry;
    pt_instance_set *set = c->set;
    bool flattened_is_instance = geometry->flattened.totals.sound > MOST_PRIMITIVES_IN_TLAS;
    uint32_t count = geometry->instance_count + flattened_is_instance;
    c->instances = pt_arena_alloc(c->p->scratch, count, sizeof *c->instances, err);
    set->posed = pt_arena_alloc(&set->resource.host, count, sizeof *set->posed, err);
    set->boxes = pt_arena_alloc(&set->resource.host, count, sizeof *set->boxes, err);
    if (!c->instances || !set->posed || !set->boxes)
        return false;
    for (uint32_t i = 0; i < geometry->visible_count; i++) {
        uint32_t object = geometry->visible[i];
        pt_placement_kind kind = geometry->placements[object].kind;
        if (kind != PT_FLATTENED &&
            !(kind == PT_DEFORMED ? place_deformed(c, object, err) : place_rigid(c, object, err)))
            return false;
    }
    pt_tlas_params params = {
        .last = c->last ? c->last->tlas : NULL, .boxes = set->boxes, .instance_count = count};
    if (flattened_is_instance) {
        c->instances[count - 1] = instance_in_place(geometry->flattened.kernel, 0);
        set->boxes[count - 1] = pt_box_padded(geometry->flattened.totals.box);
    } else if (!list_flattened_shapes(c, &params, err)) {
        return false;
    }
    pt_accel_memory memory = pt_accel_memory_of(&set->resource);
    set->tlas = pt_buffer_check(&c->motions, err) ? pt_tlas_create(&memory, &params, err) : NULL;
    if (!set->tlas)
        return false;
    set->world = pt_tlas_kernel(set->tlas);
    set->instances = PT_UPLOAD(&set->resource, c->instances, count);
    set->motions = pt_upload(&set->resource.device, c->motions.data, c->motions.size, err);
    set->bounds = pt_box_union(set->bounds, set->of_deformed.box);
    return !c->sync || tighten_bounds(c, err);
}

static void bind_object(const placing *c, uint32_t number, pt_kernel_submesh *rows) {
    const pt_graph_object *object = &c->p->graph->objects[number];
    const pt_placement *placement = &c->geometry->placements[number];
    const pt_deformed_object *deformed =
        placement->kind == PT_DEFORMED ? c->set->posed[placement->instance].deformed : NULL;
    uint32_t mirrored = pt_mirrored_flag(c->p, number);
    for (uint32_t k = 0; k < placement->submesh_count; k++) {
        const pt_placed_submesh *submesh = &placement->submeshes[k];
        const pt_resident_attributes *attributes =
            deformed ? &deformed->attributes[k] : &submesh->attributes;
        rows[submesh->row] = (pt_kernel_submesh){
            .material = submesh->material,
            .flags = mirrored | (attributes->needs & PT_NEEDS_VERTICES ? PT_SUBMESH_VERTICES : 0) |
                     (attributes->corners ? PT_SUBMESH_CORNERS : 0),
            .first_id = submesh->first_id,
            .first_light = submesh->first_light,
            .indices = attributes->indices,
            .vertices = attributes->vertices,
            .corners = attributes->corners,
            .object_id = object->id,
            .object = number};
    }
}

static bool bind_submeshes(const placing *c, pt_error *err) {
    const pt_scene_geometry *geometry = c->geometry;
    if (!c->sync && !geometry->has_deformed) {
        c->set->submeshes = c->last->submeshes;
        return true;
    }
    pt_kernel_submesh *rows = pt_arena_alloc(c->p->scratch, geometry->row_count, sizeof *rows, err);
    if (!rows)
        return false;
    for (uint32_t i = 0; i < geometry->visible_count; i++)
        bind_object(c, geometry->visible[i], rows);
    c->set->submeshes = PT_UPLOAD(&c->set->resource, rows, geometry->row_count);
    return true;
}

const pt_instance_set *pt_pose_instances(const pt_posing *p, const pt_sync_params *sync,
                                         pt_error *err) {
    const pt_resource *pose = &p->pose->resource;
    const pt_device_scene *at_rest = sync ? sync->last : p->scene;
    placing c = {.p = p,
                 .sync = sync,
                 .geometry = p->scene->geometry,
                 .set = pt_resource_create(pose->cache, sizeof *c.set, pose->cancelled, err),
                 .last = at_rest ? at_rest->rest->instances : NULL};
    if (!c.set)
        return NULL;
    c.set->world = c.geometry->flattened.kernel;
    c.set->bounds = c.geometry->flattened.totals.box;
    c.set->of_deformed.box = pt_empty_box();
    bool done =
        (!c.geometry->instance_count || place_instances(&c, err)) && bind_submeshes(&c, err);
    pt_buffer_free(&c.motions);
    if (done && !c.set->resource.device.failed)
        return c.set;
    pt_release(c.set);
    return NULL;
}
