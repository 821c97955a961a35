/* The film sums integers, so the order of the terms cannot change the result.
 *
 * A sum is high * 16 + low * 2^-44. A term below 16 touches only `low` and adds less than 2^48 to
 * it, so no addition needs a carry; the device calls pt_film_carry before a pixel has taken
 * PT_FILM_TERMS terms. Terms are capped at 2^44 and sums at 2^66, so nothing ever wraps. */
#pragma once

#include "gpu/kernel/utility/params.h"

#define PT_FILM_TERMS 65535u
#define PT_FILM_LOW_BITS 48
#define PT_FILM_LOW_MASK ((UINT64_C(1) << PT_FILM_LOW_BITS) - 1)
#define PT_FILM_HIGH_LIMIT (UINT64_C(1) << 62)

/* Returns the low part of a term that is not negative. Sets *high only if the term has such a part.
 */
PT_KERNEL_FN uint64_t pt_film_split_term(float value, uint64_t *high) {
    if (value >= 16.0f) {
        float sixteenths = pt_min(value, 0x1p44f) * 0.0625f;
        float whole = floorf(sixteenths);
        *high = (uint64_t)(int64_t)whole;
        value = (sixteenths - whole) * 16.0f;
    }
    return (uint64_t)(int64_t)pt_fma(value, 0x1p44f, 0.5f);
}

PT_KERNEL_FN void pt_film_add_channel(const pt_kernel_film *film, size_t index, float value) {
    if (!(value > 0.0f)) /* Also drops NaN. */
        return;
    uint64_t high = 0, low = pt_film_split_term(value, &high);
    if (value >= 16.0f)
        PT_FILM_ADD(&film->high[index], high);
    PT_FILM_ADD(&film->low[index], low);
}

PT_KERNEL_FN void pt_film_add(const pt_kernel_film *film, size_t slot, pt_vec3 radiance) {
    pt_film_add_channel(film, slot * 3, radiance.x);
    pt_film_add_channel(film, slot * 3 + 1, radiance.y);
    pt_film_add_channel(film, slot * 3 + 2, radiance.z);
}

/* Any number of splats may land on one slot, from any thread. So the splat that takes `low` past a
 * multiple of 2^48 makes that carry itself, and all of a launch's splats count as one term. */
PT_KERNEL_FN void pt_film_splat_channel(const pt_kernel_film *film, size_t index, float value) {
    if (!(value > 0.0f))
        return;
    uint64_t high = 0, low = pt_film_split_term(value, &high);
    if ((PT_ATOMIC_ADD_64(&film->low[index], low) & PT_FILM_LOW_MASK) + low > PT_FILM_LOW_MASK) {
        PT_ATOMIC_ADD_64(&film->low[index], ~PT_FILM_LOW_MASK);
        high++;
    }
    if (high)
        PT_ATOMIC_ADD_64(&film->high[index], high);
}

PT_KERNEL_FN void pt_film_splat(const pt_kernel_film *film, size_t slot, pt_vec3 radiance) {
    pt_film_splat_channel(film, slot * 3, radiance.x);
    pt_film_splat_channel(film, slot * 3 + 1, radiance.y);
    pt_film_splat_channel(film, slot * 3 + 2, radiance.z);
}

PT_KERNEL_FN bool pt_film_has_layer(const pt_kernel_film *film, uint32_t layer) {
    return film->layers >> layer & 1u;
}

/* The position of a layer's slot among all the film's slots. Layers that the film lacks take no
 * room. */
PT_KERNEL_FN size_t pt_film_layer_slot(const pt_kernel_film *film, uint32_t layer, uint32_t slot) {
    return (size_t)pt_count_bits(film->layers & ((1u << layer) - 1u)) * film->slots + slot;
}

/* The same in the layer of one of the film's light groups. */
PT_KERNEL_FN size_t pt_film_group_slot(const pt_kernel_film *film, uint32_t group, uint32_t slot) {
    return (size_t)(pt_count_bits(film->layers) + group) * film->slots + slot;
}

PT_KERNEL_FN uint32_t pt_film_layer_count(const pt_kernel_film *film) {
    return pt_count_bits(film->layers) + film->group_count;
}

/* The index in the whole picture of active pixel number `index`. `pixels` is as in pt_job. */
PT_KERNEL_FN uint32_t pt_active_pixel(const uint32_t *pixels, uint32_t index) {
    return pixels ? PT_FETCH_WORD(&pixels[index]) : index;
}

/* The slot of a pixel, which is given as an index in the whole picture. */
PT_KERNEL_FN uint32_t pt_film_area_slot(const pt_film_area *area, uint32_t pixel) {
    uint32_t row = pixel / area->picture_width, column = pixel - row * area->picture_width;
    return (row - area->top) * area->width + (column - area->left);
}

/* The inverse of pt_film_area_slot. */
PT_KERNEL_FN uint32_t pt_film_area_pixel(const pt_film_area *area, uint32_t slot) {
    uint32_t row = slot / area->width, column = slot - row * area->width;
    return (area->top + row) * area->picture_width + area->left + column;
}

PT_KERNEL_FN uint64_t pt_film_carried_high(const pt_kernel_film *film, size_t index) {
    uint64_t high = film->high[index] + (film->low[index] >> PT_FILM_LOW_BITS);
    return high < PT_FILM_HIGH_LIMIT ? high : PT_FILM_HIGH_LIMIT;
}

PT_KERNEL_FN void pt_film_carry(const pt_kernel_film *film, size_t index) {
    film->high[index] = pt_film_carried_high(film, index);
    film->low[index] &= PT_FILM_LOW_MASK;
}

/* Carries all the sums of one slot, in every layer. */
PT_KERNEL_FN void pt_film_carry_kernel(const pt_film_carry_params *params, size_t item) {
    const pt_kernel_film *film = &params->film;
    for (uint32_t layer = 0; layer < pt_film_layer_count(film); layer++)
        for (size_t channel = 0; channel < 3; channel++)
            pt_film_carry(film, 3 * ((size_t)layer * film->slots + item) + channel);
}

/* The value of a sum, which does not depend on when the carries were made. */
PT_KERNEL_FN double pt_film_sum(const pt_kernel_film *film, size_t index) {
    return (double)pt_film_carried_high(film, index) * 16.0 +
           (double)(film->low[index] & PT_FILM_LOW_MASK) * 0x1p-44;
}

/* A term goes either to the colour's layer or to its light group's, so that groups cost no further
 * additions. The colour is the sum of them all, in integers, and so has the same bits either way.
 */
PT_KERNEL_FN double pt_film_color_sum(const pt_kernel_film *film, uint32_t slot, uint32_t channel) {
    size_t index = 3 * (size_t)slot + channel;
    uint64_t low = film->low[index], high = film->high[index];
    const pt_kernel_film total = {.low = &low, .high = &high};
    for (uint32_t group = 0; group < film->group_count; group++) {
        index = 3 * pt_film_group_slot(film, group, slot) + channel;
        pt_film_carry(&total, 0);
        low += film->low[index] & PT_FILM_LOW_MASK;
        high += pt_film_carried_high(film, index);
    }
    return pt_film_sum(&total, 0);
}

/* `position` counts among all the film's slots. */
PT_KERNEL_FN pt_vec3 pt_film_mean_at(const pt_kernel_film *film, size_t position,
                                     uint32_t samples) {
    return pt_v3((float)(pt_film_sum(film, 3 * position) / samples),
                 (float)(pt_film_sum(film, 3 * position + 1) / samples),
                 (float)(pt_film_sum(film, 3 * position + 2) / samples));
}

PT_KERNEL_FN pt_vec3 pt_film_mean(const pt_kernel_film *film, uint32_t layer, uint32_t slot,
                                  uint32_t samples) {
    if (layer != PT_LAYER_COLOR)
        return pt_film_mean_at(film, pt_film_layer_slot(film, layer, slot), samples);
    return pt_v3((float)(pt_film_color_sum(film, slot, 0) / samples),
                 (float)(pt_film_color_sum(film, slot, 1) / samples),
                 (float)(pt_film_color_sum(film, slot, 2) / samples));
}
