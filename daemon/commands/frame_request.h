/* A frame request makes one frame's reply: it patches the scene if asked to, waits for the samples
 * and their readback, and has the outputs encoded on the codec pool. Loop thread only. */
#pragma once

#include "daemon/commands/encoder.h"
#include "daemon/commands/outputs.h"

typedef struct pt_frame_request pt_frame_request;

typedef struct {
    /* Gets a reply to take, or an error. Never called from inside a function of this header. */
    void (*finished)(void *owner, pt_reply *reply, const pt_error *err);
    /* The device is done with the frame. May be NULL. */
    void (*read_back)(void *owner, const pt_frame *frame);
    void *owner;
} pt_frame_listener;

/* The listener that answers a call with the frame. */
pt_frame_listener pt_frame_listener_for_call(pt_call *call);
/* The kind of job whose work is a pt_frame_request. */
extern const pt_job_kind pt_frame_request_job;

/* The caller must then start the request with one of the next two functions, or abandon it. */
pt_frame_request *pt_frame_request_create(pt_encoder *encoder, const pt_outputs *outputs,
                                          pt_frame_listener listener, pt_error *err);
/* Before a render: makes it one of several pictures of a batch. Takes `pictures`, which holds their
 * pt_kernel_settings: see pt_film_shape. The setup is then the first picture's. */
void pt_frame_request_share_film(pt_frame_request *request, pt_buffer *pictures);
/* Reads an accumulation that exists: with `wait` when it is done, and else at its first sample. */
void pt_frame_request_read(pt_frame_request *request, const pt_call *call,
                           pt_accumulation *accumulation, bool wait);

typedef struct {
    const cJSON *params; /* With the `patch` and `files` for this picture, if it has any. */
    bool strict;         /* The frame's warnings are an error. */
    /* The warnings of a patch that the scene already has, such as a sweep's, or NULL. They must
     * outlive the request. */
    const cJSON *inherited_warnings;
} pt_frame_patch;

/* Renders a finished picture for `call`, with the passes that the outputs need. If this fails, the
 * request is freed. */
bool pt_frame_request_render(pt_frame_request *request, const pt_call *call,
                             const pt_view_setup *setup, pt_frame_patch patch, pt_error *err);

/* Frees the request, now or when its encoding ends. The listener is not called again. */
void pt_frame_request_abandon(pt_frame_request *request);
