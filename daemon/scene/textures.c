#include "daemon/scene/textures.h"

#include "base/color.h"

pt_texture_source pt_texture_from(const pt_model *model, size_t number, bool srgb,
                                  pt_texture_sampling sampling) {
    const pt_picture *picture = &model->pictures[number];
    bool is_row = picture->kind == PT_COLOR_TABLE && picture->height == 1;
    return (pt_texture_source){model,
                               picture,
                               {picture->texels,
                                picture->kind == PT_PICTURE ? PT_TEXTURE_2D
                                : is_row                    ? PT_TEXTURE_1D
                                                            : PT_TEXTURE_3D,
                                picture->width, picture->height,
                                picture->kind == PT_PICTURE || is_row ? 1 : picture->depth,
                                picture->kind == PT_GRID ? PT_TEXELS_SCALARS
                                : picture->floats        ? PT_TEXELS_FLOATS
                                : srgb                   ? PT_TEXELS_SRGB
                                                         : PT_TEXELS_BYTES,
                                sampling}};
}

void pt_recipe_add_texture(pt_recipe *recipe, const pt_texture_source *texture) {
    const uint32_t which[] = {(uint32_t)(texture->picture - texture->model->pictures),
                              texture->data.format};
    pt_recipe_add_text(recipe, texture->model->hash);
    PT_RECIPE_ADD(recipe, which);
    PT_RECIPE_ADD(recipe, texture->data.sampling);
}

static bool make_texture(pt_kit *kit, void *handle, const void *data, pt_error *err) {
    return (*(pt_texture_handle *)handle = pt_upload_texture(&kit->resident, data, err)) != 0;
}

pt_texture_handle pt_kit_texture(pt_kit *kit, const pt_texture_source *texture, pt_error *err) {
    pt_recipe recipe;
    pt_recipe_begin(&recipe, "texture");
    pt_recipe_add_texture(&recipe, texture);
    const pt_texture_handle *handle =
        pt_kit_piece(kit, &recipe, sizeof *handle, make_texture, &texture->data, err);
    return handle ? *handle : 0;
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
