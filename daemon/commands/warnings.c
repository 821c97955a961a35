#include "daemon/commands/warnings.h"

#include "daemon/commands/ignored.h"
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

/* Any request that gets the warning can also decline it, but for the two that describe the daemon.
 */
static bool reports_device(const char *method) {
    const cJSON *params = pt_json_get(pt_json_get(pt_catalog_commands(), method), "params");
    return pt_json_get(pt_json_get(params, "properties"), "if_device") ||
           strcmp(method, "hello") == 0 || strcmp(method, "status") == 0;
}

void pt_call_add_warnings(const pt_call *call, cJSON *result) {
    /* `hello` needs no token, and a stranger must not learn the state of the machine's driver. */
    const char *warning = call->authenticated ? fallback_warning(call) : NULL;
    if (warning && reports_device(call->method))
        add_warning(result, warning);
    pt_find_ignored_parameters(call->method, call->params, result, add_warning);
}
