/* glTF's animations: where objects are at a time, and the shapes of their meshes. Any thread. */
#pragma once

#include "daemon/scene/graph.h"

/* Whether an animation that plays drives this property of the object. */
bool pt_is_animated(const pt_graph_object *object, pt_property property);
/* The world transform at a time: of one object, as pt_parent_space gives it; and of all objects, as
 * in pt_graph_object, into an array. */
pt_transform pt_world_at(const pt_graph *graph, uint32_t object, double time);
void pt_worlds_at(const pt_graph *graph, double time, pt_transform *worlds);
/* The first `count` weights of an object's morph targets: at `time`, or at rest if that is NULL. */
void pt_weights_at(const pt_graph_object *object, const double *time, float *weights, size_t count);

/* The most morph targets that any submesh has. `geometry` may be NULL. */
uint32_t pt_morph_target_count(const pt_geometry *geometry);
/* Whether a skin or morph targets change the object's mesh. */
bool pt_deforms(const pt_graph_object *object);

/* All that the shape of a deforming mesh depends on at one time, beside the mesh itself. */
typedef struct {
    pt_transform world;
    pt_transform *joints; /* From the mesh's bind pose to the world. */
    float *weights;       /* Of morph targets. */
    uint32_t joint_count, weight_count;
} pt_deformation;

/* `worlds`, which has a transform for each object, and `time` are NULL for the rest pose. */
bool pt_deformation_at(const pt_graph *graph, uint32_t object, const pt_transform *worlds,
                       const double *time, pt_arena *arena, pt_deformation *deformation,
                       pt_error *err);
/* The mesh in world space, morphed and skinned. */
const pt_mesh *pt_deform(const pt_mesh *mesh, const pt_deformation *deformation, pt_arena *arena,
                         pt_error *err);
