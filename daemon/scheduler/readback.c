/* Readbacks: requests that wait for an accumulation's samples, and get them as a frame. A readback
 * that takes longer than a slice, as denoising may, is suspended while other work has its turn. */
#include "daemon/scheduler/scheduler_state.h"

#include "base/clock.h"

#include <stdlib.h>

/* Each keeps a denoiser's working memory and perhaps a film. A further one runs to its end. */
enum { MAX_SUSPENDED_READBACKS = 8 };

static void free_suspended_memory(pt_task *task) {
    pt_suspended_readback *suspended = PT_OWNER(task, pt_suspended_readback, task);
    pt_film_destroy(suspended->snapshot);
    pt_frame_free_pixels(&suspended->frame);
}

static void free_suspended(pt_task *task) {
    pt_suspended_readback *suspended = PT_OWNER(task, pt_suspended_readback, task);
    pt_frame_free(&suspended->frame);
    free(suspended);
}

static void discard_suspended(pt_scheduler *s, pt_suspended_readback *suspended) {
    pt_workers_submit(s->thread, &suspended->task, free_suspended_memory, free_suspended);
}

static pt_suspended_readback *take_suspended(pt_readback *readback) {
    pt_suspended_readback *suspended = readback->suspended;
    readback->accumulation->scheduler->suspended_readbacks -= suspended != NULL;
    readback->suspended = NULL;
    return suspended;
}

/* Stops the resolving of the readback's frame. A slice that it pays for goes on, for the view. */
static void detach(pt_readback *readback) {
    pt_turn *turn = readback->accumulation->turn;
    if (turn && turn->payer == &readback->candidate)
        pt_turn_release_payer(turn);
    if (turn && turn->readback == readback) {
        turn->readback = NULL;
        pt_turn_interrupt(turn);
    }
    if (readback->suspended)
        discard_suspended(readback->accumulation->scheduler, take_suspended(readback));
    pt_list_remove(&readback->link);
    readback->accumulation = NULL;
}

void pt_readback_deliver(pt_readback *readback, pt_frame *frame, const pt_error *err) {
    if (!readback || err->kind)
        pt_frame_free(frame);
    if (!readback)
        return;
    if (!err->kind && !readback->specs->for_checkpoint && !frame->is_pick) {
        readback->accumulation->scheduler->counters->frames++;
        readback->accumulation->delivered = frame->done;
    }
    detach(readback);
    readback->finished(readback, err->kind ? NULL : frame, err);
}

void pt_accumulation_fail_readbacks(pt_accumulation *a, const pt_error *err) {
    while (!pt_list_empty(&a->readbacks)) {
        pt_readback *readback = PT_OWNER(pt_list_shift(&a->readbacks), pt_readback, link);
        detach(readback);
        readback->finished(readback, NULL, err);
    }
}

/* Makes what a suspended readback needs. If there is no memory for that, the readback goes on. */
static bool prepare_to_suspend(pt_turn *turn) {
    if (turn->suspended)
        return true;
    pt_error unused;
    turn->may_suspend = false;
    pt_suspended_readback *suspended = pt_alloc(1, sizeof *suspended, &unused);
    if (suspended && turn->needs_snapshot)
        suspended->snapshot = pt_film_snapshot(turn->film, &unused);
    if (suspended && (suspended->snapshot || !turn->needs_snapshot))
        turn->suspended = suspended;
    else
        free(suspended);
    return turn->suspended != NULL;
}

void pt_turn_resolve(pt_turn *turn, const pt_film *film) {
    const pt_pose *pose = pt_accumulation_pose(turn->accumulation);
    double start = pt_now();
    while (!turn->error.kind && !turn->frame.is_resolved) {
        turn->was_interrupted = pt_turn_is_interrupted(turn);
        if (turn->was_interrupted)
            break;
        bool yields = turn->may_suspend && atomic_load(&turn->should_yield) &&
                      pt_now() - start > PT_SHORTEST_SLICE;
        if (yields && prepare_to_suspend(turn))
            return;
        pt_frame_resolve_step(&turn->frame, film, pose, &turn->settings, &turn->error);
    }
    if (!turn->frame.is_resolved)
        pt_frame_free_pixels(&turn->frame);
    if (turn->suspended)
        pt_film_destroy(turn->suspended->snapshot);
    free(turn->suspended);
    turn->suspended = NULL;
}

/* On the device's thread. */
static void read_back(pt_task *task) {
    pt_turn *turn = PT_OWNER(task, pt_turn, task);
    bool has_snapshot = turn->suspended && turn->suspended->snapshot;
    pt_turn_resolve(turn, has_snapshot ? turn->suspended->snapshot : turn->film);
}

static void suspend(pt_turn *turn) {
    turn->suspended->frame = turn->frame;
    turn->suspended->settings = turn->settings;
    if (!turn->readback) {
        discard_suspended(turn->scheduler, turn->suspended);
        return;
    }
    turn->readback->suspended = turn->suspended;
    turn->scheduler->suspended_readbacks++;
}

static void read_back_done(pt_task *task) {
    pt_turn *turn = PT_OWNER(task, pt_turn, task);
    pt_accumulation *a = turn->accumulation;
    if (turn->suspended)
        suspend(turn);
    else
        pt_readback_deliver(turn->readback, &turn->frame, &turn->error);
    pt_turn_end(turn);
    pt_accumulation_changed(a);
}

void pt_readback_submit(pt_turn *turn, pt_readback *readback, bool shared) {
    pt_scheduler *s = turn->scheduler;
    const pt_accumulation *a = turn->accumulation;
    turn->readback = readback;
    turn->suspended = take_suspended(readback);
    turn->may_suspend = s->suspended_readbacks < MAX_SUSPENDED_READBACKS;
    turn->needs_snapshot = !pt_accumulation_is_done(a);
    atomic_store(&turn->should_yield, shared);
    if (turn->suspended) {
        turn->frame = turn->suspended->frame;
        turn->settings = turn->suspended->settings;
    } else {
        turn->frame = pt_accumulation_frame(a);
        pt_frame_plan(&turn->frame, readback->specs, s->device, &turn->error);
    }
    pt_workers_submit(s->thread, &turn->task, read_back, read_back_done);
}

/* A film can be read only between iterations, when all active pixels have the same samples. */
bool pt_readback_is_ready(const pt_readback *readback) {
    const pt_accumulation *a = readback->accumulation;
    if (a->spp == 0 || a->iteration_samples || a->stage != PT_POSED)
        return false;
    return (!readback->wait && a->spp >= readback->least_spp) || pt_accumulation_is_done(a);
}

void pt_accumulation_move_readbacks(pt_accumulation *a, pt_accumulation *successor) {
    PT_LIST_EACH (link, &a->readbacks) {
        pt_readback *readback = PT_OWNER(link, pt_readback, link);
        if (readback->wait) {
            detach(readback);
            readback->accumulation = successor;
            pt_list_append(&successor->readbacks, &readback->link);
        }
    }
}

void pt_readback_start(pt_readback *readback, pt_accumulation *a) {
    readback->accumulation = a;
    pt_list_append(&a->readbacks, &readback->link);
    pt_accumulation_changed(a);
}

void pt_readback_abandon(pt_readback *readback) {
    pt_accumulation *a = readback->accumulation;
    detach(readback);
    pt_accumulation_changed(a);
}
