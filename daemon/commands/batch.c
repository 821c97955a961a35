/* batch. Its pictures are resolved straight into one array for each pass, and it has one reply. */
#include "daemon/commands/handlers.h"

#include "daemon/commands/batch_memory.h"
#include "daemon/commands/batch_pictures.h"

#include <stdlib.h>

/* Labels and user data are JSON, which the loop thread copies. */
enum { MAX_TEXT_BYTES = 256 << 20, MAX_WARNINGS = 100 };
/* The doubles that each picture has in the arrays K and extrinsics. */
enum { K_DOUBLES = 9, EXTRINSICS_DOUBLES = 12 };

typedef struct {
    pt_window window;
    pt_poses poses;
    pt_batch_layout layout;
    pt_batch_memory memory;
    pt_buffer cameras;           /* The arrays K and extrinsics. */
    pt_buffer labels, user_data; /* The JSON text of two lists, which are not yet closed. */
    bool has_user_data;
    cJSON *warnings;
    double rays;
} batch;

static void destroy(void *work) {
    batch *b = work;
    pt_window_close(&b->window);
    pt_batch_memory_close(&b->memory);
    cJSON_Delete(b->poses.params);
    cJSON_Delete(b->warnings);
    pt_buffer_free(&b->cameras);
    pt_buffer_free(&b->labels);
    pt_buffer_free(&b->user_data);
}

static void note_camera(pt_window *window, uint32_t index, const pt_camera *camera,
                        const pt_settings *settings) {
    batch *b = (batch *)window;
    pt_rectangle region = pt_settings_region(settings);
    pt_intrinsics k = pt_settings_intrinsics(settings, camera, region.width, region.height);
    const double matrix[K_DOUBLES] = {k.fx, 0, k.cx, 0, k.fy, k.cy, 0, 0, 1};
    double *all = PT_ITEMS(b->cameras, double);
    for (size_t i = 0; i < K_DOUBLES; i++)
        all[(size_t)index * K_DOUBLES + i] = camera->projection == PT_PERSPECTIVE ? matrix[i] : NAN;
    pt_transform t = pt_camera_extrinsics(camera);
    const double rows[EXTRINSICS_DOUBLES] = {t.x.x, t.y.x, t.z.x, t.origin.x,
                                             t.x.y, t.y.y, t.z.y, t.origin.y,
                                             t.x.z, t.y.z, t.z.z, t.origin.z};
    memcpy(all + (size_t)window->count * K_DOUBLES + (size_t)index * EXTRINSICS_DOUBLES, rows,
           sizeof rows);
}

static void note_first_camera(pt_window_entry *entry, const pt_frame *frame) {
    note_camera(entry->window, entry->first, &frame->camera, &frame->settings);
}

static bool start_entry(pt_window_entry *entry, pt_error *err) {
    batch *b = (batch *)entry->window;
    return pt_batch_start_entry(entry, &b->poses, &b->layout, b->memory.destination, note_camera,
                                err);
}

static void append_value(pt_buffer *list, const cJSON *value) {
    pt_buffer_puts(list, list->size ? "," : "[");
    if (value)
        pt_json_print(list, value);
    else
        pt_buffer_puts(list, "null");
}

static void add_new_warnings(cJSON *warnings, const cJSON *more) {
    const cJSON *warning = NULL;
    cJSON_ArrayForEach (warning, more) {
        const cJSON *known = warnings->child;
        while (known && !cJSON_Compare(known, warning, true))
            known = known->next;
        if (!known && cJSON_GetArraySize(warnings) < MAX_WARNINGS)
            pt_json_push(warnings, cJSON_Duplicate(warning, true));
    }
}

static bool collect(pt_window_entry *entry, pt_error *err) {
    batch *b = (batch *)entry->window;
    if (entry->error.kind) {
        *err = entry->error;
        return pt_fail_in(err, "%s[%u]", entry->variant ? "variants" : "poses", entry->first);
    }
    const cJSON *facts = entry->reply.result, *variant = entry->variant;
    b->rays += pt_json_number(facts, "rays", 0);
    add_new_warnings(b->warnings, pt_json_get(facts, "warnings"));
    if (b->layout.outputs.specs.labels.kinds)
        append_value(&b->labels, pt_json_get(facts, "labels"));
    for (uint32_t i = 0; i < entry->count && b->user_data.size <= MAX_TEXT_BYTES; i++) {
        const cJSON *value =
            pt_json_get(pt_window_user_data_source(&b->window, variant), "user_data");
        b->has_user_data |= value != NULL;
        append_value(&b->user_data, value);
        variant = variant ? variant->next : NULL;
    }
    return b->labels.size + b->user_data.size <= MAX_TEXT_BYTES ||
           pt_fail(err, PT_E_LIMIT,
                   "the batch's labels and user_data are more than %d bytes; use a sweep",
                   MAX_TEXT_BYTES);
}

static bool add_list(cJSON *result, const char *key, pt_buffer *list, pt_error *err) {
    pt_buffer_puts(list, "]");
    if (!pt_buffer_check(list, err))
        return false;
    cJSON_AddRawToObject(result, key, list->data);
    return true;
}

/* The reply's bytes: the passes' arrays, unless the client has them already, and the cameras. */
static pt_buffer take_attachment(batch *b) {
    pt_buffer attachment = b->cameras;
    if (b->memory.place != PT_MEMORY_IN_REPLY) {
        b->cameras = (pt_buffer){0};
        return attachment;
    }
    pt_destination *destination = b->memory.destination;
    memcpy(destination->memory + b->layout.bytes, b->cameras.data, b->cameras.size);
    attachment = (pt_buffer){
        .data = destination->memory, .size = destination->bytes, .capacity = destination->bytes};
    destination->memory = NULL;
    return attachment;
}

static bool make_reply(batch *b, pt_reply *reply, pt_error *err) {
    *reply = (pt_reply){.result = pt_batch_layout_describe(&b->layout),
                        .how = PT_ATTACH_BINARY,
                        .attachment = take_attachment(b)};
    cJSON *result = reply->result;
    cJSON_AddStringToObject(result, "hash", b->window.scene.shared->scene->hash);
    cJSON_AddNumberToObject(result, "rays", b->rays);
    if (b->warnings->child)
        pt_json_add(result, "warnings", cJSON_Duplicate(b->warnings, true));
    cJSON_AddNumberToObject(result, "bytes", (double)reply->attachment.size);
    if (b->layout.outputs.specs.labels.kinds && !add_list(result, "labels", &b->labels, err))
        return false;
    return (!b->has_user_data || add_list(result, "user_data", &b->user_data, err)) &&
           pt_json_check(b->warnings, err);
}

static void answer(batch *b, const pt_error *failure) {
    pt_call *call = b->window.call;
    pt_reply reply = {0};
    pt_error err = failure ? *failure : (pt_error){0};
    bool has_reply = !failure && make_reply(b, &reply, &err);
    if (!has_reply)
        pt_reply_free(&reply);
    destroy(b);
    pt_call_finish(call, has_reply ? &reply : NULL, &err);
}

static void end(pt_window *window, const pt_error *err) {
    batch *b = (batch *)window;
    if (!err)
        pt_batch_memory_finish(&b->memory);
    window->is_paused = !err && b->memory.awaited;
    if (!window->is_paused)
        answer(b, err);
}

/* The memory has been opened, or at the end closed. */
static void resume(pt_batch_memory *memory, const pt_error *err) {
    batch *b = PT_OWNER(memory, batch, memory);
    b->window.is_paused = false;
    if (err || b->window.delivered == b->window.count)
        answer(b, err);
    else
        pt_window_advance(&b->window);
}

static bool start(batch *b, pt_encoder *encoder, pt_call *call, pt_error *err) {
    static const pt_window_kind kind = {
        .start = start_entry, .read_back = note_first_camera, .deliver = collect, .end = end};
    pt_window *window = &b->window;
    uint64_t count = 0;
    if (!pt_window_open(window, &kind, encoder, call, err))
        return false;
    if (call->in_batch)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "a JSON-RPC batch cannot hold this method, whose reply is binary");
    if (!pt_poses_open(&b->poses, call, &count, err) ||
        !pt_batch_layout_read(&b->layout, call, &window->setup.settings, count, err))
        return false;
    window->count = b->layout.count;
    b->warnings = cJSON_CreateArray();
    pt_buffer_extend(&b->cameras, count * (K_DOUBLES + EXTRINSICS_DOUBLES) * sizeof(double));
    if (!pt_json_check(b->warnings, err) || !pt_buffer_check(&b->cameras, err))
        return false;
    b->memory.resume = resume;
    if (!pt_batch_memory_open(&b->memory, encoder, call, b->layout.bytes, b->cameras.size, err))
        return false;
    window->is_paused = b->memory.awaited != NULL;
    pt_window_wake(window);
    return true;
}

bool pt_command_batch(pt_encoder *encoder, pt_call *call, pt_error *err) {
    static const pt_job_kind kind = {.abandon = destroy, .describe = pt_window_describe};
    batch *b = pt_alloc(1, sizeof *b, err);
    if (!b)
        return false;
    if (start(b, encoder, call, err))
        return pt_call_becomes_job(call, &kind, b);
    destroy(b);
    return false;
}
