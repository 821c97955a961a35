/* Refines subdivision surfaces with OpenSubdiv, which has no C interface of its own. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

#include "base/memory.h"

#include <stdint.h>

/* Rows of `width` floats, and for each corner of each face the index of its row. */
typedef struct {
    const float *values;
    const int32_t *indices;
    uint32_t count, width;
} pt_surface_attribute;

/* All indices have been checked, and every face has at least three corners. */
typedef struct {
    /* The values of the attributes of UsdGeomMesh with these names. */
    const char *subdivision_scheme, *interpolate_boundary, *face_varying_linear_interpolation,
        *triangle_subdivision_rule;
    const int32_t *face_sizes;
    const int32_t *crease_ends; /* Two vertices for each edge. */
    const int32_t *sharp_vertices;
    const float *crease_sharpness, *vertex_sharpness;
    uint32_t face_count, crease_count, sharp_vertex_count;
    /* The first has a row for each vertex. The others are face-varying. */
    pt_surface_attribute *attributes;
    uint32_t attribute_count;
} pt_cage;

typedef struct {
    uint32_t face_count, face_size; /* The faces are all triangles or all quadrilaterals. */
    const int32_t *cage_faces;      /* The face that each comes from, or -1 if it is not shown. */
    /* For each corner, a number that it shares with the corners that have the same normal: those
     * around its vertex that no crease parts from it. */
    const int32_t *smoothing_groups;
} pt_refined_surface;

/* Refines the cage `levels` times, at least once, and moves its vertices onto the limit surface.
 * The cage's attributes are replaced by those of the result, whose arrays are in the arena. */
bool pt_subdivide(const pt_cage *cage, uint32_t levels, pt_arena *arena,
                  pt_refined_surface *surface, pt_error *err);

#ifdef __cplusplus
}
#endif
