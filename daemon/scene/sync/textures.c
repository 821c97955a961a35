#include "daemon/scene/sync/textures.h"

#include "base/color.h"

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
                            .format = picture->kind == PT_GRID ? PT_TEXELS_SCALARS
                                      : picture->floats        ? PT_TEXELS_FLOATS
                                      : srgb                   ? PT_TEXELS_SRGB
                                                               : PT_TEXELS_BYTES,
                            .sampling = sampling};
    return (pt_texture_source){.model = model, .picture = picture, .data = data};
}

pt_texture_source pt_texture_of_map(const pt_scene_material *material, int map) {
#define HOLDS_SRGB(constant, name, srgb) srgb,
    static const bool holds_srgb[] = {PT_MAPS(HOLDS_SRGB)};
    const pt_material_map *given = &material->maps[map];
    return pt_texture_from(given->file, given->image, holds_srgb[map], given->sampling);
}

void pt_digester_add_texture(pt_digester *digester, const pt_texture_source *texture) {
    const uint32_t which[] = {(uint32_t)(texture->picture - texture->model->images),
                              texture->data.format};
    pt_digester_add_text(digester, texture->model->hash);
    PT_DIGESTER_ADD(digester, which);
    PT_DIGESTER_ADD(digester, texture->data.sampling);
}

typedef struct {
    pt_resource resource;
    pt_texture_handle handle;
} resident_texture;

static bool make_texture(void *resource, const void *data, pt_error *err) {
    resident_texture *made = resource;
    pt_cache_count_work(made->resource.cache, PT_WORK_TEXTURE_UPLOADS, 1);
    made->handle = pt_upload_texture(&made->resource.device, data, err);
    return made->handle != 0;
}

pt_texture_handle pt_texture_obtain(pt_resource *user, const pt_texture_source *texture,
                                    pt_error *err) {
    pt_digester digester;
    pt_digester_begin(&digester, "texture");
    pt_digester_add_texture(&digester, texture);
    const resident_texture *resident = pt_resource_obtain(
        user, &digester,
        (pt_resource_maker){
            .size = sizeof *resident, .make = make_texture, .params = &texture->data},
        err);
    return resident ? resident->handle : 0;
}

pt_texture_handle pt_host_texture_open(pt_host_texture *host, const pt_texture_data *data) {
    for (int i = 0; i < 256; i++)
        host->byte_values[i] =
            data->format == PT_TEXELS_SRGB ? pt_srgb_to_linear((float)i / 255) : (float)i / 255;
    host->texture =
        (pt_cpu_texture){data->texels,
                         data->format >= PT_TEXELS_FLOATS ? NULL : host->byte_values,
                         data->format == PT_TEXELS_SCALARS,
                         {(int32_t)data->width, (int32_t)data->height, (int32_t)data->depth},
                         data->sampling};
    return (uintptr_t)&host->texture;
}
