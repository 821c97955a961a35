/* From the query string of /frame.png to a request for frame.get. */
#include "daemon/net/web.h"

#include "protocol/catalog.h"

/* Reads a value as JSON, where commas make an array, or failing that as a string. Returns NULL if
 * there is no memory. */
static cJSON *parse_value(const char *text) {
    pt_error err = {0};
    pt_buffer wrapped = {0};
    pt_buffer_printf(&wrapped, "[%s]", text);
    cJSON *array =
        pt_buffer_check(&wrapped, &err) ? pt_json_parse(wrapped.data, wrapped.size, &err) : NULL;
    pt_buffer_free(&wrapped);
    if (err.kind == PT_E_OUT_OF_MEMORY || cJSON_GetArraySize(array) > 1)
        return array;
    cJSON *only = cJSON_DetachItemFromArray(array, 0);
    cJSON_Delete(array);
    return only ? only : cJSON_CreateString(text);
}

/* `text` is NULL for a key that stands alone. */
static cJSON *typed_value(const cJSON *schema, const char *text) {
    if (!text)
        return cJSON_CreateTrue();
    if (pt_json_is(schema, "type", "boolean") && (strcmp(text, "0") == 0 || strcmp(text, "1") == 0))
        return cJSON_CreateBool(*text == '1');
    return pt_json_is(schema, "type", "string") ? cJSON_CreateString(text) : parse_value(text);
}

static bool add_parameter(cJSON *params, char *pair, pt_error *err) {
    const cJSON *schema = pt_json_get(pt_json_get(pt_catalog_commands(), "frame.get"), "params");
    const char *key = strsep(&pair, "=");
    if (strcmp(key, "token") == 0)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "token: a URL ends up in logs; use the header Authorization: Bearer TOKEN");
    if (strcmp(key, "format") == 0 || strcmp(key, "encoding") == 0)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "%s: the response is the file itself, in the format of the extension", key);
    cJSON *value = typed_value(pt_json_get(pt_json_get(schema, "properties"), key), pair);
    if (!pt_json_set(params, key, value))
        return pt_fail(err, PT_E_OUT_OF_MEMORY, "out of host memory for the query");
    return true;
}

static bool add_parameters(cJSON *params, struct lws *wsi, pt_error *err) {
    char pair[PT_MAX_HEADER_BYTES];
    if (lws_hdr_total_length(wsi, WSI_TOKEN_HTTP_URI_ARGS) <= 0)
        return true;
    for (int i = 0; lws_hdr_copy_fragment(wsi, pair, sizeof pair, WSI_TOKEN_HTTP_URI_ARGS, i) >= 0;
         i++)
        if (pair[0] && !add_parameter(params, pair, err))
            return false;
    return true;
}

bool pt_query_to_request(struct lws *wsi, const char *format, pt_buffer *request, pt_error *err) {
    cJSON *params = cJSON_CreateObject();
    cJSON_AddStringToObject(params, "format", format);
    cJSON_AddStringToObject(params, "encoding", "raw");
    bool is_valid = add_parameters(params, wsi, err);
    pt_buffer_puts(request, "{\"method\":\"frame.get\",\"params\":");
    pt_json_print(request, params);
    pt_buffer_puts(request, "}");
    cJSON_Delete(params);
    return is_valid && pt_buffer_check(request, err);
}
