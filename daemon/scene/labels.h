/* Labels: the things that a dataset tells apart. Each is a group of the graph's objects: all that
 * have one given `id`; or else the nodes of a model, which a node with its own `category` leaves,
 * with its descendants; or else one object. So no value of the object_id pass is in two labels. */
#pragma once

#include "daemon/scene/sync/sync.h"

#define PT_MAX_LABELS 65536

/* A visible object with a shape. */
typedef struct {
    uint32_t object, id;
    uint32_t group; /* Equal for the parts of one label. */
} pt_label_part;

typedef struct {
    const char *key; /* Of its root: the object that gave the id, has the file, or is all of it. */
    uint32_t category;
    pt_transform world;         /* The root's, in the user's coordinates. */
    const pt_label_part *parts; /* In the order of their ids. */
    uint32_t part_count;
} pt_label;

/* Starts zeroed. */
typedef struct {
    pt_kernel_object *objects; /* For each of the graph's. */
    pt_label *labels;          /* In the order of their keys. */
    uint32_t count;
    pt_arena arena;
} pt_label_set;

/* Describes the objects at the timing's time, and with `lists_labels` the labels too. `graph` is
 * that of the pose, and the set may outlive it. The caller frees the set's arena even after a
 * failure. Not on the loop thread. */
bool pt_label_set_create(pt_label_set *set, const pt_graph *graph, const pt_timing *timing,
                         bool lists_labels, pt_error *err);
