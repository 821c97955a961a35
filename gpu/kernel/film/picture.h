/* Writing the pixels of a picture, as 32-bit values, or in 8 or 16 bits for display. The display
 * transform of a colour is exposure, tone map, sRGB encoding and look, in that order. */
#pragma once

#include "gpu/kernel/film/tonemap.h"
#include "gpu/kernel/film/types.h"
#include "gpu/kernel/util/texture.h"

/* The index in the whole picture of a region's pixel number `item`. */
PT_KERNEL_FN uint32_t pt_region_pixel(const pt_rectangle *region, uint32_t picture_width,
                                      size_t item) {
    uint32_t row = (uint32_t)item / region->width, column = (uint32_t)item - row * region->width;
    return (region->top + row) * picture_width + region->left + column;
}

PT_KERNEL_FN void pt_write_pixel(const pt_resolve_target *target, size_t item, pt_vec3 value,
                                 float alpha) {
    const float values[4] = {value.x, value.y, value.z, alpha};
    PT_UNROLL
    for (uint32_t i = 0; i < 4; i++) {
        size_t index = item * target->how.channels + i;
        if (i < target->how.channels && target->how.has_16_bits)
            ((uint16_t *)target->output)[index] =
                (uint16_t)pt_fma(pt_clamp(values[i], 0.0f, 1.0f), 65535.0f, 0.5f);
        else if (i < target->how.channels && target->how.as_bytes)
            ((uint8_t *)target->output)[index] =
                (uint8_t)pt_fma(pt_clamp(values[i], 0.0f, 1.0f), 255.0f, 0.5f);
        else if (i < target->how.channels)
            ((float *)target->output)[index] = values[i];
    }
}

/* Writes an id or a count. As bytes, a pixel holds the low 24 bits, with the highest byte in red.
 */
PT_KERNEL_FN void pt_write_integer(const pt_resolve_target *target, size_t item, uint32_t value) {
    if (target->how.as_bytes)
        pt_write_pixel(target, item,
                       pt_scale(pt_v3((float)(value >> 16 & 0xffu), (float)(value >> 8 & 0xffu),
                                      (float)(value & 0xffu)),
                                1.0f / 255.0f),
                       1.0f);
    else
        ((uint32_t *)target->output)[item] = value;
}

PT_KERNEL_FN float pt_encode_srgb(float linear) {
    linear = pt_clamp(linear, 0.0f, 1.0f);
    return linear <= 0.0031308f ? 12.92f * linear : 1.055f * powf(linear, 1.0f / 2.4f) - 0.055f;
}

PT_KERNEL_FN pt_vec3 pt_to_srgb(pt_vec3 linear) {
    return pt_v3(pt_encode_srgb(linear.x), pt_encode_srgb(linear.y), pt_encode_srgb(linear.z));
}

PT_KERNEL_FN pt_vec3 pt_apply_look(const pt_look *look, pt_vec3 color) {
    pt_vec3 p = pt_add(pt_mul(color, look->scale), look->start);
    return look->is_3d ? pt_xyz(pt_texture_lookup_3d(look->table, p))
                       : pt_v3(pt_texture_lookup_1d(look->table, p.x).x,
                               pt_texture_lookup_1d(look->table, p.y).y,
                               pt_texture_lookup_1d(look->table, p.z).z);
}

PT_KERNEL_FN pt_vec3 pt_display_transform(const pt_resolve_params *how, pt_vec3 color) {
    color = pt_scale(color, how->gain);
    color = how->tonemap == PT_TONEMAP_NEUTRAL ? pt_tonemap_neutral(color)
            : how->tonemap == PT_TONEMAP_AGX   ? pt_tonemap_agx(color)
            : how->tonemap == PT_TONEMAP_ACES  ? pt_tonemap_aces(color)
                                               : color;
    color = pt_to_srgb(color);
    return how->look.table ? pt_apply_look(&how->look, color) : color;
}

/* From the renderer's Rec. 709 to the picture's primaries. For ACEScg, the white point is adapted
 * from D65 by Bradford's transform, as in the ACES configurations of OpenColorIO. */
PT_KERNEL_FN pt_vec3 pt_to_color_space(const pt_resolve_params *how, pt_vec3 color) {
    return how->is_acescg
               ? pt_mix_channels(color, pt_v3(0.6130974024f, 0.3395231462f, 0.0473794514f),
                                 pt_v3(0.0701937225f, 0.9163538791f, 0.0134523985f),
                                 pt_v3(0.0206155929f, 0.1095697729f, 0.8698146342f))
               : color;
}

/* Writes a linear colour that is premultiplied by its alpha. */
PT_KERNEL_FN void pt_write_color(const pt_resolve_target *target, size_t item, pt_vec4 color) {
    const pt_resolve_params *how = &target->how;
    pt_vec3 value = pt_xyz(color);
    /* A PNG's colour is not premultiplied. */
    if (how->as_bytes)
        value = pt_display_transform(
            how, how->channels == 4 && color.w > 0.0f ? pt_scale(value, 1.0f / color.w) : value);
    else
        value = pt_to_color_space(how, value);
    pt_write_pixel(target, item, value, color.w);
}
