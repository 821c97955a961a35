/* Exact bounding boxes, found on the host and in double precision, so that they are the same on
 * every back end. */
#pragma once

#include "daemon/scene/graph.h"

typedef struct {
    pt_point low, high;
} pt_extent;

#define PT_NO_EXTENT                                                                               \
    ((pt_extent){{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}})

/* In its own space. */
pt_extent pt_geometry_extent(const pt_geometry *geometry);
/* Of all that is visible at rest, in the world, without the copies of `instances`. */
bool pt_graph_extent(const pt_graph *graph, pt_extent *extent, pt_error *err);
