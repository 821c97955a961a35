/* Small frames. One alone leaves most of a card idle, in its last paths and between its launches.
 * So each is rendered and read back in one turn, on a stream of its own, beside others. */
#include "daemon/scheduler/scheduler_state.h"

#include "base/clock.h"

static bool has_one_readback_at_the_end(const pt_accumulation *a) {
    return !pt_list_empty(&a->readbacks) && a->readbacks.next == a->readbacks.previous &&
           PT_OWNER(a->readbacks.next, pt_readback, link)->wait;
}

double pt_small_frame_samples(const pt_accumulation *a) {
    if (a->film || a->has_overrun || a->view_account || !has_one_readback_at_the_end(a))
        return INFINITY;
    /* A time limit needs slices, and only stream 0 can sum squares. */
    if (a->settings.time_limit > 0 || pt_accumulation_shape(a).layers >> PT_LAYER_SQUARES & 1)
        return INFINITY;
    double samples = (double)a->active_pixels * a->settings.spp;
    return samples * pt_accumulation_worst_cost(a) <=
                   pt_device_describe(a->scheduler->device)->brief_samples
               ? samples
               : INFINITY;
}

/* On the stream's thread. */
static void render_and_read_back(pt_task *task) {
    pt_turn *turn = PT_OWNER(task, pt_turn, task);
    if (turn->error.kind)
        return;
    pt_film *film = pt_film_create(turn->scheduler->device, &turn->shape, &turn->error);
    double start = pt_now();
    if (film && pt_film_render(film, &pt_accumulation_pose(turn->accumulation)->kernel,
                               &turn->settings, turn->slice, &turn->frame.rays, &turn->error)) {
        turn->frame.seconds = pt_now() - start;
        pt_turn_resolve(turn, film);
    }
    pt_film_destroy(film);
}

static void small_frame_done(pt_task *task) {
    pt_turn *turn = PT_OWNER(task, pt_turn, task);
    pt_accumulation *a = turn->accumulation;
    if (turn->error.kind) {
        pt_accumulation_fail(a, &turn->error);
    } else if (turn->was_interrupted) {
        turn->readback = NULL;
        pt_slice_shrink(a, turn->size);
    } else {
        turn->scheduler->counters->samples += a->settings.has_no_samples ? 0 : (uint64_t)turn->size;
        turn->scheduler->counters->rays += turn->frame.rays;
    }
    pt_readback_deliver(turn->readback, &turn->frame, &turn->error);
    pt_turn_end(turn);
    pt_accumulation_changed(a);
}

void pt_small_frame_submit(pt_turn *turn, pt_readback *readback) {
    const pt_accumulation *a = turn->accumulation;
    turn->readback = readback;
    turn->first_samples = turn->size;
    turn->slice = (pt_slice){.pixel_count = a->active_pixels,
                             .first_sample = a->settings.first_sample,
                             .sample_count = a->settings.spp};
    turn->frame = pt_accumulation_frame(a);
    turn->frame.spp = a->settings.spp;
    turn->frame.done = true;
    pt_frame_plan(&turn->frame, readback->specs, turn->scheduler->device, &turn->error);
    pt_workers_submit(turn->scheduler->stream_threads, &turn->task, render_and_read_back,
                      small_frame_done);
}
