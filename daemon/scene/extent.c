#include "daemon/scene/extent.h"

#include "daemon/scene/animation.h"

/* Adds the image of a sphere, whose radius may be 0, unless it is not finite. */
static void add_sphere(pt_extent *extent, const pt_transform *t, pt_point center, double radius) {
    pt_point at = pt_transform_point(t, center), reach = {0};
    if (radius > 0)
        reach = pt_point_scaled((pt_point){pt_point_length((pt_point){t->x.x, t->y.x, t->z.x}),
                                           pt_point_length((pt_point){t->x.y, t->y.y, t->z.y}),
                                           pt_point_length((pt_point){t->x.z, t->y.z, t->z.z})},
                                radius);
    if (!isfinite(at.x + at.y + at.z))
        return;
    pt_point low = pt_point_along(at, reach, -1), high = pt_point_along(at, reach, 1);
    extent->low = (pt_point){PT_MIN(extent->low.x, low.x), PT_MIN(extent->low.y, low.y),
                             PT_MIN(extent->low.z, low.z)};
    extent->high = (pt_point){PT_MAX(extent->high.x, high.x), PT_MAX(extent->high.y, high.y),
                              PT_MAX(extent->high.z, high.z)};
}

/* `mesh` is the geometry's own, or a deformed copy. Vertices that no triangle has do not count. */
static void add_geometry(pt_extent *extent, const pt_geometry *geometry, const pt_mesh *mesh,
                         const pt_transform *t) {
    if (!mesh)
        add_sphere(extent, t, geometry->center, geometry->radius);
    for (uint32_t k = 0; mesh && k < mesh->submesh_count; k++) {
        const pt_submesh *part = &mesh->submeshes[k];
        for (size_t i = 0; i < (size_t)3 * part->triangle_count; i++)
            add_sphere(extent, t, pt_point_in(part->positions, part->indices[i]), 0);
        for (size_t i = 0; part->is_points && i < part->vertex_count; i++)
            add_sphere(extent, t, pt_point_in(part->positions, i),
                       part->radii ? fabsf(part->radii[i]) : geometry->radius);
    }
}

pt_extent pt_geometry_extent(const pt_geometry *geometry) {
    pt_extent extent = PT_NO_EXTENT;
    add_geometry(&extent, geometry, geometry->mesh, &PT_IDENTITY);
    return extent;
}

static bool add_deformed(pt_extent *extent, const pt_graph *graph, uint32_t object, pt_error *err) {
    const pt_geometry *geometry = graph->objects[object].geometry;
    pt_arena scratch = {0};
    pt_deformation deformation;
    const pt_mesh *mesh = pt_deformation_at(graph, object, NULL, NULL, &scratch, &deformation, err)
                              ? pt_deform(geometry->mesh, &deformation, &scratch, err)
                              : NULL;
    if (mesh)
        add_geometry(extent, geometry, mesh, &PT_IDENTITY);
    pt_arena_free(&scratch);
    return mesh != NULL;
}

bool pt_graph_extent(const pt_graph *graph, pt_extent *extent, pt_error *err) {
    *extent = PT_NO_EXTENT;
    for (uint32_t i = 0; i < graph->object_count; i++) {
        const pt_graph_object *object = &graph->objects[i];
        if (!object->visible || !object->geometry)
            continue;
        if (!object->deforms)
            add_geometry(extent, object->geometry, object->geometry->mesh, &object->world);
        else if (!add_deformed(extent, graph, i, err))
            return false;
    }
    extent->low = pt_point_along(extent->low, graph->origin, 1);
    extent->high = pt_point_along(extent->high, graph->origin, 1);
    return true;
}
