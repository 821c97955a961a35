/* Sends photonctl's requests, and routes their progress and frame events. */
#include "call.h"

#include "output.h"
#include "params.h"
#include "progress.h"
#include "protocol/catalog.h"
#include "saving.h"
#include "status.h"
#include "upload.h"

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

/* --device cpu has met a daemon that warns of being on the CPU. Only such a daemon is sent
 * `if_device`, which an older one would refuse. */
static bool accepts_fallback;

bool ctl_check_device(photon_client *client, const char *wanted, photon_error *error) {
    if (!wanted || strcmp(wanted, "auto") == 0)
        return true;
    cJSON *hello = ctl_take_result(photon_call(client, "hello", NULL, error), error);
    if (!hello)
        return false;
    const char *warning =
        cJSON_GetStringValue(cJSON_GetArrayItem(pt_json_get(hello, "warnings"), 0));
    bool matches =
        pt_json_is(hello, "device", wanted) ||
        ctl_fail(error, "conflict", "the daemon renders on %.100s, not on %.100s%s%.750s",
                 pt_json_string(hello, "device", "another device"), wanted, warning ? ": " : "",
                 warning ? warning : "");
    accepts_fallback = matches && warning && strcmp(wanted, "cpu") == 0;
    cJSON_Delete(hello);
    return matches;
}

typedef struct {
    ctl_progress progress;
    photon_event_fn on_frame;
    void *context;
} event_router;

static void route_event(void *context, const char *method, const photon_message *event) {
    event_router *l = context;
    if (strcmp(method, "progress") == 0) {
        ctl_progress_show(&l->progress, event);
    } else if (l->on_frame && strcmp(method, "frame") == 0) {
        ctl_progress_clear(&l->progress);
        ctl_print_warnings(event);
        l->on_frame(l->context, method, event);
    }
}

photon_message *ctl_call_for_frames(photon_client *client, const ctl_options *options,
                                    const char *method, cJSON *params, photon_event_fn on_frame,
                                    void *context, photon_error *error) {
    event_router l = {.progress = {.as_bar = !options->quiet && ctl_progress_has_terminal(),
                                   .as_json = pt_json_bool(params, "progress", false)},
                      .on_frame = on_frame,
                      .context = context};
    /* Progress is requested even if it is not shown: over TCP, the daemon learns that photonctl has
     * died only when it fails to send an event. */
    bool adds_progress = ctl_property(ctl_method_schema(method), "progress") &&
                         !pt_json_get(params, "progress") &&
                         cJSON_AddTrueToObject(params, "progress");
    bool adds_device = accepts_fallback && ctl_property(ctl_method_schema(method), "if_device") &&
                       !pt_json_get(params, "if_device") &&
                       cJSON_AddStringToObject(params, "if_device", "cpu");
    pt_buffer text = {0};
    pt_json_print(&text, params);
    if (adds_progress)
        ctl_take_flag(params, "progress");
    if (adds_device)
        cJSON_DeleteItemFromObjectCaseSensitive(params, "if_device");
    photon_message *reply = NULL;
    if (!text.failed || ctl_fail_for_memory(error)) {
        photon_set_event_callback(client, route_event, &l);
        reply = photon_call(client, method, text.data, error);
        photon_set_event_callback(client, NULL, NULL);
        ctl_progress_clear(&l.progress);
        ctl_print_warnings(reply);
    }
    pt_buffer_free(&text);
    return reply;
}

photon_message *ctl_call(photon_client *client, const ctl_options *options, const char *method,
                         cJSON *params, photon_error *error) {
    return ctl_call_for_frames(client, options, method, params, NULL, NULL, error);
}

cJSON *ctl_ask(photon_client *client, const ctl_options *options, const char *method, cJSON *params,
               photon_error *error) {
    return ctl_take_result(ctl_call(client, options, method, params, error), error);
}

void ctl_unload(photon_client *client, const char *scene) {
    char params[128];
    snprintf(params, sizeof params, "{\"scene\":\"%s\"}", scene);
    photon_message_free(photon_call(client, "scene.unload", params, NULL));
}

static ctl_exit present(const ctl_options *options, const char *method,
                        const photon_message *reply) {
    photon_error error;
    if (options->output)
        return ctl_save_frame(options, NULL, reply, &error) ? CTL_EXIT_OK
                                                            : ctl_report_remote(&error);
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
    if (!ctl_check_request_options(options, params, &err))
        return ctl_report(&err);
    photon_error error;
    photon_client *client = ctl_connect(options, &error);
    /* The daemon checks the method's name, since it may know newer methods. If there is no daemon,
     * an unknown name is still the more useful
     * error. */
    if (!client)
        return pt_catalog_command(method, &err) ? ctl_report_remote(&error) : ctl_report(&err);
    photon_message *reply = NULL;
    if (!options->upload || ctl_upload_patch(client, options, NULL, params, &error))
        reply = ctl_call(client, options, method, params, &error);
    photon_close(client);
    ctl_exit code = reply ? present(options, method, reply) : ctl_report_remote(&error);
    photon_message_free(reply);
    return code;
}
