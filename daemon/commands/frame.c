/* frame.get and render: the methods whose reply is one frame. */
#include "daemon/commands/handlers.h"

#include "daemon/commands/frame_request.h"
#include "daemon/commands/user_data.h"

bool pt_command_frame_get(pt_encoder *encoder, pt_call *call, pt_error *err) {
    pt_view_setup setup;
    if (!pt_call_view_setup(call, &setup, err))
        return false;
    pt_outputs outputs;
    if (!pt_outputs_read(&outputs, call, &setup.settings, err))
        return false;
    if (!pt_settings_check_passes(&setup.settings, &outputs.specs, err))
        return false;
    /* The request comes first, so that a lack of memory leaves the view unchanged. */
    pt_frame_request *request =
        pt_frame_request_create(encoder, &outputs, pt_frame_listener_for_call(call), err);
    if (!request)
        return false;
    const pt_view *view = pt_call_put_view(call, &setup, err);
    if (!view) {
        pt_frame_request_abandon(request);
        return false;
    }
    pt_frame_request_read(request, call, view->accumulation,
                          pt_json_bool(call->params, "wait", false));
    return pt_call_becomes_job(call, &pt_frame_request_job, request);
}

static void answer_render(void *owner, pt_reply *reply, const pt_error *err) {
    pt_call *call = owner;
    if (reply)
        pt_user_data_return(call->params, reply->result);
    pt_call_finish(call, reply, err);
}

bool pt_command_render(pt_encoder *encoder, pt_call *call, pt_error *err) {
    pt_view_setup setup = {.scene = pt_call_scene(call, pt_name_param(call, "scene"), err),
                           .settings = pt_settings_default()};
    if (!setup.scene)
        return false;
    if (!pt_view_setup_merge(&setup, call->params, err) || !pt_user_data_check(call->params, err))
        return false;
    pt_outputs outputs;
    if (!pt_outputs_read(&outputs, call, &setup.settings, err))
        return false;
    pt_frame_patch patch = {.params = call->params,
                            .strict = pt_json_bool(call->params, "strict", false)};
    pt_frame_listener listener = {.finished = answer_render, .owner = call};
    pt_frame_request *request = pt_frame_request_create(encoder, &outputs, listener, err);
    if (!request || !pt_frame_request_render(request, call, &setup, patch, err))
        return false;
    return pt_call_becomes_job(call, &pt_frame_request_job, request);
}
