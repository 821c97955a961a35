#include "daemon/commands/user_data.h"

enum { MAX_USER_DATA_BYTES = 1 << 16 };

bool pt_user_data_check(const cJSON *params, pt_error *err) {
    const cJSON *value = pt_json_get(params, "user_data");
    if (!value)
        return true;
    pt_buffer text = {0};
    pt_json_print(&text, value);
    bool fits = pt_buffer_check(&text, err);
    if (fits && text.size > MAX_USER_DATA_BYTES)
        fits = pt_fail(err, PT_E_LIMIT, "user_data: it has %zu bytes of JSON, and may have %d",
                       text.size, MAX_USER_DATA_BYTES);
    pt_buffer_free(&text);
    return fits;
}

void pt_user_data_return(const cJSON *params, cJSON *result) {
    const cJSON *value = pt_json_get(params, "user_data");
    pt_error err;
    if (value && (pt_user_data_check(params, &err) || err.kind != PT_E_LIMIT))
        pt_json_add(result, "user_data", cJSON_Duplicate(value, true));
}
