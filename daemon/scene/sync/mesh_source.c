/* What the device refits a mesh from: its arrays in its own space, and a topology. */
#include "daemon/scene/sync/geometry.h"

/* Appends an array of 4-byte numbers. Returns one more than its offset, or 0 if there is none. */
static size_t append(pt_buffer *block, const void *array, size_t count) {
    size_t offset = block->size;
    if (array)
        pt_buffer_append(block, array, count * sizeof(float));
    return array ? offset + 1 : 0;
}

static const void *address_of(const char *block, size_t place) {
    return place && block ? block + place - 1 : NULL;
}

static bool make_source(void *resource, const void *params, pt_error *err) {
    enum { POSITIONS, INDICES, COLORS, NORMALS, UVS, SECOND_UVS, TANGENTS, ARRAY_COUNT };
    pt_mesh_source *source = resource;
    const pt_mesh *mesh = params;
    pt_arena scratch = {0};
    size_t(*places)[ARRAY_COUNT] =
        pt_arena_alloc(&scratch, mesh->submesh_count, sizeof *places, err);
    if (!places)
        return false;
    pt_buffer block = {0};
    for (uint32_t i = 0; i < mesh->submesh_count; i++) {
        const pt_submesh *part = &mesh->submeshes[i];
        size_t vertices = part->vertex_count;
        places[i][POSITIONS] = append(&block, part->positions, 3 * vertices);
        places[i][INDICES] = append(&block, part->indices, (size_t)3 * part->triangle_count);
        places[i][COLORS] = append(&block, part->colors, vertices);
        places[i][NORMALS] = append(&block, part->normals, 3 * vertices);
        places[i][UVS] = append(&block, part->uvs, 2 * vertices);
        places[i][SECOND_UVS] = append(&block, part->second_uvs, 2 * vertices);
        places[i][TANGENTS] = append(&block, part->tangents, 4 * vertices);
    }
    bool done = pt_buffer_check(&block, err);
    const char *resident =
        done ? pt_upload(&source->resource.device, block.data, block.size, err) : NULL;
    for (uint32_t i = 0; i < mesh->submesh_count; i++) {
        source->submeshes[i].positions = address_of(resident, places[i][POSITIONS]);
        source->submeshes[i].vertices =
            (pt_vertex_source){.indices = address_of(resident, places[i][INDICES]),
                               .colors = address_of(resident, places[i][COLORS]),
                               .normals = address_of(resident, places[i][NORMALS]),
                               .uvs = address_of(resident, places[i][UVS]),
                               .second_uvs = address_of(resident, places[i][SECOND_UVS]),
                               .tangents = address_of(resident, places[i][TANGENTS])};
    }
    pt_buffer_free(&block);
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
                            .transient = geometry->arrays[PT_MESH_POSITIONS] != NULL},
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
    made->topology = pt_topology_build(&memory, shapes, count, err);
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
