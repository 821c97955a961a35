/* Checking and converting the values of a shape's arrays. `shape` is the document's key for it,
 * which errors name. */
#pragma once

#include "base/error.h"
#include "daemon/scene/array.h"

/* Checks that the positions and any radii are numbers in their ranges. */
bool pt_check_places(const char *shape, const pt_array *const *arrays, pt_error *err);
/* Colours as in pt_vertex, for the caller to free. */
uint32_t *pt_pack_colors(const char *shape, const pt_array *colors, pt_error *err);
