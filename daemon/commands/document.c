/* scene.get. A large document takes a while to copy or print, so the codec pool does that. */
#include "daemon/commands/handlers.h"

#include "daemon/commands/reading.h"

static bool print(pt_reading *reading, pt_error *err) {
    const cJSON *hashes = pt_upload_set_hashes(reading->uploads);
    if (hashes && hashes->child)
        pt_json_add(reading->reply.result, "files", cJSON_Duplicate(hashes, true));
    pt_buffer *text = &reading->reply.attachment;
    if (!pt_document_print(reading->shared->scene->document, false, text, err))
        return false;
    pt_json_escape_controls(text, 0);
    return true;
}

bool pt_command_scene_get(pt_workers *codec_pool, pt_call *call, pt_error *err) {
    const pt_named_scene *named = pt_call_scene(call, pt_name_param(call, "scene"), err);
    if (!named)
        return false;
    pt_reading reading = {.shared = named->shared,
                          .uploads = named->shared->uploads,
                          .reply = {.result = cJSON_CreateObject(), .how = PT_ATTACH_DOCUMENT}};
    cJSON_AddStringToObject(reading.reply.result, "scene", named->entry.name);
    cJSON_AddStringToObject(reading.reply.result, "hash", named->shared->scene->hash);
    return pt_reading_start(codec_pool, call, reading, print, err);
}
