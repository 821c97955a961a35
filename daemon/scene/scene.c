#include "daemon/scene/scene.h"

#include "base/text.h"
#include "daemon/scene/animation.h"

#include <inttypes.h>
#include <stdlib.h>

static pt_camera place_camera(const pt_scene *scene, const pt_named_camera *named,
                              const double *time) {
    const pt_graph *graph = scene->graph;
    pt_transform world =
        time ? pt_world_at(graph, named->object, *time) : graph->objects[named->object].world;
    world.origin = pt_point_along(world.origin, graph->origin, 1);
    return pt_camera_placed(&world, named->lens->fov, named->lens->half_height, scene->bounds);
}

/* A file's planes suit only its camera's own pose. glTF does not scale them with the camera's node,
 * but a document that scales the whole model changes its unit of length. */
static void take_clipping_planes(const pt_scene *scene, const pt_named_camera *named,
                                 pt_camera *camera) {
    const double furthest = 1e12; /* As in the schema, so that a reply can be sent back. */
    double unit = cbrt(fabs(pt_transform_determinant(&scene->graph->objects[named->owner].world)));
    double near = named->lens->near * unit, far = named->lens->far * unit;
    camera->near = near > 0 ? fmin(near, furthest) : 0;
    camera->far = far > camera->near && far <= furthest ? far : 0;
}

static void add_cameras(pt_scene *scene, const pt_graph_use *use) {
    for (uint32_t i = 0; i < use->use->camera_count; i++) {
        const pt_model_camera *given = &use->use->cameras[i];
        pt_named_camera named = {.key = given->key,
                                 .node_key = use->use->node_keys[given->node],
                                 .object = pt_node_object(use, given->node),
                                 .owner = use->owner,
                                 .lens = given};
        pt_camera camera = place_camera(scene, &named, NULL);
        if (pt_camera_check(&camera, &(pt_error){0}))
            pt_buffer_append(&scene->cameras, &named, sizeof named);
        else
            pt_warn(&scene->warnings,
                    "the camera \"%s\" is left out: its node has no size, or is too far away",
                    named.key);
    }
}

/* Fills in what follows from the device scene. */
static bool describe(pt_scene *scene, pt_error *err) {
    const pt_graph *graph = scene->graph;
    pt_box bounds = scene->device->rest->bounds;
    scene->bounds = (pt_box){pt_narrow(pt_point_along(pt_widen(bounds.low), graph->origin, 1)),
                             pt_narrow(pt_point_along(pt_widen(bounds.high), graph->origin, 1))};
    if (graph->globals->has_bounds)
        scene->bounds = graph->globals->bounds;
    scene->memory_bytes = pt_resource_device_bytes(&scene->device->resource);
    scene->catches_shadows = scene->device->catches_shadows;
    if (scene->device->not_finite)
        pt_warn(&scene->warnings,
                "%" PRIu64
                " triangles are left out, as a corner is not a number or is further than "
                "%g from the origin",
                scene->device->not_finite, (double)PT_MAX_COORDINATE);
    for (uint32_t i = 0; i < graph->use_count; i++)
        add_cameras(scene, &graph->uses[i]);
    if (!pt_buffer_check(&scene->cameras, err) || !pt_buffer_check(&scene->warnings.texts, err))
        return false;
    pt_shot shot;
    if (pt_scene_shot(scene, &(pt_camera_keys){0}, &(pt_timing){0}, 1, 1, &shot, err))
        return true;
    err->kind = PT_E_INVALID_PARAMS;
    return pt_fail_in(err, "camera");
}

/* The size of the allocation that failed says little, so the scene is synced again, to a device
 * that only counts, to tell the user how much the whole of it needs. */
static void say_bytes_needed(pt_sync_params sync, pt_error *err) {
    pt_error ignored;
    uint64_t left = pt_device_bytes_free(pt_cache_device(sync.cache));
    pt_device *counter = pt_device_open_counting(&ignored);
    sync.cache = counter ? pt_cache_create(counter, 0, &ignored) : NULL;
    sync.last = NULL;
    sync.changes = NULL;
    const pt_device_scene *measured = sync.cache ? pt_scene_sync(&sync, &ignored) : NULL;
    uint64_t needed = measured ? pt_resource_device_bytes(&measured->resource) : 0;
    if (needed > left)
        pt_error_set(err, PT_E_OUT_OF_MEMORY,
                     "the scene needs %" PRIu64 " bytes of device memory, and %" PRIu64
                     " are free (see max_device_bytes)",
                     needed, left);
    pt_release(measured);
    pt_cache_destroy(sync.cache);
    pt_device_close(counter);
}

static bool make_resident(pt_scene *scene, const pt_scene_params *params, pt_error *err) {
    const pt_scene *base = params->base;
    pt_changes changes = {0};
    if (base && !pt_graph_compare(base->graph, scene->graph, &changes, err))
        return false;
    pt_sync_params sync = {.cache = params->cache,
                           .graph = scene->graph,
                           .last = base ? base->device : NULL,
                           .changes = base ? &changes : NULL,
                           .max_triangles = params->max_triangles,
                           .cancelled = params->cancelled};
    scene->device = pt_scene_sync(&sync, err);
    /* The device asks the cache for room by itself, but the host's allocator does not. */
    if (!scene->device && err->kind == PT_E_OUT_OF_MEMORY && pt_cache_clear(params->cache))
        scene->device = pt_scene_sync(&sync, err);
    if (!scene->device && err->kind == PT_E_OUT_OF_MEMORY) {
        pt_cache_clear(params->cache);
        say_bytes_needed(sync, err);
    }
    pt_changes_free(&changes);
    return scene->device != NULL;
}

pt_scene *pt_scene_create(pt_document *document, const pt_scene_params *params, pt_error *err) {
    pt_scene *scene = pt_alloc(1, sizeof *scene, err);
    if (!scene) {
        pt_document_destroy(document);
        return NULL;
    }
    scene->document = document;
    scene->graph = document->graph;
    memcpy(scene->hash, document->hash, sizeof scene->hash);
    if (make_resident(scene, params, err) && describe(scene, err))
        return scene;
    pt_scene_destroy(scene);
    return NULL;
}

void pt_scene_destroy(pt_scene *scene) {
    if (!scene)
        return;
    pt_release(scene->device);
    pt_document_destroy(scene->document);
    pt_buffer_free(&scene->warnings.texts);
    pt_buffer_free(&scene->cameras);
    free(scene);
}

const pt_pose *pt_scene_pose(const pt_scene *scene, const pt_timing *timing, pt_error *err) {
    const pt_pose *pose = pt_scene_pose_at(scene->device, scene->graph, timing, err);
    if (!pose)
        pt_error_prepend(err, "at the time %g", timing->time);
    return pose;
}

static bool no_such(const char *key, const char *noun, const pt_nearest *nearest, pt_error *err) {
    if (nearest->best)
        return pt_fail(err, PT_E_NOT_FOUND,
                       "%s: the scene has no %s \"%.200s\"; the nearest is \"%.200s\"", key, noun,
                       nearest->wanted, nearest->best);
    return pt_fail(err, PT_E_NOT_FOUND, "%s: the scene has no %s \"%.200s\", nor any other", key,
                   noun, nearest->wanted);
}

/* An empty name finds the first camera, or NULL if the scene has none. */
static bool find_camera(const pt_scene *scene, const char *name, const pt_named_camera **found,
                        pt_error *err) {
    const pt_named_camera *cameras = PT_ITEMS(scene->cameras, pt_named_camera);
    pt_nearest nearest = {.wanted = name};
    *found = scene->cameras.size ? cameras : NULL;
    for (int by_node = 0; by_node < 2 && name[0]; by_node++) {
        for (uint32_t i = 0; i < PT_ITEM_COUNT(scene->cameras, pt_named_camera); i++) {
            *found = &cameras[i];
            if (strcmp(by_node ? cameras[i].node_key : cameras[i].key, name) == 0)
                return true;
            pt_nearest_offer(&nearest, cameras[i].key);
        }
    }
    return !name[0] || no_such("name", "camera", &nearest, err);
}

/* Keeps the horizontal field of view that the camera has at `min_aspect` in a narrower picture. */
static void widen_to_fit(pt_camera *camera, double min_aspect, double aspect) {
    if (aspect < min_aspect)
        camera->fov =
            fmin(2 * atan(tan(camera->fov * PT_DEGREE / 2) * min_aspect / aspect) / PT_DEGREE, 179);
}

/* Widens a file's camera to its half_width, and clips it if no keys move it. */
static void apply_bounds(const pt_scene *scene, const pt_named_camera *named,
                         const pt_camera_keys *keys, double aspect, pt_camera *camera) {
    if (keys->given & PT_CAMERA_UNBOUNDED)
        return;
    if (named->lens->half_height > 0)
        widen_to_fit(camera, named->lens->half_width / named->lens->half_height, aspect);
    unsigned given = keys->given | (keys->name[0] ? 0 : scene->graph->globals->camera.given);
    if (!(given & PT_CAMERA_MOVED))
        take_clipping_planes(scene, named, camera);
}

bool pt_scene_shot(const pt_scene *scene, const pt_camera_keys *keys, const pt_timing *timing,
                   uint32_t width, uint32_t height, pt_shot *shot, pt_error *err) {
    const pt_named_camera *named = NULL;
    if (!find_camera(scene, keys->name[0] ? keys->name : scene->graph->globals->camera.name, &named,
                     err))
        return false;
    bool moves = named && timing->timed && scene->graph->objects[named->object].moves;
    for (uint32_t step = 0; step < PT_MAX_MOTION_STEPS; step++) {
        if (step > 0 && !(moves && step < pt_motion_step_count(timing))) {
            shot->kernel.poses[step] = shot->kernel.poses[PT_STEP_NOW];
            continue;
        }
        double time = pt_motion_step_time(timing, step);
        pt_camera camera = named ? place_camera(scene, named, moves ? &time : NULL)
                                 : pt_camera_framing(scene->bounds, (double)width / height);
        if (named)
            apply_bounds(scene, named, keys, (double)width / height, &camera);
        if (!keys->name[0]) {
            pt_camera_keys_apply(&scene->graph->globals->camera, scene->bounds, &camera);
            widen_to_fit(&camera, scene->graph->globals->min_aspect, (double)width / height);
        }
        pt_camera_keys_apply(keys, scene->bounds, &camera);
        if (!pt_camera_check(&camera, err))
            return false;
        if (step == PT_STEP_NOW)
            *shot = (pt_shot){camera, pt_camera_lens(&camera, width, height)};
        shot->kernel.poses[step] = pt_camera_pose_about(&camera, scene->graph->origin);
    }
    return true;
}

bool pt_shot_equal(const pt_shot *a, const pt_shot *b) {
    bool same = pt_camera_equal(&a->camera, &b->camera);
    for (uint32_t step = 0; step < PT_MAX_MOTION_STEPS; step++) {
        const pt_camera_pose *p = &a->kernel.poses[step], *q = &b->kernel.poses[step];
        same = same && pt_same(p->position, q->position) && pt_same(p->forward, q->forward) &&
               pt_same(p->up, q->up);
    }
    return same;
}

bool pt_scene_look(const pt_scene *scene, const char *name, const pt_named_look **look,
                   pt_error *err) {
    pt_nearest nearest = {.wanted = name};
    *look = NULL;
    for (const pt_named_look *named = scene->device->looks; name[0] && named->key; named++) {
        if (strcmp(named->key, name) == 0) {
            *look = named;
            return true;
        }
        pt_nearest_offer(&nearest, named->key);
    }
    return !name[0] || no_such("look", "look", &nearest, err);
}
