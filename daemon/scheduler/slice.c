/* Slices: how many samples an accumulation gets in one turn on the device. */
#include "daemon/scheduler/scheduler_state.h"

#include "base/clock.h"

/* The fewest pixels in a slice that covers only part of the picture. */
enum { FEWEST_PIXELS = 256 };
/* Paths of hundreds of bounces, as in fur or clouds, give each slice a tail that may be longer than
 * a slice should be. Slices then last some tails, up to this many seconds with the device alone. */
static const double LONGEST_WITH_TAIL = 0.25;

/* On the device's thread. */
static void render_slice(pt_task *task) {
    pt_turn *turn = PT_OWNER(task, pt_turn, task);
    const pt_slice *slice = &turn->slice;
    if (!turn->film)
        turn->film = pt_film_create(turn->scheduler->device, &turn->shape, &turn->error);
    double start = pt_now();
    bool rendered =
        turn->film && pt_film_render(turn->film, &pt_accumulation_pose(turn->accumulation)->kernel,
                                     &turn->settings, *slice, &turn->frame.rays, &turn->error);
    turn->was_interrupted = pt_turn_is_interrupted(turn);
    if (turn->was_interrupted) {
        pt_film_destroy(turn->film);
        turn->film = NULL;
    } else if (rendered && turn->noise > 0) {
        pt_film_retire_converged(turn->film, slice->first_sample + slice->sample_count, turn->noise,
                                 &turn->error);
    }
    turn->frame.seconds = pt_now() - start;
}

static void record_slice(const pt_turn *turn, pt_accumulation *a) {
    double samples = (double)turn->slice.pixel_count * turn->slice.sample_count;
    turn->scheduler->counters->samples += a->settings.has_no_samples ? 0 : (uint64_t)samples;
    turn->scheduler->counters->rays += turn->frame.rays;
    a->delivered = false;
    a->rays += turn->frame.rays;
    a->seconds += turn->frame.seconds;
    a->samples_per_second = samples / fmax(turn->frame.seconds, 1e-6);
    a->tail_seconds = pt_film_tail_seconds(a->film);
    /* The next rows may cost far more than these did, so a slice grows at most eightfold. */
    a->max_slice_samples = fmax(8 * samples, a->max_slice_samples);
    a->iteration_pixel += turn->slice.pixel_count;
    if (a->iteration_pixel == a->active_pixels) {
        a->spp += a->iteration_samples;
        a->iteration_pixel = a->iteration_samples = 0;
        a->active_pixels = pt_film_active_pixels(a->film);
    }
}

void pt_slice_shrink(pt_accumulation *a, double interrupted_samples) {
    a->has_overrun = true;
    a->iteration_samples = 0;
    a->samples_per_second = 0;
    a->max_slice_samples = interrupted_samples / 32;
}

static void slice_done(pt_task *task) {
    pt_turn *turn = PT_OWNER(task, pt_turn, task);
    pt_accumulation *a = turn->accumulation;
    a->film = turn->film;
    if (turn->error.kind)
        pt_accumulation_fail(a, &turn->error);
    else if (turn->was_interrupted) /* It was a first slice, or no one wants the samples. */
        pt_slice_shrink(a, turn->first_samples);
    else
        record_slice(turn, a);
    pt_turn_end(turn);
    pt_accumulation_changed(a);
}

/* Adaptive sampling tests convergence at fixed sample counts, so that the result does not depend on
 * how the work was sliced: every 16 samples up to 64, and then four times for each doubling. */
static double next_convergence_test(const pt_accumulation *a) {
    uint32_t step = a->spp < 64 ? 16 : 1u << (pt_highest_bit(a->spp) - 2);
    return a->settings.noise > 0 ? (double)(a->spp - a->spp % step) + step : INFINITY;
}

/* The samples, over all pixels, that the device is expected to trace in one slice's time. */
static double sample_budget(const pt_accumulation *a, bool shared) {
    double shortest = PT_CLAMP(2 * a->tail_seconds, PT_SHORTEST_SLICE, PT_LONGEST_SLICE),
           longest = PT_CLAMP(8 * a->tail_seconds, PT_LONGEST_SLICE, LONGEST_WITH_TAIL);
    /* A young view keeps its slices short, since a client is likely to fetch it or to change it. */
    double alone = a->view_account ? PT_CLAMP(a->seconds / 2, shortest, longest) : longest;
    double seconds = shared ? shortest : alone;
    if (a->settings.time_limit > a->seconds)
        seconds = fmin(seconds, 1.05 * (a->settings.time_limit - a->seconds));
    if (a->samples_per_second > 0)
        return fmin(a->samples_per_second * seconds, a->max_slice_samples);
    return a->max_slice_samples * fmax(seconds / PT_SHORTEST_SLICE, 1);
}

/* The samples for each pixel in the iteration that begins now. */
static uint32_t plan_iteration(const pt_accumulation *a, double budget) {
    if (a->watched && !a->spp)
        return 1; /* A subscriber gets its first frame as soon as possible. */
    double fitting = budget / a->active_pixels;
    double left = fmin(a->settings.spp, next_convergence_test(a)) - a->spp;
    /* Going a little over the budget is better than a last slice too small to fill the device. */
    return (uint32_t)(1.3 * fitting >= left ? left : fmax(fitting, 1));
}

void pt_slice_submit(pt_turn *turn, bool shared) {
    pt_accumulation *a = turn->accumulation;
    double budget = sample_budget(a, shared);
    if (!a->iteration_samples)
        a->iteration_samples = plan_iteration(a, budget);
    double pixels_left = (double)a->active_pixels - a->iteration_pixel;
    bool takes_all = a->iteration_samples > 1 || 1.5 * budget >= pixels_left;
    double pixels = takes_all ? pixels_left : fmin(fmax(budget, FEWEST_PIXELS), pixels_left);
    turn->slice = (pt_slice){.first_pixel = a->iteration_pixel,
                             .pixel_count = (uint32_t)pixels,
                             .first_sample = a->settings.first_sample + a->spp,
                             .sample_count = a->iteration_samples};
    bool tests_convergence = turn->slice.pixel_count == pixels_left &&
                             a->spp + a->iteration_samples == next_convergence_test(a);
    turn->noise = tests_convergence ? (float)fmax(a->settings.noise, 1e-30) : 0;
    turn->first_samples = a->film ? 0 : pixels * a->iteration_samples;
    pt_workers_submit(turn->scheduler->thread, &turn->task, render_slice, slice_done);
}
