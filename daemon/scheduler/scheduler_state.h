/* What the scheduler's own files share. scheduler.c lists the work that waits and starts what
 * fair_queue.c chooses. turn.c keeps the account of time. slice.c, readback.c and streams.c each
 * run one kind of turn. */
#pragma once

#include "daemon/scheduler/scheduler.h"

/* A readback that gave the device up before its frame was resolved. */
typedef struct pt_suspended_readback {
    pt_task task; /* For freeing it. */
    pt_frame frame;
    pt_kernel_settings settings;
    /* A copy of the film as the frame is to show it, so that the view can go on. NULL if the film
     * wanted no more samples, and it then gets none until the readback has ended. */
    pt_film *snapshot;
} pt_suspended_readback;

/* A turn on the device: a slice or a readback, which has the device alone, or a small frame on one
 * of its streams. */
typedef struct pt_turn {
    pt_task task;
    pt_scheduler *scheduler;
    pt_accumulation *accumulation; /* NULL while the turn's stream is free. */
    uint32_t stream_index;

    /* The loop thread's. `payer` and `readback` become NULL when those go away. */
    pt_candidate *payer;
    pt_readback *readback; /* That the turn resolves a frame for. */
    double started, size;
    double first_samples; /* If the turn starts a new film, how many samples it adds; or 0. */

    atomic_bool should_yield; /* A readback is to be suspended once it has had a slice's time. */

    /* The device's thread owns the rest, until the task is done. */
    pt_kernel_settings settings;
    pt_film_shape shape;
    pt_film *film;
    pt_slice slice;
    float noise; /* Set if converged pixels are to be retired after the slice. */
    pt_frame frame;
    bool may_suspend, needs_snapshot;
    pt_suspended_readback *suspended;
    bool was_interrupted;
    pt_error error;
} pt_turn;

struct pt_scheduler {
    pt_device *device;
    pt_workers *thread; /* Runs one slice or readback at a time, and frees films in between. */
    pt_workers *stream_threads, *pose_pool;
    pt_counters *counters;
    pt_list accumulations; /* Oldest first. */
    pt_fair_queue queue;
    pt_account own_account;        /* For readbacks that no client asked for. */
    pt_turn turns[PT_MAX_STREAMS]; /* One for each stream. */
    unsigned busy;                 /* The number of turns under way. */
    double charged_until;          /* Their time up to this moment has been charged. */
    uint64_t finished_turns;
    unsigned suspended_readbacks;
    bool loss_is_blamed; /* Only one accumulation is blamed for a lost device. */
    bool readbacks_paused;
};

/* turn.c */

/* Takes a free stream for the accumulation, at the cost of `payer`. */
pt_turn *pt_turn_begin(pt_accumulation *a, pt_candidate *payer);
/* Charges the turn's time, and frees its stream. Call pt_accumulation_changed afterwards. */
void pt_turn_end(pt_turn *turn);
/* Charges the payer so far, and lets go of it. */
void pt_turn_release_payer(pt_turn *turn);
/* Makes the turn end early. A film that it was adding to is then only fit to destroy. */
void pt_turn_interrupt(pt_turn *turn);
/* Any thread. */
bool pt_turn_is_interrupted(const pt_turn *turn);
/* The turn that has the device alone, or NULL. */
pt_turn *pt_exclusive_turn(pt_scheduler *s);

/* accumulation.c */

/* Stops the accumulation for good, and fails its readbacks. */
void pt_accumulation_fail(pt_accumulation *a, const pt_error *err);
/* The rest pose, unless the scene moves and has been posed. */
const pt_pose *pt_accumulation_pose(const pt_accumulation *a);
/* How many ordinary samples one of its samples may cost: more than 1 in a region that may have the
 * whole picture's light paths to trace. */
double pt_accumulation_worst_cost(const pt_accumulation *a);
pt_film_shape pt_accumulation_shape(const pt_accumulation *a);
/* A frame with the accumulation's present state, and no images planned yet. */
pt_frame pt_accumulation_frame(const pt_accumulation *a);
/* Poses the scene on a worker, and then calls pt_accumulation_changed. */
void pt_accumulation_start_posing(pt_accumulation *a);
/* Takes the accumulation out of the queue, and frees it on the device's thread. */
void pt_accumulation_destroy(pt_accumulation *a);
/* Sets broke_device, if the device is lost and no other accumulation has been blamed. */
void pt_accumulation_blame_if_lost(pt_accumulation *a);

/* slice.c */

/* Renders the accumulation's next slice. `shared` says that other work wants the device too. */
void pt_slice_submit(pt_turn *turn, bool shared);
/* Makes an accumulation whose first turn was interrupted start again with far fewer samples. */
void pt_slice_shrink(pt_accumulation *a, double interrupted_samples);

/* readback.c */

/* Whether the film has the samples that the readback waits for, and can be read now. */
bool pt_readback_is_ready(const pt_readback *readback);
/* Resolves the readback's frame, or goes on with that. `shared` as for a slice. */
void pt_readback_submit(pt_turn *turn, pt_readback *readback, bool shared);
/* On the turn's thread: resolves its frame from `film`, to the end or until it is interrupted. */
void pt_turn_resolve(pt_turn *turn, const pt_film *film);
/* Gives the frame or the error to the readback. With a NULL readback, only frees the frame. */
void pt_readback_deliver(pt_readback *readback, pt_frame *frame, const pt_error *err);

/* streams.c */

/* The samples of an accumulation that is a small frame and waits for a stream; or else INFINITY. */
double pt_small_frame_samples(const pt_accumulation *a);
void pt_small_frame_submit(pt_turn *turn, pt_readback *readback);
