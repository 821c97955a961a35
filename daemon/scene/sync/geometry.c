/* Runs the steps that make a scene's geometry, and gives each instanced mesh its BLAS. */
#include "daemon/scene/sync/geometry.h"

pt_shape pt_shape_of(const pt_geometry *geometry, const pt_submesh *submesh,
                     const pt_transform *to_world, bool mirrored) {
    if (submesh && submesh->is_points)
        return (pt_shape){.to_world = *to_world,
                          .positions = submesh->positions,
                          .radius = (float)geometry->radius,
                          .radii = submesh->radii,
                          .colors = submesh->colors,
                          .scale = pt_transform_uniform_scale(to_world),
                          .vertex_count = submesh->vertex_count,
                          .primitive_count = submesh->vertex_count,
                          .is_sphere = !submesh->strand_count,
                          .is_points = !submesh->strand_count,
                          .is_curves = submesh->strand_count > 0};
    if (submesh)
        return (pt_shape){.to_world = *to_world,
                          .positions = submesh->positions,
                          .indices = submesh->indices,
                          .vertex_count = submesh->vertex_count,
                          .primitive_count = submesh->triangle_count,
                          .mirrored = mirrored};
    return (pt_shape){.center = pt_narrow(pt_transform_point(to_world, geometry->center)),
                      .radius = (float)(geometry->radius * pt_transform_uniform_scale(to_world)),
                      .primitive_count = 1,
                      .is_sphere = true};
}

bool pt_too_far(const pt_graph_object *object, pt_error *err) {
    return pt_fail(err, PT_E_INVALID_PARAMS,
                   "objects.%.200s: it reaches further than %g from the origin",
                   object->object->element.key, (double)PT_MAX_COORDINATE);
}

static bool make_instanced_blas(void *resource, const void *params, pt_error *err) {
    pt_blas_resource *made = resource;
    const pt_geometry *geometry = params;
    uint32_t count = pt_submesh_count(geometry);
    pt_arena scratch = {0};
    pt_shape *shapes = pt_arena_alloc(&scratch, count, sizeof *shapes, err);
    if (!shapes)
        return false;
    for (uint32_t i = 0; i < count; i++)
        shapes[i] = pt_shape_of(geometry, pt_submesh_at(geometry, i), &PT_IDENTITY, false);
    pt_accel_memory memory = pt_accel_memory_of(&made->resource);
    pt_cache_count_work(made->resource.cache, PT_WORK_BVH_BUILDS, 1);
    made->blas = pt_blas_build(&memory, shapes, count, true, err);
    pt_arena_free(&scratch);
    return made->blas != NULL;
}

/* For the first object that is an instance of a mesh. */
static bool obtain_instanced_mesh(pt_geometry_sync *s, uint32_t number, pt_error *err) {
    const pt_geometry *geometry = s->params->graph->objects[number].geometry;
    pt_placement *placement = &s->geometry->placements[number];
    pt_resource *user = &s->geometry->resource;
    pt_digester digester;
    pt_digester_begin(&digester, "instanced BLAS");
    PT_DIGESTER_ADD(&digester, geometry->digest);
    placement->blas = pt_resource_obtain(user, &digester,
                                         (pt_resource_maker){.size = sizeof(pt_blas_resource),
                                                             .make = make_instanced_blas,
                                                             .params = geometry},
                                         err);
    if (!placement->blas)
        return false;
    pt_totals_add(&s->geometry->of_instanced, pt_blas_totals(placement->blas->blas));
    const pt_transform identity = PT_IDENTITY;
    pt_attribute_request *requests =
        pt_arena_alloc(&s->scratch, placement->submesh_count, sizeof *requests, err);
    if (!requests)
        return false;
    size_t count = 0;
    for (uint32_t i = 0; i < placement->submesh_count; i++)
        if (placement->submeshes[i].needs)
            requests[count++] =
                (pt_attribute_request){.geometry = geometry,
                                       .number = i,
                                       .submesh = pt_submesh_at(geometry, i),
                                       .to_world = &identity,
                                       .needs = placement->submeshes[i].needs,
                                       .result = &placement->submeshes[i].attributes};
    return pt_attributes_obtain(user, requests, count, err);
}

/* The rows of instances follow those of the flattened objects. */
static bool prepare_instances(pt_geometry_sync *s, pt_error *err) {
    pt_scene_geometry *geometry = s->geometry;
    for (uint32_t i = 0; geometry->instance_count && i < geometry->visible_count; i++) {
        uint32_t number = geometry->visible[i];
        pt_placement *placement = &geometry->placements[number];
        if (placement->kind == PT_FLATTENED)
            continue;
        if (placement->kind == PT_INSTANCED && placement->first_user == number &&
            !obtain_instanced_mesh(s, number, err))
            return false;
        const pt_placement *first = &geometry->placements[placement->first_user];
        placement->blas = first->blas;
        for (uint32_t k = 0; k < placement->submesh_count; k++) {
            placement->submeshes[k].attributes = first->submeshes[k].attributes;
            placement->submeshes[k].row = geometry->row_count + k;
        }
        geometry->row_count += placement->submesh_count * pt_row_set_count(placement);
    }
    return true;
}

static void finalize(pt_resource *resource) {
    pt_dynamic_blas_destroy(((pt_scene_geometry *)resource)->flattened.dynamic);
}

static const pt_scene_geometry *make(const pt_sync_params *params, const pt_material *materials,
                                     const pt_scene_geometry *last, pt_error *err) {
    pt_geometry_sync s = {
        .params = params,
        .materials = materials,
        .geometry = pt_resource_create(params->cache, sizeof *s.geometry, params->cancelled, err),
        .last = last};
    if (!s.geometry)
        return NULL;
    s.geometry->resource.finalize = finalize;
    bool done = pt_geometry_lay_out(&s, err) && pt_geometry_flatten(&s, err) &&
                pt_geometry_flatten_attributes(&s, err) && prepare_instances(&s, err);
    pt_arena_free(&s.scratch);
    if (done)
        return s.geometry;
    pt_release(s.geometry);
    return NULL;
}

const pt_scene_geometry *pt_sync_geometry(const pt_sync_params *params,
                                          const pt_material *materials, pt_error *err) {
    const pt_scene_geometry *last = params->last ? params->last->geometry : NULL;
    const pt_scene_geometry *geometry = make(params, materials, last, err);
    /* Subtrees take more memory, and more levels, than one static BLAS. An edit must not be refused
     * for either if a load of its result would not be. */
    if (!geometry && last && (err->kind == PT_E_OUT_OF_MEMORY || err->kind == PT_E_LIMIT))
        geometry = make(params, materials, NULL, err);
    return geometry;
}
