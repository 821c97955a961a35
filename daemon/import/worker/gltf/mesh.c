/* Reads glTF's meshes. Each primitive of triangles, strips or fans becomes a submesh. */
#include "daemon/import/worker/gltf/gltf.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { TRIANGLES = 4, TRIANGLE_STRIP, TRIANGLE_FAN };

static const char DRACO[] = "KHR_draco_mesh_compression";

bool pt_gltf_read_attribute(pt_gltf_primitive *p, const char *name, uint32_t components,
                            pt_gltf_array *array, pt_error *err) {
    const cJSON *reference = pt_json_get(pt_json_get(p->json, "attributes"), name);
    const cJSON *id =
        pt_json_get(pt_json_get(pt_gltf_extension(p->json, DRACO), "attributes"), name);
    *array = (pt_gltf_array){0};
    if (!reference)
        return true;
    if (id ? !pt_gltf_read_draco_accessor(p->gltf, reference, p->draco, id, &p->arena, array, err)
           : !pt_gltf_read_accessor(p->gltf, reference, false, &p->arena, array, err))
        return pt_fail_in(err, "%s", name);
    bool with_alpha = name[0] == 'C' && array->components == 4;
    if (array->components != components && !with_alpha)
        return pt_bad_file(err, "%s has %u components, not %u", name, array->components,
                           components);
    return array->count >= p->submesh.vertex_count ||
           pt_bad_file(err, "%s has %u elements, and POSITION has %u", name, array->count,
                       p->submesh.vertex_count);
}

static bool read_floats(pt_gltf_primitive *p, const char *name, uint32_t components,
                        const float **values, pt_error *err) {
    pt_gltf_array array;
    if (!pt_gltf_read_attribute(p, name, components, &array, err))
        return false;
    *values = array.values;
    return true;
}

static bool read_colors(pt_gltf_primitive *p, pt_error *err) {
    pt_gltf_array colors;
    if (!pt_gltf_read_attribute(p, "COLOR_0", 3, &colors, err))
        return false;
    if (!colors.values)
        return true;
    uint32_t *packed = pt_arena_alloc(&p->arena, p->submesh.vertex_count, sizeof *packed, err);
    for (size_t i = 0; packed && i < p->submesh.vertex_count; i++) {
        const float *c = (const float *)colors.values + i * colors.components;
        packed[i] =
            pt_pack_color((const float[]){c[0], c[1], c[2], colors.components == 4 ? c[3] : 1});
    }
    p->submesh.colors = packed;
    return packed != NULL;
}

/* Tangents can be generated, so damaged ones are only a warning. */
static bool read_tangents(pt_gltf_primitive *p, pt_error *err) {
    return !p->submesh.normals || read_floats(p, "TANGENT", 4, &p->submesh.tangents, err) ||
           pt_reader_skip_optional(p->gltf->reader, "a set of tangents", err);
}

static bool read_shading_attributes(pt_gltf_primitive *p, pt_error *err) {
    if (!read_floats(p, "NORMAL", 3, &p->submesh.normals, err))
        return false;
    if (!read_tangents(p, err))
        return false;
    if (!read_floats(p, "TEXCOORD_0", 2, &p->submesh.uvs, err))
        return false;
    if (!read_floats(p, "TEXCOORD_1", 2, &p->submesh.second_uvs, err))
        return false;
    return read_colors(p, err);
}

/* Many primitives may share one long list of vertices, and each should cost only what it uses. This
 * makes the used vertices the subset that accessors read, and renumbers the indices to match. */
static bool select_used_vertices(pt_gltf_primitive *p, const pt_gltf_array *listed, pt_error *err) {
    uint32_t *indices = listed->values, count = 0;
    uint32_t *subset = pt_arena_alloc(&p->arena, listed->count, sizeof *subset, err);
    if (!subset)
        return false;
    qsort(memcpy(subset, indices, listed->count * sizeof *subset), listed->count, sizeof *subset,
          pt_gltf_compare_indices);
    for (uint32_t i = 0; i < listed->count; i++)
        if (!count || subset[i] != subset[count - 1])
            subset[count++] = subset[i];
    for (uint32_t i = 0; i < listed->count; i++) {
        const uint32_t *found =
            bsearch(&indices[i], subset, count, sizeof *subset, pt_gltf_compare_indices);
        indices[i] = (uint32_t)(found - subset);
    }
    p->gltf->subset = subset;
    p->gltf->subset_count = count;
    return true;
}

/* The count that an accessor states, without reading its data; or 0. */
static double stated_count(const pt_gltf *gltf, const cJSON *reference) {
    pt_error ignored;
    return PT_CLAMP(pt_json_number(pt_gltf_item(&gltf->accessors, reference, &ignored), "count", 0),
                    0, PT_NO_INDEX);
}

/* Leaves the array empty if the primitive has no indices, or has them in its Draco data. */
static bool read_indices(pt_gltf_primitive *p, pt_gltf_array *listed, pt_error *err) {
    const cJSON *reference = pt_json_get(p->json, "indices");
    double vertices =
        stated_count(p->gltf, pt_json_get(pt_json_get(p->json, "attributes"), "POSITION"));
    double corners = reference ? stated_count(p->gltf, reference) : vertices;
    if (!pt_reader_check_triangles(p->gltf->reader, (uint64_t)(corners / 3), err))
        return false;
    if (!reference || pt_gltf_extension(p->json, DRACO))
        return true;
    if (!pt_gltf_read_accessor(p->gltf, reference, true, &p->arena, listed, err))
        return pt_fail_in(err, "indices");
    return !listed->count || listed->count >= vertices || select_used_vertices(p, listed, err);
}

static bool read_triangles(pt_gltf_primitive *p, int mode, pt_gltf_array listed, pt_error *err) {
    pt_submesh *submesh = &p->submesh;
    if (p->draco) {
        submesh->indices =
            pt_draco_read_triangles(p->draco, &p->arena, &submesh->triangle_count, err);
        return submesh->indices != NULL;
    }
    listed.count = listed.values ? listed.count : submesh->vertex_count;
    submesh->triangle_count = mode == TRIANGLES ? listed.count / 3 : PT_MAX(listed.count, 2) - 2;
    submesh->indices = listed.values;
    if (mode == TRIANGLES && listed.values)
        return true;
    uint32_t *indices =
        pt_arena_alloc(&p->arena, submesh->triangle_count, 3 * sizeof *indices, err);
    for (uint32_t i = 0; indices && i < submesh->triangle_count; i++) {
        /* Where triangle i's corners are in a list, a strip and a fan. */
        const uint32_t corners[][3] = {
            {3 * i, 3 * i + 1, 3 * i + 2}, {i, i + 1 + i % 2, i + 2 - i % 2}, {i + 1, i + 2, 0}};
        for (size_t corner = 0; corner < 3; corner++) {
            uint32_t position = corners[mode - TRIANGLES][corner];
            indices[(size_t)3 * i + corner] =
                listed.values ? ((const uint32_t *)listed.values)[position] : position;
        }
    }
    submesh->indices = indices;
    return indices != NULL;
}

static bool find_material(pt_gltf *gltf, const cJSON *primitive, pt_submesh *submesh,
                          pt_error *err) {
    const cJSON *reference = pt_json_get(primitive, "material");
    if (reference)
        return pt_gltf_index(&gltf->materials, reference, &submesh->material, err);
    submesh->material = gltf->materials.count;
    if (gltf->has_default_material)
        return true;
    gltf->has_default_material = true;
    return pt_gltf_read_material(gltf, NULL, err);
}

static bool read_mapping(pt_gltf *gltf, const cJSON *mapping, uint32_t *materials, pt_error *err) {
    uint32_t material = 0, variant = 0;
    const cJSON *reference = NULL;
    if (!pt_gltf_index(&gltf->materials, pt_json_get(mapping, "material"), &material, err))
        return false;
    cJSON_ArrayForEach (reference, pt_json_get(mapping, "variants")) {
        if (!pt_gltf_index(&gltf->variants, reference, &variant, err))
            return false;
        materials[variant] = material;
    }
    return true;
}

static bool read_variants(pt_gltf_primitive *p, pt_error *err) {
    const cJSON *mappings =
                    pt_json_get(pt_gltf_extension(p->json, "KHR_materials_variants"), "mappings"),
                *mapping = NULL;
    if (!mappings || !p->gltf->variants.count)
        return true;
    uint32_t *materials =
        pt_arena_alloc(&p->arena, p->gltf->variants.count, sizeof *materials, err);
    if (!materials)
        return false;
    for (uint32_t i = 0; i < p->gltf->variants.count; i++)
        materials[i] = p->submesh.material;
    cJSON_ArrayForEach (mapping, mappings)
        if (!read_mapping(p->gltf, mapping, materials, err))
            return pt_fail_in(err, "KHR_materials_variants");
    p->submesh.variant_materials = materials;
    return true;
}

static bool decompress(pt_gltf_primitive *p, pt_error *err) {
    const cJSON *extension = pt_gltf_extension(p->json, DRACO);
    pt_gltf_bytes bytes;
    size_t stride = 0;
    if (!extension)
        return true;
    if (pt_gltf_read_view(p->gltf, pt_json_get(extension, "bufferView"), &bytes, &stride, err))
        p->draco = pt_draco_decode(bytes.data, bytes.size, err);
    return p->draco || pt_fail_in(err, "%s", DRACO);
}

static bool read_primitive(pt_gltf_primitive *p, cJSON *mesh, pt_error *err) {
    double mode = pt_gltf_number(p->gltf, p->json, "mode", TRIANGLES);
    if (!(mode >= 0 && mode <= TRIANGLE_FAN && mode == floor(mode))) {
        pt_gltf_warn_of_enum(p->gltf, pt_json_get(p->json, "mode"), "one of 0 to 6",
                             "its primitive is left out");
        return true;
    }
    if (mode < TRIANGLES) {
        pt_reader_warn(p->gltf->reader, "points and lines are left out");
        return true;
    }
    pt_gltf_array positions, listed = {0};
    if (!read_indices(p, &listed, err))
        return false;
    if (!decompress(p, err))
        return false;
    if (!pt_gltf_read_attribute(p, "POSITION", 3, &positions, err))
        return false;
    p->submesh = (pt_submesh){.positions = positions.values, .vertex_count = positions.count};
    if (!positions.values) {
        pt_reader_warn(p->gltf->reader, "a primitive without POSITION is left out");
        return true;
    }
    if (!read_shading_attributes(p, err))
        return false;
    if (!pt_gltf_read_deformations(p, err))
        return false;
    if (!read_triangles(p, (int)mode, listed, err))
        return false;
    if (!find_material(p->gltf, p->json, &p->submesh, err))
        return false;
    if (!read_variants(p, err))
        return false;
    return pt_reader_add_submesh(p->gltf->reader, mesh, &p->submesh, err);
}

bool pt_gltf_read_mesh(pt_gltf *gltf, uint32_t index, pt_error *err) {
    cJSON *submeshes = pt_reader_add_mesh(gltf->reader);
    pt_gltf_use *use = &gltf->mesh_uses[index];
    const cJSON *json = NULL;
    cJSON_ArrayForEach (json, pt_json_get(gltf->meshes.items[index], "primitives")) {
        pt_gltf_primitive primitive = {.gltf = gltf, .json = json};
        bool done = read_primitive(&primitive, submeshes, err);
        use->joint_count = PT_MAX(use->joint_count, primitive.joint_count);
        gltf->subset = NULL;
        pt_draco_free(primitive.draco);
        pt_arena_free(&primitive.arena);
        if (!done)
            return false;
    }
    return true;
}
