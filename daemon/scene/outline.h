/* Bounds of a shape under any transform, without visiting all of its triangles each time. */
#pragma once

#include "daemon/scene/triangles.h"

enum { PT_OUTLINE_GRID = 4 };

/* The boxes of the corners that fall in each cell of a grid over the shape. */
typedef struct {
    pt_box cells[PT_OUTLINE_GRID * PT_OUTLINE_GRID * PT_OUTLINE_GRID];
} pt_outline;

void pt_outline_make(pt_outline *outline, const pt_primitive_list *shape);
/* Holds the shape, with a little to spare. */
pt_box pt_outline_box(const pt_outline *outline, const pt_transform *transform);
/* Touches the shape on every side. The strips are in its own space. */
pt_box pt_tight_box(const pt_strip *strips, size_t count, const pt_primitive_list *totals,
                    const pt_transform *transform);
