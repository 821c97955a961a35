#include "daemon/net/envelope.h"

#include "base/memory.h"

#include <string.h>

static bool has_valid_id(const cJSON *request) {
    const cJSON *id = pt_json_get(request, "id");
    return !id || cJSON_IsString(id) || cJSON_IsNumber(id) || cJSON_IsNull(id);
}

static bool is_envelope_key(const char *key) {
    static const char *const keys[] = {"id", "jsonrpc", "method", "params"};
    for (size_t i = 0; i < PT_COUNT(keys); i++)
        if (strcmp(key, keys[i]) == 0)
            return true;
    return false;
}

bool pt_envelope_check(const cJSON *request, pt_error *err) {
    if (!cJSON_IsObject(request))
        return pt_fail(err, PT_E_INVALID_REQUEST,
                       "a request must be an object such as {\"method\":\"help\"}");
    if (!pt_json_string(request, "method", NULL))
        return pt_fail(err, PT_E_INVALID_REQUEST,
                       "a request needs a \"method\" that is a string; try {\"method\":\"help\"}");
    if (pt_json_get(request, "jsonrpc") && !pt_json_is(request, "jsonrpc", "2.0"))
        return pt_fail(err, PT_E_INVALID_REQUEST, "jsonrpc: it must be \"2.0\", or left out");
    if (!has_valid_id(request))
        return pt_fail(err, PT_E_INVALID_REQUEST, "id: it must be a string, a number or null");
    for (const cJSON *member = request->child; member; member = member->next)
        if (!is_envelope_key(member->string))
            return pt_fail(
                err, PT_E_INVALID_PARAMS,
                "unknown key \"%.100s\" beside \"method\"; parameters go inside \"params\"",
                member->string);
    /* Stock JSON-RPC clients send [] or null for no parameters. */
    const cJSON *params = pt_json_get(request, "params");
    bool is_empty = !params || cJSON_IsNull(params) || (cJSON_IsArray(params) && !params->child);
    if (!is_empty && !cJSON_IsObject(params))
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "params: it must be an object, with the parameters by name");
    return true;
}

bool pt_envelope_is_jsonrpc(const cJSON *request) {
    return pt_json_get(request, "jsonrpc") || !pt_json_get(request, "method");
}

bool pt_envelope_is_notification(const cJSON *request) {
    return pt_json_is(request, "jsonrpc", "2.0") && pt_json_string(request, "method", NULL) &&
           !pt_json_get(request, "id");
}

/* A reply may go straight to a terminal, as it does with netcat. */
static void print_escaped(pt_buffer *out, const cJSON *value) {
    size_t start = out->size;
    pt_json_print(out, value);
    pt_json_escape_controls(out, start);
}

static void print_up_to_id(pt_buffer *out, const cJSON *request) {
    pt_buffer_puts(out,
                   pt_envelope_is_jsonrpc(request) ? "{\"jsonrpc\":\"2.0\",\"id\":" : "{\"id\":");
    print_escaped(out, has_valid_id(request) ? pt_json_get(request, "id") : NULL);
}

static void print_unclosed(pt_buffer *out, const cJSON *object) {
    print_escaped(out, object);
    pt_buffer_truncate(out, out->size - 1);
}

void pt_envelope_print_error(pt_buffer *out, const cJSON *request, const pt_error *err) {
    print_up_to_id(out, request);
    pt_buffer_printf(out, ",\"error\":{\"code\":%d,\"message\":", pt_error_code(err->kind));
    size_t start = out->size;
    pt_json_print_string(out, err->message);
    pt_json_escape_controls(out, start);
    pt_buffer_printf(out, ",\"data\":{\"kind\":\"%s\",\"retryable\":%s}}}",
                     pt_error_word(err->kind), pt_error_retryable(err->kind) ? "true" : "false");
}

void pt_envelope_begin_reply(pt_buffer *out, const cJSON *request, const cJSON *result) {
    print_up_to_id(out, request);
    pt_buffer_puts(out, ",\"result\":");
    print_unclosed(out, result);
}

void pt_envelope_begin_event(pt_buffer *out, const char *method, const cJSON *params,
                             const cJSON *id, bool is_jsonrpc) {
    pt_buffer_printf(
        out, "{%s\"method\":\"%s\",\"params\":", is_jsonrpc ? "\"jsonrpc\":\"2.0\"," : "", method);
    print_unclosed(out, params);
    pt_buffer_puts(out, params && params->child ? ",\"id\":" : "\"id\":");
    print_escaped(out, id);
}
