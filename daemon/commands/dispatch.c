#include "daemon/commands/dispatch.h"

#include "daemon/commands/handlers.h"
#include "daemon/commands/jobs.h"
#include "daemon/commands/warnings.h"
#include "protocol/catalog.h"

#define DEFINE_RUN(method, name, starts_work, is_deferred)                                         \
    static bool run_##name(pt_service *service, pt_call *call, pt_error *err) {                    \
        (void)service;                                                                             \
        return pt_command_##name(call, err);                                                       \
    }
#define DEFINE_RUN_WITH_PART(method, name, starts_work, is_deferred, type, part)                   \
    static bool run_##name(pt_service *service, pt_call *call, pt_error *err) {                    \
        return pt_command_##name(part, call, err);                                                 \
    }
PT_HANDLERS(DEFINE_RUN)
PT_HANDLERS_WITH_PART(DEFINE_RUN_WITH_PART)

typedef struct {
    const char *method;
    bool (*run)(pt_service *service, pt_call *call, pt_error *err);
    bool starts_work, is_deferred;
} handler;

static const handler *find_handler(const char *method) {
#define ROW(text, name, starts, deferred)                                                          \
    {.method = (text), .run = run_##name, .starts_work = (starts), .is_deferred = (deferred)},
#define ROW_WITH_PART(text, name, starts, deferred, type, part) ROW(text, name, starts, deferred)
    static const handler handlers[] = {PT_HANDLERS(ROW) PT_HANDLERS_WITH_PART(ROW_WITH_PART)};
    for (size_t i = 0; i < PT_COUNT(handlers); i++)
        if (strcmp(handlers[i].method, method) == 0)
            return &handlers[i];
    return NULL;
}

static void abandon_nothing(void *work) {
    (void)work;
}

/* A call that waits until the views of the last run are back, so that it does not find them
 * missing. */
static const pt_job_kind deferred = {.abandon = abandon_nothing, .stage = "resuming"};

static bool check_may_start_work(const pt_service *service, const pt_call *call, pt_error *err) {
    const char *job = pt_json_string(call->params, "job", NULL);
    if (service->draining)
        return pt_fail(err, PT_E_DRAINING, "the daemon is shutting down, and takes no more work");
    if (job && pt_jobs_find(call->jobs, job))
        return pt_fail(err, PT_E_CONFLICT, "job: \"%s\" is already running", job);
    return true;
}

static bool check_suits_connection(const pt_call *call, pt_error *err) {
    if (pt_json_bool(call->params, "progress", false) && !pt_call_check_events(call, err))
        return pt_fail_in(err, "progress");
    if (call->no_raw && pt_json_is(call->params, "encoding", "raw"))
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "encoding: a WebSocket cannot carry \"raw\"; use \"binary\"");
    return true;
}

static bool check_and_run(pt_service *service, pt_call *call, const char *method, pt_error *err) {
    if (!call->authenticated && strcmp(method, "hello") != 0)
        return pt_fail(err, PT_E_UNAUTHORIZED,
                       "this connection needs the daemon's token: put \"token\" in the params");
    const cJSON *command = pt_catalog_command(method, err);
    if (!command)
        return false;
    call->method = command->string;
    if (!pt_schema_check(pt_json_get(command, "params"), call->params, "parameter", err))
        return false;
    const handler *found = find_handler(method);
    if (!found)
        return pt_fail(err, PT_E_INTERNAL, "%s is described but has no handler", method);
    if (found->starts_work && !check_may_start_work(service, call, err))
        return false;
    if (!check_suits_connection(call, err) || !pt_call_check_device(call, err))
        return false;
    if (found->is_deferred && service->checkpoints.resuming)
        return pt_call_becomes_job(call, &deferred, NULL);
    return found->run(service, call, err);
}

void pt_dispatch(pt_service *service, pt_call *call, const char *method) {
    call->method = "a request"; /* For the log, which must not quote an unknown method. */
    call->registry = &service->registry;
    call->uploads = service->uploads;
    call->jobs = &service->jobs;
    pt_list_init(&call->link);
    pt_error err;
    if (!check_and_run(service, call, method, &err))
        pt_call_finish(call, NULL, &err);
}

/* The calls move to a queue of their own first, since running one changes the list of jobs. */
void pt_dispatch_deferred(pt_service *service) {
    pt_list queue;
    pt_list_init(&queue);
    PT_LIST_EACH (link, &service->jobs)
        if (PT_OWNER(link, pt_call, link)->kind == &deferred) {
            pt_list_remove(link);
            pt_list_append(&queue, link);
        }
    while (!pt_list_empty(&queue)) {
        pt_call *call = PT_OWNER(pt_list_shift(&queue), pt_call, link);
        call->kind = NULL;
        pt_dispatch(service, call, call->method);
    }
}
