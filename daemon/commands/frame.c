/* frame.get and render. */
#include "daemon/commands/handlers.h"

#include "daemon/commands/frame_request.h"

bool pt_command_frame_get(pt_call *call, pt_error *err) {
    pt_view_setup setup;
    pt_outputs outputs;
    if (!pt_call_view_setup(call, &setup, err) ||
        !pt_outputs_read(&outputs, call, setup.settings.passes, err) ||
        !pt_check_passes(&setup.settings, outputs.wishes.passes, err))
        return false;
    pt_take *take = pt_take_create(call->service, &outputs, pt_take_answers(call), err);
    const pt_view *view = take ? pt_call_put_view(call, &setup, err) : NULL;
    if (view)
        pt_take_from(take, view->accumulation, pt_json_bool(call->params, "wait", false));
    else if (take)
        pt_take_abandon(take);
    return view && pt_call_becomes_job(call, &pt_take_job, take);
}

bool pt_command_render(pt_call *call, pt_error *err) {
    pt_view_setup setup = {.scene = pt_call_scene(call, pt_name_param(call, "scene"), err),
                           .settings = pt_default_settings()};
    pt_setup_merge(&setup, call->params);
    pt_outputs outputs;
    if (!setup.scene || !pt_outputs_read(&outputs, call, setup.settings.passes, err))
        return false;
    pt_frame_patch patch = {.params = call->params,
                            .strict = pt_json_bool(call->params, "strict", false)};
    pt_take *take =
        pt_take_render(call->service, &setup, patch, &outputs, pt_take_answers(call), err);
    return take && pt_call_becomes_job(call, &pt_take_job, take);
}
