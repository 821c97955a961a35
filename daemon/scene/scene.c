#include "daemon/scene/scene.h"

#include "base/text.h"
#include "daemon/scene/compile.h"

#include <inttypes.h>
#include <stdlib.h>

static bool add_cameras(pt_scene *scene, const pt_source *source, const pt_file_use *use,
                        pt_error *err) {
    size_t i = 0;
    for (const cJSON *json = use->model->cameras->child; json; json = json->next, i++) {
        const char *node_key = use->node_keys[(size_t)pt_json_number(json, "node", 0)];
        uint32_t node = pt_map_get(&source->object_numbers, node_key);
        if (node == PT_MAP_MISSING)
            continue;
        pt_named_camera named = {
            pt_arena_printf(&scene->arena, err, "%s", use->camera_keys[i]),
            pt_arena_printf(&scene->arena, err, "%s", node_key),
            pt_camera_placed(&PT_ITEMS(source->objects, pt_source_object)[node].world,
                             pt_json_number(json, "fov", 0), pt_json_number(json, "half_height", 0),
                             scene->bounds)};
        if (!named.key || !named.node_key)
            return false;
        if (pt_camera_check(&named.camera, err))
            pt_buffer_append(&scene->cameras, &named, sizeof named);
        else
            pt_add_warning(
                scene->warnings,
                "the camera \"%s\" is left out: its node has no size, or is too far away",
                named.key);
    }
    return pt_buffer_check(&scene->cameras, err);
}

static bool describe(pt_scene *scene, const pt_source *source, const pt_compiled *compiled,
                     pt_error *err) {
    memcpy(scene->hash, source->hash, sizeof scene->hash);
    scene->triangles = compiled->triangles;
    scene->skipped_triangles = compiled->degenerate + compiled->not_finite;
    scene->bounds = compiled->bounds;
    scene->warnings = cJSON_CreateArray();
    if (compiled->not_finite)
        pt_add_warning(scene->warnings,
                       "%" PRIu64 " triangles are left out, as a corner is not a number or is "
                       "further than %g from the origin",
                       compiled->not_finite, (double)PT_MAX_COORDINATE);
    for (uint32_t i = 0; i < PT_ITEM_COUNT(source->uses, pt_file_use); i++)
        if (!add_cameras(scene, source, &PT_ITEMS(source->uses, pt_file_use)[i], err))
            return false;
    pt_camera_keys_merge(&scene->camera_keys, pt_json_get(source->document, "camera"));
    pt_camera camera;
    if (!pt_scene_camera(scene, &(pt_camera_keys){0}, 1, &camera, err)) {
        err->kind = PT_E_INVALID_PARAMS;
        return pt_fail_in(err, "camera");
    }
    pt_json_print(&scene->document, source->document);
    return pt_buffer_check(&scene->document, err);
}

pt_scene *pt_scene_create(const pt_source *source, pt_device *device, uint64_t max_triangles,
                          const atomic_bool *cancelled, pt_error *err) {
    pt_compiled compiled = {
        .source = source, .max_triangles = max_triangles, .cancelled = cancelled};
    pt_scene *scene = pt_alloc(1, sizeof *scene, err);
    bool done = scene && pt_compile(&compiled, err) && describe(scene, source, &compiled, err) &&
                (scene->resident = pt_device_scene_create(device, &compiled.data, err));
    pt_compiled_free(&compiled);
    if (done)
        return scene;
    pt_scene_destroy(scene);
    return NULL;
}

void pt_scene_destroy(pt_scene *scene) {
    if (!scene)
        return;
    pt_device_scene_destroy(scene->resident);
    pt_buffer_free(&scene->document);
    pt_buffer_free(&scene->cameras);
    cJSON_Delete(scene->warnings);
    pt_arena_free(&scene->arena);
    free(scene);
}

static bool find_camera(const pt_scene *scene, const char *name, pt_camera *camera, pt_error *err) {
    const pt_named_camera *cameras = PT_ITEMS(scene->cameras, pt_named_camera);
    pt_nearest nearest = {.wanted = name};
    for (int by_node = 0; by_node < 2; by_node++) {
        for (uint32_t i = 0; i < PT_ITEM_COUNT(scene->cameras, pt_named_camera); i++) {
            *camera = cameras[i].camera;
            if (strcmp(by_node ? cameras[i].node_key : cameras[i].key, name) == 0)
                return true;
            pt_nearest_offer(&nearest, cameras[i].key);
        }
    }
    if (nearest.best)
        return pt_fail(err, PT_E_NOT_FOUND,
                       "name: the scene has no camera \"%.200s\"; the nearest is \"%.200s\"", name,
                       nearest.best);
    return pt_fail(err, PT_E_NOT_FOUND, "name: the scene has no camera \"%.200s\", nor any other",
                   name);
}

bool pt_scene_camera(const pt_scene *scene, const pt_camera_keys *keys, double aspect,
                     pt_camera *camera, pt_error *err) {
    const char *name = keys->name[0] ? keys->name : scene->camera_keys.name;
    if (!name[0])
        *camera = scene->cameras.size ? PT_ITEMS(scene->cameras, pt_named_camera)->camera
                                      : pt_camera_framing(scene->bounds, aspect);
    else if (!find_camera(scene, name, camera, err))
        return false;
    if (!keys->name[0])
        pt_camera_keys_apply(&scene->camera_keys, camera);
    pt_camera_keys_apply(keys, camera);
    return pt_camera_check(camera, err);
}
