/* Merges duplicate vertices, for formats that give each corner of a face a vertex of its own. */
#pragma once

#include "base/memory.h"
#include "daemon/import/model.h"

/* Joins the vertices that agree in position, normal, UVs and colour, and drops those that no
 * triangle uses. The submesh must have valid indices and no other attributes. Its new arrays are in
 * the arena.
 */
bool pt_weld(pt_submesh *submesh, pt_arena *arena, pt_error *err);
