/* Turns on the device, and the one account of its time: every turn is charged, whatever it does. */
#include "daemon/scheduler/scheduler_state.h"

#include "base/clock.h"

/* Turns that overlap pay equal parts of the time. */
static void charge_turns(pt_scheduler *s) {
    double now = pt_now(), seconds = now - s->charged_until;
    s->charged_until = now;
    if (!s->busy)
        return;
    s->counters->device_seconds += seconds;
    for (const pt_turn *turn = s->turns; turn < s->turns + PT_MAX_STREAMS; turn++)
        if (turn->payer)
            pt_fair_queue_charge(&s->queue, turn->payer->account, turn->payer->priority,
                                 seconds / s->busy);
}

pt_turn *pt_turn_begin(pt_accumulation *a, pt_candidate *payer) {
    pt_scheduler *s = a->scheduler;
    charge_turns(s);
    uint32_t stream_index = 0;
    while (s->turns[stream_index].accumulation)
        stream_index++;
    pt_turn *turn = a->turn = &s->turns[stream_index];
    *turn = (pt_turn){.scheduler = s,
                      .accumulation = a,
                      .stream_index = stream_index,
                      .payer = payer,
                      .started = s->charged_until,
                      .size = payer->size,
                      .settings = pt_settings_for_kernel(&a->settings, a->scene->scene, &a->shot),
                      .shape = pt_accumulation_shape(a),
                      .film = a->film};
    turn->shape.stream_index = stream_index;
    pt_device_interrupt(s->device, stream_index, false);
    s->busy++;
    return turn;
}

void pt_turn_release_payer(pt_turn *turn) {
    charge_turns(turn->scheduler);
    turn->payer = NULL;
}

void pt_turn_end(pt_turn *turn) {
    pt_turn_release_payer(turn);
    if (turn->error.kind || turn->size == INFINITY)
        pt_accumulation_blame_if_lost(turn->accumulation);
    turn->scheduler->busy--;
    turn->scheduler->finished_turns++;
    turn->accumulation->turn = NULL;
    turn->accumulation = NULL;
}

void pt_turn_interrupt(pt_turn *turn) {
    pt_device_interrupt(turn->scheduler->device, turn->stream_index, true);
}

bool pt_turn_is_interrupted(const pt_turn *turn) {
    return pt_device_is_interrupted(turn->scheduler->device, turn->stream_index);
}

pt_turn *pt_exclusive_turn(pt_scheduler *s) {
    return s->turns->accumulation && s->turns->size == INFINITY ? s->turns : NULL;
}

void pt_scheduler_charge_host_work(pt_scheduler *s, const pt_readback *readback, double seconds) {
    if (strcmp(pt_device_describe(s->device)->backend, "cpu") == 0)
        pt_fair_queue_charge(&s->queue, readback->candidate.account, readback->candidate.priority,
                             seconds);
}
