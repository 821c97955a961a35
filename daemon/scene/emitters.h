/* Whether a scene has any light of its own, which decides if it needs a default environment. */
#pragma once

#include "daemon/scene/graph.h"

/* Whether any visible surface emits, at rest or by its keyframes. */
bool pt_graph_has_emitter(const pt_graph *graph);
/* Whether the scene has an environment, a light (even one that is off) or an emitter. */
bool pt_graph_has_light(const pt_graph *graph);
/* Whether one of the object's own materials emits, or keyframes may make it. */
bool pt_object_may_emit(const pt_graph *graph, const pt_graph_object *object);
