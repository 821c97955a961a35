/* The service owns the parts of the daemon that lie behind the sockets: it starts them, gives them
 * a periodic tick, and stops them in order. Handlers get the parts that they need and not the
 * service, except for those that report on or stop the whole daemon. Loop thread only. */
#pragma once

#include "daemon/checkpoint/manager.h"
#include "daemon/commands/call.h"
#include "daemon/commands/encoder.h"

typedef struct {
    /* Set by the owner, before pt_service_init: */
    pt_uploads *uploads;
    void (*stop)(void *owner); /* Called once, when the daemon should close its sockets. */
    void *owner;
    /* Set by the owner, and again at each reload: */
    const cJSON *limits; /* As `hello` reports them. */
    double checkpoint_seconds;

    pt_registry registry;
    pt_checkpoint_manager checkpoints;
    pt_encoder encoder;
    pt_list jobs; /* pt_call: see jobs.h. */
    /* The codec pool encodes frames, prints documents, parses large requests and decodes base64. */
    pt_workers *codec_pool;
    pt_counters counters;
    size_t connection_count; /* Kept up to date by the server. */

    uv_timer_t timer;
    double started;
    bool draining; /* No new work is taken. */
    bool stopped;  /* `stop` has been called. */
} pt_service;

/* `state` is the state folder, or NULL. It and `limits` must outlive the service. */
bool pt_service_init(pt_service *service, uv_loop_t *loop, pt_device *device, const char *state,
                     const pt_registry_limits *limits, pt_error *err);
/* Dispatches a request, whose call the session has filled in. */
void pt_service_run(pt_service *service, pt_call *call, const char *method);
/* Stops at the loop's next turn; or with `drain`, when the last job has been answered. */
void pt_service_shut_down(pt_service *service, bool drain);
/* Call when the loop has run dry, and run it once more. */
void pt_service_destroy(pt_service *service);
