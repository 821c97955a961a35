/* What the scheduler shares with its batches. */
#pragma once

#include "daemon/scheduler/scheduler.h"

/* A small picture on one of the device's rails. Until it is done, only `capture` may be touched. */
typedef struct pt_rail_work {
    pt_task task;
    pt_accumulation *accumulation; /* NULL while the rail is free. */
    pt_capture *capture;
    pt_film_shape shape;
    pt_kernel_settings settings;
    pt_frame frame;
    pt_error error;
} pt_rail_work;

/* A turn in which small pictures are rendered side by side, each from start to end. */
typedef struct {
    pt_workers *threads;
    pt_rail_work streams[PT_MAX_STREAMS];
    unsigned busy;
    double samples;      /* On the rails now. */
    double turn;         /* As an accumulation's, for all small pictures together. */
    double counted;      /* Until when its time has been counted. */
    double others_since; /* From when other work has waited for it. */
} pt_batches;

struct pt_scheduler {
    pt_device *device;
    pt_workers *thread, *posers;
    pt_counters *counters;
    pt_list accumulations; /* Oldest first. */
    double turn;           /* Of the one that is furthest behind. */
    double borrowed;       /* The time of urgent slices since the last that was not. */
    unsigned readbacks_in_a_row;
    bool knows_culprit; /* Of a lost device. */
    bool holds_back;
    pt_batches batch;

    /* What the device's thread is working on. Until it is done, only `capture` may be touched. */
    pt_task task;
    pt_accumulation *current;
    pt_capture *capture;
    bool urgent, interrupted;
    pt_kernel_settings kernel_settings;
    pt_slice slice;
    pt_film_shape shape;
    float noise; /* Set if the slice ends a pass at which pixels may close. */
    pt_frame frame;
    pt_film *film;
    pt_error error;
};

const pt_kernel_scene *pt_accumulation_kernel_scene(const pt_accumulation *a);
pt_film_shape pt_accumulation_shape(const pt_accumulation *a);
/* Its frame as it is now, with nothing planned yet. */
pt_frame pt_accumulation_frame(const pt_accumulation *a);
void pt_accumulation_fail(pt_accumulation *a, const pt_error *err);
/* Gives the frame or the error to the capture, if that is not NULL. */
void pt_capture_deliver(pt_capture *capture, pt_frame *frame, const pt_error *err);

/* Whether it waits to be rendered in a batch. */
bool pt_batch_suits(const pt_accumulation *a);
/* Puts those on the free rails, the oldest first. */
void pt_batch_fill(pt_scheduler *s);
