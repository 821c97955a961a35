#include "daemon/scene/edit.h"

#include "base/text.h"
#include "daemon/scene/animation.h"

#include <inttypes.h>
#include <stdlib.h>

static pt_camera place_camera(const pt_scene *scene, const pt_named_camera *named,
                              const double *time) {
    pt_transform world = time ? pt_world_at(&scene->source, named->object, *time)
                              : pt_object_at(&scene->source, named->object)->world;
    world.origin = pt_point_along(world.origin, scene->source.origin, 1);
    return pt_camera_placed(&world, named->fov, named->half_height, scene->bounds);
}

static bool add_cameras(pt_scene *scene, const pt_file_use *use, pt_error *err) {
    size_t i = 0;
    for (const cJSON *json = use->model->cameras->child; json; json = json->next, i++) {
        size_t node = (size_t)pt_json_number(json, "node", 0);
        pt_named_camera named = {use->camera_keys[i], use->node_keys[node], use->node_objects[node],
                                 pt_json_number(json, "fov", 0),
                                 pt_json_number(json, "half_height", 0)};
        pt_camera camera = place_camera(scene, &named, NULL);
        if (pt_camera_check(&camera, err))
            pt_buffer_append(&scene->cameras, &named, sizeof named);
        else
            pt_add_warning(
                scene->warnings,
                "the camera \"%s\" is left out: its node has no size, or is too far away",
                named.key);
    }
    return pt_buffer_check(&scene->cameras, err);
}

bool pt_scene_complete(pt_scene *scene, const pt_pose *base, pt_error *err) {
    const pt_source *source = &scene->source;
    if (!pt_pose_make(&scene->rest, scene->design, source, &(pt_timing){0}, base, err))
        return false;
    pt_box bounds = scene->rest.bounds;
    scene->bounds = (pt_box){pt_narrow(pt_point_along(pt_widen(bounds.low), source->origin, 1)),
                             pt_narrow(pt_point_along(pt_widen(bounds.high), source->origin, 1))};
    scene->memory_bytes = pt_kit_bytes(&scene->design->kit) + pt_kit_bytes(&scene->rest.kit);
    scene->warnings = cJSON_CreateArray();
    uint64_t not_finite = scene->design->not_finite + scene->rest.not_finite;
    if (not_finite)
        pt_add_warning(scene->warnings,
                       "%" PRIu64 " triangles are left out, as a corner is not a number or is "
                       "further than %g from the origin",
                       not_finite, (double)PT_MAX_COORDINATE);
    for (uint32_t i = 0; i < PT_ITEM_COUNT(source->uses, pt_file_use); i++)
        if (!add_cameras(scene, &PT_ITEMS(source->uses, pt_file_use)[i], err))
            return false;
    pt_camera_keys_merge(&scene->camera_keys, pt_json_get(source->document, "camera"));
    pt_shot shot;
    if (!pt_scene_shot(scene, &(pt_camera_keys){0}, &(pt_timing){0}, 1, 1, &shot, err)) {
        err->kind = PT_E_INVALID_PARAMS;
        return pt_fail_in(err, "camera");
    }
    return pt_json_check(scene->warnings, err);
}

static bool compile(pt_scene *scene, pt_depot *depot, uint64_t max_triangles,
                    const atomic_bool *cancelled, pt_error *err) {
    scene->rest.kit = pt_kit_in(depot, cancelled);
    if (!(scene->design = pt_alloc(1, sizeof(pt_design), err)))
        return false;
    *scene->design = (pt_design){pt_kit_in(depot, cancelled), max_triangles};
    return pt_design_make(scene->design, &scene->source, err) &&
           pt_scene_complete(scene, NULL, err);
}

/* Leaves only the source. */
static void discard_compiled(pt_scene *scene) {
    pt_pose_free(&scene->rest);
    if (scene->design && !scene->borrows) {
        pt_design_free(scene->design);
        free(scene->design);
    }
    cJSON_Delete(scene->moved);
    pt_buffer_free(&scene->cameras);
    cJSON_Delete(scene->warnings);
    *scene = (pt_scene){.source = scene->source, .borrows = scene->borrows};
}

/* The allocation that failed says little, so the scene is compiled again, only to be measured. */
static void say_bytes_needed(pt_scene *scene, pt_device *device, uint64_t max_triangles,
                             const atomic_bool *cancelled, pt_error *err) {
    pt_error ignored;
    pt_depot counter = pt_depot_on(pt_device_open_counting(&ignored));
    discard_compiled(scene);
    uint64_t left = pt_device_bytes_free(device);
    if (counter.device && compile(scene, &counter, max_triangles, cancelled, &ignored) &&
        scene->memory_bytes > left)
        pt_error_set(err, PT_E_OUT_OF_MEMORY,
                     "the scene needs %" PRIu64 " bytes of device memory, and %" PRIu64
                     " are free (see max_device_bytes)",
                     scene->memory_bytes, left);
    discard_compiled(scene);
    pt_device_close(counter.device);
}

pt_scene *pt_scene_create(pt_source *source, pt_depot *depot, uint64_t max_triangles,
                          const atomic_bool *cancelled, pt_error *err) {
    pt_scene *scene = pt_alloc(1, sizeof *scene, err);
    if (!scene)
        return NULL;
    scene->source = *source;
    *source = (pt_source){0};
    if (compile(scene, depot, max_triangles, cancelled, err))
        return scene;
    if (err->kind == PT_E_OUT_OF_MEMORY)
        say_bytes_needed(scene, depot->device, max_triangles, cancelled, err);
    pt_scene_destroy(scene);
    return NULL;
}

void pt_scene_destroy(pt_scene *scene) {
    if (!scene)
        return;
    discard_compiled(scene);
    if (scene->borrows) {
        pt_buffer_free(&scene->source.objects);
        pt_buffer_free(&scene->source.digests);
    } else {
        pt_source_free(&scene->source);
    }
    free(scene);
}

bool pt_scene_print(const pt_scene *scene, bool canonical, pt_buffer *out, pt_error *err) {
    cJSON *moved =
        scene->borrows ? pt_patched_document(scene, &(cJSON){.type = cJSON_Object}, err) : NULL;
    if (scene->borrows && !moved)
        return false;
    (canonical ? pt_json_print_canonical : pt_json_print)(out,
                                                          moved ? moved : scene->source.document);
    cJSON_Delete(moved);
    return pt_buffer_check(out, err);
}

bool pt_scene_pose(const pt_scene *scene, const pt_timing *timing, pt_pose *pose, pt_error *err) {
    pose->kit = pt_kit_in(scene->rest.kit.depot, NULL);
    return pt_pose_make(pose, scene->design, &scene->source, timing, &scene->rest, err) ||
           pt_fail_in(err, "at the time %g", timing->time);
}

static bool no_such(const char *key, const char *noun, const pt_nearest *nearest, pt_error *err) {
    if (nearest->best)
        return pt_fail(err, PT_E_NOT_FOUND,
                       "%s: the scene has no %s \"%.200s\"; the nearest is \"%.200s\"", key, noun,
                       nearest->wanted, nearest->best);
    return pt_fail(err, PT_E_NOT_FOUND, "%s: the scene has no %s \"%.200s\", nor any other", key,
                   noun, nearest->wanted);
}

/* Without a name, the first; or NULL if there is none. */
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

bool pt_scene_shot(const pt_scene *scene, const pt_camera_keys *keys, const pt_timing *timing,
                   uint32_t width, uint32_t height, pt_shot *shot, pt_error *err) {
    const pt_named_camera *named = NULL;
    if (!find_camera(scene, keys->name[0] ? keys->name : scene->camera_keys.name, &named, err))
        return false;
    bool moves = named && timing->timed && pt_object_at(&scene->source, named->object)->moves;
    for (uint32_t key = 0; key < PT_MAX_MOTION_STEPS; key++) {
        if (key > 0 && !(moves && key < pt_motion_step_count(timing))) {
            shot->kernel.poses[key] = shot->kernel.poses[PT_STEP_NOW];
            continue;
        }
        double time = pt_motion_step_time(timing, key);
        pt_camera camera = named ? place_camera(scene, named, moves ? &time : NULL)
                                 : pt_camera_framing(scene->bounds, (double)width / height);
        if (!keys->name[0])
            pt_camera_keys_apply(&scene->camera_keys, scene->bounds, &camera);
        pt_camera_keys_apply(keys, scene->bounds, &camera);
        if (!pt_camera_check(&camera, err))
            return false;
        if (key == PT_STEP_NOW)
            *shot = (pt_shot){camera, pt_camera_lens(&camera, width, height)};
        shot->kernel.poses[key] = pt_camera_pose_about(&camera, scene->source.origin);
    }
    return true;
}

bool pt_shot_equal(const pt_shot *a, const pt_shot *b) {
    bool same = pt_camera_equal(&a->camera, &b->camera);
    for (uint32_t key = 0; key < PT_MAX_MOTION_STEPS; key++) {
        const pt_camera_pose *p = &a->kernel.poses[key], *q = &b->kernel.poses[key];
        same = same && pt_same(p->position, q->position) && pt_same(p->forward, q->forward) &&
               pt_same(p->up, q->up);
    }
    return same;
}

bool pt_scene_look(const pt_scene *scene, const char *name, const pt_named_look **look,
                   pt_error *err) {
    pt_nearest nearest = {.wanted = name};
    *look = NULL;
    for (const pt_named_look *named = scene->design->looks; name[0] && named->key; named++) {
        if (strcmp(named->key, name) == 0) {
            *look = named;
            return true;
        }
        pt_nearest_offer(&nearest, named->key);
    }
    return !name[0] || no_such("look", "look", &nearest, err);
}
