/* sweep. A window of variants is under way at once, so that patching, rendering, encoding and
 * sending overlap. It moves on only as the client reads. */
#include "daemon/commands/handlers.h"

#include "daemon/commands/frame_request.h"
#include "daemon/commands/patch.h"
#include "protocol/catalog.h"

#include <stdlib.h>

/* The window holds at most this many variants, and takes no more once it has these bytes, or this
 * many times the device's brief_samples still to render. */
enum { WINDOW = 48, WINDOW_BYTES = 512 << 20, WINDOW_BRIEFS = 8 };

typedef struct sweep sweep;

typedef struct {
    sweep *sweep;
    pt_take *take; /* NULL once it has its event. */
    double samples, bytes;
    pt_reply event;
} variant;

struct sweep {
    pt_call *call;
    pt_stream stream;
    pt_load *patching;
    pt_named_scene scene; /* Its own, with a hold. */
    pt_view_setup setup;
    bool strict;
    cJSON *warnings; /* That the sweep's own patch brought, or NULL. */
    const cJSON *next;
    uint32_t count, started, sent, failed;
    double samples, bytes; /* Of the window. */
    variant window[WINDOW];
};

static void destroy(void *work) {
    sweep *s = work;
    if (s->patching)
        pt_load_abandon(s->patching);
    /* The last first, or each would start on the device just before it is given up. */
    while (s->started > s->sent) {
        variant *v = &s->window[--s->started % WINDOW];
        if (v->take)
            pt_take_abandon(v->take);
        pt_reply_free(&v->event);
    }
    pt_stream_close(&s->stream);
    pt_scene_release(s->scene.shared);
    cJSON_Delete(s->warnings);
    free(s);
}

static void end(sweep *s, const pt_error *err) {
    pt_call *call = s->call;
    cJSON *result = err ? NULL : cJSON_CreateObject();
    cJSON_AddNumberToObject(result, "count", s->count);
    cJSON_AddNumberToObject(result, "failed", s->failed);
    destroy(s);
    if (err)
        pt_call_finish(call, NULL, err);
    else
        pt_call_reply(call, result);
}

static void leave_device(variant *v) {
    v->sweep->samples -= v->samples;
    v->samples = 0;
}

static void settle(variant *v, const pt_reply *reply, const pt_error *err) {
    v->take = NULL;
    v->event = reply ? *reply : (pt_reply){.result = cJSON_CreateObject()};
    v->sweep->stream.waiting_bytes += v->event.attachment.size;
    leave_device(v);
    if (!reply) {
        pt_add_error(v->event.result, err);
        v->sweep->failed++;
    }
}

static void fill_window(sweep *s);
static void advance(sweep *s);

static void developed(void *owner) {
    variant *v = owner;
    leave_device(v);
    fill_window(v->sweep);
}

static void finished(void *owner, pt_reply *reply, const pt_error *err) {
    variant *v = owner;
    settle(v, reply, err);
    advance(v->sweep);
}

static bool read_outputs(const sweep *s, const cJSON *json, uint32_t passes, pt_outputs *outputs,
                         pt_error *err) {
    pt_call call = *s->call;
    call.params = cJSON_CreateObject();
    bool good = call.params != NULL;
    /* A lookup finds the first of two equal keys. */
    for (int base = 0; base < 2; base++)
        for (cJSON *key = (base ? s->call->params : json)->child; good && key; key = key->next)
            good = pt_json_borrow(call.params, key);
    good = (good || pt_no_room_for_document(err)) && pt_outputs_read(outputs, &call, passes, err);
    cJSON_Delete(call.params);
    return good &&
           (outputs->how != PT_ATTACH_RAW ||
            pt_fail(err, PT_E_INVALID_PARAMS,
                    "encoding: \"raw\" sends one file; a sweep needs \"binary\" or \"base64\""));
}

static pt_take *start_variant(variant *v, const cJSON *json, pt_error *err) {
    sweep *s = v->sweep;
    pt_view_setup setup = s->setup;
    pt_outputs outputs;
    if (!cJSON_IsObject(json)) {
        pt_error_set(err, PT_E_INVALID_PARAMS, "a variant must be an object");
        return NULL;
    }
    if (!pt_schema_check(pt_catalog_definition("variant"), json, "key", err))
        return NULL;
    pt_setup_merge(&setup, json);
    if (!read_outputs(s, json, setup.settings.passes, &outputs, err))
        return NULL;
    pt_frame_patch patch = {.params = json,
                            .strict = pt_json_bool(json, "strict", s->strict),
                            .inherited_warnings = s->warnings};
    pt_rectangle region = pt_settings_region(&setup.settings);
    double pixels = (double)region.width * region.height;
    /* Roughly. A patch may change all of the scene, or next to nothing. */
    v->bytes = pixels * (48 + 32 * outputs.wishes.count) +
               (pt_patch_is_given(json) ? (double)s->scene.shared->scene->memory_bytes : 0);
    v->samples = pixels * setup.settings.spp;
    s->bytes += v->bytes;
    s->samples += v->samples;
    return pt_take_render(s->call->service, &setup, patch, &outputs,
                          (pt_take_listener){finished, developed, v}, err);
}

static bool has_room(const sweep *s) {
    double brief = pt_device_describe(s->call->service->registry.device)->brief_samples;
    uint32_t held = s->started - s->sent;
    return !held || (held < WINDOW && s->samples < WINDOW_BRIEFS * brief &&
                     (s->bytes < WINDOW_BYTES || (held == 1 && s->samples <= 0)));
}

static void fill_window(sweep *s) {
    for (; s->next && has_room(s); s->next = s->next->next) {
        variant *v = &s->window[s->started++ % WINDOW];
        pt_error err;
        *v = (variant){s};
        if (!(v->take = start_variant(v, s->next, &err)))
            settle(v, NULL, &err);
    }
}

static void advance(sweep *s) {
    if (s->patching)
        return;
    for (fill_window(s); s->sent < s->started; fill_window(s)) {
        variant *v = &s->window[s->sent % WINDOW];
        if (v->take || !pt_stream_is_ready(&s->stream))
            return;
        pt_error err;
        cJSON_AddNumberToObject(v->event.result, "index", s->sent);
        if (!pt_json_check(v->event.result, &err)) {
            end(s, &err);
            return;
        }
        s->sent++;
        s->bytes -= v->bytes;
        s->stream.waiting_bytes -= v->event.attachment.size;
        pt_stream_send(&s->stream, "frame", &v->event);
    }
    end(s, NULL);
}

static void ready(pt_stream *stream) {
    advance(PT_OWNER(stream, sweep, stream));
}

static void closed(pt_stream *stream) {
    end(PT_OWNER(stream, sweep, stream), &(pt_error){PT_E_CANCELLED, "the client hung up"});
}

static void patched(void *context, pt_shared_scene *base, pt_shared_scene *scene,
                    const cJSON *warnings, const pt_error *load_error) {
    sweep *s = context;
    pt_error err = *load_error;
    s->patching = NULL;
    if (scene)
        s->warnings = pt_patch_warnings(base, warnings, NULL, &err);
    if (!scene || !s->warnings || (s->strict && !pt_check_no_warnings(s->warnings, &err))) {
        end(s, &err);
        return;
    }
    s->scene.shared = pt_scene_retain(scene);
    pt_scene_release(base);
    advance(s);
}

static void describe(const void *work, cJSON *progress) {
    const sweep *s = work;
    cJSON_AddStringToObject(progress, "stage",
                            s->patching ? pt_load_stage(s->patching) : "rendering");
    cJSON_AddNumberToObject(progress, "done", s->sent);
    cJSON_AddNumberToObject(progress, "count", s->count);
}

bool pt_command_sweep(pt_call *call, pt_error *err) {
    static const pt_stream_kind stream_kind = {ready, closed, true};
    static const pt_job_kind job_kind = {.abandon = destroy, .describe = describe};
    const pt_named_scene *named = pt_call_scene(call, pt_name_param(call, "scene"), err);
    sweep *s = named ? pt_alloc(1, sizeof *s, err) : NULL;
    if (!s)
        return false;
    const cJSON *variants = pt_json_get(call->params, "variants");
    *s = (sweep){.call = call,
                 .scene = *named,
                 .setup = {&s->scene, pt_default_settings()},
                 .strict = pt_json_bool(call->params, "strict", false),
                 .next = variants->child,
                 .count = (uint32_t)cJSON_GetArraySize(variants)};
    pt_setup_merge(&s->setup, call->params);
    pt_load_params order = {
        .base = pt_scene_retain(named->shared), .finished = patched, .context = s};
    pt_outputs outputs;
    if (!read_outputs(s, &(cJSON){.type = cJSON_Object}, s->setup.settings.passes, &outputs, err) ||
        !pt_stream_open(&s->stream, &stream_kind, call, err) ||
        (pt_patch_is_given(call->params) &&
         !(s->patching = pt_patch_start(call->service, call->params, order, err)))) {
        destroy(s);
        return false;
    }
    s->stream.answered = true; /* Being ready starts it. */
    return pt_call_becomes_job(call, &job_kind, s);
}
