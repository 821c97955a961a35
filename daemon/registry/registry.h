/* The registry holds the scenes and views that have names and outlive connections, and owns what
 * makes and renders them: the scheduler and the thread pools for loading and freeing. Loop thread
 * only. */
#pragma once

#include "daemon/registry/entry.h"
#include "daemon/scheduler/scheduler.h"

/* A name for a resident scene. Names with the same content share the scene. */
typedef struct {
    pt_entry entry;
    pt_shared_scene *shared;
} pt_named_scene;

/* All that a client can set on a view. */
typedef struct {
    pt_named_scene *scene;
    pt_settings settings;
    pt_camera_keys camera_keys;
} pt_view_setup;

typedef struct {
    pt_entry entry;
    pt_view_setup setup;
    pt_accumulation *accumulation; /* Has the epoch, the revision and the whole camera. */
    pt_account account;            /* For its samples, through all of its restarts. */
    pt_list watchers;
    /* The view's automatic checkpoint. The checkpoint manager owns this, and zeroes it when the
     * view restarts. */
    struct {
        char name[PT_NAME_SIZE]; /* Of the file in the checkpoint directory; empty for none. */
        uint64_t revision;       /* This and the next three are as they were last saved. */
        uint32_t spp;
        double ttl, scene_ttl;
        struct pt_save *save; /* The save under way, or NULL. */
        /* The view's revision when it was last compared with the autosaves of earlier runs. */
        uint64_t matched_revision;
        double at;    /* When the last save ended, or the view was first seen. */
        bool failed;  /* The last save did. */
        bool is_last; /* The save at shutdown has been started. */
        bool crashed; /* A device failure has been counted against the file. */
    } autosave;
} pt_view;

/* A watcher, such as a subscription, is told of each change to a view, and keeps the view in use.
 */
typedef struct pt_watcher {
    void (*changed)(struct pt_watcher *watcher);
    /* The view is going. The watcher must call pt_view_unwatch. */
    void (*gone)(struct pt_watcher *watcher, const pt_error *reason);
    pt_list link;
} pt_watcher;

typedef struct {
    uint64_t max_scenes, max_views, max_pixels, reply_quota_bytes, cache_bytes;
    pt_import_policy import;
} pt_registry_limits;

typedef struct {
    const pt_registry_limits *limits;
    pt_device *device;
    pt_cache *cache;
    pt_scheduler *scheduler;
    pt_workers *load_pool; /* The load pool: reads, builds and poses scenes, and reads films. */
    pt_disposals disposals;
    pt_list scenes, views;
    pt_counters *counters;
    char fingerprint[PT_NAME_SIZE]; /* The build fingerprint, for checkpoints. */
    /* If set, tells the checkpoint manager that a view is about to restart or to be deleted. */
    void (*samples_end)(void *checkpoint_manager, pt_view *view);
    void *checkpoint_manager;
} pt_registry;

bool pt_registry_init(pt_registry *registry, uv_loop_t *loop, pt_device *device,
                      const pt_registry_limits *limits, pt_counters *counters, pt_error *err);
/* Unloads every scene. Then run the loop dry, and call pt_registry_destroy. */
void pt_registry_clear(pt_registry *registry);
void pt_registry_destroy(pt_registry *registry);
/* Removes the scenes and views that have outlived their ttl. */
void pt_registry_expire(pt_registry *registry);

/* As pt_entry_find. Using a view counts as using its scene. */
pt_named_scene *pt_registry_find_scene(pt_registry *registry, const char *name, pt_error *err);
pt_view *pt_registry_find_view(pt_registry *registry, const char *name, pt_error *err);
/* A named scene's content that has this hash, or NULL. */
pt_shared_scene *pt_registry_find_content(const pt_registry *registry, const char *hash);

/* Fails if the name is new and there are max_scenes already. */
bool pt_registry_has_room_for_scene(pt_registry *registry, const char *name, pt_error *err);
/* Makes the name stand for `shared`, and restarts its views if that is other content. */
pt_named_scene *pt_registry_put_scene(pt_registry *registry, const char *name,
                                      pt_shared_scene *shared, pt_error *err);
/* Deletes the scene's views too. */
void pt_registry_unload_scene(pt_registry *registry, pt_named_scene *scene);

/* view.c */

/* Checks a setup, and gives its camera. */
bool pt_registry_check_setup(const pt_registry *registry, const pt_view_setup *setup, pt_shot *shot,
                             pt_error *err);
/* An accumulation with no view, for a render. Start a readback on it before returning to the loop.
 */
pt_accumulation *pt_registry_accumulate(pt_registry *registry, const pt_view_setup *setup,
                                        pt_error *err);
/* Makes the view or changes it, and restarts it if what it sees has changed. A failure changes
 * nothing. */
pt_view *pt_registry_put_view(pt_registry *registry, const char *name, const pt_view_setup *setup,
                              pt_error *err);
/* Fails if the name is new and there are max_views already. */
bool pt_registry_has_room_for_view(pt_registry *registry, const char *name, pt_error *err);
/* As pt_registry_put_view; but with `progress`, the view starts again from there. */
pt_view *pt_registry_resume_view(pt_registry *registry, const char *name,
                                 const pt_view_setup *setup, pt_accumulated_samples *progress,
                                 pt_error *err);
/* After its scene's content has changed. The view keeps its look and its camera keys unless they
 * mean nothing in the new content, and is deleted if it cannot restart at all. */
void pt_registry_restart_view(pt_registry *registry, pt_view *view);
void pt_registry_delete_view(pt_registry *registry, pt_view *view);
void pt_view_watch(pt_view *view, pt_watcher *watcher);
void pt_view_unwatch(pt_view *view, pt_watcher *watcher);
/* Calls `gone` on each watcher. */
void pt_view_dismiss_watchers(pt_view *view, const pt_error *reason);
