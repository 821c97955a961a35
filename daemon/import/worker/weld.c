#include "daemon/import/worker/weld.h"

#include <meshoptimizer.h>

bool pt_weld(pt_part *part, pt_arena *arena, pt_error *err) {
    const void *arrays[] = {part->positions, part->normals, part->uvs, part->second_uvs,
                            part->colors};
    static const size_t sizes[] = {12, 12, 8, 8, 4};
    struct meshopt_Stream streams[PT_COUNT(arrays)];
    size_t stream_count = 0, corners = (size_t)3 * part->triangle_count;
    if (!corners)
        return true;
    for (size_t i = 0; i < PT_COUNT(arrays); i++)
        if (arrays[i])
            streams[stream_count++] = (struct meshopt_Stream){arrays[i], sizes[i], sizes[i]};
    uint32_t *places = pt_arena_alloc(arena, part->vertex_count, sizeof *places, err);
    uint32_t *indices = pt_arena_alloc(arena, corners, sizeof *indices, err);
    if (!places || !indices)
        return false;
    size_t count = meshopt_generateVertexRemapMulti(places, part->indices, corners,
                                                    part->vertex_count, streams, stream_count);
    meshopt_remapIndexBuffer(indices, part->indices, corners, places);
    for (size_t i = 0; i < PT_COUNT(arrays); i++) {
        void *joined = arrays[i] ? pt_arena_alloc(arena, count, sizes[i], err) : NULL;
        if (arrays[i] && !joined)
            return false;
        if (joined)
            meshopt_remapVertexBuffer(joined, arrays[i], part->vertex_count, sizes[i], places);
        arrays[i] = joined;
    }
    part->positions = arrays[0];
    part->normals = arrays[1];
    part->uvs = arrays[2];
    part->second_uvs = arrays[3];
    part->colors = arrays[4];
    part->indices = indices;
    part->vertex_count = (uint32_t)count;
    return true;
}
