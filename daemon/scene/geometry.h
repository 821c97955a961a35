/* The shape of an object in its own space: a sphere, points, curves, or a mesh of submeshes.
 * Geometry is immutable and counted, so an object that only moves keeps it. */
#pragma once

#include "daemon/import/model.h"
#include "daemon/scene/array.h"
#include "daemon/scene/transform.h"

typedef struct {
    pt_counted counted;
    pt_digest digest;    /* Of all of it. */
    pt_digest topology;  /* Equal for meshes whose triangles join the same vertices. */
    const pt_mesh *mesh; /* NULL for a sphere. */
    pt_point center;     /* Of a sphere. */
    double radius;       /* Of a sphere, or of points that have no radii. */
    uint64_t triangle_count, primitive_count; /* The second counts spheres too. */
    bool is_solid;                            /* See solids.h. */
    const pt_array
        *arrays[PT_GEOMETRY_ARRAY_COUNT]; /* Those that the mesh was made from, if any. */
} pt_geometry;

pt_geometry *pt_geometry_sphere(pt_point center, double radius, pt_error *err);
pt_geometry *pt_geometry_quad(pt_point corner, pt_point u, pt_point v, pt_error *err);
/* These take arrays by pt_array_kind, check that they fit each other, and retain them. */
pt_geometry *pt_geometry_mesh(const pt_array *const *arrays, pt_error *err);
pt_geometry *pt_geometry_points(const pt_array *const *arrays, double radius, pt_error *err);
/* Takes `storage`, which may be NULL, and frees it with the geometry. The caller sets the digests.
 */
pt_geometry *pt_geometry_of_submesh(pt_submesh submesh, void *storage, pt_error *err);
/* Retains the arrays that the geometry was made from, and sets its digest from them. */
void pt_geometry_keep_arrays(pt_geometry *geometry, const char *kind, const pt_array *const *arrays,
                             double radius);
/* The model must outlive the geometry. `point_radius` counts only for points. */
pt_geometry *pt_geometry_from_model(const pt_model *model, uint32_t mesh, double point_radius,
                                    pt_error *err);

/* A sphere counts as one submesh, whose pt_submesh is NULL. `geometry` may be NULL. */
static inline uint32_t pt_submesh_count(const pt_geometry *geometry) {
    return !geometry ? 0 : geometry->mesh ? geometry->mesh->submesh_count : 1;
}

static inline const pt_submesh *pt_submesh_at(const pt_geometry *geometry, uint32_t number) {
    return geometry->mesh ? &geometry->mesh->submeshes[number] : NULL;
}

static inline bool pt_is_points(const pt_geometry *geometry) {
    return geometry && geometry->mesh && geometry->mesh->submesh_count &&
           geometry->mesh->submeshes->is_points;
}

static inline uint32_t pt_strand_count(const pt_submesh *submesh) {
    return submesh ? submesh->strand_count : 0;
}

/* False for a sphere's NULL, and for points and curves. */
static inline bool pt_has_triangles(const pt_submesh *submesh) {
    return submesh && !submesh->is_points;
}

static inline uint32_t pt_primitive_count(const pt_submesh *submesh) {
    return !submesh ? 1 : submesh->is_points ? submesh->vertex_count : submesh->triangle_count;
}
