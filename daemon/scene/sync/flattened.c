/* The BLAS of the flattened objects. A load builds one static BLAS of them all. An edit leaves that
 * alone: an object that it hides is pruned from a copy, and an object that it moves, reshapes or
 * adds gets a subtree of its own, which later edits refit on the device. */
#include "daemon/scene/sync/geometry.h"

enum {
    /* So few primitives are built anew as quickly as they are refitted, and then trace faster. */
    ALWAYS_REBUILT = 256,
    /* The static BLAS is built anew from what is left of it, once that is less than 1 in this many.
     */
    SHRINK_AT = 4,
    /* More new objects than this cost less in one tree than in a subtree each. */
    MOST_NEW_SUBTREES = 1024,
};

/* A subtree whose SAH cost has grown by this factor, as its vertices moved, gets a new topology. */
static const float MAX_LOOSENESS = 2;

typedef struct {
    pt_geometry_sync *s;
    const pt_graph *graph;
    pt_scene_geometry *geometry;
    uint32_t *previous; /* For each object, its subtree in the last scene if it is unchanged. */
    /* In primitives: */
    uint64_t visible, added, still_static; /* The last counts hidden objects too. */
    uint32_t added_objects;
} flattening;

static const pt_geometry *geometry_of(const flattening *f, uint32_t object) {
    return f->graph->objects[object].geometry;
}

static uint64_t size_of(const flattening *f, uint32_t number) {
    const pt_graph_object *object = &f->graph->objects[number];
    return object->triangle_count ? object->triangle_count : object->geometry->primitive_count;
}

/* Gives an object what it had in the last scene, as far as that still holds. */
static void inherit(flattening *f, uint32_t number) {
    pt_placement *now = &f->geometry->placements[number];
    pt_object_change change = pt_change_of(f->s->params, number);
    const pt_placement *was =
        change.previous == PT_NO_INDEX ? NULL : &f->s->last->placements[change.previous];
    if (was && was->topology &&
        (!(change.flags & PT_CHANGED_GEOMETRY) ||
         pt_same_digest(&was->topology->connectivity, &geometry_of(f, number)->topology)))
        now->topology = was->topology;
    if (was && !(change.flags & PT_CHANGED_GEOMETRY))
        now->source = was->source;
    if (was && !(change.flags & (PT_CHANGED_GEOMETRY | PT_CHANGED_TRANSFORM))) {
        now->first_static_shape = was->first_static_shape;
        f->previous[number] = was->subtree;
    }
    f->still_static += now->first_static_shape != PT_NONE ? size_of(f, number) : 0;
    bool is_added = now->kind == PT_FLATTENED && now->first_static_shape == PT_NONE &&
                    !now->topology && !(was && was->kind == PT_FLATTENED);
    f->added += is_added ? size_of(f, number) : 0;
    f->added_objects += is_added;
}

typedef struct {
    const flattening *f;
    uint32_t shape_count;
} static_params;

static bool make_static_blas(void *resource, const void *params, pt_error *err) {
    pt_blas_resource *made = resource;
    const static_params *p = params;
    const flattening *f = p->f;
    pt_shape *shapes = pt_arena_alloc(&f->s->scratch, p->shape_count, sizeof *shapes, err);
    if (!shapes)
        return false;
    for (uint32_t i = 0; i < f->graph->object_count; i++) {
        const pt_placement *placement = &f->geometry->placements[i];
        const pt_transform *world = &f->graph->objects[i].world;
        for (uint32_t k = 0;
             placement->first_static_shape != PT_NONE && k < placement->submesh_count; k++)
            shapes[placement->first_static_shape + k] = pt_shape_of(
                geometry_of(f, i), pt_submesh_at(geometry_of(f, i), k), world, pt_mirrors(world));
    }
    pt_accel_memory memory = pt_accel_memory_of(&made->resource);
    pt_cache_count_work(made->resource.cache, PT_WORK_BVH_BUILDS, 1);
    made->blas = pt_blas_build(&memory, shapes, p->shape_count, false, err);
    return made->blas != NULL;
}

/* Finds or builds a static BLAS: of all flattened objects, or else of the visible ones that were in
 * the last. In that case there is none if no object is left. */
static bool obtain_static_blas(flattening *f, bool of_all, pt_error *err) {
    static_params params = {.f = f};
    pt_digester digester;
    pt_digester_begin(&digester, "static BLAS");
    for (uint32_t i = 0; i < f->graph->object_count; i++) {
        pt_placement *placement = &f->geometry->placements[i];
        bool is_in =
            placement->kind == PT_FLATTENED && (of_all || placement->first_static_shape != PT_NONE);
        placement->first_static_shape = is_in ? params.shape_count : PT_NONE;
        if (!is_in)
            continue;
        params.shape_count += placement->submesh_count;
        placement->topology = NULL;
        placement->source = NULL;
        PT_DIGESTER_ADD(&digester, geometry_of(f, i)->digest);
        PT_DIGESTER_ADD(&digester, f->graph->objects[i].world);
    }
    if (!of_all && !params.shape_count)
        return true;
    f->geometry->flattened.base = pt_resource_obtain(
        &f->geometry->resource, &digester,
        (pt_resource_maker){
            .size = sizeof(pt_blas_resource), .make = make_static_blas, .params = &params},
        err);
    return f->geometry->flattened.base != NULL;
}

/* An edit that brings most of the scene costs about a load either way, so it gets the best tree.
 * That does not hold for one that serves a single picture, or that takes away about as much as it
 * brings: the next is then likely to show the same meshes in other places, and their subtrees have
 * topologies in the cache. A single mesh traces nearly as fast in its own subtree. */
static bool deserves_new_tree(const flattening *f) {
    if (f->added_objects <= 1 || 2 * f->added <= f->visible)
        return false;
    uint64_t before = f->s->last->flattened.totals.sound, kept = f->visible - f->added;
    bool is_exchange = before > kept + f->added / 4;
    return f->added_objects > MOST_NEW_SUBTREES || !(f->s->params->is_temporary || is_exchange);
}

static bool choose_static_blas(flattening *f, pt_error *err) {
    const pt_scene_geometry *last = f->s->last;
    for (uint32_t i = 0; i < f->graph->object_count; i++) {
        const pt_placement *placement = &f->geometry->placements[i];
        f->previous[i] = PT_NONE;
        f->visible += placement->kind == PT_FLATTENED ? size_of(f, i) : 0;
        if (last && placement->submesh_count &&
            (placement->kind == PT_FLATTENED || placement->kind == PT_ABSENT))
            inherit(f, i);
    }
    if (!last || f->visible <= ALWAYS_REBUILT || deserves_new_tree(f))
        return obtain_static_blas(f, true, err);
    const pt_blas_resource *base = last->flattened.base;
    if (!base || !f->still_static ||
        SHRINK_AT * f->still_static < pt_blas_totals(base->blas)->sound)
        return obtain_static_blas(f, false, err);
    f->geometry->flattened.base = base;
    return pt_resource_use(&f->geometry->resource, base, err);
}

static bool prepare_new_subtrees(flattening *f, pt_error *err) {
    const pt_geometry **geometries =
        pt_arena_alloc(&f->s->scratch, f->graph->object_count, sizeof(void *), err);
    if (!geometries)
        return false;
    size_t count = 0;
    for (uint32_t i = 0; i < f->graph->object_count; i++) {
        const pt_placement *placement = &f->geometry->placements[i];
        if (placement->kind == PT_FLATTENED && placement->first_static_shape == PT_NONE &&
            !placement->topology)
            geometries[count++] = geometry_of(f, i);
    }
    pt_refit_data_prepare(&f->geometry->resource, geometries, count);
    return true;
}

/* Retains what an object is refitted from, and gets it first if the object needs a subtree. */
static bool keep_refit_data(flattening *f, uint32_t number, pt_error *err) {
    pt_placement *placement = &f->geometry->placements[number];
    pt_resource *user = &f->geometry->resource;
    const pt_geometry *geometry = geometry_of(f, number);
    if (!pt_resource_use(user, placement->topology, err) ||
        !pt_resource_use(user, placement->source, err))
        return false;
    if (placement->subtree == PT_NONE)
        return true;
    if (!placement->topology)
        placement->topology = pt_topology_obtain(user, geometry, false, err);
    if (placement->topology && !placement->source && geometry->mesh)
        placement->source = pt_mesh_source_obtain(user, geometry, err);
    return placement->topology && (placement->source || !geometry->mesh);
}

static pt_subtree_params describe_subtree(const flattening *f, uint32_t number, pt_shape *shapes) {
    const pt_placement *placement = &f->geometry->placements[number];
    const pt_graph_object *object = &f->graph->objects[number];
    const pt_transform *world = &object->world;
    for (uint32_t k = 0; k < placement->submesh_count; k++) {
        shapes[k] =
            pt_shape_of(object->geometry, pt_object_submesh(object, k), world, pt_mirrors(world));
        if (placement->source) {
            shapes[k].positions = placement->source->submeshes[k].positions;
            shapes[k].indices = placement->source->submeshes[k].vertices.indices;
            shapes[k].radii = placement->source->submeshes[k].radii;
            if (shapes[k].is_points)
                shapes[k].colors = placement->source->submeshes[k].vertices.colors;
        }
    }
    return (pt_subtree_params){.topology = placement->topology->topology,
                               .shapes = shapes,
                               .previous = f->previous[number]};
}

static bool create_dynamic_blas(flattening *f, const pt_dynamic_params *params, pt_error *err) {
    pt_scene_geometry *geometry = f->geometry;
    pt_cache *cache = geometry->resource.cache;
    pt_dynamic_blas *blas = pt_dynamic_blas_create(pt_cache_device(cache), params, err);
    pt_dynamic_blas_destroy(geometry->flattened.dynamic);
    geometry->flattened.dynamic = blas;
    if (!blas)
        return false;
    uint64_t refits = 0;
    for (uint32_t i = 0; i < params->subtree_count; i++)
        refits += pt_dynamic_blas_subtree(blas, i)->was_refitted;
    pt_cache_count_work(cache, PT_WORK_BVH_REFITS, refits);
    geometry->resource.other_device_bytes = pt_dynamic_blas_device_bytes(blas);
    return true;
}

/* Gives each subtree that has become too loose a topology for its present positions. */
static bool rebuild_loose_subtrees(flattening *f, pt_dynamic_params *params,
                                   pt_subtree_params *subtrees, pt_error *err) {
    pt_scene_geometry *geometry = f->geometry;
    bool any = false;
    for (uint32_t i = 0; i < f->graph->object_count; i++) {
        pt_placement *placement = &geometry->placements[i];
        if (placement->subtree == PT_NONE)
            continue;
        pt_subtree_params *subtree = &subtrees[placement->subtree];
        subtree->previous = placement->subtree;
        if (!(pt_dynamic_blas_subtree(geometry->flattened.dynamic, placement->subtree)->looseness >
              MAX_LOOSENESS) ||
            pt_same_digest(&placement->topology->built_for, &geometry_of(f, i)->digest) ||
            size_of(f, i) <= PT_LEAF_SIZE)
            continue;
        placement->topology = pt_topology_obtain(&geometry->resource, geometry_of(f, i), true, err);
        if (!placement->topology)
            return false;
        subtree->topology = placement->topology->topology;
        subtree->previous = PT_NONE;
        any = true;
    }
    params->last = geometry->flattened.dynamic;
    return !any || create_dynamic_blas(f, params, err);
}

static bool update_dynamic_blas(flattening *f, pt_error *err) {
    pt_scene_geometry *geometry = f->geometry;
    const pt_blas *base = geometry->flattened.base ? geometry->flattened.base->blas : NULL;
    uint32_t static_count = base ? pt_blas_shape_count(base) : 0, alive_count = 0;
    uint32_t subtree_count = 0;
    size_t shape_count = 0;
    uint8_t *alive = pt_arena_alloc(&f->s->scratch, static_count, 1, err);
    if (!alive || !prepare_new_subtrees(f, err))
        return false;
    for (uint32_t i = 0; i < f->graph->object_count; i++) {
        pt_placement *placement = &geometry->placements[i];
        if (placement->kind == PT_FLATTENED && placement->first_static_shape != PT_NONE) {
            memset(alive + placement->first_static_shape, true, placement->submesh_count);
            alive_count += placement->submesh_count;
        } else if (placement->kind == PT_FLATTENED) {
            placement->subtree = subtree_count++;
            shape_count += placement->submesh_count;
        }
        if (!keep_refit_data(f, i, err))
            return false;
    }
    if (base && !subtree_count && alive_count == static_count)
        return true;
    pt_subtree_params *subtrees =
        pt_arena_alloc(&f->s->scratch, subtree_count, sizeof *subtrees, err);
    pt_shape *shapes = pt_arena_alloc(&f->s->scratch, shape_count, sizeof *shapes, err);
    if (!subtrees || !shapes)
        return false;
    for (uint32_t i = 0; i < f->graph->object_count; i++) {
        const pt_placement *placement = &geometry->placements[i];
        if (placement->subtree == PT_NONE)
            continue;
        subtrees[placement->subtree] = describe_subtree(f, i, shapes);
        shapes += placement->submesh_count;
    }
    pt_dynamic_params params = {.last = f->s->last ? f->s->last->flattened.dynamic : NULL,
                                .base = base,
                                .alive = alive,
                                .subtrees = subtrees,
                                .subtree_count = subtree_count,
                                .cancelled = geometry->resource.cancelled};
    return create_dynamic_blas(f, &params, err) &&
           rebuild_loose_subtrees(f, &params, subtrees, err);
}

static void collect_results(const flattening *f) {
    pt_scene_geometry *geometry = f->geometry;
    const pt_dynamic_blas *dynamic = geometry->flattened.dynamic;
    const pt_blas *base = geometry->flattened.base ? geometry->flattened.base->blas : NULL;
    pt_primitive_totals *totals = &geometry->flattened.totals;
    geometry->flattened.kernel = dynamic ? pt_dynamic_blas_kernel(dynamic) : pt_blas_kernel(base);
    geometry->row_count =
        dynamic ? pt_dynamic_blas_submesh_count(dynamic) : pt_blas_shape_count(base);
    totals->box = pt_empty_box();
    for (uint32_t i = 0; i < geometry->visible_count; i++) {
        const pt_placement *placement = &geometry->placements[geometry->visible[i]];
        if (placement->kind != PT_FLATTENED)
            continue;
        const pt_subtree_info *subtree = placement->subtree == PT_NONE
                                             ? NULL
                                             : pt_dynamic_blas_subtree(dynamic, placement->subtree);
        uint32_t first_row = subtree ? subtree->first_submesh : placement->first_static_shape;
        if (subtree)
            pt_totals_add(totals, &subtree->totals);
        for (uint32_t k = 0; k < placement->submesh_count; k++) {
            placement->submeshes[k].row = first_row + k;
            if (!subtree)
                pt_totals_add(totals, pt_blas_shape_totals(base, first_row + k));
        }
    }
}

bool pt_geometry_flatten(pt_geometry_sync *s, pt_error *err) {
    flattening f = {.s = s, .graph = s->params->graph, .geometry = s->geometry};
    f.previous = pt_arena_alloc(&s->scratch, f.graph->object_count, sizeof *f.previous, err);
    if (!f.previous || !choose_static_blas(&f, err) || !update_dynamic_blas(&f, err))
        return false;
    collect_results(&f);
    return true;
}
