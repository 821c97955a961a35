/* From the film's sums to a picture: mean, exposure, tone map, sRGB. */
#pragma once

#include "gpu/kernel/film.h"

/* Khronos PBR Neutral, from the equations in its specification. */
PT_KERNEL_FN pt_vec3 pt_tonemap_neutral(pt_vec3 color) {
    const float fresnel = 0.04f, knee = 0.8f - fresnel, desaturation = 0.15f;
    float darkest = pt_min(color.x, pt_min(color.y, color.z));
    float toe =
        darkest <= 2.0f * fresnel ? darkest - pt_square(darkest) / (4.0f * fresnel) : fresnel;
    color = pt_sub(color, pt_splat(toe));
    float peak = pt_largest(color);
    if (peak <= knee)
        return color;
    float mapped_peak = 1.0f - pt_square(1.0f - knee) / (peak + 1.0f - 2.0f * knee);
    float saturation = 1.0f / (desaturation * (peak - mapped_peak) + 1.0f);
    return pt_lerp3(pt_splat(mapped_peak), pt_scale(color, mapped_peak / peak), saturation);
}

PT_KERNEL_FN uint8_t pt_srgb_byte(float linear) {
    linear = pt_clamp(linear, 0.0f, 1.0f);
    float encoded =
        linear <= 0.0031308f ? 12.92f * linear : 1.055f * powf(linear, 1.0f / 2.4f) - 0.055f;
    return (uint8_t)pt_fma(encoded, 255.0f, 0.5f);
}

PT_KERNEL_FN void pt_develop_pixel(const pt_kernel_film *film, const pt_development *how,
                                   size_t pixel, void *picture) {
    size_t index = pixel * 3;
    pt_vec3 color =
        pt_v3(pt_film_mean(film, index, how->samples), pt_film_mean(film, index + 1, how->samples),
              pt_film_mean(film, index + 2, how->samples));
    if (!how->as_bytes) {
        ((pt_vec3 *)picture)[pixel] = color;
        return;
    }
    color = pt_scale(color, how->gain);
    if (how->tonemap == PT_TONEMAP_NEUTRAL)
        color = pt_tonemap_neutral(color);
    uint8_t *bytes = (uint8_t *)picture + index;
    bytes[0] = pt_srgb_byte(color.x);
    bytes[1] = pt_srgb_byte(color.y);
    bytes[2] = pt_srgb_byte(color.z);
}
