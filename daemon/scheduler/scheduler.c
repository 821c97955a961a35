/* Lists the work that wants the device, with who pays for it, and starts what the fair queue
 * chooses. A view pays for its own samples. Everything else is for a readback, and is charged to
 * whoever asked for that: resolving, denoising, a render's samples, and the samples that a view
 * needs before it can be read at all. */
#include "daemon/scheduler/scheduler_state.h"

#include "base/clock.h"

#include <stdlib.h>

/* A first turn has no measured rate to size it by. One that has taken this many seconds gives way
 * to other work, and its samples are thrown away. */
static const double OVERRUN_SECONDS = 0.25;
enum { FEWEST_SAMPLES_TO_INTERRUPT = 1024 };

pt_scheduler *pt_scheduler_create(uv_loop_t *loop, pt_device *device, pt_workers *pose_pool,
                                  pt_counters *counters, pt_error *err) {
    pt_scheduler *s = pt_alloc(1, sizeof *s, err);
    if (!s)
        return NULL;
    s->thread = pt_workers_create(loop, 1, err);
    if (s->thread)
        s->stream_threads = pt_workers_create(loop, PT_MAX_STREAMS, err);
    if (!s->stream_threads) {
        pt_scheduler_destroy(s);
        return NULL;
    }
    s->device = device;
    s->pose_pool = pose_pool;
    s->counters = counters;
    pt_list_init(&s->accumulations);
    return s;
}

void pt_scheduler_destroy(pt_scheduler *s) {
    if (s) {
        pt_workers_destroy(s->thread);
        pt_workers_destroy(s->stream_threads);
    }
    free(s);
}

bool pt_scheduler_is_rendering(const pt_scheduler *s, const char *scene) {
    PT_LIST_EACH (link, &s->accumulations) {
        const pt_accumulation *a = PT_OWNER(link, pt_accumulation, link);
        if (!a->view_account && strcmp(a->provenance.scene_name, scene) == 0)
            return true;
    }
    return false;
}

void pt_scheduler_blame_device_loss(pt_scheduler *s) {
    if (pt_exclusive_turn(s))
        pt_accumulation_blame_if_lost(pt_exclusive_turn(s)->accumulation);
}

static bool is_wanted(const pt_accumulation *a) {
    return a->view_account || !pt_list_empty(&a->readbacks);
}

static int priority_of(const pt_accumulation *a) {
    return (int)PT_CLAMP(a->settings.priority, PT_LOWEST_PRIORITY, PT_HIGHEST_PRIORITY);
}

static bool may_take_samples(const pt_accumulation *a) {
    PT_LIST_EACH (link, &a->readbacks) {
        const pt_suspended_readback *suspended = PT_OWNER(link, pt_readback, link)->suspended;
        if (suspended && !suspended->snapshot)
            return false;
    }
    return a->stage == PT_POSED && !a->error.kind && !pt_accumulation_is_done(a);
}

/* Fills in the readback's candidate, and returns whether the readback has work for the device. */
static bool describe_readback(pt_readback *readback, bool takes_samples) {
    const pt_accumulation *a = readback->accumulation;
    pt_scheduler *s = a->scheduler;
    bool is_render = readback->wait && !a->view_account;
    bool is_autosave = !readback->account && readback->specs->for_checkpoint;
    pt_candidate *candidate = &readback->candidate;
    /* Fetching a view's picture is not background work, even if rendering that view is. */
    *candidate = (pt_candidate){.account = readback->account ? readback->account : &s->own_account,
                                .priority = is_render ? priority_of(a) : PT_MAX(priority_of(a), 0),
                                .urgency = is_autosave ? PT_AT_ONCE : PT_IN_TURN,
                                .size = INFINITY};
    if (readback->suspended)
        return true;
    if (pt_readback_is_ready(readback)) {
        /* A readback that has paid for samples must not lose them to the view's next iteration. */
        candidate->urgency = is_autosave || readback->has_paid ? PT_AT_ONCE : PT_BRIEF;
        return !s->readbacks_paused || is_autosave;
    }
    if (!readback->wait && !a->spp && !is_autosave)
        candidate->urgency = PT_HEAD_START;
    candidate->size = pt_small_frame_samples(a);
    bool is_due = !readback->wait && a->spp >= readback->least_spp;
    return takes_samples && (is_due || !a->view_account);
}

/* Returns how many accumulations have work, or may have at any moment. */
static size_t list_candidates(pt_scheduler *s, pt_list *candidates) {
    size_t contenders = 0;
    pt_list_init(candidates);
    PT_LIST_EACH (link, &s->accumulations) {
        pt_accumulation *a = PT_OWNER(link, pt_accumulation, link);
        const pt_list *last = candidates->previous;
        bool takes_samples = !a->turn && may_take_samples(a);
        if (a->turn && a->turn->payer) {
            a->turn->payer->is_running = true;
            pt_list_append(candidates, &a->turn->payer->link);
        }
        PT_LIST_EACH (waiting, &a->readbacks) {
            pt_readback *readback = PT_OWNER(waiting, pt_readback, link);
            if (!a->turn && describe_readback(readback, takes_samples))
                pt_list_append(candidates, &readback->candidate.link);
        }
        if (takes_samples && a->view_account) {
            a->candidate = (pt_candidate){.account = a->view_account,
                                          .priority = priority_of(a),
                                          .size = INFINITY,
                                          .is_view = true};
            pt_list_append(candidates, &a->candidate.link);
        }
        contenders += candidates->previous != last || a->watched;
    }
    return contenders;
}

/* How many samples of small frames can start now; INFINITY if the device is idle. All small frames
 * together are brief, since other work has to wait for them. */
static double room_on_device(const pt_scheduler *s) {
    const pt_device_info *device = pt_device_describe(s->device);
    if (!s->busy)
        return INFINITY;
    double room = s->busy < device->streams ? device->brief_samples : 0;
    for (const pt_turn *turn = s->turns; turn < s->turns + PT_MAX_STREAMS; turn++)
        room -= turn->accumulation ? turn->size : 0;
    return room;
}

static void start_turn(pt_candidate *chosen, size_t contenders) {
    if (chosen->is_view) {
        pt_slice_submit(pt_turn_begin(PT_OWNER(chosen, pt_accumulation, candidate), chosen),
                        contenders > 1);
        return;
    }
    pt_readback *readback = PT_OWNER(chosen, pt_readback, candidate);
    pt_accumulation *a = readback->accumulation;
    bool reads = readback->suspended || pt_readback_is_ready(readback);
    bool has_other_readbacks = a->readbacks.next != a->readbacks.previous;
    readback->has_paid = !reads;
    pt_turn *turn = pt_turn_begin(a, chosen);
    if (reads)
        pt_readback_submit(turn, readback, contenders > 1 || has_other_readbacks);
    else if (chosen->size < INFINITY)
        pt_small_frame_submit(turn, readback);
    else
        pt_slice_submit(turn, contenders > 1);
}

static void start_turns(pt_scheduler *s) {
    while (room_on_device(s) > 0) {
        pt_list candidates;
        size_t contenders = list_candidates(s, &candidates);
        pt_fair_queue_begin_round(&s->queue, &candidates);
        pt_candidate *chosen = pt_fair_queue_choose(&s->queue, &candidates, room_on_device(s));
        if (!chosen)
            return;
        start_turn(chosen, contenders);
    }
}

static bool others_wait_for(pt_turn *turn) {
    pt_list candidates;
    list_candidates(turn->scheduler, &candidates);
    PT_LIST_EACH (link, &candidates) {
        const pt_candidate *other = PT_OWNER(link, pt_candidate, link);
        if (!other->is_running && (!turn->payer || other->account != turn->payer->account))
            return true;
    }
    return false;
}

void pt_scheduler_interrupt_overruns(pt_scheduler *s) {
    for (pt_turn *turn = s->turns; turn < s->turns + PT_MAX_STREAMS; turn++)
        if (turn->accumulation && turn->first_samples >= FEWEST_SAMPLES_TO_INTERRUPT &&
            pt_now() - turn->started > OVERRUN_SECONDS && others_wait_for(turn))
            pt_turn_interrupt(turn);
}

void pt_scheduler_pause_readbacks(pt_scheduler *s, bool paused) {
    bool resumes = s->readbacks_paused && !paused;
    s->readbacks_paused = paused;
    if (resumes)
        start_turns(s);
}

void pt_accumulation_changed(pt_accumulation *a) {
    pt_scheduler *s = a->scheduler;
    if (a->turn && a->turn->payer == &a->candidate && !a->view_account)
        pt_turn_release_payer(a->turn);
    if (!is_wanted(a)) {
        pt_disposal_begin(a->scene->disposals, &a->disposal, NULL);
        /* A task that still uses the accumulation calls this function again when it ends. */
        if (a->turn)
            pt_turn_interrupt(a->turn);
        else if (a->stage != PT_POSING)
            pt_accumulation_destroy(a);
    } else if (a->stage == PT_UNPOSED) {
        pt_accumulation_start_posing(a);
    }
    if (pt_exclusive_turn(s))
        atomic_store(&pt_exclusive_turn(s)->should_yield, true);
    start_turns(s);
}
