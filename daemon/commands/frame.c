/* frame.get and render: wait for a picture, encode it on a worker, and reply. */
#include "daemon/commands/handlers.h"

#include "daemon/commands/outputs.h"
#include "daemon/render/load.h"

#include <stdlib.h>

typedef struct {
    pt_call *call;     /* NULL once it has been abandoned. */
    pt_load *patching; /* For a render with a patch, until its scene is ready. */
    pt_view_setup setup;
    pt_capture capture;
    pt_task encoding;
    pt_outputs outputs;
    pt_frame frame;
    pt_reply reply;
    pt_error error;
} frame_job;

static void encode(pt_task *task) {
    frame_job *job = PT_OWNER(task, frame_job, encoding);
    if (pt_frame_finish(&job->frame, UINT32_MAX, &job->error))
        pt_outputs_encode(&job->outputs, &job->frame, &job->reply, &job->error);
    pt_frame_free_pixels(&job->frame);
}

static void encoded(pt_task *task) {
    frame_job *job = PT_OWNER(task, frame_job, encoding);
    pt_frame_free(&job->frame);
    if (job->call) {
        pt_call_finish(job->call, job->error.kind ? NULL : &job->reply, &job->error);
    } else if (!job->error.kind) {
        pt_reply_free(&job->reply);
    }
    free(job);
}

static void captured(pt_capture *capture, const pt_frame *frame, const pt_error *err) {
    frame_job *job = PT_OWNER(capture, frame_job, capture);
    if (frame) {
        job->frame = *frame;
        pt_workers_submit(job->call->service->coders, &job->encoding, encode, encoded);
    } else {
        pt_call_finish(job->call, NULL, err);
        free(job);
    }
}

static void abandon_frame(void *work) {
    frame_job *job = work;
    job->call = NULL;
    if (job->patching)
        pt_load_abandon(job->patching);
    else if (job->capture.accumulation)
        pt_capture_abandon(&job->capture);
    else
        return;
    free(job);
}

static void describe_progress(const void *work, cJSON *progress) {
    const frame_job *job = work;
    if (job->patching) {
        cJSON_AddStringToObject(progress, "stage", pt_load_stage(job->patching));
        return;
    }
    cJSON_AddStringToObject(progress, "stage",
                            job->capture.accumulation ? "rendering" : "encoding");
    if (job->capture.accumulation) {
        pt_add_progress(progress, job->capture.accumulation);
        return;
    }
    cJSON_AddNumberToObject(progress, "spp", job->frame.spp);
    cJSON_AddNumberToObject(progress, "target_spp", job->frame.spp);
    cJSON_AddNumberToObject(progress, "seconds_left", 0);
}

static frame_job *create_job(pt_call *call, bool wait, const pt_outputs *outputs, pt_error *err) {
    frame_job *job = pt_alloc(1, sizeof *job, err);
    if (job) {
        job->call = call;
        job->outputs = *outputs;
        job->capture = (pt_capture){wait, 0, &job->outputs.wishes, captured};
    }
    return job;
}

static const pt_job_kind kind = {abandon_frame, describe_progress};

/* Takes the job, even if there is no accumulation. */
static bool start_job(frame_job *job, pt_accumulation *accumulation) {

    if (!accumulation) {
        free(job);
        return false;
    }
    pt_capture_start(&job->capture, accumulation);
    return pt_call_becomes_job(job->call, &kind, job);
}

bool pt_command_frame_get(pt_call *call, pt_error *err) {
    pt_view_setup setup;
    pt_outputs outputs;
    if (!pt_call_view_setup(call, &setup, err) ||
        !pt_outputs_read(&outputs, call, setup.settings.passes, err) ||
        !pt_check_passes(&setup.settings, outputs.wishes.passes, err))
        return false;
    frame_job *job = create_job(call, pt_json_bool(call->params, "wait", false), &outputs, err);
    const pt_view *view = job ? pt_call_put_view(call, &setup, err) : NULL;
    return job && start_job(job, view ? view->accumulation : NULL);
}

static pt_accumulation *start_rendering(frame_job *job, pt_shared_scene *scene, pt_error *err) {
    pt_studio *studio = &job->call->service->studio;
    pt_view_setup setup = job->setup;
    pt_shot shot;
    setup.scene = &(pt_named_scene){.shared = scene};
    return pt_studio_check_setup(studio, &setup, &shot, err)
               ? pt_accumulation_create(studio->scheduler, scene, &shot, &setup.settings, err)
               : NULL;
}

static void patched(void *context, pt_shared_scene *base, pt_shared_scene *scene,
                    const cJSON *warnings, const pt_error *load_error) {
    (void)base;
    (void)warnings;
    frame_job *job = context;
    pt_error err = *load_error;
    pt_accumulation *accumulation = scene ? start_rendering(job, scene, &err) : NULL;
    job->patching = NULL;
    if (accumulation)
        pt_capture_start(&job->capture, accumulation);
    else
        captured(&job->capture, NULL, &err);
}

bool pt_command_render(pt_call *call, pt_error *err) {
    pt_view_setup setup = {.scene = pt_call_scene(call, pt_name_param(call, "scene"), err),
                           .settings = pt_default_settings()};
    pt_settings_merge(&setup.settings, call->params);
    pt_camera_keys_merge(&setup.camera_keys, pt_json_get(call->params, "camera"));
    pt_outputs outputs;
    if (!setup.scene || !pt_outputs_read(&outputs, call, setup.settings.passes, err))
        return false;
    setup.settings.passes |= outputs.wishes.passes & ~pt_settings_readable_passes(&setup.settings);
    frame_job *job = create_job(call, true, &outputs, err);
    if (!job)
        return false;
    job->setup = setup;
    pt_load_order order = {.base = setup.scene->shared,
                           .patch = pt_json_get(call->params, "patch"),
                           .finished = patched,
                           .context = job};
    if (!order.patch)
        return start_job(job, start_rendering(job, order.base, err));
    if ((job->patching = pt_load_start(&call->service->studio, &order, err)))
        return pt_call_becomes_job(call, &kind, job);
    free(job);
    return false;
}
