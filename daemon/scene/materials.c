/* The document's materials and textures, as kernels read them. */
#include "daemon/scene/compile.h"

#include "protocol/catalog.h"

#include <stdio.h>

bool pt_compile_texture(pt_compiled *compiled, const pt_picture *picture, bool srgb,
                        pt_texture_sampling sampling, pt_texture_handle *handle, pt_error *err) {
    pt_texture_data texture = {picture->texels, picture->width, picture->height,
                               picture->floats ? PT_TEXELS_FLOATS
                               : srgb          ? PT_TEXELS_SRGB
                                               : PT_TEXELS_BYTES,
                               sampling};
    char key[80];
    snprintf(key, sizeof key, "%p %u %u %u %u", (const void *)picture, texture.format,
             sampling.wrap[0], sampling.wrap[1], sampling.nearest);
    uint32_t number = pt_map_get(&compiled->texture_numbers, key);
    if (number == PT_MAP_MISSING) {
        number = PT_ITEM_COUNT(compiled->textures, pt_texture_data);
        pt_buffer_append(&compiled->textures, &texture, sizeof texture);
    }
    *handle = number + 1;
    return pt_buffer_check(&compiled->textures, err) &&
           pt_map_put(&compiled->texture_numbers, key, number, err);
}

static void read_uv_map(const cJSON *map, float uv_map[2][3]) {
    float scale[2] = {1, 1}, offset[2] = {0, 0};
    pt_json_floats(pt_json_get(map, "scale"), scale, 2);
    pt_json_floats(pt_json_get(map, "offset"), offset, 2);
    double angle = pt_json_number(map, "rotation", 0) * PT_DEGREE;
    float sine = (float)sin(angle), cosine = (float)cos(angle);
    const float rows[2][3] = {{cosine * scale[0], sine * scale[1], offset[0]},
                              {-sine * scale[0], cosine * scale[1], offset[1]}};
    memcpy(uv_map, rows, sizeof rows);
}

static bool compile_map(pt_compiled *compiled, const pt_source_material *source, int which,
                        pt_material *material, pt_error *err) {
    static const char *const wraps[] = {"repeat", "clamp", "mirror", NULL};
    const cJSON *map = pt_json_get(source->json, pt_map_keys[which]);
    const pt_picture *picture = NULL;
    if (map)
        picture = pt_source_picture(compiled->source, pt_json_string(map, "file", ""));
    else if ((map = pt_json_get(source->maps, pt_map_keys[which])))
        picture = &source->model->pictures[(size_t)pt_json_number(map, "picture", 0)];
    if (!picture || !picture->texels)
        return true;
    pt_texture_sampling sampling = {{pt_json_choice(map, "wrap_u", wraps, PT_WRAP_REPEAT),
                                     pt_json_choice(map, "wrap_v", wraps, PT_WRAP_REPEAT)},
                                    pt_json_is(map, "filter", "nearest")};
    material->base.flags |= 1u << which;
    read_uv_map(map, material->maps[which].uv_map);
    return pt_compile_texture(compiled, picture, which != PT_MAP_METALLIC_ROUGHNESS, sampling,
                              &material->maps[which].handle, err);
}

static const cJSON *value_of(const cJSON *json, const char *key) {
    const cJSON *value = pt_json_get(json, key);
    return value ? value : pt_json_get(pt_catalog_defaults("material"), key);
}

static float number_of(const cJSON *json, const char *key) {
    return (float)cJSON_GetNumberValue(value_of(json, key));
}

static pt_vec4 color_of(const cJSON *json, const char *key) {
    float color[4] = {0, 0, 0, 1};
    pt_json_floats(value_of(json, key), color, 4);
    return pt_v4(color[0], color[1], color[2], color[3]);
}

static float absorption_for(float remaining, double distance) {
    return (float)(-log(fmax(remaining, 1e-30)) / distance);
}

static pt_material compile_values(const cJSON *json) {
    pt_vec4 base = color_of(json, "base_color"), remaining = color_of(json, "attenuation_color");
    double distance = pt_json_number(json, "attenuation_distance", INFINITY);
    pt_material m = {
        .base = {pt_xyz(base), 0},
        .lobes = {number_of(json, "metallic"), number_of(json, "roughness"),
                  number_of(json, "specular"), number_of(json, "ior")},
        .inside = {{absorption_for(remaining.x, distance), absorption_for(remaining.y, distance),
                    absorption_for(remaining.z, distance)},
                   number_of(json, "transmission")},
        .emission = {pt_xyz(color_of(json, "emission")), 0},
        .alpha = {base.w, number_of(json, "alpha_cutoff"), {0}}};
    bool thin = number_of(json, "thickness") == 0, glass = m.inside.transmission > 0;
    m.base.flags =
        (m.lobes.metallic == 0 && m.lobes.specular == 0 && !glass ? PT_MATERIAL_LAMBERT : 0) |
        (pt_largest(m.emission.radiance) > 0 ? PT_MATERIAL_EMITS : 0) |
        (pt_json_bool(json, "double_sided", false) ? PT_MATERIAL_DOUBLE_SIDED : 0) |
        (thin ? PT_MATERIAL_THIN : 0) |
        (pt_json_is(json, "alpha_mode", "mask") ? PT_MATERIAL_MASK : 0) |
        (pt_json_is(json, "alpha_mode", "blend") ? PT_MATERIAL_BLEND : 0) |
        (glass && !thin && pt_largest(m.inside.absorption) > 0 ? PT_MATERIAL_ABSORBS : 0);
    return m;
}

bool pt_compile_materials(pt_compiled *compiled, pt_error *err) {
    uint32_t count = PT_ITEM_COUNT(compiled->source->materials, pt_source_material);
    pt_material *materials = compiled->materials =
        pt_arena_alloc(&compiled->arena, count, sizeof *materials, err);
    if (!materials)
        return false;
    compiled->data.arrays.materials = materials;
    compiled->data.counts.materials = count;
    for (uint32_t i = 0; i < count; i++)
        materials[i] =
            compile_values(PT_ITEMS(compiled->source->materials, pt_source_material)[i].json);
    return (compiled->material_used = pt_arena_alloc(&compiled->arena, count, sizeof(bool), err)) !=
           NULL;
}

bool pt_use_material(pt_compiled *compiled, uint32_t number, pt_error *err) {
    if (compiled->material_used[number])
        return true;
    compiled->material_used[number] = true;
    pt_material *material = &compiled->materials[number];
    for (int which = 0; which < PT_MAP_COUNT; which++)
        if (!compile_map(compiled,
                         &PT_ITEMS(compiled->source->materials, pt_source_material)[number], which,
                         material, err))
            return false;
    uint32_t flags = material->base.flags, *features = &compiled->data.arrays.features;
    if (flags & (PT_MATERIAL_MASK | PT_MATERIAL_BLEND))
        *features |= PT_FEATURE_ALPHA | PT_FEATURE_MATERIALS;
    if ((flags & PT_MATERIAL_MAPS) || !(flags & PT_MATERIAL_LAMBERT))
        *features |= PT_FEATURE_MATERIALS;
    return true;
}
