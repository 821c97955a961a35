/* Tangents for a mesh that has none, in the convention of MikkTSpace (Mikkelsen 2008). */
#pragma once

#include "daemon/import/model.h"

/* Writes four floats for each corner of each triangle, as glTF's TANGENT would hold them: a unit
 * vector, and the sign that turns normal x tangent into the direction up the picture. `uvs` is one
 * of the part's sets. A part without normals is flat. Any thread. */
bool pt_make_tangents(const pt_submesh *part, const float *uvs, float *tangents, pt_error *err);
