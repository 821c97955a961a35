/* glTF's animations: where objects are at a time, and the shapes of their meshes. Any thread. */
#pragma once

#include "daemon/scene/source.h"

/* For one object; and for all of them, into an array. */
pt_transform pt_world_at(const pt_source *source, uint32_t object, double time);
void pt_worlds_at(const pt_source *source, double time, pt_transform *worlds);
/* Up to `count` weights of morph targets: at `time`, or at rest if that is NULL. */
void pt_weights_at(const pt_source_object *object, const double *time, float *weights,
                   size_t count);

/* Whether a skin or morph targets change its mesh. */
bool pt_deforms(const pt_source_object *object);
/* The object's mesh in world space, morphed and skinned. `worlds` and `time` are NULL at rest. */
const pt_mesh *pt_deform(const pt_source *source, const pt_source_object *object,
                         const pt_transform *worlds, const double *time, pt_arena *arena,
                         pt_error *err);
