#include "daemon/scene/sync/textures.h"

#include "base/parallel.h"
#include "daemon/scene/sync/heights.h"
#include "gpu/texels.h"

#include <float.h>
#include <stdlib.h>

static uint32_t format_of(const pt_image_data *picture, bool srgb) {
    if (picture->floats)
        return picture->kind == PT_GRID ? PT_TEXELS_SCALARS : PT_TEXELS_FLOATS;
    if (picture->shorts)
        return srgb ? PT_TEXELS_SRGB_SHORTS : PT_TEXELS_SHORTS;
    return srgb ? PT_TEXELS_SRGB : PT_TEXELS_BYTES;
}

pt_texture_source pt_texture_from(const pt_model *model, size_t number, bool srgb,
                                  pt_texture_sampling sampling) {
    const pt_image_data *picture = &model->images[number];
    bool is_row = picture->kind == PT_COLOR_TABLE && picture->height == 1;
    pt_texture_data data = {.texels = picture->texels,
                            .kind = picture->kind == PT_IMAGE ? PT_TEXTURE_2D
                                    : is_row                  ? PT_TEXTURE_1D
                                                              : PT_TEXTURE_3D,
                            .width = picture->width,
                            .height = picture->height,
                            .depth = picture->kind == PT_IMAGE || is_row ? 1 : picture->depth,
                            .format = format_of(picture, srgb),
                            .sampling = sampling};
    return (pt_texture_source){.model = model, .picture = picture, .data = data};
}

/* Without a stated space, data is taken as it is, and colours are in the image's own space. */
static pt_texture_source in_color_space(const pt_model *model, size_t number, bool holds_colors,
                                        const pt_color_space *stated,
                                        pt_texture_sampling sampling) {
    const pt_image_data *image = &model->images[number];
    float gamma = stated ? stated->gamma : holds_colors && !image->floats ? PT_SRGB_CURVE : 1;
    bool format_has_curve = gamma == PT_SRGB_CURVE && !image->floats;
    pt_texture_source source = pt_texture_from(model, number, format_has_curve, sampling);
    pt_texel_conversion *conversion = &source.conversion;
    conversion->gamma = gamma;
    if (stated && stated->chromaticities != &pt_rec709) {
        conversion->has_matrix =
            pt_chromaticities_to_rec709(stated->chromaticities, conversion->to_rec709);
    } else if (!stated && holds_colors && image->has_chromaticities) {
        conversion->has_matrix =
            pt_chromaticities_to_rec709(&image->chromaticities, conversion->to_rec709);
    }
    conversion->is_needed = conversion->has_matrix || (gamma != 1 && !format_has_curve);
    return source;
}

pt_texture_source pt_texture_of_colors(const pt_model *model, const pt_color_space *stated,
                                       pt_texture_sampling sampling) {
    return in_color_space(model, 0, true, stated, sampling);
}

static pt_texture_source image_of_map(const pt_material_map *map, int which, size_t number) {
#define HOLDS_COLORS(constant, name, srgb) srgb,
    static const bool holds_colors[] = {PT_MAPS(HOLDS_COLORS)};
    pt_texture_source source =
        in_color_space(map->file, number, holds_colors[which], map->color_space, map->sampling);
    pt_texel_conversion *conversion = &source.conversion;
    conversion->divides_by_alpha = holds_colors[which] && source.picture->premultiplied;
    conversion->gives_heights = which == PT_MAP_BUMP;
    conversion->is_needed |= conversion->divides_by_alpha || conversion->gives_heights;
    source.map = map;
    source.which_map = which;
    return source;
}

pt_texture_source pt_texture_of_map(const pt_scene_material *material, int map) {
    return image_of_map(&material->maps[map], map, material->maps[map].image);
}

static bool has_tiles(const pt_texture_source *texture) {
    return texture->map && texture->picture->tile_count;
}

uint32_t pt_texture_image_count(const pt_texture_source *texture) {
    return has_tiles(texture) ? texture->picture->tile_count : 1;
}

void pt_digester_add_texture(pt_digester *digester, const pt_texture_source *texture) {
    /* The map decides what fills the gaps between tiles, and how the other tiles are converted. */
    const uint32_t which[] = {(uint32_t)(texture->picture - texture->model->images),
                              texture->data.format,
                              has_tiles(texture) ? (uint32_t)texture->which_map : PT_NO_INDEX};
    pt_digester_add_text(digester, texture->model->hash);
    PT_DIGESTER_ADD(digester, which);
    PT_DIGESTER_ADD(digester, texture->conversion);
    PT_DIGESTER_ADD(digester, texture->data.sampling);
    if (has_tiles(texture) && texture->map->color_space)
        pt_digester_add_text(digester, texture->map->color_space->names[0]);
}

/* ---- Conversion ---- */

typedef struct {
    const pt_texture_source *from;
    float byte_values[UINT8_MAX + 1];
    pt_vec4 *texels;
} color_loop;

/* Where alpha is 0, a colour is light that is added without covering anything, and stays. */
static float linear_channel(const color_loop *loop, size_t index, float alpha) {
    const pt_image_data *image = loop->from->picture;
    const pt_texel_conversion *conversion = &loop->from->conversion;
    if (!image->floats && !image->shorts)
        return loop->byte_values[((const uint8_t *)image->texels)[index]];
    float value = pt_image_channel(image, index);
    if (conversion->divides_by_alpha && alpha > 0)
        value /= alpha;
    return pt_min(pt_linear_value(conversion->gamma, value), FLT_MAX);
}

/* A colour outside Rec. 709 gets a negative channel, which no light can have, so that becomes 0. */
static void convert_colors(void *context, size_t begin, size_t end) {
    const color_loop *loop = context;
    const pt_texel_conversion *conversion = &loop->from->conversion;
    for (size_t i = begin; i < end; i++) {
        float alpha = pt_image_channel(loop->from->picture, 4 * i + 3), given[3], rgb[3];
        for (size_t k = 0; k < 3; k++)
            rgb[k] = given[k] = linear_channel(loop, 4 * i + k, alpha);
        for (size_t k = 0; conversion->has_matrix && k < 3; k++) {
            const float *row = conversion->to_rec709[k];
            double sum =
                (double)row[0] * given[0] + (double)row[1] * given[1] + (double)row[2] * given[2];
            rgb[k] = (float)PT_CLAMP(sum, 0, FLT_MAX);
        }
        loop->texels[i] = pt_v4(rgb[0], rgb[1], rgb[2], alpha);
    }
}

static const pt_vec4 *linear_colors(const pt_texture_source *texture, pt_arena *arena,
                                    pt_error *err) {
    size_t count = (size_t)texture->data.width * texture->data.height;
    color_loop loop = {.from = texture,
                       .texels = pt_arena_alloc(arena, count, sizeof(pt_vec4), err)};
    for (int code = 0; code <= UINT8_MAX; code++)
        loop.byte_values[code] =
            pt_linear_value(texture->conversion.gamma, (float)code / UINT8_MAX);
    if (loop.texels)
        pt_parallel_for(count, 1 << 16, convert_colors, &loop);
    return loop.texels;
}

static const float *linear_heights(const pt_texture_source *texture, pt_arena *arena,
                                   pt_error *err) {
    float *heights = pt_heights_of(texture->picture, &texture->data.sampling, arena, err);
    float gamma = texture->conversion.gamma;
    size_t count = (size_t)texture->data.width * texture->data.height;
    for (size_t i = 0; heights && gamma != 1 && i < count; i++)
        heights[i] = pt_min(pt_linear_value(gamma, pt_max(heights[i], 0)), FLT_MAX);
    return heights;
}

bool pt_texture_convert(pt_texture_source *texture, pt_arena *arena, pt_error *err) {
    if (!texture->conversion.is_needed)
        return true;
    bool gives_heights = texture->conversion.gives_heights;
    pt_image_data *image = pt_arena_alloc(arena, 1, sizeof *image, err);
    if (!image)
        return false;
    *image = (pt_image_data){.kind = gives_heights ? PT_GRID : PT_IMAGE,
                             .width = texture->data.width,
                             .height = texture->data.height,
                             .depth = 1,
                             .floats = true};
    if (gives_heights)
        image->texels = linear_heights(texture, arena, err);
    else
        image->texels = linear_colors(texture, arena, err);
    texture->picture = image;
    texture->data.texels = image->texels;
    texture->data.format = format_of(image, false);
    texture->conversion = (pt_texel_conversion){0};
    return image->texels != NULL;
}

/* ---- UDIM tiles ---- */

/* Where there is no tile, a map leaves the material as it is, except that nothing is emitted. */
static pt_texture_data gap_of(int map) {
    static const pt_vec4 white = {1, 1, 1, 1}, black = {0, 0, 0, 1}, flat = {0.5f, 0.5f, 1, 1},
                         along_tangent = {1, 0.5f, 1, 1};
    const pt_vec4 *texel = map == PT_MAP_EMISSIVE                              ? &black
                           : map == PT_MAP_NORMAL || map == PT_MAP_COAT_NORMAL ? &flat
                           : map == PT_MAP_ANISOTROPY                          ? &along_tangent
                                                                               : &white;
    return (pt_texture_data){.texels = texel,
                             .kind = PT_TEXTURE_2D,
                             .width = 1,
                             .height = 1,
                             .depth = 1,
                             .format = PT_TEXELS_FLOATS,
                             .sampling = PT_CLAMPED};
}

/* Gives the handle of one image, on the device or on the host. 0 on failure. */
typedef pt_texture_handle image_opener(void *owner, const pt_texture_source *image, pt_error *err);

/* `gap` is the handle of gap_of's texture, or 0 if that could not be made. */
static const pt_texture_tile *make_tile_table(const pt_texture_source *texture,
                                              pt_texture_handle gap, image_opener *open_image,
                                              void *owner, pt_arena *arena, pt_error *err) {
    pt_texture_tile *table =
        gap ? pt_arena_alloc(arena, PT_TILE_COUNT + 1, sizeof *table, err) : NULL;
    for (size_t i = 0; table && i <= PT_TILE_COUNT; i++)
        table[i] = (pt_texture_tile){.handle = gap, .texel_u = 1, .texel_v = 1};
    for (uint32_t i = 0; table && i < pt_texture_image_count(texture); i++) {
        pt_texture_source image =
            image_of_map(texture->map, texture->which_map, texture->map->image + i);
        if (!image.picture->texels)
            continue;
        pt_texture_tile *entry = &table[image.picture->tile - PT_FIRST_UDIM];
        image.map = NULL; /* So that it stands for itself alone. */
        *entry = (pt_texture_tile){.handle = open_image(owner, &image, err),
                                   .texel_u = 1 / (float)image.data.width,
                                   .texel_v = 1 / (float)image.data.height};
        if (!entry->handle)
            return NULL;
    }
    return table;
}

static_assert(PT_LAST_UDIM - PT_FIRST_UDIM < PT_TILE_COUNT, "a table has room for every tile");

/* ---- On the device ---- */

typedef struct {
    pt_resource resource;
    pt_texture_handle handle;
} resident_texture;

static bool make_texture(void *resource, const void *params, pt_error *err) {
    resident_texture *made = resource;
    pt_texture_source source = *(const pt_texture_source *)params;
    pt_arena scratch = {0};
    if (pt_texture_convert(&source, &scratch, err)) {
        pt_cache_count_work(made->resource.cache, PT_WORK_TEXTURE_UPLOADS, 1);
        made->handle = pt_upload_texture(&made->resource.device, &source.data, err);
    }
    pt_arena_free(&scratch);
    return made->handle != 0;
}

static pt_texture_handle obtain_tile(void *user, const pt_texture_source *image, pt_error *err) {
    return pt_texture_obtain(user, image, err);
}

static bool make_tiles(void *resource, const void *params, pt_error *err) {
    resident_texture *made = resource;
    const pt_texture_source *texture = params;
    pt_texture_data gap = gap_of(texture->which_map);
    pt_arena scratch = {0};
    const pt_texture_tile *table =
        make_tile_table(texture, pt_upload_texture(&made->resource.device, &gap, err), obtain_tile,
                        &made->resource, &scratch, err);
    if (table)
        made->handle = (uintptr_t)PT_UPLOAD(&made->resource, table, PT_TILE_COUNT + 1);
    pt_arena_free(&scratch);
    return made->handle != 0;
}

pt_texture_handle pt_texture_obtain(pt_resource *user, const pt_texture_source *texture,
                                    pt_error *err) {
    pt_digester digester;
    pt_digester_begin(&digester, "texture");
    pt_digester_add_texture(&digester, texture);
    /* A table retains its tiles, so the cache keeps those and not the table. */
    pt_resource_maker maker = {.size = sizeof(resident_texture),
                               .make = has_tiles(texture) ? make_tiles : make_texture,
                               .params = texture,
                               .transient = has_tiles(texture)};
    const resident_texture *resident = pt_resource_obtain(user, &digester, maker, err);
    return resident ? resident->handle : 0;
}

/* ---- On the host ---- */

static pt_texture_handle open_texels(pt_arena *arena, const pt_texture_data *data, pt_error *err) {
    pt_host_texture *host = pt_arena_alloc(arena, 1, sizeof *host, err);
    return host ? pt_host_texture_open(host, data) : 0;
}

static pt_texture_handle open_converted(void *arena, const pt_texture_source *image,
                                        pt_error *err) {
    pt_texture_source converted = *image;
    return pt_texture_convert(&converted, arena, err) ? open_texels(arena, &converted.data, err)
                                                      : 0;
}

pt_texture_handle pt_texture_open_on_host(const pt_texture_source *texture, pt_arena *arena,
                                          pt_error *err) {
    if (!has_tiles(texture))
        return open_converted(arena, texture, err);
    pt_texture_data gap = gap_of(texture->which_map);
    return (uintptr_t)make_tile_table(texture, open_texels(arena, &gap, err), open_converted, arena,
                                      arena, err);
}

pt_texture_handle pt_host_texture_open(pt_host_texture *host, const pt_texture_data *data) {
    host->texture = pt_cpu_texture_of(data, data->texels);
    return (uintptr_t)&host->texture;
}
