/* scene.get. A large document takes a while to copy or print, so the codec pool does that. */
#include "daemon/commands/handlers.h"

#include <stdlib.h>

typedef struct {
    pt_call *call; /* NULL once the job has been abandoned. */
    pt_task task;
    pt_shared_scene *shared;
    pt_reply reply;
    pt_error error;
} document_job;

static void print(pt_task *task) {
    document_job *job = PT_OWNER(task, document_job, task);
    pt_document_print(job->shared->scene->document, false, &job->reply.attachment, &job->error);
    pt_json_escape_controls(&job->reply.attachment, 0);
    if (!job->error.kind)
        pt_buffer_check(&job->reply.attachment, &job->error);
}

static void printed(pt_task *task) {
    document_job *job = PT_OWNER(task, document_job, task);
    pt_scene_release(job->shared);
    if (!job->call || job->error.kind)
        pt_reply_free(&job->reply);
    if (job->call)
        pt_call_finish(job->call, job->error.kind ? NULL : &job->reply, &job->error);
    free(job);
}

static void abandon(void *work) {
    ((document_job *)work)->call = NULL;
}

bool pt_command_scene_get(pt_workers *codec_pool, pt_call *call, pt_error *err) {
    static const pt_job_kind kind = {.abandon = abandon, .stage = "encoding"};
    const pt_named_scene *named = pt_call_scene(call, pt_name_param(call, "scene"), err);
    if (!named)
        return false;
    document_job *job = pt_alloc(1, sizeof *job, err);
    if (!job)
        return false;
    *job = (document_job){.call = call,
                          .shared = pt_scene_retain(named->shared),
                          .reply = {.result = cJSON_CreateObject(), .how = PT_ATTACH_DOCUMENT}};
    cJSON_AddStringToObject(job->reply.result, "scene", named->entry.name);
    cJSON_AddStringToObject(job->reply.result, "hash", named->shared->scene->hash);
    pt_workers_submit(codec_pool, &job->task, print, printed);
    return pt_call_becomes_job(call, &kind, job);
}
