#include "daemon/commands/call.h"

#include "base/clock.h"
#include "base/log.h"
#include "daemon/commands/handlers.h"
#include "protocol/catalog.h"

/* Deadlines, progress and ttls are looked at on a timer, which is quicker while there are jobs. */
enum { BUSY_TICK_MS = 20, IDLE_TICK_MS = 100, MOST_CODERS = 16 };
static const double PROGRESS_SECONDS = 0.1;

static void tick(uv_timer_t *timer);
static void run_waiting_calls(void *keeper);

static void tick_in(pt_service *service, uint64_t milliseconds) {
    if (!service->stopped)
        uv_timer_start(&service->timer, tick, milliseconds, 0);
}

bool pt_service_init(pt_service *service, uv_loop_t *loop, pt_device *device,
                     const pt_registry_limits *limits, pt_error *err) {
    service->started = pt_now();
    pt_list_init(&service->jobs);
    uv_timer_init(loop, &service->timer);
    service->keeper =
        (pt_keeper){&service->registry, service->uploads, service->state, run_waiting_calls};
    if (!pt_registry_init(&service->registry, loop, device, limits, &service->counters, err) ||
        !(service->coders = pt_workers_create(loop, MOST_CODERS, err)) ||
        !pt_keeper_start(&service->keeper, loop, err))
        return false;
    tick_in(service, IDLE_TICK_MS);
    return true;
}

void pt_service_destroy(pt_service *service) {
    pt_registry_destroy(&service->registry);
    pt_workers_destroy(service->coders);
    pt_keeper_destroy(&service->keeper);
    uv_close((uv_handle_t *)&service->timer, NULL);
}

static void cancel_all(pt_service *service, pt_error_kind kind, const char *message) {
    pt_error reason;
    pt_error_set(&reason, kind, "%s", message);
    service->draining = true;
    while (!pt_list_empty(&service->jobs))
        pt_call_cancel(PT_OWNER(service->jobs.next, pt_call, link), &reason);
}

void pt_service_shut_down(pt_service *service, bool drain) {
    service->draining = true;
    if (!drain)
        cancel_all(service, PT_E_DRAINING, "the daemon is shutting down");
    tick_in(service, 0);
}

cJSON *pt_job_describe(const pt_call *call) {
    cJSON *json = cJSON_CreateObject();
    const char *name = pt_json_string(call->params, "job", NULL);
    pt_json_add(json, "job", name ? cJSON_CreateString(name) : cJSON_CreateNull());
    cJSON_AddStringToObject(json, "method", call->method);
    cJSON_AddNumberToObject(json, "elapsed", pt_now() - call->started);
    if (call->kind->describe)
        call->kind->describe(call->work, json);
    else
        cJSON_AddStringToObject(json, "stage", call->kind->stage);
    return json;
}

static void report_progress(pt_call *call, double now) {
    if (now - call->reported < PROGRESS_SECONDS || !pt_json_bool(call->params, "progress", false))
        return;
    call->reported = now;
    call->send_progress(call, pt_job_describe(call));
}

static void tick(uv_timer_t *timer) {
    pt_service *service = PT_OWNER(timer, pt_service, timer);
    double now = pt_now();
    if (pt_device_is_lost(service->registry.device))
        cancel_all(service, PT_E_DEVICE, "the device has failed, and the daemon must be restarted");
    PT_LIST_EACH (link, &service->jobs) {
        pt_call *call = PT_OWNER(link, pt_call, link);
        double timeout = pt_json_number(call->params, "timeout", INFINITY);
        if (now - call->started < timeout) {
            report_progress(call, now);
            continue;
        }
        pt_error reason;
        pt_error_set(&reason, PT_E_TIMEOUT, "%s did not finish within its timeout (%g s)",
                     call->method, timeout);
        pt_call_cancel(call, &reason);
    }
    pt_registry_expire(&service->registry);
    pt_keeper_tick(&service->keeper, service->checkpoint_seconds);
    if (service->draining && pt_list_empty(&service->jobs) && pt_keeper_close(&service->keeper)) {
        service->stopped = true;
        uv_timer_stop(timer);
        pt_registry_clear(&service->registry);
        service->stop(service->owner);
    }
    tick_in(service,
            pt_list_empty(&service->jobs) && !service->draining ? IDLE_TICK_MS : BUSY_TICK_MS);
}

pt_call *pt_service_find_job(const pt_service *service, const char *name) {
    PT_LIST_EACH (link, &service->jobs)
        if (pt_json_is(PT_OWNER(link, pt_call, link)->params, "job", name))
            return PT_OWNER(link, pt_call, link);
    return NULL;
}

bool pt_call_becomes_job(pt_call *call, const pt_job_kind *kind, void *work) {
    call->kind = kind;
    call->work = work;
    call->started = pt_now();
    call->reported = -INFINITY;
    if (uv_timer_get_due_in(&call->service->timer) > BUSY_TICK_MS)
        tick_in(call->service, BUSY_TICK_MS);
    pt_list_append(&call->service->jobs, &call->link);
    report_progress(call, call->started);
    return true;
}

void pt_call_finish(pt_call *call, pt_reply *reply, const pt_error *err) {
    pt_error lack;
    if (reply && !pt_json_check(reply->result, &lack)) {
        pt_error_set(&lack, PT_E_OUT_OF_MEMORY,
                     "%s is done, but there is no host memory for its reply", call->method);
        pt_reply_free(reply);
        reply = NULL;
        err = &lack;
    }
    pt_list_remove(&call->link);
    call->kind = NULL;
    call->service->counters.requests[reply ? PT_OK : err->kind]++;
    pt_log(PT_LOG_DEBUG, "%s: %s", call->method, reply ? "done" : pt_error_word(err->kind));
    call->answer(call, reply, err);
}

bool pt_call_reply(pt_call *call, cJSON *result) {
    pt_call_finish(call, &(pt_reply){.result = result}, &(pt_error){0});
    return true;
}

void pt_call_cancel(pt_call *call, const pt_error *reason) {
    call->kind->abandon(call->work);
    pt_call_finish(call, NULL, reason);
}

static void leave_queue(void *work) {
    (void)work;
}

/* Until the views of the last run are back, so that no client finds them missing. */
static const pt_job_kind waiting = {.abandon = leave_queue, .stage = "resuming"};

static void run_waiting_calls(void *keeper) {
    pt_service *service = PT_OWNER(keeper, pt_service, keeper);
    pt_list queue;
    pt_list_init(&queue);
    PT_LIST_EACH (link, &service->jobs)
        if (PT_OWNER(link, pt_call, link)->kind == &waiting) {
            pt_list_remove(link);
            pt_list_append(&queue, link);
        }
    while (!pt_list_empty(&queue)) {
        pt_call *call = PT_OWNER(pt_list_shift(&queue), pt_call, link);
        call->kind = NULL;
        pt_call_run(call, call->method);
    }
}

static bool dispatch(pt_call *call, const char *method, pt_error *err) {
    if (!call->authenticated && strcmp(method, "hello") != 0)
        return pt_fail(err, PT_E_UNAUTHORIZED,
                       "this connection needs the daemon's token: put \"token\" in the params");
    const cJSON *command = pt_catalog_command(method, err);
    if (!command)
        return false;
    call->method = command->string;
    if (!pt_schema_check(pt_json_get(command, "params"), call->params, "parameter", err))
        return false;
    const pt_handler *handler = pt_find_handler(method);
    const char *job = pt_json_string(call->params, "job", NULL);
    if (!handler)
        return pt_fail(err, PT_E_INTERNAL, "%s is described but has no handler", method);
    if (handler->starts_work && call->service->draining)
        return pt_fail(err, PT_E_DRAINING, "the daemon is shutting down, and takes no more work");
    if (handler->starts_work && job && pt_service_find_job(call->service, job))
        return pt_fail(err, PT_E_CONFLICT, "job: \"%s\" is already running", job);
    if (pt_json_bool(call->params, "progress", false) && !pt_call_check_events(call, err))
        return pt_fail_in(err, "progress");
    if (call->no_raw && pt_json_is(call->params, "encoding", "raw"))
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "encoding: a WebSocket cannot carry \"raw\"; use \"binary\"");
    if (handler->waits && call->service->keeper.resuming)
        return pt_call_becomes_job(call, &waiting, NULL);
    return handler->run(call, err);
}

void pt_call_run(pt_call *call, const char *method) {
    pt_error err;
    pt_list_init(&call->link);
    call->method = "a request";
    if (!dispatch(call, method, &err))
        pt_call_finish(call, NULL, &err);
}
