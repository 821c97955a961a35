/* Thread pools for what the loop must not wait for. libuv's own pool has four threads for all kinds
 * of work, so a few long loads would hold up every frame. */
#pragma once

#include "base/list.h"

#include <uv.h>

typedef struct pt_task {
    pt_list link;
    /* Runs on a worker. */
    void (*work)(struct pt_task *task);
    /* Runs afterwards on the loop thread, and may free the task or submit it again. */
    void (*done)(struct pt_task *task);
} pt_task;

typedef struct pt_workers pt_workers;

/* Starts one thread, and more as they are needed. A pool of one thread runs its tasks in order. */
pt_workers *pt_workers_create(uv_loop_t *loop, unsigned most_threads, pt_error *err);
/* Loop thread only. The loop stays alive until the task is done. */
void pt_workers_submit(pt_workers *workers, pt_task *task, void (*work)(pt_task *),
                       void (*done)(pt_task *));
/* Call when the loop has run dry, and then run the loop once more to free the pool. */
void pt_workers_destroy(pt_workers *workers);
