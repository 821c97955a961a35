/* Sampling a discrete distribution from its CDF. */
#pragma once

#include "gpu/kernel/types.h"

typedef struct {
    uint32_t index;
    float within; /* The random number, rescaled to [0, 1) within the outcome, for reuse. */
    float probability;
} pt_discrete_sample;

PT_KERNEL_FN float pt_cdf_probability(const pt_cdf_entry *cdf, uint32_t index) {
    return PT_FETCH_WORD(&cdf[index + 1].cumulative) - PT_FETCH_WORD(&cdf[index].cumulative);
}

/* Inverts the CDF, which keeps the stratification of u. The guide table (Chen and Asau 1974) cuts
 * the binary search to a step or two. */
PT_KERNEL_FN pt_discrete_sample pt_cdf_sample(const pt_cdf_entry *cdf, uint32_t count, float u) {
    uint32_t cell = (uint32_t)((uint64_t)(uint32_t)(u * 0x1p24f) * count >> 24);
    uint32_t low = PT_FETCH_WORD(&cdf[cell].guide), high = PT_FETCH_WORD(&cdf[cell + 1].guide);
    while (low < high) {
        uint32_t middle = (low + high + 1) / 2;
        if (PT_FETCH_WORD(&cdf[middle].cumulative) <= u)
            low = middle;
        else
            high = middle - 1;
    }
    pt_discrete_sample sample = {.index = low, .probability = pt_cdf_probability(cdf, low)};
    sample.within =
        pt_min((u - PT_FETCH_WORD(&cdf[low].cumulative)) / sample.probability, 0.99999f);
    return sample;
}
