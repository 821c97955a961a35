/* The scenes and views that have names, and outlive connections. Loop thread only. */
#pragma once

#include "daemon/scheduler/scheduler.h"

/* What scenes and views have in common. */
typedef struct {
    pt_list link;
    char name[PT_NAME_SIZE];
    double ttl; /* 0 keeps it for ever. */
    double last_used;
} pt_entry;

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
    pt_list watchers;
    struct {
        char name[PT_NAME_SIZE]; /* Of its file on the keeper's shelf; empty for none. */
        uint64_t revision;
        uint32_t spp;
        double at;
        bool failed, is_last, crashed;
    } kept; /* The keeper's, which zeroes it when the samples end. */
} pt_view;

/* Hears of each change to a view, which counts as in use meanwhile. */
typedef struct pt_watcher {
    void (*changed)(struct pt_watcher *watcher);
    void (*gone)(struct pt_watcher *watcher, const pt_error *reason); /* It must stop watching. */
    pt_list link;
} pt_watcher;

typedef struct {
    uint64_t max_scenes, max_views, max_pixels, reply_quota_bytes;
    pt_import_policy import;
} pt_registry_limits;

typedef struct {
    const pt_registry_limits *limits;
    pt_device *device;
    pt_depot depot;
    pt_scheduler *scheduler;
    pt_workers *loaders;
    pt_disposals disposals;
    pt_list scenes, views;
    pt_counters *counters;
    char maker[PT_NAME_SIZE];
    /* If set, it hears that a view is about to restart or to be deleted. */
    void (*samples_end)(void *keeper, pt_view *view);
    void *keeper;
} pt_registry;

bool pt_registry_init(pt_registry *registry, uv_loop_t *loop, pt_device *device,
                      const pt_registry_limits *limits, pt_counters *counters, pt_error *err);
/* Unloads every scene. Then run the loop dry, and call pt_registry_destroy. */
void pt_registry_clear(pt_registry *registry);
void pt_registry_destroy(pt_registry *registry);
/* Removes what has outlived its ttl. */
void pt_registry_expire(pt_registry *registry);

/* Finding counts as a use. With `err`, a miss is an error that names the nearest. */
pt_named_scene *pt_registry_find_scene(pt_registry *registry, const char *name, pt_error *err);
pt_view *pt_registry_find_view(pt_registry *registry, const char *name, pt_error *err);
pt_shared_scene *pt_registry_find_content(const pt_registry *registry, const char *hash);

bool pt_registry_has_room_for_scene(pt_registry *registry, const char *name, pt_error *err);
/* Makes the name stand for `shared`, and restarts its views if that is other content. */
pt_named_scene *pt_registry_put_scene(pt_registry *registry, const char *name,
                                      pt_shared_scene *shared, pt_error *err);
void pt_registry_unload_scene(pt_registry *registry, pt_named_scene *scene);

/* Checks a setup, and gives its camera. */
bool pt_registry_check_setup(const pt_registry *registry, const pt_view_setup *setup, pt_shot *shot,
                             pt_error *err);
/* With no view; give it a capture before returning to the loop. */
pt_accumulation *pt_registry_accumulate(pt_registry *registry, const pt_view_setup *setup,
                                        pt_error *err);
/* Makes the view or changes it, and restarts it if it must. A failure changes nothing. */
pt_view *pt_registry_put_view(pt_registry *registry, const char *name, const pt_view_setup *setup,
                              pt_error *err);
bool pt_registry_has_room_for_view(pt_registry *registry, const char *name, pt_error *err);
/* As pt_registry_put_view; but with `progress`, the view starts again from there. */
pt_view *pt_registry_resume_view(pt_registry *registry, const char *name,
                                 const pt_view_setup *setup, pt_progress *progress, pt_error *err);
void pt_registry_delete_view(pt_registry *registry, pt_view *view);
void pt_view_watch(pt_view *view, pt_watcher *watcher);
void pt_view_unwatch(pt_view *view, pt_watcher *watcher);
