/* The geometry of one pose: instances in their places under a TLAS, and the table that binds each
 * submesh to its material and attributes. */
#include "daemon/scene/sync/steps.h"

/* In a scene with instances, up to this many flattened primitives lie directly in the TLAS, which
 * saves rays an instance. More become one instance, so that moving the others leaves them alone.
 * So do any beside very many instances, so that moving them does not build that TLAS again. */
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

/* The placement that a rigid instance has in the last pose, if it is of the same mesh there. */
static const pt_placement *previous_placement(const placing *c, uint32_t object) {
    const pt_placement *now = &c->geometry->placements[object];
    if (!c->sync)
        return now;
    uint32_t previous = pt_change_of(c->sync, object).previous;
    const pt_placement *was =
        previous == PT_NO_INDEX ? NULL : &c->sync->last->geometry->placements[previous];
    return was && was->blas == now->blas ? was : NULL;
}

/* `task` has its `object`, `shared`, `blas` and `box`. */
static bool place_copies(placing *c, pt_copy_task task, bool moves, pt_error *err) {
    const pt_placement *placement = &c->geometry->placements[task.object];
    task.step_count = moves ? c->p->step_count : 1;
    task.instances = &c->instances[placement->instance];
    task.boxes = &c->set->boxes[placement->instance];
    task.stride = placement->has_rows_for_copies ? placement->submesh_count : 0;
    if (task.step_count > 1) {
        task.shared.first_step = PT_ITEM_COUNT(c->motions, pt_affine);
        task.motions = pt_buffer_extend(&c->motions, (size_t)placement->copy_count *
                                                         task.step_count * sizeof(pt_affine));
    }
    return pt_buffer_check(&c->motions, err) && pt_copies_place(c->p, &task, err);
}

static bool place_rigid(placing *c, uint32_t number, pt_error *err) {
    const pt_graph_object *object = &c->p->graph->objects[number];
    const pt_placement *placement = &c->geometry->placements[number];
    const pt_blas *blas = placement->blas->blas;
    pt_instance shared = instance_in_place(pt_blas_kernel(blas), placement->submeshes->row);
    pt_transform now = pt_posed(c->p, number, PT_STEP_NOW), inverse;
    pt_posed_instance *posed = &c->set->posed[placement->posed];
    *posed = (pt_posed_instance){
        .world = now, .tight_box = pt_empty_box(), .is_single = object->instancer == PT_NO_INDEX};
    bool is_still = !object->moves || c->p->step_count == 1;
    const pt_placement *was =
        c->last && posed->is_single && is_still ? previous_placement(c, number) : NULL;
    const pt_posed_instance *before = was ? &c->last->posed[was->posed] : NULL;
    if (!before || !before->is_single || !pt_same_transform(&now, &before->world)) {
        pt_copy_task task = {.object = number,
                             .shared = shared,
                             .blas = blas,
                             .box = pt_box_padded(pt_blas_totals(blas)->box)};
        return place_copies(c, task, object->moves, err);
    }
    *posed = *before;
    pt_instance_set_transform(&shared, &now, pt_transform_invert(&now, &inverse) ? &inverse : NULL);
    c->instances[placement->instance] = shared;
    c->set->boxes[placement->instance] = c->last->boxes[was->instance];
    return true;
}

static bool place_deformed(placing *c, uint32_t object, pt_error *err) {
    const pt_placement *placement = &c->geometry->placements[object];
    const pt_deformed_object *deformed = pt_deformed_obtain(&c->set->resource, c->p, object, err);
    if (!deformed)
        return false;
    pt_instance shared = instance_in_place(deformed->blas.kernel, placement->submeshes->row);
    pt_primitive_totals totals = deformed->blas.totals;
    uint32_t instancer = c->p->graph->objects[object].instancer;
    if (instancer != PT_NO_INDEX)
        totals.box = pt_empty_box();
    pt_totals_add(&c->set->of_deformed, &totals);
    c->set->posed[placement->posed].deformed = deformed;
    if (instancer != PT_NO_INDEX)
        return place_copies(
            c, (pt_copy_task){.object = object, .shared = shared, .box = deformed->blas.box},
            c->p->graph->objects[instancer].moves, err);
    c->instances[placement->instance] = shared;
    c->set->boxes[placement->instance] = deformed->blas.box;
    return true;
}

/* Steps through 0 to count - 1 in a scattered order. */
static size_t scattered(size_t i, size_t count) {
    const uint64_t prime = 2654435761u;
    return i * prime % count;
}

static const pt_shape *own_shapes(const placing *c, uint32_t object, pt_error *err) {
    const pt_geometry *mesh = c->p->graph->objects[object].geometry;
    pt_shape *shapes = pt_arena_alloc(c->p->scratch, pt_submesh_count(mesh), sizeof *shapes, err);
    for (uint32_t k = 0; shapes && k < pt_submesh_count(mesh); k++)
        shapes[k] = pt_shape_of(mesh, pt_submesh_at(mesh, k), &PT_IDENTITY, false);
    return shapes;
}

/* Copies that are deformed, or have very many primitives in all, count with their boxes. */
static bool widen_bounds(const placing *c, uint32_t object, pt_error *err) {
    enum { MOST_COPIED_PRIMITIVES = 1 << 24 };
    const pt_placement *placement = &c->geometry->placements[object];
    pt_instance_set *set = c->set;
    pt_posed_instance *posed = &set->posed[placement->posed];
    uint64_t primitives =
        c->p->graph->objects[object].geometry->primitive_count * placement->copy_count;
    bool is_exact = posed->is_single || (!posed->deformed && primitives <= MOST_COPIED_PRIMITIVES);
    pt_copies copies = pt_copies_of(c->p, object, PT_STEP_NOW, posed->world);
    const pt_shape *shapes = NULL;
    for (size_t i = 0; i < copies.count; i++) {
        size_t copy = scattered(i, copies.count);
        pt_box box = set->boxes[placement->instance + copy];
        if (pt_box_is_empty(box) ||
            pt_box_holds(pt_box_grown(set->bounds, pt_box_reach(box) * 0x1p-18f), box))
            continue;
        if (is_exact && (!posed->is_single || pt_box_is_empty(posed->tight_box))) {
            shapes = shapes ? shapes : own_shapes(c, object, err);
            if (!shapes)
                return false;
            pt_transform world = pt_copy_world(&copies, copy);
            posed->tight_box = pt_blas_tight_bounds(placement->blas->blas, shapes, &world);
        }
        set->bounds = pt_box_union(set->bounds, is_exact ? posed->tight_box : box);
    }
    return true;
}

/* Widens the bounds to touch every rigid instance. Only those that might stick out of the bounds so
 * far have their triangles visited, and taking them in a scattered order keeps those few. */
static bool tighten_bounds(const placing *c, pt_error *err) {
    const pt_scene_geometry *geometry = c->geometry;
    for (size_t i = 0; i < geometry->visible_count; i++) {
        uint32_t object = geometry->visible[scattered(i, geometry->visible_count)];
        bool is_copied = c->p->graph->objects[object].instancer != PT_NO_INDEX;
        if ((is_copied || geometry->placements[object].kind == PT_INSTANCED) &&
            !widen_bounds(c, object, err))
            return false;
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
    bool flattened_is_instance = geometry->flattened.totals.sound >
                                 (geometry->has_many_copies ? 0 : MOST_PRIMITIVES_IN_TLAS);
    uint32_t count = geometry->instance_count + flattened_is_instance;
    c->instances = pt_arena_alloc(c->p->scratch, count, sizeof *c->instances, err);
    set->posed =
        pt_arena_alloc(&set->resource.host, geometry->posed_count, sizeof *set->posed, err);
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
    set->tlas = pt_tlas_create(&memory, &params, err);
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
        placement->kind == PT_DEFORMED ? c->set->posed[placement->posed].deformed : NULL;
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
        uint32_t lights = pt_primitive_count(pt_object_submesh(object, k));
        for (uint32_t copy = 1; copy < pt_row_set_count(placement); copy++) {
            pt_kernel_submesh *row = &rows[submesh->row + copy * placement->submesh_count];
            *row = rows[submesh->row];
            row->first_light += row->first_light == PT_NONE ? 0 : copy * lights;
        }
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
