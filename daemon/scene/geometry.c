#include "daemon/scene/geometry.h"

#include "base/memory.h"
#include "daemon/scene/array_values.h"

#include <stdlib.h>

/* Geometry whose mesh is not a model's. */
typedef struct {
    pt_geometry geometry;
    pt_mesh mesh;
    pt_submesh submesh;
    void *storage;
    pt_vec3 quad_corners[4];
} own_mesh;

static void destroy(pt_counted *counted) {
    pt_geometry *geometry = (pt_geometry *)counted;
    for (int i = 0; i < PT_GEOMETRY_ARRAY_COUNT; i++)
        pt_release(geometry->arrays[i]);
    free(geometry);
}

static void *create(size_t size, pt_error *err) {
    pt_geometry *geometry = pt_alloc(1, size, err);
    if (geometry)
        pt_counted_init(&geometry->counted, destroy);
    return geometry;
}

static pt_geometry *with_submesh(own_mesh *own, pt_submesh submesh) {
    own->submesh = submesh;
    own->mesh = (pt_mesh){.submeshes = &own->submesh, .submesh_count = 1};
    own->geometry.mesh = &own->mesh;
    own->geometry.triangle_count = submesh.triangle_count;
    own->geometry.primitive_count = pt_primitive_count(&submesh);
    return &own->geometry;
}

static void destroy_with_storage(pt_counted *counted) {
    free(((own_mesh *)counted)->storage);
    destroy(counted);
}

pt_geometry *pt_geometry_of_submesh(pt_submesh submesh, void *storage, pt_error *err) {
    own_mesh *own = create(sizeof *own, err);
    if (!own) {
        free(storage);
        return NULL;
    }
    own->storage = storage;
    own->geometry.counted.destroy = destroy_with_storage;
    return with_submesh(own, submesh);
}

pt_geometry *pt_geometry_sphere(pt_point center, double radius, pt_error *err) {
    pt_geometry *geometry = create(sizeof *geometry, err);
    if (!geometry)
        return NULL;
    geometry->center = center;
    geometry->radius = radius;
    geometry->primitive_count = 1;
    pt_digester digester;
    pt_digester_begin(&digester, "sphere");
    PT_DIGESTER_ADD(&digester, center);
    PT_DIGESTER_ADD(&digester, radius);
    geometry->digest = pt_digester_finish(&digester);
    geometry->topology = (pt_digest){"sphere"};
    return geometry;
}

pt_geometry *pt_geometry_quad(pt_point corner, pt_point u, pt_point v, pt_error *err) {
    static const float uvs[] = {0, 1, 1, 1, 1, 0, 0, 0};
    static const uint32_t indices[] = {0, 1, 2, 0, 2, 3};
    if (!(pt_point_length(pt_point_cross(u, v)) > 0)) {
        pt_error_set(err, PT_E_INVALID_PARAMS,
                     "quad: u and v must be edges in different directions");
        return NULL;
    }
    own_mesh *own = create(sizeof *own, err);
    if (!own)
        return NULL;
    for (size_t i = 0; i < 4; i++)
        own->quad_corners[i] =
            pt_narrow(pt_point_along(pt_point_along(corner, u, uvs[2 * i]), v, 1 - uvs[2 * i + 1]));
    pt_digester digester;
    pt_digester_begin(&digester, "quad");
    PT_DIGESTER_ADD(&digester, own->quad_corners);
    own->geometry.digest = pt_digester_finish(&digester);
    own->geometry.topology = (pt_digest){"quad"};
    return with_submesh(own, (pt_submesh){.positions = (const float *)own->quad_corners,
                                          .uvs = uvs,
                                          .indices = indices,
                                          .vertex_count = 4,
                                          .triangle_count = 2});
}

static bool check_counts(const char *shape, const pt_array *const *arrays, pt_error *err) {
    static const char *const keys[] = {[PT_ARRAY_NORMALS] = "normals",
                                       [PT_ARRAY_UVS] = "uvs",
                                       [PT_ARRAY_COLORS] = "colors",
                                       [PT_ARRAY_RADII] = "radius"};
    uint32_t count = arrays[PT_ARRAY_POSITIONS]->count;
    for (int i = PT_ARRAY_NORMALS; i <= PT_ARRAY_RADII; i++)
        if (arrays[i] && arrays[i]->count != count)
            return pt_fail(err, PT_E_INVALID_PARAMS, "%s.%s: there are %u, for %u positions", shape,
                           keys[i], arrays[i]->count, count);
    return true;
}

static const void *data_of(const pt_array *array) {
    return array ? array->data : NULL;
}

void pt_geometry_keep_arrays(pt_geometry *geometry, const char *kind, const pt_array *const *arrays,
                             double radius) {
    geometry->radius = radius;
    pt_digester digester;
    pt_digester_begin(&digester, kind);
    PT_DIGESTER_ADD(&digester, radius);
    for (int i = 0; i < PT_GEOMETRY_ARRAY_COUNT; i++) {
        geometry->arrays[i] = pt_retain(arrays[i]);
        pt_digester_add(&digester, arrays[i] ? &arrays[i]->digest : NULL,
                        arrays[i] ? sizeof(pt_digest) : 0);
    }
    geometry->digest = pt_digester_finish(&digester);
}

/* `shape` is the document's key for it. */
static pt_geometry *from_arrays(const char *shape, const pt_array *const *arrays, double radius,
                                pt_error *err) {
    if (!check_counts(shape, arrays, err))
        return NULL;
    const pt_array *triangles = arrays[PT_ARRAY_TRIANGLES];
    uint32_t *colors =
        arrays[PT_ARRAY_COLORS] ? pt_pack_colors(shape, arrays[PT_ARRAY_COLORS], err) : NULL;
    if (arrays[PT_ARRAY_COLORS] && !colors)
        return NULL;
    pt_submesh submesh = {.positions = arrays[PT_ARRAY_POSITIONS]->data,
                          .normals = data_of(arrays[PT_ARRAY_NORMALS]),
                          .uvs = data_of(arrays[PT_ARRAY_UVS]),
                          .colors = colors,
                          .indices = data_of(triangles),
                          .vertex_count = arrays[PT_ARRAY_POSITIONS]->count,
                          .triangle_count = triangles ? triangles->count : 0,
                          .is_points = !triangles,
                          .radii = data_of(arrays[PT_ARRAY_RADII])};
    pt_geometry *geometry = pt_geometry_of_submesh(submesh, colors, err);
    if (geometry)
        pt_geometry_keep_arrays(geometry, shape, arrays, radius);
    return geometry;
}

pt_geometry *pt_geometry_mesh(const pt_array *const *arrays, pt_error *err) {
    uint32_t vertex_count = arrays[PT_ARRAY_POSITIONS]->count;
    const pt_array *triangles = arrays[PT_ARRAY_TRIANGLES];
    const uint32_t *indices = triangles->data;
    for (size_t i = 0; i < (size_t)3 * triangles->count; i++) {
        if (indices[i] >= vertex_count) {
            pt_error_set(
                err, PT_E_INVALID_PARAMS,
                "mesh.triangles: there is no vertex %u; they count from 0, and there are %u",
                indices[i], vertex_count);
            return NULL;
        }
    }
    pt_geometry *geometry = from_arrays("mesh", arrays, 0, err);
    if (geometry)
        geometry->topology = triangles->digest;
    return geometry;
}

pt_geometry *pt_geometry_points(const pt_array *const *arrays, double radius, pt_error *err) {
    const pt_array *positions = arrays[PT_ARRAY_POSITIONS];
    if (!pt_check_places("points", arrays, err))
        return NULL;
    pt_geometry *geometry = from_arrays("points", arrays, radius, err);
    if (!geometry)
        return NULL;
    pt_digester digester;
    pt_digester_begin(&digester, "point count");
    PT_DIGESTER_ADD(&digester, positions->count);
    geometry->topology = pt_digester_finish(&digester);
    return geometry;
}

pt_geometry *pt_geometry_from_model(const pt_model *model, uint32_t mesh, double point_radius,
                                    pt_error *err) {
    pt_geometry *geometry = create(sizeof *geometry, err);
    if (!geometry)
        return NULL;
    geometry->mesh = &model->meshes[mesh];
    for (uint32_t i = 0; i < geometry->mesh->submesh_count; i++) {
        geometry->triangle_count += geometry->mesh->submeshes[i].triangle_count;
        geometry->primitive_count += pt_primitive_count(&geometry->mesh->submeshes[i]);
    }
    geometry->radius = pt_is_points(geometry) ? point_radius : 0;
    pt_digester digester;
    pt_digester_begin(&digester, "model");
    pt_digester_add_text(&digester, model->hash);
    PT_DIGESTER_ADD(&digester, mesh);
    PT_DIGESTER_ADD(&digester, geometry->radius);
    geometry->digest = geometry->topology = pt_digester_finish(&digester);
    return geometry;
}
