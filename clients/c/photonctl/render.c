#include "render.h"

#include "call.h"
#include "output.h"
#include "params.h"
#include "private_daemon.h"
#include "protocol/catalog.h"
#include "upload.h"

#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

/* How long a shared daemon keeps the scene if photonctl is killed before it can unload it. */
enum { SCENE_TTL_SECONDS = 30 };

typedef struct {
    const ctl_options *options;
    const char *model;    /* As typed, or NULL. */
    bool is_local;        /* Otherwise only asset roots can give the path a meaning. */
    const char **roots;   /* For a private daemon. Ends with NULL. */
    cJSON *load, *render; /* The parameters of the two requests. */
    bool is_bound;        /* It has gone too far with one daemon to try another. */
} render_job;

/* The method's parameters, with the camera's keys and `strict` among them. */
static cJSON *command_line_schema(pt_error *err) {
    cJSON *schema = cJSON_Duplicate(ctl_method_schema("render"), true);
    cJSON *properties = pt_json_get(schema, "properties");
    const cJSON *strict = ctl_property(ctl_method_schema("scene.load"), "strict");
    if (pt_json_add(properties, "strict", cJSON_Duplicate(strict, true)) &&
        pt_json_fill(properties, pt_json_get(pt_catalog_definition("camera"), "properties")))
        return schema;
    cJSON_Delete(schema);
    pt_error_set(err, PT_E_OUT_OF_MEMORY, "out of host memory");
    return NULL;
}

static bool gather_camera(cJSON *params, pt_error *err) {
    const cJSON *keys = pt_json_get(pt_catalog_definition("camera"), "properties"), *key = NULL;
    cJSON_ArrayForEach (key, keys) {
        if (!pt_json_get(params, key->string))
            continue;
        cJSON *camera = ctl_member_object(params, "camera", err);
        if (!camera || !ctl_set(camera, key->string,
                                cJSON_DetachItemFromObjectCaseSensitive(params, key->string), err))
            return false;
    }
    return true;
}

/* Checks them here, so that a typo does not cost a daemon's start and a scene's load. */
static bool read_parameters(render_job *job, pt_error *err) {
    const char *output = job->options->output;
    cJSON *schema = command_line_schema(err);
    job->render =
        schema ? ctl_params_parse(job->options->words + 1, schema, &job->model, err) : NULL;
    bool good = job->render && pt_schema_check(schema, job->render, "parameter", err) &&
                gather_camera(job->render, err) &&
                (!output || ctl_output_prepare(output, schema, job->render, err));
    cJSON_Delete(schema);
    return good;
}

static const char *real_folder_of(const char *path, pt_arena *arena, pt_error *err) {
    char real[PATH_MAX];
    if (realpath(path, real))
        return pt_arena_printf(arena, err, "%s", dirname(real));
    pt_error_set(err, PT_E_IO, "%.500s: %m", path);
    return NULL;
}

static bool list_roots(render_job *job, pt_arena *arena, pt_error *err) {
    size_t given = 0;
    while (job->options->assets[given])
        given++;
    const char **root = job->roots = pt_arena_alloc(arena, given + 3, sizeof *root, err);
    if (!root)
        return false;
    if (job->is_local) {
        *root = real_folder_of(job->model, arena, err);
        if (!*root++)
            return false;
    }
    *root++ = ".";
    memcpy(root, job->options->assets, given * sizeof *root);
    return true;
}

/* A running daemon has another working directory. */
static const char *path_for_daemon(const render_job *job, pt_arena *arena, pt_error *err) {
    char here[PATH_MAX];
    if (!job->is_local || job->model[0] == '/')
        return job->model;
    if (getcwd(here, sizeof here))
        return pt_arena_printf(arena, err, "%s/%s", here, job->model);
    pt_error_set(err, PT_E_IO, "cannot find the working directory: %m");
    return NULL;
}

/* Process ids repeat across hosts and containers, so the name is random. */
static bool name_scene(render_job *job, pt_error *err) {
    if (pt_json_get(job->render, "scene"))
        return pt_fail(err, PT_E_INVALID_PARAMS, "give a model or a scene's name, not both");
    uint64_t number = 0;
    if (getrandom(&number, sizeof number, 0) < 0)
        return pt_fail(err, PT_E_IO, "cannot get a random number: %m");
    char name[32];
    snprintf(name, sizeof name, "photonctl-%016" PRIx64, number);
    return ctl_set(job->load, "scene", cJSON_CreateString(name), err) &&
           ctl_set(job->render, "scene", cJSON_CreateString(name), err);
}

static bool plan_load(render_job *job, pt_arena *arena, pt_error *err) {
    static const char *const shared[] = {"strict", "job", "timeout", "progress", "token"};
    if (!job->options->output)
        return pt_fail(err, PT_E_INVALID_PARAMS, "say where the picture goes: -o FILE");
    job->is_local = access(job->model, F_OK) == 0;
    job->load = cJSON_CreateObject();
    for (size_t i = 0; i < PT_COUNT(shared); i++) {
        const cJSON *value = pt_json_get(job->render, shared[i]);
        if (value && !ctl_set(job->load, shared[i], cJSON_Duplicate(value, true), err))
            return false;
    }
    cJSON_DeleteItemFromObjectCaseSensitive(job->render, "strict");
    const char *path = path_for_daemon(job, arena, err);
    return path && ctl_set(job->load, "path", cJSON_CreateString(path), err) &&
           ctl_set(job->load, "ttl", cJSON_CreateNumber(SCENE_TTL_SECONDS), err) &&
           name_scene(job, err) && list_roots(job, arena, err);
}

static void print_warnings(const photon_message *loaded) {
    cJSON *result = ctl_result(loaded);
    const cJSON *warnings = pt_json_get(result, "warnings"), *warning = NULL;
    cJSON_ArrayForEach (warning, warnings)
        if (cJSON_IsString(warning))
            ctl_say("warning: %s", warning->valuestring);
    cJSON_Delete(result);
}

/* A failure does no harm: the scene's ttl removes it, if it has not already. */
static void unload(const render_job *job, photon_client *client) {
    char params[64];
    snprintf(params, sizeof params, "{\"scene\":\"%s\"}", pt_json_string(job->load, "scene", ""));
    photon_message_free(photon_call(client, "scene.unload", params, NULL));
}

static photon_message *render_on(render_job *job, photon_client *client, photon_error *error) {
    photon_message *loaded = ctl_call(client, job->options, "scene.load", job->load, error);
    if (!loaded)
        return NULL;
    job->is_bound = true;
    print_warnings(loaded);
    photon_message_free(loaded);
    photon_message *frame = ctl_call(client, job->options, "render", job->render, error);
    unload(job, client);
    return frame;
}

/* --device must never be ignored in silence. */
static bool check_device(photon_client *client, const char *wanted, photon_error *error) {
    if (!wanted || strcmp(wanted, "auto") == 0)
        return true;
    photon_message *hello = photon_call(client, "hello", NULL, error);
    if (!hello)
        return false;
    cJSON *result = ctl_result(hello);
    bool matches = pt_json_is(result, "device", wanted);
    if (!matches) {
        *error = (photon_error){.kind = "conflict"};
        snprintf(error->message, sizeof error->message,
                 "the daemon renders on %.100s, not on %.100s",
                 pt_json_string(result, "device", "another device"), wanted);
    }
    cJSON_Delete(result);
    photon_message_free(hello);
    return matches;
}

static photon_message *render_on_running(render_job *job, photon_error *error) {
    photon_client *client = ctl_connect(job->options, error);
    bool ready = client && check_device(client, job->options->device, error);
    if (ready && job->options->upload) {
        job->is_bound = true;
        ready = ctl_upload(client, job->options, job->model, job->load, error);
    }
    photon_message *frame = ready ? render_on(job, client, error) : NULL;
    photon_close(client);
    return frame;
}

static photon_message *render_on_private(render_job *job, photon_error *error) {
    if (!job->is_local && !job->options->assets[0]) {
        *error = (photon_error){.kind = "not_found"};
        snprintf(error->message, sizeof error->message, "%.900s: no such file", job->model);
        return NULL;
    }
    ctl_private_daemon daemon;
    if (!ctl_private_daemon_start(&daemon, job->roots, job->options->device, error))
        return NULL;
    photon_message *frame = render_on(job, daemon.client, error);
    ctl_private_daemon_stop(&daemon);
    return frame;
}

/* Whoever names a daemon wants that one. */
static bool may_go_private(const render_job *job, const photon_error *error) {
    static const char *const kinds[] = {"unreachable", "forbidden", "not_found", "conflict"};
    const char *named = getenv("PHOTOND_ADDRESS");
    if (job->is_bound || job->options->connect || (named && named[0]))
        return false;
    for (size_t i = 0; i < PT_COUNT(kinds); i++)
        if (strcmp(error->kind, kinds[i]) == 0)
            return true;
    return false;
}

static ctl_exit render_model(render_job *job) {
    photon_error error;
    photon_message *frame = render_on_running(job, &error);
    if (!frame && may_go_private(job, &error))
        frame = render_on_private(job, &error);
    ctl_exit code = frame ? ctl_save_frame(job->options, frame) : ctl_report_remote(&error);
    photon_message_free(frame);
    return code;
}

ctl_exit ctl_run_render(const ctl_options *options, pt_arena *arena) {
    pt_error err;
    render_job job = {.options = options};
    bool planned = read_parameters(&job, &err) && (!job.model || plan_load(&job, arena, &err));
    ctl_exit code = !planned    ? ctl_report(&err)
                    : job.model ? render_model(&job)
                                : ctl_run_request(options, "render", job.render);
    cJSON_Delete(job.load);
    cJSON_Delete(job.render);
    return code;
}
