/* Running one request. Handlers see checked parameters and never a socket. Loop thread only. */
#pragma once

#include "daemon/checkpoint/manager.h"

/* What all requests share. */
typedef struct {
    pt_registry registry;
    pt_keeper keeper;
    pt_counters counters;
    pt_uploads *uploads;
    pt_workers *coders;  /* For encoding pictures, and for parsing large requests. */
    const cJSON *limits; /* As `hello` reports them. */
    const char *state;   /* The folder, or NULL. */
    double checkpoint_seconds;
    pt_list jobs; /* Calls that have not been answered yet. */
    uv_timer_t timer;
    double started;
    size_t connection_count;
    uint64_t encoding_bytes; /* Of the frames that the coders have or are to get. */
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

void pt_reply_free(pt_reply *reply);
/* For an event that stands for a failure: adds `error`, as a reply has it. */
void pt_add_error(cJSON *params, const pt_error *err);

typedef struct pt_call pt_call;
typedef struct pt_peer pt_peer;

typedef struct {
    void (*abandon)(void *work);
    void (*describe)(const void *work, cJSON *progress);
    const char *stage; /* Instead of `describe`, for a job that has only one. */
} pt_job_kind;

struct pt_call {
    /* Set by the caller: */
    pt_service *service;
    cJSON *params;     /* A handler may take members out of it. */
    pt_buffer payload; /* The raw bytes that `bytes` announced. A handler may take them. */
    bool authenticated, in_batch;
    bool strict;     /* It is JSON-RPC 2.0. */
    bool no_raw;     /* Its connection cannot carry the encoding "raw". */
    const cJSON *id; /* Or NULL. */
    pt_peer *peer;   /* Its connection, or NULL if that cannot carry events. */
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
                     const pt_registry_limits *limits, pt_error *err);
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
/* Fails in a batch, and over plain HTTP. */
bool pt_call_check_events(const pt_call *call, pt_error *err);

/* A stream is a run of events on one connection that outlives the call that opened it. A command
 * embeds it in its own state. */
typedef struct pt_stream pt_stream;

/* Neither is called from inside a handler or a pt_stream function. */
typedef struct {
    /* pt_stream_is_ready holds. It is called each time that becomes so, and at other times too. It
     * may send, and close streams. */
    void (*ready)(pt_stream *stream);
    /* The connection has ended or the daemon is stopping. The stream is closed: free it. */
    void (*closed)(pt_stream *stream);
    bool drops_nothing; /* Its events do not go stale, so they may wait in the kernel. */
} pt_stream_kind;

struct pt_stream {
    const pt_stream_kind *kind;
    pt_peer *peer; /* NULL once it is closed. */
    cJSON *id;     /* Of the request that opened it; JSON's null if that had none. */
    bool strict;
    bool answered;        /* Set it at once for events that come before the reply. */
    size_t waiting_bytes; /* Of events that its owner has ready and keeps back. */
    pt_list link;
    pt_buffer held;
};

/* Fails as pt_call_check_events does. A handler that fails after this must close the stream. */
bool pt_stream_open(pt_stream *stream, const pt_stream_kind *kind, pt_call *call, pt_error *err);
/* Whether its request has been answered, and the kernel has all that the connection was to send. */
bool pt_stream_is_ready(const pt_stream *stream);
/* Sends {"method": METHOD, "params": RESULT}, with "id" among the params, and empties `event`. The
 * attachment must not be raw, and `method` must be a constant. If the stream is not ready the event
 * waits, however many do; if it is closed the event is dropped. An event that is lost for want of
 * memory ends the connection. */
void pt_stream_send(pt_stream *stream, const char *method, pt_reply *event);
/* Ends it with no call to `closed`. Closing twice is harmless. */
void pt_stream_close(pt_stream *stream);
/* The first stream if `after` is NULL, and NULL after the last. `peer` may be NULL. */
pt_stream *pt_peer_next_stream(const pt_peer *peer, const pt_stream *after);

/* The rest is for the connection's side. */
typedef struct {
    void (*send)(pt_stream *stream, const char *method, pt_reply *event); /* Takes the event. */
    bool (*is_congested)(const pt_peer *peer);
    bool (*is_in_message)(const pt_peer *peer);
    void (*streams_changed)(pt_peer *peer);
} pt_peer_kind;

struct pt_peer {
    const pt_peer_kind *kind;
    pt_list streams;
};

/* A request has been answered, so the events that waited for that can go. */
void pt_peer_answered(pt_peer *peer);
/* Calls `ready` on the streams that are. */
void pt_peer_offer(pt_peer *peer);
void pt_peer_end_streams(pt_peer *peer);
size_t pt_peer_waiting_bytes(const pt_peer *peer);
bool pt_peer_has_live_stream(const pt_peer *peer); /* One whose events go stale. */
