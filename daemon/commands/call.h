/* Running one request. Handlers see checked parameters and never a socket. Loop thread only. */
#pragma once

#include "daemon/render/studio.h"

/* What all requests share. */
typedef struct {
    pt_studio studio;
    pt_workers *coders;  /* For encoding pictures, and for parsing large requests. */
    const cJSON *limits; /* As `hello` reports them. */
    pt_list jobs;        /* Calls that have not been answered yet. */
    uv_timer_t timer;
    double started;
    size_t connection_count;
    bool draining;
    /* Set by the owner: called once, when the daemon should close its sockets. */
    void (*stop)(void *owner);
    void *owner;
    bool stopped;
} pt_service;

/* How a reply's attachment is sent. */
typedef enum {
    PT_ATTACH_NOTHING,
    PT_ATTACH_BASE64,   /* As the string "data". */
    PT_ATTACH_BINARY,   /* After the line. */
    PT_ATTACH_RAW,      /* In place of the line. */
    PT_ATTACH_DOCUMENT, /* JSON text, as "document". */
} pt_attachment;

typedef struct {
    cJSON *result;
    pt_attachment how;
    pt_buffer attachment;
} pt_reply;

typedef struct pt_call pt_call;

typedef struct {
    void (*abandon)(void *work);
    void (*describe)(const void *work, cJSON *progress);
} pt_job_kind;

struct pt_call {
    /* Set by the caller: */
    pt_service *service;
    cJSON *params; /* A handler may take members out of it. */
    bool authenticated, in_batch;
    /* Called exactly once, with a reply to take or an error. Neither may start another call. */
    void (*answer)(pt_call *call, pt_reply *reply, const pt_error *err);
    void (*send_progress)(pt_call *call, cJSON *params);

    /* While it is a job: */
    const char *method;
    pt_list link;
    const pt_job_kind *kind;
    void *work;
    double started, reported;
};

bool pt_service_init(pt_service *service, uv_loop_t *loop, pt_device *device,
                     const pt_studio_limits *limits, pt_error *err);
/* Stops at the loop's next turn; or with `drain`, when the last job has been answered. */
void pt_service_shut_down(pt_service *service, bool drain);
/* Call when the loop has run dry, and run it once more. */
void pt_service_destroy(pt_service *service);

/* Checks the method and its parameters, and runs it. */
void pt_call_run(pt_call *call, const char *method);
/* Ends a job with this error. */
void pt_call_cancel(pt_call *call, const pt_error *reason);

/* For handlers. Those that return a bool return true. */
bool pt_call_reply(pt_call *call, cJSON *result);
void pt_call_finish(pt_call *call, pt_reply *reply, const pt_error *err);
bool pt_call_becomes_job(pt_call *call, const pt_job_kind *kind, void *work);
pt_call *pt_service_find_job(const pt_service *service, const char *name);
cJSON *pt_job_describe(const pt_call *call);
