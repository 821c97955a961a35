#include "call.h"

#include "base/map.h"
#include "farm.h"
#include "output.h"
#include "params.h"
#include "progress.h"
#include "protocol/catalog.h"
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

typedef struct {
    ctl_progress progress;
    photon_event_fn take;
    void *context;
} listener;

static void hear(void *context, const char *method, const photon_message *event) {
    listener *l = context;
    if (strcmp(method, "progress") == 0) {
        ctl_progress_show(&l->progress, event);
    } else if (l->take && strcmp(method, "frame") == 0) {
        ctl_progress_clear(&l->progress);
        l->take(l->context, method, event);
    }
}

photon_message *ctl_call_for_frames(photon_client *client, const ctl_options *options,
                                    const char *method, cJSON *params, photon_event_fn take,
                                    void *context, photon_error *error) {
    listener l = {.progress = {.as_bar = !options->quiet && ctl_progress_has_terminal(),
                               .as_json = pt_json_bool(params, "progress", false)},
                  .take = take,
                  .context = context};
    /* Even if nobody sees them: over TCP, a failed event is how the daemon learns that we died. */
    bool asks = ctl_property(ctl_method_schema(method), "progress") &&
                !pt_json_get(params, "progress") && cJSON_AddTrueToObject(params, "progress");
    pt_buffer text = {0};
    pt_json_print(&text, params);
    if (asks)
        ctl_take_flag(params, "progress");
    photon_message *reply = NULL;
    if (!text.failed || ctl_fail_for_memory(error)) {
        photon_set_event_callback(client, hear, &l);
        reply = photon_call(client, method, text.data, error);
        photon_set_event_callback(client, NULL, NULL);
        ctl_progress_clear(&l.progress);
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

/* A scheduler gets it as a status, since a line that began with a name could pass for an order. */
static void announce(const ctl_options *options, const char *path, const char *news) {
    ctl_farm_status("%s: %s", path, news);
    if (ctl_farm_is_open() || options->json || options->quiet || ctl_output_is_stdout(path))
        return;
    pt_buffer line = {0};
    ctl_append_printable(&line, path);
    printf("%s: %s\n", pt_buffer_text(&line), news);
    pt_buffer_free(&line);
}

static bool describe_frame(const ctl_options *options, const char *path, const int32_t *number,
                           cJSON *frame) {
    char news[128];
    snprintf(news, sizeof news, "%.0fx%.0f, %.0f spp, %.2f s", pt_json_number(frame, "width", 0),
             pt_json_number(frame, "height", 0), pt_json_number(frame, "spp", 0),
             pt_json_number(frame, "seconds", 0));
    announce(options, path, news);
    if (!options->json)
        return true;
    pt_buffer text = {0};
    bool whole = !number || (cJSON_AddNumberToObject(frame, "frame", *number) &&
                             cJSON_AddStringToObject(frame, "file", path));
    pt_json_print(&text, frame);
    whole &= !text.failed;
    if (whole)
        ctl_print_json(ctl_output_is_stdout(path) ? stderr : stdout, text.data);
    pt_buffer_free(&text);
    return whole;
}

void ctl_print_warnings(const cJSON *result) {
    static pt_map printed; /* Every frame of a series repeats the warnings of its patch. */
    const cJSON *warning = NULL;
    cJSON_ArrayForEach (warning, pt_json_get(result, "warnings")) {
        if (!cJSON_IsString(warning) ||
            pt_map_get(&printed, warning->valuestring) != PT_MAP_MISSING)
            continue;
        ctl_say("warning: %s", warning->valuestring);
        (void)pt_map_put(&printed, warning->valuestring, 0, &(pt_error){0});
    }
}

bool ctl_save_frame(const ctl_options *options, const char *path, const int32_t *number,
                    const photon_message *frame, photon_error *error) {
    size_t size = 0;
    const void *bytes = photon_message_bytes(frame, &size);
    if (!bytes)
        return ctl_fail(error, "protocol", "the reply has no frame");
    pt_error err;
    if (!ctl_output_save(path, bytes, size, &err))
        return ctl_fail_as(error, &err);
    cJSON *fields = ctl_result(frame);
    ctl_print_warnings(fields);
    if (!pt_json_bool(fields, "exact", true))
        ctl_say("warning: %s has samples from more than one build or kind of device, so no single "
                "render has its bits",
                path);
    bool described = fields && describe_frame(options, path, number, fields);
    cJSON_Delete(fields);
    /* A signal may end the next frame, and must not take this one's line with it. */
    fflush(stdout);
    return described || ctl_fail_for_memory(error);
}

bool ctl_skip_existing(const ctl_options *options, const char *path) {
    bool exists = ctl_output_exists(path);
    if (exists)
        announce(options, path, "skipped, since it is there");
    return exists;
}

static ctl_exit present(const ctl_options *options, const char *method,
                        const photon_message *reply) {
    photon_error error;
    if (options->output)
        return ctl_save_frame(options, options->output, NULL, reply, &error)
                   ? CTL_EXIT_OK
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
    /* A daemon judges the method, since it may be newer. With none, a typo is the likelier fault.
     */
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
