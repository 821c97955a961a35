/* view.set and view.get. */
#include "daemon/commands/handlers.h"

static bool reply_with_view(pt_call *call, const pt_view *view) {
    cJSON *result = cJSON_CreateObject();
    cJSON_AddStringToObject(result, "view", view->entry.name);
    cJSON_AddStringToObject(result, "scene", view->setup.scene->entry.name);
    pt_settings_to_json(&view->setup.settings, result);
    pt_json_add(result, "camera", pt_camera_to_json(&view->accumulation->shot.camera));
    pt_json_add(result, "ttl", pt_json_positive_or_null(view->entry.ttl));
    pt_result_add_versions(result, view->accumulation->epoch, view->accumulation->revision);
    return pt_call_reply(call, result);
}

bool pt_command_view_set(pt_call *call, pt_error *err) {
    pt_view_setup setup;
    if (!pt_call_view_setup(call, &setup, err))
        return false;
    if (!pt_view_setup_merge(&setup, call->params, err))
        return false;
    /* An edit may take a group away, and the view then goes on with a black pass. */
    if (pt_json_get(call->params, "passes") &&
        !pt_light_groups_check_scene(&setup.settings.groups, setup.scene->shared->scene, err))
        return false;
    pt_view *view = pt_call_put_view(call, &setup, err);
    if (!view)
        return false;
    pt_apply_ttl(call, &view->entry);
    return reply_with_view(call, view);
}

bool pt_command_view_get(pt_call *call, pt_error *err) {
    const pt_view *view = pt_call_view(call, err);
    return view && reply_with_view(call, view);
}
