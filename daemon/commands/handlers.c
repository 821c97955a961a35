#include "daemon/commands/handlers.h"

const pt_handler *pt_find_handler(const char *method) {
#define HANDLER_ROW(method, name, starts_work, waits)                                              \
    {method, pt_command_##name, starts_work, waits},
    static const pt_handler handlers[] = {PT_HANDLERS(HANDLER_ROW)};
    for (size_t i = 0; i < PT_COUNT(handlers); i++)
        if (strcmp(handlers[i].method, method) == 0)
            return &handlers[i];
    return NULL;
}

pt_named_scene *pt_call_scene(const pt_call *call, const char *name, pt_error *err) {
    pt_named_scene *scene = pt_registry_find_scene(&call->service->registry, name, err);
    const char *expected = pt_json_string(call->params, "if_hash", NULL);
    if (!expected || (scene && strcmp(expected, scene->shared->scene->source.hash) == 0))
        return scene;
    if (scene)
        pt_error_set(err, PT_E_CONFLICT, "if_hash: the scene \"%s\" has the hash %s", name,
                     scene->shared->scene->source.hash);
    return NULL;
}

bool pt_call_view_setup(const pt_call *call, pt_view_setup *setup, pt_error *err) {
    const pt_view *view =
        pt_registry_find_view(&call->service->registry, pt_name_param(call, "view"), NULL);
    *setup = view ? view->setup : (pt_view_setup){.settings = pt_default_settings()};
    setup->scene = pt_call_scene(
        call,
        pt_json_string(call->params, "scene", view ? view->setup.scene->entry.name : "default"),
        err);
    return setup->scene != NULL;
}

pt_view *pt_call_put_view(const pt_call *call, const pt_view_setup *setup, pt_error *err) {
    return pt_registry_put_view(&call->service->registry, pt_name_param(call, "view"), setup, err);
}

pt_view *pt_call_view(const pt_call *call, pt_error *err) {
    pt_view *view =
        pt_registry_find_view(&call->service->registry, pt_name_param(call, "view"), NULL);
    pt_view_setup setup;
    if (!pt_call_view_setup(call, &setup, err))
        return NULL;
    if (!view)
        return pt_call_put_view(call, &setup, err);
    if (view->setup.scene == setup.scene)
        return view;
    pt_error_set(err, PT_E_CONFLICT, "scene: the view \"%s\" looks at \"%s\"", view->entry.name,
                 view->setup.scene->entry.name);
    return NULL;
}

bool pt_files_param(pt_uploads *uploads, const cJSON *params, pt_upload_set **set, pt_error *err) {
    const cJSON *files = pt_json_get(params, "files");
    *set = files ? pt_upload_set_create(uploads, files, err) : NULL;
    return !files || *set;
}

void pt_setup_merge(pt_view_setup *setup, const cJSON *params) {
    pt_settings_merge(&setup->settings, params);
    pt_camera_keys_merge(&setup->camera_keys, pt_json_get(params, "camera"));
}

void pt_apply_ttl(const pt_call *call, pt_entry *entry) {
    if (pt_json_get(call->params, "ttl"))
        entry->ttl = pt_json_number(call->params, "ttl", 0);
}

void pt_add_versions(cJSON *json, uint64_t epoch, uint64_t revision) {
    cJSON_AddNumberToObject(json, "epoch", (double)epoch);
    cJSON_AddNumberToObject(json, "revision", (double)revision);
}

void pt_add_progress(cJSON *json, const pt_accumulation *a) {
    double left = pt_accumulation_seconds_left(a);
    cJSON_AddNumberToObject(json, "spp", a->spp);
    cJSON_AddNumberToObject(json, "target_spp", a->settings.spp);
    cJSON_AddNumberToObject(json, "samples_per_second", round(a->samples_per_second));
    pt_json_add(json, "seconds_left", left < 0 ? cJSON_CreateNull() : cJSON_CreateNumber(left));
}
