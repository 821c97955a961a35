/* Whether a scene's own surfaces light it, which decides if it needs a default environment. */
#pragma once

#include "daemon/scene/graph.h"

/* Whether any visible surface emits. */
bool pt_graph_has_emitter(const pt_graph *graph);
/* Whether the emitting surfaces are too faint or too small to light the rest, as are the dials of a
 * car. It is an estimate from samples of the triangles and textures. */
bool pt_graph_emitters_are_faint(const pt_graph *graph);
