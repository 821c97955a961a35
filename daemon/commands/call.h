/* A call is one request, from its dispatch to its answer. Its handler sees checked parameters and
 * never a socket. A call that is not answered at once becomes a job, which can be listed, cancelled
 * and timed out. Loop thread only. */
#pragma once

#include "daemon/commands/reply.h"
#include "daemon/registry/registry.h"

typedef struct pt_call pt_call;
typedef struct pt_peer pt_peer;

/* What the daemon needs to know of a job's `work`, which is otherwise its handler's own. */
typedef struct {
    /* The call is being answered with an error. The work must not use the call again. */
    void (*abandon)(void *work);
    /* For work that changes something outside the loop thread. It makes sure that the work changes
     * nothing, and `abandon` then follows. Or it returns false if the change is being made: the job
     * then runs to its own answer, since an error would say that nothing has changed. */
    bool (*try_stop)(void *work);
    /* Adds `stage`, and whatever else a progress event should say. */
    void (*describe)(const void *work, cJSON *progress);
    const char *stage; /* In place of `describe`, for a job that has only one stage. */
} pt_job_kind;

struct pt_call {
    /* Set by the session: */
    cJSON *params;       /* A handler may take members out of it. */
    pt_buffer payload;   /* The raw bytes that `bytes` announced. A handler may take them. */
    const cJSON *id;     /* NULL if the request has none. */
    pt_peer *peer;       /* The request's connection, or NULL if that cannot carry events. */
    pt_account *account; /* The connection's, which pays for the request's device time. */
    /* The last file descriptor that the client sent, or -1; a handler may take it. The pointer is
     * NULL unless the client is on a Unix socket. */
    int *descriptor;
    bool authenticated, in_batch;
    bool is_jsonrpc; /* The request is answered as JSON-RPC 2.0. */
    bool no_raw;     /* The connection cannot carry the encoding "raw". */
    /* `answer` is called exactly once, with a reply to take or with an error. Neither function may
     * start another call. */
    void (*answer)(pt_call *call, pt_reply *reply, const pt_error *err);
    void (*send_progress)(pt_call *call, cJSON *params);

    /* Set by pt_dispatch. The parameters `scene`, `view`, `files` and `job` are looked up in these.
     * A handler that needs another part of the daemon gets it as an argument: see handlers.h. */
    const char *method;
    pt_registry *registry;
    pt_uploads *uploads;
    pt_list *jobs;

    /* While the call is a job: */
    pt_list link; /* In `jobs`. */
    const pt_job_kind *kind;
    void *work;
    double started, progress_sent_at;
};

/* Answers with a reply, which is taken; or, if that is NULL, with the error. */
void pt_call_finish(pt_call *call, pt_reply *reply, const pt_error *err);
/* These two return true, so that a handler can end with them. `result` is taken. */
bool pt_call_reply(pt_call *call, cJSON *result);
bool pt_call_becomes_job(pt_call *call, const pt_job_kind *kind, void *work);
/* Abandons a job's work, and answers with the reason. */
void pt_call_cancel(pt_call *call, const pt_error *reason);
/* Fails where events cannot be sent: in a batch, and over plain HTTP. */
bool pt_call_check_events(const pt_call *call, pt_error *err);
