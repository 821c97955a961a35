/* Vertex welding, through meshoptimizer's remap table. */
#include "daemon/import/worker/weld.h"

#include <meshoptimizer.h>

bool pt_weld(pt_submesh *submesh, pt_arena *arena, pt_error *err) {
    const void *arrays[] = {submesh->positions, submesh->normals, submesh->uvs, submesh->second_uvs,
                            submesh->colors};
    static const size_t sizes[] = {12, 12, 8, 8, 4};
    struct meshopt_Stream streams[PT_COUNT(arrays)];
    size_t stream_count = 0, corners = (size_t)3 * submesh->triangle_count;
    if (!corners)
        return true;
    for (size_t i = 0; i < PT_COUNT(arrays); i++)
        if (arrays[i])
            streams[stream_count++] =
                (struct meshopt_Stream){.data = arrays[i], .size = sizes[i], .stride = sizes[i]};
    uint32_t *remap = pt_arena_alloc(arena, submesh->vertex_count, sizeof *remap, err);
    uint32_t *indices = pt_arena_alloc(arena, corners, sizeof *indices, err);
    if (!remap || !indices)
        return false;
    size_t count = meshopt_generateVertexRemapMulti(remap, submesh->indices, corners,
                                                    submesh->vertex_count, streams, stream_count);
    meshopt_remapIndexBuffer(indices, submesh->indices, corners, remap);
    for (size_t i = 0; i < PT_COUNT(arrays); i++) {
        void *joined = arrays[i] ? pt_arena_alloc(arena, count, sizes[i], err) : NULL;
        if (arrays[i] && !joined)
            return false;
        if (joined)
            meshopt_remapVertexBuffer(joined, arrays[i], submesh->vertex_count, sizes[i], remap);
        arrays[i] = joined;
    }
    submesh->positions = arrays[0];
    submesh->normals = arrays[1];
    submesh->uvs = arrays[2];
    submesh->second_uvs = arrays[3];
    submesh->colors = arrays[4];
    submesh->indices = indices;
    submesh->vertex_count = (uint32_t)count;
    return true;
}
