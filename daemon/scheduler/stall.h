/* Notices a device that has hung. It works in steps of milliseconds, so one that has had work and
 * finished no step for minutes never will. Loop thread only. */
#pragma once

#include "daemon/scheduler/scheduler.h"

/* Set `seconds`, and zero the rest. */
typedef struct {
    double seconds; /* 0 is for ever. */
    bool is_stalled;
    double since, progress;
} pt_stall;

/* Call it several times a second. */
void pt_stall_watch(pt_stall *stall, const pt_scheduler *scheduler);
