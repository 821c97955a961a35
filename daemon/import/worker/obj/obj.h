/* An OBJ file between its two steps: reading the text, and making meshes of it. */
#pragma once

#include "daemon/import/worker/obj/mtl.h"

/* Indices from 0; PT_NO_INDEX for what a corner lacks. */
typedef struct {
    uint32_t position, uv, normal;
} pt_obj_corner;

typedef struct {
    uint32_t group;     /* Faces under the same `o` or `g` name share one. */
    uint32_t material;  /* Indexes material_names. */
    uint32_t smoothing; /* 0 for a flat face. */
    uint32_t corner_count;
    size_t first_corner, line;
} pt_obj_face;

typedef struct {
    pt_buffer positions, normals, uvs, colors, corners, faces;
    pt_buffer group_names, material_names; /* const char * */
    pt_mtl_library library;
} pt_obj;

bool pt_obj_make_meshes(pt_reader *reader, pt_obj *obj, pt_error *err);
