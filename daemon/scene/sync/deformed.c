/* An object that a skin or morph targets deform, in one pose. The host deforms its mesh at each
 * motion step and refits a topology to it. The result is keyed by the deformation, so an edit or a
 * time that leaves the object as it is shares it. */
#include "daemon/scene/sync/geometry.h"

#include "daemon/scene/animation.h"

typedef struct {
    const pt_geometry *geometry;
    const pt_placement *placement;
    pt_deformation deformations[PT_MAX_MOTION_STEPS];
    uint32_t step_count;
    bool mirrored, emits;
} deformed_params;

typedef struct {
    const pt_shape *shapes;
    uint32_t count;
} topology_params;

static bool make_topology(void *resource, const void *params, pt_error *err) {
    pt_topology_resource *made = resource;
    const topology_params *p = params;
    pt_accel_memory memory = pt_accel_memory_of(&made->resource);
    pt_cache_count_work(made->resource.cache, PT_WORK_BVH_BUILDS, 1);
    made->topology = pt_topology_build(&memory, p->shapes, p->count, true, err);
    return made->topology != NULL;
}

/* The topology is built from whichever pose comes first, since a bind pose may be nothing like the
 * poses that are shown. */
static bool fit_blas(pt_deformed_object *made, const deformed_params *p, const pt_shape *shapes,
                     pt_error *err) {
    pt_digester digester;
    pt_digester_begin(&digester, "deformed topology");
    PT_DIGESTER_ADD(&digester, p->geometry->digest);
    const pt_topology_resource *topology = pt_resource_obtain(
        &made->resource, &digester,
        (pt_resource_maker){
            .size = sizeof *topology,
            .make = make_topology,
            .params = &(topology_params){.shapes = shapes, .count = p->placement->submesh_count}},
        err);
    if (!topology)
        return false;
    pt_accel_memory memory = pt_accel_memory_of(&made->resource);
    pt_cache_count_work(made->resource.cache, PT_WORK_BVH_REFITS, 1);
    return pt_deformed_blas_fit(&made->blas, &memory, topology->topology, shapes, p->step_count,
                                err);
}

static bool deform(pt_deformed_object *made, const deformed_params *p, pt_arena *scratch,
                   pt_error *err) {
    const pt_transform identity = PT_IDENTITY;
    uint32_t count = p->placement->submesh_count, request_count = 0;
    pt_shape *shapes = pt_arena_alloc(scratch, count, p->step_count * sizeof *shapes, err);
    pt_attribute_request *requests = pt_arena_alloc(scratch, count, sizeof *requests, err);
    made->attributes = pt_arena_alloc(&made->resource.host, count, sizeof *made->attributes, err);
    if (!shapes || !requests || !made->attributes)
        return false;
    for (uint32_t step = 0; step < p->step_count; step++) {
        const pt_mesh *mesh = pt_deform(p->geometry->mesh, &p->deformations[step],
                                        p->emits ? &made->resource.host : scratch, err);
        if (!mesh)
            return false;
        made->meshes[step] = p->emits ? mesh : NULL;
        for (uint32_t i = 0; i < count; i++) {
            shapes[(size_t)step * count + i] =
                pt_shape_of(p->geometry, &mesh->submeshes[i], &identity, p->mirrored);
            if (step == PT_STEP_NOW && p->placement->submeshes[i].needs)
                requests[request_count++] =
                    (pt_attribute_request){.submesh = &mesh->submeshes[i],
                                           .to_world = &identity,
                                           .mirrored = p->mirrored,
                                           .needs = p->placement->submeshes[i].needs,
                                           .result = &made->attributes[i]};
        }
    }
    return fit_blas(made, p, shapes, err) &&
           pt_attributes_upload(&made->resource, requests, request_count, err);
}

static bool make_deformed(void *resource, const void *params, pt_error *err) {
    pt_arena scratch = {0};
    bool done = deform(resource, params, &scratch, err);
    pt_arena_free(&scratch);
    return done;
}

const pt_deformed_object *pt_deformed_obtain(pt_resource *user, const pt_posing *p, uint32_t object,
                                             pt_error *err) {
    const pt_placement *placement = &p->scene->geometry->placements[object];
    pt_transform now = pt_posed(p, object, PT_STEP_NOW);
    deformed_params params = {.geometry = p->graph->objects[object].geometry,
                              .placement = placement,
                              .step_count = p->step_count,
                              .mirrored = pt_mirrors(&now),
                              .emits = placement->material_flags & PT_MATERIAL_EMITS};
    pt_digester digester;
    pt_digester_begin(&digester, "deformed");
    PT_DIGESTER_ADD(&digester, params.geometry->digest);
    /* The meshes that an emitter keeps point into this very model. */
    const void *kept_from = params.emits ? params.geometry->mesh : NULL;
    PT_DIGESTER_ADD(&digester, kept_from);
    for (uint32_t i = 0; i < placement->submesh_count; i++)
        PT_DIGESTER_ADD(&digester, placement->submeshes[i].needs);
    for (uint32_t step = 0; step < p->step_count; step++) {
        pt_deformation *d = &params.deformations[step];
        double time = pt_motion_step_time(p->timing, step);
        if (!pt_deformation_at(p->graph, object, p->worlds[step], p->timing->timed ? &time : NULL,
                               p->scratch, d, err))
            return NULL;
        PT_DIGESTER_ADD(&digester, d->world);
        pt_digester_add(&digester, d->joints, d->joint_count * sizeof *d->joints);
        pt_digester_add(&digester, d->weights, d->weight_count * sizeof *d->weights);
    }
    return pt_resource_obtain(user, &digester,
                              (pt_resource_maker){.size = sizeof(pt_deformed_object),
                                                  .make = make_deformed,
                                                  .params = &params,
                                                  .transient = true},
                              err);
}
