/* Colour conversion on the host. */
#pragma once

#include <math.h>

/* The sRGB transfer function of IEC 61966-2-1. */
static inline float pt_srgb_to_linear(float encoded) {
    return encoded <= 0.04045f ? encoded / 12.92f : powf((encoded + 0.055f) / 1.055f, 2.4f);
}
