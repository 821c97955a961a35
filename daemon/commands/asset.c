/* asset.has and asset.put. */
#include "daemon/commands/handlers.h"

#include "base/base64.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    pt_call *call; /* NULL once it has been abandoned. */
    pt_task decoding;
    cJSON *data;
    bool has_size;
    pt_upload_chunk chunk;
} put_job;

static cJSON *describe_upload(const char *hash, pt_upload_state state) {
    cJSON *result = cJSON_CreateObject();
    cJSON_AddStringToObject(result, "hash", hash);
    cJSON_AddBoolToObject(result, "complete", state.is_complete);
    cJSON_AddNumberToObject(result, "offset", (double)state.offset);
    return result;
}

static const char *hash_param(const pt_call *call, pt_error *err) {
    const char *hash = pt_json_string(call->params, "hash", "");
    return pt_content_hash_check(hash, err) || pt_fail_in(err, "hash") ? hash : NULL;
}

bool pt_command_asset_has(pt_call *call, pt_error *err) {
    const char *hash = hash_param(call, err);
    return hash && pt_call_reply(call, describe_upload(
                                           hash, pt_uploads_look_up(call->service->uploads, hash)));
}

static bool decode_base64(const char *text, pt_buffer *bytes, pt_error *err) {
    return pt_base64_decode(bytes, text) ||
           (pt_buffer_check(bytes, err) &&
            pt_fail(err, PT_E_INVALID_PARAMS, "data: it is not base64"));
}

static void decode(pt_task *task) {
    put_job *job = PT_OWNER(task, put_job, decoding);
    pt_upload_chunk *chunk = &job->chunk;
    bool good = decode_base64(job->data->valuestring, &chunk->bytes, &chunk->error);
    cJSON_Delete(job->data);
    uint64_t end = chunk->offset + chunk->bytes.size;
    chunk->whole_size = job->has_size ? chunk->whole_size : end;
    if (good && end > chunk->whole_size)
        pt_error_set(&chunk->error, PT_E_INVALID_PARAMS,
                     "data: it ends at %" PRIu64 ", which is past size (%" PRIu64 ")", end,
                     chunk->whole_size);
}

static void stored(pt_upload_chunk *chunk) {
    put_job *job = PT_OWNER(chunk, put_job, chunk);
    if (job->call && chunk->error.kind)
        pt_call_finish(job->call, NULL, &chunk->error);
    else if (job->call)
        pt_call_reply(job->call, describe_upload(chunk->hash, chunk->state));
    pt_buffer_free(&chunk->bytes);
    free(job);
}

static void decoded(pt_task *task) {
    put_job *job = PT_OWNER(task, put_job, decoding);
    if (job->call && !job->chunk.error.kind)
        pt_uploads_put(job->call->service->uploads, &job->chunk);
    else
        stored(&job->chunk);
}

static void abandon_put(void *work) {
    ((put_job *)work)->call = NULL;
}

bool pt_command_asset_put(pt_call *call, pt_error *err) {
    static const pt_job_kind kind = {.abandon = abandon_put, .stage = "storing"};
    const char *hash = hash_param(call, err);
    put_job *job = hash ? pt_alloc(1, sizeof *job, err) : NULL;
    if (!job)
        return false;
    *job = (put_job){.call = call,
                     .data = cJSON_DetachItemFromObjectCaseSensitive(call->params, "data"),
                     .has_size = pt_json_get(call->params, "size") != NULL,
                     .chunk = {.offset = (uint64_t)pt_json_number(call->params, "offset", 0),
                               .whole_size = (uint64_t)pt_json_number(call->params, "size", 0),
                               .finished = stored}};
    memcpy(job->chunk.hash, hash, strlen(hash) + 1);
    pt_workers_submit(call->service->coders, &job->decoding, decode, decoded);
    return pt_call_becomes_job(call, &kind, job);
}
