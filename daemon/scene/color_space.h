/* The colour spaces that a texture or an environment may state. */
#pragma once

#include "base/chromaticities.h"

/* In place of a gamma: the transfer function of sRGB. */
#define PT_SRGB_CURVE 0.0f

typedef struct {
    const char *names[4]; /* In lower case. */
    const pt_chromaticities *chromaticities;
    float gamma;
} pt_color_space;

/* The space of a document's `color_space`. NULL gives NULL, which stands for the default. */
const pt_color_space *pt_color_space_named(const char *name);
/* The linear value of a channel, which is not negative. */
float pt_linear_value(float gamma, float encoded);
