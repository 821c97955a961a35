/* A PLY file between its two steps: reading its elements, and making a mesh of them. */
#pragma once

#include "daemon/import/worker/reader.h"

typedef struct {
    pt_part part;          /* The vertices. */
    pt_buffer indices;     /* Of triangles. */
    pt_buffer polygons;    /* Each a count and its indices, cut up once all positions are known. */
    pt_buffer face_colors; /* If there are any: one for each polygon, */
    pt_buffer corner_uvs;  /* and two floats for each of its corners. */
    const char *texture;   /* The last of `texture_count`. */
    size_t texture_count;
} pt_ply;

bool pt_ply_make_mesh(pt_reader *reader, pt_ply *ply, pt_error *err);
