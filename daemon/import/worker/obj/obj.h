/* An OBJ file between its two steps: reading the text, and making meshes of it. */
#pragma once

#include "daemon/import/worker/obj/mtl.h"

/* Indices from 0; PT_NO_INDEX for what a corner lacks. */
typedef struct {
    uint32_t position, uv, normal;
} pt_obj_corner;

typedef struct {
    uint32_t group; /* Indexes group_names. Faces under the same `o` or `g` name share a group. */
    uint32_t material;  /* Indexes material_names. */
    uint32_t smoothing; /* The smoothing group; 0 for a flat face. */
    uint32_t corner_count;
    size_t first_corner, line;
} pt_obj_face;

typedef struct {
    pt_buffer positions, normals, uvs;     /* 3, 3 and 2 floats each. */
    pt_buffer colors;                      /* Empty, or a packed colour for each position. */
    pt_buffer corners, faces;              /* pt_obj_corner; pt_obj_face */
    pt_buffer group_names, material_names; /* const char * */
    pt_mtl_library library;
} pt_obj;

/* Makes thin-walled each glass material whose faces are open sheets. Every face's indices must have
 * been checked. `materials` has the manifest's entry for each of obj->material_names. */
bool pt_obj_find_panes(pt_reader *reader, const pt_obj *obj, cJSON *const *materials,
                       pt_error *err);
bool pt_obj_make_meshes(pt_reader *reader, pt_obj *obj, pt_error *err);
