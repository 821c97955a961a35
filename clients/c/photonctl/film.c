/* Uploads films to a daemon, which merges them or resumes one, and saves the picture. */
#include "film.h"

#include "base/text.h"
#include "call.h"
#include "extras.h"
#include "farm.h"
#include "output.h"
#include "params.h"
#include "protocol/catalog.h"
#include "saving.h"
#include "session.h"
#include "upload.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    ctl_session session;
    const char *const *parts;
    size_t count;
    cJSON *params; /* The parameters of film.merge, or of frame.get. */
    cJSON *hashes; /* The hash of each part that has been uploaded. */
    cJSON *load;   /* The parameters of checkpoint.load. */
} film_job;

bool ctl_is_film(const char *path) {
    struct stat status;
    char magic[8] = "";
    if (pt_has_extension(path, ".film"))
        return true;
    int file =
        stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0)
        return false;
    bool is_film = read(file, magic, sizeof magic) > 0 && !memcmp(magic, "PHOTFILM", sizeof magic);
    close(file);
    return is_film;
}

/* The part that the text begins by naming, as films[N] or by its hash; or NULL. */
static const char *part_named_at(const film_job *job, const char *text, size_t *length) {
    if (pt_starts_with(text, "films[")) {
        char *end = NULL;
        unsigned long index = strtoul(text + strlen("films["), &end, 10);
        *length = (size_t)(end - text) + 1;
        return *end == ']' && index < job->count ? job->parts[index] : NULL;
    }
    const char *const *part = job->parts;
    for (const cJSON *hash = job->hashes->child; hash; hash = hash->next, part++) {
        *length = strlen(hash->valuestring);
        if (*length && pt_starts_with(text, hash->valuestring))
            return *part;
    }
    return NULL;
}

/* Puts the parts' file names in the daemon's message. Returns whether the message named a part. */
static bool name_parts(const film_job *job, photon_error *error) {
    pt_buffer text = {0};
    bool found = false;
    for (const char *at = error->message; *at;) {
        size_t length = 0;
        const char *part = part_named_at(job, at, &length);
        pt_buffer_append(&text, part ? part : at, part ? strlen(part) : 1);
        at += part ? length : 1;
        found |= part != NULL;
    }
    if (!text.failed)
        snprintf(error->message, sizeof error->message, "%s", pt_buffer_text(&text));
    pt_buffer_free(&text);
    return found;
}

static bool blame_parts(const film_job *job, photon_error *error) {
    if (name_parts(job, error) || job->count > 1)
        return false;
    photon_error cause = *error;
    snprintf(error->message, sizeof error->message, "%.250s: %.770s", *job->parts, cause.message);
    return false;
}

static bool upload_part(film_job *job, const char *part, photon_error *error) {
    ctl_farm_status("sending %s", part);
    cJSON *sent = ctl_upload_file(job->session.client, job->session.options, part, error);
    bool done =
        sent && (pt_json_push(job->hashes, cJSON_CreateString(pt_json_string(sent, "hash", ""))) ||
                 ctl_fail_for_memory(error));
    cJSON_Delete(sent);
    return done;
}

/* With --upload the model's files go too, and `request` names them. */
static bool upload_all(film_job *job, cJSON *request, photon_error *error) {
    const ctl_session *session = &job->session;
    cJSON_Delete(job->hashes);
    job->hashes = cJSON_CreateArray();
    for (size_t i = 0; i < job->count; i++) {
        if (!upload_part(job, job->parts[i], error))
            return false;
        if (job->count > 1)
            ctl_farm_progress((double)(i + 1) / (double)(job->count + 1));
    }
    if (!session->model || !session->options->upload || session->is_private)
        return true;
    bool sent = ctl_upload(session->client, session->options, session->model, request, error);
    cJSON_DeleteItemFromObjectCaseSensitive(request, "path");
    return sent;
}

/* Saves the frame, and frees the reply. */
static bool save(const film_job *job, photon_message *reply, photon_error *error) {
    bool saved = ctl_save_frame(job->session.options, NULL, reply, error);
    photon_message_free(reply);
    return saved;
}

static bool merge(ctl_session *session, void *context, photon_error *error) {
    film_job *job = context;
    if (!upload_all(job, job->params, error))
        return false;
    if (!pt_json_set(job->params, "films", cJSON_Duplicate(job->hashes, true)))
        return ctl_fail_for_memory(error);
    ctl_farm_status("merging");
    photon_message *reply =
        ctl_call(session->client, session->options, "film.merge", job->params, error);
    return reply ? save(job, reply, error) : blame_parts(job, error);
}

/* Moves the settings from the parameters of frame.get to new ones for view.set. The film's own time
 * limit is lifted, since it may have run out. */
static cJSON *plan_view(cJSON *params, const char *name, pt_error *err) {
    cJSON *view = cJSON_CreateObject();
    bool good = ctl_set(view, "view", cJSON_CreateString(name), err) &&
                ctl_set(view, "time_limit", cJSON_CreateNull(), err);
    for (cJSON *item = params->child, *next = NULL; good && item; item = next) {
        next = item->next;
        if (!ctl_property(ctl_method_schema("frame.get"), item->string))
            good = ctl_move(params, view, item->string, err);
    }
    if (good && ctl_set(params, "view", cJSON_CreateString(name), err) &&
        ctl_set(params, "wait", cJSON_CreateTrue(), err))
        return view;
    cJSON_Delete(view);
    return NULL;
}

/* These settings go to the view, so the daemon does not see that the picture has no use for them.
 */
static void warn_of_tone_mapping(const cJSON *params) {
    static const char *const keys[] = {"exposure", "tonemap", "look"};
    bool is_linear = pt_json_is(params, "format", "exr") || pt_json_is(params, "format", "hdr") ||
                     pt_json_is(params, "format", "npy");
    for (size_t i = 0; is_linear && i < PT_COUNT(keys); i++)
        if (pt_json_get(params, keys[i]))
            ctl_say("warning: %s is ignored: it applies only to the colour in a PNG or JPEG",
                    keys[i]);
}

static bool finish_view(film_job *job, const char *name, double film_spp, photon_error *error) {
    const ctl_session *session = &job->session;
    double wanted = pt_json_number(job->params, "spp", film_spp);
    if (wanted < film_spp)
        return ctl_fail(error, "invalid_params",
                        "%.500s has %.0f samples already; spp is the count to reach, not %.0f more",
                        *job->parts, film_spp, wanted);
    warn_of_tone_mapping(job->params);
    pt_error err;
    cJSON *view = plan_view(job->params, name, &err);
    if (!view)
        return ctl_fail_as(error, &err);
    ctl_farm_status("rendering %s", session->options->output);
    photon_message *set = ctl_call(session->client, session->options, "view.set", view, error);
    photon_message *reply =
        set ? ctl_call(session->client, session->options, "frame.get", job->params, error) : NULL;
    photon_message_free(set);
    cJSON_Delete(view);
    return reply && save(job, reply, error);
}

/* The view and its scene get one name, and a ttl in case photonctl is killed. */
static bool plan_load(film_job *job, const char *name, pt_error *err) {
    if (!ctl_set(job->load, "upload", cJSON_Duplicate(job->hashes->child, false), err))
        return false;
    if (!ctl_set(job->load, "ttl", cJSON_CreateNumber(CTL_ORPHAN_SECONDS), err))
        return false;
    if (!ctl_set(job->load, "view", cJSON_CreateString(name), err))
        return false;
    return ctl_set(job->load, "scene", cJSON_CreateString(name), err);
}

static bool resume(ctl_session *session, void *context, photon_error *error) {
    film_job *job = context;
    pt_error err;
    char name[CTL_NAME_BYTES];
    if (!upload_all(job, job->load, error))
        return false;
    if (!ctl_random_name(name, &err) || !plan_load(job, name, &err))
        return ctl_fail_as(error, &err);
    cJSON *loaded = ctl_ask(session->client, session->options, "checkpoint.load", job->load, error);
    session->is_bound |= loaded != NULL;
    bool done = loaded ? finish_view(job, name, pt_json_number(loaded, "spp", 0), error)
                       : blame_parts(job, error);
    ctl_unload(session->client, name);
    cJSON_Delete(loaded);
    return done;
}

static bool plan(film_job *job, const cJSON *schema, pt_error *err) {
    const char *output = job->session.options->output;
    if (!pt_schema_check(schema, job->params, "parameter", err))
        return false;
    if (!job->count)
        return pt_fail(err, PT_E_INVALID_PARAMS, "name the parts: photonctl merge PART... -o FILE");
    if (!output)
        return pt_fail(err, PT_E_INVALID_PARAMS, "say where the picture goes: -o FILE");
    job->load = ctl_long_params(job->params, err);
    return job->load && ctl_output_prepare(job->session.options->outputs, schema, job->params, err);
}

static ctl_exit work_on_parts(film_job *job, ctl_work_fn work) {
    if (ctl_take_flag(job->params, "skip_existing") &&
        ctl_skip_existing(job->session.options, NULL))
        return CTL_EXIT_OK;
    for (size_t i = 0; i < job->count; i++) {
        pt_error err;
        if (access(job->parts[i], R_OK) != 0) {
            pt_error_set(&err, errno == ENOENT ? PT_E_NOT_FOUND : PT_E_IO, "%.500s: %m",
                         job->parts[i]);
            return ctl_report(&err);
        }
    }
    cJSON *model = cJSON_DetachItemFromObjectCaseSensitive(job->params, "model");
    job->session.model = cJSON_GetStringValue(model);
    job->session.film = *job->parts;
    ctl_exit code = ctl_session_run(&job->session, work, job);
    cJSON_Delete(model);
    return code;
}

static ctl_exit run(film_job *job, const cJSON *schema, ctl_work_fn work) {
    pt_error err;
    ctl_exit code = plan(job, schema, &err) ? work_on_parts(job, work) : ctl_report(&err);
    cJSON_Delete(job->hashes);
    cJSON_Delete(job->load);
    return code;
}

ctl_exit ctl_run_resume(const ctl_options *options, const char *part, cJSON *params) {
    pt_error err;
    film_job job = {.session.options = options, .parts = &part, .count = 1, .params = params};
    cJSON *schema = ctl_command_schema("resume", &err), *item = NULL;
    bool good = schema != NULL;
    cJSON_ArrayForEach (item, params)
        if (good && !ctl_property(schema, item->string) &&
            (ctl_property(ctl_method_schema("render"), item->string) ||
             ctl_property(pt_catalog_definition("camera"), item->string)))
            good = pt_fail(&err, PT_E_INVALID_PARAMS,
                           "%.100s: a film goes on with the value that it has", item->string);
    ctl_exit code = good ? run(&job, schema, resume) : ctl_report(&err);
    cJSON_Delete(schema);
    return code;
}

ctl_exit ctl_run_merge(const ctl_options *options) {
    pt_error err;
    size_t most = 0;
    while (options->words[most])
        most++;
    const char **parts = pt_alloc(most, sizeof *parts, &err);
    cJSON *schema = parts ? ctl_command_schema("merge", &err) : NULL;
    film_job job = {.session.options = options, .parts = parts};
    job.params = schema ? ctl_params_parse(options->words + 1, schema, parts, most, &err) : NULL;
    while (job.params && parts[job.count])
        job.count++;
    ctl_exit code = job.params ? run(&job, schema, merge) : ctl_report(&err);
    cJSON_Delete(job.params);
    cJSON_Delete(schema);
    free(parts);
    return code;
}
