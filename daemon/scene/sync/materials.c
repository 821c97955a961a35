/* The table of a scene's materials, as kernels read them. A material that nothing shows costs the
 * scene neither textures nor kernel features. */
#include "daemon/scene/sync/steps.h"

#include "base/map.h"
#include "daemon/scene/sync/textures.h"
#include "gpu/kernel/closure/hair.h"

enum {
    ROUGHNESS_MAPS = 1 << PT_MAP_METALLIC_ROUGHNESS | 1 << PT_MAP_ROUGHNESS | 1 << PT_MAP_GLOSSINESS
};

typedef struct {
    pt_material_table *table;
    pt_buffer media; /* pt_medium_coefficients */
    pt_map medium_numbers;
} compiler;

/* A material is one of these at most. */
static uint32_t rich_flags(const pt_scene_material *m) {
    if (m->unlit || m->shadow_catcher)
        return (m->unlit ? PT_RICH_UNLIT : 0) | (m->shadow_catcher ? PT_RICH_CATCHER : 0);
    if (m->hair)
        return PT_RICH_HAIR;
    return m->subsurface > 0 && pt_largest(m->subsurface_radius) > 0 ? PT_RICH_SUBSURFACE : 0;
}

/* The colour of hair that absorbs as its base colour and its melanin do together. The pigments'
 * coefficients, and the scale of `hair_melanin`, are those of Blender's Principled Hair. */
static pt_vec3 hair_color(const pt_scene_material *m) {
    const pt_vec3 eumelanin = {0.506f, 0.841f, 1.653f}, pheomelanin = {0.343f, 0.733f, 1.924f};
    pt_vec3 absorption = pt_along(pt_hair_absorption(m->base_color, m->hair_radial_roughness),
                                  pt_lerp3(eumelanin, pheomelanin, m->hair_redness),
                                  -logf(pt_max(1 - m->hair_melanin, 1e-4f)));
    return pt_beer_lambert(pt_v3(sqrtf(absorption.x), sqrtf(absorption.y), sqrtf(absorption.z)),
                           pt_hair_color_exponent(m->hair_radial_roughness));
}

static pt_rich_material rich_values(const pt_scene_material *m) {
    double turn = m->anisotropy_rotation * PT_DEGREE;
    return (pt_rich_material){.specular_color = m->specular_color,
                              .flags = rich_flags(m),
                              .sheen = m->sheen_color,
                              .sheen_roughness = m->sheen_roughness,
                              .translucency_color = m->diffuse_transmission_color,
                              .translucency = m->diffuse_transmission,
                              .coat = m->clearcoat,
                              .coat_roughness = m->clearcoat_roughness,
                              .normal_scale = m->normal_scale,
                              .coat_normal_scale = m->clearcoat_normal_scale,
                              .thin_film = m->iridescence,
                              .thin_film_ior = m->iridescence_ior,
                              .thin_film_min_nm = m->iridescence_thickness_minimum,
                              .thin_film_max_nm = m->iridescence_thickness_maximum,
                              .anisotropy = m->anisotropy_strength,
                              .anisotropy_cos = (float)cos(turn),
                              .anisotropy_sin = (float)sin(turn)};
}

static uint32_t lobe_flags(const pt_scene_material *m) {
    if (m->unlit || m->shadow_catcher)
        return PT_MATERIAL_LAMBERT | PT_MATERIAL_RICH;
    if (m->hair)
        return PT_MATERIAL_RICH;
    bool glass = m->transmission > 0;
    bool layered = pt_largest(m->sheen_color) > 0 || m->diffuse_transmission > 0 ||
                   m->clearcoat > 0 || m->iridescence > 0 || rich_flags(m);
    if (m->metallic == 0 && m->specular == 0 && !glass && !layered)
        return PT_MATERIAL_LAMBERT;
    bool solid = m->thickness > 0 &&
                 (glass || (m->diffuse_transmission > 0 && isfinite(m->attenuation_distance)));
    bool is_rich = layered || m->anisotropy_strength > 0 ||
                   !pt_same(m->specular_color, pt_splat(1)) || (solid && m->dispersion > 0);
    return (glass || solid ? PT_MATERIAL_GLASS : 0) | (solid ? PT_MATERIAL_SOLID : 0) |
           (is_rich ? PT_MATERIAL_RICH : 0) |
           (m->multiple_scattering ? 0 : PT_MATERIAL_SINGLE_SCATTERING);
}

static pt_material compile_values(const pt_graph_material *row) {
    const pt_scene_material *m = row->material;
    /* A clearcoat dims emission by its reflectance at normal incidence. */
    pt_vec3 radiance = pt_scale(m->emission, 1 - 0.04f * m->clearcoat);
    uint32_t flags = lobe_flags(m) | (pt_largest(radiance) > 0 ? PT_MATERIAL_EMITS : 0) |
                     (m->double_sided ? PT_MATERIAL_DOUBLE_SIDED : 0) |
                     (m->alpha_mode == PT_ALPHA_MASK ? PT_MATERIAL_MASK : 0) |
                     (m->alpha_mode == PT_ALPHA_BLEND ? PT_MATERIAL_BLEND : 0);
    bool is_hair = rich_flags(m) == PT_RICH_HAIR;
    /* Only an alpha test can skip a hit, so an opaque front is a mask that cuts no holes. */
    bool needs_mask = m->front_only && m->alpha_mode == PT_ALPHA_OPAQUE;
    flags |= needs_mask ? PT_MATERIAL_MASK : 0;
    return (pt_material){.base = {.color = is_hair ? hair_color(m) : m->base_color, .flags = flags},
                         .lobes = {.metallic = m->metallic,
                                   .roughness = m->roughness,
                                   .specular = m->specular,
                                   .ior = m->ior},
                         .more = {.transmission = is_hair ? 0 : m->transmission, .id = row->id},
                         .emission.radiance = radiance,
                         .alpha = {.value = m->alpha,
                                   .cutoff = needs_mask ? 0 : m->alpha_cutoff,
                                   .flags = m->front_only ? PT_ALPHA_FRONT_ONLY : 0},
                         .rich = rich_values(m),
                         .bump = {.height = m->bump_height, .is_relative = m->bump_is_relative},
                         .hair = {.radial_roughness = m->hair_radial_roughness,
                                  .cuticle_angle = (float)(m->hair_cuticle_angle * PT_DEGREE)},
                         .subsurface = {.radius = m->subsurface_radius,
                                        .weight = m->subsurface,
                                        .anisotropy = m->subsurface_anisotropy}};
}

typedef struct {
    pt_resource resource;
    bool is_opaque;
} opacity;

static bool measure_opacity(void *resource, const void *params, pt_error *err) {
    (void)err;
    const pt_texture_source *texture = params;
    bool opaque = true;
    for (uint32_t k = 0; k < pt_texture_image_count(texture); k++) {
        const pt_image_data *image = &texture->picture[k];
        for (size_t i = 3; opaque && i < (size_t)4 * image->width * image->height; i += 4)
            opaque = !(pt_image_channel(image, i) < 1);
    }
    ((opacity *)resource)->is_opaque = opaque;
    return true;
}

/* An alpha map without any transparency of its own has its values in green. */
static bool choose_alpha_channel(pt_resource *user, const pt_texture_source *texture,
                                 pt_material *material, pt_error *err) {
    pt_digester digester;
    pt_digester_begin(&digester, "opacity");
    pt_digester_add_texture(&digester, texture);
    const opacity *found = pt_resource_obtain(
        user, &digester,
        (pt_resource_maker){.size = sizeof *found, .make = measure_opacity, .params = texture},
        err);
    material->alpha.flags |= found && found->is_opaque ? PT_ALPHA_IN_GREEN : 0;
    return found != NULL;
}

static bool compile_map(pt_resource *user, const pt_scene_material *given, int which,
                        pt_material *material, pt_error *err) {
    const pt_material_map *map = &given->maps[which];
    if (!map->file)
        return true;
    pt_texture_source texture = pt_texture_of_map(given, which);
    bool has_tiles = texture.picture->tile_count > 0;
    uint32_t flags = 1u << PT_MIN(which, PT_FIRST_RARE_MAP) |
                     (map->second_uvs ? PT_MATERIAL_SECOND_UVS : 0) |
                     (has_tiles ? PT_MATERIAL_TILES : 0);
    bool is_rich = which > PT_MAP_EMISSIVE || (flags & PT_MATERIAL_RICH_FLAGS);
    material->base.flags |= flags | (is_rich ? PT_MATERIAL_RICH : 0);
    material->more.second_uvs |= (uint32_t)map->second_uvs << which;
    material->map_bits.in_use |= 1u << which;
    material->map_bits.tiled |= (uint32_t)has_tiles << which;
    if (which == PT_MAP_BUMP) {
        material->bump.texel_u = 1 / (float)texture.data.width;
        material->bump.texel_v = 1 / (float)texture.data.height;
    }
    if (which == PT_MAP_ALPHA && !choose_alpha_channel(user, &texture, material, err))
        return false;
    memcpy(material->maps[which].uv_map, map->uv_map, sizeof map->uv_map);
    material->maps[which].handle = pt_texture_obtain(user, &texture, err);
    return material->maps[which].handle != 0;
}

static float extinction_for(float remaining, double distance) {
    return (float)fmin(-log(fmax(remaining, 1e-30)) / distance, 1e30) + 0.0f;
}

/* Numbers the medium that fills a solid. Equal media get one number, since a scene with a single
 * one needs no medium stack. */
static bool add_medium(compiler *c, const pt_scene_material *m, pt_material *material,
                       pt_error *err) {
    pt_medium_coefficients medium = {
        .extinction = {extinction_for(m->attenuation_color.x, m->attenuation_distance),
                       extinction_for(m->attenuation_color.y, m->attenuation_distance),
                       extinction_for(m->attenuation_color.z, m->attenuation_distance)},
        .ior = m->ior};
    if (pt_largest(medium.extinction) > 0) {
        medium.albedo = m->scatter_albedo;
        medium.anisotropy = m->scatter_anisotropy;
    }
    /* The Abbe number is (n - 1) over the change of n from the C line to the F line. */
    medium.dispersion =
        (medium.ior - 1) * m->dispersion / 20 / (1 / pt_square(486.13f) - 1 / pt_square(656.27f));
    char key[2 * sizeof medium + 1];
    sodium_bin2hex(key, sizeof key, (const unsigned char *)&medium, sizeof medium);
    material->more.medium = pt_map_get(&c->medium_numbers, key);
    if (material->more.medium != PT_MAP_MISSING)
        return true;
    material->more.medium = PT_ITEM_COUNT(c->media, pt_medium_coefficients);
    if (material->more.medium > PT_MAX_MEDIUM_INDEX)
        return pt_fail(err, PT_E_LIMIT, "a scene may have at most %u different solids",
                       PT_MAX_MEDIUM_INDEX);
    c->table->features |=
        pt_largest(medium.albedo) > 0 ? PT_FEATURE_MEDIA | PT_FEATURE_MEDIUM_STACK : 0;
    pt_buffer_append(&c->media, &medium, sizeof medium);
    return pt_buffer_check(&c->media, err) &&
           pt_map_put(&c->medium_numbers, key, material->more.medium, err);
}

/* Marks what light can pass without turning, so that shadow rays go on through it: smooth thin
 * glass, and the boundary of a solid that has the air's index of refraction. */
static void mark_if_pass_through(pt_material *m) {
    uint32_t flags = m->base.flags;
    if (!(m->more.transmission > 0) || (flags & PT_MATERIAL_LAMBERT))
        return;
    bool index_matched = (flags & PT_MATERIAL_SOLID) && m->lobes.ior - 1 < 1e-3f;
    if (index_matched ||
        (!(flags & PT_MATERIAL_SOLID) &&
         (pt_square(m->lobes.roughness) < PT_SMOOTH_ALPHA || (flags & ROUGHNESS_MAPS))))
        m->base.flags |= PT_MATERIAL_PASS_THROUGH;
    if (index_matched && m->more.transmission == 1 && m->lobes.metallic == 0)
        m->alpha.flags |= PT_ALPHA_MEDIUM_BOUNDARY;
}

static uint32_t features_of(const pt_material *m) {
    uint32_t flags = m->base.flags, features = 0;
    if (flags & PT_MATERIAL_MAPS)
        features |= PT_FEATURE_MATERIALS;
    if (!(flags & PT_MATERIAL_LAMBERT))
        features |= PT_FEATURE_MATERIALS | PT_FEATURE_MICROFACETS |
                    (flags & PT_MATERIAL_GLASS ? PT_FEATURE_GLASS : 0);
    if (flags & PT_MATERIAL_RICH)
        features |= PT_FEATURE_MATERIALS | PT_FEATURE_RICH;
    if (m->rich.flags & PT_RICH_SUBSURFACE)
        features |= PT_FEATURE_SUBSURFACE;
    if (flags & (PT_MATERIAL_MASK | PT_MATERIAL_BLEND))
        features |= PT_FEATURE_MATERIALS | PT_FEATURE_ALPHA |
                    ((flags & 1u << PT_MAP_ALPHA) ||
                             ((m->more.second_uvs | m->map_bits.tiled) & 1u << PT_MAP_BASE_COLOR) ||
                             (m->alpha.flags & PT_ALPHA_FRONT_ONLY)
                         ? PT_FEATURE_RICH_ALPHA
                         : 0);
    return flags & PT_MATERIAL_PASS_THROUGH ? features | PT_FEATURE_MEDIUM_STACK : features;
}

/* 1 for a smooth lobe, falling to 0 at a roughness of 0.7. */
static float sharpness(float roughness) {
    return pt_square(pt_square(pt_max(1 - roughness / 0.7f, 0)));
}

/* A guess that only aims light paths. A roughness map is taken to halve the roughness. */
static float gloss_of(const pt_material *m) {
    const float dielectric_reflectance = 0.05f;
    uint32_t flags = m->base.flags;
    if ((flags & PT_MATERIAL_LAMBERT) || (m->rich.flags & (PT_RICH_HAIR | PT_RICH_SUBSURFACE)))
        return 0; /* Light paths end on hair and on subsurface materials. */
    float refracted = flags & PT_MATERIAL_PASS_THROUGH ? 0 : m->more.transmission;
    float strength =
        pt_max(pt_max(m->lobes.metallic, refracted), dielectric_reflectance * m->lobes.specular);
    return pt_max(strength * sharpness(m->lobes.roughness * (flags & ROUGHNESS_MAPS ? 0.5f : 1)),
                  dielectric_reflectance * m->rich.coat * sharpness(m->rich.coat_roughness));
}

static uint32_t traits_of(const pt_material *m) {
    uint32_t flags = m->base.flags;
    bool smooth = pt_square(m->lobes.roughness) < PT_SMOOTH_ALPHA || (flags & ROUGHNESS_MAPS);
    bool smooth_coat = m->rich.coat > 0 && (pt_square(m->rich.coat_roughness) < PT_SMOOTH_ALPHA ||
                                            (flags & 1u << PT_MAP_COAT_ROUGHNESS));
    return PT_TRAIT_CLASS(pt_material_class(flags)) |
           (m->emission.gloss > 0.005f ? PT_TRAIT_GLOSSY : 0) |
           (!(flags & PT_MATERIAL_LAMBERT) && !(m->alpha.flags & PT_ALPHA_MEDIUM_BOUNDARY) &&
                    (smooth || smooth_coat)
                ? PT_TRAIT_SPECULAR
                : 0) |
           (m->alpha.flags & PT_ALPHA_FRONT_ONLY ? PT_TRAIT_FRONT_ONLY : 0);
}

static bool compile_material(compiler *c, const pt_graph_material *row, pt_material *material,
                             pt_error *err) {
    *material = compile_values(row);
    for (int which = 0; which < PT_MAP_COUNT; which++)
        if (!compile_map(&c->table->resource, row->material, which, material, err))
            return false;
    mark_if_pass_through(material);
    material->emission.gloss = gloss_of(material);
    c->table->features |= features_of(material);
    c->table->traits |= traits_of(material);
    c->table->catches_shadows |= row->material->shadow_catcher;
    return !(material->base.flags & PT_MATERIAL_SOLID) ||
           add_medium(c, row->material, material, err);
}

static bool compile_table(compiler *c, const pt_graph *graph, pt_error *err) {
    pt_material_table *table = c->table;
    table->materials =
        pt_arena_alloc(&table->resource.host, table->count, sizeof *table->materials, err);
    const pt_medium_coefficients air = {.ior = 1};
    pt_buffer_append(&c->media, &air, sizeof air);
    if (!table->materials || !pt_buffer_check(&c->media, err))
        return false;
    for (const uint32_t *number = table->used; number < table->used + table->used_count; number++)
        if (!compile_material(c, &graph->materials[*number], &table->materials[*number], err))
            return false;
    table->medium_count = PT_ITEM_COUNT(c->media, pt_medium_coefficients);
    table->features |= table->medium_count > 2 ? PT_FEATURE_MEDIUM_STACK : 0;
    table->media = pt_upload(&table->resource.device, c->media.data, c->media.size, err);
    table->resident = PT_UPLOAD(&table->resource, table->materials, table->count);
    return !table->resource.device.failed;
}

static bool list_used(pt_material_table *table, const pt_graph *graph, pt_error *err) {
    table->count = graph->material_count;
    table->used = pt_arena_alloc(&table->resource.host, table->count, sizeof *table->used, err);
    bool *is_used = pt_arena_alloc(&table->resource.host, table->count, sizeof *is_used, err);
    if (!table->used || !is_used)
        return false;
    for (uint32_t i = 0; i < graph->object_count; i++) {
        const pt_graph_object *object = &graph->objects[i];
        for (uint32_t k = 0; object->may_show && k < object->submesh_count; k++) {
            uint32_t number = pt_material_shown(object, pt_object_submesh(object, k));
            if (!is_used[number])
                table->used[table->used_count++] = number;
            is_used[number] = true;
        }
    }
    return true;
}

const pt_material_table *pt_sync_materials(const pt_sync_params *params, pt_error *err) {
    const pt_material_table *last =
        params->last && !params->changes->materials ? params->last->materials : NULL;
    if (last && !params->changes->objects)
        return pt_retain(last);
    compiler c = {.table =
                      pt_resource_create(params->cache, sizeof *c.table, params->cancelled, err)};
    const pt_material_table *result = NULL;
    if (c.table && list_used(c.table, params->graph, err)) {
        if (last && last->used_count == c.table->used_count &&
            memcmp(last->used, c.table->used, last->used_count * sizeof *last->used) == 0)
            result = pt_retain(last);
        else if (compile_table(&c, params->graph, err))
            result = pt_retain(c.table);
    }
    pt_release(c.table);
    pt_buffer_free(&c.media);
    pt_map_free(&c.medium_numbers);
    return result;
}

bool pt_materials_bind_alike(const pt_material_table *a, const pt_material_table *b) {
    const uint32_t matter = PT_MATERIAL_MAPS | PT_MATERIAL_EMITS | PT_MATERIAL_MASK |
                            PT_MATERIAL_BLEND | PT_MATERIAL_RICH | PT_MATERIAL_SECOND_UVS;
    bool same = a->count == b->count;
    for (uint32_t i = 0; same && a != b && i < a->count; i++) {
        const pt_material *p = &a->materials[i], *q = &b->materials[i];
        same = ((p->base.flags ^ q->base.flags) & matter) == 0 &&
               p->more.second_uvs == q->more.second_uvs &&
               (p->rich.anisotropy > 0) == (q->rich.anisotropy > 0);
    }
    return same;
}
