/* A scene that is resident on the device: all that the rest of the daemon sees of this folder. It
 * joins a document (json/), the graph in it, and the graph's device scene (sync/). A scene never
 * changes, so any thread may read it. */
#pragma once

#include "base/text.h"
#include "daemon/scene/json/camera.h"
#include "daemon/scene/json/document.h"
#include "daemon/scene/sync/sync.h"

/* A camera that a model brought. */
typedef struct {
    const char *key, *node_key; /* Either finds it. */
    uint32_t object, owner;     /* The camera's node, and the object with the file. */
    const pt_model_camera *lens;
} pt_named_camera;

typedef struct {
    pt_document *document;
    const pt_graph *graph;
    const pt_device_scene *device;
    /* These two are the document's and the device scene's, except in a stand-in for a scene that a
     * stored film names. */
    char hash[PT_HASH_TEXT];
    bool catches_shadows;
    pt_warnings warnings; /* Beside the document's. */
    pt_box bounds;
    uint64_t max_triangles; /* That it was made under, which holds for its poses too. */
    uint64_t memory_bytes;  /* On the device, with what it shares with other scenes. */
    pt_buffer cameras;      /* pt_named_camera */
} pt_scene;

typedef struct {
    pt_cache *cache;
    /* The scene whose document was patched, or NULL. The result does not depend on it staying
     * alive. */
    const pt_scene *base;
    bool is_temporary; /* It serves one picture. */
    uint64_t max_triangles;
    const atomic_bool *cancelled;
} pt_scene_params;

/* Takes the document. Both can take long, so neither runs on the loop thread. */
pt_scene *pt_scene_create(pt_document *document, const pt_scene_params *params, pt_error *err);
void pt_scene_destroy(pt_scene *scene);

/* Whether the timing needs a pose other than the one at rest. */
static inline bool pt_scene_moves(const pt_scene *scene, const pt_timing *timing) {
    return timing->timed && scene->graph->animated;
}

/* Not on the loop thread. Give the pose to pt_release before the scene is destroyed. */
const pt_pose *pt_scene_pose(const pt_scene *scene, const pt_timing *timing, pt_error *err);

/* A camera at a picture's time, and as kernels see it at each motion step. */
typedef struct {
    pt_camera camera;
    pt_kernel_camera kernel;
    bool moves; /* The camera is not the same at all motion steps. */
} pt_shot;

/* A file's camera at a time, or at rest if that is NULL. */
pt_camera pt_scene_place_camera(const pt_scene *scene, const pt_named_camera *named,
                                const double *time);
/* The scene's own camera with `keys` laid over it, for a picture of this size. */
bool pt_scene_shot(const pt_scene *scene, const pt_camera_keys *keys, const pt_timing *timing,
                   uint32_t width, uint32_t height, pt_shot *shot, pt_error *err);
bool pt_shot_equal(const pt_shot *a, const pt_shot *b);
/* Fails because the scene has no `noun` with the name that `key` gives. */
bool pt_scene_no_such(const char *key, const char *noun, const pt_nearest *nearest, pt_error *err);
/* Finds a look by its key. An empty name gives NULL. */
bool pt_scene_look(const pt_scene *scene, const char *name, const pt_named_look **look,
                   pt_error *err);
