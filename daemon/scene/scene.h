/* A scene that is resident on the device. It never changes, so any thread may read it. */
#pragma once

#include "daemon/scene/camera.h"
#include "daemon/scene/compile.h"

typedef struct {
    const char *key, *node_key; /* Either finds it. */
    uint32_t object;
    double fov, half_height;
} pt_named_camera;

typedef struct {
    pt_source source;
    pt_design *design;
    /* One that only has moved objects borrows its root's design, and all of that one's source but
     * `objects`, `digests` and the hash. `moved` then has the entries that differ. */
    bool borrows;
    cJSON *moved;
    pt_pose rest;

    cJSON *warnings; /* From compiling; reading the files has its own. */
    pt_box bounds;
    uint64_t memory_bytes;
    pt_buffer cameras;          /* pt_named_camera */
    pt_camera_keys camera_keys; /* The document's. */
} pt_scene;

/* Takes the source, and leaves it zeroed. Both can take long, so neither runs on the loop thread.
 */
pt_scene *pt_scene_create(pt_source *source, pt_depot *depot, uint64_t max_triangles,
                          const atomic_bool *cancelled, pt_error *err);
void pt_scene_destroy(pt_scene *scene);

/* The last step of making one: its pose at rest, and what describes it. */
bool pt_scene_complete(pt_scene *scene, const pt_pose *base, pt_error *err);

/* Appends its document, maybe with sorted keys. Not on the loop thread. */
bool pt_scene_print(const pt_scene *scene, bool canonical, pt_buffer *out, pt_error *err);

/* Whether the timing needs a pose other than the one at rest. */
static inline bool pt_scene_moves(const pt_scene *scene, const pt_timing *timing) {
    return timing->timed && scene->source.animated;
}

/* Not on the loop thread. The pose starts zeroed; free it either way, and before the scene. */
bool pt_scene_pose(const pt_scene *scene, const pt_timing *timing, pt_pose *pose, pt_error *err);

/* A camera at a picture's time, and as kernels see it at each key. */
typedef struct {
    pt_camera camera;
    pt_kernel_camera kernel;
} pt_shot;

/* The scene's own camera with `keys` laid over it, for a picture of this size. */
bool pt_scene_shot(const pt_scene *scene, const pt_camera_keys *keys, const pt_timing *timing,
                   uint32_t width, uint32_t height, pt_shot *shot, pt_error *err);
bool pt_shot_equal(const pt_shot *a, const pt_shot *b);
/* An empty name gives NULL. */
bool pt_scene_look(const pt_scene *scene, const char *name, const pt_named_look **look,
                   pt_error *err);
