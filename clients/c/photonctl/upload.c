/* Calls the library's upload functions with photonctl's folders and a progress bar. */
#include "upload.h"

#include "call.h"
#include "params.h"
#include "progress.h"
#include "protocol/schema.h"

#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static void show_event(void *context, const char *method, const photon_message *event) {
    ctl_progress *progress = context;
    if (strcmp(method, "upload.skipped") == 0) {
        cJSON *fields = ctl_result(event);
        ctl_say("warning: %s is not uploaded, since it is outside the model's folder, the working "
                "folder and --assets",
                pt_json_string(fields, "path", ""));
        cJSON_Delete(fields);
    } else if (progress->as_bar) {
        ctl_progress_show_upload(progress, event);
    }
}

static void begin_showing(photon_client *client, const ctl_options *options,
                          ctl_progress *progress) {
    *progress = (ctl_progress){.as_bar = !options->quiet && ctl_progress_has_terminal()};
    photon_set_event_callback(client, show_event, progress);
}

/* Takes the upload's message, and gives its JSON. */
static cJSON *end_showing(photon_client *client, ctl_progress *progress, photon_message *uploaded,
                          photon_error *error) {
    photon_set_event_callback(client, NULL, NULL);
    ctl_progress_clear(progress);
    return ctl_take_result(uploaded, error);
}

/* `first`, unless it is NULL, then the working directory and each --assets, and then NULL. */
static bool list_folders(const ctl_options *options, const char *first, pt_buffer *folders,
                         photon_error *error) {
    size_t count = 0;
    while (options->assets[count])
        count++;
    if (first)
        pt_buffer_append(folders, &first, sizeof first);
    pt_buffer_append(folders, &(const char *){"."}, sizeof(const char *));
    pt_buffer_append(folders, options->assets, (count + 1) * sizeof *options->assets);
    return !folders->failed || ctl_fail_for_memory(error);
}

/* The user's own `files` stay. */
static bool adopt(cJSON *load, cJSON *uploaded, photon_error *error) {
    pt_error err;
    cJSON *files = ctl_member_object(load, "files", &err);
    if (!files)
        return ctl_fail_as(error, &err);
    if (!pt_json_fill(files, pt_json_get(uploaded, "files")) ||
        !pt_json_set(load, "path", cJSON_DetachItemFromObjectCaseSensitive(uploaded, "path")))
        return ctl_fail_for_memory(error);
    return true;
}

bool ctl_upload(photon_client *client, const ctl_options *options, const char *model, cJSON *load,
                photon_error *error) {
    pt_buffer folders = {0};
    cJSON *uploaded = NULL;
    if (list_folders(options, NULL, &folders, error)) {
        ctl_progress progress;
        begin_showing(client, options, &progress);
        photon_message *message =
            photon_upload(client, model, PT_ITEMS(folders, const char *), error);
        uploaded = end_showing(client, &progress, message, error);
    }
    bool done = uploaded && adopt(load, uploaded, error);
    cJSON_Delete(uploaded);
    pt_buffer_free(&folders);
    return done;
}

bool ctl_upload_patch(photon_client *client, const ctl_options *options, const char *model,
                      cJSON *params, photon_error *error) {
    char real[PATH_MAX];
    const char *first = model && realpath(model, real) ? dirname(real) : NULL;
    pt_buffer folders = {0}, text = {0};
    pt_json_print(&text, params);
    cJSON *uploaded = NULL;
    if ((!text.failed || ctl_fail_for_memory(error)) &&
        list_folders(options, first, &folders, error)) {
        ctl_progress progress;
        begin_showing(client, options, &progress);
        photon_message *message =
            photon_upload_patch(client, text.data, PT_ITEMS(folders, const char *), error);
        uploaded = end_showing(client, &progress, message, error);
    }
    bool done = uploaded != NULL;
    if (done) {
        cJSON *members = params->child;
        params->child = uploaded->child;
        uploaded->child = members;
    }
    cJSON_Delete(uploaded);
    pt_buffer_free(&folders);
    pt_buffer_free(&text);
    return done;
}

cJSON *ctl_upload_file(photon_client *client, const ctl_options *options, const char *path,
                       photon_error *error) {
    ctl_progress progress;
    begin_showing(client, options, &progress);
    return end_showing(client, &progress, photon_upload_file(client, path, error), error);
}

static bool check_request(const ctl_options *options, const char *model, const cJSON *load,
                          pt_error *err) {
    if (!model || pt_json_get(load, "path") || pt_json_get(load, "document"))
        return pt_fail(err, PT_E_INVALID_PARAMS, "name one local file: photonctl upload MODEL");
    if (options->output || options->device)
        return pt_fail(err, PT_E_INVALID_PARAMS, "-o and --device are not for upload");
    return pt_schema_check(ctl_method_schema("scene.load"), load, "parameter", err);
}

static ctl_exit upload_and_load(const ctl_options *options, const char *model, cJSON *load) {
    photon_error error;
    photon_client *client = ctl_connect(options, &error);
    photon_message *loaded = client && ctl_upload(client, options, model, load, &error)
                                 ? ctl_call(client, options, "scene.load", load, &error)
                                 : NULL;
    photon_close(client);
    if (!loaded)
        return ctl_report_remote(&error);
    ctl_print_json(stdout, photon_message_json(loaded));
    photon_message_free(loaded);
    return CTL_EXIT_OK;
}

ctl_exit ctl_run_upload(const ctl_options *options) {
    pt_error err;
    const char *model = NULL;
    cJSON *load =
        ctl_params_parse(options->words + 1, ctl_method_schema("scene.load"), &model, 1, &err);
    ctl_exit code = load && check_request(options, model, load, &err)
                        ? upload_and_load(options, model, load)
                        : ctl_report(&err);
    cJSON_Delete(load);
    return code;
}
