/* The handler of each method in protocol/commands.json. A handler either returns false with an
 * error, having changed nothing, or answers its call, or makes it a job. */
#pragma once

#include "daemon/commands/call.h"

/* The method, its function, whether a draining daemon refuses it, and whether it waits for the
 * views of the last run to be resumed. */
#define PT_HANDLERS(X)                                                                             \
    X("hello", hello, false, false)                                                                \
    X("help", help, false, false)                                                                  \
    X("rpc.discover", rpc_discover, false, false)                                                  \
    X("status", status, false, true)                                                               \
    X("cancel", cancel, false, false)                                                              \
    X("shutdown", shutdown, false, false)                                                          \
    X("asset.has", asset_has, false, false)                                                        \
    X("asset.put", asset_put, true, true)                                                          \
    X("scene.load", scene_load, true, true)                                                        \
    X("scene.edit", scene_edit, true, true)                                                        \
    X("scene.get", scene_get, false, true)                                                         \
    X("scene.unload", scene_unload, false, true)                                                   \
    X("view.set", view_set, true, true)                                                            \
    X("view.get", view_get, false, true)                                                           \
    X("view.delete", view_delete, false, true)                                                     \
    X("camera.set", camera_set, true, true)                                                        \
    X("camera.get", camera_get, false, true)                                                       \
    X("camera.move", camera_move, true, true)                                                      \
    X("frame.get", frame_get, true, true)                                                          \
    X("frame.subscribe", frame_subscribe, true, true)                                              \
    X("frame.ack", frame_ack, false, true)                                                         \
    X("frame.unsubscribe", frame_unsubscribe, false, true)                                         \
    X("pick", pick, true, true)                                                                    \
    X("render", render, true, true)                                                                \
    X("sweep", sweep, true, true)                                                                  \
    X("film.merge", film_merge, true, true)                                                        \
    X("checkpoint.save", checkpoint_save, false, true)                                             \
    X("checkpoint.load", checkpoint_load, true, true)                                              \
    X("checkpoint.list", checkpoint_list, false, true)                                             \
    X("checkpoint.delete", checkpoint_delete, false, true)

#define PT_DECLARE_HANDLER(method, name, starts_work, waits)                                       \
    bool pt_command_##name(pt_call *call, pt_error *err);
PT_HANDLERS(PT_DECLARE_HANDLER)
#undef PT_DECLARE_HANDLER

typedef struct {
    const char *method;
    bool (*run)(pt_call *call, pt_error *err);
    bool starts_work, waits;
} pt_handler;

const pt_handler *pt_find_handler(const char *method);

/* The parameter `scene` or `view`. */
static inline const char *pt_name_param(const pt_call *call, const char *key) {
    return pt_json_string(call->params, key, "default");
}

/* The scene of this name, if it is as `if_hash` says. */
pt_named_scene *pt_call_scene(const pt_call *call, const char *name, pt_error *err);
/* The setup that the call's view has, or would start with, on the scene that the call names. */
bool pt_call_view_setup(const pt_call *call, pt_view_setup *setup, pt_error *err);
pt_view *pt_call_put_view(const pt_call *call, const pt_view_setup *setup, pt_error *err);
/* The call's view, for a method that only reads it. */
pt_view *pt_call_view(const pt_call *call, pt_error *err);

/* The parameter `files`. It leaves *set NULL if there is none. */
bool pt_files_param(pt_uploads *uploads, const cJSON *params, pt_upload_set **set, pt_error *err);

static inline bool pt_call_files(const pt_call *call, pt_upload_set **set, pt_error *err) {
    return pt_files_param(call->service->uploads, call->params, set, err);
}

/* Takes the settings and the `camera` that `params` has. */
void pt_setup_merge(pt_view_setup *setup, const cJSON *params);
void pt_apply_ttl(const pt_call *call, pt_entry *entry);
void pt_add_versions(cJSON *json, uint64_t epoch, uint64_t revision);
/* Adds spp, target_spp, samples_per_second and seconds_left. */
void pt_add_progress(cJSON *json, const pt_accumulation *accumulation);
