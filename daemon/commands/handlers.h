/* The handler of each method in protocol/commands.json. A handler either returns false with an
 * error, having changed nothing, or answers its call, or makes it a job. */
#pragma once

#include "daemon/commands/call.h"

/* The method, its function, and whether a draining daemon refuses it. */
#define PT_HANDLERS(X)                                                                             \
    X("hello", hello, false)                                                                       \
    X("help", help, false)                                                                         \
    X("rpc.discover", rpc_discover, false)                                                         \
    X("status", status, false)                                                                     \
    X("cancel", cancel, false)                                                                     \
    X("shutdown", shutdown, false)                                                                 \
    X("asset.has", asset_has, false)                                                               \
    X("asset.put", asset_put, true)                                                                \
    X("scene.load", scene_load, true)                                                              \
    X("scene.edit", scene_edit, true)                                                              \
    X("scene.get", scene_get, false)                                                               \
    X("scene.unload", scene_unload, false)                                                         \
    X("view.set", view_set, true)                                                                  \
    X("view.get", view_get, false)                                                                 \
    X("view.delete", view_delete, false)                                                           \
    X("camera.set", camera_set, true)                                                              \
    X("camera.get", camera_get, false)                                                             \
    X("camera.move", camera_move, true)                                                            \
    X("frame.get", frame_get, true)                                                                \
    X("frame.subscribe", frame_subscribe, true)                                                    \
    X("frame.ack", frame_ack, false)                                                               \
    X("frame.unsubscribe", frame_unsubscribe, false)                                               \
    X("pick", pick, true)                                                                          \
    X("render", render, true)

#define PT_DECLARE_HANDLER(method, name, starts_work)                                              \
    bool pt_command_##name(pt_call *call, pt_error *err);
PT_HANDLERS(PT_DECLARE_HANDLER)
#undef PT_DECLARE_HANDLER

typedef struct {
    const char *method;
    bool (*run)(pt_call *call, pt_error *err);
    bool starts_work;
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

void pt_apply_ttl(const pt_call *call, pt_entry *entry);
void pt_add_versions(cJSON *json, uint64_t epoch, uint64_t revision);
/* Adds spp, target_spp, samples_per_second and seconds_left. */
void pt_add_progress(cJSON *json, const pt_accumulation *accumulation);
