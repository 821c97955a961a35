/* The device's watchdog. */
#include "daemon/scheduler/stall.h"

#include "base/clock.h"
#include "base/log.h"
#include "daemon/scheduler/scheduler_state.h"

void pt_stall_watch(pt_stall *stall, const pt_scheduler *s) {
    double now = pt_now(), progress = s->counters->device_seconds + (double)s->counters->frames;
    if (!(s->current || s->streams.busy) || progress != stall->progress || stall->since <= 0)
        stall->since = now;
    stall->progress = progress;
    bool is_stalled = stall->seconds > 0 && now - stall->since > stall->seconds;
    if (is_stalled && !stall->is_stalled)
        pt_log(PT_LOG_ERROR, "the device has finished nothing for stall_seconds (%.0f)",
               stall->seconds);
    if (is_stalled && s->current)
        s->current->broke_device = true;
    if (!is_stalled && stall->is_stalled)
        pt_log(PT_LOG_WARNING, "the device is working again");
    stall->is_stalled = is_stalled;
}
