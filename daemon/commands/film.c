/* checkpoint.load and film.merge: the methods that read films. */
#include "daemon/commands/handlers.h"

#include "daemon/commands/frame_request.h"

#include <stdio.h>

static void abandon(void *restore) {
    pt_restore_abandon(restore);
}

static void describe(const void *restore, cJSON *progress) {
    cJSON_AddStringToObject(progress, "stage", pt_restore_stage(restore));
}

static bool add_film(pt_uploads *uploads, const char *hash, cJSON *numbered, int number,
                     pt_error *err) {
    char key[16];
    snprintf(key, sizeof key, "%d", number);
    return pt_content_hash_check(hash, err) &&
           (pt_uploads_look_up(uploads, hash).is_complete ||
            pt_fail(err, PT_E_NOT_FOUND, "the upload %s is not all here; send it with asset.put",
                    hash)) &&
           (cJSON_AddStringToObject(numbered, key, hash) || pt_no_room_for_document(err));
}

/* `hashes` is one upload, or a list of them. */
static pt_upload_set *hold_films(pt_uploads *uploads, const cJSON *hashes, pt_error *err) {
    cJSON *numbered = cJSON_CreateObject();
    bool good = cJSON_IsArray(hashes) || add_film(uploads, hashes->valuestring, numbered, 0, err) ||
                pt_fail_in(err, "upload");
    int number = 0;
    for (const cJSON *hash = hashes->child; good && hash; hash = hash->next, number++)
        good = add_film(uploads, hash->valuestring, numbered, number, err) ||
               pt_fail_in(err, "films[%d]", number);
    pt_upload_set *set = good ? pt_upload_set_create(uploads, numbered, err) : NULL;
    cJSON_Delete(numbered);
    return set;
}

/* From `hashes`; or if that is NULL, from the order's paths. */
static bool start(pt_call *call, const cJSON *hashes, pt_restore_order order, pt_error *err) {
    static const pt_job_kind kind = {.abandon = abandon, .describe = describe};
    order.uploads = call->service->uploads;
    order.context = call;
    if (hashes && (order.films = hold_films(order.uploads, hashes, err)))
        order.paths = pt_upload_set_files(order.films);
    pt_restore *restore = (!hashes || order.films) && pt_call_files(call, &order.files, err)
                              ? pt_restore_start(&call->service->registry, &order, err)
                              : NULL;
    pt_upload_set_release(order.films);
    pt_upload_set_release(order.files);
    return restore && pt_call_becomes_job(call, &kind, restore);
}

static const char *checkpoint_name(const pt_call *call) {
    return pt_json_string(call->params, "name", pt_name_param(call, "view"));
}

static void loaded(void *context, pt_restored *restored, const pt_error *restore_error) {
    pt_call *call = context;
    pt_error err = *restore_error;
    pt_view *view =
        restored ? pt_restored_to_view(&call->service->registry, restored,
                                       pt_json_string(call->params, "scene",
                                                      restored->checkpoint->provenance.scene_name),
                                       pt_name_param(call, "view"), &err)
                 : NULL;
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
    cJSON_AddStringToObject(result, "hash", a->scene->scene->source.hash);
    cJSON_AddNumberToObject(result, "spp", a->spp);
    cJSON_AddNumberToObject(result, "target_spp", a->settings.spp);
    cJSON_AddBoolToObject(result, "exact", !a->provenance.mixed);
    pt_add_versions(result, a->epoch, a->revision);
    pt_call_reply(call, result);
}

bool pt_command_checkpoint_load(pt_call *call, pt_error *err) {
    const cJSON *upload = pt_json_get(call->params, "upload");
    if (upload && pt_json_get(call->params, "name"))
        return pt_fail(err, PT_E_INVALID_PARAMS, "give either \"name\" or \"upload\", not both");
    char path[PATH_MAX] = "";
    const pt_shelf *shelf = upload ? NULL : pt_keeper_shelf(&call->service->keeper, err);
    if (!upload && !(shelf && pt_shelf_path(shelf, checkpoint_name(call), path, err)))
        return false;
    cJSON *paths = cJSON_CreateStringArray((const char *[]){path}, 1);
    bool started = start(call, upload, (pt_restore_order){.paths = paths, .finished = loaded}, err);
    cJSON_Delete(paths);
    return started;
}

static bool needs_scene(void *call, const pt_checkpoint *checkpoint) {
    pt_outputs outputs;
    pt_error ignored;
    bool needed = false;
    if (!pt_outputs_read(&outputs, call, checkpoint->settings.passes, &ignored))
        return false;
    for (const pt_wish *wish = outputs.wishes.items;
         wish < outputs.wishes.items + outputs.wishes.count; wish++)
        needed |= wish->denoiser || !pt_layers_for_pass(wish->pass) ||
                  (wish->as_bytes && checkpoint->settings.look[0]);
    return needed;
}

static bool develop(pt_call *call, pt_restored *restored, pt_error *err) {
    const pt_settings *settings = &restored->checkpoint->settings;
    pt_outputs outputs;
    if (!pt_outputs_read(&outputs, call, settings->passes, err))
        return false;
    uint32_t missing = outputs.wishes.passes & ~pt_settings_readable_passes(settings);
    if (missing)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "aov: the films do not hold \"%s\"; render them with it in passes",
                       pt_pass_names[pt_highest_bit(missing)]);
    pt_take *take = pt_take_create(call->service, &outputs, pt_take_answers(call), err);
    pt_accumulation *a =
        take ? pt_restored_to_accumulation(&call->service->registry, restored, err) : NULL;
    if (!a) {
        if (take)
            pt_take_abandon(take);
        return false;
    }
    pt_settings_merge(&a->settings, call->params);
    pt_take_from(take, a, true);
    call->kind = &pt_take_job;
    call->work = take;
    return true;
}

static void merged(void *context, pt_restored *restored, const pt_error *restore_error) {
    pt_call *call = context;
    pt_error err = *restore_error;
    if (!restored && cJSON_GetArraySize(pt_json_get(call->params, "films")) == 1)
        pt_error_prepend(&err, "films[0]");
    if (!restored || !develop(call, restored, &err))
        pt_call_finish(call, NULL, &err);
}

bool pt_command_film_merge(pt_call *call, pt_error *err) {
    pt_outputs outputs;
    return pt_outputs_read(&outputs, call, 0, err) &&
           start(call, pt_json_get(call->params, "films"),
                 (pt_restore_order){
                     .trusts_resident = true, .needs_scene = needs_scene, .finished = merged},
                 err);
}
