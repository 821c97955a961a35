/* Small frames. One alone leaves most of a card idle, in its last paths and between its launches.
 * So each is rendered and read back in one task, on a stream of its own, beside others. */
#include "daemon/scheduler/scheduler_state.h"

#include "base/clock.h"

static double total_samples(const pt_accumulation *a) {
    return (double)a->active_pixels * a->settings.spp;
}

static bool has_one_readback_at_the_end(const pt_accumulation *a) {
    return !pt_list_empty(&a->readbacks) && a->readbacks.next == a->readbacks.previous &&
           PT_OWNER(a->readbacks.next, pt_readback, link)->wait;
}

bool pt_streams_accept(const pt_accumulation *a) {
    bool is_fresh = !a->film && !a->stream_task && a->stage == PT_POSED && !a->error.kind;
    if (!is_fresh || a->has_view || a->watched || !has_one_readback_at_the_end(a))
        return false;
    /* A time limit needs slices, and only stream 0 can sum squares. */
    return total_samples(a) <= pt_device_describe(a->scheduler->device)->brief_samples &&
           !(a->settings.time_limit > 0) &&
           !(pt_accumulation_shape(a).layers >> PT_LAYER_SQUARES & 1);
}

/* On the stream's thread. */
static void render_and_read_back(pt_task *task) {
    pt_stream_task *t = PT_OWNER(task, pt_stream_task, task);
    if (t->error.kind)
        return;
    const pt_kernel_scene *scene = pt_accumulation_kernel_scene(t->accumulation);
    pt_slice all = {.pixel_count = t->shape.area.width * t->shape.area.height,
                    .first_sample = t->frame.settings.first_sample,
                    .sample_count = t->frame.spp};
    pt_film *film = pt_film_create(t->accumulation->scheduler->device, &t->shape, &t->error);
    double start = pt_now();
    if (film && pt_film_render(film, scene, &t->settings, all, &t->frame.rays, &t->error)) {
        t->frame.seconds = pt_now() - start;
        pt_frame_resolve(&t->frame, film, scene, &t->settings, &t->error);
    }
    pt_film_destroy(film);
}

static void task_done(pt_task *task) {
    pt_stream_task *t = PT_OWNER(task, pt_stream_task, task);
    pt_accumulation *a = t->accumulation;
    pt_scheduler *s = a->scheduler;
    /* Tasks overlap, so each is charged only the time since the last one ended. */
    double now = pt_now(), seconds = now - s->streams.accounted_until;
    s->counters->device_seconds += seconds;
    s->counters->samples += t->error.kind ? 0 : (uint64_t)total_samples(a);
    s->counters->rays += t->frame.rays;
    s->streams.virtual_time += seconds * exp2(-a->settings.priority);
    s->streams.accounted_until = now;
    if (t->error.kind)
        pt_accumulation_fail(a, &t->error);
    pt_readback_deliver(t->readback, &t->frame, &t->error);
    s->streams.busy--;
    s->streams.samples -= total_samples(a);
    t->accumulation = NULL;
    a->stream_task = NULL;
    pt_accumulation_changed(a);
}

static void start_on_free_stream(pt_scheduler *s, pt_accumulation *a) {
    pt_stream_task *t = s->streams.tasks;
    while (t->accumulation)
        t++;
    *t = (pt_stream_task){.accumulation = a,
                          .readback = PT_OWNER(a->readbacks.next, pt_readback, link),
                          .shape = pt_accumulation_shape(a),
                          .settings =
                              pt_settings_for_kernel(&a->settings, a->scene->scene, &a->shot),
                          .frame = pt_accumulation_frame(a)};
    t->shape.stream_index = (uint32_t)(t - s->streams.tasks);
    t->frame.spp = a->settings.spp;
    t->frame.done = true;
    pt_frame_plan(&t->frame, t->readback->specs, &t->error);
    a->stream_task = t;
    if (!s->streams.busy)
        s->streams.accounted_until = pt_now();
    s->streams.busy++;
    s->streams.samples += total_samples(a);
    pt_workers_submit(s->streams.threads, &t->task, render_and_read_back, task_done);
}

void pt_streams_fill(pt_scheduler *s) {
    const pt_device_info *device = pt_device_describe(s->device);
    PT_LIST_EACH (link, &s->accumulations) {
        pt_accumulation *a = PT_OWNER(link, pt_accumulation, link);
        if (!pt_streams_accept(a))
            continue;
        /* The streams' tasks cannot be interrupted, and a view's camera may move at any moment. So
         * all of the tasks together must be brief. */
        if (s->streams.busy == device->streams ||
            s->streams.samples + total_samples(a) > device->brief_samples)
            return;
        start_on_free_stream(s, a);
    }
}
