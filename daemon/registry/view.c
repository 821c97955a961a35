/* The registry's views: checking a setup, giving a view the accumulation that it calls for, and
 * telling the view's watchers of each change. */
#include "daemon/registry/registry.h"

#include "base/log.h"
#include "daemon/scene/json/camera_keyframes.h"

#include <inttypes.h>
#include <stdlib.h>

pt_view *pt_registry_find_view(pt_registry *registry, const char *name, pt_error *err) {
    pt_view *view = (pt_view *)pt_entry_find(&registry->views, "view", name, err);
    if (view)
        view->setup.scene->entry.last_used = view->entry.last_used;
    return view;
}

bool pt_registry_check_setup(const pt_registry *registry, const pt_view_setup *setup, pt_shot *shot,
                             pt_error *err) {
    const pt_settings *settings = &setup->settings;
    pt_rectangle whole = pt_settings_whole(settings);
    if ((uint64_t)whole.width * whole.height > registry->limits->max_pixels)
        return pt_fail(err, PT_E_LIMIT,
                       "width, height: %u x %u is more than max_pixels (%" PRIu64 ")", whole.width,
                       whole.height, registry->limits->max_pixels);
    const pt_scene *scene = setup->scene->shared->scene;
    pt_timing timing = pt_settings_timing(settings);
    if (!pt_settings_check(settings, err))
        return false;
    if (!pt_scene_look(scene, settings->look, &(const pt_named_look *){NULL}, err))
        return false;
    return pt_scene_shot(scene, &setup->camera_keys, &timing, settings->width, settings->height,
                         shot, err);
}

/* The setup's camera keys have been retained. */
static void note_provenance(const pt_registry *registry, const pt_view_setup *setup,
                            pt_accumulation *a) {
    pt_retain(setup->camera_keys.owner);
    pt_release(a->provenance.camera_keys.owner);
    a->provenance.camera_keys = setup->camera_keys;
    memcpy(a->provenance.scene_name, setup->scene->entry.name, PT_NAME_SIZE);
    memcpy(a->provenance.fingerprint, registry->fingerprint, PT_NAME_SIZE);
}

pt_accumulation *pt_registry_accumulate(pt_registry *registry, const pt_view_setup *setup,
                                        pt_error *err) {
    pt_view_setup retained = *setup;
    if (!pt_camera_keys_retain(&retained.camera_keys, err))
        return NULL;
    pt_shot shot;
    pt_accumulation *a = NULL;
    if (pt_registry_check_setup(registry, &retained, &shot, err))
        a = pt_accumulation_create(registry->scheduler, setup->scene->shared, &shot,
                                   &setup->settings, err);
    if (a)
        note_provenance(registry, &retained, a);
    pt_release(retained.camera_keys.owner);
    return a;
}

/* Whether the samples so far are also the first samples of the new setup. */
static bool can_continue(const pt_accumulation *a, const pt_view_setup *setup,
                         const pt_shot *shot) {
    return a && !a->error.kind && a->scene == setup->scene->shared &&
           pt_shot_equal(&a->shot, shot) &&
           pt_settings_same_samples(&a->settings, &setup->settings) &&
           a->spp + a->iteration_samples <= setup->settings.spp;
}

/* The accumulation of a view's next epoch. */
static pt_accumulation *create_successor(pt_registry *registry, pt_view *view,
                                         const pt_view_setup *setup, const pt_shot *shot,
                                         pt_error *err) {
    const pt_accumulation *old = view->accumulation; /* NULL for a new view. */
    pt_accumulation *a = pt_accumulation_create(registry->scheduler, setup->scene->shared, shot,
                                                &setup->settings, err);
    if (!a)
        return NULL;
    a->view_account = &view->account;
    a->epoch = old ? old->epoch + 1 : 1;
    a->revision = old ? old->revision + 1 : 1;
    a->watched = old && old->watched;
    a->samples_per_second = old && old->scene == a->scene ? old->samples_per_second : 0;
    return a;
}

static bool apply_retained_setup(pt_registry *registry, pt_view *view, const pt_view_setup *setup,
                                 pt_accumulated_samples *progress, pt_error *err) {
    pt_shot shot;
    if (!pt_registry_check_setup(registry, setup, &shot, err))
        return false;
    pt_accumulation *old = view->accumulation, *a = old;
    uint64_t revision = old ? old->revision : 0;
    if (!progress && can_continue(old, setup, &shot)) {
        a->revision +=
            !pt_settings_equal(&a->settings, &setup->settings) || view->setup.scene != setup->scene;
        a->settings = setup->settings;
    } else {
        a = create_successor(registry, view, setup, &shot, err);
        if (!a)
            return false;
        if (progress)
            pt_accumulation_resume(a, progress);
        if (old && registry->samples_end)
            registry->samples_end(registry->checkpoint_manager, view);
    }
    note_provenance(registry, setup, a);
    view->setup = *setup;
    view->accumulation = a;
    if (old && old != a)
        pt_accumulation_move_readbacks(old, a);
    /* The watchers hear before the scheduler does, so that the device's next turn knows of their
     * readbacks. The old accumulation keeps its view meanwhile: otherwise a watcher that abandons
     * its readback would free it, and it would be freed again below. */
    PT_LIST_EACH (link, &view->watchers)
        if (a->revision != revision)
            PT_OWNER(link, pt_watcher, link)->changed(PT_OWNER(link, pt_watcher, link));
    if (old && old != a) {
        old->view_account = NULL;
        old->watched = false;
        pt_accumulation_changed(old);
    }
    pt_accumulation_changed(a);
    return true;
}

/* A view's setup borrows the camera's keyframes from the view's accumulation. */
static bool apply_setup(pt_registry *registry, pt_view *view, const pt_view_setup *setup,
                        pt_accumulated_samples *progress, pt_error *err) {
    pt_view_setup retained = *setup;
    if (!pt_camera_keys_retain(&retained.camera_keys, err))
        return false;
    bool done = apply_retained_setup(registry, view, &retained, progress, err);
    pt_release(retained.camera_keys.owner);
    return done;
}

bool pt_registry_has_room_for_view(pt_registry *registry, const char *name, pt_error *err) {
    if (pt_registry_find_view(registry, name, NULL) ||
        pt_list_length(&registry->views) < registry->limits->max_views)
        return true;
    return pt_fail(err, PT_E_LIMIT, "there are already max_views (%" PRIu64 ") views",
                   registry->limits->max_views);
}

pt_view *pt_registry_put_view(pt_registry *registry, const char *name, const pt_view_setup *setup,
                              pt_error *err) {
    return pt_registry_resume_view(registry, name, setup, NULL, err);
}

pt_view *pt_registry_resume_view(pt_registry *registry, const char *name,
                                 const pt_view_setup *setup, pt_accumulated_samples *progress,
                                 pt_error *err) {
    pt_view *view = pt_registry_find_view(registry, name, NULL);
    if (view)
        return apply_setup(registry, view, setup, progress, err) ? view : NULL;
    if (!pt_registry_has_room_for_view(registry, name, err))
        return NULL;
    view = pt_alloc(1, sizeof *view, err);
    if (!view)
        return NULL;
    pt_list_init(&view->watchers);
    if (!apply_setup(registry, view, setup, progress, err)) {
        free(view);
        return NULL;
    }
    pt_entry_add(&registry->views, &view->entry, name);
    return view;
}

void pt_registry_delete_view(pt_registry *registry, pt_view *view) {
    pt_error reason;
    pt_error_set(&reason, PT_E_NOT_FOUND, "the view \"%s\" was deleted", view->entry.name);
    if (registry->samples_end)
        registry->samples_end(registry->checkpoint_manager, view);
    pt_list_remove(&view->entry.link);
    pt_view_dismiss_watchers(view, &reason);
    pt_accumulation_fail_readbacks(view->accumulation, &reason);
    view->accumulation->view_account = NULL;
    pt_accumulation_changed(view->accumulation);
    free(view);
}

void pt_view_watch(pt_view *view, pt_watcher *watcher) {
    pt_list_append(&view->watchers, &watcher->link);
    view->accumulation->watched = true;
}

void pt_view_unwatch(pt_view *view, pt_watcher *watcher) {
    pt_list_remove(&watcher->link);
    view->accumulation->watched = !pt_list_empty(&view->watchers);
}

void pt_view_dismiss_watchers(pt_view *view, const pt_error *reason) {
    PT_LIST_EACH (link, &view->watchers) {
        pt_watcher *watcher = PT_OWNER(link, pt_watcher, link);
        watcher->gone(watcher, reason);
    }
}

void pt_registry_restart_view(pt_registry *registry, pt_view *view) {
    pt_view_setup setup = view->setup;
    pt_error err;
    if (!pt_scene_look(setup.scene->shared->scene, setup.settings.look,
                       &(const pt_named_look *){NULL}, &err))
        setup.settings.look[0] = 0;
    if (apply_setup(registry, view, &setup, NULL, &err))
        return;
    setup.camera_keys = (pt_camera_keys){0};
    if (apply_setup(registry, view, &setup, NULL, &err))
        return;
    pt_log(PT_LOG_WARNING, "the view \"%s\" is deleted: %s", view->entry.name, err.message);
    pt_registry_delete_view(registry, view);
}
