#include "daemon/commands/jobs.h"

#include "base/clock.h"

static const double PROGRESS_PERIOD_SECONDS = 0.1;

pt_call *pt_jobs_find(const pt_list *jobs, const char *name) {
    PT_LIST_EACH (link, jobs) {
        pt_call *call = PT_OWNER(link, pt_call, link);
        if (pt_json_is(call->params, "job", name))
            return call;
    }
    return NULL;
}

bool pt_job_try_cancel(pt_call *call, const pt_error *reason) {
    if (call->kind->try_stop && !call->kind->try_stop(call->work))
        return false;
    pt_call_cancel(call, reason);
    return true;
}

void pt_jobs_tick(pt_list *jobs) {
    double now = pt_now();
    PT_LIST_EACH (link, jobs) {
        pt_call *call = PT_OWNER(link, pt_call, link);
        double timeout = pt_json_number(call->params, "timeout", INFINITY);
        if (now - call->started < timeout) {
            pt_job_report_progress(call, now);
            continue;
        }
        pt_error reason;
        pt_error_set(&reason, PT_E_TIMEOUT, "%s did not finish within its timeout (%g s)",
                     call->method, timeout);
        pt_job_try_cancel(call, &reason);
    }
}

void pt_jobs_cancel_all(pt_list *jobs, const pt_error *reason) {
    pt_list unstoppable;
    pt_list_init(&unstoppable);
    while (!pt_list_empty(jobs))
        if (!pt_job_try_cancel(PT_OWNER(jobs->next, pt_call, link), reason))
            pt_list_append(&unstoppable, pt_list_shift(jobs));
    while (!pt_list_empty(&unstoppable))
        pt_list_append(jobs, pt_list_shift(&unstoppable));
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

void pt_job_report_progress(pt_call *call, double now) {
    if (now - call->progress_sent_at < PROGRESS_PERIOD_SECONDS ||
        !pt_json_bool(call->params, "progress", false))
        return;
    call->progress_sent_at = now;
    call->send_progress(call, pt_job_describe(call));
}
