#include "daemon/registry/registry.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_LOADS_AT_ONCE = 16, MOST_DISPOSALS_AT_ONCE = 16 };

bool pt_registry_init(pt_registry *registry, uv_loop_t *loop, pt_device *device,
                      const pt_registry_limits *limits, pt_counters *counters, pt_error *err) {
    *registry = (pt_registry){
        .limits = limits, .device = device, .depot = pt_depot_on(device), .counters = counters};
    pt_name_maker(device, registry->maker);
    pt_list_init(&registry->scenes);
    pt_list_init(&registry->views);
    pt_list_init(&registry->disposals.line);
    return (registry->loaders = pt_workers_create(loop, MOST_LOADS_AT_ONCE, err)) &&
           (registry->disposals.workers = pt_workers_create(loop, MOST_DISPOSALS_AT_ONCE, err)) &&
           (registry->scheduler =
                pt_scheduler_create(loop, device, registry->loaders, counters, err));
}

static void dismiss_watchers(pt_view *view, const pt_error *reason) {
    PT_LIST_EACH (link, &view->watchers)
        PT_OWNER(link, pt_watcher, link)->gone(PT_OWNER(link, pt_watcher, link), reason);
}

void pt_registry_clear(pt_registry *registry) {
    pt_error reason;
    pt_error_set(&reason, PT_E_DRAINING, "the daemon is shutting down");
    PT_LIST_EACH (link, &registry->views)
        dismiss_watchers((pt_view *)link, &reason);
    PT_LIST_EACH (link, &registry->scenes)
        pt_registry_unload_scene(registry, (pt_named_scene *)link);
}

void pt_registry_destroy(pt_registry *registry) {
    pt_scheduler_destroy(registry->scheduler);
    pt_workers_destroy(registry->loaders);
    pt_workers_destroy(registry->disposals.workers);
}

static pt_entry *find_entry(pt_list *entries, const char *noun, const char *name, pt_error *err) {
    PT_LIST_EACH (link, entries) {
        pt_entry *entry = (pt_entry *)link;
        if (strcmp(entry->name, name) == 0) {
            entry->last_used = pt_now();
            return entry;
        }
    }
    if (!err)
        return NULL;
    pt_nearest nearest = {.wanted = name};
    PT_LIST_EACH (link, entries)
        pt_nearest_offer(&nearest, ((pt_entry *)link)->name);
    if (nearest.best)
        pt_error_set(err, PT_E_NOT_FOUND, "there is no %s \"%s\"; the nearest is \"%s\"", noun,
                     name, nearest.best);
    else
        pt_error_set(err, PT_E_NOT_FOUND, "there is no %s \"%s\", nor any other", noun, name);
    return NULL;
}

static void add_entry(pt_list *entries, pt_entry *entry, const char *name) {
    snprintf(entry->name, sizeof entry->name, "%s", name);
    entry->last_used = pt_now();
    pt_list_append(entries, &entry->link);
}

pt_named_scene *pt_registry_find_scene(pt_registry *registry, const char *name, pt_error *err) {
    return (pt_named_scene *)find_entry(&registry->scenes, "scene", name, err);
}

pt_view *pt_registry_find_view(pt_registry *registry, const char *name, pt_error *err) {
    pt_view *view = (pt_view *)find_entry(&registry->views, "view", name, err);
    if (view)
        view->setup.scene->entry.last_used = view->entry.last_used;
    return view;
}

pt_shared_scene *pt_registry_find_content(const pt_registry *registry, const char *hash) {
    PT_LIST_EACH (link, &registry->scenes)
        if (strcmp(((pt_named_scene *)link)->shared->scene->source.hash, hash) == 0)
            return ((pt_named_scene *)link)->shared;
    return NULL;
}

bool pt_registry_check_setup(const pt_registry *registry, const pt_view_setup *setup, pt_shot *shot,
                             pt_error *err) {
    const pt_settings *settings = &setup->settings;
    if ((uint64_t)settings->width * settings->height > registry->limits->max_pixels)
        return pt_fail(err, PT_E_LIMIT,
                       "width, height: %u x %u is more than max_pixels (%" PRIu64 ")",
                       settings->width, settings->height, registry->limits->max_pixels);
    const pt_scene *scene = setup->scene->shared->scene;
    pt_timing timing = pt_settings_timing(settings);
    return pt_settings_check(settings, err) &&
           pt_scene_look(scene, settings->look, &(const pt_named_look *){NULL}, err) &&
           pt_scene_shot(scene, &setup->camera_keys, &timing, settings->width, settings->height,
                         shot, err);
}

static void note_provenance(const pt_registry *registry, const pt_view_setup *setup,
                            pt_accumulation *a) {
    a->provenance.camera_keys = setup->camera_keys;
    memcpy(a->provenance.scene_name, setup->scene->entry.name, PT_NAME_SIZE);
    memcpy(a->provenance.maker, registry->maker, PT_NAME_SIZE);
}

pt_accumulation *pt_registry_accumulate(pt_registry *registry, const pt_view_setup *setup,
                                        pt_error *err) {
    pt_shot shot;
    pt_accumulation *a = pt_registry_check_setup(registry, setup, &shot, err)
                             ? pt_accumulation_create(registry->scheduler, setup->scene->shared,
                                                      &shot, &setup->settings, err)
                             : NULL;
    if (a)
        note_provenance(registry, setup, a);
    return a;
}

static bool can_continue(const pt_accumulation *a, const pt_view_setup *setup,
                         const pt_shot *shot) {
    return a && !a->error.kind && a->scene == setup->scene->shared &&
           pt_shot_equal(&a->shot, shot) &&
           pt_settings_same_samples(&a->settings, &setup->settings) &&
           a->spp + a->pass_samples <= setup->settings.spp;
}

static bool apply_setup(pt_registry *registry, pt_view *view, const pt_view_setup *setup,
                        pt_progress *progress, pt_error *err) {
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
        if (!(a = pt_accumulation_create(registry->scheduler, setup->scene->shared, &shot,
                                         &setup->settings, err)))
            return false;
        a->has_view = true;
        a->epoch = old ? old->epoch + 1 : 1;
        a->revision = revision + 1;
        a->watched = old && old->watched;
        a->samples_per_second = old && old->scene == a->scene ? old->samples_per_second : 0;
        if (progress)
            pt_accumulation_resume(a, progress);
        if (old && registry->samples_end)
            registry->samples_end(registry->keeper, view);
    }
    note_provenance(registry, setup, a);
    view->setup = *setup;
    view->accumulation = a;
    if (old && old != a)
        pt_accumulation_pass_on(old, a);
    /* Watchers come first, so that the device's next turn knows what they wait for. The old one
     * keeps its view meanwhile, or they could let go of it and it would be let go of twice. */
    PT_LIST_EACH (link, &view->watchers)
        if (a->revision != revision)
            PT_OWNER(link, pt_watcher, link)->changed(PT_OWNER(link, pt_watcher, link));
    if (old && old != a) {
        old->has_view = old->watched = false;
        pt_accumulation_changed(old);
    }
    pt_accumulation_changed(a);
    return true;
}

bool pt_registry_has_room_for_view(pt_registry *registry, const char *name, pt_error *err) {
    return pt_registry_find_view(registry, name, NULL) ||
           pt_list_length(&registry->views) < registry->limits->max_views ||
           pt_fail(err, PT_E_LIMIT, "there are already max_views (%" PRIu64 ") views",
                   registry->limits->max_views);
}

pt_view *pt_registry_put_view(pt_registry *registry, const char *name, const pt_view_setup *setup,
                              pt_error *err) {
    return pt_registry_resume_view(registry, name, setup, NULL, err);
}

pt_view *pt_registry_resume_view(pt_registry *registry, const char *name,
                                 const pt_view_setup *setup, pt_progress *progress, pt_error *err) {
    pt_view *view = pt_registry_find_view(registry, name, NULL);
    if (view)
        return apply_setup(registry, view, setup, progress, err) ? view : NULL;
    if (!pt_registry_has_room_for_view(registry, name, err))
        return NULL;
    if ((view = pt_alloc(1, sizeof *view, err)))
        pt_list_init(&view->watchers);
    if (!view || !apply_setup(registry, view, setup, progress, err)) {
        free(view);
        return NULL;
    }
    add_entry(&registry->views, &view->entry, name);
    return view;
}

void pt_registry_delete_view(pt_registry *registry, pt_view *view) {
    pt_error reason;
    pt_error_set(&reason, PT_E_NOT_FOUND, "the view \"%s\" was deleted", view->entry.name);
    if (registry->samples_end)
        registry->samples_end(registry->keeper, view);
    pt_list_remove(&view->entry.link);
    dismiss_watchers(view, &reason);
    pt_accumulation_fail_captures(view->accumulation, &reason);
    view->accumulation->has_view = false;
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

bool pt_registry_has_room_for_scene(pt_registry *registry, const char *name, pt_error *err) {
    return pt_registry_find_scene(registry, name, NULL) ||
           pt_list_length(&registry->scenes) < registry->limits->max_scenes ||
           pt_fail(err, PT_E_LIMIT, "there are already max_scenes (%" PRIu64 ") scenes",
                   registry->limits->max_scenes);
}

/* A view keeps its look and camera keys, unless they mean nothing in the new content. */
static void restart_on_new_content(pt_registry *registry, pt_view *view) {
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

pt_named_scene *pt_registry_put_scene(pt_registry *registry, const char *name,
                                      pt_shared_scene *shared, pt_error *err) {
    pt_named_scene *scene = pt_registry_find_scene(registry, name, NULL);
    if (!scene) {
        if (!pt_registry_has_room_for_scene(registry, name, err) ||
            !(scene = pt_alloc(1, sizeof *scene, err)))
            return NULL;
        add_entry(&registry->scenes, &scene->entry, name);
    }
    pt_shared_scene *old = scene->shared;
    if (old && strcmp(old->scene->source.hash, shared->scene->source.hash) == 0)
        return scene;
    scene->shared = pt_scene_retain(shared);
    pt_scene_release(old);
    PT_LIST_EACH (link, &registry->views)
        if (((pt_view *)link)->setup.scene == scene)
            restart_on_new_content(registry, (pt_view *)link);
    return scene;
}

void pt_registry_unload_scene(pt_registry *registry, pt_named_scene *scene) {
    /* The analyser cannot tell that unlinking a view also updates the list's head. */
    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc)
    PT_LIST_EACH (link, &registry->views)
        if (((pt_view *)link)->setup.scene == scene)
            pt_registry_delete_view(registry, (pt_view *)link);
    pt_list_remove(&scene->entry.link);
    pt_scene_release(scene->shared);
    free(scene);
}

static bool has_expired(const pt_entry *entry, double now) {
    return entry->ttl > 0 && now - entry->last_used >= entry->ttl;
}

void pt_registry_expire(pt_registry *registry) {
    double now = pt_now();
    PT_LIST_EACH (link, &registry->views) {
        pt_view *view = (pt_view *)link;
        if (!pt_list_empty(&view->accumulation->captures) || !pt_list_empty(&view->watchers))
            view->entry.last_used = view->setup.scene->entry.last_used = now;
        if (has_expired(&view->entry, now))
            pt_registry_delete_view(registry, view);
    }
    PT_LIST_EACH (link, &registry->scenes) {
        pt_entry *scene = (pt_entry *)link;
        if (scene->ttl > 0 && pt_scheduler_renders(registry->scheduler, scene->name))
            scene->last_used = now;
        if (has_expired(scene, now))
            pt_registry_unload_scene(registry, (pt_named_scene *)link);
    }
}
