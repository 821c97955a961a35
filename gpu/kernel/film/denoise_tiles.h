/* The kernels around Open Image Denoise when it runs on the device, one tile at a time. */
#pragma once

#include "gpu/kernel/film/denoise_types.h"

/* Writes the mean luminance of a bin. */
PT_KERNEL_FN void pt_denoise_exposure_kernel(const pt_denoise_exposure_params *params,
                                             size_t item) {
    const pt_guide_image *image = &params->image;
    const uint32_t side = PT_EXPOSURE_BIN_SIDE, columns = (image->width + side - 1) / side;
    uint32_t left = (uint32_t)item % columns * side,
             top = (params->first_row + (uint32_t)item / columns) * side;
    float sum = 0.0f, count = 0.0f;
    for (uint32_t y = top; y < top + side && y < image->height; y++) {
        for (uint32_t x = left; x < left + side && x < image->width; x++) {
            pt_vec4 color = PT_FETCH(&image->guides[y * image->width + x].color);
            sum += pt_dot(pt_xyz(color), pt_v3(0.2126f, 0.7152f, 0.0722f));
            count += 1.0f;
        }
    }
    params->luminances[item] = sum / count;
}

/* Copies a denoised pixel from a tile's interior to its slot. */
PT_KERNEL_FN void pt_denoise_store_tile_kernel(const pt_denoise_store_tile_params *params,
                                               size_t item) {
    const pt_rectangle *tile = &params->tile, *interior = &params->interior;
    uint32_t x = interior->left + (uint32_t)item % interior->width,
             y = interior->top + (uint32_t)item / interior->width;
    pt_vec3 color = params->input[(y - tile->top) * tile->width + (x - tile->left)];
    params->output[y * params->area_width + x] = pt_v4(color.x, color.y, color.z, 0.0f);
}
