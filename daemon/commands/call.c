#include "daemon/commands/call.h"

#include "base/clock.h"
#include "base/log.h"
#include "daemon/commands/jobs.h"
#include "daemon/commands/warnings.h"

void pt_call_finish(pt_call *call, pt_reply *reply, const pt_error *err) {
    pt_error no_memory;
    if (reply)
        pt_call_add_warnings(call, reply->result);
    if (reply && !pt_json_check(reply->result, &no_memory)) {
        pt_error_set(&no_memory, PT_E_OUT_OF_MEMORY,
                     "%s is done, but there is no host memory for its reply", call->method);
        pt_reply_free(reply);
        reply = NULL;
        err = &no_memory;
    }
    pt_list_remove(&call->link);
    call->kind = NULL;
    call->registry->counters->requests[reply ? PT_OK : err->kind]++;
    pt_log(PT_LOG_DEBUG, "%s: %s", call->method, reply ? "done" : pt_error_word(err->kind));
    call->answer(call, reply, err);
}

bool pt_call_reply(pt_call *call, cJSON *result) {
    pt_call_finish(call, &(pt_reply){.result = result}, &(pt_error){0});
    return true;
}

bool pt_call_becomes_job(pt_call *call, const pt_job_kind *kind, void *work) {
    call->kind = kind;
    call->work = work;
    call->started = pt_now();
    call->progress_sent_at = -INFINITY;
    pt_list_append(call->jobs, &call->link);
    pt_job_report_progress(call, call->started);
    return true;
}

void pt_call_cancel(pt_call *call, const pt_error *reason) {
    call->kind->abandon(call->work);
    pt_call_finish(call, NULL, reason);
}

bool pt_call_check_events(const pt_call *call, pt_error *err) {
    if (call->in_batch)
        return pt_fail(err, PT_E_INVALID_PARAMS, "a request in a batch cannot have events");
    if (!call->peer)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "a plain HTTP request cannot have events; use the WebSocket at /ws");
    return true;
}
