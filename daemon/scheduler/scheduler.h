/* Shares the device among views and clients by fair queuing, in turns of some milliseconds.
 *
 * All of this state belongs to the loop thread. The device's threads only run the slice,
 * readback or small frame that they are handed, so nothing here needs a lock. */
#pragma once

#include "daemon/scheduler/counters.h"
#include "daemon/scheduler/fair_queue.h"
#include "daemon/scheduler/frame.h"

typedef struct pt_scheduler pt_scheduler;

/* The samples of one scene, camera and settings, summed in a film. A change to what is seen makes a
 * new accumulation, so a frame never mixes two. It lives while it has a view or a readback. */
typedef struct {
    pt_list link;
    pt_scheduler *scheduler;
    pt_shared_scene *scene;
    pt_shot shot;
    pt_settings settings; /* The view may change those settings that leave the samples alone. */
    pt_buffer pictures;   /* Of a batch, their pt_kernel_settings; `shot` is the first one's. */
    uint64_t epoch, revision;
    pt_provenance provenance;
    pt_account *view_account; /* Of the view that shows the accumulation, or NULL for no view. */
    bool delivered;           /* A client has received the finished frame. */
    bool broke_device; /* The device was lost, or hung, while it worked on this accumulation. */
    bool watched;      /* A subscriber may move the camera at any moment, and waits to see it. */
    pt_list readbacks; /* Of pt_readback: the requests that wait for a frame. */

    /* An animated scene is posed at `timing` on a worker, before the first sample. */
    enum { PT_UNPOSED, PT_POSING, PT_POSED } stage;
    pt_timing timing;
    const pt_pose
        *pose; /* Only if the scene moves. These two belong to a worker while it is posing. */
    pt_error pose_error;

    pt_candidate candidate; /* The view's place in the fair queue. */
    struct pt_turn *turn;   /* Set while the device works on the accumulation. */
    bool has_overrun;       /* A first turn took too long, so the frame is not a small one. */
    pt_film *film;
    uint32_t active_pixels; /* The active pixels: adaptive sampling has not yet retired them. */
    uint32_t spp;           /* The samples that every active pixel has. */
    /* An iteration adds the same number of samples to every active pixel, in one slice or several.
     * The pixels before `iteration_pixel` have those samples already. Both are 0 in between. */
    uint32_t iteration_samples, iteration_pixel;
    double seconds;            /* Of device time. */
    double samples_per_second; /* In the last slice. */
    double tail_seconds;       /* Of that slice: see pt_film_tail_seconds. */
    double max_slice_samples;
    uint64_t rays;
    pt_error error;
    pt_disposal disposal; /* Begins when the last view or readback goes. */
    pt_task task;         /* For posing, and later for freeing the film. */
} pt_accumulation;

/* A readback: a request to resolve an accumulation's film and copy the frame to the host. The
 * caller sets the members up to `finished`. */
typedef struct pt_readback {
    bool wait;          /* Wait until the accumulation is done. */
    uint32_t least_spp; /* Without `wait`: wait for this many samples, and for at least one. */
    const pt_output_specs *specs;
    /* Of the client that asked; it must outlive the readback. An automatic checkpoint has none, and
     * goes before all other work. */
    pt_account *account;
    /* Gets a frame that it must free, or an error. Never called from pt_readback_start. */
    void (*finished)(struct pt_readback *readback, const pt_frame *frame, const pt_error *err);
    pt_list link;
    pt_accumulation *accumulation;
    pt_candidate candidate;
    bool has_paid; /* Its last turn added samples to the film. */
    struct pt_suspended_readback *suspended;
} pt_readback;

/* Animated scenes are posed on `pose_pool`. */
pt_scheduler *pt_scheduler_create(uv_loop_t *loop, pt_device *device, pt_workers *pose_pool,
                                  pt_counters *counters, pt_error *err);
/* Call when the loop has run dry, and then run the loop once more. */
void pt_scheduler_destroy(pt_scheduler *scheduler);
/* Backpressure from the encoders: while paused, rendering goes on and no readback starts. */
void pt_scheduler_pause_readbacks(pt_scheduler *scheduler, bool paused);
/* Call several times a second. Interrupts a first turn that has proved far too large, if other work
 * waits for it. */
void pt_scheduler_interrupt_overruns(pt_scheduler *scheduler);
/* Charges a finished readback's account for work on its frame that took all of the host's cores.
 * That costs nothing unless those cores are the device. */
void pt_scheduler_charge_host_work(pt_scheduler *scheduler, const pt_readback *readback,
                                   double seconds);
/* If the device is lost, sets broke_device on the accumulation that has the device. Poll this,
 * since a call to a lost device may never return. */
void pt_scheduler_blame_device_loss(pt_scheduler *scheduler);

/* Whether a render with no view is under way on the scene of this name. */
bool pt_scheduler_is_rendering(const pt_scheduler *scheduler, const char *scene);

/* Give the new accumulation a view or a readback before returning to the loop. */
pt_accumulation *pt_accumulation_create(pt_scheduler *scheduler, pt_shared_scene *scene,
                                        const pt_shot *shot, const pt_settings *settings,
                                        pt_error *err);
/* Makes a new accumulation that of a batch's pictures. Takes the buffer. */
void pt_accumulation_share_film(pt_accumulation *accumulation, pt_buffer *pictures);
/* The samples of an earlier accumulation, as a checkpoint brings them back. */
typedef struct {
    pt_film *film;
    uint32_t spp;
    uint64_t rays;
    double seconds;
    bool mixed; /* As in pt_provenance. */
} pt_accumulated_samples;

/* Makes a new accumulation go on from these samples. Takes the film, and leaves NULL there. */
void pt_accumulation_resume(pt_accumulation *accumulation, pt_accumulated_samples *progress);
/* Call after changing `settings` or `view_account`. An accumulation that has neither a view nor a
 * readback is then freed. */
void pt_accumulation_changed(pt_accumulation *accumulation);
bool pt_accumulation_is_done(const pt_accumulation *accumulation);
/* Negative until the first slice has given a rate. */
double pt_accumulation_seconds_left(const pt_accumulation *accumulation);
/* For a view that restarts: moves the readbacks that have `wait` set to the new accumulation. */
void pt_accumulation_move_readbacks(pt_accumulation *accumulation, pt_accumulation *successor);
void pt_accumulation_fail_readbacks(pt_accumulation *accumulation, const pt_error *err);

void pt_readback_start(pt_readback *readback, pt_accumulation *accumulation);
/* `finished` will not be called. */
void pt_readback_abandon(pt_readback *readback);
