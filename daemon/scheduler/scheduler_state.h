/* What the scheduler's own files share. scheduler.c chooses who gets the device next, and slice.c,
 * readback.c and streams.c each run one kind of work on the device. */
#pragma once

#include "daemon/scheduler/scheduler.h"

/* In seconds. A slice is short while the accumulation is young or the device is shared, so that a
 * change shows at once. Slices grow in a long render, where their idle tails cost throughput. */
#define PT_SHORTEST_SLICE 0.010
#define PT_LONGEST_SLICE 0.040

/* A small frame on one of the device's streams. Until the task is done, the loop thread may touch
 * only the pointer to the readback. */
typedef struct pt_stream_task {
    pt_task task;
    pt_accumulation *accumulation; /* NULL while the stream is free. */
    pt_readback *readback;         /* NULL once the readback is abandoned. */
    pt_film_shape shape;
    pt_kernel_settings settings;
    pt_frame frame;
    pt_error error;
} pt_stream_task;

/* The streams render small frames side by side, each from its first sample to its readback. In the
 * fair queue all small frames together count as one accumulation. */
typedef struct {
    pt_workers *threads;
    pt_stream_task tasks[PT_MAX_STREAMS];
    unsigned busy;            /* The number of tasks under way. */
    double samples;           /* In those tasks. */
    double virtual_time;      /* As an accumulation's. */
    double accounted_until;   /* The streams' time up to this moment is in `virtual_time`. */
    double others_wait_since; /* When other work began to wait for the streams. */
} pt_streams;

struct pt_scheduler {
    pt_device *device;
    pt_workers *thread; /* Runs one slice or readback at a time. */
    pt_workers *pose_pool;
    pt_counters *counters;
    pt_list accumulations; /* Oldest first. */
    double virtual_time;   /* Of the running accumulation that is furthest behind. */
    double urgent_seconds; /* Spent on urgent slices since the last slice that was not urgent. */
    unsigned readbacks_in_a_row;
    bool loss_is_blamed; /* Only one accumulation is blamed for a lost device. */
    bool readbacks_paused;
    pt_streams streams;

    /* The slice or readback that `thread` is working on. Until the task is done, the loop thread
     * may touch only the pointer to the readback, and `interrupted`. */
    pt_task task;
    pt_accumulation *current;
    pt_readback *readback; /* NULL once the readback is abandoned. */
    bool urgent, interrupted;
    pt_kernel_settings kernel_settings;
    pt_slice slice;
    pt_film_shape shape;
    float noise; /* Set if converged pixels are to be retired after the slice. */
    pt_frame frame;
    pt_film *film;
    pt_error error;
};

/* Frees the device after a slice or a readback, and starts the next work. */
void pt_scheduler_end_task(pt_scheduler *s);
/* Stops the accumulation for good, and fails its readbacks. */
void pt_accumulation_fail(pt_accumulation *a, const pt_error *err);

const pt_kernel_scene *pt_accumulation_kernel_scene(const pt_accumulation *a);
pt_film_shape pt_accumulation_shape(const pt_accumulation *a);
/* A frame with the accumulation's present state, and no images planned yet. */
pt_frame pt_accumulation_frame(const pt_accumulation *a);
/* Poses the scene on a worker, and then calls pt_accumulation_changed. */
void pt_accumulation_start_posing(pt_accumulation *a);
/* Takes the accumulation out of the queue, and frees it on the device's thread. */
void pt_accumulation_destroy(pt_accumulation *a);

/* Renders the next slice of `s->current`. `shared` says that other work wants the device too. */
void pt_slice_submit(pt_scheduler *s, bool shared);

/* The first of the accumulation's readbacks that can be served now, or NULL. */
pt_readback *pt_readback_find_ready(const pt_accumulation *a);
/* Resolves the film of `s->current` for this readback. */
void pt_readback_submit(pt_scheduler *s, pt_readback *readback);
/* Gives the frame or the error to the readback. With a NULL readback, only frees the frame. */
void pt_readback_deliver(pt_readback *readback, pt_frame *frame, const pt_error *err);

/* Whether the accumulation is a small frame that waits for a stream. */
bool pt_streams_accept(const pt_accumulation *a);
/* Starts such accumulations on the free streams, the oldest first. */
void pt_streams_fill(pt_scheduler *s);
