#include "daemon/commands/frame_request.h"

#include "daemon/commands/handlers.h"
#include "daemon/commands/patch.h"

#include <stdlib.h>

struct pt_take {
    pt_service *service;
    pt_take_listener listener; /* Zeroed once it has been abandoned. */
    pt_load *patching;         /* Until its scene is ready. */
    pt_named_scene scene;      /* A copy, as the real one may go meanwhile. */
    pt_view_setup setup;
    pt_frame_patch patch;
    cJSON *warnings; /* That the patch brought, or NULL. */
    pt_capture capture;
    bool is_encoding;
    pt_task encoding;
    pt_outputs outputs;
    pt_frame frame;
    pt_reply reply;
    pt_error error;
};

static void destroy(pt_take *take) {
    cJSON_Delete(take->warnings);
    free(take);
}

static void finish(pt_take *take, const pt_error *err) {
    if (!err->kind && cJSON_GetArraySize(take->warnings))
        pt_json_add(take->reply.result, "warnings", cJSON_Duplicate(take->warnings, true));
    if (take->listener.finished)
        take->listener.finished(take->listener.owner, err->kind ? NULL : &take->reply, err);
    else if (!err->kind)
        pt_reply_free(&take->reply);
    destroy(take);
}

static void encode(pt_task *task) {
    pt_take *take = PT_OWNER(task, pt_take, encoding);
    if (pt_frame_finish(&take->frame, UINT32_MAX, &take->error))
        pt_outputs_encode(&take->outputs, &take->frame, &take->reply, &take->error);
    pt_frame_free_pixels(&take->frame);
}

/* The device reads frames back faster than they are encoded, so they would pile up without end. */
static void count_encoding(pt_service *service, int64_t bytes) {
    service->encoding_bytes += (uint64_t)bytes;
    pt_scheduler_hold_back(service->registry.scheduler,
                           service->encoding_bytes > service->registry.limits->reply_quota_bytes);
}

static void encoded(pt_task *task) {
    pt_take *take = PT_OWNER(task, pt_take, encoding);
    pt_frame_free(&take->frame);
    count_encoding(take->service, -(int64_t)take->frame.bytes);
    finish(take, &take->error);
}

static void captured(pt_capture *capture, const pt_frame *frame, const pt_error *err) {
    pt_take *take = PT_OWNER(capture, pt_take, capture);
    if (!frame) {
        finish(take, err);
        return;
    }
    take->frame = *frame;
    take->is_encoding = true;
    count_encoding(take->service, (int64_t)frame->bytes);
    pt_workers_submit(take->service->coders, &take->encoding, encode, encoded);
    if (take->listener.developed)
        take->listener.developed(take->listener.owner);
}

pt_take *pt_take_create(pt_service *service, const pt_outputs *outputs, pt_take_listener listener,
                        pt_error *err) {
    pt_take *take = pt_alloc(1, sizeof *take, err);
    if (take) {
        take->service = service;
        take->listener = listener;
        take->outputs = *outputs;
    }
    return take;
}

void pt_take_from(pt_take *take, pt_accumulation *accumulation, bool wait) {
    take->capture = (pt_capture){wait, 0, &take->outputs.wishes, captured};
    pt_capture_start(&take->capture, accumulation);
}

static bool start_rendering(pt_take *take, pt_shared_scene *scene, pt_error *err) {
    if (take->patch.strict && !pt_check_no_warnings(take->warnings, err))
        return false;
    take->scene.shared = scene;
    pt_accumulation *a = pt_registry_accumulate(&take->service->registry, &take->setup, err);
    if (a)
        pt_take_from(take, a, true);
    return a != NULL;
}

static void patched(void *context, pt_shared_scene *base, pt_shared_scene *scene,
                    const cJSON *warnings, const pt_error *load_error) {
    pt_take *take = context;
    pt_error err = *load_error;
    take->patching = NULL;
    if (scene)
        take->warnings = pt_patch_warnings(base, warnings, take->patch.inherited_warnings, &err);
    if (!take->warnings || !start_rendering(take, scene, &err))
        finish(take, &err);
}

static bool patch_and_render(pt_take *take, pt_error *err) {
    pt_shared_scene *base = take->scene.shared;
    if (pt_patch_is_given(take->patch.params)) {
        pt_load_params load = {.base = base, .finished = patched, .context = take};
        take->patching = pt_patch_start(take->service, take->patch.params, load, err);
        return take->patching != NULL;
    }
    take->warnings = cJSON_Duplicate(take->patch.inherited_warnings, true);
    if (take->patch.inherited_warnings && !pt_json_check(take->warnings, err))
        return false;
    return start_rendering(take, base, err);
}

pt_take *pt_take_render(pt_service *service, const pt_view_setup *setup, pt_frame_patch patch,
                        const pt_outputs *outputs, pt_take_listener listener, pt_error *err) {
    pt_take *take = pt_take_create(service, outputs, listener, err);
    if (!take)
        return NULL;
    take->scene = *setup->scene;
    take->setup = *setup;
    take->setup.scene = &take->scene;
    take->setup.settings.passes |=
        outputs->wishes.passes & ~pt_settings_readable_passes(&setup->settings);
    take->patch = patch;
    if (patch_and_render(take, err))
        return take;
    destroy(take);
    return NULL;
}

void pt_take_abandon(pt_take *take) {
    take->listener = (pt_take_listener){0};
    if (take->patching)
        pt_load_abandon(take->patching);
    else if (take->capture.accumulation)
        pt_capture_abandon(&take->capture);
    if (!take->is_encoding)
        destroy(take);
}

static void answer(void *call, pt_reply *reply, const pt_error *err) {
    pt_call_finish(call, reply, err);
}

pt_take_listener pt_take_answers(pt_call *call) {
    return (pt_take_listener){.finished = answer, .owner = call};
}

static void abandon(void *take) {
    pt_take_abandon(take);
}

static void describe(const void *work, cJSON *progress) {
    const pt_take *take = work;
    cJSON_AddStringToObject(progress, "stage",
                            take->patching      ? pt_load_stage(take->patching)
                            : take->is_encoding ? "encoding"
                                                : "rendering");
    if (take->capture.accumulation)
        pt_add_progress(progress, take->capture.accumulation);
    if (take->is_encoding) {
        cJSON_AddNumberToObject(progress, "spp", take->frame.spp);
        cJSON_AddNumberToObject(progress, "target_spp", take->frame.spp);
        cJSON_AddNumberToObject(progress, "seconds_left", 0);
    }
}

const pt_job_kind pt_take_job = {.abandon = abandon, .describe = describe};
