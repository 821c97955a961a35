#include "daemon/scheduler/scheduler_state.h"

#include "base/clock.h"
#include "base/log.h"

#include <stdlib.h>

/* A slice is short while the picture is young or the device is shared, so that a change shows at
 * once. It grows for a long render, where the idle end of each slice costs throughput. */
static const double SHORTEST_SLICE = 0.010, LONGEST_SLICE = 0.040;
/* How far first pictures may jump the line, each one and all of them in a row. */
static const double MOST_BORROWED = 0.080;

pt_scheduler *pt_scheduler_create(uv_loop_t *loop, pt_device *device, pt_workers *posers,
                                  pt_counters *counters, pt_error *err) {
    pt_scheduler *s = pt_alloc(1, sizeof *s, err);
    if (!s || !(s->thread = pt_workers_create(loop, 1, err)) ||
        !(s->batch.threads = pt_workers_create(loop, PT_MAX_STREAMS, err))) {
        pt_scheduler_destroy(s);
        return NULL;
    }
    s->device = device;
    s->posers = posers;
    s->counters = counters;
    pt_list_init(&s->accumulations);
    return s;
}

void pt_scheduler_destroy(pt_scheduler *s) {
    if (s) {
        pt_workers_destroy(s->thread);
        pt_workers_destroy(s->batch.threads);
    }
    free(s);
}

bool pt_scheduler_renders(const pt_scheduler *s, const char *scene) {
    PT_LIST_EACH (link, &s->accumulations) {
        const pt_accumulation *a = PT_OWNER(link, pt_accumulation, link);
        if (!a->has_view && strcmp(a->provenance.scene_name, scene) == 0)
            return true;
    }
    return false;
}

static double pixel_count(const pt_accumulation *a) {
    return a->open_pixels;
}

const pt_kernel_scene *pt_accumulation_kernel_scene(const pt_accumulation *a) {
    return a->pose.kit.depot ? &a->pose.kernel : &a->scene->scene->rest.kernel;
}

pt_accumulation *pt_accumulation_create(pt_scheduler *s, pt_shared_scene *scene,
                                        const pt_shot *shot, const pt_settings *settings,
                                        pt_error *err) {
    pt_accumulation *a = pt_alloc(1, sizeof *a, err);
    if (!a)
        return NULL;
    bool on_gpu = strcmp(pt_device_describe(s->device)->backend, "cuda") == 0;
    pt_rectangle area = pt_settings_film(settings, false).area;
    *a = (pt_accumulation){.scheduler = s,
                           .scene = pt_scene_retain(scene),
                           .shot = *shot,
                           .settings = *settings,
                           .timing = pt_settings_timing(settings),
                           .open_pixels = area.width * area.height,
                           .slice_samples = on_gpu ? 1 << 22 : 1 << 13};
    a->stage = pt_scene_moves(scene->scene, &a->timing) ? PT_UNPOSED : PT_POSED;
    pt_list_init(&a->captures);
    pt_list_append(&s->accumulations, &a->link);
    return a;
}

pt_film_shape pt_accumulation_shape(const pt_accumulation *a) {
    return pt_settings_film(&a->settings, a->scene->scene->design->catches_shadows);
}

void pt_accumulation_resume(pt_accumulation *a, pt_progress *progress) {
    a->film = progress->film;
    a->open_pixels = pt_film_active_pixels(a->film);
    a->spp = progress->spp;
    a->rays = progress->rays;
    a->seconds = progress->seconds;
    a->provenance.mixed = progress->mixed;
    a->turn = a->scheduler->turn;
    progress->film = NULL;
}

pt_frame pt_accumulation_frame(const pt_accumulation *a) {
    return (pt_frame){.spp = a->spp,
                      .epoch = a->epoch,
                      .revision = a->revision,
                      .rays = a->rays,
                      .seconds = a->seconds,
                      .done = pt_accumulation_is_done(a),
                      .camera = a->shot.camera,
                      .settings = a->settings,
                      .scene = pt_scene_retain(a->scene),
                      .provenance = a->provenance};
}

bool pt_accumulation_is_done(const pt_accumulation *a) {
    bool out_of_time = a->settings.time_limit > 0 && a->seconds >= a->settings.time_limit;
    return a->spp >= a->settings.spp || !a->open_pixels ||
           (out_of_time && a->spp > 0 && !a->pass_samples);
}

double pt_accumulation_seconds_left(const pt_accumulation *a) {
    if (pt_accumulation_is_done(a))
        return 0;
    if (a->samples_per_second <= 0)
        return -1;
    double samples =
        (a->settings.spp - a->spp) * pixel_count(a) - (double)a->pass_pixel * a->pass_samples;
    double left = samples / a->samples_per_second;
    return a->settings.time_limit > 0 ? fmin(left, fmax(a->settings.time_limit - a->seconds, 0))
                                      : left;
}

static void destroy_film(pt_task *task) {
    pt_accumulation *a = PT_OWNER(task, pt_accumulation, task);
    pt_film_destroy(a->film);
    pt_pose_free(&a->pose);
}

static void free_accumulation(pt_task *task) {
    pt_accumulation *a = PT_OWNER(task, pt_accumulation, task);
    pt_disposals *disposals = a->scene->disposals;
    pt_scene_release_with(a->scene, &a->disposal);
    pt_disposal_end(disposals, &a->disposal);
    free(a);
}

static bool is_wanted(const pt_accumulation *a) {
    return a->has_view || !pt_list_empty(&a->captures);
}

static bool needs_samples(const pt_accumulation *a) {
    return is_wanted(a) && a->stage == PT_POSED && !a->stream_work && !a->error.kind &&
           !pt_accumulation_is_done(a);
}

static void detach(pt_capture *capture) {
    if (capture->accumulation->scheduler->capture == capture)
        capture->accumulation->scheduler->capture = NULL;
    if (capture->accumulation->stream_work)
        capture->accumulation->stream_work->capture = NULL;
    pt_list_remove(&capture->link);
    capture->accumulation = NULL;
}

void pt_capture_deliver(pt_capture *capture, pt_frame *frame, const pt_error *err) {
    if (!capture || err->kind)
        pt_frame_free(frame);
    if (!capture)
        return;
    if (!err->kind && !capture->wishes->for_keeping && !frame->is_pick) {
        capture->accumulation->scheduler->counters->frames++;
        capture->accumulation->delivered = frame->done;
    }
    detach(capture);
    capture->finished(capture, err->kind ? NULL : frame, err);
}

void pt_accumulation_fail_captures(pt_accumulation *a, const pt_error *err) {
    while (!pt_list_empty(&a->captures)) {
        pt_capture *capture = PT_OWNER(pt_list_shift(&a->captures), pt_capture, link);
        detach(capture);
        capture->finished(capture, NULL, err);
    }
}

static void blame_if_lost(pt_scheduler *s, pt_accumulation *a) {
    if (a && !s->knows_culprit && pt_device_is_lost(s->device))
        s->knows_culprit = a->broke_device = true;
}

void pt_scheduler_find_culprit(pt_scheduler *s) {
    blame_if_lost(s, s->current);
}

static void end_turn(pt_scheduler *s) {
    pt_accumulation *a = s->current;
    blame_if_lost(s, a);
    s->current = NULL;
    pt_accumulation_changed(a);
}

void pt_accumulation_fail(pt_accumulation *a, const pt_error *err) {
    blame_if_lost(a->scheduler, a);
    a->error = *err;
    pt_log(PT_LOG_WARNING, "rendering failed: %s", err->message);
    pt_accumulation_fail_captures(a, err);
}

static void pose(pt_task *task) {
    pt_accumulation *a = PT_OWNER(task, pt_accumulation, task);
    if (pt_scene_pose(a->scene->scene, &a->timing, &a->pose, &a->pose_error))
        a->pose_error.kind = PT_OK;
}

static void posed(pt_task *task) {
    pt_accumulation *a = PT_OWNER(task, pt_accumulation, task);
    if (a->pose_error.kind)
        pt_accumulation_fail(a, &a->pose_error);
    a->stage = PT_POSED;
    pt_accumulation_changed(a);
}

static void render_slice(pt_task *task) {
    pt_scheduler *s = PT_OWNER(task, pt_scheduler, task);
    if (!s->film)
        s->film = pt_film_create(s->device, &s->shape, &s->error);
    double start = pt_now();
    if (s->film &&
        pt_film_render(s->film, pt_accumulation_kernel_scene(s->current), &s->kernel_settings,
                       s->slice, &s->frame.rays, &s->error) &&
        s->noise > 0)
        pt_film_retire_converged(s->film, s->slice.first_sample + s->slice.sample_count, s->noise,
                                 &s->error);
    s->frame.seconds = pt_now() - start;
}

static void slice_done(pt_task *task) {
    pt_scheduler *s = PT_OWNER(task, pt_scheduler, task);
    pt_accumulation *a = s->current;
    a->film = s->film;
    s->counters->device_seconds += s->frame.seconds;
    s->borrowed = s->urgent ? s->borrowed + s->frame.seconds : 0;
    if (s->error.kind) {
        pt_accumulation_fail(a, &s->error);
    } else if (!s->interrupted) {
        double samples = (double)s->slice.pixel_count * s->slice.sample_count;
        s->counters->samples += (uint64_t)samples;
        s->counters->rays += s->frame.rays;
        a->delivered = false;
        a->rays += s->frame.rays;
        a->seconds += s->frame.seconds;
        a->turn += s->frame.seconds * exp2(-a->settings.priority);
        a->samples_per_second = samples / fmax(s->frame.seconds, 1e-6);
        /* The next rows may cost far more than these, so slices grow by steps. */
        a->slice_samples = fmax(8 * samples, a->slice_samples);
        a->pass_pixel += s->slice.pixel_count;
        if (a->pass_pixel == pixel_count(a)) {
            a->spp += a->pass_samples;
            a->pass_pixel = a->pass_samples = 0;
            a->open_pixels = pt_film_active_pixels(a->film);
        }
    }
    end_turn(s);
}

/* Noise is judged at fixed counts, so that the picture does not depend on the slices. */
static double next_check(const pt_accumulation *a) {
    uint32_t step = a->spp < 64 ? 16 : 1u << (pt_highest_bit(a->spp) - 2);
    return a->settings.noise > 0 ? (double)(a->spp - a->spp % step) + step : INFINITY;
}

static void start_slice(pt_scheduler *s, pt_accumulation *a, bool shared) {
    double seconds =
        shared ? SHORTEST_SLICE : PT_CLAMP(a->seconds / 2, SHORTEST_SLICE, LONGEST_SLICE);
    if (a->settings.time_limit > a->seconds)
        seconds = fmin(seconds, 1.05 * (a->settings.time_limit - a->seconds));
    double samples = a->samples_per_second > 0
                         ? fmin(a->samples_per_second * seconds, a->slice_samples)
                         : a->slice_samples;
    if (!a->pass_samples) {
        /* A little more is better than a last slice too small to fill the device. */
        double fitting = samples / pixel_count(a),
               left = fmin(a->settings.spp, next_check(a)) - a->spp;
        a->pass_samples =
            a->watched && !a->spp ? 1 : (uint32_t)(1.3 * fitting >= left ? left : fmax(fitting, 1));
    }
    double pixels_left = pixel_count(a) - a->pass_pixel;
    bool whole = a->pass_samples > 1 || 1.5 * samples >= pixels_left;
    s->slice = (pt_slice){a->pass_pixel,
                          (uint32_t)(whole ? pixels_left : fmin(fmax(samples, 256), pixels_left)),
                          a->settings.first_sample + a->spp, a->pass_samples};
    s->noise = s->slice.pixel_count == pixels_left && a->spp + a->pass_samples == next_check(a)
                   ? (float)fmax(a->settings.noise, 1e-30)
                   : 0;
    s->shape = pt_accumulation_shape(a);
    s->frame.rays = 0;
    a->turn = fmax(a->turn, s->turn);
    s->readbacks_in_a_row = 0;
    pt_workers_submit(s->thread, &s->task, render_slice, slice_done);
}

static void read_back(pt_task *task) {
    pt_scheduler *s = PT_OWNER(task, pt_scheduler, task);
    if (!s->error.kind)
        pt_frame_develop(&s->frame, s->film, pt_accumulation_kernel_scene(s->current),
                         &s->kernel_settings, &s->error);
}

static void read_back_done(pt_task *task) {
    pt_scheduler *s = PT_OWNER(task, pt_scheduler, task);
    pt_capture_deliver(s->capture, &s->frame, &s->error);
    end_turn(s);
}

static void start_read_back(pt_scheduler *s, pt_accumulation *a, pt_capture *capture) {
    s->capture = capture;
    a->read_at = pt_now();
    s->frame = pt_accumulation_frame(a);
    pt_frame_plan(&s->frame, capture->wishes, &s->error);
    s->readbacks_in_a_row++;
    pt_workers_submit(s->thread, &s->task, read_back, read_back_done);
}

/* The film can be read only between passes, when every pixel has the same samples. */
static pt_capture *ready_capture(const pt_accumulation *a) {
    if (a->spp == 0 || a->pass_samples || a->stage != PT_POSED || a->scheduler->holds_back)
        return NULL;
    PT_LIST_EACH (link, &a->captures) {
        pt_capture *capture = PT_OWNER(link, pt_capture, link);
        if ((!capture->wait && a->spp >= capture->least_spp) || pt_accumulation_is_done(a))
            return capture;
    }
    return NULL;
}

/* Someone wants its first picture, whatever that is like. */
static bool is_urgent(const pt_accumulation *a) {
    PT_LIST_EACH (link, &a->captures)
        if (!a->spp && !PT_OWNER(link, pt_capture, link)->wait)
            return true;
    return false;
}

/* One that has been idle, or is new, has saved up no turns. One that is urgent may borrow a few.
 * A restart forgets that debt, so the total is limited too, or moving views would stop all else. */
static double place_in_line(const pt_scheduler *s, const pt_accumulation *a) {
    return fmax(a->turn, s->turn) -
           (is_urgent(a) && s->borrowed < MOST_BORROWED ? MOST_BORROWED : 0);
}

/* A batch goes on for as long as there are small pictures, or for a slice if other work waits. */
static void continue_batch(pt_scheduler *s, bool others_wait) {
    if (!others_wait) {
        s->batch.others_since = pt_now();
        s->batch.turn = s->turn;
    }
    if (!others_wait || pt_now() - s->batch.others_since < SHORTEST_SLICE)
        pt_batch_fill(s);
}

static void start_batch(pt_scheduler *s) {
    pt_device_interrupt(s->device, s->interrupted = false);
    s->readbacks_in_a_row = 0;
    s->borrowed = 0;
    s->batch.turn = fmax(s->batch.turn, s->turn);
    s->batch.others_since = pt_now();
    pt_batch_fill(s);
}

static void start_next(pt_scheduler *s) {
    enum { MOST_READBACKS_IN_A_ROW = 16 };
    pt_accumulation *to_read = NULL, *to_render = NULL;
    size_t contenders = 0;
    double earliest = INFINITY;
    bool others_wait = false;
    PT_LIST_EACH (link, &s->accumulations) {
        pt_accumulation *a = PT_OWNER(link, pt_accumulation, link);
        if (pt_batch_suits(a))
            a->turn = s->batch.turn;
        else
            others_wait |= needs_samples(a) || ready_capture(a);
        if (ready_capture(a) && (!to_read || a->read_at < to_read->read_at))
            to_read = a;
        contenders += needs_samples(a) || a->watched;
        earliest = needs_samples(a) && a->seconds > 0 ? fmin(earliest, a->turn) : earliest;
        if (needs_samples(a) && (!to_render || place_in_line(s, a) < place_in_line(s, to_render)))
            to_render = a;
    }
    if (s->batch.busy) {
        continue_batch(s, others_wait);
        return;
    }
    if (!others_wait)
        s->batch.turn = s->turn;
    s->turn = earliest < INFINITY ? fmax(s->turn, earliest) : s->turn;
    /* Pictures go first, but clients that poll without pause must not stop the rendering. */
    if (to_render && s->readbacks_in_a_row >= MOST_READBACKS_IN_A_ROW)
        to_read = NULL;
    if (!to_read && to_render && pt_batch_suits(to_render)) {
        start_batch(s);
        return;
    }
    s->current = to_read ? to_read : to_render;
    if (!s->current)
        return;
    s->film = s->current->film;
    s->kernel_settings =
        pt_settings_for_kernel(&s->current->settings, s->current->scene->scene, &s->current->shot);
    s->error.kind = PT_OK;
    s->urgent = is_urgent(s->current);
    pt_device_interrupt(s->device, s->interrupted = false);
    if (to_read)
        start_read_back(s, to_read, ready_capture(to_read));
    else
        start_slice(s, to_render, contenders > 1);
}

void pt_scheduler_hold_back(pt_scheduler *s, bool holds_back) {
    bool resumes = s->holds_back && !holds_back;
    s->holds_back = holds_back;
    if (resumes && !s->current)
        start_next(s);
}

void pt_accumulation_changed(pt_accumulation *a) {
    pt_scheduler *s = a->scheduler;
    if (!is_wanted(a))
        pt_disposal_begin(a->scene->disposals, &a->disposal, NULL);
    if (is_wanted(a) && a->stage == PT_UNPOSED) {
        a->stage = PT_POSING;
        pt_workers_submit(s->posers, &a->task, pose, posed);
    } else if (!is_wanted(a) && a != s->current && !a->stream_work && a->stage != PT_POSING) {
        pt_list_remove(&a->link);
        pt_workers_submit(s->thread, &a->task, destroy_film, free_accumulation);
    }
    if (a == s->current && !is_wanted(a))
        pt_device_interrupt(s->device, s->interrupted = true);
    if (!s->current)
        start_next(s);
}

void pt_accumulation_pass_on(pt_accumulation *a, pt_accumulation *successor) {
    PT_LIST_EACH (link, &a->captures) {
        pt_capture *capture = PT_OWNER(link, pt_capture, link);
        if (capture->wait) {
            detach(capture);
            capture->accumulation = successor;
            pt_list_append(&successor->captures, &capture->link);
        }
    }
}

void pt_capture_start(pt_capture *capture, pt_accumulation *a) {
    capture->accumulation = a;
    pt_list_append(&a->captures, &capture->link);
    pt_accumulation_changed(a);
}

void pt_capture_abandon(pt_capture *capture) {
    pt_accumulation *a = capture->accumulation;
    detach(capture);
    pt_accumulation_changed(a);
}
