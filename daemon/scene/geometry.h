/* The shape of an object in its own space: a sphere, or a mesh of one or more submeshes. Geometry
 * is immutable and counted, so an object that only moves keeps it. */
#pragma once

#include "daemon/import/model.h"
#include "daemon/scene/array.h"
#include "daemon/scene/transform.h"

typedef enum {
    PT_MESH_POSITIONS,
    PT_MESH_TRIANGLES,
    PT_MESH_NORMALS, /* This and the next are optional. */
    PT_MESH_UVS,
    PT_MESH_ARRAY_COUNT
} pt_mesh_array;

typedef struct {
    pt_counted counted;
    pt_digest digest;    /* Of all of it. */
    pt_digest topology;  /* Equal for meshes whose triangles join the same vertices. */
    const pt_mesh *mesh; /* NULL for a sphere. */
    pt_point center;     /* Of a sphere. */
    double radius;
    uint64_t triangle_count;
    const pt_array *arrays[PT_MESH_ARRAY_COUNT]; /* Those that the mesh was made from, if any. */
} pt_geometry;

pt_geometry *pt_geometry_sphere(pt_point center, double radius, pt_error *err);
pt_geometry *pt_geometry_quad(pt_point corner, pt_point u, pt_point v, pt_error *err);
/* Checks that the arrays fit each other, and retains them. */
pt_geometry *pt_geometry_from_arrays(const pt_array *const arrays[PT_MESH_ARRAY_COUNT],
                                     pt_error *err);
/* The model must outlive the geometry. */
pt_geometry *pt_geometry_from_model(const pt_model *model, uint32_t mesh, pt_error *err);

/* A sphere counts as one submesh, whose pt_submesh is NULL. `geometry` may be NULL. */
static inline uint32_t pt_submesh_count(const pt_geometry *geometry) {
    return !geometry ? 0 : geometry->mesh ? geometry->mesh->submesh_count : 1;
}

static inline const pt_submesh *pt_submesh_at(const pt_geometry *geometry, uint32_t number) {
    return geometry->mesh ? &geometry->mesh->submeshes[number] : NULL;
}
