/* frame.subscribe, frame.ack and frame.unsubscribe.
 *
 * A subscription makes one frame at a time, and only when its connection can take one. So nothing
 * queues for a slow reader, and what it gets next is the newest. */
#include "daemon/commands/handlers.h"

#include "base/clock.h"
#include "daemon/commands/outputs.h"
#include "daemon/commands/pacing.h"

#include <stdlib.h>

/* A finished picture that would block a slow link waits until the view has been still this long. */
static const double STILL_SECONDS = 1;
enum { LEAST_WIDTH = 64 };

typedef struct {
    pt_stream stream;
    pt_watcher watcher;
    pt_service *service;
    pt_view *view; /* NULL once the subscription has ended. */
    uv_timer_t timer;
    pt_outputs outputs;
    double period;
    uint32_t max_width, max_in_flight;
    bool adaptive;

    pt_pacing pacing;
    double next_start, changed_at, draft_rate;
    double develop_seconds; /* For each pixel. On a CPU, denoising costs more than a sample. */
    /* Bytes for each pixel. An epoch's first frame is noisy, and takes far more than its last. */
    double density, first_density;
    struct {
        uint64_t epoch, revision;
        uint32_t spp;
        bool done, reduced;
    } shown;

    /* The frame that is being made: */
    enum { IDLE, CAPTURING, ENCODING } stage;
    uint64_t epoch, revision; /* The view's, when it was begun. */
    pt_capture capture;
    pt_task encoding;
    pt_frame frame;
    bool is_draft;
    uint32_t width, full_width, target_spp;
    double seconds_left;
    pt_reply event;
    pt_error error;
} subscription;

static void consider(subscription *s);

static void free_subscription(uv_handle_t *timer) {
    free(PT_OWNER(timer, subscription, timer));
}

static void stop_capturing(subscription *s) {
    if (s->stage == CAPTURING) {
        s->stage = IDLE;
        pt_capture_abandon(&s->capture);
    }
}

static void leave_view(subscription *s) {
    if (s->view)
        pt_view_unwatch(s->view, &s->watcher);
    s->view = NULL;
    stop_capturing(s);
    uv_timer_stop(&s->timer);
}

static void end(subscription *s) {
    leave_view(s);
    pt_stream_close(&s->stream);
    if (s->stage == IDLE)
        uv_close((uv_handle_t *)&s->timer, free_subscription);
}

static void send_error(subscription *s, const pt_error *err) {
    pt_reply event = {.result = cJSON_CreateObject()};
    cJSON_AddStringToObject(event.result, "view", s->view->entry.name);
    pt_add_error(event.result, err);
    pt_stream_send(&s->stream, "frame", &event);
}

/* It is said once, and the next change to the view is tried afresh. */
static void report_failure(subscription *s, const pt_error *err) {
    s->shown.epoch = s->epoch;
    s->shown.revision = s->revision;
    s->shown.spp = UINT32_MAX;
    send_error(s, err);
}

static void encode(pt_task *task) {
    subscription *s = PT_OWNER(task, subscription, encoding);
    if (pt_frame_finish(&s->frame, s->width, &s->error))
        pt_outputs_encode(&s->outputs, &s->frame, &s->event, &s->error);
    pt_frame_free_pixels(&s->frame);
}

static void send_frame(subscription *s) {
    const pt_frame *frame = &s->frame;
    const pt_rectangle *size = &frame->pictures->how.region;
    cJSON *json = s->event.result;
    s->density = (double)s->event.attachment.size / size->width / size->height;
    if (s->pacing.sent && frame->epoch != s->shown.epoch)
        s->first_density = s->density;
    s->shown = (__typeof__(s->shown)){frame->epoch, frame->revision, s->is_draft ? 0 : frame->spp,
                                      frame->done, size->width < s->full_width};
    pt_pacing_sent(&s->pacing, s->event.attachment.size, pt_now());
    cJSON_AddStringToObject(json, "view", s->view->entry.name);
    cJSON_AddNumberToObject(json, "sequence", (double)s->pacing.sent);
    cJSON_AddBoolToObject(json, "reduced", s->shown.reduced);
    cJSON_AddNumberToObject(json, "target_spp", s->target_spp);
    pt_json_add(json, "seconds_left",
                s->seconds_left < 0 ? cJSON_CreateNull() : cJSON_CreateNumber(s->seconds_left));
    pt_stream_send(&s->stream, "frame", &s->event);
}

static void encoded(pt_task *task) {
    subscription *s = PT_OWNER(task, subscription, encoding);
    pt_frame_free(&s->frame);
    if (s->view && s->error.kind)
        report_failure(s, &s->error);
    else if (s->view)
        send_frame(s);
    else if (!s->error.kind)
        pt_reply_free(&s->event);
    s->stage = IDLE;
    if (s->view)
        consider(s);
    else if (!s->stream.peer)
        uv_close((uv_handle_t *)&s->timer, free_subscription);
}

static bool is_still(const subscription *s) {
    return pt_now() - s->changed_at >= STILL_SECONDS;
}

/* The widest that the network has time for. */
static uint32_t affordable_width(const subscription *s, pt_rectangle size) {
    if (!s->adaptive || !s->max_in_flight)
        return s->full_width;
    double density = s->epoch == s->shown.epoch ? s->density : fmax(s->density, s->first_density);
    double width = sqrt(s->pacing.budget / fmax(density, 1e-3) * size.width / size.height);
    return (uint32_t)fmin(fmax(width, LEAST_WIDTH), s->full_width);
}

static void captured(pt_capture *capture, const pt_frame *frame, const pt_error *err) {
    subscription *s = PT_OWNER(capture, subscription, capture);
    s->stage = IDLE;
    if (!frame) {
        report_failure(s, err);
        consider(s); /* The view may have changed since. */
        return;
    }
    s->frame = *frame;
    pt_rectangle size = frame->pictures->how.region;
    s->develop_seconds = frame->develop_seconds / size.width / size.height;
    if (s->is_draft)
        s->draft_rate = (double)size.width * size.height / fmax(frame->seconds, 1e-6);
    else
        s->full_width = PT_MIN(size.width, s->max_width);
    s->width =
        frame->done && !s->is_draft && is_still(s) ? s->full_width : affordable_width(s, size);
    /* `done` is for the last frame that will come. */
    s->frame.done &= !s->is_draft && s->width == s->full_width;
    s->target_spp = s->view->setup.settings.spp;
    s->seconds_left = pt_accumulation_seconds_left(s->view->accumulation);
    s->error.kind = PT_OK;
    s->stage = ENCODING;
    pt_workers_submit(s->service->coders, &s->encoding, encode, encoded);
}

/* One sample of a smaller picture, if the view's own first would take longer than a frame may. */
static pt_accumulation *make_draft(subscription *s, const pt_accumulation *a) {
    pt_settings small = a->settings;
    double rate = a->samples_per_second > 0 ? a->samples_per_second : s->draft_rate;
    double share = rate / (1 + rate * s->develop_seconds) * fmax(s->period, 1.0 / 30) /
                   ((double)small.width * small.height);
    if (!s->adaptive || !s->pacing.sent || a->spp || small.region.width ||
        !(share > 0 && share < 1) || small.width <= LEAST_WIDTH)
        return NULL;
    small.width = (uint32_t)fmax(small.width * sqrt(share / 2), LEAST_WIDTH);
    small.height =
        (uint32_t)fmax(round((double)a->settings.height * small.width / a->settings.width), 1);
    small.spp = 1;
    pt_error unused;
    pt_accumulation *draft =
        pt_accumulation_create(a->scheduler, a->scene, &a->shot, &small, &unused);
    if (draft) {
        draft->provenance = a->provenance;
        draft->epoch = a->epoch;
        draft->revision = a->revision;
        s->full_width = PT_MIN(a->settings.width, s->max_width);
    }
    return draft;
}

/* The samples that make the next frame worth sending: an eighth more, or a quarter second's. */
static uint32_t next_spp(const subscription *s, const pt_accumulation *a) {
    double soon = 0.25 * a->samples_per_second / fmax(a->open_pixels, 1);
    return s->shown.spp + (uint32_t)fmax(fmin(s->shown.spp / 8.0, soon), 1);
}

static void wake(uv_timer_t *timer) {
    consider(PT_OWNER(timer, subscription, timer));
}

static void consider(subscription *s) {
    if (s->stage != IDLE || !pt_stream_is_ready(&s->stream) ||
        (s->max_in_flight && s->pacing.sent - s->pacing.confirmed >= s->max_in_flight))
        return;
    pt_accumulation *a = s->view->accumulation;
    bool changed = a->epoch != s->shown.epoch || a->revision != s->shown.revision;
    if (!changed && (s->shown.done || s->shown.spp == UINT32_MAX))
        return;
    s->epoch = a->epoch;
    s->revision = a->revision;
    if (a->error.kind) {
        report_failure(s, &a->error);
        return;
    }
    double now = pt_now(), start = s->next_start;
    if (!changed && pt_accumulation_is_done(a) && a->spp == s->shown.spp && s->shown.reduced &&
        affordable_width(s, pt_settings_region(&a->settings)) < s->full_width)
        start = fmax(start, s->changed_at + STILL_SECONDS);
    if (start > now) {
        uv_update_time(s->timer.loop);
        uv_timer_start(&s->timer, wake, (uint64_t)ceil((start - now) * 1000), 0);
        return;
    }
    /* A frame that starts late does not push back those after it. */
    s->next_start = fmax(s->next_start, now - s->period / 2) + s->period;
    pt_accumulation *draft = changed ? make_draft(s, a) : NULL;
    s->is_draft = draft != NULL;
    s->capture = (pt_capture){.least_spp = changed ? 0 : next_spp(s, a),
                              .wishes = &s->outputs.wishes,
                              .finished = captured};
    s->stage = CAPTURING;
    pt_capture_start(&s->capture, draft ? draft : a);
}

static void view_changed(pt_watcher *watcher) {
    subscription *s = PT_OWNER(watcher, subscription, watcher);
    s->changed_at = pt_now();
    /* The first frame of an earlier change still goes out, or a moving camera would get none. */
    if (s->stage == CAPTURING && s->capture.least_spp) {
        stop_capturing(s);
        s->next_start -= s->period;
    }
    consider(s);
}

static void view_gone(pt_watcher *watcher, const pt_error *reason) {
    subscription *s = PT_OWNER(watcher, subscription, watcher);
    send_error(s, reason);
    if (s->stream.held.size) /* Behind a batch's reply. The stream ends when it is ready again. */
        leave_view(s);
    else
        end(s);
}

static void stream_ready(pt_stream *stream) {
    subscription *s = PT_OWNER(stream, subscription, stream);
    if (s->view)
        consider(s);
    else
        end(s);
}

static void stream_closed(pt_stream *stream) {
    end(PT_OWNER(stream, subscription, stream));
}

static const pt_stream_kind kind = {stream_ready, stream_closed};

static subscription *find(const pt_call *call, pt_error *err) {
    const char *name = pt_name_param(call, "view");
    for (pt_stream *stream = NULL; (stream = pt_peer_next_stream(call->peer, stream));)
        if (stream->kind == &kind && PT_OWNER(stream, subscription, stream)->view &&
            strcmp(PT_OWNER(stream, subscription, stream)->view->entry.name, name) == 0)
            return PT_OWNER(stream, subscription, stream);
    pt_error_set(err, PT_E_NOT_FOUND, "this connection has no subscription to the view \"%s\"",
                 name);
    return NULL;
}

static bool read_wishes(subscription *s, pt_call *call, const pt_view_setup *setup, pt_error *err) {
    if (!pt_outputs_read(&s->outputs, call, setup->settings.passes, err) ||
        !pt_check_passes(&setup->settings, s->outputs.wishes.passes, err))
        return false;
    if (s->outputs.wishes.film)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "format: a subscription sends pictures, not films");
    if (s->outputs.how == PT_ATTACH_RAW)
        return pt_fail(err, PT_E_INVALID_PARAMS, "encoding: \"raw\" sends one file, not a stream");
    s->period = 1 / pt_json_number(call->params, "max_fps", 30);
    s->max_width = (uint32_t)pt_json_number(call->params, "max_width", UINT32_MAX);
    s->max_in_flight = (uint32_t)pt_json_number(call->params, "max_in_flight", 0);
    s->adaptive = pt_json_bool(call->params, "adaptive", true);
    for (pt_wish *wish = s->outputs.wishes.items;
         wish < s->outputs.wishes.items + s->outputs.wishes.count; wish++) {
        s->adaptive &= wish->as_bytes;
        wish->denoiser = wish->denoiser == PT_DENOISE_BEST ? PT_DENOISE_BUILTIN : wish->denoiser;
    }
    return true;
}

bool pt_command_frame_subscribe(pt_call *call, pt_error *err) {
    pt_view_setup setup;
    pt_error none;
    subscription *old = find(call, &none),
                 *s = pt_call_view_setup(call, &setup, err) ? pt_alloc(1, sizeof *s, err) : NULL;
    if (!s || !read_wishes(s, call, &setup, err) || !pt_stream_open(&s->stream, &kind, call, err) ||
        !(s->view = pt_call_put_view(call, &setup, err))) {
        if (s)
            pt_stream_close(&s->stream);
        free(s);
        return false;
    }
    s->service = call->service;
    s->pacing = pt_pacing_start();
    s->changed_at = -INFINITY;
    s->density = s->first_density = s->outputs.files->format == PT_FORMAT_JPEG ? 0.5 : 2.5;
    if (old) { /* It is the same link, with the same frames still on their way. */
        s->pacing = old->pacing;
        if (!old->max_in_flight) /* No one was asked to confirm those. */
            s->pacing.confirmed = s->pacing.sent;
        end(old);
    }
    s->watcher = (pt_watcher){view_changed, view_gone};
    pt_view_watch(s->view, &s->watcher);
    uv_timer_init(call->service->timer.loop, &s->timer);
    cJSON *result = cJSON_CreateObject();
    cJSON_AddStringToObject(result, "view", s->view->entry.name);
    pt_add_versions(result, s->view->accumulation->epoch, s->view->accumulation->revision);
    return pt_call_reply(call, result);
}

bool pt_command_frame_ack(pt_call *call, pt_error *err) {
    subscription *s = find(call, err);
    if (!s)
        return false;
    pt_pacing *pacing = &s->pacing;
    double sequence = pt_json_number(call->params, "sequence",
                                     (double)PT_MIN(pacing->confirmed + 1, pacing->sent));
    if (sequence > (double)pacing->sent)
        return pt_fail(err, PT_E_INVALID_PARAMS, "sequence: only %.0f frames have been sent",
                       (double)pacing->sent);
    pt_pacing_confirm(pacing, (uint64_t)sequence, pt_now());
    cJSON *result = cJSON_CreateObject();
    cJSON_AddNumberToObject(result, "in_flight", (double)(pacing->sent - pacing->confirmed));
    consider(s);
    return pt_call_reply(call, result);
}

bool pt_command_frame_unsubscribe(pt_call *call, pt_error *err) {
    subscription *s = find(call, err);
    if (!s)
        return false;
    end(s);
    cJSON *result = cJSON_CreateObject();
    cJSON_AddStringToObject(result, "view", pt_name_param(call, "view"));
    return pt_call_reply(call, result);
}
