/* One small picture leaves most of a card idle, in its last paths and between its launches. So each
 * is rendered and read in one go, on a rail of its own, beside others. */
#include "daemon/scheduler/scheduler_state.h"

#include "base/clock.h"

static double samples_of(const pt_accumulation *a) {
    return (double)a->open_pixels * a->settings.spp;
}

bool pt_batch_suits(const pt_accumulation *a) {
    return !a->has_view && !a->film && !a->stream_work && a->stage == PT_POSED && !a->error.kind &&
           a->captures.next != &a->captures && a->captures.next == a->captures.previous &&
           PT_OWNER(a->captures.next, pt_capture, link)->wait && !a->watched &&
           samples_of(a) <= pt_device_describe(a->scheduler->device)->brief_samples &&
           !(a->settings.time_limit > 0) &&
           !(pt_accumulation_shape(a).layers >> PT_LAYER_SQUARES & 1);
}

static void render_whole(pt_task *task) {
    pt_rail_work *w = PT_OWNER(task, pt_rail_work, task);
    const pt_kernel_scene *scene = pt_accumulation_kernel_scene(w->accumulation);
    pt_slice all = {0, w->shape.area.width * w->shape.area.height, w->frame.settings.first_sample,
                    w->frame.spp};
    pt_film *film = w->error.kind
                        ? NULL
                        : pt_film_create(w->accumulation->scheduler->device, &w->shape, &w->error);
    double start = pt_now();
    if (film && pt_film_render(film, scene, &w->settings, all, &w->frame.rays, &w->error)) {
        w->frame.seconds = pt_now() - start;
        pt_frame_develop(&w->frame, film, scene, &w->settings, &w->error);
    }
    pt_film_destroy(film);
}

static void rendered(pt_task *task) {
    pt_rail_work *w = PT_OWNER(task, pt_rail_work, task);
    pt_accumulation *a = w->accumulation;
    pt_scheduler *s = a->scheduler;
    double now = pt_now();
    s->counters->device_seconds += now - s->batch.counted;
    s->counters->samples += w->error.kind ? 0 : (uint64_t)samples_of(a);
    s->counters->rays += w->frame.rays;
    s->batch.turn += (now - s->batch.counted) * exp2(-a->settings.priority);
    s->batch.counted = now;
    if (w->error.kind)
        pt_accumulation_fail(a, &w->error);
    pt_capture_deliver(w->capture, &w->frame, &w->error);
    s->batch.busy--;
    s->batch.samples -= samples_of(a);
    w->accumulation = NULL;
    a->stream_work = NULL;
    pt_accumulation_changed(a);
}

static void start_on_rail(pt_scheduler *s, pt_accumulation *a) {
    pt_rail_work *w = s->batch.streams;
    while (w->accumulation)
        w++;
    *w = (pt_rail_work){.accumulation = a,
                        .capture = PT_OWNER(a->captures.next, pt_capture, link),
                        .shape = pt_accumulation_shape(a),
                        .settings = pt_settings_for_kernel(&a->settings, a->scene->scene, &a->shot),
                        .frame = pt_accumulation_frame(a)};
    w->shape.stream_index = (uint32_t)(w - s->batch.streams);
    w->frame.spp = a->settings.spp;
    w->frame.done = true;
    pt_frame_plan(&w->frame, w->capture->wishes, &w->error);
    a->stream_work = w;
    if (!s->batch.busy++)
        s->batch.counted = pt_now();
    s->batch.samples += samples_of(a);
    pt_workers_submit(s->batch.threads, &w->task, render_whole, rendered);
}

void pt_batch_fill(pt_scheduler *s) {
    const pt_device_info *device = pt_device_describe(s->device);
    PT_LIST_EACH (link, &s->accumulations) {
        pt_accumulation *a = PT_OWNER(link, pt_accumulation, link);
        if (!pt_batch_suits(a))
            continue;
        /* What is on the rails must end soon, as a camera may move at any moment. */
        if (s->batch.busy == device->streams ||
            s->batch.samples + samples_of(a) > device->brief_samples)
            return;
        start_on_rail(s, a);
    }
}
