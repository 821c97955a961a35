#include "daemon/scene/scene.h"

#include <inttypes.h>
#include <stdlib.h>

static void add_cameras(pt_scene *scene, const pt_graph_use *use) {
    for (uint32_t i = 0; i < use->use->camera_count; i++) {
        const pt_model_camera *given = &use->use->cameras[i];
        pt_named_camera named = {.key = given->key,
                                 .node_key = use->use->node_keys[given->node],
                                 .object = pt_node_object(use, given->node),
                                 .owner = use->owner,
                                 .lens = given};
        pt_camera camera = pt_scene_place_camera(scene, &named, NULL);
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
                           .is_temporary = params->is_temporary,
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
    scene->max_triangles = params->max_triangles;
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

static const pt_pose *pose_with_keyframes(const pt_scene *scene, const pt_timing *timing,
                                          pt_error *err) {
    pt_cache *cache = scene->device->resource.cache;
    pt_graph *graph = pt_document_graph_at(scene->document, cache, timing->time, err);
    pt_changes changes = {0};
    if (!graph || !pt_graph_compare(scene->graph, graph, &changes, err)) {
        pt_graph_destroy(graph);
        return NULL;
    }
    pt_sync_params sync = {.cache = cache,
                           .graph = graph,
                           .last = scene->device,
                           .changes = &changes,
                           .is_temporary = true,
                           .max_triangles = scene->max_triangles};
    const pt_pose *pose = pt_scene_pose_changed(&sync, timing, err);
    pt_changes_free(&changes);
    return pose;
}

const pt_pose *pt_scene_pose(const pt_scene *scene, const pt_timing *timing, pt_error *err) {
    const pt_pose *pose = scene->graph->keyed.size
                              ? pose_with_keyframes(scene, timing, err)
                              : pt_scene_pose_at(scene->device, scene->graph, timing, err);
    if (!pose)
        pt_error_prepend(err, "at the time %g", timing->time);
    return pose;
}

bool pt_scene_no_such(const char *key, const char *noun, const pt_nearest *nearest, pt_error *err) {
    if (nearest->best)
        return pt_fail(err, PT_E_NOT_FOUND,
                       "%s: the scene has no %s \"%.200s\"; the nearest is \"%.200s\"", key, noun,
                       nearest->wanted, nearest->best);
    return pt_fail(err, PT_E_NOT_FOUND, "%s: the scene has no %s \"%.200s\", nor any other", key,
                   noun, nearest->wanted);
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
    return !name[0] || pt_scene_no_such("look", "look", &nearest, err);
}
