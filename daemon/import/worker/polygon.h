/* Triangulates a polygon, which may be concave. The triangles keep its winding. */
#pragma once

#include "base/buffer.h"

#include <stdint.h>

/* Summed over a polygon's edges, this gives its normal times twice its area (Newell's method). */
void pt_add_edge_to_normal(const float from[3], const float to[3], double normal[3]);

/* `vertices` holds `count` valid indices into `positions`; count is at least 3. Returns three
 * indices into `vertices` for each of the count - 2 triangles, valid until `scratch` is used again;
 * or NULL if memory ran out. */
const uint32_t *pt_triangulate(const float *positions, const uint32_t *vertices, uint32_t count,
                               pt_buffer *scratch);

/* Checks a polygon's vertex indices against the number of positions, triangulates the polygon, and
 * appends the triangles' vertex indices to `indices`. */
bool pt_append_polygon(pt_buffer *indices, const float *positions, uint32_t position_count,
                       const uint32_t *vertices, uint32_t count, pt_buffer *scratch, pt_error *err);
