#include "daemon/scene/sync/steps.h"

#include "daemon/scene/animation.h"
#include "daemon/scene/sync/textures.h"

uint32_t pt_motion_step_count(const pt_timing *timing) {
    return !timing->timed          ? 1
           : timing->shutter > 0   ? PT_MAX_MOTION_STEPS
           : timing->interval != 0 ? PT_STEP_NEXT_FRAME + 1
                                   : 1;
}

double pt_motion_step_time(const pt_timing *timing, uint32_t step) {
    if (step < PT_STEP_SHUTTER)
        return step == PT_STEP_NOW ? timing->time : timing->time + timing->interval;
    return timing->time +
           timing->shutter * ((double)(step - PT_STEP_SHUTTER) / PT_SHUTTER_STEPS - 0.5);
}

/* Hands the caller's reference to `part`, which is NULL after a failure, over to `user`. */
static bool adopt(pt_resource *user, const void *part, pt_error *err) {
    bool done = part && pt_resource_use(user, part, err);
    pt_release(part);
    return done;
}

static bool find_worlds(pt_posing *p, pt_error *err) {
    for (uint32_t step = 0; p->timing->timed && step < p->step_count; step++) {
        p->worlds[step] =
            pt_arena_alloc(p->scratch, p->graph->object_count, sizeof(pt_transform), err);
        if (!p->worlds[step])
            return false;
        pt_worlds_at(p->graph, pt_motion_step_time(p->timing, step), p->worlds[step]);
    }
    return true;
}

/* The sphere is rounded outwards, so that how tightly its boxes were found changes no picture. */
static void set_bounding_sphere(const pt_posing *p) {
    pt_box box = p->pose->instances->bounds;
    for (uint32_t i = 0; p->timing->timed && i < p->scene->geometry->instance_count; i++)
        box = pt_box_union(box, p->pose->instances->boxes[i]);
    if (pt_box_is_empty(box))
        return;
    float radius = fmaxf(0.5f * pt_length(pt_box_size(box)), 1e-20f);
    float step = exp2f(floorf(log2f(radius)) - 4);
    pt_kernel_scene *kernel = &p->pose->kernel;
    for (unsigned axis = 0; axis < 3; axis++)
        pt_set_axis(&kernel->center, axis, step * roundf(pt_axis(pt_box_center(box), axis) / step));
    kernel->radius = step * (ceilf(radius / step) + 1);
}

static bool fill_pose(pt_posing *p, const pt_sync_params *sync, pt_error *err) {
    pt_pose *pose = p->pose;
    const pt_device_scene *scene = p->scene;
    pose->graph = p->graph;
    if (!find_worlds(p, err))
        return false;
    if (sync && sync->last && sync->last->geometry == scene->geometry)
        pose->instances = pt_retain(sync->last->rest->instances);
    else if (!sync && !scene->geometry->has_moving)
        pose->instances = pt_retain(scene->rest->instances);
    else
        pose->instances = pt_pose_instances(p, sync, err);
    if (!adopt(&pose->resource, pose->instances, err))
        return false;
    pose->bounds = sync ? pose->instances->bounds : scene->rest->bounds;
    pose->kernel = (pt_kernel_scene){
        .world = pose->instances->world,
        .instances = pose->instances->instances,
        .motions = pose->instances->motions,
        .submeshes = pose->instances->submeshes,
        .materials = scene->materials->resident,
        .medium_coefficients = scene->materials->media,
        .medium_count = scene->materials->medium_count,
        .traits = scene->materials->traits,
        .features = scene->materials->features | scene->geometry->features |
                    (p->step_count == PT_MAX_MOTION_STEPS ? PT_FEATURE_MOTION : 0)};
    set_bounding_sphere(p);
    if (!pt_pose_micromaps(p, err) || !pt_pose_lights(p, err) || !pt_pose_distant_lights(p, err) ||
        !pt_pose_tags(p, err) || !pt_pose_volumes(p, err))
        return false;
    return !pose->resource.device.failed;
}

static pt_pose *make_pose(const pt_device_scene *scene, const pt_graph *graph,
                          const pt_timing *timing, const pt_sync_params *sync, pt_error *err) {
    pt_arena scratch = {0};
    pt_posing p = {.pose = pt_resource_create(scene->resource.cache, sizeof(pt_pose),
                                              sync ? sync->cancelled : NULL, err),
                   .scene = scene,
                   .graph = graph,
                   .timing = timing,
                   .step_count = pt_motion_step_count(timing),
                   .scratch = &scratch};
    bool done = p.pose && fill_pose(&p, sync, err);
    pt_arena_free(&scratch);
    if (done)
        return p.pose;
    pt_release(p.pose);
    return NULL;
}

const pt_pose *pt_scene_pose_at(const pt_device_scene *scene, const pt_graph *graph,
                                const pt_timing *timing, pt_error *err) {
    return make_pose(scene, graph, timing, NULL, err);
}

static void destroy_own_graph(pt_resource *pose) {
    pt_graph_destroy((pt_graph *)((pt_pose *)pose)->graph);
}

const pt_pose *pt_scene_pose_changed(const pt_sync_params *params, const pt_timing *timing,
                                     pt_error *err) {
    const pt_device_scene *scene = pt_scene_sync(params, err);
    pt_pose *pose = scene ? make_pose(scene, params->graph, timing, NULL, err) : NULL;
    if (pose && pt_resource_use(&pose->resource, scene, err)) {
        pose->resource.finalize = destroy_own_graph;
        pt_release(scene);
        return pose;
    }
    pt_release(pose);
    pt_release(scene);
    pt_graph_destroy((pt_graph *)params->graph);
    return NULL;
}

static bool sync_look(pt_device_scene *scene, const pt_scene_look_table *given,
                      pt_named_look *named, pt_error *err) {
    pt_look *look = &named->look;
    pt_texture_source table = pt_texture_from(given->table, 0, false, PT_CLAMPED);
    const double *domain = table.picture->placement;
    double size = table.data.width;
    for (size_t axis = 0; axis < 3; axis++) {
        double scale = (size - 1) / size / domain[4 * axis];
        pt_set_axis(&look->scale, (unsigned)axis, (float)scale);
        pt_set_axis(&look->start, (unsigned)axis, (float)(0.5 / size - domain[9 + axis] * scale));
    }
    named->key = given->element.key;
    named->table = table.data;
    look->is_3d = table.data.kind == PT_TEXTURE_3D;
    look->table = pt_texture_obtain(&scene->resource, &table, err);
    return look->table != 0;
}

static bool sync_looks(pt_device_scene *scene, const pt_table *looks, pt_error *err) {
    scene->looks =
        pt_arena_alloc(&scene->resource.host, (size_t)looks->count + 1, sizeof *scene->looks, err);
    for (uint32_t i = 0; scene->looks && i < looks->count; i++)
        if (!sync_look(scene, (const void *)looks->elements[i], &scene->looks[i], err))
            return false;
    return scene->looks != NULL;
}

static bool fill_scene(pt_device_scene *scene, const pt_sync_params *params, pt_error *err) {
    const pt_device_scene *last = params->last;
    const pt_graph *graph = params->graph;
    scene->materials = pt_sync_materials(params, err);
    if (!adopt(&scene->resource, scene->materials, err))
        return false;
    bool same_geometry = last && !params->changes->objects &&
                         pt_materials_bind_alike(last->materials, scene->materials);
    scene->geometry = same_geometry ? pt_retain(last->geometry)
                                    : pt_sync_geometry(params, scene->materials->materials, err);
    if (!adopt(&scene->resource, scene->geometry, err))
        return false;
    if (!pt_sync_environment(scene, graph, err) || !pt_sync_volumes(scene, graph, err) ||
        !sync_looks(scene, graph->tables[PT_LOOKS], err))
        return false;
    scene->rest = make_pose(scene, graph, &(pt_timing){0}, params, err);
    if (!adopt(&scene->resource, scene->rest, err))
        return false;
    pt_primitive_totals totals = scene->geometry->flattened.totals;
    pt_totals_add(&totals, &scene->geometry->of_instanced);
    pt_totals_add(&totals, &scene->rest->instances->of_deformed);
    scene->degenerate = totals.degenerate - scene->geometry->strand_count;
    scene->not_finite = totals.not_finite;
    scene->triangles = scene->geometry->triangles;
    scene->catches_shadows = scene->materials->catches_shadows;
    return !scene->resource.device.failed;
}

const pt_device_scene *pt_scene_sync(const pt_sync_params *params, pt_error *err) {
    pt_device_scene *scene =
        pt_resource_create(params->cache, sizeof *scene, params->cancelled, err);
    if (!scene || fill_scene(scene, params, err))
        return scene;
    pt_release(scene);
    return NULL;
}
