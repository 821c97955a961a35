#include "daemon/registry/registry.h"

#include "base/clock.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MAX_LOAD_THREADS = 16, MAX_DISPOSAL_THREADS = 16 };

bool pt_registry_init(pt_registry *registry, uv_loop_t *loop, pt_device *device,
                      const pt_registry_limits *limits, pt_counters *counters, pt_error *err) {
    *registry = (pt_registry){.limits = limits, .device = device, .counters = counters};
    pt_build_fingerprint(device, registry->fingerprint);
    pt_list_init(&registry->scenes);
    pt_list_init(&registry->views);
    pt_list_init(&registry->disposals.queue);
    registry->cache = pt_cache_create(device, limits->cache_bytes, err);
    if (!registry->cache)
        return false;
    registry->load_pool = pt_workers_create(loop, MAX_LOAD_THREADS, err);
    if (!registry->load_pool)
        return false;
    registry->disposals.workers = pt_workers_create(loop, MAX_DISPOSAL_THREADS, err);
    if (!registry->disposals.workers)
        return false;
    registry->scheduler = pt_scheduler_create(loop, device, registry->load_pool, counters, err);
    return registry->scheduler != NULL;
}

void pt_registry_clear(pt_registry *registry) {
    pt_error reason;
    pt_error_set(&reason, PT_E_DRAINING, "the daemon is shutting down");
    PT_LIST_EACH (link, &registry->views)
        pt_view_dismiss_watchers((pt_view *)link, &reason);
    PT_LIST_EACH (link, &registry->scenes)
        pt_registry_unload_scene(registry, (pt_named_scene *)link);
}

void pt_registry_destroy(pt_registry *registry) {
    pt_scheduler_destroy(registry->scheduler);
    pt_workers_destroy(registry->load_pool);
    pt_workers_destroy(registry->disposals.workers);
    pt_cache_destroy(registry->cache);
}

pt_named_scene *pt_registry_find_scene(pt_registry *registry, const char *name, pt_error *err) {
    return (pt_named_scene *)pt_entry_find(&registry->scenes, "scene", name, err);
}

pt_shared_scene *pt_registry_find_content(const pt_registry *registry, const char *hash) {
    PT_LIST_EACH (link, &registry->scenes)
        if (strcmp(((pt_named_scene *)link)->shared->scene->hash, hash) == 0)
            return ((pt_named_scene *)link)->shared;
    return NULL;
}

bool pt_registry_has_room_for_scene(pt_registry *registry, const char *name, pt_error *err) {
    if (pt_registry_find_scene(registry, name, NULL) ||
        pt_list_length(&registry->scenes) < registry->limits->max_scenes)
        return true;
    return pt_fail(err, PT_E_LIMIT, "there are already max_scenes (%" PRIu64 ") scenes",
                   registry->limits->max_scenes);
}

pt_named_scene *pt_registry_put_scene(pt_registry *registry, const char *name,
                                      pt_shared_scene *shared, pt_error *err) {
    pt_named_scene *scene = pt_registry_find_scene(registry, name, NULL);
    if (!scene) {
        if (!pt_registry_has_room_for_scene(registry, name, err))
            return NULL;
        scene = pt_alloc(1, sizeof *scene, err);
        if (!scene)
            return NULL;
        pt_entry_add(&registry->scenes, &scene->entry, name);
    }
    pt_shared_scene *old = scene->shared;
    if (old && strcmp(old->scene->hash, shared->scene->hash) == 0)
        return scene;
    scene->shared = pt_scene_retain(shared);
    pt_scene_release(old);
    PT_LIST_EACH (link, &registry->views)
        if (((pt_view *)link)->setup.scene == scene)
            pt_registry_restart_view(registry, (pt_view *)link);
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

void pt_registry_expire(pt_registry *registry) {
    double now = pt_now();
    PT_LIST_EACH (link, &registry->views) {
        pt_view *view = (pt_view *)link;
        /* A view that a client waits for or watches is in use, and so is its scene. */
        if (!pt_list_empty(&view->accumulation->readbacks) || !pt_list_empty(&view->watchers))
            view->entry.last_used = view->setup.scene->entry.last_used = now;
        if (pt_entry_has_expired(&view->entry, now))
            pt_registry_delete_view(registry, view);
    }
    PT_LIST_EACH (link, &registry->scenes) {
        pt_entry *scene = (pt_entry *)link;
        if (scene->ttl > 0 && pt_scheduler_is_rendering(registry->scheduler, scene->name))
            scene->last_used = now;
        if (pt_entry_has_expired(scene, now))
            pt_registry_unload_scene(registry, (pt_named_scene *)link);
    }
}
