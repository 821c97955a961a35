/* From the film's sums to a picture: mean, exposure, tone map, sRGB, look. */
#pragma once

#include "gpu/kernel/film/tonemap.h"
#include "gpu/kernel/film/variance.h"
#include "gpu/kernel/util/texture.h"

/* The index in the whole picture of the developed picture's pixel. */
PT_KERNEL_FN uint32_t pt_region_pixel(const pt_chore *chore, size_t item) {
    const pt_rectangle *region = &chore->how.region;
    uint32_t row = (uint32_t)item / region->width, column = (uint32_t)item - row * region->width;
    return (region->top + row) * chore->job.settings.width + region->left + column;
}

PT_KERNEL_FN void pt_write_pixel(const pt_chore *chore, size_t item, pt_vec3 value, float alpha) {
    const float values[4] = {value.x, value.y, value.z, alpha};
    PT_UNROLL
    for (uint32_t i = 0; i < 4; i++) {
        size_t index = item * chore->how.channels + i;
        if (i < chore->how.channels && chore->how.as_bytes)
            ((uint8_t *)chore->output)[index] =
                (uint8_t)pt_fma(pt_clamp(values[i], 0.0f, 1.0f), 255.0f, 0.5f);
        else if (i < chore->how.channels)
            ((float *)chore->output)[index] = values[i];
    }
}

/* As bytes, red is the most significant of the lower three. */
PT_KERNEL_FN void pt_write_integer(const pt_chore *chore, size_t item, uint32_t value) {
    if (chore->how.as_bytes)
        pt_write_pixel(chore, item,
                       pt_scale(pt_v3((float)(value >> 16 & 0xffu), (float)(value >> 8 & 0xffu),
                                      (float)(value & 0xffu)),
                                1.0f / 255.0f),
                       1.0f);
    else
        ((uint32_t *)chore->output)[item] = value;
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
    return look->is_3d ? pt_xyz(pt_lookup_3d(look->table, p))
                       : pt_v3(pt_lookup_1d(look->table, p.x).x, pt_lookup_1d(look->table, p.y).y,
                               pt_lookup_1d(look->table, p.z).z);
}

PT_KERNEL_FN pt_vec3 pt_for_display(const pt_resolve_params *how, pt_vec3 color) {
    color = pt_scale(color, how->gain);
    color = how->tonemap == PT_TONEMAP_NEUTRAL ? pt_tonemap_neutral(color)
            : how->tonemap == PT_TONEMAP_AGX   ? pt_tonemap_agx(color)
            : how->tonemap == PT_TONEMAP_ACES  ? pt_tonemap_aces(color)
                                               : color;
    color = pt_to_srgb(color);
    return how->look.table ? pt_apply_look(&how->look, color) : color;
}

PT_KERNEL_FN float pt_lit_share(float caught, float unshadowed) {
    /* A card's quick division does not give exactly 1. */
    return unshadowed > 0.0f && caught != unshadowed ? caught / unshadowed : 1.0f;
}

/* Colour, already multiplied by alpha; and alpha, if the film has it. */
PT_KERNEL_FN pt_vec4 pt_composite(const pt_kernel_film *film, uint32_t slot, uint32_t samples) {
    pt_vec3 color = pt_film_mean(film, PT_LAYER_COLOR, slot, samples);
    float shade = 0.0f, alpha = 1.0f;
    if (pt_has_layer(film, PT_LAYER_CAUGHT)) {
        pt_vec3 caught = pt_film_mean(film, PT_LAYER_CAUGHT, slot, samples),
                whole = pt_film_mean(film, PT_LAYER_UNSHADOWED, slot, samples);
        pt_vec3 lit = pt_v3(pt_lit_share(caught.x, whole.x), pt_lit_share(caught.y, whole.y),
                            pt_lit_share(caught.z, whole.z));
        color = pt_add(color, pt_mul(lit, pt_film_mean(film, PT_LAYER_BACKDROP, slot, samples)));
        shade = pt_max(1.0f - pt_lit_share(pt_mean(caught), pt_mean(whole)), 0.0f);
    }
    if (pt_has_layer(film, PT_LAYER_COVERAGE)) {
        pt_vec3 coverage = pt_film_mean(film, PT_LAYER_COVERAGE, slot, samples);
        alpha = pt_min(pt_fma(coverage.y, shade, coverage.x), 1.0f);
    }
    return pt_v4(color.x, color.y, color.z, alpha);
}

PT_KERNEL_FN uint32_t pt_samples_in(const pt_chore *chore, uint32_t slot) {
    return chore->closed_at && chore->closed_at[slot] ? chore->closed_at[slot] : chore->how.samples;
}

PT_KERNEL_FN void pt_write_color(const pt_chore *chore, size_t item, pt_vec4 color) {
    const pt_resolve_params *how = &chore->how;
    pt_vec3 value = pt_xyz(color);
    /* A PNG's alpha has not multiplied its colour. */
    if (how->as_bytes)
        value = pt_for_display(
            how, how->channels == 4 && color.w > 0.0f ? pt_scale(value, 1.0f / color.w) : value);
    pt_write_pixel(chore, item, value, color.w);
}

PT_KERNEL_FN void pt_chore_develop(const pt_chore *chore, size_t item) {
    const pt_resolve_params *how = &chore->how;
    const pt_kernel_film *film = &chore->film;
    uint32_t slot = pt_area_slot(chore, pt_region_pixel(chore, item));
    uint32_t samples = pt_samples_in(chore, slot);
    pt_vec3 value;
    if (how->pass == PT_PASS_COLOR) {
        pt_vec4 color = pt_composite(film, slot, samples),
                clean = chore->filtered ? chore->filtered[slot] : color;
        pt_write_color(chore, item, pt_v4(clean.x, clean.y, clean.z, color.w));
        return;
    }
    if (how->pass == PT_PASS_ALPHA) {
        value = pt_splat(pt_composite(film, slot, samples).w);
    } else if (how->pass == PT_PASS_ALBEDO) {
        value = pt_film_mean(film, PT_LAYER_ALBEDO, slot, samples);
        value = how->as_bytes ? pt_to_srgb(value) : value;
    } else if (how->pass == PT_PASS_NORMAL) {
        value = pt_film_mean(film, PT_LAYER_NORMAL, slot, samples);
        value = how->as_bytes ? pt_scale(value, 0.5f) : pt_sub(value, pt_splat(1.0f));
    } else if (how->pass == PT_PASS_VARIANCE) {
        value = pt_v3((float)pt_variance(film, slot, 0, samples),
                      (float)pt_variance(film, slot, 1, samples),
                      (float)pt_variance(film, slot, 2, samples));
        if (how->as_bytes)
            value = pt_to_srgb(
                pt_scale(pt_v3(sqrtf(value.x), sqrtf(value.y), sqrtf(value.z)), how->gain));
    } else if (how->as_bytes) {
        value = pt_splat((float)samples / (float)how->samples);
    } else {
        pt_write_integer(chore, item, samples);
        return;
    }
    pt_write_pixel(chore, item, value, 1.0f);
}
