#include "daemon/commands/reading.h"

#include <stdlib.h>

typedef struct {
    pt_call *call; /* NULL once the job has been abandoned. */
    pt_task task;
    pt_reading reading;
    pt_reader *read;
    pt_error error;
} reading_job;

static void run(pt_task *task) {
    reading_job *job = PT_OWNER(task, reading_job, task);
    pt_reply *reply = &job->reading.reply;
    if (job->read(&job->reading, &job->error) && pt_buffer_check(&reply->attachment, &job->error))
        pt_json_check(reply->result, &job->error);
}

static void finish(pt_task *task) {
    reading_job *job = PT_OWNER(task, reading_job, task);
    pt_reading *reading = &job->reading;
    if (reading->shared)
        pt_scene_release(reading->shared);
    pt_upload_set_release(reading->uploads);
    cJSON_Delete(reading->params);
    if (!job->call || job->error.kind)
        pt_reply_free(&reading->reply);
    if (job->call)
        pt_call_finish(job->call, job->error.kind ? NULL : &reading->reply, &job->error);
    free(job);
}

static void abandon(void *work) {
    ((reading_job *)work)->call = NULL;
}

bool pt_reading_start(pt_workers *codec_pool, pt_call *call, pt_reading reading, pt_reader *read,
                      pt_error *err) {
    static const pt_job_kind kind = {.abandon = abandon, .stage = "encoding"};
    reading.params = call->params ? cJSON_Duplicate(call->params, true) : cJSON_CreateObject();
    reading_job *job = pt_json_check(reading.params, err) ? pt_alloc(1, sizeof *job, err) : NULL;
    if (!job) {
        cJSON_Delete(reading.params);
        pt_reply_free(&reading.reply);
        return false;
    }
    if (reading.shared)
        pt_scene_retain(reading.shared);
    pt_upload_set_retain(reading.uploads);
    *job = (reading_job){.call = call, .reading = reading, .read = read};
    pt_workers_submit(codec_pool, &job->task, run, finish);
    return pt_call_becomes_job(call, &kind, job);
}
