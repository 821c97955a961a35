/* The queue for the device: which accumulation gets the next slice or readback, and when the
 * streams get the device for small frames. */
#include "daemon/scheduler/scheduler_state.h"

#include "base/clock.h"
#include "base/log.h"

#include <stdlib.h>

/* In seconds: how far a first frame may jump the queue, and for how long first frames may do so in
 * a row. */
static const double URGENT_HEAD_START = 0.080;

pt_scheduler *pt_scheduler_create(uv_loop_t *loop, pt_device *device, pt_workers *pose_pool,
                                  pt_counters *counters, pt_error *err) {
    pt_scheduler *s = pt_alloc(1, sizeof *s, err);
    if (!s)
        return NULL;
    s->thread = pt_workers_create(loop, 1, err);
    if (s->thread)
        s->streams.threads = pt_workers_create(loop, PT_MAX_STREAMS, err);
    if (!s->streams.threads) {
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
        pt_workers_destroy(s->streams.threads);
    }
    free(s);
}

bool pt_scheduler_is_rendering(const pt_scheduler *s, const char *scene) {
    PT_LIST_EACH (link, &s->accumulations) {
        const pt_accumulation *a = PT_OWNER(link, pt_accumulation, link);
        if (!a->has_view && strcmp(a->provenance.scene_name, scene) == 0)
            return true;
    }
    return false;
}

static bool is_wanted(const pt_accumulation *a) {
    return a->has_view || !pt_list_empty(&a->readbacks);
}

static bool needs_samples(const pt_accumulation *a) {
    return is_wanted(a) && a->stage == PT_POSED && !a->stream_task && !a->error.kind &&
           !pt_accumulation_is_done(a);
}

static void blame_if_lost(pt_scheduler *s, pt_accumulation *a) {
    if (a && !s->loss_is_blamed && pt_device_is_lost(s->device))
        s->loss_is_blamed = a->broke_device = true;
}

void pt_scheduler_blame_device_loss(pt_scheduler *s) {
    blame_if_lost(s, s->current);
}

void pt_scheduler_end_task(pt_scheduler *s) {
    pt_accumulation *a = s->current;
    blame_if_lost(s, a);
    s->current = NULL;
    pt_accumulation_changed(a);
}

void pt_accumulation_fail(pt_accumulation *a, const pt_error *err) {
    blame_if_lost(a->scheduler, a);
    a->error = *err;
    pt_log(PT_LOG_WARNING, "rendering failed: %s", err->message);
    pt_accumulation_fail_readbacks(a, err);
}

/* Whether a client waits for the accumulation's first frame, however noisy that is. */
static bool is_urgent(const pt_accumulation *a) {
    PT_LIST_EACH (link, &a->readbacks)
        if (!a->spp && !PT_OWNER(link, pt_readback, link)->wait)
            return true;
    return false;
}

/* The least goes first. A new or idle accumulation has saved up no device time, but an urgent one
 * gets a head start. A view that restarts makes a new accumulation, which owes nothing, so the head
 * starts in a row are limited too: otherwise a moving camera would starve all other work. */
static double queue_position(const pt_scheduler *s, const pt_accumulation *a) {
    bool jumps_queue = is_urgent(a) && s->urgent_seconds < URGENT_HEAD_START;
    return fmax(a->virtual_time, s->virtual_time) - (jumps_queue ? URGENT_HEAD_START : 0);
}

/* The work that could have the device next. */
typedef struct {
    pt_accumulation *to_read;   /* Has a readback ready, and has waited longest since its last. */
    pt_accumulation *to_render; /* Needs samples, and is first in the queue. */
    size_t contenders;          /* Accumulations that need samples, or may do so at any moment. */
    double least_virtual_time;  /* Among those that need samples and have had some. */
    bool others_wait;           /* There is work that the streams cannot take. */
} candidates;

/* Also gives each small frame the virtual time that all small frames share. */
static candidates find_candidates(pt_scheduler *s) {
    candidates found = {.least_virtual_time = INFINITY};
    PT_LIST_EACH (link, &s->accumulations) {
        pt_accumulation *a = PT_OWNER(link, pt_accumulation, link);
        bool renders = needs_samples(a), reads = pt_readback_find_ready(a) != NULL;
        if (pt_streams_accept(a))
            a->virtual_time = s->streams.virtual_time;
        else
            found.others_wait |= renders || reads;
        if (reads && (!found.to_read || a->read_at < found.to_read->read_at))
            found.to_read = a;
        found.contenders += renders || a->watched;
        if (renders && a->seconds > 0)
            found.least_virtual_time = fmin(found.least_virtual_time, a->virtual_time);
        if (renders &&
            (!found.to_render || queue_position(s, a) < queue_position(s, found.to_render)))
            found.to_render = a;
    }
    return found;
}

static void set_interrupted(pt_scheduler *s, bool interrupted) {
    s->interrupted = interrupted;
    pt_device_interrupt(s->device, interrupted);
}

static void start_streams(pt_scheduler *s) {
    set_interrupted(s, false);
    s->readbacks_in_a_row = 0;
    s->urgent_seconds = 0;
    s->streams.virtual_time = fmax(s->streams.virtual_time, s->virtual_time);
    s->streams.others_wait_since = pt_now();
    pt_streams_fill(s);
}

/* The streams keep the device while there are small frames, but take new ones for only one slice's
 * time once other work waits. */
static void continue_streams(pt_scheduler *s, bool others_wait) {
    if (!others_wait) {
        s->streams.others_wait_since = pt_now();
        s->streams.virtual_time = s->virtual_time;
    }
    if (!others_wait || pt_now() - s->streams.others_wait_since < PT_SHORTEST_SLICE)
        pt_streams_fill(s);
}

static void begin_task(pt_scheduler *s, pt_accumulation *a) {
    s->current = a;
    s->film = a->film;
    s->kernel_settings = pt_settings_for_kernel(&a->settings, a->scene->scene, &a->shot);
    s->error.kind = PT_OK;
    s->urgent = is_urgent(a);
    set_interrupted(s, false);
}

static void start_next(pt_scheduler *s) {
    enum { MOST_READBACKS_IN_A_ROW = 16 };
    candidates next = find_candidates(s);
    if (s->streams.busy) {
        continue_streams(s, next.others_wait);
        return;
    }
    if (!next.others_wait)
        s->streams.virtual_time = s->virtual_time;
    if (next.least_virtual_time < INFINITY)
        s->virtual_time = fmax(s->virtual_time, next.least_virtual_time);
    /* Readbacks go first, but clients that poll without pause must not stop the rendering. */
    bool slice_is_overdue = next.to_render && s->readbacks_in_a_row >= MOST_READBACKS_IN_A_ROW;
    if (next.to_read && !slice_is_overdue) {
        begin_task(s, next.to_read);
        pt_readback_submit(s, pt_readback_find_ready(next.to_read));
    } else if (next.to_render && pt_streams_accept(next.to_render)) {
        start_streams(s);
    } else if (next.to_render) {
        begin_task(s, next.to_render);
        pt_slice_submit(s, next.contenders > 1);
    }
}

void pt_scheduler_pause_readbacks(pt_scheduler *s, bool paused) {
    bool resumes = s->readbacks_paused && !paused;
    s->readbacks_paused = paused;
    if (resumes && !s->current)
        start_next(s);
}

void pt_accumulation_changed(pt_accumulation *a) {
    pt_scheduler *s = a->scheduler;
    if (!is_wanted(a)) {
        pt_disposal_begin(a->scene->disposals, &a->disposal, NULL);
        /* A task that still uses the accumulation calls this function again when it ends. */
        if (a == s->current)
            set_interrupted(s, true);
        else if (!a->stream_task && a->stage != PT_POSING)
            pt_accumulation_destroy(a);
    } else if (a->stage == PT_UNPOSED) {
        pt_accumulation_start_posing(a);
    }
    if (!s->current)
        start_next(s);
}
