/* frame.get and render: wait for a picture, encode it on a worker, and reply. */
#include "daemon/commands/handlers.h"

#include "daemon/commands/outputs.h"

#include <stdlib.h>

typedef struct {
    pt_call *call; /* NULL once it has been abandoned. */
    pt_capture capture;
    pt_task encoding;
    pt_outputs outputs;
    pt_frame frame;
    pt_reply reply;
    pt_error error;
} frame_job;

static void encode(pt_task *task) {
    frame_job *job = PT_OWNER(task, frame_job, encoding);
    pt_outputs_encode(&job->outputs, &job->frame, &job->reply, &job->error);
    pt_frame_free_pixels(&job->frame);
}

static void encoded(pt_task *task) {
    frame_job *job = PT_OWNER(task, frame_job, encoding);
    pt_frame_free(&job->frame);
    if (job->call) {
        pt_call_finish(job->call, job->error.kind ? NULL : &job->reply, &job->error);
    } else if (!job->error.kind) {
        cJSON_Delete(job->reply.result);
        pt_buffer_free(&job->reply.attachment);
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
    if (job->capture.accumulation) {
        pt_capture_abandon(&job->capture);
        free(job);
    }
}

static void describe_progress(const void *work, cJSON *progress) {
    const frame_job *job = work;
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
        job->capture = (pt_capture){wait, &job->outputs.wishes, captured};
    }
    return job;
}

/* Takes the job, even if there is no accumulation. */
static bool start_job(frame_job *job, pt_accumulation *accumulation) {
    static const pt_job_kind kind = {abandon_frame, describe_progress};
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

bool pt_command_render(pt_call *call, pt_error *err) {
    pt_studio *studio = &call->service->studio;
    pt_view_setup setup = {.scene = pt_call_scene(call, pt_name_param(call, "scene"), err),
                           .settings = pt_default_settings()};
    pt_settings_merge(&setup.settings, call->params);
    pt_camera_keys_merge(&setup.camera_keys, pt_json_get(call->params, "camera"));
    pt_outputs outputs;
    if (!setup.scene || !pt_outputs_read(&outputs, call, setup.settings.passes, err))
        return false;
    setup.settings.passes |= outputs.wishes.passes & ~pt_settings_readable_passes(&setup.settings);
    pt_shot shot;
    frame_job *job = pt_studio_check_setup(studio, &setup, &shot, err)
                         ? create_job(call, true, &outputs, err)
                         : NULL;
    return job && start_job(job, pt_accumulation_create(studio->scheduler, setup.scene->shared,
                                                        &shot, &setup.settings, err));
}
