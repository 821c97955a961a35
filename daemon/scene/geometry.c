#include "daemon/scene/geometry.h"

#include "base/memory.h"

#include <stdlib.h>

/* Geometry whose mesh is not a model's. */
typedef struct {
    pt_geometry geometry;
    pt_mesh mesh;
    pt_submesh submesh;
    pt_vec3 quad_corners[4];
} own_mesh;

static void destroy(pt_counted *counted) {
    pt_geometry *geometry = (pt_geometry *)counted;
    for (int i = 0; i < PT_MESH_ARRAY_COUNT; i++)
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
    return &own->geometry;
}

pt_geometry *pt_geometry_sphere(pt_point center, double radius, pt_error *err) {
    pt_geometry *geometry = create(sizeof *geometry, err);
    if (!geometry)
        return NULL;
    geometry->center = center;
    geometry->radius = radius;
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

static bool check_arrays(const pt_array *const arrays[PT_MESH_ARRAY_COUNT], pt_error *err) {
    uint32_t vertex_count = arrays[PT_MESH_POSITIONS]->count;
    const uint32_t *indices = arrays[PT_MESH_TRIANGLES]->data;
    for (size_t i = 0; i < (size_t)3 * arrays[PT_MESH_TRIANGLES]->count; i++)
        if (indices[i] >= vertex_count)
            return pt_fail(
                err, PT_E_INVALID_PARAMS,
                "mesh.triangles: there is no vertex %u; they count from 0, and there are %u",
                indices[i], vertex_count);
    for (int i = PT_MESH_NORMALS; i < PT_MESH_ARRAY_COUNT; i++)
        if (arrays[i] && arrays[i]->count != vertex_count)
            return pt_fail(err, PT_E_INVALID_PARAMS, "mesh.%s: there are %u, for %u positions",
                           i == PT_MESH_NORMALS ? "normals" : "uvs", arrays[i]->count,
                           vertex_count);
    return true;
}

static const void *data_of(const pt_array *array) {
    return array ? array->data : NULL;
}

pt_geometry *pt_geometry_from_arrays(const pt_array *const arrays[PT_MESH_ARRAY_COUNT],
                                     pt_error *err) {
    own_mesh *own = check_arrays(arrays, err) ? create(sizeof *own, err) : NULL;
    if (!own)
        return NULL;
    pt_digester digester;
    pt_digester_begin(&digester, "arrays");
    for (int i = 0; i < PT_MESH_ARRAY_COUNT; i++) {
        own->geometry.arrays[i] = pt_retain(arrays[i]);
        pt_digester_add(&digester, arrays[i] ? &arrays[i]->digest : NULL,
                        arrays[i] ? sizeof(pt_digest) : 0);
    }
    own->geometry.digest = pt_digester_finish(&digester);
    own->geometry.topology = arrays[PT_MESH_TRIANGLES]->digest;
    return with_submesh(own, (pt_submesh){.positions = arrays[PT_MESH_POSITIONS]->data,
                                          .normals = data_of(arrays[PT_MESH_NORMALS]),
                                          .uvs = data_of(arrays[PT_MESH_UVS]),
                                          .indices = arrays[PT_MESH_TRIANGLES]->data,
                                          .vertex_count = arrays[PT_MESH_POSITIONS]->count,
                                          .triangle_count = arrays[PT_MESH_TRIANGLES]->count});
}

pt_geometry *pt_geometry_from_model(const pt_model *model, uint32_t mesh, pt_error *err) {
    pt_geometry *geometry = create(sizeof *geometry, err);
    if (!geometry)
        return NULL;
    geometry->mesh = &model->meshes[mesh];
    for (uint32_t i = 0; i < geometry->mesh->submesh_count; i++)
        geometry->triangle_count += geometry->mesh->submeshes[i].triangle_count;
    pt_digester digester;
    pt_digester_begin(&digester, "model");
    pt_digester_add_text(&digester, model->hash);
    PT_DIGESTER_ADD(&digester, mesh);
    geometry->digest = geometry->topology = pt_digester_finish(&digester);
    return geometry;
}
