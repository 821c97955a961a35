/* sweep. Each variant's frame is an event, and the window moves on only as the client reads. */
#include "daemon/commands/handlers.h"

#include "daemon/commands/stream.h"
#include "daemon/commands/user_data.h"
#include "daemon/commands/window.h"

typedef struct {
    pt_window window;
    pt_stream stream;
    uint32_t failed;
} sweep;

static void destroy(void *work) {
    sweep *s = work;
    pt_stream_close(&s->stream);
    pt_window_close(&s->window);
}

static void end(pt_window *window, const pt_error *err) {
    sweep *s = (sweep *)window;
    pt_call *call = window->call;
    cJSON *result = err ? NULL : cJSON_CreateObject();
    cJSON_AddNumberToObject(result, "count", window->count);
    cJSON_AddNumberToObject(result, "failed", s->failed);
    destroy(s);
    if (err)
        pt_call_finish(call, NULL, err);
    else
        pt_call_reply(call, result);
}

/* Adds the members of `from` to `params` without copying them. */
static bool borrow_members(cJSON *params, const cJSON *from) {
    const cJSON *member = NULL;
    cJSON_ArrayForEach (member, from)
        if (!pt_json_borrow(params, member))
            return false;
    return true;
}

/* Reads the output keys of `variant`, which may be NULL, laid over the sweep's. */
static bool read_outputs(const pt_window *window, const cJSON *variant, const pt_settings *settings,
                         pt_outputs *outputs, pt_error *err) {
    pt_call call = *window->call;
    call.params = cJSON_CreateObject();
    /* A lookup finds the first of two equal keys, so the variant's go first. */
    bool is_merged = call.params && borrow_members(call.params, variant) &&
                     borrow_members(call.params, window->call->params);
    bool is_read =
        is_merged ? pt_outputs_read(outputs, &call, settings, err) : pt_no_room_for_document(err);
    cJSON_Delete(call.params);
    if (is_read && outputs->how == PT_ATTACH_RAW)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "encoding: \"raw\" sends one file; a sweep needs \"binary\" or \"base64\"");
    return is_read;
}

static bool start_variant(pt_window_entry *entry, pt_error *err) {
    pt_view_setup setup = entry->window->setup;
    pt_outputs outputs;
    return pt_variant_merge(&setup, entry->variant, "variant", err) &&
           read_outputs(entry->window, entry->variant, &setup.settings, &outputs, err) &&
           pt_window_render(entry, &setup, &outputs, NULL, err);
}

static void count_waiting_bytes(pt_window_entry *entry) {
    ((sweep *)entry->window)->stream.waiting_bytes += entry->reply.attachment.size;
}

static bool can_send(const pt_window *window) {
    return pt_stream_is_ready(&((const sweep *)window)->stream);
}

static bool send_frame(pt_window_entry *entry, pt_error *err) {
    sweep *s = (sweep *)entry->window;
    pt_reply *event = &entry->reply;
    if (entry->error.kind) {
        event->result = cJSON_CreateObject();
        pt_event_add_error(event->result, &entry->error);
        s->failed++;
    }
    pt_user_data_return(pt_window_user_data_source(entry->window, entry->variant), event->result);
    cJSON_AddNumberToObject(event->result, "index", entry->first);
    if (!pt_json_check(event->result, err))
        return false;
    s->stream.waiting_bytes -= event->attachment.size;
    pt_stream_send(&s->stream, "frame", event);
    return true;
}

static void ready(pt_stream *stream) {
    pt_window_advance(&PT_OWNER(stream, sweep, stream)->window);
}

static void closed(pt_stream *stream) {
    end(&PT_OWNER(stream, sweep, stream)->window,
        &(pt_error){.kind = PT_E_CANCELLED, .message = "the client hung up"});
}

static bool start(sweep *s, pt_encoder *encoder, pt_call *call, pt_error *err) {
    static const pt_window_kind window_kind = {.start = start_variant,
                                               .finished = count_waiting_bytes,
                                               .can_deliver = can_send,
                                               .deliver = send_frame,
                                               .end = end};
    static const pt_stream_kind stream_kind = {
        .ready = ready, .closed = closed, .drops_nothing = true};
    if (!pt_window_open(&s->window, &window_kind, encoder, call, err))
        return false;
    pt_outputs outputs; /* Only to refuse the sweep's own output keys at once if they are bad. */
    if (!read_outputs(&s->window, NULL, &s->window.setup.settings, &outputs, err) ||
        !pt_stream_open(&s->stream, &stream_kind, call, err))
        return false;
    /* The events come before the reply. The first call to `ready` starts the variants. */
    s->stream.answered = true;
    return true;
}

bool pt_command_sweep(pt_encoder *encoder, pt_call *call, pt_error *err) {
    static const pt_job_kind kind = {.abandon = destroy, .describe = pt_window_describe};
    sweep *s = pt_alloc(1, sizeof *s, err);
    if (!s)
        return false;
    if (start(s, encoder, call, err))
        return pt_call_becomes_job(call, &kind, s);
    destroy(s);
    return false;
}
