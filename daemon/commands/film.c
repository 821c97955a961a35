/* checkpoint.load and film.merge: the methods that read films. */
#include "daemon/commands/handlers.h"

#include "daemon/commands/frame_request.h"

#include <stdio.h>
#include <stdlib.h>

static bool add_film(pt_uploads *uploads, const char *hash, cJSON *numbered, int number,
                     pt_error *err) {
    if (!pt_content_hash_check(hash, err))
        return false;
    if (!pt_uploads_look_up(uploads, hash).is_complete)
        return pt_fail(err, PT_E_NOT_FOUND, "the upload %s is not all here; send it with asset.put",
                       hash);
    char key[16];
    snprintf(key, sizeof key, "%d", number);
    if (!cJSON_AddStringToObject(numbered, key, hash))
        return pt_no_room_for_document(err);
    return true;
}

/* An upload set needs a path for each upload, so the films get their numbers as paths. */
static bool number_films(pt_uploads *uploads, const cJSON *hashes, cJSON *numbered, pt_error *err) {
    if (!cJSON_IsArray(hashes) && !add_film(uploads, hashes->valuestring, numbered, 0, err))
        return pt_fail_in(err, "upload");
    int number = 0;
    for (const cJSON *hash = hashes->child; hash; hash = hash->next, number++)
        if (!add_film(uploads, hash->valuestring, numbered, number, err))
            return pt_fail_in(err, "films[%d]", number);
    return true;
}

/* Keeps uploaded films from eviction while they are read. `hashes` is one hash, or a list. */
static pt_upload_set *retain_films(pt_uploads *uploads, const cJSON *hashes, pt_error *err) {
    cJSON *numbered = cJSON_CreateObject();
    pt_upload_set *set = NULL;
    if (number_films(uploads, hashes, numbered, err))
        set = pt_upload_set_create(uploads, numbered, err);
    cJSON_Delete(numbered);
    return set;
}

/* Reads the uploaded films of `hashes`; or if that is NULL, the files of params.paths. */
static pt_restore *start_restore(const pt_call *call, const cJSON *hashes, pt_restore_params params,
                                 pt_error *err) {
    params.uploads = call->uploads;
    if (hashes) {
        params.films = retain_films(call->uploads, hashes, err);
        if (!params.films)
            return NULL;
        params.paths = pt_upload_set_files(params.films);
    }
    pt_restore *restore = NULL;
    if (pt_call_files(call, &params.files, err))
        restore = pt_restore_start(call->registry, &params, err);
    pt_upload_set_release(params.films);
    pt_upload_set_release(params.files);
    return restore;
}

static void abandon_load(void *restore) {
    pt_restore_abandon(restore);
}

static void describe_load(const void *restore, cJSON *progress) {
    cJSON_AddStringToObject(progress, "stage", pt_restore_stage(restore));
}

static const char *checkpoint_name(const pt_call *call) {
    return pt_json_string(call->params, "name", pt_name_param(call, "view"));
}

static void loaded(void *context, pt_restored *restored, const pt_error *restore_error) {
    pt_call *call = context;
    pt_error err = *restore_error;
    pt_view *view = NULL;
    if (restored) {
        const char *scene =
            pt_json_string(call->params, "scene", restored->checkpoint->provenance.scene_name);
        view =
            pt_restored_to_view(call->registry, restored, scene, pt_name_param(call, "view"), &err);
    }
    if (!view) {
        pt_error_prepend(&err, "the checkpoint \"%s\"",
                         pt_json_string(call->params, "upload", checkpoint_name(call)));
        pt_call_finish(call, NULL, &err);
        return;
    }
    pt_apply_ttl(call, &view->entry);
    pt_apply_ttl(call, &view->setup.scene->entry);
    const pt_accumulation *a = view->accumulation;
    cJSON *result = cJSON_CreateObject();
    cJSON_AddStringToObject(result, "view", view->entry.name);
    cJSON_AddStringToObject(result, "scene", view->setup.scene->entry.name);
    cJSON_AddStringToObject(result, "hash", a->scene->scene->hash);
    cJSON_AddNumberToObject(result, "spp", a->spp);
    cJSON_AddNumberToObject(result, "target_spp", a->settings.spp);
    cJSON_AddBoolToObject(result, "exact", !a->provenance.mixed);
    pt_result_add_versions(result, a->epoch, a->revision);
    pt_call_reply(call, result);
}

bool pt_command_checkpoint_load(pt_checkpoint_manager *checkpoints, pt_call *call, pt_error *err) {
    static const pt_job_kind kind = {.abandon = abandon_load, .describe = describe_load};
    const cJSON *upload = pt_json_get(call->params, "upload");
    if (upload && pt_json_get(call->params, "name"))
        return pt_fail(err, PT_E_INVALID_PARAMS, "give either \"name\" or \"upload\", not both");
    char path[PATH_MAX] = "";
    if (!upload) {
        const pt_checkpoint_directory *directory =
            pt_checkpoint_manager_directory(checkpoints, err);
        if (!directory ||
            !pt_checkpoint_directory_path(directory, checkpoint_name(call), path, err))
            return false;
    }
    cJSON *paths = cJSON_CreateStringArray((const char *[]){path}, 1);
    pt_restore_params params = {.paths = paths, .finished = loaded, .context = call};
    pt_restore *restore = start_restore(call, upload, params, err);
    cJSON_Delete(paths);
    if (!restore)
        return false;
    return pt_call_becomes_job(call, &kind, restore);
}

/* A merge while its films are read. After that, the call's job is a frame request. */
typedef struct {
    pt_call *call;
    pt_encoder *encoder;
    pt_restore *restore;
} merge_job;

/* Whether an output needs more than the films' sums, so that their scene must be loaded: labels, a
 * denoiser and the passes that no film layer holds trace rays. A look is part of the scene, and so
 * is the light group of what a shadow catcher shows. */
static bool needs_scene(void *context, const pt_checkpoint *checkpoint) {
    const merge_job *job = context;
    pt_outputs outputs;
    pt_error unused; /* resolve_merged reports it. */
    if (!pt_outputs_read(&outputs, job->call, &checkpoint->settings, &unused))
        return false;
    bool catches_shadows = pt_json_bool(checkpoint->header, "catches_shadows", false);
    for (uint32_t i = 0; i < outputs.specs.count; i++) {
        const pt_output_spec *spec = &outputs.specs.items[i];
        bool denoises = spec->denoiser && (spec->pass != PT_PASS_ALPHA || catches_shadows);
        bool traces = !pt_layers_for_pass(spec->pass) || PT_PASSES_OF_CRYPTOMATTE >> spec->pass & 1;
        if (denoises || traces || (spec->pass == PT_PASS_LIGHT && catches_shadows) ||
            (spec->as_bytes && checkpoint->settings.look[0]))
            return true;
    }
    return outputs.specs.labels.kinds != 0;
}

static bool resolve_merged(const merge_job *job, pt_restored *restored, pt_error *err) {
    pt_call *call = job->call;
    const pt_settings *settings = &restored->checkpoint->settings;
    pt_outputs outputs;
    if (!pt_outputs_read(&outputs, call, settings, err))
        return false;
    char missing[PT_PASS_NAME_SIZE];
    if (pt_settings_lack_pass(settings, &outputs.specs, missing))
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "aov: the films do not hold \"%s\"; render them with it in passes", missing);
    pt_frame_request *request =
        pt_frame_request_create(job->encoder, &outputs, pt_frame_listener_for_call(call), err);
    if (!request)
        return false;
    pt_accumulation *accumulation = pt_restored_to_accumulation(call->registry, restored, err);
    if (!accumulation) {
        pt_frame_request_abandon(request);
        return false;
    }
    pt_settings_merge(&accumulation->settings, call->params);
    pt_frame_request_read(request, call, accumulation, true);
    call->kind = &pt_frame_request_job;
    call->work = request;
    return true;
}

static void merged(void *context, pt_restored *restored, const pt_error *restore_error) {
    merge_job *job = context;
    pt_error err = *restore_error;
    /* Among several films, the error already says which is at fault. */
    if (!restored && cJSON_GetArraySize(pt_json_get(job->call->params, "films")) == 1)
        pt_error_prepend(&err, "films[0]");
    if (!restored || !resolve_merged(job, restored, &err))
        pt_call_finish(job->call, NULL, &err);
    free(job);
}

static void abandon_merge(void *work) {
    merge_job *job = work;
    pt_restore_abandon(job->restore);
    free(job);
}

static void describe_merge(const void *work, cJSON *progress) {
    describe_load(((const merge_job *)work)->restore, progress);
}

bool pt_command_film_merge(pt_encoder *encoder, pt_call *call, pt_error *err) {
    static const pt_job_kind kind = {.abandon = abandon_merge, .describe = describe_merge};
    pt_outputs outputs; /* Only to refuse bad output keys before the films are read. */
    if (!pt_outputs_read(&outputs, call, &(pt_settings){0}, err))
        return false;
    merge_job *job = pt_alloc(1, sizeof *job, err);
    if (!job)
        return false;
    *job = (merge_job){.call = call, .encoder = encoder};
    pt_restore_params params = {
        .trusts_resident = true, .needs_scene = needs_scene, .finished = merged, .context = job};
    job->restore = start_restore(call, pt_json_get(call->params, "films"), params, err);
    if (!job->restore) {
        free(job);
        return false;
    }
    return pt_call_becomes_job(call, &kind, job);
}
