/* What the device refits a mesh from: its arrays in its own space, and a topology. */
#include "daemon/scene/sync/geometry.h"

#include "base/parallel.h"

#include <pthread.h>
#include <stdlib.h>

static bool make_source(void *resource, const void *params, pt_error *err) {
    enum { POSITIONS, INDICES, COLORS, NORMALS, UVS, SECOND_UVS, TANGENTS, RADII, ARRAY_COUNT };
    pt_mesh_source *source = resource;
    const pt_mesh *mesh = params;
    size_t count = (size_t)mesh->submesh_count * ARRAY_COUNT;
    pt_arena scratch = {0};
    pt_host_array *all = pt_arena_alloc(&scratch, count, sizeof *all, err);
    if (!all)
        return false;
    for (size_t i = 0; i < mesh->submesh_count; i++) {
        const pt_submesh *part = &mesh->submeshes[i];
        pt_host_array *arrays = all + i * ARRAY_COUNT;
        size_t vertices = part->vertex_count;
        arrays[POSITIONS] = pt_host_numbers(part->positions, 3 * vertices);
        arrays[INDICES] = pt_host_numbers(part->indices, (size_t)3 * part->triangle_count);
        arrays[COLORS] = pt_host_numbers(part->colors, vertices);
        arrays[NORMALS] = pt_host_numbers(part->normals, 3 * vertices);
        arrays[UVS] = pt_host_numbers(part->uvs, 2 * vertices);
        arrays[SECOND_UVS] = pt_host_numbers(part->second_uvs, 2 * vertices);
        arrays[TANGENTS] = pt_host_numbers(part->tangents, 4 * vertices);
        arrays[RADII] = pt_host_numbers(part->radii, vertices);
    }
    bool done = pt_upload_arrays(&source->resource.device, all, count, err);
    for (size_t i = 0; i < mesh->submesh_count; i++) {
        const pt_host_array *arrays = all + i * ARRAY_COUNT;
        source->submeshes[i].positions = arrays[POSITIONS].resident;
        source->submeshes[i].radii = arrays[RADII].resident;
        source->submeshes[i].vertices =
            (pt_vertex_source){.indices = arrays[INDICES].resident,
                               .colors = arrays[COLORS].resident,
                               .normals = arrays[NORMALS].resident,
                               .uvs = arrays[UVS].resident,
                               .second_uvs = arrays[SECOND_UVS].resident,
                               .tangents = arrays[TANGENTS].resident};
    }
    pt_arena_free(&scratch);
    return done;
}

const pt_mesh_source *pt_mesh_source_obtain(pt_resource *user, const pt_geometry *geometry,
                                            pt_error *err) {
    pt_digester digester;
    pt_digester_begin(&digester, "mesh source");
    PT_DIGESTER_ADD(&digester, geometry->digest);
    const pt_mesh_source *source = NULL;
    /* A mesh from arrays is often one step of a simulation, which never comes back. */
    return pt_resource_obtain(
        user, &digester,
        (pt_resource_maker){.size = sizeof *source +
                                    geometry->mesh->submesh_count * sizeof *source->submeshes,
                            .make = make_source,
                            .params = geometry->mesh,
                            .transient = geometry->arrays[PT_ARRAY_POSITIONS] != NULL},
        err);
}

static bool make_topology(void *resource, const void *params, pt_error *err) {
    pt_topology_resource *made = resource;
    const pt_geometry *geometry = params;
    uint32_t count = pt_submesh_count(geometry);
    pt_arena scratch = {0};
    pt_shape *shapes = pt_arena_alloc(&scratch, count, sizeof *shapes, err);
    if (!shapes)
        return false;
    for (uint32_t i = 0; i < count; i++)
        shapes[i] = pt_shape_of(geometry, pt_submesh_at(geometry, i), &PT_IDENTITY, false);
    pt_accel_memory memory = pt_accel_memory_of(&made->resource);
    pt_cache_count_work(made->resource.cache, PT_WORK_BVH_BUILDS, 1);
    made->topology = pt_topology_build(&memory, shapes, count, false, err);
    made->connectivity = geometry->topology;
    made->built_for = geometry->digest;
    pt_arena_free(&scratch);
    return made->topology != NULL;
}

const pt_topology_resource *pt_topology_obtain(pt_resource *user, const pt_geometry *geometry,
                                               bool exact, pt_error *err) {
    pt_digester digester;
    pt_digester_begin(&digester, exact ? "topology for positions" : "topology");
    pt_digester_add(&digester, exact ? &geometry->digest : &geometry->topology, sizeof(pt_digest));
    return pt_resource_obtain(user, &digester,
                              (pt_resource_maker){.size = sizeof(pt_topology_resource),
                                                  .make = make_topology,
                                                  .params = geometry},
                              err);
}

typedef struct {
    pt_resource *user;
    pthread_mutex_t lock; /* For `user`. */
    const pt_geometry **geometries;
} preparation;

static void prepare_range(void *context, size_t begin, size_t end) {
    preparation *p = context;
    pt_error ignored;
    pt_resource *own =
        pt_resource_create(p->user->cache, sizeof *own, p->user->cancelled, &ignored);
    for (size_t i = begin; own && i < end; i++) {
        const pt_geometry *geometry = p->geometries[i];
        const pt_topology_resource *topology = pt_topology_obtain(own, geometry, false, &ignored);
        const pt_mesh_source *source = pt_mesh_source_obtain(own, geometry, &ignored);
        pthread_mutex_lock(&p->lock);
        if (pt_resource_use(p->user, topology, &ignored))
            pt_resource_use(p->user, source, &ignored);
        pthread_mutex_unlock(&p->lock);
    }
    pt_release(own);
}

static int compare_topologies(const void *first, const void *second) {
    const pt_geometry *a = *(const pt_geometry *const *)first,
                      *b = *(const pt_geometry *const *)second;
    int order = memcmp(&a->topology, &b->topology, sizeof a->topology);
    return order ? order : memcmp(&a->digest, &b->digest, sizeof a->digest);
}

void pt_refit_data_prepare(pt_resource *user, const pt_geometry **geometries, size_t count) {
    /* The build of a larger mesh has work for all cores, or for the device. */
    enum { MOST_TRIANGLES = 1 << 15, MESHES_AT_A_TIME = 4 };
    qsort((void *)geometries, count, sizeof(void *), compare_topologies);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (geometries[i]->mesh && geometries[i]->primitive_count <= MOST_TRIANGLES &&
            (!kept || !pt_same_digest(&geometries[kept - 1]->topology, &geometries[i]->topology)))
            geometries[kept++] = geometries[i];
    preparation p = {.user = user, .lock = PTHREAD_MUTEX_INITIALIZER, .geometries = geometries};
    if (kept > MESHES_AT_A_TIME)
        pt_parallel_for(kept, MESHES_AT_A_TIME, prepare_range, &p);
}
