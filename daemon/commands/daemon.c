/* hello, help, rpc.discover, cancel and shutdown: the methods about the daemon itself. */
#include "daemon/commands/handlers.h"

#include "daemon/commands/jobs.h"
#include "gpu/oidn/oidn.h"
#include "protocol/catalog.h"

bool pt_command_hello(pt_service *service, pt_call *call, pt_error *err) {
    (void)err;
    const pt_device_info *device = pt_device_describe(call->registry->device);
    cJSON *result = cJSON_CreateObject();
    cJSON_AddStringToObject(result, "version", PT_VERSION);
    cJSON_AddNumberToObject(result, "protocol", PT_PROTOCOL_VERSION);
    cJSON_AddStringToObject(result, "device", device->backend);
    cJSON_AddStringToObject(result, "device_name", device->name);
    if (device->uuid[0] && call->authenticated)
        cJSON_AddStringToObject(result, "device_uuid", device->uuid);
    pt_json_add(result, "denoisers",
                cJSON_CreateStringArray((const char *const[]){"builtin", "oidn"},
                                        pt_oidn_is_installed(NULL) ? 2 : 1));
    if (pt_oidn_is_installed(NULL))
        cJSON_AddStringToObject(result, "oidn_device", pt_oidn_backend());
    cJSON_AddBoolToObject(result, "authenticated", call->authenticated);
    pt_json_add(result, "limits", cJSON_Duplicate(service->limits, true));
    return pt_call_reply(call, result);
}

/* Leaves *command NULL if the call names no method. */
static bool find_asked_method(const pt_call *call, const cJSON **command, pt_error *err) {
    const char *method = pt_json_string(call->params, "method", NULL);
    *command = method ? pt_catalog_command(method, err) : NULL;
    return !method || *command;
}

bool pt_command_help(pt_call *call, pt_error *err) {
    const cJSON *command = NULL;
    if (!find_asked_method(call, &command, err))
        return false;
    pt_buffer text = {0};
    if (command)
        pt_catalog_print_help(&text, command);
    else
        pt_catalog_print_overview(&text);
    cJSON *result = text.failed ? NULL : cJSON_CreateObject();
    cJSON_AddStringToObject(result, "text", pt_buffer_text(&text));
    pt_buffer_free(&text);
    return pt_call_reply(call, result);
}

bool pt_command_rpc_discover(pt_call *call, pt_error *err) {
    const cJSON *command = NULL;
    if (!find_asked_method(call, &command, err))
        return false;
    return pt_call_reply(call, pt_catalog_openrpc(command));
}

bool pt_command_cancel(pt_call *call, pt_error *err) {
    const char *name = pt_json_string(call->params, "job", "");
    pt_call *job = pt_jobs_find(call->jobs, name);
    if (!job)
        return pt_fail(err, PT_E_NOT_FOUND, "job: no job \"%s\" is running", name);
    pt_error reason;
    pt_error_set(&reason, PT_E_CANCELLED, "the job \"%s\" was cancelled", name);
    if (!pt_job_try_cancel(job, &reason))
        return pt_fail(err, PT_E_CONFLICT,
                       "job: \"%s\" is storing its result, and cannot be cancelled any more", name);
    cJSON *result = cJSON_CreateObject();
    cJSON_AddStringToObject(result, "job", name);
    return pt_call_reply(call, result);
}

bool pt_command_shutdown(pt_service *service, pt_call *call, pt_error *err) {
    (void)err;
    bool drain = pt_json_bool(call->params, "drain", false);
    pt_service_shut_down(service, drain);
    cJSON *result = cJSON_CreateObject();
    cJSON_AddBoolToObject(result, "drain", drain);
    return pt_call_reply(call, result);
}
