/* scene.load and scene.edit: start a load, and give its scene a name when it is done. */
#include "daemon/commands/handlers.h"

#include "base/clock.h"
#include "base/log.h"
#include "daemon/commands/patch.h"

#include <inttypes.h>

static cJSON *begin_result(const pt_named_scene *named) {
    cJSON *result = cJSON_CreateObject();
    cJSON_AddStringToObject(result, "scene", named->entry.name);
    cJSON_AddStringToObject(result, "hash", named->shared->scene->hash);
    return result;
}

/* For each object whose file offers a choice, the names to choose from. */
static cJSON *describe_choices(const pt_graph *graph) {
    cJSON *files = cJSON_CreateObject();
    for (uint32_t i = 0; i < graph->use_count; i++) {
        const pt_model_use *use = graph->uses[i].use;
        if (!use->model->animation_count && !use->model->variants->child)
            continue;
        cJSON *file = cJSON_AddObjectToObject(files, use->key),
              *animations = cJSON_AddArrayToObject(file, "animations");
        for (uint32_t k = 0; k < use->model->animation_count; k++)
            pt_json_push(animations, cJSON_CreateString(use->model->animations[k].name));
        pt_json_add(file, "variants", cJSON_Duplicate(use->model->variants, true));
    }
    return files;
}

static cJSON *describe_unresolved(const pt_document *document) {
    cJSON *list = cJSON_CreateArray();
    const pt_model *file = NULL;
    for (uint32_t i = 0; (file = pt_document_attempt(document, i)); i++) {
        const cJSON *reference = NULL;
        cJSON_ArrayForEach (reference, file->unresolved)
            pt_json_push(list, cJSON_Duplicate(reference, true));
    }
    return list;
}

static cJSON *describe_loaded(const pt_named_scene *named, const cJSON *warnings) {
    const pt_scene *scene = named->shared->scene;
    cJSON *result = begin_result(named);
    cJSON_AddNumberToObject(result, "triangles", (double)scene->device->triangles);
    cJSON_AddNumberToObject(result, "skipped_triangles",
                            (double)(scene->device->degenerate + scene->device->not_finite));
    cJSON *bounds = cJSON_AddObjectToObject(result, "bounds");
    const pt_vec3 low = scene->bounds.low, high = scene->bounds.high;
    pt_json_add(bounds, "min", pt_json_from_floats((const float[]){low.x, low.y, low.z}, 3));
    pt_json_add(bounds, "max", pt_json_from_floats((const float[]){high.x, high.y, high.z}, 3));
    cJSON_AddNumberToObject(result, "memory_bytes", (double)scene->memory_bytes);
    cJSON *cameras = cJSON_AddArrayToObject(result, "cameras");
    for (uint32_t i = 0; i < PT_ITEM_COUNT(scene->cameras, pt_named_camera); i++)
        pt_json_push(cameras, cJSON_CreateString(PT_ITEMS(scene->cameras, pt_named_camera)[i].key));
    cJSON_AddNumberToObject(result, "duration", scene->graph->duration);
    pt_json_add(result, "choices", describe_choices(scene->graph));
    pt_json_add(result, "unresolved", describe_unresolved(scene->document));
    pt_json_add(result, "warnings", cJSON_Duplicate(warnings, true));
    return result;
}

static bool may_replace(const pt_call *call, pt_error *err) {
    return !pt_json_get(call->params, "if_hash") ||
           pt_call_scene(call, pt_name_param(call, "scene"), err);
}

static void loaded(void *context, pt_shared_scene *base, pt_shared_scene *shared,
                   const cJSON *warnings, const pt_error *load_error) {
    (void)base;
    pt_call *call = context;
    pt_error err = *load_error;
    pt_named_scene *named =
        shared && may_replace(call, &err)
            ? pt_registry_put_scene(call->registry, pt_name_param(call, "scene"), shared, &err)
            : NULL;
    if (!named) {
        pt_call_finish(call, NULL, &err);
        return;
    }
    pt_apply_ttl(call, &named->entry);
    pt_log(PT_LOG_INFO, "loaded the scene \"%s\": %" PRIu64 " triangles in %.2f s",
           named->entry.name, shared->scene->device->triangles, pt_now() - call->started);
    pt_call_reply(call, describe_loaded(named, warnings));
}

static void abandon_load(void *load) {
    pt_load_abandon(load);
}

static void describe_load(const void *load, cJSON *progress) {
    cJSON_AddStringToObject(progress, "stage", pt_load_stage(load));
}

static const pt_job_kind kind = {.abandon = abandon_load, .describe = describe_load};

static pt_studio_choice studio_choice(const cJSON *params) {
    if (pt_json_is(params, "studio", "auto"))
        return PT_STUDIO_AUTO;
    return pt_json_bool(params, "studio", false) ? PT_STUDIO_ON : PT_STUDIO_OFF;
}

bool pt_command_scene_load(pt_call *call, pt_error *err) {
    pt_registry *registry = call->registry;
    const char *path = pt_json_string(call->params, "path", NULL);
    if (!path == !pt_json_get(call->params, "document"))
        return pt_fail(err, PT_E_INVALID_PARAMS, "give either \"path\" or \"document\"%s",
                       path ? ", not both" : "");
    if (!may_replace(call, err) ||
        !pt_registry_has_room_for_scene(registry, pt_name_param(call, "scene"), err))
        return false;
    pt_upload_set *uploads = NULL;
    if (!pt_call_files(call, &uploads, err))
        return false;
    pt_load_params params = {
        .path = path,
        .document = cJSON_DetachItemFromObjectCaseSensitive(call->params, "document"),
        .uploads = uploads,
        .strict = pt_json_bool(call->params, "strict", false),
        .studio = studio_choice(call->params),
        .environment = cJSON_DetachItemFromObjectCaseSensitive(call->params, "environment"),
        .finished = loaded,
        .context = call};
    pt_load *load = pt_load_start(registry, &params, err);
    pt_upload_set_release(uploads);
    return load && pt_call_becomes_job(call, &kind, load);
}

static pt_load *start_edit(pt_call *call, const pt_named_scene *named, cJSON *patch, pt_error *err);

static void edited(void *context, pt_shared_scene *base, pt_shared_scene *shared,
                   const cJSON *warnings, const pt_error *load_error) {
    pt_call *call = context;
    pt_error err = *load_error;
    pt_named_scene *named = shared ? pt_call_scene(call, pt_name_param(call, "scene"), &err) : NULL;
    if (named && named->shared != base) {
        /* Another change came first, and must not be lost: the patch applies on top of it. */
        call->work = start_edit(call, named, pt_load_take_patch(call->work), &err);
        if (call->work)
            return;
    } else if (named &&
               pt_registry_put_scene(call->registry, pt_name_param(call, "scene"), shared, &err)) {
        pt_call_reply(call, describe_loaded(named, warnings));
        return;
    }
    pt_call_finish(call, NULL, &err);
}

/* Takes the patch, since copying a large one would hold up the loop. */
static pt_load *start_edit(pt_call *call, const pt_named_scene *named, cJSON *patch,
                           pt_error *err) {
    pt_load_params params = {.base = named->shared,
                             .patch = patch,
                             .strict = pt_json_bool(call->params, "strict", false),
                             .finished = edited,
                             .context = call};
    /* On a retry the first attempt still retains these uploads, so none has been evicted. */
    if (!pt_call_files(call, &params.uploads, err)) {
        cJSON_Delete(patch);
        return NULL;
    }
    pt_load *load = pt_load_start(call->registry, &params, err);
    pt_upload_set_release(params.uploads);
    return load;
}

bool pt_command_scene_edit(pt_call *call, pt_error *err) {
    if (!pt_patch_is_given(call->params))
        return pt_fail(err, PT_E_INVALID_PARAMS, "give \"patch\", \"files\" or both");
    const pt_named_scene *named = pt_call_scene(call, pt_name_param(call, "scene"), err);
    if (!named)
        return false;
    cJSON *patch = cJSON_DetachItemFromObjectCaseSensitive(call->params, "patch");
    pt_load *load = start_edit(call, named, patch, err);
    return load && pt_call_becomes_job(call, &kind, load);
}
