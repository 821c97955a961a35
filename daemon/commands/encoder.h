/* Where frames that have been read back go to be denoised on the host and encoded. The device reads
 * frames back faster than they are encoded, so the encoder pauses readbacks while its backlog
 * passes reply_quota_bytes. Loop thread only. */
#pragma once

#include "daemon/commands/outputs.h"

typedef struct {
    uv_loop_t *loop;
    pt_workers *pool;
    /* One thread for frames that need Open Image Denoise on the host, where a run takes every core
     * and gigabytes. Frames that wait for it then hold up no others. */
    pt_workers *oidn_thread;
    pt_scheduler *scheduler;
    const uint64_t *max_backlog_bytes; /* A reload may change the value. */
    uint64_t backlog_bytes;            /* Of the frames that are being encoded or wait for it. */
    uint64_t batch_bytes; /* Of the replies that batches are filling. The same quota limits them. */
} pt_encoder;

/* One frame's encoding. The caller sets the members up to `done`. */
typedef struct pt_encoding {
    pt_encoder *encoder;
    const pt_outputs *outputs;
    const pt_readback *readback; /* That gave the frame. Its account pays for denoising. */
    uint32_t max_width;
    /* The frame is taken. In `done` its pixels and scene are gone, and the rest is still there. */
    pt_frame frame;
    /* Must free or take `reply`, unless `error` is set. */
    void (*done)(struct pt_encoding *encoding);

    pt_reply reply;
    pt_error error;
    pt_task task;
    atomic_bool cancelled;
} pt_encoding;

void pt_encoding_start(pt_encoding *encoding);
/* Ends the work early, and lets go of the readback's account. `done` is still called. */
void pt_encoding_cancel(pt_encoding *encoding);
