/* Where frames that have been read back go to be encoded. The device reads frames back faster than
 * they are encoded, so the encoder pauses readbacks while its backlog passes reply_quota_bytes.
 * Loop thread only. */
#pragma once

#include "daemon/registry/registry.h"

typedef struct {
    uv_loop_t *loop;
    pt_workers *pool;
    pt_scheduler *scheduler;
    const uint64_t *max_backlog_bytes; /* A reload may change the value. */
    uint64_t backlog_bytes;            /* Of the frames that are being encoded or wait for it. */
} pt_encoder;

/* A frame joins the backlog before it is submitted to the pool, and leaves it once encoded. */
void pt_encoder_add_backlog(pt_encoder *encoder, const pt_frame *frame);
void pt_encoder_remove_backlog(pt_encoder *encoder, const pt_frame *frame);
