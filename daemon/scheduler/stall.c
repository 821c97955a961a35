/* The device's watchdog. */
#include "daemon/scheduler/stall.h"

#include "base/clock.h"
#include "base/log.h"
#include "daemon/scheduler/scheduler_state.h"

void pt_stall_watch(pt_stall *stall, pt_scheduler *s) {
    double now = pt_now();
    if (!s->busy || s->finished_turns != stall->finished_turns || stall->since <= 0)
        stall->since = now;
    stall->finished_turns = s->finished_turns;
    bool is_stalled = stall->seconds > 0 && now - stall->since > stall->seconds;
    if (is_stalled && !stall->is_stalled)
        pt_log(PT_LOG_ERROR, "the device has finished nothing for stall_seconds (%.0f)",
               stall->seconds);
    if (is_stalled && pt_exclusive_turn(s))
        pt_exclusive_turn(s)->accumulation->broke_device = true;
    if (!is_stalled && stall->is_stalled)
        pt_log(PT_LOG_WARNING, "the device is working again");
    stall->is_stalled = is_stalled;
}
