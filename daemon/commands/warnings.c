#include "daemon/commands/warnings.h"

#include "protocol/catalog.h"

#include <string.h>

/* NULL unless "auto" has passed over a card. A request that asks for the CPU needs no warning. */
static const char *fallback_warning(const pt_call *call) {
    const char *warning = pt_device_describe(call->registry->device)->fallback_warning;
    return warning[0] && !pt_json_is(call->params, "if_device", "cpu") ? warning : NULL;
}

bool pt_call_check_device(const pt_call *call, pt_error *err) {
    const char *backend = pt_device_describe(call->registry->device)->backend;
    const char *wanted = pt_json_string(call->params, "if_device", backend);
    const char *warning = fallback_warning(call);
    if (strcmp(wanted, backend) != 0)
        return pt_fail(err, PT_E_CONFLICT, "if_device: the daemon is %s%s",
                       warning ? "" : "rendering on ", warning ? warning : backend);
    if (warning && pt_json_bool(call->params, "strict", false))
        return pt_fail(err, PT_E_DEVICE, "strict: %s", warning);
    return true;
}

static void add_warning(cJSON *result, const char *text) {
    cJSON *warnings = pt_json_get(result, "warnings");
    pt_json_push(warnings ? warnings : cJSON_AddArrayToObject(result, "warnings"),
                 cJSON_CreateString(text));
}

static bool has_warnings(const char *method) {
    const cJSON *result = pt_json_get(pt_json_get(pt_catalog_commands(), method), "result");
    return pt_json_get(pt_json_get(result, "properties"), "warnings") != NULL;
}

void pt_call_add_warnings(const pt_call *call, cJSON *result) {
    /* `hello` needs no token, and a stranger must not learn the state of the machine's driver. */
    const char *warning = call->authenticated ? fallback_warning(call) : NULL;
    if (warning && has_warnings(call->method))
        add_warning(result, warning);
}
