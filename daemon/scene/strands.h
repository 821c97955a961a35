/* Curves as geometry: strands of straight segments, made from a document's arrays. */
#pragma once

#include "daemon/scene/geometry.h"

typedef enum { PT_BASIS_LINEAR, PT_BASIS_CATMULL_ROM } pt_strand_basis;

/* Takes arrays by pt_array_kind, checks that they fit each other, and retains them. `radius` counts
 * only without radii. */
pt_geometry *pt_geometry_curves(const pt_array *const *arrays, double radius, pt_strand_basis basis,
                                pt_error *err);
