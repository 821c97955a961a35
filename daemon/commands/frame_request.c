#include "daemon/commands/frame_request.h"

#include "daemon/commands/patch.h"
#include "daemon/commands/render_warnings.h"
#include "daemon/commands/result.h"

#include <stdlib.h>

struct pt_frame_request {
    pt_encoder *encoder;
    pt_frame_listener listener; /* Zeroed once the request has been abandoned. */
    pt_outputs outputs;
    cJSON *warnings; /* Of the patch and the settings; or NULL. */

    /* Only for a render: */
    pt_registry *registry;
    pt_named_scene scene; /* A copy, since the registry's may be unloaded meanwhile. */
    pt_view_setup setup;
    pt_frame_patch patch;
    pt_buffer pictures; /* Until the accumulation has them. */
    pt_load *patching;  /* Until the patched scene is ready. */

    pt_readback readback;
    bool is_encoding;
    pt_encoding encoding;
};

static void destroy(pt_frame_request *request) {
    cJSON_Delete(request->warnings);
    pt_buffer_free(&request->pictures);
    free(request);
}

/* Joins the request's warnings to those that encoding has left in the result. */
static void add_warnings(const pt_frame_request *request, cJSON *result) {
    cJSON *list = pt_json_get(result, "warnings");
    const cJSON *warning = NULL;
    if (!list && cJSON_GetArraySize(request->warnings))
        list = cJSON_AddArrayToObject(result, "warnings");
    cJSON_ArrayForEach (warning, request->warnings)
        pt_json_push(list, cJSON_Duplicate(warning, true));
}

static void finish(pt_frame_request *request, const pt_error *err) {
    pt_reply *reply = err->kind ? NULL : &request->encoding.reply;
    if (reply)
        add_warnings(request, reply->result);
    if (request->listener.finished)
        request->listener.finished(request->listener.owner, reply, err);
    else if (reply)
        pt_reply_free(reply);
    destroy(request);
}

static void encoded(pt_encoding *encoding) {
    pt_frame_request *request = PT_OWNER(encoding, pt_frame_request, encoding);
    const cJSON *warnings = pt_json_get(encoding->reply.result, "warnings");
    if (request->patch.strict && warnings && !pt_check_no_warnings(warnings, &encoding->error))
        pt_reply_free(&encoding->reply);
    finish(request, &encoding->error);
}

/* A render has its warnings from the start. A view's scene and settings may change while a request
 * waits, so they are taken from its frame. A merged film has only a stand-in for a scene. */
static bool warn_of_view(pt_frame_request *request, const pt_frame *frame, pt_error *err) {
    if (request->warnings || frame->scene->stand_in_header)
        return true;
    request->warnings = cJSON_CreateArray();
    return pt_add_render_warnings(frame->scene->scene, &frame->settings, request->warnings, err);
}

static void read_back(pt_readback *readback, const pt_frame *frame, const pt_error *err) {
    pt_frame_request *request = PT_OWNER(readback, pt_frame_request, readback);
    if (!frame) {
        finish(request, err);
        return;
    }
    pt_error failure = {0};
    if (!warn_of_view(request, frame, &failure)) {
        pt_frame unused = *frame;
        pt_frame_free(&unused);
        finish(request, &failure);
        return;
    }
    request->is_encoding = true;
    request->encoding = (pt_encoding){.encoder = request->encoder,
                                      .outputs = &request->outputs,
                                      .readback = readback,
                                      .max_width = UINT32_MAX,
                                      .frame = *frame,
                                      .done = encoded};
    if (frame->settings.has_no_samples)
        pt_frame_restore_settings(&request->encoding.frame, &request->setup.settings);
    pt_encoding_start(&request->encoding);
    if (request->listener.read_back)
        request->listener.read_back(request->listener.owner, frame);
}

pt_frame_request *pt_frame_request_create(pt_encoder *encoder, const pt_outputs *outputs,
                                          pt_frame_listener listener, pt_error *err) {
    pt_frame_request *request = pt_alloc(1, sizeof *request, err);
    if (request) {
        request->encoder = encoder;
        request->listener = listener;
        request->outputs = *outputs;
    }
    return request;
}

void pt_frame_request_share_film(pt_frame_request *request, pt_buffer *pictures) {
    request->pictures = *pictures;
    *pictures = (pt_buffer){0};
}

static void prepare_readback(pt_frame_request *request, const pt_call *call, bool wait) {
    request->readback = (pt_readback){.wait = wait,
                                      .specs = &request->outputs.specs,
                                      .account = call->account,
                                      .finished = read_back};
}

void pt_frame_request_read(pt_frame_request *request, const pt_call *call,
                           pt_accumulation *accumulation, bool wait) {
    prepare_readback(request, call, wait);
    pt_readback_start(&request->readback, accumulation);
}

static bool start_rendering(pt_frame_request *request, pt_shared_scene *scene, pt_error *err) {
    request->scene.shared = scene;
    if (!request->warnings)
        request->warnings = cJSON_CreateArray();
    if (!pt_add_render_warnings(scene->scene, &request->setup.settings, request->warnings, err))
        return false;
    if (request->patch.strict && !pt_check_no_warnings(request->warnings, err))
        return false;
    pt_view_setup setup = request->setup;
    if (!pt_settings_check(&setup.settings, err) ||
        !pt_light_groups_check_scene(&setup.settings.groups, scene->scene, err))
        return false;
    if (!pt_output_specs_need_samples(&request->outputs.specs))
        setup.settings = pt_settings_without_samples(&setup.settings);
    pt_accumulation *accumulation = pt_registry_accumulate(request->registry, &setup, err);
    if (!accumulation)
        return false;
    if (request->pictures.size)
        pt_accumulation_share_film(accumulation, &request->pictures);
    pt_readback_start(&request->readback, accumulation);
    return true;
}

static void patched(void *context, pt_shared_scene *base, pt_shared_scene *scene,
                    const cJSON *warnings, const pt_error *load_error) {
    pt_frame_request *request = context;
    pt_error err = *load_error;
    request->patching = NULL;
    if (scene)
        request->warnings =
            pt_patch_warnings(base, warnings, request->patch.inherited_warnings, &err);
    if (!scene || !request->warnings || !start_rendering(request, scene, &err))
        finish(request, &err);
}

static bool patch_and_render(pt_frame_request *request, const pt_call *call, pt_error *err) {
    pt_shared_scene *base = request->scene.shared;
    if (pt_patch_is_given(request->patch.params)) {
        pt_load_params load = {.base = base, .finished = patched, .context = request};
        request->patching = pt_patch_start(call, request->patch.params, load, err);
        return request->patching != NULL;
    }
    request->warnings = cJSON_Duplicate(request->patch.inherited_warnings, true);
    if (request->patch.inherited_warnings && !pt_json_check(request->warnings, err))
        return false;
    return start_rendering(request, base, err);
}

bool pt_frame_request_render(pt_frame_request *request, const pt_call *call,
                             const pt_view_setup *setup, pt_frame_patch patch, pt_error *err) {
    request->registry = call->registry;
    request->scene = *setup->scene;
    request->setup = *setup;
    request->setup.scene = &request->scene;
    pt_settings_keep_passes(&request->setup.settings, &request->outputs.specs);
    request->setup.settings.guide_layers = pt_settings_want_guide_layers(
        &setup->settings, &request->outputs.specs, call->registry->device);
    request->patch = patch;
    prepare_readback(request, call, true);
    if (patch_and_render(request, call, err))
        return true;
    destroy(request);
    return false;
}

void pt_frame_request_abandon(pt_frame_request *request) {
    request->listener = (pt_frame_listener){0};
    if (request->patching)
        pt_load_abandon(request->patching);
    else if (request->readback.accumulation)
        pt_readback_abandon(&request->readback);
    if (request->is_encoding)
        pt_encoding_cancel(&request->encoding);
    else
        destroy(request);
}

static void answer_call(void *call, pt_reply *reply, const pt_error *err) {
    pt_call_finish(call, reply, err);
}

pt_frame_listener pt_frame_listener_for_call(pt_call *call) {
    return (pt_frame_listener){.finished = answer_call, .owner = call};
}

static void abandon_job(void *request) {
    pt_frame_request_abandon(request);
}

static void describe_job(const void *work, cJSON *progress) {
    const pt_frame_request *request = work;
    cJSON_AddStringToObject(progress, "stage",
                            request->patching      ? pt_load_stage(request->patching)
                            : request->is_encoding ? "encoding"
                                                   : "rendering");
    if (request->readback.accumulation)
        pt_result_add_progress(progress, request->readback.accumulation);
    if (request->is_encoding) {
        cJSON_AddNumberToObject(progress, "spp", request->encoding.frame.spp);
        cJSON_AddNumberToObject(progress, "target_spp", request->encoding.frame.spp);
        cJSON_AddNumberToObject(progress, "seconds_left", 0);
    }
}

const pt_job_kind pt_frame_request_job = {.abandon = abandon_job, .describe = describe_job};
