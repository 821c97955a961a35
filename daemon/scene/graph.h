/* The scene graph: a scene's typed elements, and what follows from the keys by which they refer to
 * each other. It knows neither JSON nor the device.
 *
 * A graph is immutable, so any thread may read it. An edit gives a new graph, which shares all that
 * the edit did not touch, and a change set. Objects and materials are numbered by their keys and
 * not by the order in which they came, so an edited graph equals one that was made at once. */
#pragma once

#include "base/memory.h"
#include "daemon/scene/camera.h"
#include "daemon/scene/light.h"
#include "daemon/scene/material.h"
#include "daemon/scene/medium.h"
#include "daemon/scene/object.h"

/* A colour grade. */
typedef struct {
    pt_element element;
    const pt_model *table;
} pt_scene_look_table;

/* What a scene has only one of. */
typedef struct {
    pt_element element;
    bool z_up; /* The document's `up_axis` is "z". */
    pt_scene_environment environment, backdrop;
    pt_camera_keys camera;
    const pt_keyframes *camera_keyframes; /* Or NULL. */
    double min_aspect;                    /* Of that camera, or 0. */
    bool has_bounds; /* The document gives `bounds`, in place of the box around all objects. */
    pt_box bounds;
} pt_scene_globals;

typedef struct {
    const pt_channel *channel; /* NULL if none drives the property. */
    double period;             /* 0 for a channel that does not loop. */
} pt_track;

/* The animation channels that drive one object. */
typedef struct {
    pt_track properties[PT_PROPERTY_COUNT];
    /* NULL unless some channel drives a single weight; then a track for each morph target. */
    pt_track *weights;
    uint32_t weight_count;
} pt_tracks;

/* An object in its graph, with what it inherits from its ancestors. */
typedef struct {
    const pt_object *object;
    /* These follow from `object`. They are here so that a pass over all objects, which every edit
     * of one makes, reads only this array. */
    const pt_geometry *geometry; /* Or NULL. */
    const pt_submesh *submeshes; /* NULL for a sphere, which counts as one. */
    uint32_t submesh_count;
    uint64_t triangle_count;
    bool deforms; /* A skin or morph targets change its mesh. */

    const pt_tracks *tracks; /* Or NULL. */
    uint32_t parent;         /* Or PT_NO_INDEX. */
    uint32_t instancer;      /* Itself or its ancestor, if that has `instances`; or PT_NO_INDEX. */
    uint32_t material;       /* Replaces those of its mesh; or PT_NO_INDEX. */
    uint32_t id, category;
    uint32_t use;              /* For a node of a model, its row in `uses`; or PT_NO_INDEX. */
    uint32_t first_material;   /* What its mesh's own materials count from. */
    uint32_t variant;          /* Or PT_NO_INDEX. */
    uint32_t visibility;       /* As pt_visibility.bits. */
    const pt_light_link *link; /* Of its emission; or NULL. */
    bool visible;
    bool may_show;      /* It is visible, or keyframes may make it so. */
    bool moves;         /* An animation or keyframes move it or one of its ancestors. */
    pt_transform world; /* At rest, and measured from the graph's origin. */
} pt_graph_object;

typedef struct {
    const pt_scene_material *material;
    uint32_t id;
} pt_graph_material;

typedef struct {
    const pt_model_use *use;
    uint32_t owner;                        /* The object with the file. */
    uint32_t first_object, first_material; /* The model's follow in its own order. */
    pt_playback playback;
} pt_graph_use;

typedef struct {
    const pt_scene_light *light;
    uint32_t parent;   /* Or PT_NO_INDEX. */
    pt_vec3 intensity; /* With its colour, and its file's light_scale. */
    pt_playback playback;
} pt_graph_light;

typedef struct {
    const pt_scene_medium *medium;
    uint32_t parent; /* Or PT_NO_INDEX. */
} pt_graph_medium;

/* The times of the keyframes that play, be they a model's or the document's. */
typedef struct {
    bool has_keyframes, loops; /* Whether there are any, and whether any repeat. */
    double start, duration;    /* The first time and the last. */
} pt_timeline;

/* An element whose keyframes do more than move it, so that it is made anew for each time. */
typedef struct {
    int table; /* A pt_table_kind, or PT_TABLE_COUNT for the globals. */
    const pt_element *element;
    pt_playback playback;
} pt_keyed_element;

typedef struct {
    const pt_table *tables[PT_TABLE_COUNT];
    const pt_scene_globals *globals;
    /* That of the globals; or if they have none, that of the first visible dome. */
    pt_scene_environment environment;
    const pt_element *environment_element; /* Has its light group and its linking. */

    /* The nodes of models come first, and then the other objects; likewise the materials, after
     * material 0, which serves objects that name none. */
    const pt_graph_object *objects;
    const pt_graph_material *materials;
    const pt_graph_use *uses;
    const pt_graph_light *lights; /* Only those that are visible, as with the media; no domes. */
    const pt_graph_medium *media;
    uint32_t object_count, material_count, use_count, light_count, medium_count;
    const uint32_t *order; /* The objects' numbers, with parents before their children. */
    /* The light groups' names, sorted. Name i is the kernels' group i + 1. A light that is turned
     * off keeps its group, so the numbers are the same at every time. */
    const char *light_groups[PT_MAX_LIGHT_GROUPS];
    uint32_t light_group_count;
    /* The distinct sets of linked objects. Set i has the number i + 1 in a tag. */
    const pt_light_link *light_links[PT_MAX_LIGHT_LINKS];
    uint32_t light_link_count;
    const uint64_t *unlinked_sets; /* As in pt_kernel_scene. */

    pt_point origin;         /* What all that kernels see is measured from: see origin.c. */
    bool animated;           /* Time changes more than a camera's own keys. */
    bool has_instances;      /* Any object has `instances`. */
    bool has_tagged_objects; /* Any object has `visibility`, `holdout` or light linking. */
    pt_timeline timeline;
    pt_buffer keyed; /* pt_keyed_element */

    /* What keeps the arrays above alive. */
    const pt_scene_material *default_material;
    const struct pt_links *links;
    const pt_counted *object_rows;
    pt_arena arena;
} pt_graph;

typedef struct {
    const pt_table_change *changes[PT_TABLE_COUNT];
    size_t counts[PT_TABLE_COUNT];
    /* NULL keeps what the graph has. The first edit must give both. */
    const pt_scene_globals *globals;
    const pt_scene_material *default_material;
    bool keeps_origin; /* For a graph at a time, which its scene's cameras must fit. */
} pt_edit;

enum {
    PT_CHANGED_GEOMETRY = 1 << 0,
    PT_CHANGED_TRANSFORM = 1 << 1,
    PT_CHANGED_LINEAR_PART = 1 << 2, /* Of its transform, so that its normals change too. */
};

typedef struct {
    uint32_t previous; /* The object's number before the edit, or PT_NO_INDEX if it is new. */
    uint32_t flags;    /* PT_CHANGED_* */
} pt_object_change;

/* How a graph differs from the one that it was made from. Starts zeroed. */
typedef struct {
    pt_object_change *objects; /* One for each object; NULL if both graphs have the same rows. */
    bool materials;            /* Any material, or the numbering. */
} pt_changes;

/* `graph` may be NULL, for an empty one. The new graph retains the edit's elements. */
pt_graph *pt_graph_apply(const pt_graph *graph, const pt_edit *edit, pt_error *err);
void pt_graph_destroy(pt_graph *graph);

/* The object with this key, which must exist. */
const pt_graph_object *pt_graph_find_object(const pt_graph *graph, const char *key);

/* The number of the light group with this name, from 1; or 0 for NULL, or if there is none. */
uint32_t pt_graph_light_group(const pt_graph *graph, const char *name);

/* The same for a set of linked objects. */
uint32_t pt_graph_light_link(const pt_graph *graph, const pt_light_link *link);

/* How the animations play of the model that brought this element; NULL if none did. */
pt_playback pt_graph_playback(const pt_graph *graph, const pt_element *element);
/* Whether a pose follows this curve at each motion step, so that it blurs and has motion vectors.
 * `table` is as in pt_keyed_element. */
bool pt_curve_is_motion(int table, const pt_curve *curve);

bool pt_graph_compare(const pt_graph *before, const pt_graph *after, pt_changes *changes,
                      pt_error *err);
void pt_changes_free(pt_changes *changes);

/* The transform of all that has no parent. */
static inline pt_transform pt_graph_root(const pt_graph *graph) {
    pt_transform root = PT_IDENTITY;
    root.origin = pt_point_along(root.origin, graph->origin, -1);
    return root;
}

/* The object that a node of a model became. */
static inline uint32_t pt_node_object(const pt_graph_use *use, uint32_t node) {
    return use->first_object + use->use->node_ranks[node];
}

/* How many times an object appears, or whatever has it as its parent. It may be PT_NO_INDEX. */
static inline uint32_t pt_copy_count(const pt_graph *graph, uint32_t object) {
    uint32_t instancer = object == PT_NO_INDEX ? object : graph->objects[object].instancer;
    return instancer == PT_NO_INDEX ? 1 : graph->objects[instancer].object->instances->count;
}

static inline const pt_submesh *pt_object_submesh(const pt_graph_object *object, uint32_t number) {
    return object->submeshes ? &object->submeshes[number] : NULL;
}

/* The material that a submesh of this object shows. For a sphere, `submesh` is NULL. */
static inline uint32_t pt_material_shown(const pt_graph_object *object, const pt_submesh *submesh) {
    if (object->material != PT_NO_INDEX)
        return object->material;
    if (!submesh)
        return 0;
    bool has_variant = object->variant != PT_NO_INDEX && submesh->variant_materials;
    return object->first_material +
           (has_variant ? submesh->variant_materials[object->variant] : submesh->material);
}
