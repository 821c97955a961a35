/* Subscribes to a view's frames, draws each, and turns keys into camera moves. */
#include "watch.h"

#include "blocks.h"
#include "call.h"
#include "params.h"
#include "screen.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const double ORBIT_DEGREES = 5, ZOOM_FACTOR = 0.9;

typedef struct {
    photon_client *client;
    cJSON *params;
    double max_width; /* The user's own limit. */
    uint32_t columns, rows;
    cJSON *frame; /* The newest frame event, whose PNG is decoded in `picture`. */
    ctl_picture picture;
    bool is_new, leaving;
    enum { PLAIN, AFTER_ESCAPE, IN_SEQUENCE } key_state;
    photon_error error; /* Has a kind once anything has failed. */
} watch;

static bool fail(watch *w, const char *kind, const char *message) {
    if (!w->error.kind[0]) {
        snprintf(w->error.kind, sizeof w->error.kind, "%s", kind);
        snprintf(w->error.message, sizeof w->error.message, "%s", message);
    }
    return false;
}

static bool fail_locally(watch *w, const pt_error *err) {
    return fail(w, pt_error_word(err->kind), err->message);
}

static void on_frame(void *context, const char *method, const photon_message *event) {
    watch *w = context;
    if (strcmp(method, "frame") != 0)
        return;
    cJSON_Delete(w->frame);
    w->frame = ctl_result(event);
    const cJSON *refusal = pt_json_get(w->frame, "error");
    pt_error err;
    size_t size = 0;
    const void *png = photon_message_bytes(event, &size);
    if (refusal)
        fail(w, pt_json_string(pt_json_get(refusal, "data"), "kind", "internal"),
             pt_json_string(refusal, "message", ""));
    else if (ctl_picture_read_png(&w->picture, png, size, &err))
        w->is_new = true;
    else
        fail_locally(w, &err);
}

/* Sends a request, and frees `params`. `result` may be NULL. */
static bool call(watch *w, const char *method, pt_buffer *params, cJSON **result) {
    pt_error err;
    photon_error error;
    photon_message *reply = NULL;
    if (!pt_buffer_check(params, &err))
        fail_locally(w, &err);
    else if (!(reply = photon_call(w->client, method, params->data, &error)))
        fail(w, error.kind, error.message);
    else if (result)
        *result = ctl_result(reply);
    ctl_print_warnings(reply);
    photon_message_free(reply);
    pt_buffer_free(params);
    return !w->error.kind[0];
}

/* The start of a request's parameters: the view's name, with no closing brace yet. */
static pt_buffer begin_view_params(const watch *w) {
    pt_buffer text = {0};
    pt_buffer_puts(&text, "{\"view\":");
    pt_json_print_string(&text, pt_json_string(w->params, "view", "default"));
    return text;
}

static bool subscribe(watch *w) {
    pt_error err;
    ctl_screen_size(&w->columns, &w->rows);
    if (!ctl_set(w->params, "max_width", cJSON_CreateNumber(fmin(w->columns, w->max_width)), &err))
        return fail_locally(w, &err);
    pt_buffer text = {0};
    pt_json_print(&text, w->params);
    return call(w, "frame.subscribe", &text, NULL);
}

static bool acknowledge(watch *w) {
    pt_buffer text = begin_view_params(w);
    pt_buffer_printf(&text, ",\"sequence\":%.0f}", pt_json_number(w->frame, "sequence", 1));
    w->is_new = false;
    return call(w, "frame.ack", &text, NULL);
}

static bool receive(watch *w, double seconds) {
    photon_error error;
    if (photon_wait_event(w->client, seconds, &error))
        return !w->error.kind[0];
    return strcmp(error.kind, "timeout") != 0 && fail(w, error.kind, error.message);
}

/* Writes the text to standard output, and frees it. */
static bool show(watch *w, pt_buffer *text) {
    pt_error err;
    bool good = pt_buffer_check(text, &err) &&
                ((fputs(pt_buffer_text(text), stdout) >= 0 && fflush(stdout) == 0) ||
                 pt_fail(&err, PT_E_IO, "cannot write to standard output: %m"));
    pt_buffer_free(text);
    return good || fail_locally(w, &err);
}

static void describe(pt_buffer *line, const cJSON *frame) {
    double seconds_left = pt_json_number(frame, "seconds_left", -1);
    if (frame)
        pt_buffer_printf(line, "%.0f/%.0f spp  ", pt_json_number(frame, "spp", 0),
                         pt_json_number(frame, "target_spp", 0));
    if (pt_json_bool(frame, "done", false))
        pt_buffer_puts(line, "done  ");
    else if (seconds_left >= 0)
        pt_buffer_printf(line, "%.0f s left  ", ceil(seconds_left));
    pt_buffer_puts(line, "(arrows orbit, + - zoom, q leaves)");
}

static bool draw(watch *w) {
    pt_buffer text = {0}, status = {0};
    pt_buffer_puts(&text, "\033[H");
    ctl_picture_draw(&text, &w->picture, w->columns, w->rows - 1, "\033[K\n");
    describe(&status, w->frame);
    pt_buffer_printf(&text, "\033[J%.*s", (int)w->columns, pt_buffer_text(&status));
    pt_buffer_free(&status);
    return show(w, &text);
}

static double distance_to_target(watch *w) {
    cJSON *camera = NULL;
    double from[3] = {0}, to[3] = {0};
    pt_buffer text = begin_view_params(w);
    pt_buffer_puts(&text, "}");
    call(w, "camera.get", &text, &camera);
    pt_json_doubles(pt_json_get(camera, "position"), from, 3);
    pt_json_doubles(pt_json_get(camera, "target"), to, 3);
    cJSON_Delete(camera);
    return hypot(hypot(to[0] - from[0], to[1] - from[1]), to[2] - from[2]);
}

/* Keys that came together make one move, so that a held key builds up no backlog. */
static void handle_keys(watch *w, const pt_buffer *keys) {
    int right = 0, up = 0, closer = 0;
    for (size_t i = 0; i < keys->size; i++) {
        char key = keys->data[i];
        if (key == '\033') {
            w->key_state = AFTER_ESCAPE;
        } else if (w->key_state == AFTER_ESCAPE && (key == '[' || key == 'O')) {
            w->key_state = IN_SEQUENCE;
        } else if (w->key_state == IN_SEQUENCE) {
            right += (key == 'C') - (key == 'D');
            up += (key == 'A') - (key == 'B');
            w->key_state = key >= '@' ? PLAIN : IN_SEQUENCE;
        } else {
            closer += (key == '+' || key == '=') - (key == '-');
            w->leaving |= key == 'q';
            w->key_state = PLAIN;
        }
    }
    if (!right && !up && !closer)
        return;
    pt_buffer text = begin_view_params(w);
    if (right || up)
        pt_buffer_printf(&text, ",\"orbit\":[%g,%g]", ORBIT_DEGREES * right, ORBIT_DEGREES * up);
    if (closer)
        pt_buffer_printf(&text, ",\"dolly\":%.9g",
                         distance_to_target(w) * (1 - pow(ZOOM_FACTOR, closer)));
    pt_buffer_puts(&text, "}");
    call(w, "camera.move", &text, NULL);
}

static void show_live(watch *w) {
    ctl_screen_enter();
    bool stale = true;
    while (!w->leaving && !w->error.kind[0]) {
        if ((w->is_new || stale) && draw(w) && w->is_new)
            acknowledge(w);
        bool busy = receive(w, 0) || w->is_new || w->error.kind[0];
        pt_buffer keys = {0};
        stale = ctl_screen_wait(photon_descriptor(w->client), busy, &keys);
        if (stale && !w->error.kind[0])
            subscribe(w);
        if (!w->error.kind[0])
            handle_keys(w, &keys);
        pt_buffer_free(&keys);
    }
    ctl_screen_leave();
}

static void show_finished(watch *w) {
    while (!pt_json_bool(w->frame, "done", false))
        if (!(w->is_new ? acknowledge(w) : receive(w, -1)))
            return;
    pt_buffer text = {0};
    ctl_picture_draw(&text, &w->picture, w->columns, w->rows, "\n");
    show(w, &text);
}

static bool prepare(const ctl_options *options, cJSON *params, pt_error *err) {
    if (options->output || options->device || options->assets[0] || options->upload)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "-o, --device, --assets and --upload are not for watch");
    if (pt_json_get(params, "format") || pt_json_get(params, "encoding") ||
        pt_json_get(params, "outputs"))
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "watch chooses format, encoding and outputs itself");
    const cJSON *width = pt_json_get(params, "max_width");
    if (width && !cJSON_IsNumber(width))
        return pt_fail(err, PT_E_INVALID_PARAMS, "max_width: it must be an integer");
    if (!ctl_set(params, "encoding", cJSON_CreateString("binary"), err))
        return false;
    if (!pt_json_get(params, "max_fps") && !ctl_set(params, "max_fps", cJSON_CreateNumber(15), err))
        return false;
    return pt_json_get(params, "max_in_flight") ||
           ctl_set(params, "max_in_flight", cJSON_CreateNumber(2), err);
}

ctl_exit ctl_run_watch(const ctl_options *options) {
    pt_error err;
    watch w = {.params = ctl_params_parse(options->words + 1, ctl_method_schema("frame.subscribe"),
                                          NULL, 0, &err)};
    w.max_width = pt_json_number(w.params, "max_width", INFINITY);
    if (!w.params || !prepare(options, w.params, &err))
        fail_locally(&w, &err);
    else if ((w.client = ctl_connect(options, &w.error)))
        photon_set_event_callback(w.client, on_frame, &w);
    if (w.client && subscribe(&w))
        (isatty(STDOUT_FILENO) ? show_live : show_finished)(&w);
    photon_close(w.client);
    cJSON_Delete(w.params);
    cJSON_Delete(w.frame);
    free(w.picture.rgba);
    return w.error.kind[0] ? ctl_report_remote(&w.error) : CTL_EXIT_OK;
}
