/* Random numbers, in sets of four dimensions. They depend only on the seed, the pixel, the sample's
 * index and the set, so any sample can be replayed on any thread. */
#pragma once

#include "gpu/kernel/job.h"

/* Set 0 is the camera's. Each vertex of a path then has one set for the BSDF and Russian roulette,
 * one for next-event estimation, and one for free flight. */
#define PT_SET_CAMERA 0u
#define PT_SET_SCATTER(vertex) (2u * (vertex) + 1u)
#define PT_SET_LIGHT(vertex) (2u * (vertex) + 2u)
#define PT_SET_PATH 0x8000u /* Once for each path: x is the ray time, and y the wavelength. */
#define PT_SET_MEDIUM(vertex) (PT_SET_PATH + 1u + (vertex))

/* A bijection with good avalanche (constants from Wellons's hash prospector). */
PT_KERNEL_FN uint32_t pt_hash(uint32_t x) {
    x = (x ^ x >> 16) * 0x7feb352du;
    x = (x ^ x >> 15) * 0x846ca68bu;
    return x ^ x >> 16;
}

/* In [0, 1), from the upper 24 bits. */
PT_KERNEL_FN float pt_unit_float(uint32_t bits) {
    return (float)(bits >> 8) * 0x1p-24f;
}

/* The next of a sequence of independent numbers, for tracking, which takes an unknown count. */
PT_KERNEL_FN float pt_rng_next(uint32_t *stream) {
    *stream = *stream * 747796405u + 2891336453u;
    return pt_unit_float(pt_hash(*stream));
}

/* Flips each bit by a hash of the less significant bits, which is Owen scrambling of the reversed
 * word (Laine and Karras 2011, with Vegdahl's constants). */
PT_KERNEL_FN uint32_t pt_owen_reversed(uint32_t x, uint32_t seed) {
    x ^= x * 0x3d20adeau;
    x = (x + seed) * (seed >> 16 | 1u);
    x ^= x * 0x05526c56u;
    return x ^ x * 0x53a22864u;
}

/* The Sobol point whose 16-bit index, reversed, is in the low bits of `reversed_index`. The result
 * is four reversed 16-bit values; the first 2^16 points have no more significant bits. */
PT_KERNEL_FN uint64_t pt_sobol_reversed(const pt_sobol_table *table, uint32_t reversed_index) {
    return PT_FETCH_WORD(&table->by_byte[0][reversed_index & 0xffu]) ^
           PT_FETCH_WORD(&table->by_byte[1][reversed_index >> 8 & 0xffu]);
}

PT_KERNEL_FN float pt_scrambled_float(uint32_t reversed, uint32_t seed, uint32_t multiplier) {
    seed *= multiplier;
    return pt_unit_float(pt_reverse_bits(pt_owen_reversed(reversed, seed ^ seed >> 15)));
}

/* Burley 2020, "Practical Hash-based Owen Scrambling": each set shuffles the order of the points
 * and scrambles them. Each run of 2^16 samples is scrambled afresh. */
PT_KERNEL_FN pt_vec4 pt_sobol(const pt_sobol_table *table, const uint32_t seed[2], uint32_t pixel,
                              uint32_t sample, uint32_t set) {
    uint32_t stream = (sample & 0xffff0000u) | set;
    uint32_t key = pt_hash(pt_hash(pixel ^ seed[0]) + (stream ^ seed[1]) * 0x9e3779b1u);
    uint64_t point = pt_sobol_reversed(table, pt_owen_reversed(pt_reverse_bits(sample << 16), key));
    uint32_t first = (uint32_t)point, second = (uint32_t)(point >> 32);
    /* The bits above a value's 16 need no mask: they only reach digits that scrambling randomises.
     */
    return pt_v4(pt_scrambled_float(first, key, 0x2c1b3c6du),
                 pt_scrambled_float(first >> 16, key, 0x297a2d39u),
                 pt_scrambled_float(second, key, 0x85ebca6bu),
                 pt_scrambled_float(second >> 16, key, 0xc2b2ae35u));
}

/* Philox 4x32-10 (Salmon et al. 2011), in place. The same numbers as cuRAND's. */
PT_KERNEL_FN void pt_philox(uint32_t counter[4], uint32_t key0, uint32_t key1) {
    for (int round = 0; round < 10; round++) {
        uint64_t first = (uint64_t)0xd2511f53u * counter[0];
        uint64_t second = (uint64_t)0xcd9e8d57u * counter[2];
        counter[0] = (uint32_t)(second >> 32) ^ counter[1] ^ key0;
        counter[1] = (uint32_t)second;
        counter[2] = (uint32_t)(first >> 32) ^ counter[3] ^ key1;
        counter[3] = (uint32_t)first;
        key0 += 0x9e3779b9u;
        key1 += 0xbb67ae85u;
    }
}

/* One set of four numbers in [0, 1), from the job's sampler. */
PT_KERNEL_FN pt_vec4 pt_random(const pt_job *job, uint32_t pixel, uint32_t sample, uint32_t set,
                               uint32_t features) {
    uint32_t seed[2] = {job->settings.seed[0], job->settings.seed[1]};
    if (job->batch.pictures) {
        uint32_t picture = pixel / job->batch.picture_pixels;
        pixel -= picture * job->batch.picture_pixels;
        seed[0] = PT_FETCH_WORD(&job->batch.pictures[picture].seed[0]);
        seed[1] = PT_FETCH_WORD(&job->batch.pictures[picture].seed[1]);
    }
    if (!(features & PT_FEATURE_PHILOX) || job->settings.sampler == PT_SAMPLER_SOBOL)
        return pt_sobol(job->sobol, seed, pixel, sample, set);
    uint32_t bits[4] = {sample, pixel, set, 0};
    pt_philox(bits, seed[0], seed[1]);
    return pt_v4(pt_unit_float(bits[0]), pt_unit_float(bits[1]), pt_unit_float(bits[2]),
                 pt_unit_float(bits[3]));
}
