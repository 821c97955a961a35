#include "call.h"

#include "output.h"
#include "params.h"
#include "progress.h"
#include "protocol/catalog.h"
#include "status.h"

#include <string.h>

const cJSON *ctl_method_schema(const char *method) {
    return pt_json_get(pt_json_get(pt_catalog_commands(), method), "params");
}

photon_client *ctl_connect(const ctl_options *options, photon_error *error) {
    photon_client *client = photon_connect(options->connect, error);
    if (!client || !options->token[0] || photon_authenticate(client, options->token, error))
        return client;
    photon_close(client);
    return NULL;
}

photon_message *ctl_call(photon_client *client, const ctl_options *options, const char *method,
                         cJSON *params, photon_error *error) {
    ctl_progress progress = {.as_bar = !options->quiet && ctl_progress_has_terminal()};
    if (progress.as_bar && ctl_property(ctl_method_schema(method), "progress") &&
        !pt_json_get(params, "progress"))
        cJSON_AddTrueToObject(params, "progress");
    pt_buffer text = {0};
    pt_json_print(&text, params);
    photon_message *reply = NULL;
    if (text.failed) {
        *error = (photon_error){"out_of_memory", "out of host memory", true};
    } else {
        photon_set_event_callback(client, ctl_progress_show, &progress);
        reply = photon_call(client, method, text.data, error);
        photon_set_event_callback(client, NULL, NULL);
        ctl_progress_clear(&progress);
    }
    pt_buffer_free(&text);
    return reply;
}

static ctl_exit describe_frame(const char *path, const photon_message *reply) {
    cJSON *frame = ctl_result(reply);
    pt_buffer line = {0};
    ctl_append_printable(&line, path);
    pt_buffer_printf(&line, ": %.0fx%.0f, %.0f spp, %.2f s\n", pt_json_number(frame, "width", 0),
                     pt_json_number(frame, "height", 0), pt_json_number(frame, "spp", 0),
                     pt_json_number(frame, "seconds", 0));
    cJSON_Delete(frame);
    return ctl_print_buffer(&line);
}

ctl_exit ctl_save_frame(const ctl_options *options, const photon_message *reply) {
    size_t size = 0;
    const void *bytes = photon_message_bytes(reply, &size);
    if (!bytes)
        return ctl_report_remote(&(photon_error){"protocol", "the reply has no frame", false});
    pt_error err;
    if (!ctl_output_save(options->output, bytes, size, &err))
        return ctl_report(&err);
    bool shares_stdout = ctl_output_is_stdout(options->output);
    if (options->json)
        ctl_print_json(shares_stdout ? stderr : stdout, photon_message_json(reply));
    else if (!options->quiet && !shares_stdout)
        return describe_frame(options->output, reply);
    return CTL_EXIT_OK;
}

static ctl_exit present(const ctl_options *options, const char *method,
                        const photon_message *reply) {
    if (options->output)
        return ctl_save_frame(options, reply);
    if (options->json || strcmp(method, "status") != 0) {
        ctl_print_json(stdout, photon_message_json(reply));
        return CTL_EXIT_OK;
    }
    cJSON *status = ctl_result(reply);
    pt_buffer text = {0};
    ctl_status_print(&text, status);
    cJSON_Delete(status);
    return ctl_print_buffer(&text);
}

ctl_exit ctl_run_request(const ctl_options *options, const char *method, cJSON *params) {
    pt_error err;
    if (options->device || options->assets[0] || options->upload) {
        pt_error_set(&err, PT_E_INVALID_PARAMS,
                     "--device, --assets and --upload are only for render MODEL");
        return ctl_report(&err);
    }
    photon_error error;
    photon_client *client = ctl_connect(options, &error);
    /* A daemon judges the method, since it may be newer. With none, a typo is the likelier fault.
     */
    if (!client)
        return pt_catalog_command(method, &err) ? ctl_report_remote(&error) : ctl_report(&err);
    photon_message *reply = ctl_call(client, options, method, params, &error);
    photon_close(client);
    ctl_exit code = reply ? present(options, method, reply) : ctl_report_remote(&error);
    photon_message_free(reply);
    return code;
}
