/* A PLY file between its two steps: reading its elements, and making a mesh or points of them. */
#pragma once

#include "daemon/import/worker/reader.h"

typedef struct {
    pt_submesh submesh; /* At first only its vertex attributes are set. */
    pt_buffer indices;  /* uint32_t, three for each triangle. */
    /* uint32_t: for each polygon, a count and then its indices. Polygons are triangulated only once
     * all positions are known, as the faces may come before the vertices. */
    pt_buffer polygons;
    pt_buffer face_colors;   /* Empty, or a packed colour for each polygon. */
    pt_buffer corner_uvs;    /* Empty, or two floats for each corner of each polygon. */
    pt_buffer face_textures; /* Empty, or for each polygon an index into `textures`, which is not
                                checked. */
    pt_buffer textures;      /* const char *: the files that the TextureFile comments name. */
} pt_ply;

bool pt_ply_make_mesh(pt_reader *reader, pt_ply *ply, pt_error *err);
bool pt_ply_make_points(pt_reader *reader, pt_ply *ply, pt_error *err);
