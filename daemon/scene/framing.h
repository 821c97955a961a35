/* A close framing: a camera that is fitted to a scene's vertices. The default camera fits only the
 * bounding box, whose corners may be far from any surface. */
#pragma once

#include "daemon/scene/graph.h"

typedef struct {
    pt_camera camera;   /* Its field of view holds the scene's height, with a margin. */
    double min_aspect;  /* The narrowest picture that then holds the scene's width too. */
    pt_point low, high; /* The bounding box of what was framed. */
} pt_framing;

/* Frames all that is visible but shadow catchers, from the direction `from`, which must not be
 * vertical. The animation is framed too, unless it takes the scene far from its rest pose. `bounds`
 * is the scene's bounding box, which stands in for more vertices than are worth visiting. The
 * host does all of the work, so that the result, which goes into a scene's hash, is the same on
 * every back end. */
bool pt_frame_closely(const pt_graph *graph, pt_box bounds, pt_point from, pt_framing *framing,
                      pt_error *err);
