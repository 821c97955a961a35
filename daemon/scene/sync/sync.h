/* From a scene graph to the arrays that kernels read.
 *
 * A device scene holds all that is the same at any time: materials, the environment, and the BVHs
 * of meshes. A pose puts those in their places, at rest or at a time. Given the device scene of the
 * graph before an edit, a sync redoes only what the edit changed and shares the rest, and its
 * pictures have the bits of a sync from nothing. Both are resources: pt_release frees them. None of
 * this runs on the loop thread. */
#pragma once

#include "daemon/scene/graph.h"
#include "daemon/scene/sync/cache.h"

/* The times that a picture needs, in seconds. Without `timed`, it shows the rest pose. */
typedef struct {
    bool timed;
    double time, shutter;
    double interval; /* To where motion vectors point; 0 if there are none. */
} pt_timing;

/* How many of the motion steps (PT_STEP_*) a picture needs, and the time of each. */
uint32_t pt_motion_step_count(const pt_timing *timing);
double pt_motion_step_time(const pt_timing *timing, uint32_t step);

typedef struct {
    pt_resource resource;
    pt_kernel_scene kernel;
    pt_box bounds; /* From the graph's origin. They are tight at rest; a timed pose keeps those. */
    /* At the pose's time, as keyframes have made it. Its transforms are still those at rest. */
    const pt_graph *graph;
    const struct pt_instance_set *instances;
} pt_pose;

typedef struct {
    const char *key;
    pt_look look;
    pt_texture_data table;
} pt_named_look;

typedef struct {
    pt_resource resource;
    const pt_pose *rest;
    pt_named_look *looks; /* Ending in one without a key. */
    bool catches_shadows;
    uint64_t triangles; /* That are visible, with each instance counted. */
    /* The stored triangles that are left out: for having no area, and for a corner that is not a
     * number or is too far away. */
    uint64_t degenerate, not_finite;

    /* The rest is this folder's own: see steps.h. */
    const struct pt_material_table *materials;
    const struct pt_scene_geometry *geometry;
    const struct pt_distant_light *environment;
    const struct pt_volume_data *volumes; /* One for each of the graph's media. */
} pt_device_scene;

typedef struct {
    pt_cache *cache;
    const pt_graph *graph; /* It must outlive the result. */
    /* The device scene before an edit, and how the graph differs from its graph; or both NULL. */
    const pt_device_scene *last;
    const pt_changes *changes;
    bool is_temporary; /* The result serves one picture, so a quick tree beats the best one. */
    uint64_t max_triangles;
    const atomic_bool *cancelled;
} pt_sync_params;

const pt_device_scene *pt_scene_sync(const pt_sync_params *params, pt_error *err);
/* The pose must be released before the device scene. */
const pt_pose *pt_scene_pose_at(const pt_device_scene *scene, const pt_graph *graph,
                                const pt_timing *timing, pt_error *err);

/* The same for a graph that keyframes have changed, which is first synced as an edit would be. The
 * pose takes params->graph, even if this fails. */
const pt_pose *pt_scene_pose_changed(const pt_sync_params *params, const pt_timing *timing,
                                     pt_error *err);

/* Gives an environment that has no map the light of "auto". */
void pt_environment_set_auto(pt_environment *environment, bool z_up);
