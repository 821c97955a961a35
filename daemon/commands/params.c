#include "daemon/commands/params.h"

pt_named_scene *pt_call_scene(const pt_call *call, const char *name, pt_error *err) {
    pt_named_scene *scene = pt_registry_find_scene(call->registry, name, err);
    const char *expected = pt_json_string(call->params, "if_hash", NULL);
    if (!scene || !expected || strcmp(expected, scene->shared->scene->hash) == 0)
        return scene;
    pt_error_set(err, PT_E_CONFLICT, "if_hash: the scene \"%s\" has the hash %s", name,
                 scene->shared->scene->hash);
    return NULL;
}

bool pt_call_view_setup(const pt_call *call, pt_view_setup *setup, pt_error *err) {
    const pt_view *view = pt_registry_find_view(call->registry, pt_name_param(call, "view"), NULL);
    *setup = view ? view->setup : (pt_view_setup){.settings = pt_settings_default()};
    const char *current = view ? view->setup.scene->entry.name : "default";
    setup->scene = pt_call_scene(call, pt_json_string(call->params, "scene", current), err);
    return setup->scene != NULL;
}

pt_view *pt_call_put_view(const pt_call *call, const pt_view_setup *setup, pt_error *err) {
    return pt_registry_put_view(call->registry, pt_name_param(call, "view"), setup, err);
}

pt_view *pt_call_view(const pt_call *call, pt_error *err) {
    pt_view *view = pt_registry_find_view(call->registry, pt_name_param(call, "view"), NULL);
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

bool pt_view_setup_merge(pt_view_setup *setup, const cJSON *params, pt_error *err) {
    if (!pt_camera_check_keys(pt_json_get(params, "camera"), err))
        return pt_fail_in(err, "camera");
    pt_settings_merge(&setup->settings, params);
    pt_camera_keys_merge(&setup->camera_keys, pt_json_get(params, "camera"));
    return true;
}

void pt_apply_ttl(const pt_call *call, pt_entry *entry) {
    if (pt_json_get(call->params, "ttl"))
        entry->ttl = pt_json_number(call->params, "ttl", 0);
}
