/* asset.has and asset.put: uploading a file in chunks. */
#include "daemon/commands/handlers.h"

#include "base/base64.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    pt_call *call; /* NULL once the job has been abandoned. */
    pt_task decoding;
    cJSON *base64; /* The parameter `data`, or NULL for raw bytes. */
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
    if (pt_content_hash_check(hash, err))
        return hash;
    pt_error_prepend(err, "hash");
    return NULL;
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

/* The chunk has its bytes by now, or an error. */
static void store(put_job *job) {
    pt_upload_chunk *chunk = &job->chunk;
    if (!job->call || chunk->error.kind) {
        stored(chunk);
        return;
    }
    const cJSON *params = job->call->params;
    uint64_t end = chunk->offset + chunk->bytes.size;
    chunk->whole_size = (uint64_t)pt_json_number(params, "size", (double)end);
    if (end > chunk->whole_size) {
        pt_error_set(&chunk->error, PT_E_INVALID_PARAMS,
                     "%s: it ends at %" PRIu64 ", which is past size (%" PRIu64 ")",
                     pt_json_get(params, "bytes") ? "bytes" : "data", end, chunk->whole_size);
        stored(chunk);
        return;
    }
    pt_uploads_put(job->call->uploads, chunk);
}

static void decode(pt_task *task) {
    put_job *job = PT_OWNER(task, put_job, decoding);
    pt_upload_chunk *chunk = &job->chunk;
    bool is_decoded = pt_base64_decode(&chunk->bytes, job->base64->valuestring);
    if (!is_decoded && pt_buffer_check(&chunk->bytes, &chunk->error))
        pt_error_set(&chunk->error, PT_E_INVALID_PARAMS, "data: it is not base64");
    cJSON_Delete(job->base64);
}

static void decoded(pt_task *task) {
    store(PT_OWNER(task, put_job, decoding));
}

static void abandon_put(void *work) {
    ((put_job *)work)->call = NULL;
}

bool pt_command_asset_has(pt_call *call, pt_error *err) {
    static const pt_job_kind kind = {.abandon = abandon_put, .stage = "reading"};
    const char *hash = hash_param(call, err);
    if (!hash)
        return false;
    pt_upload_state known = pt_uploads_look_up(call->uploads, hash);
    if (!known.offset && !known.is_complete)
        return pt_call_reply(call, describe_upload(hash, known));
    put_job *job = pt_alloc(1, sizeof *job, err);
    if (!job)
        return false;
    *job = (put_job){.call = call, .chunk = {.only_checks = true, .finished = stored}};
    memcpy(job->chunk.hash, hash, strlen(hash) + 1);
    pt_call_becomes_job(call, &kind, job);
    pt_uploads_put(call->uploads, &job->chunk);
    return true;
}

static bool check_chunk_params(const pt_call *call, pt_error *err) {
    bool is_raw = pt_json_get(call->params, "bytes") != NULL;
    if (is_raw == (pt_json_get(call->params, "data") != NULL))
        return pt_fail(err, PT_E_INVALID_PARAMS, "give either \"data\" or \"bytes\"%s",
                       is_raw ? ", not both" : "");
    if (is_raw && call->in_batch)
        return pt_fail(err, PT_E_INVALID_PARAMS, "bytes: in a batch the chunk must be \"data\"");
    return true;
}

bool pt_command_asset_put(pt_workers *codec_pool, pt_call *call, pt_error *err) {
    static const pt_job_kind kind = {.abandon = abandon_put, .stage = "storing"};
    const char *hash = hash_param(call, err);
    if (!hash || !check_chunk_params(call, err))
        return false;
    put_job *job = pt_alloc(1, sizeof *job, err);
    if (!job)
        return false;
    *job = (put_job){.call = call,
                     .base64 = cJSON_DetachItemFromObjectCaseSensitive(call->params, "data"),
                     .chunk = {.offset = (uint64_t)pt_json_number(call->params, "offset", 0),
                               .bytes = call->payload,
                               .finished = stored}};
    call->payload = (pt_buffer){0};
    memcpy(job->chunk.hash, hash, strlen(hash) + 1);
    pt_call_becomes_job(call, &kind, job); /* First, since storing may answer the call at once. */
    if (job->base64)
        pt_workers_submit(codec_pool, &job->decoding, decode, decoded);
    else
        store(job);
    return true;
}
