/* Notices a device that has hung. Work reaches the device in slices of milliseconds, so a busy
 * device that has finished no slice or readback for minutes never will. Loop thread only. */
#pragma once

#include "daemon/scheduler/scheduler.h"

/* Set `seconds`, and zero the rest. */
typedef struct {
    double seconds; /* Without progress, until the device counts as stalled. 0 is never. */
    bool is_stalled;
    uint64_t finished_turns;
    double since; /* When `finished_turns` last changed, or the device was last idle. */
} pt_stall;

/* Updates `is_stalled`, and logs a change. Call several times a second. */
void pt_stall_watch(pt_stall *stall, pt_scheduler *scheduler);
