/* sweep. A window of variants is under way at once, so that patching, rendering, encoding and
 * sending overlap. The window moves on only as the client reads. */
#include "daemon/commands/handlers.h"

#include "daemon/commands/frame_request.h"
#include "daemon/commands/patch.h"
#include "daemon/commands/stream.h"
#include "daemon/commands/user_data.h"
#include "daemon/scene/json/camera_keyframes.h"
#include "protocol/catalog.h"

#include <stdlib.h>

/* The window holds at most WINDOW variants. It takes no more once they need WINDOW_BYTES of memory,
 * or have WINDOW_BRIEFS times the device's brief_samples still to render. */
enum { WINDOW = 48, WINDOW_BYTES = 512 << 20, WINDOW_BRIEFS = 8 };

typedef struct sweep sweep;

typedef struct {
    sweep *sweep;
    const cJSON *json;
    pt_frame_request *request; /* NULL once the variant has its event. */
    double samples;            /* That the device has yet to render. */
    double bytes;              /* An estimate of the memory that the variant needs. */
    pt_reply event;
} variant;

struct sweep {
    pt_call *call;
    pt_encoder *encoder;
    pt_stream stream;
    uv_idle_t resume;     /* Active while the sweep has given way to the loop's other work. */
    pt_load *patching;    /* While the sweep's own patch is applied. */
    pt_named_scene scene; /* A copy of the registry's, whose `shared` the sweep retains. */
    pt_view_setup setup;
    bool strict;
    cJSON *warnings;   /* That the sweep's own patch brought, or NULL. */
    const cJSON *next; /* The first variant that has not been started. */
    uint32_t count, started, sent, failed;
    double samples, bytes;  /* Summed over the window. */
    variant window[WINDOW]; /* Variant i is at i % WINDOW, for sent <= i < started. */
};

static void free_sweep(uv_handle_t *resume) {
    free(PT_OWNER(resume, sweep, resume));
}

static void destroy(void *work) {
    sweep *s = work;
    if (s->patching)
        pt_load_abandon(s->patching);
    /* Backwards, or each variant would start on the device just before it is abandoned. */
    while (s->started > s->sent) {
        variant *v = &s->window[--s->started % WINDOW];
        if (v->request)
            pt_frame_request_abandon(v->request);
        pt_reply_free(&v->event);
    }
    pt_stream_close(&s->stream);
    pt_scene_release(s->scene.shared);
    pt_release(s->setup.camera_keys.owner);
    cJSON_Delete(s->warnings);
    uv_close((uv_handle_t *)&s->resume, free_sweep);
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

static void set_event(variant *v, const pt_reply *reply, const pt_error *err) {
    v->request = NULL;
    v->event = reply ? *reply : (pt_reply){.result = cJSON_CreateObject()};
    v->sweep->stream.waiting_bytes += v->event.attachment.size;
    leave_device(v);
    pt_user_data_return(pt_json_get(v->json, "user_data") ? v->json : v->sweep->call->params,
                        v->event.result);
    if (!reply) {
        pt_event_add_error(v->event.result, err);
        v->sweep->failed++;
    }
}

static void fill_window(sweep *s);
static void advance(sweep *s);

static void read_back(void *owner) {
    variant *v = owner;
    leave_device(v);
    fill_window(v->sweep);
}

static void finished(void *owner, pt_reply *reply, const pt_error *err) {
    variant *v = owner;
    set_event(v, reply, err);
    advance(v->sweep);
}

/* Adds the members of `from` to `params` without copying them. */
static bool borrow_members(cJSON *params, const cJSON *from) {
    const cJSON *member = NULL;
    cJSON_ArrayForEach (member, from)
        if (!pt_json_borrow(params, member))
            return false;
    return true;
}

/* Reads the output keys of the variant `json`, which may be NULL, laid over the sweep's. */
static bool read_outputs(const sweep *s, const cJSON *json, uint32_t passes, pt_outputs *outputs,
                         pt_error *err) {
    pt_call call = *s->call;
    call.params = cJSON_CreateObject();
    /* A lookup finds the first of two equal keys, so the variant's go first. */
    bool is_merged = call.params && borrow_members(call.params, json) &&
                     borrow_members(call.params, s->call->params);
    bool is_read =
        is_merged ? pt_outputs_read(outputs, &call, passes, err) : pt_no_room_for_document(err);
    cJSON_Delete(call.params);
    if (is_read && outputs->how == PT_ATTACH_RAW)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "encoding: \"raw\" sends one file; a sweep needs \"binary\" or \"base64\"");
    return is_read;
}

static pt_frame_request *start_variant(variant *v, const cJSON *json, pt_error *err) {
    sweep *s = v->sweep;
    pt_view_setup setup = s->setup;
    pt_outputs outputs;
    if (!cJSON_IsObject(json)) {
        pt_error_set(err, PT_E_INVALID_PARAMS, "a variant must be an object");
        return NULL;
    }
    if (!pt_schema_check(pt_catalog_definition("variant"), json, "key", err))
        return NULL;
    if (!pt_view_setup_merge(&setup, json, err) || !pt_user_data_check(json, err))
        return NULL;
    if (!read_outputs(s, json, setup.settings.passes, &outputs, err))
        return NULL;
    pt_frame_patch patch = {.params = json,
                            .strict = pt_json_bool(json, "strict", s->strict),
                            .inherited_warnings = s->warnings};
    pt_rectangle region = pt_settings_region(&setup.settings);
    double pixels = (double)region.width * region.height;
    /* The film and the outputs; and for a patch the worst case, which copies the whole scene. */
    v->bytes = pixels * (48 + 32 * outputs.specs.count) +
               (pt_patch_is_given(json) ? (double)s->scene.shared->scene->memory_bytes : 0);
    v->samples = pixels * (pt_output_specs_need_samples(&outputs.specs) ? setup.settings.spp : 1);
    s->bytes += v->bytes;
    s->samples += v->samples;
    pt_frame_listener listener = {.finished = finished, .read_back = read_back, .owner = v};
    pt_frame_request *request = pt_frame_request_create(s->encoder, &outputs, listener, err);
    if (!request || !pt_frame_request_render(request, s->call, &setup, patch, err))
        return NULL;
    return request;
}

/* One variant is always allowed, however large. So is a second while the first is being encoded or
 * sent, or the device would idle. */
static bool has_room(const sweep *s) {
    double brief = pt_device_describe(s->call->registry->device)->brief_samples;
    uint32_t in_window = s->started - s->sent;
    if (in_window == 0)
        return true;
    return in_window < WINDOW && s->samples < WINDOW_BRIEFS * brief &&
           (s->bytes < WINDOW_BYTES || (in_window == 1 && s->samples <= 0));
}

static void fill_window(sweep *s) {
    for (; s->next && has_room(s); s->next = s->next->next) {
        variant *v = &s->window[s->started++ % WINDOW];
        pt_error err;
        *v = (variant){.sweep = s, .json = s->next};
        v->request = start_variant(v, s->next, &err);
        if (!v->request)
            set_event(v, NULL, &err);
    }
}

static void resume(uv_idle_t *idle) {
    uv_idle_stop(idle);
    advance(PT_OWNER(idle, sweep, resume));
}

/* Sends the events that are finished, in order, and ends the sweep after the last. A variant that
 * is refused is finished at once, so the sweep gives way after each window's worth. */
static void advance(sweep *s) {
    if (s->patching || uv_is_active((uv_handle_t *)&s->resume))
        return;
    uint32_t last = s->sent + WINDOW;
    for (fill_window(s); s->sent < s->started; fill_window(s)) {
        variant *v = &s->window[s->sent % WINDOW];
        if (v->request || !pt_stream_is_ready(&s->stream))
            return;
        if (s->sent == last) {
            uv_idle_start(&s->resume, resume);
            return;
        }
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
    end(PT_OWNER(stream, sweep, stream),
        &(pt_error){.kind = PT_E_CANCELLED, .message = "the client hung up"});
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

static bool start(sweep *s, pt_error *err) {
    static const pt_stream_kind kind = {.ready = ready, .closed = closed, .drops_nothing = true};
    if (!pt_view_setup_merge(&s->setup, s->call->params, err))
        return false;
    /* The camera's keyframes are decoded once, and not for each variant. */
    if (!pt_camera_keys_retain(&s->setup.camera_keys, err))
        return false;
    pt_outputs outputs; /* Only to refuse the sweep's own output keys at once if they are bad. */
    if (!read_outputs(s, NULL, s->setup.settings.passes, &outputs, err))
        return false;
    if (!pt_user_data_check(s->call->params, err) ||
        !pt_stream_open(&s->stream, &kind, s->call, err))
        return false;
    /* The events come before the reply. The first call to `ready` starts the variants. */
    s->stream.answered = true;
    if (!pt_patch_is_given(s->call->params))
        return true;
    pt_load_params load = {.base = s->scene.shared, .finished = patched, .context = s};
    s->patching = pt_patch_start(s->call, s->call->params, load, err);
    return s->patching != NULL;
}

bool pt_command_sweep(pt_encoder *encoder, pt_call *call, pt_error *err) {
    static const pt_job_kind kind = {.abandon = destroy, .describe = describe};
    const pt_named_scene *named = pt_call_scene(call, pt_name_param(call, "scene"), err);
    if (!named)
        return false;
    sweep *s = pt_alloc(1, sizeof *s, err);
    if (!s)
        return false;
    const cJSON *variants = pt_json_get(call->params, "variants");
    *s = (sweep){.call = call,
                 .encoder = encoder,
                 .scene = *named,
                 .setup = {.scene = &s->scene, .settings = pt_settings_default()},
                 .strict = pt_json_bool(call->params, "strict", false),
                 .next = variants->child,
                 .count = (uint32_t)cJSON_GetArraySize(variants)};
    uv_idle_init(encoder->loop, &s->resume);
    pt_scene_retain(s->scene.shared);
    if (!start(s, err)) {
        destroy(s);
        return false;
    }
    return pt_call_becomes_job(call, &kind, s);
}
