/* Shares the device among accumulations, a slice of some milliseconds at a time.
 *
 * All of this state belongs to the loop thread. The device's thread only runs the one slice or
 * readback that it is handed, so nothing here needs a lock. */
#pragma once

#include "daemon/render/settings.h"
#include "daemon/render/shared_scene.h"

typedef struct pt_scheduler pt_scheduler;

/* Samples of one scene, camera and settings, summed in a film. A change to what is seen makes a new
 * one, so a picture never mixes two. It lives while it has a view or a capture. */
typedef struct {
    pt_list link;
    pt_scheduler *scheduler;
    pt_shared_scene *scene;
    pt_camera camera;
    pt_settings settings; /* Its view may change those that leave the samples alone. */
    uint64_t epoch, revision;
    bool has_view;
    pt_list captures;

    pt_film *film;
    uint32_t spp;          /* In every pixel. */
    uint32_t pass_samples; /* Being added now, which pixels before pass_pixel already have. */
    uint32_t pass_pixel;
    double seconds, samples_per_second, slice_samples;
    uint64_t rays;
    pt_error error;
    pt_task destruction;
} pt_accumulation;

/* A picture, and what it shows. */
typedef struct {
    void *pixels; /* Three bytes or floats each. */
    uint32_t width, height, spp;
    uint64_t epoch, revision, rays;
    double seconds;
    bool done;
    pt_camera camera;
    char hash[PT_HASH_TEXT];
} pt_frame;

/* A request for an accumulation's picture. Set `wait`, `as_bytes` and `finished`. */
typedef struct pt_capture {
    bool wait; /* For all of the samples, not only the first. */
    bool as_bytes;
    /* Gets a frame whose pixels it must free, or an error. Never called from pt_capture_start. */
    void (*finished)(struct pt_capture *capture, const pt_frame *frame, const pt_error *err);
    pt_list link;
    pt_accumulation *accumulation;
} pt_capture;

pt_scheduler *pt_scheduler_create(uv_loop_t *loop, pt_device *device, pt_error *err);
/* As pt_workers_destroy. */
void pt_scheduler_destroy(pt_scheduler *scheduler);

/* Give it a view or a capture before returning to the loop. */
pt_accumulation *pt_accumulation_create(pt_scheduler *scheduler, pt_shared_scene *scene,
                                        const pt_camera *camera, const pt_settings *settings,
                                        pt_error *err);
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
