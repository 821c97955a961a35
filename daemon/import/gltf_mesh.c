/* glTF's mesh primitives. */
#include "daemon/import/gltf.h"

enum { TRIANGLES = 4, TRIANGLE_STRIP, TRIANGLE_FAN };

/* Leaves the array empty if the primitive lacks the attribute. */
static bool read_attribute(pt_gltf *gltf, const cJSON *primitive, const char *name,
                           uint32_t components, uint32_t count, pt_arena *arena,
                           pt_gltf_array *array, pt_error *err) {
    const cJSON *reference = pt_json_get(pt_json_get(primitive, "attributes"), name);
    *array = (pt_gltf_array){0};
    if (!reference)
        return true;
    if (!pt_gltf_read_accessor(gltf, reference, false, arena, array, err))
        return pt_fail_in(err, "%s", name);
    bool with_alpha = name[0] == 'C' && array->components == 4;
    if (array->components != components && !with_alpha)
        return pt_bad_file(err, "%s has %u components, not %u", name, array->components,
                           components);
    return array->count >= count ||
           pt_bad_file(err, "%s has %u elements, and POSITION has %u", name, array->count, count);
}

static bool read_vertices(pt_gltf *gltf, const cJSON *primitive, pt_arena *arena, pt_part *part,
                          pt_error *err) {
    pt_gltf_array positions, normals, uvs, colors;
    if (!read_attribute(gltf, primitive, "POSITION", 3, 0, arena, &positions, err) ||
        !read_attribute(gltf, primitive, "NORMAL", 3, positions.count, arena, &normals, err) ||
        !read_attribute(gltf, primitive, "TEXCOORD_0", 2, positions.count, arena, &uvs, err) ||
        !read_attribute(gltf, primitive, "COLOR_0", 3, positions.count, arena, &colors, err))
        return false;
    *part = (pt_part){.positions = positions.values,
                      .normals = normals.values,
                      .uvs = uvs.values,
                      .vertex_count = positions.count};
    if (!colors.values)
        return true;
    uint32_t *packed = pt_arena_alloc(arena, positions.count, sizeof *packed, err);
    for (size_t i = 0; packed && i < positions.count; i++) {
        const float *c = (const float *)colors.values + i * colors.components;
        packed[i] =
            pt_pack_color((const float[]){c[0], c[1], c[2], colors.components == 4 ? c[3] : 1});
    }
    part->colors = packed;
    return packed != NULL;
}

static bool read_triangles(pt_gltf *gltf, const cJSON *primitive, int mode, pt_arena *arena,
                           pt_part *part, pt_error *err) {
    pt_gltf_array listed = {NULL, part->vertex_count, 1};
    const cJSON *reference = pt_json_get(primitive, "indices");
    if (reference && !pt_gltf_read_accessor(gltf, reference, true, arena, &listed, err))
        return pt_fail_in(err, "indices");
    part->triangle_count = mode == TRIANGLES ? listed.count / 3 : PT_MAX(listed.count, 2) - 2;
    part->indices = listed.values;
    if (mode == TRIANGLES && reference)
        return true;
    uint32_t *indices = pt_arena_alloc(arena, part->triangle_count, 3 * sizeof *indices, err);
    for (uint32_t i = 0; indices && i < part->triangle_count; i++) {
        const uint32_t places[][3] = {
            {3 * i, 3 * i + 1, 3 * i + 2}, {i, i + 1 + i % 2, i + 2 - i % 2}, {i + 1, i + 2, 0}};
        for (size_t corner = 0; corner < 3; corner++) {
            uint32_t place = places[mode - TRIANGLES][corner];
            indices[(size_t)3 * i + corner] =
                reference ? ((const uint32_t *)listed.values)[place] : place;
        }
    }
    part->indices = indices;
    return indices != NULL;
}

static bool find_material(pt_gltf *gltf, const cJSON *primitive, pt_part *part, pt_error *err) {
    const cJSON *reference = pt_json_get(primitive, "material");
    if (reference)
        return pt_gltf_index(&gltf->materials, reference, &part->material, err);
    part->material = gltf->materials.count;
    if (gltf->has_default_material)
        return true;
    gltf->has_default_material = true;
    return pt_gltf_read_material(gltf, NULL, err);
}

static bool read_primitive(pt_gltf *gltf, const cJSON *primitive, cJSON *mesh, pt_arena *arena,
                           pt_error *err) {
    double mode = pt_json_number(primitive, "mode", TRIANGLES);
    if (!(mode >= TRIANGLES && mode <= TRIANGLE_FAN)) {
        pt_reader_warn(gltf->reader, "points and lines are left out");
        return true;
    }
    pt_part part;
    if (!read_vertices(gltf, primitive, arena, &part, err))
        return false;
    return !part.positions || (read_triangles(gltf, primitive, (int)mode, arena, &part, err) &&
                               find_material(gltf, primitive, &part, err) &&
                               pt_reader_add_part(gltf->reader, mesh, &part, err));
}

bool pt_gltf_read_mesh(pt_gltf *gltf, const cJSON *mesh, pt_error *err) {
    cJSON *parts = pt_reader_add_mesh(gltf->reader);
    const cJSON *primitive = NULL;
    cJSON_ArrayForEach (primitive, pt_json_get(mesh, "primitives")) {
        pt_arena arena = {0};
        bool done = read_primitive(gltf, primitive, parts, &arena, err);
        pt_arena_free(&arena);
        if (!done)
            return false;
    }
    return true;
}
