/* Makes a mesh of each group of an OBJ's faces. An OBJ corner indexes positions, UVs and normals
 * separately, so each distinct triple of indices becomes one vertex. */
#include "daemon/import/worker/obj/obj.h"

#include "daemon/import/worker/polygon.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A hash table with linear probing, which numbers distinct corners in the order first seen. */
typedef struct {
    uint32_t *slots; /* A corner's number plus one, or 0 for an empty slot. */
    size_t mask;
    pt_obj_corner *corners;
    uint32_t count;
} corner_table;

static bool make_table(corner_table *table, size_t most, pt_arena *arena, pt_error *err) {
    size_t size = 4;
    while (size < most + most / 2)
        size *= 2;
    *table = (corner_table){.slots = pt_arena_alloc(arena, size, sizeof(uint32_t), err),
                            .mask = size - 1,
                            .corners = pt_arena_alloc(arena, most, sizeof(pt_obj_corner), err)};
    return table->slots && table->corners;
}

static uint32_t number_corner(corner_table *table, pt_obj_corner corner) {
    uint64_t hash = corner.position * 0x9e3779b97f4a7c15u ^ corner.uv * 0xc2b2ae3d27d4eb4fu ^
                    corner.normal * 0x165667b19e3779f9u;
    for (size_t i = (hash ^ hash >> 32) & table->mask;; i = (i + 1) & table->mask) {
        if (!table->slots[i]) {
            table->corners[table->count++] = corner;
            table->slots[i] = table->count;
        }
        if (memcmp(&table->corners[table->slots[i] - 1], &corner, sizeof corner) == 0)
            return table->slots[i] - 1;
    }
}

static pt_obj_corner *corners_of(const pt_obj *obj, const pt_obj_face *face) {
    return (pt_obj_corner *)obj->corners.data + face->first_corner;
}

static const float *position_of(const pt_obj *obj, const pt_obj_corner *corner) {
    return (const float *)obj->positions.data + (size_t)3 * corner->position;
}

/* Checks a face's indices, and adds to `missing_normals` its corners that need a smooth normal. */
static bool check_face(pt_reader *reader, const pt_obj *obj, const pt_obj_face *face,
                       size_t *missing_normals, pt_error *err) {
    for (pt_obj_corner *c = corners_of(obj, face); c < corners_of(obj, face) + face->corner_count;
         c++) {
        if (c->position >= obj->positions.size / 12)
            return pt_bad_file(err, "line %zu: there is no vertex %u; the file has %zu", face->line,
                               c->position + 1, obj->positions.size / 12);
        uint32_t uv = c->uv < obj->uvs.size / 8 ? c->uv : PT_NO_INDEX;
        uint32_t normal = c->normal < obj->normals.size / 12 ? c->normal : PT_NO_INDEX;
        if (uv != c->uv || normal != c->normal)
            pt_reader_warn(reader,
                           "some faces name normals or texture coordinates that it does not have");
        *c = (pt_obj_corner){.position = c->position, .uv = uv, .normal = normal};
        *missing_normals += face->smoothing && normal == PT_NO_INDEX;
    }
    return true;
}

/* Adds a face's normal at one corner, weighted by the angle there (Thürmer and Wüthrich 1998). */
static void add_corner_normal(const float *before, const float *at, const float *after,
                              const double normal[3], float *sum) {
    double dot = 0, first = 0, second = 0;
    for (int i = 0; i < 3; i++) {
        double a = (double)after[i] - at[i], b = (double)before[i] - at[i];
        dot += a * b;
        first += a * a;
        second += b * b;
    }
    double weight = acos(fmax(-1, fmin(1, dot / sqrt(first * second)))) /
                    sqrt(normal[0] * normal[0] + normal[1] * normal[1] + normal[2] * normal[2]);
    for (int i = 0; i < 3 && isfinite(weight); i++)
        sum[i] += (float)(normal[i] * weight);
}

/* Faces of one smoothing group share a normal wherever they share a position. */
static bool make_smooth_normals(pt_reader *reader, pt_obj *obj, const pt_obj_face *faces,
                                size_t count, size_t most, pt_error *err) {
    corner_table table;
    size_t first = obj->normals.size / 12;
    float *sums = pt_buffer_extend(&obj->normals, most * 12);
    if (!pt_buffer_check(&obj->normals, err))
        return false;
    if (!make_table(&table, most, &reader->arena, err))
        return false;
    memset(sums, 0, most * 12);
    for (const pt_obj_face *face = faces; face < faces + count; face++) {
        pt_obj_corner *c = corners_of(obj, face);
        uint32_t n = face->smoothing ? face->corner_count : 0;
        double normal[3] = {0};
        for (uint32_t i = 0; i < n; i++)
            pt_add_edge_to_normal(position_of(obj, &c[i]), position_of(obj, &c[(i + 1) % n]),
                                  normal);
        for (uint32_t i = 0; i < n; i++) {
            if (c[i].normal != PT_NO_INDEX)
                continue;
            /* The key is the position and the smoothing group, which borrows the field `uv`. */
            size_t number = number_corner(
                &table, (pt_obj_corner){.position = c[i].position, .uv = face->smoothing});
            add_corner_normal(position_of(obj, &c[(i + n - 1) % n]), position_of(obj, &c[i]),
                              position_of(obj, &c[(i + 1) % n]), normal, sums + 3 * number);
            c[i].normal = (uint32_t)(first + number);
        }
    }
    return true;
}

/* Builds a vertex attribute: for each numbered corner, the item of `source` that the corner's index
 * at offset `field` names. Returns NULL if no corner has that index, or with `err` set. */
static const void *gather(const corner_table *table, size_t field, const pt_buffer *source,
                          size_t size, pt_arena *arena, pt_error *err) {
    char *values = NULL;
    for (size_t i = 0; i < table->count && source->size; i++) {
        uint32_t index = 0;
        memcpy(&index, (const char *)&table->corners[i] + field, sizeof index);
        if (index == PT_NO_INDEX)
            continue;
        if (!values)
            values = pt_arena_alloc(arena, table->count, size, err);
        if (!values)
            return NULL;
        memcpy(values + i * size, source->data + index * size, size);
    }
    return values;
}

/* Makes a submesh of faces that share a group and a material. */
static bool make_submesh(pt_reader *reader, pt_obj *obj, const pt_obj_face *faces, size_t count,
                         cJSON *mesh, pt_arena *arena, pt_error *err) {
    size_t corner_count = 0;
    for (size_t i = 0; i < count; i++)
        corner_count += faces[i].corner_count;
    size_t triangles = corner_count - 2 * count;
    corner_table table;
    pt_submesh submesh = {.triangle_count = (uint32_t)triangles};
    if (!pt_reader_check_triangles(reader, triangles, err))
        return false;
    if (!make_table(&table, corner_count, arena, err))
        return false;
    if (!pt_mtl_find(reader, &obj->library,
                     ((const char **)obj->material_names.data)[faces->material], &submesh.material,
                     err))
        return false;
    uint32_t *numbers = pt_arena_alloc(arena, corner_count, sizeof *numbers, err);
    uint32_t *indices = pt_arena_alloc(arena, triangles * 3, sizeof *indices, err);
    if (!numbers || !indices)
        return false;
    for (size_t i = 0, at = 0; i < count; i++)
        for (uint32_t j = 0; j < faces[i].corner_count; j++)
            numbers[at++] = number_corner(&table, corners_of(obj, &faces[i])[j]);

    err->kind = PT_OK;
    submesh.indices = indices;
    submesh.vertex_count = table.count;
    submesh.positions =
        gather(&table, offsetof(pt_obj_corner, position), &obj->positions, 12, arena, err);
    submesh.colors = gather(&table, offsetof(pt_obj_corner, position), &obj->colors, 4, arena, err);
    submesh.normals =
        gather(&table, offsetof(pt_obj_corner, normal), &obj->normals, 12, arena, err);
    submesh.uvs = gather(&table, offsetof(pt_obj_corner, uv), &obj->uvs, 8, arena, err);
    if (err->kind)
        return false;
    pt_buffer scratch = {0};
    for (size_t i = 0; i < count; numbers += faces[i++].corner_count) {
        const uint32_t *order =
            pt_triangulate(submesh.positions, numbers, faces[i].corner_count, &scratch);
        for (size_t j = 0; order && j < (size_t)3 * (faces[i].corner_count - 2); j++)
            *indices++ = numbers[order[j]];
    }
    bool done = pt_buffer_check(&scratch, err);
    if (done)
        done = pt_reader_add_submesh(reader, mesh, &submesh, err);
    pt_buffer_free(&scratch);
    return done;
}

static int compare_faces(const void *first, const void *second) {
    const pt_obj_face *a = first, *b = second;
    if (a->group != b->group)
        return a->group < b->group ? -1 : 1;
    if (a->material != b->material)
        return a->material < b->material ? -1 : 1;
    return (a->first_corner > b->first_corner) - (a->first_corner < b->first_corner);
}

static bool is_invisible(const cJSON *material) {
    float color[4] = {0, 0, 0, 1};
    pt_json_floats(pt_json_get(pt_json_get(material, "values"), "base_color"), color, 4);
    return color[3] == 0;
}

/* The steps that need to know which materials the faces use. */
static bool review_materials(pt_reader *reader, const pt_obj *obj, pt_error *err) {
    uint32_t count = PT_ITEM_COUNT(obj->material_names, const char *);
    cJSON **all = pt_arena_alloc(&reader->arena, obj->library.material_count, sizeof(cJSON *), err);
    cJSON **named = pt_arena_alloc(&reader->arena, count, sizeof(cJSON *), err);
    if (!all || !named)
        return false;
    size_t listed = 0;
    for (cJSON *material = reader->materials->child; material; material = material->next)
        all[listed++] = material;
    bool all_invisible = true;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t index =
            pt_map_get(&obj->library.materials, PT_ITEMS(obj->material_names, const char *)[i]);
        named[i] = index == PT_MAP_MISSING ? NULL : all[index];
        all_invisible &= !named[i] || is_invisible(named[i]);
    }
    if (all_invisible)
        pt_reader_warn(
            reader,
            "all its materials have \"d 0\", so it is invisible; an opaque material has \"d 1\"");
    return pt_obj_find_panes(reader, obj, named, err);
}

bool pt_obj_make_meshes(pt_reader *reader, pt_obj *obj, pt_error *err) {
    pt_obj_face *faces = (pt_obj_face *)obj->faces.data;
    size_t count = obj->faces.size / sizeof *faces, missing_normals = 0;
    if (!count)
        return true;
    for (size_t i = 0; i < count; i++)
        if (!check_face(reader, obj, &faces[i], &missing_normals, err))
            return false;
    if (missing_normals && !make_smooth_normals(reader, obj, faces, count, missing_normals, err))
        return false;
    qsort(faces, count, sizeof *faces, compare_faces);
    cJSON *mesh = NULL;
    uint32_t mesh_count = 0; /* A group whose faces were all left out has no mesh. */
    for (size_t begin = 0, end = 0; begin < count; begin = end) {
        const pt_obj_face *face = &faces[begin];
        while (end < count && faces[end].group == face->group &&
               faces[end].material == face->material)
            end++;
        if (begin == 0 || face[-1].group != face->group) {
            mesh = pt_reader_add_mesh(reader);
            pt_reader_add_node(reader, ((const char **)obj->group_names.data)[face->group],
                               mesh_count++);
        }
        pt_arena arena = {0};
        bool made = make_submesh(reader, obj, face, end - begin, mesh, &arena, err);
        pt_arena_free(&arena);
        if (!made)
            return false;
    }
    return review_materials(reader, obj, err);
}
