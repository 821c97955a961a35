#include "daemon/net/payload.h"

#include "protocol/catalog.h"

#include <math.h>

bool pt_payload_suits_method(const cJSON *request) {
    const cJSON *command =
        pt_json_get(pt_catalog_commands(), pt_json_string(request, "method", ""));
    return pt_json_get(pt_json_get(pt_json_get(command, "params"), "properties"), "bytes") != NULL;
}

static bool is_count(const cJSON *value) {
    return cJSON_IsNumber(value) && value->valuedouble >= 0 && value->valuedouble < 0x1p53 &&
           value->valuedouble == floor(value->valuedouble);
}

/* Adds the bytes that one request announces to *size. */
static bool add_announced(const cJSON *request, uint64_t *size) {
    const cJSON *bytes = pt_json_get(pt_json_get(request, "params"), "bytes");
    if (!bytes) /* A client that forgot "params" sends its bytes all the same. */
        bytes = pt_json_get(request, "bytes");
    if (!bytes || (!is_count(bytes) && !pt_payload_suits_method(request)))
        return false;
    if (!is_count(bytes) || __builtin_add_overflow(*size, (uint64_t)bytes->valuedouble, size))
        *size = PT_PAYLOAD_SIZE_UNKNOWN;
    return true;
}

bool pt_payload_is_announced(const cJSON *message, uint64_t *size) {
    *size = 0;
    if (!cJSON_IsArray(message))
        return add_announced(message, size);
    bool is_announced = false;
    for (const cJSON *request = message->child; request; request = request->next)
        is_announced |= add_announced(request, size);
    return is_announced;
}
