/* camera.set, camera.get and camera.move. */
#include "daemon/commands/handlers.h"

/* `view` is NULL if finding or changing the view has failed, and the handler then fails too. */
static bool reply_with_camera(pt_call *call, const pt_view *view) {
    if (!view)
        return false;
    cJSON *result = pt_camera_to_json(&view->accumulation->shot.camera);
    pt_result_add_versions(result, view->accumulation->epoch, view->accumulation->revision);
    return pt_call_reply(call, result);
}

bool pt_command_camera_get(pt_call *call, pt_error *err) {
    return reply_with_camera(call, pt_call_view(call, err));
}

bool pt_command_camera_set(pt_call *call, pt_error *err) {
    pt_view_setup setup;
    if (!pt_call_view_setup(call, &setup, err))
        return false;
    if (!pt_camera_check_keys(call->params, err))
        return false;
    pt_camera_keys_merge(&setup.camera_keys, call->params);
    return reply_with_camera(call, pt_call_put_view(call, &setup, err));
}

bool pt_command_camera_move(pt_call *call, pt_error *err) {
    pt_view_setup setup;
    if (!pt_call_view_setup(call, &setup, err))
        return false;
    pt_shot shot;
    if (!pt_registry_check_setup(call->registry, &setup, &shot, err))
        return false;
    pt_camera camera = shot.camera;
    pt_point orbit = pt_json_point(call->params, "orbit", 0),
             pan = pt_json_point(call->params, "pan", 0);
    if (pt_json_bool(call->params, "frame", false))
        pt_camera_frame(&camera, setup.scene->shared->scene->bounds,
                        pt_settings_aspect(&setup.settings));
    if (orbit.x != 0 || orbit.y != 0)
        pt_camera_orbit(&camera, orbit.x, orbit.y);
    pt_camera_pan(&camera, pan.x, pan.y);
    pt_camera_dolly(&camera, pt_json_number(call->params, "dolly", 0));
    pt_camera_keys *keys = &setup.camera_keys;
    pt_camera_keys_pose(keys, &camera);
    /* The new pose is in the world, so the camera leaves its parent. */
    if (keys->parent[0] || setup.scene->shared->scene->graph->globals->camera.parent[0]) {
        keys->parent[0] = '\0';
        keys->given |= PT_CAMERA_PARENT;
    }
    return reply_with_camera(call, pt_call_put_view(call, &setup, err));
}
