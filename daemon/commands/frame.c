/* frame.get and render: wait for a picture, encode it on a worker, and reply. */
#include "daemon/commands/handlers.h"

#include "daemon/image/image.h"
#include "protocol/catalog.h"

#include <stdlib.h>

typedef struct {
    pt_call *call; /* NULL once it has been abandoned. */
    pt_capture capture;
    pt_task encoding;
    pt_format format;
    int quality;
    pt_frame frame;
    pt_reply reply;
    pt_error error;
} frame_job;

static void encode(pt_task *task) {
    frame_job *job = PT_OWNER(task, frame_job, encoding);
    pt_buffer file = {0};
    bool base64 = job->reply.how == PT_ATTACH_BASE64;
    pt_image image = {job->frame.pixels, job->frame.width, job->frame.height, 3};
    if (pt_image_encode(&image, job->format, job->quality, base64 ? &file : &job->reply.attachment,
                        &job->error) &&
        base64)
        pt_base64_encode(&file, &job->reply.attachment, &job->error);
    pt_buffer_free(&file);
    free(job->frame.pixels);
}

static cJSON *describe_frame(const frame_job *job) {
    const pt_frame *frame = &job->frame;
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "width", frame->width);
    cJSON_AddNumberToObject(json, "height", frame->height);
    cJSON_AddNumberToObject(json, "spp", frame->spp);
    pt_add_versions(json, frame->epoch, frame->revision);
    cJSON_AddBoolToObject(json, "done", frame->done);
    cJSON_AddStringToObject(json, "format", pt_format_names[job->format]);
    pt_json_add(json, "camera", pt_camera_to_json(&frame->camera));
    cJSON_AddStringToObject(json, "hash", frame->hash);
    cJSON_AddNumberToObject(json, "seconds", frame->seconds);
    cJSON_AddNumberToObject(json, "rays", (double)frame->rays);
    if (job->reply.how == PT_ATTACH_BINARY)
        cJSON_AddNumberToObject(json, "bytes", (double)job->reply.attachment.size);
    return json;
}

static void encoded(pt_task *task) {
    frame_job *job = PT_OWNER(task, frame_job, encoding);
    bool good = job->call && !job->error.kind;
    if (good)
        job->reply.result = describe_frame(job);
    else
        pt_buffer_free(&job->reply.attachment);
    if (job->call)
        pt_call_finish(job->call, good ? &job->reply : NULL, &job->error);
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

static frame_job *create_job(pt_call *call, bool wait, pt_error *err) {
    static const char *const encodings[] = {"base64", "binary", "raw", NULL};
    pt_attachment how = PT_ATTACH_BASE64 + pt_json_choice(call->params, "encoding", encodings, 0);
    frame_job *job = NULL;
    if (how != PT_ATTACH_BASE64 && call->in_batch)
        pt_error_set(err, PT_E_INVALID_PARAMS, "encoding: in a batch it must be \"base64\"");
    else if (how == PT_ATTACH_RAW && pt_json_bool(call->params, "progress", false))
        pt_error_set(err, PT_E_INVALID_PARAMS,
                     "progress: the encoding \"raw\" sends the file alone, with no events");
    else
        job = pt_alloc(1, sizeof *job, err);
    if (!job)
        return NULL;
    job->call = call;
    job->reply.how = how;
    job->format = (pt_format)pt_json_choice(call->params, "format", pt_format_names, PT_FORMAT_PNG);
    job->quality = (int)pt_json_number(call->params, "quality",
                                       pt_json_number(pt_catalog_defaults("output"), "quality", 0));
    job->capture = (pt_capture){
        .wait = wait, .as_bytes = pt_format_takes_bytes(job->format), .finished = captured};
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
    frame_job *job = pt_call_view_setup(call, &setup, err)
                         ? create_job(call, pt_json_bool(call->params, "wait", false), err)
                         : NULL;
    if (!job)
        return false;
    const pt_view *view = pt_call_put_view(call, &setup, err);
    return start_job(job, view ? view->accumulation : NULL);
}

bool pt_command_render(pt_call *call, pt_error *err) {
    pt_studio *studio = &call->service->studio;
    pt_view_setup setup = {.scene = pt_call_scene(call, pt_name_param(call, "scene"), err),
                           .settings = pt_default_settings()};
    pt_settings_merge(&setup.settings, call->params);
    pt_camera_keys_merge(&setup.camera_keys, pt_json_get(call->params, "camera"));
    pt_camera camera;
    frame_job *job = setup.scene && pt_studio_check_setup(studio, &setup, &camera, err)
                         ? create_job(call, true, err)
                         : NULL;
    return job && start_job(job, pt_accumulation_create(studio->scheduler, setup.scene->shared,
                                                        &camera, &setup.settings, err));
}
