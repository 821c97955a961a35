/* Resuming the views that the last run autosaved. An autosave that cannot be resumed stays on disk,
 * since the cause may be one that the user can mend. */
#include "daemon/checkpoint/manager.h"

#include "base/log.h"

static void log_refusal(const pt_checkpoint_manager *manager, const pt_checkpoint_entry *item,
                        const pt_error *err) {
    pt_log(PT_LOG_WARNING, "%s/%s.film is not resumed, and is left in place: %s",
           manager->views.folder, item->name, err->message);
}

static void resume_view(void *context, pt_restored *restored, const pt_error *restore_error) {
    pt_checkpoint_manager *manager = context;
    const pt_checkpoint_entry *item =
        &PT_ITEMS(manager->autosaves, pt_checkpoint_entry)[manager->next_autosave++];
    const cJSON *header = restored ? restored->checkpoint->header : NULL;
    pt_error err = *restore_error;
    pt_view *view = restored ? pt_restored_to_view(manager->registry, restored,
                                                   pt_json_string(header, "scene", ""),
                                                   pt_json_string(header, "view", item->name), &err)
                             : NULL;
    if (view) {
        const pt_accumulation *a = view->accumulation;
        view->entry.ttl = pt_json_number(header, "ttl", 0);
        view->setup.scene->entry.ttl = pt_json_number(header, "scene_ttl", 0);
        view->autosave.revision = a->revision;
        view->autosave.spp = a->spp;
        memcpy(view->autosave.name, item->name, sizeof view->autosave.name);
        pt_log(PT_LOG_INFO, "resumed the view \"%s\" at %u of %u samples", view->entry.name, a->spp,
               a->settings.spp);
    } else {
        log_refusal(manager, item, &err);
    }
    pt_autosaves_resume(manager);
    if (!manager->resuming)
        manager->resumed(manager);
}

void pt_autosaves_resume(pt_checkpoint_manager *manager) {
    for (manager->resuming = NULL;
         manager->next_autosave < PT_ITEM_COUNT(manager->autosaves, pt_checkpoint_entry);
         manager->next_autosave++) {
        const pt_checkpoint_entry *item =
            &PT_ITEMS(manager->autosaves, pt_checkpoint_entry)[manager->next_autosave];
        char path[PATH_MAX];
        pt_error err;
        pt_error_set(&err, PT_E_DEVICE, "it was running at %d failures of the device",
                     PT_MOST_CRASHES);
        if (item->crashes < PT_MOST_CRASHES &&
            pt_checkpoint_directory_path(&manager->views, item->name, path, &err)) {
            cJSON *paths = cJSON_CreateStringArray((const char *[]){path}, 1);
            pt_restore_params params = {.paths = paths,
                                        .uploads = manager->uploads,
                                        .trusts_resident = true,
                                        .finished = resume_view,
                                        .context = manager};
            manager->resuming = pt_restore_start(manager->registry, &params, &err);
            cJSON_Delete(paths);
        }
        if (manager->resuming)
            return;
        log_refusal(manager, item, &err);
    }
}
