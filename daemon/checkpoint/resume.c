/* Resuming the views that earlier runs autosaved. An autosave that is not resumed stays on disk,
 * since the cause may be one that the user can mend, until a better save of its picture exists. */
#include "daemon/checkpoint/manager.h"

#include "base/clock.h"
#include "base/log.h"

#include <stdio.h>
#include <stdlib.h>

static uint32_t autosave_count(const pt_checkpoint_manager *manager) {
    return PT_ITEM_COUNT(manager->autosaves, pt_old_autosave);
}

static pt_old_autosave *autosave_at(const pt_checkpoint_manager *manager, uint32_t index) {
    return &PT_ITEMS(manager->autosaves, pt_old_autosave)[index];
}

/* A file whose header cannot be read keeps no samples here, and its restore reports why. */
static void read_header(const pt_checkpoint_directory *directory, pt_old_autosave *old) {
    char path[PATH_MAX];
    pt_checkpoint checkpoint = {0};
    pt_error ignored;
    if (pt_checkpoint_directory_path(directory, old->file.name, path, &ignored) &&
        pt_checkpoint_peek(&checkpoint, path, &ignored) &&
        pt_film_identity_of_checkpoint(&old->identity, &checkpoint, &ignored)) {
        snprintf(old->view, sizeof old->view, "%s",
                 pt_json_string(checkpoint.header, "view", old->file.name));
        old->spp = checkpoint.spp;
    }
    pt_checkpoint_free(&checkpoint);
}

static int compare_views(const void *a, const void *b) {
    return strcmp(((const pt_old_autosave *)a)->view, ((const pt_old_autosave *)b)->view);
}

/* Where two saves want one name, the first to resume gets it. So the picture that was worked on
 * last comes first, and among the saves of one picture, the one with the most samples. */
static int compare_precedence(const void *a, const void *b) {
    const pt_old_autosave *first = a, *second = b;
    if (first->picture_saved != second->picture_saved)
        return first->picture_saved > second->picture_saved ? -1 : 1;
    if (first->spp != second->spp)
        return first->spp > second->spp ? -1 : 1;
    if (first->file.saved != second->file.saved)
        return first->file.saved > second->file.saved ? -1 : 1;
    return strcmp(first->file.name, second->file.name);
}

static void sort_by_precedence(pt_old_autosave *all, uint32_t count) {
    qsort(all, count, sizeof *all, compare_views);
    for (pt_old_autosave *a = all; a < all + count; a++)
        for (pt_old_autosave *b = a + 1; a->spp && b < all + count && !compare_views(a, b); b++)
            if (pt_film_identity_equal(&a->identity, &b->identity)) {
                a->picture_saved = fmax(a->picture_saved, b->file.saved);
                b->picture_saved = fmax(b->picture_saved, a->file.saved);
            }
    qsort(all, count, sizeof *all, compare_precedence);
}

bool pt_autosaves_list(pt_checkpoint_manager *manager, pt_error *err) {
    pt_buffer files = {0};
    bool is_listed = pt_checkpoint_directory_list(&manager->views, &files, err);
    for (uint32_t i = 0; is_listed && i < PT_ITEM_COUNT(files, pt_checkpoint_entry); i++) {
        pt_old_autosave old = {.file = PT_ITEMS(files, pt_checkpoint_entry)[i]};
        old.picture_saved = old.file.saved;
        read_header(&manager->views, &old);
        pt_buffer_append(&manager->autosaves, &old, sizeof old);
    }
    pt_buffer_free(&files);
    if (!is_listed || !pt_buffer_check(&manager->autosaves, err))
        return false;
    if (manager->autosaves.size)
        sort_by_precedence(autosave_at(manager, 0), autosave_count(manager));
    return true;
}

static pt_restore *start_restore(pt_checkpoint_manager *manager, const pt_old_autosave *old,
                                 void (*finished)(void *, pt_restored *, const pt_error *),
                                 pt_error *err) {
    char path[PATH_MAX];
    if (!pt_checkpoint_directory_path(&manager->views, old->file.name, path, err))
        return NULL;
    cJSON *paths = cJSON_CreateStringArray((const char *[]){path}, 1);
    pt_restore_params params = {.paths = paths,
                                .uploads = manager->uploads,
                                .trusts_resident = true,
                                .finished = finished,
                                .context = manager};
    pt_restore *restore = pt_restore_start(manager->registry, &params, err);
    cJSON_Delete(paths);
    return restore;
}

static void log_refusal(const pt_checkpoint_manager *manager, const pt_old_autosave *old,
                        const pt_error *err) {
    pt_log(PT_LOG_WARNING, "%s/%s.film is not resumed, and is left in place: %s",
           manager->views.folder, old->file.name, err->message);
}

/* The file is the view's own from now on. */
static void hand_over(pt_old_autosave *old, pt_view *view) {
    memcpy(view->autosave.name, old->file.name, sizeof view->autosave.name);
    view->autosave.spp = old->spp;
    old->state = PT_AUTOSAVE_GONE;
}

static void log_resumed(const pt_view *view) {
    pt_log(PT_LOG_INFO, "resumed the view \"%s\" at %u of %u samples", view->entry.name,
           view->accumulation->spp, view->accumulation->settings.spp);
}

static bool has_picture_of(const pt_old_autosave *old, const pt_view *view) {
    pt_film_identity identity;
    return old->spp && strcmp(old->view, view->entry.name) == 0 &&
           pt_film_identity_of_accumulation(&identity, view->accumulation, &(pt_error){0}) &&
           pt_film_identity_equal(&old->identity, &identity);
}

static bool remove_if_superseded(pt_checkpoint_manager *manager, pt_old_autosave *old,
                                 const pt_view *view) {
    if (old->spp > view->autosave.spp || !has_picture_of(old, view))
        return false;
    pt_autosave_remove(manager, old->file.name);
    old->state = PT_AUTOSAVE_GONE;
    return true;
}

/* Taking a name would restart the views that have it, and delete their autosaves. */
static bool check_names_are_free(pt_registry *registry, const char *view, const char *scene,
                                 const pt_restored *restored, pt_error *err) {
    if (pt_registry_find_view(registry, view, NULL))
        return pt_fail(err, PT_E_CONFLICT, "a later save has another view \"%s\"", view);
    const pt_named_scene *named = pt_registry_find_scene(registry, scene, NULL);
    if (named && strcmp(named->shared->scene->hash, restored->scene->scene->hash) != 0)
        return pt_fail(err, PT_E_CONFLICT, "a later save has another scene \"%s\"", scene);
    return true;
}

static bool make_view(pt_registry *registry, pt_old_autosave *old, pt_restored *restored,
                      pt_error *err) {
    const cJSON *header = restored->checkpoint->header;
    const char *name = pt_json_string(header, "view", old->file.name),
               *scene = pt_json_string(header, "scene", "");
    if (!check_names_are_free(registry, name, scene, restored, err))
        return false;
    bool is_new_scene = !pt_registry_find_scene(registry, scene, NULL);
    pt_view *view = pt_restored_to_view(registry, restored, scene, name, err);
    if (!view)
        return false;
    view->entry.ttl = view->autosave.ttl = pt_json_number(header, "ttl", 0);
    view->autosave.scene_ttl = pt_json_number(header, "scene_ttl", 0);
    if (is_new_scene)
        view->setup.scene->entry.ttl = view->autosave.scene_ttl;
    view->autosave.revision = view->accumulation->revision;
    old->spp = view->accumulation->spp;
    hand_over(old, view);
    log_resumed(view);
    return true;
}

/* Lets go of the entries that need no more watching, and starts every ttl afresh: no client could
 * use a view while the others were being resumed. */
static void finish_resuming(pt_checkpoint_manager *manager) {
    uint32_t left = 0;
    for (uint32_t i = 0; i < autosave_count(manager); i++)
        if (autosave_at(manager, i)->state == PT_AUTOSAVE_LEFT)
            *autosave_at(manager, left++) = *autosave_at(manager, i);
    pt_buffer_truncate(&manager->autosaves, left * sizeof(pt_old_autosave));
    if (!left)
        pt_buffer_free(&manager->autosaves);
    double now = pt_now();
    PT_LIST_EACH (link, &manager->registry->views)
        ((pt_entry *)link)->last_used = now;
    PT_LIST_EACH (link, &manager->registry->scenes)
        ((pt_entry *)link)->last_used = now;
}

static void resume_view(void *context, pt_restored *restored, const pt_error *restore_error) {
    pt_checkpoint_manager *manager = context;
    pt_old_autosave *old = autosave_at(manager, manager->next_autosave++);
    pt_error err = *restore_error;
    if (!restored || !make_view(manager->registry, old, restored, &err))
        log_refusal(manager, old, &err);
    pt_autosaves_resume(manager);
    if (!manager->resuming)
        manager->resumed(manager);
}

static bool check_crashes(pt_old_autosave *old, pt_error *err) {
    if (old->file.crashes < PT_MOST_CRASHES)
        return true;
    old->state = PT_AUTOSAVE_REFUSED;
    return pt_fail(err, PT_E_DEVICE, "it was running at %d failures of the device",
                   PT_MOST_CRASHES);
}

void pt_autosaves_resume(pt_checkpoint_manager *manager) {
    for (manager->resuming = NULL; manager->next_autosave < autosave_count(manager);
         manager->next_autosave++) {
        pt_old_autosave *old = autosave_at(manager, manager->next_autosave);
        const pt_view *view = pt_registry_find_view(manager->registry, old->view, NULL);
        if (view && remove_if_superseded(manager, old, view))
            continue;
        pt_error err;
        pt_error_set(&err, PT_E_CONFLICT, "a later save has another view \"%s\"", old->view);
        if (check_crashes(old, &err) && !view)
            manager->resuming = start_restore(manager, old, resume_view, &err);
        if (manager->resuming)
            return;
        log_refusal(manager, old, &err);
    }
    finish_resuming(manager);
}

void pt_autosaves_remove_superseded(pt_checkpoint_manager *manager, const pt_view *view) {
    for (uint32_t i = 0; !manager->resuming && i < autosave_count(manager); i++)
        if (autosave_at(manager, i)->state == PT_AUTOSAVE_LEFT)
            remove_if_superseded(manager, autosave_at(manager, i), view);
}

/* The view keeps its own settings, and takes only the samples. */
static void resume_into_view(void *context, pt_restored *restored, const pt_error *restore_error) {
    pt_checkpoint_manager *manager = context;
    pt_registry *registry = manager->registry;
    pt_view *view = manager->late.view;
    pt_old_autosave *old = manager->late.autosave;
    manager->late.restore = NULL;
    view->autosave.matched_revision = 0; /* Whatever happens, the view is matched again. */
    pt_error err = *restore_error;
    if (restored) {
        pt_accumulated_samples *progress = &restored->progress;
        old->spp = progress->spp;
        if (old->spp <= view->accumulation->spp || old->spp > view->setup.settings.spp)
            return;
        progress->mixed |=
            strcmp(restored->checkpoint->provenance.fingerprint, registry->fingerprint) != 0;
        pt_view_setup setup = view->setup;
        if (pt_registry_resume_view(registry, view->entry.name, &setup, progress, &err)) {
            hand_over(old, view);
            log_resumed(view);
            return;
        }
    }
    old->state = PT_AUTOSAVE_REFUSED;
    log_refusal(manager, old, &err);
}

/* Of the autosaves that were left in place, the best that the view could go on from; or NULL. */
static pt_old_autosave *find_match(const pt_checkpoint_manager *manager, const pt_view *view) {
    for (uint32_t i = 0; i < autosave_count(manager); i++) {
        pt_old_autosave *old = autosave_at(manager, i);
        if (old->state == PT_AUTOSAVE_LEFT && old->spp <= view->setup.settings.spp &&
            has_picture_of(old, view))
            return old;
    }
    return NULL;
}

void pt_autosaves_match(pt_checkpoint_manager *manager, pt_view *view) {
    const pt_accumulation *a = view->accumulation;
    if (manager->resuming || manager->closing || manager->late.restore ||
        view->autosave.matched_revision == a->revision)
        return;
    view->autosave.matched_revision = a->revision;
    pt_old_autosave *old = find_match(manager, view);
    if (!old)
        return;
    if (old->spp <= a->spp) {
        if (!view->autosave.name[0])
            hand_over(old, view);
        pt_autosaves_remove_superseded(manager, view);
        return;
    }
    pt_error err;
    manager->late.view = view;
    manager->late.autosave = old;
    manager->late.restore = start_restore(manager, old, resume_into_view, &err);
    if (!manager->late.restore)
        log_refusal(manager, old, &err);
}
