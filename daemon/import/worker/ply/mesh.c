/* Makes a mesh from a PLY's faces, which may have colours and texture coordinates of their own. */
#include "daemon/import/worker/ply/ply.h"

#include "daemon/import/worker/polygon.h"
#include "daemon/import/worker/weld.h"

#include <string.h>

/* Gives each corner of each polygon a vertex of its own. */
static bool split_corners(pt_ply *ply, pt_arena *arena, pt_error *err) {
    uint32_t *words = PT_ITEMS(ply->polygons, uint32_t), next = 0;
    size_t word_count = ply->polygons.size / sizeof *words;
    const pt_submesh old = ply->submesh;
    float *positions = pt_arena_alloc(arena, word_count, 3 * sizeof(float), err);
    float *normals = pt_arena_alloc(arena, word_count, 3 * sizeof(float), err);
    float *uvs = pt_arena_alloc(arena, word_count, 2 * sizeof(float), err);
    uint32_t *colors = pt_arena_alloc(arena, word_count, sizeof *colors, err);
    if (!positions || !normals || !uvs || !colors)
        return false;
    for (size_t at = 0, face = 0; at < word_count; at += 1 + words[at], face++) {
        for (uint32_t *corner = &words[at + 1]; corner <= &words[at + words[at]]; corner++) {
            size_t from = *corner, to = next;
            *corner = next++;
            if (from >= old.vertex_count)
                return pt_bad_file(err, "face %zu uses vertex %zu, and there are only %u", face,
                                   from, old.vertex_count);
            memcpy(positions + 3 * to, old.positions + 3 * from, 3 * sizeof(float));
            if (old.normals)
                memcpy(normals + 3 * to, old.normals + 3 * from, 3 * sizeof(float));
            if (old.uvs)
                memcpy(uvs + 2 * to, old.uvs + 2 * from, 2 * sizeof(float));
            if (old.colors || ply->face_colors.size)
                colors[to] =
                    old.colors ? old.colors[from] : PT_ITEMS(ply->face_colors, uint32_t)[face];
        }
    }
    ply->submesh = (pt_submesh){.positions = positions,
                                .normals = old.normals ? normals : NULL,
                                .uvs = ply->corner_uvs.size ? PT_ITEMS(ply->corner_uvs, float)
                                       : old.uvs            ? uvs
                                                            : NULL,
                                .colors = old.colors || ply->face_colors.size ? colors : NULL,
                                .vertex_count = next};
    return true;
}

static bool triangulate_polygons(pt_ply *ply, pt_error *err) {
    const uint32_t *words = PT_ITEMS(ply->polygons, uint32_t);
    pt_buffer scratch = {0};
    bool done = true;
    for (size_t at = 0; done && at < ply->polygons.size / sizeof *words; at += 1 + words[at])
        done = pt_append_polygon(&ply->indices, ply->submesh.positions, ply->submesh.vertex_count,
                                 &words[at + 1], words[at], &scratch, err);
    pt_buffer_free(&scratch);
    return done;
}

static bool find_texture(pt_reader *reader, const pt_ply *ply, uint32_t *image, pt_error *err) {
    if (ply->texture_count > 1)
        pt_reader_warn(reader, "its %zu textures are left out, as a PLY may have only one",
                       ply->texture_count);
    pt_map known = {0};
    bool done = ply->texture_count != 1 || !ply->submesh.uvs ||
                pt_reader_find_image(reader, &known, reader->folder, ply->texture, image, err);
    pt_map_free(&known);
    return done;
}

bool pt_ply_make_mesh(pt_reader *reader, pt_ply *ply, pt_error *err) {
    bool split = ply->face_colors.size || ply->corner_uvs.size;
    uint32_t image = PT_NO_INDEX;
    if (split && !split_corners(ply, &reader->arena, err))
        return false;
    if (!triangulate_polygons(ply, err))
        return false;
    if (!find_texture(reader, ply, &image, err))
        return false;
    size_t triangles = ply->indices.size / (3 * sizeof(uint32_t));
    ply->submesh.indices = PT_ITEMS(ply->indices, uint32_t);
    ply->submesh.triangle_count = (uint32_t)triangles;
    /* Vertex colours beside a texture are a coarse copy of it, and must not multiply it. */
    if (image != PT_NO_INDEX)
        ply->submesh.colors = NULL;
    if (!pt_reader_check_triangles(reader, triangles, err))
        return false;
    if (split && !pt_weld(&ply->submesh, &reader->arena, err))
        return false;
    return pt_reader_add_only_submesh(reader, ply->submesh, image, err);
}
