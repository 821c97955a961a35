/* The table of a scene's opacity micromaps, with an entry for each row of its submeshes. A micromap
 * is cached by its mesh and its material's alpha, and is apart from the BVH. */
#include "daemon/scene/sync/steps.h"

#include "daemon/scene/sync/textures.h"
#include "gpu/accel/micromap.h"

typedef struct {
    pt_resource resource;
    pt_opacity_table table;
} table_resource;

typedef struct {
    pt_texture_source texture;
    pt_opacity_rule rule;
} table_params;

typedef struct {
    pt_resource resource;
    const uint32_t *states;
} micromap_resource;

/* The one map that decides a material's alpha. */
typedef struct {
    bool is_known;
    const table_resource *table; /* NULL if the material has no such map. */
    const pt_material_map *map;
} alpha_source;

typedef struct {
    const pt_posing *p;
    alpha_source *sources; /* For each material. */
    uint32_t side;
} binder;

static bool make_table(void *resource, const void *params, pt_error *err) {
    table_resource *made = resource;
    const table_params *p = params;
    pt_texture_source texture = p->texture;
    pt_arena scratch = {0};
    /* A colour space changes green, and leaves alpha alone. */
    bool done =
        (!p->rule.in_green || pt_texture_convert(&texture, &scratch, err)) &&
        pt_opacity_table_make(&made->table, &texture.data, p->rule, &made->resource.host, err);
    pt_arena_free(&scratch);
    return done;
}

static const table_resource *obtain_table(const binder *b, const pt_scene_material *material,
                                          int map, pt_opacity_rule rule, pt_error *err) {
    table_params params = {.texture = pt_texture_of_map(material, map), .rule = rule};
    const float numbers[] = {rule.in_green, rule.least_opaque, rule.most_clear};
    pt_digester digester;
    pt_digester_begin(&digester, "opacity table");
    pt_digester_add_texture(&digester, &params.texture);
    PT_DIGESTER_ADD(&digester, numbers);
    return pt_resource_obtain(
        &b->p->pose->resource, &digester,
        (pt_resource_maker){.size = sizeof(table_resource), .make = make_table, .params = &params},
        err);
}

static bool find_alpha_source(const binder *b, uint32_t number, pt_error *err) {
    const pt_material *m = &b->p->scene->materials->materials[number];
    const pt_scene_material *given = b->p->graph->materials[number].material;
    alpha_source *source = &b->sources[number];
    source->is_known = true;
    int map = m->base.flags & 1u << PT_MAP_ALPHA ? PT_MAP_ALPHA : PT_MAP_BASE_COLOR;
    if (!(m->base.flags & 1u << map) || (m->more.second_uvs & 1u << map) ||
        (m->map_bits.tiled & (1u << PT_MAP_BASE_COLOR | 1u << PT_MAP_ALPHA)) ||
        (m->alpha.flags & PT_ALPHA_FRONT_ONLY) || !(m->alpha.value > 0))
        return true;
    if (map == PT_MAP_ALPHA && (m->base.flags & 1u << PT_MAP_BASE_COLOR)) {
        const table_resource *color =
            obtain_table(b, given, PT_MAP_BASE_COLOR, (pt_opacity_rule){.least_opaque = 1}, err);
        if (!color)
            return false;
        if (!pt_opacity_table_is_opaque(&color->table) ||
            pt_texture_of_map(given, PT_MAP_BASE_COLOR).picture->floats) /* May exceed 1. */
            return true;
    }
    const float margin = 0x1p-9f; /* For the rounding of the filter. */
    float cutoff = m->alpha.cutoff / m->alpha.value;
    bool masks = m->base.flags & PT_MATERIAL_MASK;
    pt_opacity_rule rule = {.in_green = map == PT_MAP_ALPHA && (m->alpha.flags & PT_ALPHA_IN_GREEN),
                            .least_opaque = masks                 ? cutoff + margin
                                            : m->alpha.value >= 1 ? 1
                                                                  : 3,
                            .most_clear = masks ? cutoff - margin : 0};
    source->map = &given->maps[map];
    source->table = obtain_table(b, given, map, rule, err);
    return source->table != NULL;
}

static bool make_micromap(void *resource, const void *params, pt_error *err) {
    micromap_resource *made = resource;
    pt_arena scratch = {0};
    uint32_t *states = pt_arena_alloc(&scratch, pt_micromap_words(params), sizeof *states, err);
    if (states) {
        pt_micromap_build(params, states);
        made->states = PT_UPLOAD(&made->resource, states, pt_micromap_words(params));
    }
    pt_arena_free(&scratch);
    return made->states != NULL;
}

static bool obtain_micromap(const binder *b, const pt_geometry *geometry, uint32_t number,
                            uint32_t material, pt_micromap *entry, pt_error *err) {
    const pt_submesh *submesh = pt_submesh_at(geometry, number);
    if (!b->side || !submesh || !submesh->uvs || submesh->colors || !submesh->triangle_count)
        return true;
    const alpha_source *source = &b->sources[material];
    if (!source->is_known && !find_alpha_source(b, material, err))
        return false;
    if (!source->table)
        return true;
    pt_micromap_params params = {.table = &source->table->table,
                                 .uvs = submesh->uvs,
                                 .indices = submesh->indices,
                                 .triangle_count = submesh->triangle_count,
                                 .side = b->side};
    memcpy(params.uv_map, source->map->uv_map, sizeof params.uv_map);
    const uint32_t words[] = {number, b->side};
    pt_digester digester;
    pt_digester_begin(&digester, "micromap");
    /* New positions for the same triangles and UVs must not cost a new micromap. */
    PT_DIGESTER_ADD(&digester, geometry->topology);
    const pt_array *uvs = geometry->arrays[PT_ARRAY_UVS];
    pt_digester_add(&digester, uvs ? &uvs->digest : &geometry->digest, sizeof(pt_digest));
    PT_DIGESTER_ADD(&digester, source->table->resource.key);
    PT_DIGESTER_ADD(&digester, params.uv_map);
    PT_DIGESTER_ADD(&digester, words);
    const micromap_resource *found = pt_resource_obtain(
        &b->p->pose->resource, &digester,
        (pt_resource_maker){.size = sizeof *found, .make = make_micromap, .params = &params}, err);
    entry->states = found ? found->states : NULL;
    entry->side = b->side;
    return found != NULL;
}

static bool has_alpha(const pt_posing *p, const pt_placed_submesh *submesh) {
    return p->scene->materials->materials[submesh->material].base.flags &
           (PT_MATERIAL_MASK | PT_MATERIAL_BLEND);
}

/* The more triangles have alpha, the coarser their micromaps, so that those cost at most a few tens
 * of milliseconds and 4 MiB, or else 4 bytes for each triangle. */
static uint32_t choose_side(const pt_posing *p) {
    const pt_scene_geometry *geometry = p->scene->geometry;
    uint64_t triangles = 0;
    for (uint32_t i = 0; i < geometry->visible_count; i++) {
        uint32_t number = geometry->visible[i];
        const pt_placement *placement = &geometry->placements[number];
        for (uint32_t k = 0; placement->first_user == number && k < placement->submesh_count; k++) {
            const pt_submesh *submesh = pt_object_submesh(&p->graph->objects[number], k);
            triangles +=
                submesh && has_alpha(p, &placement->submeshes[k]) ? submesh->triangle_count : 0;
        }
    }
    return triangles <= 1 << 12 ? 32 : triangles <= 1 << 16 ? 16 : triangles <= 1 << 24 ? 4 : 0;
}

static bool bind_object(const binder *b, uint32_t number, pt_micromap *entries, pt_error *err) {
    const pt_posing *p = b->p;
    const pt_placement *placement = &p->scene->geometry->placements[number];
    const pt_placed_submesh *shared =
        p->scene->geometry->placements[placement->first_user].submeshes;
    for (uint32_t k = 0; k < placement->submesh_count; k++) {
        const pt_placed_submesh *submesh = &placement->submeshes[k];
        pt_micromap *entry = &entries[submesh->row];
        if (!has_alpha(p, submesh))
            continue;
        if (placement->first_user < number && shared[k].material == submesh->material) {
            *entry = entries[shared[k].row];
            continue;
        }
        entry->flags = PT_SUBMESH_ALPHA | pt_mirrored_flag(p, number);
        if (!obtain_micromap(b, p->graph->objects[number].geometry, k, submesh->material, entry,
                             err))
            return false;
    }
    size_t count = placement->submesh_count;
    for (size_t copy = 1; copy < pt_row_set_count(placement); copy++) {
        pt_micromap *first = &entries[placement->submeshes->row];
        memcpy(first + copy * count, first, count * sizeof *first);
    }
    return true;
}

bool pt_pose_micromaps(const pt_posing *p, pt_error *err) {
    pt_kernel_scene *kernel = &p->pose->kernel;
    const pt_scene_geometry *geometry = p->scene->geometry;
    if (!(kernel->features & PT_FEATURE_ALPHA))
        return true;
    if (p->scene->rest && !geometry->has_deformed) {
        kernel->micromaps = p->scene->rest->kernel.micromaps;
        return true;
    }
    binder b = {.p = p,
                .sources =
                    pt_arena_alloc(p->scratch, p->graph->material_count, sizeof *b.sources, err),
                .side = choose_side(p)};
    pt_micromap *entries = pt_arena_alloc(p->scratch, geometry->row_count, sizeof *entries, err);
    bool done = b.sources && entries;
    for (uint32_t i = 0; done && i < geometry->visible_count; i++)
        done = bind_object(&b, geometry->visible[i], entries, err);
    if (done)
        kernel->micromaps = PT_UPLOAD(&p->pose->resource, entries, geometry->row_count);
    return done;
}
