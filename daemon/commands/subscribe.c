/* frame.subscribe, frame.ack and frame.unsubscribe.
 *
 * A subscription makes one frame at a time, and only when its connection can take one. So nothing
 * queues for a slow reader, and what it gets next is the newest. */
#include "daemon/commands/handlers.h"

#include "base/clock.h"
#include "daemon/commands/outputs.h"
#include "daemon/commands/pacing.h"
#include "daemon/commands/stream.h"

#include <stdlib.h>

/* A finished picture that would block a slow link waits until the view has been still this long. */
static const double STILL_SECONDS = 1;
enum { MIN_WIDTH = 64 };

/* The last frame that was sent, or the state of the view for which an error was. */
typedef struct {
    uint64_t epoch, revision;
    uint32_t spp; /* 0 for a draft, and SPP_FAILED for an error. */
    bool done, reduced;
} shown_frame;

static const uint32_t SPP_FAILED = UINT32_MAX;

typedef struct {
    pt_stream stream;
    pt_watcher watcher;
    pt_encoder *encoder;
    pt_account *account;
    pt_view *view; /* NULL once the subscription has ended. */
    uv_timer_t timer;
    pt_outputs outputs;
    double period; /* The least time between frames. */
    uint32_t max_width, max_in_flight;
    bool adaptive;

    pt_pacing pacing;
    double next_start, changed_at;
    double draft_rate; /* Samples a second, as the last draft measured. */
    /* The time to resolve one pixel. On a CPU, denoising it costs more than a sample. */
    double resolve_seconds;
    /* Encoded bytes for each pixel, in the last frame and in the last first frame of an epoch. A
     * first frame is noisy, and so takes far more. */
    double density, first_density;
    shown_frame shown;

    /* The frame that is being made: */
    enum { IDLE, READING_BACK, ENCODING } stage;
    uint64_t epoch, revision; /* The view's, when the frame was begun. */
    pt_readback readback;
    pt_encoding encoding;
    bool is_draft;
    uint32_t width, full_width; /* Of this frame, and of a frame that is not reduced. */
    uint32_t target_spp;
    double seconds_left;
} subscription;

static void schedule_frame(subscription *s);

static void free_subscription(uv_handle_t *timer) {
    free(PT_OWNER(timer, subscription, timer));
}

static void abandon_readback(subscription *s) {
    if (s->stage == READING_BACK) {
        s->stage = IDLE;
        pt_readback_abandon(&s->readback);
    }
}

static void leave_view(subscription *s) {
    if (s->view)
        pt_view_unwatch(s->view, &s->watcher);
    s->view = NULL;
    abandon_readback(s);
    if (s->stage == ENCODING)
        pt_encoding_cancel(&s->encoding);
    uv_timer_stop(&s->timer);
}

/* A subscription whose frame is being encoded is freed when that ends. */
static void end(subscription *s) {
    leave_view(s);
    pt_stream_close(&s->stream);
    if (s->stage == IDLE)
        uv_close((uv_handle_t *)&s->timer, free_subscription);
}

static void send_error(subscription *s, const pt_error *err) {
    pt_reply event = {.result = cJSON_CreateObject()};
    cJSON_AddStringToObject(event.result, "view", s->view->entry.name);
    pt_event_add_error(event.result, err);
    pt_stream_send(&s->stream, "frame", &event);
}

/* A failure is reported once, and the next change to the view is tried afresh. */
static void report_failure(subscription *s, const pt_error *err) {
    s->shown.epoch = s->epoch;
    s->shown.revision = s->revision;
    s->shown.spp = SPP_FAILED;
    send_error(s, err);
}

static void send_frame(subscription *s) {
    const pt_frame *frame = &s->encoding.frame;
    pt_rectangle size = pt_frame_size(frame);
    cJSON *json = s->encoding.reply.result;
    s->density = (double)s->encoding.reply.attachment.size / size.width / size.height;
    if (s->pacing.sent && frame->epoch != s->shown.epoch)
        s->first_density = s->density;
    s->shown = (shown_frame){.epoch = frame->epoch,
                             .revision = frame->revision,
                             .spp = s->is_draft ? 0 : frame->spp,
                             .done = frame->done,
                             .reduced = size.width < s->full_width};
    pt_pacing_sent(&s->pacing, s->encoding.reply.attachment.size, pt_now());
    cJSON_AddStringToObject(json, "view", s->view->entry.name);
    cJSON_AddNumberToObject(json, "sequence", (double)s->pacing.sent);
    cJSON_AddBoolToObject(json, "reduced", s->shown.reduced);
    cJSON_AddNumberToObject(json, "target_spp", s->target_spp);
    pt_json_add(json, "seconds_left",
                s->seconds_left < 0 ? cJSON_CreateNull() : cJSON_CreateNumber(s->seconds_left));
    pt_stream_send(&s->stream, "frame", &s->encoding.reply);
}

static void encoded(pt_encoding *encoding) {
    subscription *s = PT_OWNER(encoding, subscription, encoding);
    if (s->view && encoding->error.kind)
        report_failure(s, &encoding->error);
    else if (s->view)
        send_frame(s);
    else if (!encoding->error.kind)
        pt_reply_free(&s->encoding.reply);
    s->stage = IDLE;
    if (s->view)
        schedule_frame(s);
    else if (!s->stream.peer)
        uv_close((uv_handle_t *)&s->timer, free_subscription);
}

static bool is_still(const subscription *s) {
    return pt_now() - s->changed_at >= STILL_SECONDS;
}

/* The widest frame that fits the link's budget of bytes. */
static uint32_t affordable_width(const subscription *s, pt_rectangle size) {
    if (!s->adaptive || !s->max_in_flight)
        return s->full_width;
    double density = s->epoch == s->shown.epoch ? s->density : fmax(s->density, s->first_density);
    double width = sqrt(s->pacing.budget / fmax(density, 1e-3) * size.width / size.height);
    return (uint32_t)fmin(fmax(width, MIN_WIDTH), s->full_width);
}

static void read_back(pt_readback *readback, const pt_frame *frame, const pt_error *err) {
    subscription *s = PT_OWNER(readback, subscription, readback);
    s->stage = IDLE;
    if (!frame) {
        report_failure(s, err);
        schedule_frame(s); /* The view may have changed since. */
        return;
    }
    pt_rectangle size = pt_frame_size(frame);
    s->resolve_seconds = frame->resolve_seconds / size.width / size.height;
    if (s->is_draft)
        s->draft_rate = (double)size.width * size.height / fmax(frame->seconds, 1e-6);
    else
        s->full_width = PT_MIN(size.width, s->max_width);
    s->width =
        frame->done && !s->is_draft && is_still(s) ? s->full_width : affordable_width(s, size);
    s->encoding = (pt_encoding){.encoder = s->encoder,
                                .outputs = &s->outputs,
                                .readback = readback,
                                .max_width = s->width,
                                .frame = *frame,
                                .done = encoded};
    /* Only the last frame says `done`, and a full-size frame will follow a reduced one. */
    s->encoding.frame.done &= !s->is_draft && s->width == s->full_width;
    s->target_spp = s->view->setup.settings.spp;
    s->seconds_left = pt_accumulation_seconds_left(s->view->accumulation);
    s->stage = ENCODING;
    pt_encoding_start(&s->encoding);
}

/* A draft is one sample of a smaller picture. It stands in for the view's first sample if that
 * would take longer than a frame's period. Returns NULL if no draft is needed. */
static pt_accumulation *make_draft(subscription *s, const pt_accumulation *a) {
    pt_settings small = a->settings;
    double rate = a->samples_per_second > 0 ? a->samples_per_second : s->draft_rate;
    /* The share of the view's pixels that can be sampled and resolved within the period. */
    double share = rate / (1 + rate * s->resolve_seconds) * fmax(s->period, 1.0 / 30) /
                   ((double)small.width * small.height);
    if (!s->adaptive || !s->pacing.sent || a->spp || small.region.width || small.overscan ||
        !(share > 0 && share < 1) || small.width <= MIN_WIDTH)
        return NULL;
    small.width = (uint32_t)fmax(small.width * sqrt(share / 2), MIN_WIDTH);
    small.height =
        (uint32_t)fmax(round((double)a->settings.height * small.width / a->settings.width), 1);
    small.spp = 1;
    pt_error unused;
    pt_accumulation *draft =
        pt_accumulation_create(a->scheduler, a->scene, &a->shot, &small, &unused);
    if (draft) {
        draft->provenance = a->provenance;
        pt_retain(draft->provenance.camera_keys.owner);
        draft->epoch = a->epoch;
        draft->revision = a->revision;
        s->full_width = PT_MIN(a->settings.width, s->max_width);
    }
    return draft;
}

/* The samples that make the next frame worth sending: an eighth more, or a quarter second's if that
 * is fewer. */
static uint32_t next_spp(const subscription *s, const pt_accumulation *a) {
    double soon = 0.25 * a->samples_per_second / fmax(a->active_pixels, 1);
    return s->shown.spp + (uint32_t)fmax(fmin(s->shown.spp / 8.0, soon), 1);
}

static void wake(uv_timer_t *timer) {
    schedule_frame(PT_OWNER(timer, subscription, timer));
}

/* Starts the next frame if the connection can take one and the view has something new to show, or
 * sets the timer for when that frame is due. */
static void schedule_frame(subscription *s) {
    if (s->stage != IDLE || !pt_stream_is_ready(&s->stream) ||
        (s->max_in_flight && s->pacing.sent - s->pacing.confirmed >= s->max_in_flight))
        return;
    pt_accumulation *a = s->view->accumulation;
    bool changed = a->epoch != s->shown.epoch || a->revision != s->shown.revision;
    if (!changed && (s->shown.done || s->shown.spp == SPP_FAILED))
        return;
    s->epoch = a->epoch;
    s->revision = a->revision;
    if (a->error.kind) {
        report_failure(s, &a->error);
        return;
    }
    double now = pt_now(), start = s->next_start;
    /* All that is left is the finished picture at full size, which would block the link. */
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
    s->readback = (pt_readback){.least_spp = changed ? 0 : next_spp(s, a),
                                .specs = &s->outputs.specs,
                                .account = s->account,
                                .finished = read_back};
    s->stage = READING_BACK;
    pt_readback_start(&s->readback, draft ? draft : a);
}

static void view_changed(pt_watcher *watcher) {
    subscription *s = PT_OWNER(watcher, subscription, watcher);
    s->changed_at = pt_now();
    /* A wait for more samples of the old picture is dropped. The first frame of an earlier change
     * still goes out, or a moving camera would get none. */
    if (s->stage == READING_BACK && s->readback.least_spp) {
        abandon_readback(s);
        s->next_start -= s->period;
    }
    schedule_frame(s);
}

static void view_gone(pt_watcher *watcher, const pt_error *reason) {
    subscription *s = PT_OWNER(watcher, subscription, watcher);
    send_error(s, reason);
    /* If the event is queued behind a batch's reply, the stream ends when it is ready again. */
    if (s->stream.queued.size)
        leave_view(s);
    else
        end(s);
}

static void stream_ready(pt_stream *stream) {
    subscription *s = PT_OWNER(stream, subscription, stream);
    if (s->view)
        schedule_frame(s);
    else
        end(s);
}

static void stream_closed(pt_stream *stream) {
    end(PT_OWNER(stream, subscription, stream));
}

static const pt_stream_kind kind = {.ready = stream_ready, .closed = stream_closed};

static subscription *find(const pt_call *call, pt_error *err) {
    const char *name = pt_name_param(call, "view");
    for (pt_stream *stream = pt_peer_next_stream(call->peer, NULL); stream;
         stream = pt_peer_next_stream(call->peer, stream)) {
        subscription *s = stream->kind == &kind ? PT_OWNER(stream, subscription, stream) : NULL;
        if (s && s->view && strcmp(s->view->entry.name, name) == 0)
            return s;
    }
    pt_error_set(err, PT_E_NOT_FOUND, "this connection has no subscription to the view \"%s\"",
                 name);
    return NULL;
}

static bool read_params(subscription *s, pt_call *call, const pt_view_setup *setup, pt_error *err) {
    if (!pt_outputs_read(&s->outputs, call, &setup->settings, err))
        return false;
    if (!pt_settings_check_passes(&setup->settings, &s->outputs.specs, err))
        return false;
    if (s->outputs.specs.film)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "format: a subscription sends pictures, not films");
    if (s->outputs.how == PT_ATTACH_RAW)
        return pt_fail(err, PT_E_INVALID_PARAMS, "encoding: \"raw\" sends one file, not a stream");
    bool has_labels = s->outputs.specs.labels.kinds != 0;
    if (has_labels && pt_json_get(call->params, "max_width"))
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "max_width: `labels` are in the view's own pixels, and cannot be scaled");
    s->period = 1 / pt_json_number(call->params, "max_fps", 30);
    s->max_width = (uint32_t)pt_json_number(call->params, "max_width", UINT32_MAX);
    s->max_in_flight = (uint32_t)pt_json_number(call->params, "max_in_flight", 0);
    s->adaptive = pt_json_bool(call->params, "adaptive", true) && !has_labels;
    for (uint32_t i = 0; i < s->outputs.specs.count; i++) {
        pt_output_spec *spec = &s->outputs.specs.items[i];
        s->adaptive &= spec->as_bytes; /* Only PNG and JPEG frames are ever reduced. */
        if (spec->denoiser == PT_DENOISE_BEST)
            spec->denoiser = PT_DENOISE_BUILTIN;
    }
    return true;
}

/* The view comes last, so that a refused request leaves it unchanged. */
static bool open_stream_and_view(subscription *s, pt_call *call, const pt_view_setup *setup,
                                 pt_error *err) {
    if (!pt_stream_open(&s->stream, &kind, call, err))
        return false;
    s->view = pt_call_put_view(call, setup, err);
    if (!s->view)
        pt_stream_close(&s->stream);
    return s->view != NULL;
}

bool pt_command_frame_subscribe(pt_encoder *encoder, pt_call *call, pt_error *err) {
    pt_error unused;
    subscription *old = find(call, &unused);
    pt_view_setup setup;
    if (!pt_call_view_setup(call, &setup, err))
        return false;
    subscription *s = pt_alloc(1, sizeof *s, err);
    if (!s)
        return false;
    if (!read_params(s, call, &setup, err) || !open_stream_and_view(s, call, &setup, err)) {
        free(s);
        return false;
    }
    s->encoder = encoder;
    s->account = call->account;
    s->pacing = pt_pacing_start();
    s->changed_at = -INFINITY;
    s->density = s->first_density = s->outputs.files->format == PT_FORMAT_JPEG ? 0.5 : 2.5;
    if (old) { /* The link is the same, and the old subscription's frames are still on it. */
        s->pacing = old->pacing;
        if (!old->max_in_flight) /* The client was not asked to confirm them. */
            s->pacing.confirmed = s->pacing.sent;
        end(old);
    }
    s->watcher = (pt_watcher){.changed = view_changed, .gone = view_gone};
    pt_view_watch(s->view, &s->watcher);
    uv_timer_init(encoder->loop, &s->timer);
    cJSON *result = cJSON_CreateObject();
    cJSON_AddStringToObject(result, "view", s->view->entry.name);
    pt_result_add_versions(result, s->view->accumulation->epoch, s->view->accumulation->revision);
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
    schedule_frame(s);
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
