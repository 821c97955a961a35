/* Tone maps, from scene-linear to display-linear Rec. 709. Any input gives a result in [0, 1]. */
#pragma once

#include "gpu/kernel/util/vector.h"

/* Clamps each channel to [0, highest]. A NaN becomes 0. */
PT_KERNEL_FN pt_vec3 pt_clamp_color(pt_vec3 color, float highest) {
    return pt_min3(pt_max3(color, pt_splat(0.0f)), pt_splat(highest));
}

/* Every curve here is flat long before this ceiling, and its square still fits a float. */
PT_KERNEL_FN pt_vec3 pt_tonemap_input(pt_vec3 color) {
    return pt_clamp_color(color, 1e18f);
}

PT_KERNEL_FN float pt_darkest(pt_vec3 color) {
    return pt_min(color.x, pt_min(color.y, color.z));
}

/* Multiplies by the matrix that has these rows. */
PT_KERNEL_FN pt_vec3 pt_mix_channels(pt_vec3 color, pt_vec3 red, pt_vec3 green, pt_vec3 blue) {
    return pt_v3(pt_dot(color, red), pt_dot(color, green), pt_dot(color, blue));
}

/* Khronos PBR Neutral, from the equations in its specification. */
PT_KERNEL_FN pt_vec3 pt_tonemap_neutral(pt_vec3 color) {
    const float fresnel = 0.04f, knee = 0.8f - fresnel, desaturation = 0.15f;
    color = pt_tonemap_input(color);
    float darkest = pt_darkest(color);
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

/* A sigmoid of power 1.5 and slope 2.4, from stops to values with a gamma of 2.4. The curve keeps
 * middle grey, and its toe and shoulder reach black 10 stops under grey and white 6.5 stops over.
 */
PT_KERNEL_FN float pt_agx_curve(float linear) {
    const float grey = 0.18f, encoded_grey = 0.48943709f;
    float stops = log2f(pt_max(linear, 1e-9f) / grey);
    float rise = pt_clamp(stops, -10.0f, 6.5f) * (2.4f / 16.5f);
    float share = fabsf(rise) / (rise < 0.0f ? 0.56567561f : 0.71519829f);
    float encoded = encoded_grey + rise * powf(1.0f + share * sqrtf(share), -1.0f / 1.5f);
    return powf(pt_max(encoded, 0.0f), 2.4f);
}

/* An approximation of Blender's AgX, which is a table. The first matrix is Rec. 709 to Rec. 2020
 * and then Blender's inset; the second is a least-squares fit to Blender's output. */
PT_KERNEL_FN pt_vec3 pt_tonemap_agx(pt_vec3 color) {
    const float hue_shift = 0.4f;
    color =
        pt_mix_channels(pt_tonemap_input(color), pt_v3(0.54481f, 0.37379f, 0.08140f),
                        pt_v3(0.14042f, 0.75413f, 0.10545f), pt_v3(0.08881f, 0.17887f, 0.73232f));
    pt_vec3 curved = pt_v3(pt_agx_curve(color.x), pt_agx_curve(color.y), pt_agx_curve(color.z));
    /* Hue is where the middle channel lies between the other two. */
    float stretch = (pt_largest(curved) - pt_darkest(curved)) /
                    pt_max(pt_largest(color) - pt_darkest(color), 1e-20f);
    pt_vec3 same_hue =
        pt_along(pt_splat(pt_darkest(curved)), pt_sub(color, pt_splat(pt_darkest(color))), stretch);
    color = pt_mix_channels(
        pt_lerp3(same_hue, curved, hue_shift), pt_v3(1.98271f, -0.86925f, -0.11346f),
        pt_v3(-0.29552f, 1.32377f, -0.02825f), pt_v3(-0.16572f, -0.24492f, 1.41064f));
    return pt_clamp_color(color, 1.0f);
}

PT_KERNEL_FN float pt_aces_curve(float x) {
    return pt_fma(x, x + 0.0245786f, -0.000090537f) /
           pt_fma(x, pt_fma(x, 0.983729f, 0.432951f), 0.238081f);
}

/* Stephen Hill's fit to the ACES 1 rendering transform followed by its output transform for sRGB.
 * The matrices lead to the AP1 primaries and back, each with its transform's desaturation. */
PT_KERNEL_FN pt_vec3 pt_tonemap_aces(pt_vec3 color) {
    color =
        pt_mix_channels(pt_tonemap_input(color), pt_v3(0.59719f, 0.35458f, 0.04823f),
                        pt_v3(0.07600f, 0.90834f, 0.01566f), pt_v3(0.02840f, 0.13383f, 0.83777f));
    pt_vec3 curved = pt_v3(pt_aces_curve(color.x), pt_aces_curve(color.y), pt_aces_curve(color.z));
    color = pt_mix_channels(curved, pt_v3(1.60475f, -0.53108f, -0.07367f),
                            pt_v3(-0.10208f, 1.10813f, -0.00605f),
                            pt_v3(-0.00327f, -0.07276f, 1.07602f));
    return pt_clamp_color(color, 1.0f);
}
