/* The document's materials, as kernels read them. */
#include "daemon/scene/compile.h"

#include "gpu/kernel/closure/microfacet.h"
#include "protocol/catalog.h"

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

static uint32_t flag_if(const cJSON *json, const char *key, uint32_t flag) {
    return cJSON_IsTrue(value_of(json, key)) ? flag : 0;
}

static pt_rich_material rich_values(const cJSON *json) {
    double turn = number_of(json, "anisotropy_rotation") * PT_DEGREE;
    return (pt_rich_material){.specular_color = pt_xyz(color_of(json, "specular_color")),
                              .flags = flag_if(json, "unlit", PT_RICH_UNLIT) |
                                       flag_if(json, "shadow_catcher", PT_RICH_CATCHER),
                              .sheen = pt_xyz(color_of(json, "sheen_color")),
                              .sheen_roughness = number_of(json, "sheen_roughness"),
                              .translucency_color =
                                  pt_xyz(color_of(json, "diffuse_transmission_color")),
                              .translucency = number_of(json, "diffuse_transmission"),
                              .coat = number_of(json, "clearcoat"),
                              .coat_roughness = number_of(json, "clearcoat_roughness"),
                              .normal_scale = number_of(json, "normal_scale"),
                              .coat_normal_scale = number_of(json, "clearcoat_normal_scale"),
                              .film = number_of(json, "iridescence"),
                              .film_ior = number_of(json, "iridescence_ior"),
                              .thinnest_film = number_of(json, "iridescence_thickness_minimum"),
                              .thickest_film = number_of(json, "iridescence_thickness_maximum"),
                              .anisotropy = number_of(json, "anisotropy_strength"),
                              .anisotropy_cos = (float)cos(turn),
                              .anisotropy_sin = (float)sin(turn)};
}

static uint32_t lobe_flags(const pt_material *m, const cJSON *json) {
    const pt_rich_material *rich = &m->rich;
    if (rich->flags)
        return PT_MATERIAL_LAMBERT | PT_MATERIAL_RICH;
    bool glass = m->more.transmission > 0;
    bool layered =
        pt_largest(rich->sheen) > 0 || rich->translucency > 0 || rich->coat > 0 || rich->film > 0;
    if (m->lobes.metallic == 0 && m->lobes.specular == 0 && !glass && !layered)
        return PT_MATERIAL_LAMBERT;
    bool solid = number_of(json, "thickness") > 0 &&
                 (glass || (rich->translucency > 0 && pt_json_get(json, "attenuation_distance")));
    bool is_rich = layered || rich->anisotropy > 0 || !pt_same(rich->specular_color, pt_splat(1)) ||
                   (solid && number_of(json, "dispersion") > 0);
    return (solid ? PT_MATERIAL_SOLID : 0) | (is_rich ? PT_MATERIAL_RICH : 0) |
           (cJSON_IsTrue(value_of(json, "multiple_scattering")) ? 0
                                                                : PT_MATERIAL_SINGLE_SCATTERING);
}

static pt_material compile_values(const cJSON *json) {
    pt_vec4 base = color_of(json, "base_color");
    pt_material m = {.base = {pt_xyz(base), 0},
                     .lobes = {number_of(json, "metallic"), number_of(json, "roughness"),
                               number_of(json, "specular"), number_of(json, "ior")},
                     .more.transmission = number_of(json, "transmission"),
                     .alpha = {base.w, number_of(json, "alpha_cutoff")},
                     .rich = rich_values(json)};
    /* A clearcoat dims emission by what it reflects head on. */
    m.emission.radiance = pt_scale(pt_xyz(color_of(json, "emission")), 1 - 0.04f * m.rich.coat);
    m.base.flags = lobe_flags(&m, json) |
                   (pt_largest(m.emission.radiance) > 0 ? PT_MATERIAL_EMITS : 0) |
                   flag_if(json, "double_sided", PT_MATERIAL_DOUBLE_SIDED) |
                   (pt_json_is(json, "alpha_mode", "mask") ? PT_MATERIAL_MASK : 0) |
                   (pt_json_is(json, "alpha_mode", "blend") ? PT_MATERIAL_BLEND : 0);
    return m;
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

static bool is_opaque(const pt_picture *picture) {
    for (size_t i = 3; i < (size_t)4 * picture->width * picture->height; i += 4)
        if (picture->floats ? ((const float *)picture->texels)[i] < 1
                            : ((const uint8_t *)picture->texels)[i] < 255)
            return false;
    return true;
}

static bool compile_map(pt_design *design, const pt_source *source, uint32_t number, int which,
                        pt_error *err) {
    static const char *const wraps[] = {"repeat", "clamp", "mirror", NULL};
#define HOLDS_SRGB(constant, name, srgb) srgb,
    static const bool holds_srgb[] = {PT_MAPS(HOLDS_SRGB)};
    const pt_source_material *given = &PT_ITEMS(source->materials, pt_source_material)[number];
    const cJSON *map = pt_json_get(given->json, pt_map_keys[which]);
    const pt_model *model = NULL;
    if (map)
        model = pt_source_picture(source, pt_json_string(map, "file", ""));
    else if ((map = pt_json_get(given->maps, pt_map_keys[which])))
        model = given->model;
    if (!model)
        return true;
    pt_texture_source texture = pt_texture_from(
        model, (size_t)pt_json_number(map, "picture", 0), holds_srgb[which],
        (pt_texture_sampling){{pt_json_choice(map, "wrap_u", wraps, PT_WRAP_REPEAT),
                               pt_json_choice(map, "wrap_v", wraps, PT_WRAP_REPEAT), PT_WRAP_CLAMP},
                              pt_json_is(map, "filter", "nearest")});
    if (!texture.data.texels || texture.picture->kind != PT_PICTURE)
        return true;
    pt_material *material = &design->materials[number];
    bool second = pt_json_number(map, "tex_coord", 0) != 0;
    material->base.flags |= 1u << which | (second ? PT_MATERIAL_SECOND_UVS : 0) |
                            (second || which > PT_MAP_EMISSIVE ? PT_MATERIAL_RICH : 0);
    material->more.second_uvs |= (uint32_t)second << which;
    if (which == PT_MAP_ALPHA && is_opaque(texture.picture))
        material->alpha.flags |= PT_ALPHA_IN_GREEN;
    if (which == PT_MAP_EMISSIVE)
        design->emissive_maps[number] = texture;
    read_uv_map(map, material->maps[which].uv_map);
    return (material->maps[which].handle = pt_kit_texture(&design->kit, &texture, err)) != 0;
}

static float extinction_for(float remaining, double distance) {
    return (float)fmin(-log(fmax(remaining, 1e-30)) / distance, 1e30) + 0.0f;
}

/* Equal interiors get one number: a scene with a single one needs less of the kernels. */
static bool add_interior(pt_design *design, const cJSON *json, pt_material *material,
                         pt_error *err) {
    pt_vec4 remaining = color_of(json, "attenuation_color");
    double distance = pt_json_number(json, "attenuation_distance", INFINITY);
    pt_medium_coefficients interior = {{extinction_for(remaining.x, distance),
                                        extinction_for(remaining.y, distance),
                                        extinction_for(remaining.z, distance)},
                                       material->lobes.ior};
    if (pt_largest(interior.extinction) > 0) {
        interior.albedo = pt_xyz(color_of(json, "scatter_albedo"));
        interior.anisotropy = number_of(json, "scatter_anisotropy");
    }
    /* The Abbe number is (n - 1) over the change of n from the C line to the F line. */
    interior.dispersion = (interior.ior - 1) * number_of(json, "dispersion") / 20 /
                          (1 / pt_square(486.13f) - 1 / pt_square(656.27f));
    char key[2 * sizeof interior + 1];
    sodium_bin2hex(key, sizeof key, (const unsigned char *)&interior, sizeof interior);
    if ((material->more.interior = pt_map_get(&design->interior_numbers, key)) != PT_MAP_MISSING)
        return true;
    if ((material->more.interior = PT_ITEM_COUNT(design->interiors, pt_medium_coefficients)) >
        PT_MAX_INTERIORS)
        return pt_fail(err, PT_E_LIMIT, "a scene may have at most %u different solids",
                       PT_MAX_INTERIORS);
    design->kernel.features |=
        pt_largest(interior.albedo) > 0 ? PT_FEATURE_MEDIA | PT_FEATURE_MEDIUM_STACK : 0;
    pt_buffer_append(&design->interiors, &interior, sizeof interior);
    return pt_buffer_check(&design->interiors, err) &&
           pt_map_put(&design->interior_numbers, key, material->more.interior, err);
}

/* Smooth thin glass, and the boundary of a solid that has the air's index. */
static void mark_if_clear(pt_material *m) {
    enum {
        ROUGHNESS_MAPS =
            1 << PT_MAP_METALLIC_ROUGHNESS | 1 << PT_MAP_ROUGHNESS | 1 << PT_MAP_GLOSSINESS
    };
    uint32_t flags = m->base.flags;
    if (!(m->more.transmission > 0) || (flags & PT_MATERIAL_LAMBERT))
        return;
    bool airy = (flags & PT_MATERIAL_SOLID) && m->lobes.ior - 1 < 1e-3f;
    if (airy || (!(flags & PT_MATERIAL_SOLID) &&
                 (pt_square(m->lobes.roughness) < PT_SMOOTH_ALPHA || (flags & ROUGHNESS_MAPS))))
        m->base.flags |= PT_MATERIAL_CLEAR;
    if (airy && m->more.transmission == 1 && m->lobes.metallic == 0)
        m->alpha.flags |= PT_ALPHA_UNSEEN;
}

static uint32_t features_of(const pt_material *m) {
    uint32_t flags = m->base.flags, features = 0;
    if (flags & PT_MATERIAL_MAPS)
        features |= PT_FEATURE_MATERIALS;
    if (!(flags & PT_MATERIAL_LAMBERT))
        features |=
            PT_FEATURE_MATERIALS | PT_FEATURE_MICROFACETS |
            (m->more.transmission > 0 || (flags & PT_MATERIAL_SOLID) ? PT_FEATURE_GLASS : 0);
    if (flags & PT_MATERIAL_RICH)
        features |= PT_FEATURE_MATERIALS | PT_FEATURE_RICH;
    if (flags & (PT_MATERIAL_MASK | PT_MATERIAL_BLEND))
        features |= PT_FEATURE_MATERIALS | PT_FEATURE_ALPHA |
                    ((flags & 1u << PT_MAP_ALPHA) || (m->more.second_uvs & 1u << PT_MAP_BASE_COLOR)
                         ? PT_FEATURE_RICH_ALPHA
                         : 0);
    return flags & PT_MATERIAL_CLEAR ? features | PT_FEATURE_MEDIUM_STACK : features;
}

bool pt_design_materials(pt_design *design, const pt_source *source, pt_error *err) {
    uint32_t count = PT_ITEM_COUNT(source->materials, pt_source_material);
    pt_arena *arena = &design->kit.arena;
    pt_buffer_append(&design->interiors, &(pt_medium_coefficients){.ior = 1},
                     sizeof(pt_medium_coefficients));
    return pt_buffer_check(&design->interiors, err) &&
           (design->materials = pt_arena_alloc(arena, count, sizeof(pt_material), err)) &&
           (design->emissive_maps = pt_arena_alloc(arena, count, sizeof(pt_texture_source), err)) &&
           (design->material_used = pt_arena_alloc(arena, count, sizeof(bool), err));
}

bool pt_use_material(pt_design *design, const pt_source *source, uint32_t number, pt_error *err) {
    if (design->material_used[number])
        return true;
    design->material_used[number] = true;
    const pt_source_material *given = &PT_ITEMS(source->materials, pt_source_material)[number];
    pt_material *material = &design->materials[number];
    *material = compile_values(given->json);
    material->more.id = given->id;
    for (int which = 0; which < PT_MAP_COUNT; which++)
        if (!compile_map(design, source, number, which, err))
            return false;
    mark_if_clear(material);
    design->kernel.features |= features_of(material);
    design->catches_shadows |= (material->rich.flags & PT_RICH_CATCHER) != 0;
    return !(material->base.flags & PT_MATERIAL_SOLID) ||
           add_interior(design, given->json, material, err);
}
