/* The film sums integers, so the order of the terms cannot change the result.
 *
 * A sum is high * 16 + low * 2^-44. A term below 16 touches only `low` and adds less than 2^48 to
 * it, so no addition needs a carry; the device calls pt_film_carry before a pixel has taken
 * PT_FILM_TERMS terms. Terms are capped at 2^44 and sums at 2^66, so nothing ever wraps. */
#pragma once

#include "gpu/kernel/job.h"

#define PT_FILM_TERMS 65535u
#define PT_FILM_LOW_BITS 48
#define PT_FILM_LOW_MASK ((UINT64_C(1) << PT_FILM_LOW_BITS) - 1)
#define PT_FILM_HIGH_LIMIT (UINT64_C(1) << 62)

PT_KERNEL_FN void pt_film_add_channel(const pt_kernel_film *film, size_t index, float value) {
    if (!(value > 0.0f)) /* Also drops NaN. */
        return;
    if (value >= 16.0f) {
        float sixteenths = pt_min(value, 0x1p44f) * 0.0625f;
        float whole = floorf(sixteenths);
        PT_FILM_ADD(&film->high[index], (uint64_t)(int64_t)whole);
        value = (sixteenths - whole) * 16.0f;
    }
    PT_FILM_ADD(&film->low[index], (uint64_t)(int64_t)pt_fma(value, 0x1p44f, 0.5f));
}

PT_KERNEL_FN void pt_film_add(const pt_kernel_film *film, size_t slot, pt_vec3 radiance) {
    pt_film_add_channel(film, slot * 3, radiance.x);
    pt_film_add_channel(film, slot * 3 + 1, radiance.y);
    pt_film_add_channel(film, slot * 3 + 2, radiance.z);
}

PT_KERNEL_FN bool pt_has_layer(const pt_kernel_film *film, uint32_t layer) {
    return film->layers >> layer & 1u;
}

/* From a slot of the first layer to the same of another. */
PT_KERNEL_FN size_t pt_in_layer(const pt_kernel_film *film, uint32_t layer, uint32_t slot) {
    return (size_t)pt_count_bits(film->layers & ((1u << layer) - 1u)) * film->slots + slot;
}

/* The index in the whole picture of one of a film's open pixels. */
PT_KERNEL_FN uint32_t pt_pixel_at(const pt_job *job, uint32_t place) {
    return job->pixels ? PT_FETCH_WORD(&job->pixels[place]) : place;
}

PT_KERNEL_FN uint64_t pt_film_carried_high(const pt_kernel_film *film, size_t index) {
    uint64_t high = film->high[index] + (film->low[index] >> PT_FILM_LOW_BITS);
    return high < PT_FILM_HIGH_LIMIT ? high : PT_FILM_HIGH_LIMIT;
}

PT_KERNEL_FN void pt_film_carry(const pt_kernel_film *film, size_t index) {
    film->high[index] = pt_film_carried_high(film, index);
    film->low[index] &= PT_FILM_LOW_MASK;
}

/* Does not depend on when the carries were made. */
PT_KERNEL_FN double pt_film_sum(const pt_kernel_film *film, size_t index) {
    return (double)pt_film_carried_high(film, index) * 16.0 +
           (double)(film->low[index] & PT_FILM_LOW_MASK) * 0x1p-44;
}

PT_KERNEL_FN pt_vec3 pt_film_mean(const pt_kernel_film *film, uint32_t layer, uint32_t slot,
                                  uint32_t samples) {
    size_t index = 3 * pt_in_layer(film, layer, slot);
    return pt_v3((float)(pt_film_sum(film, index) / samples),
                 (float)(pt_film_sum(film, index + 1) / samples),
                 (float)(pt_film_sum(film, index + 2) / samples));
}
