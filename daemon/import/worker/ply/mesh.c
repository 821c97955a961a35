/* Makes a mesh from a PLY's faces, which may have colours and texture coordinates of their own. The
 * faces of each texture are a submesh with a material of its own. */
#include "daemon/import/worker/ply/ply.h"

#include "daemon/import/worker/polygon.h"
#include "daemon/import/worker/weld.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    size_t word; /* Where the face starts in pt_ply's `polygons`. */
    uint32_t number;
    uint32_t texture; /* The number of textures stands for none. */
} face;

typedef struct {
    pt_reader *reader;
    pt_ply *ply;
    cJSON *mesh;
    uint32_t texture_count;
    uint32_t *images; /* For each texture, and then PT_NO_INDEX for faces without one. */
    uint32_t material_count;
} builder;

/* Gives each corner of the faces a vertex of its own, and renumbers the corners in place. */
static bool split_corners(pt_ply *ply, const face *faces, size_t count, pt_submesh *submesh,
                          pt_arena *arena, pt_error *err) {
    uint32_t *words = PT_ITEMS(ply->polygons, uint32_t), next = 0;
    size_t corner_count = 0;
    for (const face *f = faces; f < faces + count; f++)
        corner_count += words[f->word];
    const pt_submesh *old = &ply->submesh;
    float *positions = pt_arena_alloc(arena, corner_count, 3 * sizeof(float), err);
    float *normals = pt_arena_alloc(arena, corner_count, 3 * sizeof(float), err);
    float *uvs = pt_arena_alloc(arena, corner_count, 2 * sizeof(float), err);
    uint32_t *colors = pt_arena_alloc(arena, corner_count, sizeof *colors, err);
    if (!positions || !normals || !uvs || !colors)
        return false;
    for (const face *f = faces; f < faces + count; f++) {
        for (size_t i = 0; i < words[f->word]; i++) {
            size_t from = words[f->word + 1 + i], to = next;
            size_t corner =
                f->word - f->number + i; /* Each earlier face has one word for its count. */
            words[f->word + 1 + i] = next++;
            if (from >= old->vertex_count)
                return pt_bad_file(err, "face %u uses vertex %zu, and there are only %u", f->number,
                                   from, old->vertex_count);
            memcpy(positions + 3 * to, old->positions + 3 * from, 3 * sizeof(float));
            if (old->normals)
                memcpy(normals + 3 * to, old->normals + 3 * from, 3 * sizeof(float));
            if (ply->corner_uvs.size)
                memcpy(uvs + 2 * to, PT_ITEMS(ply->corner_uvs, float) + 2 * corner,
                       2 * sizeof(float));
            else if (old->uvs)
                memcpy(uvs + 2 * to, old->uvs + 2 * from, 2 * sizeof(float));
            if (old->colors || ply->face_colors.size)
                colors[to] = old->colors ? old->colors[from]
                                         : PT_ITEMS(ply->face_colors, uint32_t)[f->number];
        }
    }
    *submesh = (pt_submesh){.positions = positions,
                            .normals = old->normals ? normals : NULL,
                            .uvs = old->uvs || ply->corner_uvs.size ? uvs : NULL,
                            .colors = old->colors || ply->face_colors.size ? colors : NULL,
                            .vertex_count = next};
    return true;
}

static bool triangulate(pt_ply *ply, const face *faces, size_t count, pt_submesh *submesh,
                        pt_error *err) {
    const uint32_t *words = PT_ITEMS(ply->polygons, uint32_t);
    pt_buffer scratch = {0};
    bool done = true;
    for (const face *f = faces; done && f < faces + count; f++)
        done = pt_append_polygon(&ply->indices, submesh->positions, submesh->vertex_count,
                                 &words[f->word + 1], words[f->word], &scratch, err);
    pt_buffer_free(&scratch);
    submesh->indices = PT_ITEMS(ply->indices, uint32_t);
    submesh->triangle_count = (uint32_t)(ply->indices.size / (3 * sizeof(uint32_t)));
    return done;
}

static bool has_face_attributes(const pt_ply *ply) {
    return ply->face_colors.size || ply->corner_uvs.size || ply->face_textures.size;
}

/* The submesh also takes the triangles that are already in ply->indices. */
static bool add_submesh(builder *b, const face *faces, size_t count, uint32_t image,
                        pt_arena *arena, pt_error *err) {
    pt_ply *ply = b->ply;
    pt_submesh submesh = ply->submesh;
    if (has_face_attributes(ply) && !split_corners(ply, faces, count, &submesh, arena, err))
        return false;
    if (!triangulate(ply, faces, count, &submesh, err))
        return false;
    if (!pt_reader_check_triangles(b->reader, ply->indices.size / (3 * sizeof(uint32_t)), err))
        return false;
    /* Vertex colours beside a texture are a coarse copy of it, and must not multiply it. */
    if (image != PT_NO_INDEX)
        submesh.colors = NULL;
    if (submesh.colors && pt_has_partial_alpha(submesh.colors, submesh.vertex_count))
        pt_reader_warn(b->reader, PT_VERTEX_ALPHA_WARNING);
    if (has_face_attributes(ply) && !pt_weld(&submesh, arena, err))
        return false;
    pt_reader_add_plain_material(b->reader, submesh.colors, image);
    submesh.material = b->material_count++;
    return pt_reader_add_submesh(b->reader, b->mesh, &submesh, err);
}

static bool find_images(builder *b, pt_error *err) {
    pt_reader *reader = b->reader;
    b->images = pt_arena_alloc(&reader->arena, b->texture_count + 1, sizeof *b->images, err);
    if (!b->images)
        return false;
    for (uint32_t i = 0; i <= b->texture_count; i++)
        b->images[i] = PT_NO_INDEX;
    if (!b->ply->submesh.uvs && !b->ply->corner_uvs.size) {
        if (b->texture_count)
            pt_reader_warn(reader, "its textures are left out, as it has no texture coordinates");
        return true;
    }
    pt_map known = {0};
    bool done = true;
    /* photond 0.1.0 read a PLY's texture only if there was just one. */
    for (uint32_t i = 0; done && i < b->texture_count; i++)
        done = (b->texture_count == 1 ? pt_reader_find_image : pt_reader_find_new_image)(
            reader, &known, reader->folder, PT_ITEMS(b->ply->textures, const char *)[i],
            &b->images[i], err);
    pt_map_free(&known);
    return done;
}

/* A face without a texnumber has the first texture, and a negative texnumber means none. */
static uint32_t texture_of(const builder *b, uint32_t face_number) {
    const pt_buffer *numbers = &b->ply->face_textures;
    uint32_t texture = numbers->size ? PT_ITEMS(*numbers, uint32_t)[face_number] : 0;
    if (b->texture_count && texture >= b->texture_count && texture != PT_NO_INDEX)
        pt_reader_warn(
            b->reader,
            "some faces have a texnumber beyond its TextureFile comments, and get no texture");
    return PT_MIN(texture, b->texture_count);
}

static int compare_faces(const void *first, const void *second) {
    const face *a = first, *b = second;
    if (a->texture != b->texture)
        return a->texture < b->texture ? -1 : 1;
    return (a->word > b->word) - (a->word < b->word);
}

static bool add_submeshes(builder *b, face *faces, size_t count, pt_error *err) {
    if (b->ply->face_textures.size)
        qsort(faces, count, sizeof *faces, compare_faces);
    size_t begin = 0;
    do {
        size_t end = begin;
        while (end < count && faces[end].texture == faces[begin].texture)
            end++;
        pt_arena arena = {0};
        bool done = add_submesh(b, faces + begin, end - begin,
                                b->images[count ? faces[begin].texture : 0], &arena, err);
        pt_arena_free(&arena);
        if (!done)
            return false;
        pt_buffer_truncate(&b->ply->indices, 0);
        begin = end;
    } while (begin < count);
    return true;
}

bool pt_ply_make_mesh(pt_reader *reader, pt_ply *ply, pt_error *err) {
    builder b = {.reader = reader,
                 .ply = ply,
                 .mesh = pt_reader_add_mesh(reader),
                 .texture_count = PT_ITEM_COUNT(ply->textures, const char *)};
    pt_reader_add_node(reader, NULL, 0);
    if (!find_images(&b, err))
        return false;
    if (ply->submesh.colors && ply->face_colors.size && b.images[0] == PT_NO_INDEX)
        pt_reader_warn(reader,
                       "the colours of its faces are left out, as its vertices have colours too");
    const uint32_t *words = PT_ITEMS(ply->polygons, uint32_t);
    size_t count = 0;
    for (size_t word = 0; word < ply->polygons.size / sizeof *words; word += 1 + words[word])
        count++;
    face *faces = pt_arena_alloc(&reader->arena, count, sizeof *faces, err);
    if (!faces)
        return false;
    for (size_t i = 0, word = 0; i < count; i++, word += 1 + words[word])
        faces[i] =
            (face){.word = word, .number = (uint32_t)i, .texture = texture_of(&b, (uint32_t)i)};
    return add_submeshes(&b, faces, count, err);
}
