/* Scenes and films are freed on workers. This queue tracks those that are being freed, so that a
 * client can be told when their memory is back. Loop thread only. */
#pragma once

#include "daemon/scheduler/workers.h"

typedef struct {
    pt_workers *workers; /* A thread pool of its own, since a loader may be busy for minutes. */
    pt_list queue;       /* Of pt_disposal, the oldest first. */
} pt_disposals;

/* An entry of the queue: either something that is being freed, or a waiter. Starts zeroed. */
typedef struct pt_disposal {
    pt_list link;
    /* Set only in a waiter. Called when every entry before the waiter has ended. */
    void (*all_gone)(struct pt_disposal *waiter);
} pt_disposal;

/* Queues `disposal`, unless it is queued already. With a `cause` it goes just before that entry, so
 * that whoever waits for the cause also waits for what the cause frees. */
void pt_disposal_begin(pt_disposals *all, pt_disposal *disposal, pt_disposal *cause);
/* Removes `disposal`, and calls the waiters that are then at the front of the queue. */
void pt_disposal_end(pt_disposals *all, pt_disposal *disposal);

static inline bool pt_disposals_are_pending(const pt_disposals *all) {
    return !pt_list_empty(&all->queue);
}

/* Waits for the disposals that are pending now, and for no later ones. At least one must be. */
void pt_disposals_await(pt_disposals *all, pt_disposal *waiter);
void pt_disposals_stop_waiting(pt_disposal *waiter);
