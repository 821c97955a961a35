/* Scenes and films are freed on workers. This keeps track of those that are on their way out, so
 * that a client can be told when their memory is back. Loop thread only. */
#pragma once

#include "daemon/scheduler/workers.h"

typedef struct {
    pt_workers *workers; /* Of their own, since a loader may be busy for minutes. */
    pt_list line;
} pt_disposals;

/* A place in the line, which starts as zeros: of a thing that is being freed, or of a waiter. */
typedef struct pt_disposal {
    pt_list link;
    void (*all_gone)(struct pt_disposal *waiter); /* Waiters only. */
} pt_disposal;

/* With a `cause`, whoever waits for that also waits for this. Beginning twice is harmless. */
void pt_disposal_begin(pt_disposals *all, pt_disposal *disposal, pt_disposal *cause);
/* Calls the waiters that have nothing before them any more. */
void pt_disposal_end(pt_disposals *all, pt_disposal *disposal);

static inline bool pt_disposals_are_pending(const pt_disposals *all) {
    return !pt_list_empty(&all->line);
}

/* Waits for those that are pending now, of which there must be one, and for no later ones. */
void pt_disposals_await(pt_disposals *all, pt_disposal *waiter);
void pt_disposals_stop_waiting(pt_disposal *waiter);
