#include "daemon/commands/window.h"

#include "daemon/commands/params.h"
#include "daemon/commands/patch.h"
#include "daemon/commands/user_data.h"
#include "daemon/scene/json/camera_keyframes.h"
#include "protocol/catalog.h"

#include <stdlib.h>

/* The window takes no more once it has MAX_VARIANTS, or they need MAX_BYTES of memory, or have
 * MAX_BRIEFS times the device's brief_samples still to render. */
enum { MAX_VARIANTS = 1024, MAX_BYTES = 512 << 20, MAX_BRIEFS = 8 };

static void free_owner(uv_handle_t *resume) {
    free(PT_OWNER(resume, pt_window, resume));
}

void pt_window_close(pt_window *w) {
    if (w->patching)
        pt_load_abandon(w->patching);
    /* Backwards, or each entry would start on the device just before it is abandoned. */
    while (w->tail > w->head) {
        pt_window_entry *entry = &w->entries[--w->tail % PT_WINDOW_ENTRIES];
        if (entry->request)
            pt_frame_request_abandon(entry->request);
        pt_reply_free(&entry->reply);
    }
    pt_release(w->setup.camera_keys.owner);
    pt_scene_release(w->scene.shared);
    cJSON_Delete(w->warnings);
    uv_close((uv_handle_t *)&w->resume, free_owner);
}

static void leave_device(pt_window_entry *entry) {
    entry->window->samples -= entry->samples;
    entry->samples = 0;
}

static void finish(pt_window_entry *entry, const pt_reply *reply, const pt_error *err) {
    entry->request = NULL;
    if (reply)
        entry->reply = *reply;
    else
        entry->error = *err;
    leave_device(entry);
    if (entry->window->kind->finished)
        entry->window->kind->finished(entry);
}

/* One entry is always allowed, however large. So is a second while the first is being encoded or
 * sent, or the device would idle. */
static bool has_room(const pt_window *w) {
    double brief = pt_device_describe(w->call->registry->device)->brief_samples;
    uint32_t entries = w->tail - w->head;
    if (entries == 0)
        return true;
    return entries < PT_WINDOW_ENTRIES && w->started - w->delivered < MAX_VARIANTS &&
           w->samples < MAX_BRIEFS * brief &&
           (w->bytes < MAX_BYTES || (entries == 1 && w->samples <= 0));
}

static void fill(pt_window *w) {
    while (w->started < w->count && has_room(w)) {
        pt_window_entry *entry = &w->entries[w->tail++ % PT_WINDOW_ENTRIES];
        pt_error err;
        *entry =
            (pt_window_entry){.window = w, .first = w->started, .count = 1, .variant = w->next};
        if (!w->kind->start(entry, &err))
            finish(entry, NULL, &err);
        w->started += entry->count;
        for (uint32_t i = 0; w->next && i < entry->count; i++)
            w->next = w->next->next;
    }
}

static void read_back(void *owner, const pt_frame *frame) {
    pt_window_entry *entry = owner;
    if (entry->window->kind->read_back)
        entry->window->kind->read_back(entry, frame);
    leave_device(entry);
    fill(entry->window);
}

static void finished(void *owner, pt_reply *reply, const pt_error *err) {
    pt_window_entry *entry = owner;
    finish(entry, reply, err);
    pt_window_advance(entry->window);
}

bool pt_variant_merge(pt_view_setup *setup, const cJSON *variant, const char *definition,
                      pt_error *err) {
    if (!cJSON_IsObject(variant))
        return pt_fail(err, PT_E_INVALID_PARAMS, "a variant must be an object");
    return pt_schema_check(pt_catalog_definition(definition), variant, "key", err) &&
           pt_view_setup_merge(setup, variant, err) && pt_user_data_check(variant, err);
}

const cJSON *pt_window_user_data_source(const pt_window *w, const cJSON *variant) {
    return pt_json_get(variant, "user_data") ? variant : w->call->params;
}

static bool is_strict(const pt_window *w, const cJSON *variant) {
    return pt_json_bool(variant, "strict", pt_json_bool(w->call->params, "strict", false));
}

bool pt_window_render(pt_window_entry *entry, const pt_view_setup *setup, const pt_outputs *outputs,
                      pt_buffer *pictures, pt_error *err) {
    pt_window *w = entry->window;
    pt_rectangle region = pt_settings_region(&setup->settings);
    double pixels = (double)region.width * region.height * entry->count;
    /* The film and the outputs; and for a patch the worst case, which copies the whole scene. */
    entry->bytes =
        pixels * (48 + 32 * outputs->specs.count) +
        (pt_patch_is_given(entry->variant) ? (double)w->scene.shared->scene->memory_bytes : 0);
    entry->samples =
        pixels * (pt_output_specs_need_samples(&outputs->specs) ? setup->settings.spp : 1);
    w->bytes += entry->bytes;
    w->samples += entry->samples;
    pt_frame_listener listener = {.finished = finished, .read_back = read_back, .owner = entry};
    entry->request = pt_frame_request_create(w->encoder, outputs, listener, err);
    if (!entry->request)
        return false;
    if (pictures)
        pt_frame_request_share_film(entry->request, pictures);
    pt_frame_patch patch = {.params = entry->variant,
                            .strict = is_strict(w, entry->variant),
                            .inherited_warnings = w->warnings};
    return pt_frame_request_render(entry->request, w->call, setup, patch, err);
}

static void resume(uv_idle_t *idle) {
    uv_idle_stop(idle);
    pt_window_advance(PT_OWNER(idle, pt_window, resume));
}

void pt_window_wake(pt_window *w) {
    uv_idle_start(&w->resume, resume);
}

/* An entry that is refused is finished at once, so this gives way after each window's worth. */
void pt_window_advance(pt_window *w) {
    if (w->patching || w->is_paused || uv_is_active((uv_handle_t *)&w->resume))
        return;
    uint32_t last = w->head + PT_WINDOW_ENTRIES;
    for (fill(w); w->head < w->tail; fill(w)) {
        pt_window_entry *entry = &w->entries[w->head % PT_WINDOW_ENTRIES];
        if (entry->request || (w->kind->can_deliver && !w->kind->can_deliver(w)))
            return;
        if (w->head == last) {
            pt_window_wake(w);
            return;
        }
        pt_error err;
        if (!w->kind->deliver(entry, &err)) {
            w->kind->end(w, &err);
            return;
        }
        pt_reply_free(&entry->reply);
        w->head++;
        w->delivered += entry->count;
        w->bytes -= entry->bytes;
    }
    w->kind->end(w, NULL);
}

static void patched(void *context, pt_shared_scene *base, pt_shared_scene *scene,
                    const cJSON *warnings, const pt_error *load_error) {
    pt_window *w = context;
    pt_error err = *load_error;
    w->patching = NULL;
    if (scene)
        w->warnings = pt_patch_warnings(base, warnings, NULL, &err);
    if (!scene || !w->warnings ||
        (is_strict(w, NULL) && !pt_check_no_warnings(w->warnings, &err))) {
        w->kind->end(w, &err);
        return;
    }
    w->scene.shared = pt_scene_retain(scene);
    pt_scene_release(base);
    pt_window_advance(w);
}

void pt_window_describe(const void *window, cJSON *progress) {
    const pt_window *w = window;
    cJSON_AddStringToObject(progress, "stage",
                            w->patching ? pt_load_stage(w->patching) : "rendering");
    cJSON_AddNumberToObject(progress, "done", w->delivered);
    cJSON_AddNumberToObject(progress, "count", w->count);
}

bool pt_window_open(pt_window *w, const pt_window_kind *kind, pt_encoder *encoder, pt_call *call,
                    pt_error *err) {
    const cJSON *variants = pt_json_get(call->params, "variants");
    w->kind = kind;
    w->call = call;
    w->encoder = encoder;
    w->setup = (pt_view_setup){.scene = &w->scene, .settings = pt_settings_default()};
    w->next = variants ? variants->child : NULL;
    w->count = (uint32_t)cJSON_GetArraySize(variants);
    uv_idle_init(encoder->loop, &w->resume);
    const pt_named_scene *named = pt_call_scene(call, pt_name_param(call, "scene"), err);
    if (!named)
        return false;
    w->scene = *named;
    pt_scene_retain(w->scene.shared);
    if (!pt_view_setup_merge(&w->setup, call->params, err) ||
        !pt_user_data_check(call->params, err))
        return false;
    /* The camera's keyframes are decoded once, and not for each variant. */
    if (!pt_camera_keys_retain(&w->setup.camera_keys, err))
        return false;
    if (!pt_patch_is_given(call->params))
        return true;
    pt_load_params load = {.base = w->scene.shared, .finished = patched, .context = w};
    w->patching = pt_patch_start(call, call->params, load, err);
    return w->patching != NULL;
}
