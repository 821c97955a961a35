/* Shares the device among accumulations, a slice of some milliseconds at a time.
 *
 * All of this state belongs to the loop thread. The device's threads only run the slice,
 * readback or small picture that they are handed, so nothing here needs a lock. */
#pragma once

#include "daemon/scheduler/counters.h"
#include "daemon/scheduler/frame.h"

typedef struct pt_scheduler pt_scheduler;

/* Samples of one scene, camera and settings, summed in a film. A change to what is seen makes a new
 * one, so a picture never mixes two. It lives while it has a view or a capture. */
typedef struct {
    pt_list link;
    pt_scheduler *scheduler;
    pt_shared_scene *scene;
    pt_shot shot;
    pt_settings settings; /* Its view may change those that leave the samples alone. */
    uint64_t epoch, revision;
    pt_provenance provenance;
    bool has_view;
    bool delivered;    /* A client has had its finished picture. */
    bool broke_device; /* It was running when the device was lost, or hung. */
    bool watched;      /* Someone may move its camera at any moment, and waits to see that. */
    double turn;       /* Its time on the device, over its share; the least goes next. */
    pt_list captures;

    enum { PT_UNPOSED, PT_POSING, PT_POSED } stage;
    pt_timing timing;
    pt_pose pose; /* Only if the scene moves. These two belong to a worker while it is posing. */
    pt_error pose_error;

    struct pt_rail_work *stream_work; /* While it is rendered in a batch. */
    pt_film *film;
    uint32_t open_pixels;
    uint32_t spp;          /* In every open pixel. */
    uint32_t pass_samples; /* Being added now, which pixels before pass_pixel already have. */
    uint32_t pass_pixel;
    double seconds, samples_per_second, slice_samples;
    double read_at;
    uint64_t rays;
    pt_error error;
    pt_disposal disposal; /* From when no one wants it. */
    pt_task task;         /* For posing, and then for its destruction. */
} pt_accumulation;

/* A request for an accumulation's pictures. Set the first four. */
typedef struct pt_capture {
    bool wait;          /* For all of the samples, not only the first. */
    uint32_t least_spp; /* Or for this many. */
    const pt_wishes *wishes;
    /* Gets a frame that it must free, or an error. Never called from pt_capture_start. */
    void (*finished)(struct pt_capture *capture, const pt_frame *frame, const pt_error *err);
    pt_list link;
    pt_accumulation *accumulation;
} pt_capture;

/* Animated scenes are posed on `posers`. */
pt_scheduler *pt_scheduler_create(uv_loop_t *loop, pt_device *device, pt_workers *posers,
                                  pt_counters *counters, pt_error *err);
/* As pt_workers_destroy. */
void pt_scheduler_destroy(pt_scheduler *scheduler);
/* While it holds back, films stay on the device and are not read. */
void pt_scheduler_hold_back(pt_scheduler *scheduler, bool holds_back);
/* If the device is lost, sets broke_device for what is on it, whose call may never return. */
void pt_scheduler_find_culprit(pt_scheduler *scheduler);

/* Whether a render with no view is under way on the scene of this name. */
bool pt_scheduler_renders(const pt_scheduler *scheduler, const char *scene);

/* Give it a view or a capture before returning to the loop. */
pt_accumulation *pt_accumulation_create(pt_scheduler *scheduler, pt_shared_scene *scene,
                                        const pt_shot *shot, const pt_settings *settings,
                                        pt_error *err);
/* What an accumulation has made so far. */
typedef struct {
    pt_film *film;
    uint32_t spp;
    uint64_t rays;
    double seconds;
    bool mixed;
} pt_progress;

/* For one that is new. It takes the film, and leaves NULL there. */
void pt_accumulation_resume(pt_accumulation *accumulation, pt_progress *progress);
/* Call after changing its settings or has_view. It may be gone afterwards. */
void pt_accumulation_changed(pt_accumulation *accumulation);
bool pt_accumulation_is_done(const pt_accumulation *accumulation);
/* Negative if not yet known. */
double pt_accumulation_seconds_left(const pt_accumulation *accumulation);
/* Hands the captures that wait for the end to a successor. */
void pt_accumulation_pass_on(pt_accumulation *accumulation, pt_accumulation *successor);
void pt_accumulation_fail_captures(pt_accumulation *accumulation, const pt_error *err);

void pt_capture_start(pt_capture *capture, pt_accumulation *accumulation);
/* `finished` will not be called. */
void pt_capture_abandon(pt_capture *capture);
