/* The handler of each method in protocol/commands.json. A handler either returns false with an
 * error, having changed nothing, or answers its call, or makes the call a job. */
#pragma once

#include "daemon/commands/params.h"
#include "daemon/commands/result.h"
#include "daemon/commands/service.h"

/* The method; its function, after pt_command_; whether it starts work, so that a draining daemon
 * refuses it; and whether it is deferred until the views of the last run have been resumed. */
#define PT_HANDLERS(X)                                                                             \
    X("help", help, false, false)                                                                  \
    X("rpc.discover", rpc_discover, false, false)                                                  \
    X("cancel", cancel, false, false)                                                              \
    X("asset.has", asset_has, false, false)                                                        \
    X("asset.resolve", asset_resolve, true, true)                                                  \
    X("scene.load", scene_load, true, true)                                                        \
    X("scene.edit", scene_edit, true, true)                                                        \
    X("scene.unload", scene_unload, false, true)                                                   \
    X("view.set", view_set, true, true)                                                            \
    X("view.get", view_get, false, true)                                                           \
    X("view.delete", view_delete, false, true)                                                     \
    X("camera.set", camera_set, true, true)                                                        \
    X("camera.get", camera_get, false, true)                                                       \
    X("camera.move", camera_move, true, true)                                                      \
    X("frame.ack", frame_ack, false, true)                                                         \
    X("frame.unsubscribe", frame_unsubscribe, false, true)                                         \
    X("batch.layout", batch_layout, false, false)                                                  \
    X("pick", pick, true, true)

/* Handlers that need more than the registry and the uploads of their call. The last two columns are
 * the type of their first argument, and the part of the service that dispatch passes as that. */
#define PT_HANDLERS_WITH_PART(X)                                                                   \
    X("hello", hello, false, false, pt_service, service)                                           \
    X("status", status, false, true, pt_service, service)                                          \
    X("shutdown", shutdown, false, false, pt_service, service)                                     \
    X("asset.put", asset_put, true, true, pt_workers, service->codec_pool)                         \
    X("asset.get", asset_get, true, false, pt_workers, service->codec_pool)                        \
    X("scene.textures", scene_textures, true, true, pt_workers, service->codec_pool)               \
    X("scene.get", scene_get, false, true, pt_workers, service->codec_pool)                        \
    X("frame.get", frame_get, true, true, pt_encoder, &service->encoder)                           \
    X("frame.subscribe", frame_subscribe, true, true, pt_encoder, &service->encoder)               \
    X("render", render, true, true, pt_encoder, &service->encoder)                                 \
    X("sweep", sweep, true, true, pt_encoder, &service->encoder)                                   \
    X("batch", batch, true, true, pt_encoder, &service->encoder)                                   \
    X("film.merge", film_merge, true, true, pt_encoder, &service->encoder)                         \
    X("checkpoint.save", checkpoint_save, false, true, pt_checkpoint_manager,                      \
      &service->checkpoints)                                                                       \
    X("checkpoint.load", checkpoint_load, true, true, pt_checkpoint_manager,                       \
      &service->checkpoints)                                                                       \
    X("checkpoint.list", checkpoint_list, false, true, pt_checkpoint_manager,                      \
      &service->checkpoints)                                                                       \
    X("checkpoint.delete", checkpoint_delete, false, true, pt_checkpoint_manager,                  \
      &service->checkpoints)

#define PT_DECLARE_HANDLER(method, name, starts_work, is_deferred)                                 \
    bool pt_command_##name(pt_call *call, pt_error *err);
#define PT_DECLARE_HANDLER_WITH_PART(method, name, starts_work, is_deferred, type, part)           \
    bool pt_command_##name(__typeof__(type) *, pt_call *call, pt_error *err);
PT_HANDLERS(PT_DECLARE_HANDLER)
PT_HANDLERS_WITH_PART(PT_DECLARE_HANDLER_WITH_PART)
#undef PT_DECLARE_HANDLER
#undef PT_DECLARE_HANDLER_WITH_PART
