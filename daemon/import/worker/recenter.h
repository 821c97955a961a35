/* Keeps the precision of a model at map coordinates, where floats are up to half a metre apart.
 *
 * A reader stores positions as floats, and keeps what that rounding lost as residuals. If the model
 * turns out to lie far from zero, its positions are then measured from a point in its middle. The
 * scene adds that point back in double precision, and documents never show it. */
#pragma once

#include "daemon/import/worker/reader.h"

/* Call for the vertices in order. `residuals` starts zeroed, and gets three floats for each vertex
 * up to the last that needs them, so it stays empty for a model near zero. The caller does the
 * rounding, since gcc 12 drops a vectorised conversion to float and back. */
void pt_residuals_add(pt_buffer *residuals, size_t vertex, const double position[3],
                      const float rounded[3]);
/* Whether pt_residuals_add would keep anything of this vertex, were it the first. */
bool pt_has_residual(const double position[3], const float rounded[3]);
/* Moves the positions and sets reader->origin, if the model is far from zero for its size. Call
 * before any node is added. */
void pt_recenter(pt_reader *reader, float *positions, size_t count, const pt_buffer *residuals);
