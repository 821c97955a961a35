/* Loads a MODEL under a scene name of its own, and loads it again if the daemon loses it. */
#include "model.h"

#include "call.h"
#include "farm.h"
#include "params.h"
#include "upload.h"

#include <limits.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A local file's path is made absolute, as a running daemon has another working directory. Any
 * other path is left for the daemon to find in its asset roots. */
static bool set_path(cJSON *load, const char *path, pt_error *err) {
    char here[PATH_MAX], whole[2 * PATH_MAX];
    if (path[0] == '/' || access(path, F_OK) != 0)
        return ctl_set(load, "path", cJSON_CreateString(path), err);
    if (!getcwd(here, sizeof here))
        return pt_fail(err, PT_E_IO, "cannot find the working directory: %m");
    snprintf(whole, sizeof whole, "%s/%s", here, path);
    return ctl_set(load, "path", cJSON_CreateString(whole), err);
}

/* As with the model, a file that is not local is left for the daemon to find. */
static bool plan_environment(ctl_model *model, cJSON *params, pt_error *err) {
    const char *given = pt_json_string(params, "environment", NULL);
    if (!given || strcmp(given, "studio") == 0 || strcmp(given, "auto") == 0)
        return ctl_move(params, model->load, "environment", err);
    if (!realpath(given, model->environment))
        model->environment[0] = '\0';
    cJSON *environment = ctl_member_object(model->load, "environment", err);
    const char *path = model->environment[0] ? model->environment : given;
    bool done = environment && ctl_set(environment, "file", cJSON_CreateString(path), err);
    cJSON_DeleteItemFromObjectCaseSensitive(params, "environment");
    return done;
}

/* The upload is named after the file, in folders that keep it apart from the model's files if one
 * of those has that name. */
static bool upload_environment(ctl_model *model, ctl_session *session, photon_error *error) {
    cJSON *uploaded = ctl_upload_file(session->client, session->options, model->environment, error);
    if (!uploaded)
        return false;
    pt_error err;
    cJSON *files = ctl_member_object(model->load, "files", &err);
    const char *base = strrchr(model->environment, '/') + 1;
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%s", base);
    for (unsigned n = 1; pt_json_get(files, name); n++)
        snprintf(name, sizeof name, "environment%u/%s", n, base);
    bool done =
        files &&
        ctl_set(files, name, cJSON_CreateString(pt_json_string(uploaded, "hash", "")), &err) &&
        ctl_set(pt_json_get(model->load, "environment"), "file", cJSON_CreateString(name), &err);
    cJSON_Delete(uploaded);
    return done || ctl_fail_as(error, &err);
}

bool ctl_model_plan(ctl_model *model, const char *path, cJSON *params, double keep, pt_error *err) {
    if (pt_json_get(params, "scene"))
        return pt_fail(err, PT_E_INVALID_PARAMS, "give a model or a scene's name, not both");
    model->keep = keep;
    model->load = ctl_long_params(params, err);
    if (!model->load)
        return false;
    /* The renders keep `strict` too, for the warnings of their patch and time. */
    if (pt_json_bool(params, "strict", false) &&
        !ctl_set(model->load, "strict", cJSON_CreateTrue(), err))
        return false;
    if (ctl_take_flag(params, "studio") && !ctl_set(model->load, "studio", cJSON_CreateTrue(), err))
        return false;
    return plan_environment(model, params, err) && set_path(model->load, path, err);
}

/* The name is a hash of the model's path, version and staging, so that tasks on one model share one
 * scene. */
static bool shared_name(const cJSON *load, const char *local, char name[CTL_NAME_BYTES],
                        pt_error *err) {
    pt_buffer text = {0};
    struct stat status;
    pt_json_print_string(&text, pt_json_string(load, "path", ""));
    if (pt_json_get(load, "files"))
        pt_json_print_canonical(&text, pt_json_get(load, "files"));
    else if (stat(local, &status) == 0)
        pt_buffer_printf(&text, "%ld.%ld", status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
    if (pt_json_get(load, "studio"))
        pt_buffer_puts(&text, "studio");
    if (pt_json_get(load, "environment"))
        pt_json_print_canonical(&text, pt_json_get(load, "environment"));
    unsigned char digest[crypto_generichash_blake2b_BYTES_MIN];
    char digits[2 * sizeof digest + 1];
    crypto_generichash_blake2b(digest, sizeof digest, (const unsigned char *)pt_buffer_text(&text),
                               text.size, NULL, 0);
    snprintf(name, CTL_NAME_BYTES, "photonctl-%s",
             sodium_bin2hex(digits, sizeof digits, digest, sizeof digest));
    bool whole = pt_buffer_check(&text, err);
    pt_buffer_free(&text);
    return whole;
}

static bool name_scene(ctl_model *model, const ctl_session *session, cJSON *render, pt_error *err) {
    char name[CTL_NAME_BYTES];
    double ttl = session->is_private ? 0 : model->keep > 0 ? model->keep : CTL_ORPHAN_SECONDS;
    bool has_name = model->keep > 0 ? shared_name(model->load, session->model, name, err)
                                    : ctl_random_name(name, err);
    if (!has_name)
        return false;
    if (!ctl_set(model->load, "scene", cJSON_CreateString(name), err))
        return false;
    if (!ctl_set(model->load, "ttl", pt_json_positive_or_null(ttl), err))
        return false;
    return ctl_set(render, "scene", cJSON_CreateString(name), err);
}

/* The daemon reads the files each time, and builds nothing if it has their content already. */
static cJSON *load_scene(ctl_model *model, ctl_session *session, photon_error *error) {
    ctl_farm_status("loading %s", session->model);
    return ctl_ask(session->client, session->options, "scene.load", model->load, error);
}

bool ctl_model_load(ctl_model *model, ctl_session *session, cJSON *render, photon_error *error) {
    pt_error err;
    bool uploads = session->options->upload && !session->is_private;
    if (uploads &&
        !ctl_upload(session->client, session->options, session->model, model->load, error))
        return false;
    if (uploads && model->environment[0] && !upload_environment(model, session, error))
        return false;
    if (!name_scene(model, session, render, &err))
        return ctl_fail_as(error, &err);
    cJSON *result = load_scene(model, session, error);
    if (!result)
        return false;
    session->is_bound = true;
    snprintf(model->hash, sizeof model->hash, "%s", pt_json_string(result, "hash", ""));
    cJSON_Delete(result);
    return pt_json_get(render, "if_hash") ||
           ctl_set(render, "if_hash", cJSON_CreateString(model->hash), &err) ||
           ctl_fail_as(error, &err);
}

/* The scene's ttl may have run out during a long frame, or another client may have unloaded it. */
bool ctl_model_recover(ctl_model *model, ctl_session *session, photon_error *error) {
    if (session->is_private || !(ctl_is_kind(error, "not_found") || ctl_is_kind(error, "conflict")))
        return false;
    cJSON *result = load_scene(model, session, error);
    bool is_same = result && (pt_json_is(result, "hash", model->hash) ||
                              ctl_fail(error, "conflict",
                                       "%.500s: its files have changed since the first frame",
                                       session->model));
    cJSON_Delete(result);
    return is_same;
}

void ctl_model_leave(const ctl_model *model, const ctl_session *session) {
    if (model->hash[0] && model->keep <= 0)
        ctl_unload(session->client, pt_json_string(model->load, "scene", ""));
}

void ctl_model_free(ctl_model *model) {
    cJSON_Delete(model->load);
}
