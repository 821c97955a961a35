/* asset.resolve: tells a client which of its files a model or a document needs. The importer's
 * child does the search, since that takes the parsers. */
#include "daemon/commands/handlers.h"

#include "daemon/import/document_paths.h"
#include "daemon/import/importer.h"
#include "protocol/catalog.h"

#include <stdlib.h>

typedef struct {
    pt_call *call; /* NULL once it has been abandoned. */
    pt_task task;
    atomic_bool abandoned;
    pt_import_policy policy;
    pt_upload_set *uploads; /* Those of `files` that have a hash. */
    cJSON *request, *result;
    pt_error error;
} resolve_job;

static bool stop_at_path(void *context, cJSON *path) {
    (void)context;
    (void)path;
    return false;
}

static bool names_a_file(const cJSON *request) {
    cJSON *document = NULL;
    cJSON_ArrayForEach (document, pt_json_get(request, "documents"))
        if (!pt_document_visit_paths(document, stop_at_path, NULL))
            return true;
    return pt_json_get(request, "path") != NULL;
}

/* Most patches name no file, and are not worth a process. */
static cJSON *describe_no_files(cJSON *request) {
    cJSON *result = cJSON_CreateObject();
    pt_json_add(result, "documents", cJSON_DetachItemFromObjectCaseSensitive(request, "documents"));
    cJSON_AddObjectToObject(result, "files");
    cJSON_AddArrayToObject(result, "wanted");
    cJSON_AddArrayToObject(result, "unresolved");
    return result;
}

static cJSON *ask_importer(resolve_job *job) {
    pt_error *err = &job->error;
    const cJSON *schema = pt_json_get(pt_catalog_command("asset.resolve", err), "result");
    pt_import_file file = {.path = pt_json_string(job->request, "path", "documents"),
                           .kind = "resolve"};
    pt_imported imported = {0};
    cJSON *result = NULL;
    if (pt_import(&job->policy, NULL, &file, 1, &job->abandoned, &imported, err)) {
        *err = imported.models->error;
        const cJSON *answer = imported.models->document;
        if (!err->kind && (!answer || !pt_schema_check(schema, answer, "key", err)))
            pt_error_set(err, PT_E_BAD_FILE, "the importer's reply is damaged");
        if (!err->kind)
            result = cJSON_Duplicate(answer, true);
    }
    pt_imported_free(&imported);
    return result;
}

static void resolve(pt_task *task) {
    resolve_job *job = PT_OWNER(task, resolve_job, task);
    job->result = names_a_file(job->request) ? ask_importer(job) : describe_no_files(job->request);
    if (!job->error.kind)
        pt_json_check(job->result, &job->error);
    cJSON_Delete(job->request);
}

static void resolved(pt_task *task) {
    resolve_job *job = PT_OWNER(task, resolve_job, task);
    pt_upload_set_release(job->uploads);
    if (!job->call || job->error.kind)
        cJSON_Delete(job->result);
    if (job->call && job->error.kind)
        pt_call_finish(job->call, NULL, &job->error);
    else if (job->call)
        pt_call_reply(job->call, job->result);
    free(job);
}

static void abandon(void *work) {
    resolve_job *job = work;
    job->call = NULL;
    job->abandoned = true;
}

static pt_upload_set *retain_uploads(const pt_call *call, pt_error *err) {
    cJSON *sent = cJSON_CreateObject();
    const cJSON *file = NULL;
    cJSON_ArrayForEach (file, pt_json_get(call->params, "files"))
        if (cJSON_IsString(file))
            cJSON_AddStringToObject(sent, file->string, file->valuestring);
    pt_upload_set *uploads =
        pt_json_check(sent, err) ? pt_upload_set_create(call->uploads, sent, err) : NULL;
    cJSON_Delete(sent);
    return uploads;
}

/* The child gets only these, and so never sees a token. */
static cJSON *take_request(pt_call *call) {
    static const char *const keys[] = {"path", "documents", "files", "roots"};
    cJSON *request = cJSON_CreateObject();
    for (size_t i = 0; i < PT_COUNT(keys); i++)
        if (pt_json_get(call->params, keys[i]))
            pt_json_add(request, keys[i],
                        cJSON_DetachItemFromObjectCaseSensitive(call->params, keys[i]));
    return request;
}

bool pt_command_asset_resolve(pt_call *call, pt_error *err) {
    static const pt_job_kind kind = {.abandon = abandon, .stage = "reading"};
    bool has_path = pt_json_get(call->params, "path") != NULL;
    if (has_path == (pt_json_get(call->params, "documents") != NULL))
        return pt_fail(err, PT_E_INVALID_PARAMS, "give either \"path\" or \"documents\"%s",
                       has_path ? ", not both" : "");
    pt_upload_set *uploads = retain_uploads(call, err);
    if (!uploads)
        return false;
    cJSON *request = take_request(call);
    resolve_job *job = pt_json_check(request, err) ? pt_alloc(1, sizeof *job, err) : NULL;
    if (!job) {
        cJSON_Delete(request);
        pt_upload_set_release(uploads);
        return false;
    }
    pt_registry *registry = call->registry;
    *job = (resolve_job){
        .call = call, .policy = registry->limits->import, .uploads = uploads, .request = request};
    job->policy.root_count = 0;
    job->policy.uploads = pt_upload_set_files(uploads);
    job->policy.resolve_request = request;
    pt_workers_submit(registry->load_pool, &job->task, resolve, resolved);
    return pt_call_becomes_job(call, &kind, job);
}
