#include "daemon/commands/reply.h"

void pt_reply_free(pt_reply *reply) {
    cJSON_Delete(reply->result);
    pt_buffer_free(&reply->attachment);
    reply->result = NULL;
}

void pt_event_add_error(cJSON *params, const pt_error *err) {
    cJSON *error = cJSON_AddObjectToObject(params, "error");
    cJSON_AddNumberToObject(error, "code", pt_error_code(err->kind));
    cJSON_AddStringToObject(error, "message", err->message);
    cJSON *data = cJSON_AddObjectToObject(error, "data");
    cJSON_AddStringToObject(data, "kind", pt_error_word(err->kind));
    cJSON_AddBoolToObject(data, "retryable", pt_error_retryable(err->kind));
}
