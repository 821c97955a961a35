/* Slices: how many samples an accumulation gets in one go on the device, and what they cost it. */
#include "daemon/scheduler/scheduler_state.h"

#include "base/clock.h"

/* On the device's thread. */
static void render_slice(pt_task *task) {
    pt_scheduler *s = PT_OWNER(task, pt_scheduler, task);
    if (!s->film)
        s->film = pt_film_create(s->device, &s->shape, &s->error);
    double start = pt_now();
    bool rendered =
        s->film && pt_film_render(s->film, pt_accumulation_kernel_scene(s->current),
                                  &s->kernel_settings, s->slice, &s->frame.rays, &s->error);
    if (rendered && s->noise > 0)
        pt_film_retire_converged(s->film, s->slice.first_sample + s->slice.sample_count, s->noise,
                                 &s->error);
    s->frame.seconds = pt_now() - start;
}

static void account_for_slice(pt_scheduler *s, pt_accumulation *a) {
    double samples = (double)s->slice.pixel_count * s->slice.sample_count;
    s->counters->samples += (uint64_t)samples;
    s->counters->rays += s->frame.rays;
    a->delivered = false;
    a->rays += s->frame.rays;
    a->seconds += s->frame.seconds;
    a->virtual_time += s->frame.seconds * exp2(-a->settings.priority);
    a->samples_per_second = samples / fmax(s->frame.seconds, 1e-6);
    /* The next rows may cost far more than these did, so a slice grows at most eightfold. */
    a->max_slice_samples = fmax(8 * samples, a->max_slice_samples);
    a->iteration_pixel += s->slice.pixel_count;
    if (a->iteration_pixel == a->active_pixels) {
        a->spp += a->iteration_samples;
        a->iteration_pixel = a->iteration_samples = 0;
        a->active_pixels = pt_film_active_pixels(a->film);
    }
}

static void slice_done(pt_task *task) {
    pt_scheduler *s = PT_OWNER(task, pt_scheduler, task);
    pt_accumulation *a = s->current;
    a->film = s->film;
    s->counters->device_seconds += s->frame.seconds;
    s->urgent_seconds = s->urgent ? s->urgent_seconds + s->frame.seconds : 0;
    if (s->error.kind)
        pt_accumulation_fail(a, &s->error);
    else if (!s->interrupted)
        account_for_slice(s, a);
    pt_scheduler_end_task(s);
}

/* Adaptive sampling tests convergence at fixed sample counts, so that the result does not depend on
 * how the work was sliced: every 16 samples up to 64, and then four times for each doubling. */
static double next_convergence_test(const pt_accumulation *a) {
    uint32_t step = a->spp < 64 ? 16 : 1u << (pt_highest_bit(a->spp) - 2);
    return a->settings.noise > 0 ? (double)(a->spp - a->spp % step) + step : INFINITY;
}

/* The samples, over all pixels, that the device is expected to trace in one slice's time. */
static double sample_budget(const pt_accumulation *a, bool shared) {
    double seconds =
        shared ? PT_SHORTEST_SLICE : PT_CLAMP(a->seconds / 2, PT_SHORTEST_SLICE, PT_LONGEST_SLICE);
    if (a->settings.time_limit > a->seconds)
        seconds = fmin(seconds, 1.05 * (a->settings.time_limit - a->seconds));
    return a->samples_per_second > 0 ? fmin(a->samples_per_second * seconds, a->max_slice_samples)
                                     : a->max_slice_samples;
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

void pt_slice_submit(pt_scheduler *s, bool shared) {
    pt_accumulation *a = s->current;
    double budget = sample_budget(a, shared);
    if (!a->iteration_samples)
        a->iteration_samples = plan_iteration(a, budget);
    double pixels_left = (double)a->active_pixels - a->iteration_pixel;
    bool takes_all = a->iteration_samples > 1 || 1.5 * budget >= pixels_left;
    s->slice = (pt_slice){
        .first_pixel = a->iteration_pixel,
        .pixel_count = (uint32_t)(takes_all ? pixels_left : fmin(fmax(budget, 256), pixels_left)),
        .first_sample = a->settings.first_sample + a->spp,
        .sample_count = a->iteration_samples};
    bool tests_convergence = s->slice.pixel_count == pixels_left &&
                             a->spp + a->iteration_samples == next_convergence_test(a);
    s->noise = tests_convergence ? (float)fmax(a->settings.noise, 1e-30) : 0;
    s->shape = pt_accumulation_shape(a);
    s->frame.rays = 0;
    a->virtual_time = fmax(a->virtual_time, s->virtual_time);
    s->readbacks_in_a_row = 0;
    pt_workers_submit(s->thread, &s->task, render_slice, slice_done);
}
