#include "daemon/scene/sync/textures.h"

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

pt_texture_source pt_texture_of_map(const pt_scene_material *material, int map) {
#define HOLDS_SRGB(constant, name, srgb) srgb,
    static const bool holds_srgb[] = {PT_MAPS(HOLDS_SRGB)};
    const pt_material_map *given = &material->maps[map];
    pt_texture_source source =
        pt_texture_from(given->file, given->image, holds_srgb[map], given->sampling);
    source.divides_by_alpha = holds_srgb[map] && source.picture->premultiplied;
    return source;
}

void pt_digester_add_texture(pt_digester *digester, const pt_texture_source *texture) {
    const uint32_t which[] = {(uint32_t)(texture->picture - texture->model->images),
                              texture->data.format, texture->divides_by_alpha};
    pt_digester_add_text(digester, texture->model->hash);
    PT_DIGESTER_ADD(digester, which);
    PT_DIGESTER_ADD(digester, texture->data.sampling);
}

typedef struct {
    pt_resource resource;
    pt_texture_handle handle;
} resident_texture;

/* Where alpha is 0, a colour is light that is added without covering anything, and stays. */
static pt_vec4 *divided_by_alpha(const pt_texture_data *data, pt_error *err) {
    size_t count = (size_t)data->width * data->height;
    pt_vec4 *straight = pt_alloc(count, sizeof *straight, err);
    for (size_t i = 0; straight && i < count; i++) {
        pt_vec4 t = ((const pt_vec4 *)data->texels)[i];
        float alpha = t.w > 0 ? t.w : 1;
        straight[i] = pt_v4(fminf(t.x / alpha, FLT_MAX), fminf(t.y / alpha, FLT_MAX),
                            fminf(t.z / alpha, FLT_MAX), t.w);
    }
    return straight;
}

static bool make_texture(void *resource, const void *params, pt_error *err) {
    resident_texture *made = resource;
    const pt_texture_source *source = params;
    pt_texture_data data = source->data;
    pt_vec4 *straight = NULL;
    if (source->divides_by_alpha) {
        data.texels = straight = divided_by_alpha(&source->data, err);
        if (!straight)
            return false;
    }
    pt_cache_count_work(made->resource.cache, PT_WORK_TEXTURE_UPLOADS, 1);
    made->handle = pt_upload_texture(&made->resource.device, &data, err);
    free(straight);
    return made->handle != 0;
}

pt_texture_handle pt_texture_obtain(pt_resource *user, const pt_texture_source *texture,
                                    pt_error *err) {
    pt_digester digester;
    pt_digester_begin(&digester, "texture");
    pt_digester_add_texture(&digester, texture);
    const resident_texture *resident = pt_resource_obtain(
        user, &digester,
        (pt_resource_maker){.size = sizeof *resident, .make = make_texture, .params = texture},
        err);
    return resident ? resident->handle : 0;
}

pt_texture_handle pt_host_texture_open(pt_host_texture *host, const pt_texture_data *data) {
    host->texture = pt_cpu_texture_of(data, data->texels);
    return (uintptr_t)&host->texture;
}
