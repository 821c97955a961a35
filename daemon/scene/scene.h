/* A scene that is resident on the device. It never changes, so any thread may read it. */
#pragma once

#include "daemon/scene/camera.h"
#include "daemon/scene/source.h"
#include "gpu/device.h"

typedef struct {
    const char *key, *node_key; /* Either finds it. */
    pt_camera camera;
} pt_named_camera;

typedef struct {
    char hash[PT_HASH_TEXT];
    pt_buffer document; /* As text. */
    cJSON *warnings;    /* From compiling; reading the files has its own. */
    uint64_t triangles, skipped_triangles;
    pt_box bounds;
    pt_buffer cameras;          /* pt_named_camera */
    pt_camera_keys camera_keys; /* The document's. */
    pt_device_scene *resident;
    pt_arena arena;
} pt_scene;

/* Both can take long, so neither runs on the loop thread. */
pt_scene *pt_scene_create(const pt_source *source, pt_device *device, uint64_t max_triangles,
                          const atomic_bool *cancelled, pt_error *err);
void pt_scene_destroy(pt_scene *scene);

/* The scene's own camera with `keys` laid over it. `aspect` is width over height. */
bool pt_scene_camera(const pt_scene *scene, const pt_camera_keys *keys, double aspect,
                     pt_camera *camera, pt_error *err);
