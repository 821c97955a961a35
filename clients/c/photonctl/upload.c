#include "upload.h"

#include "call.h"
#include "params.h"
#include "progress.h"
#include "protocol/schema.h"

#include <stdlib.h>
#include <string.h>

static const photon_error NO_MEMORY = {"out_of_memory", "out of host memory", true};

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

/* Takes the message. The user's own `files` stay. */
static bool adopt(cJSON *load, photon_message *uploaded) {
    pt_error err;
    cJSON *params = ctl_result(uploaded), *files = ctl_member_object(load, "files", &err);
    bool good = params && files && pt_json_fill(files, pt_json_get(params, "files")) &&
                pt_json_set(load, "path", cJSON_DetachItemFromObjectCaseSensitive(params, "path"));
    cJSON_Delete(params);
    photon_message_free(uploaded);
    return good;
}

bool ctl_upload(photon_client *client, const ctl_options *options, const char *model, cJSON *load,
                photon_error *error) {
    size_t given = 0;
    while (options->assets[given])
        given++;
    const char **folders = calloc(given + 2, sizeof *folders);
    *error = NO_MEMORY;
    if (!folders)
        return false;
    folders[0] = ".";
    memcpy(folders + 1, options->assets, given * sizeof *folders);
    ctl_progress progress = {.as_bar = !options->quiet && ctl_progress_has_terminal()};
    photon_set_event_callback(client, show_event, &progress);
    photon_message *uploaded = photon_upload(client, model, folders, error);
    photon_set_event_callback(client, NULL, NULL);
    ctl_progress_clear(&progress);
    free(folders);
    if (uploaded)
        *error = NO_MEMORY;
    return uploaded && adopt(load, uploaded);
}

cJSON *ctl_upload_file(photon_client *client, const ctl_options *options, const char *path,
                       photon_error *error) {
    ctl_progress progress = {.as_bar = !options->quiet && ctl_progress_has_terminal()};
    photon_set_event_callback(client, show_event, &progress);
    photon_message *uploaded = photon_upload_file(client, path, error);
    photon_set_event_callback(client, NULL, NULL);
    ctl_progress_clear(&progress);
    return ctl_take_result(uploaded, error);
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
