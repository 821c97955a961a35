/* Taking one frame: wait for its samples, and encode it on a worker. */
#pragma once

#include "daemon/commands/outputs.h"

typedef struct pt_take pt_take;

typedef struct {
    /* Gets a reply to take, or an error. Never called from a function here. */
    void (*finished)(void *owner, pt_reply *reply, const pt_error *err);
    void (*developed)(void *owner); /* The device is done with it. May be NULL. */
    void *owner;
} pt_take_listener;

/* The listener that answers a call, and the kind of job whose work is a take. */
pt_take_listener pt_take_answers(pt_call *call);
extern const pt_job_kind pt_take_job;

/* Start it with pt_take_from, or abandon it. */
pt_take *pt_take_create(pt_service *service, const pt_outputs *outputs, pt_take_listener listener,
                        pt_error *err);
void pt_take_from(pt_take *take, pt_accumulation *accumulation, bool wait);

typedef struct {
    const cJSON *params; /* With the `patch` and `files` for this picture, if it has any. */
    bool strict;         /* The frame's warnings are an error. */
    /* The warnings of a patch that the scene already has, such as a sweep's, or NULL. They must
     * outlive the request. */
    const cJSON *inherited_warnings;
} pt_frame_patch;

/* Renders a finished picture with the passes that the outputs need. */
pt_take *pt_take_render(pt_service *service, const pt_view_setup *setup, pt_frame_patch patch,
                        const pt_outputs *outputs, pt_take_listener listener, pt_error *err);

/* The listener hears no more. */
void pt_take_abandon(pt_take *take);
