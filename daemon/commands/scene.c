/* scene.load: starts a load, and gives its scene a name when it is done. */
#include "daemon/commands/handlers.h"

#include "base/clock.h"
#include "base/log.h"
#include "daemon/commands/patch.h"
#include "daemon/commands/result.h"

#include <inttypes.h>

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
    pt_call_reply(call, pt_result_for_load(named, warnings));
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
