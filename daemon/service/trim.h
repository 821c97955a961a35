/* Gives malloc's free blocks back to the system when the daemon is at rest. While it works, malloc
 * keeps them, since mapping a frame's buffers afresh costs more than encoding the frame. */
#pragma once

#include "daemon/commands/service.h"

/* What changes when the daemon works, but not when a monitor polls it. */
typedef struct {
    uint64_t frames, checkpoints, jobs, scenes, views;
} pt_activity;

/* Starts zeroed. Loop thread only. */
typedef struct {
    uv_timer_t timer;
    const pt_service *service;
    pt_activity seen;
    uint64_t quiet_seconds;
    pt_task task;
    bool is_trimming;
} pt_trimmer;

/* Sets malloc's thresholds. Call before any thread starts. */
void pt_tune_malloc(void);
/* The timer does not keep the loop alive, and is never closed. */
void pt_trimmer_start(pt_trimmer *trimmer, uv_loop_t *loop, const pt_service *service);
