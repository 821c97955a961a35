/* Cuts a polygon, which may be concave, into triangles with its winding. */
#pragma once

#include "base/buffer.h"

#include <stdint.h>

/* Summed over a polygon's edges, this gives its normal times twice its area (Newell's method). */
void pt_add_edge_to_normal(const float from[3], const float to[3], double normal[3]);

/* `vertices` holds `count` valid indices into `positions`; count is at least 3. Gives 3 * (count -
 * 2) places in `vertices`, which last until `scratch` is used again; or NULL if memory ran out. */
const uint32_t *pt_triangulate(const float *positions, const uint32_t *vertices, uint32_t count,
                               pt_buffer *scratch);

/* Checks the polygon's indices against the number of positions, and appends those of its triangles.
 */
bool pt_append_polygon(pt_buffer *indices, const float *positions, uint32_t position_count,
                       const uint32_t *vertices, uint32_t count, pt_buffer *scratch, pt_error *err);
