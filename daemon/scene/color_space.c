#include "daemon/scene/color_space.h"

#include "base/color.h"
#include "base/memory.h"

#include <strings.h>

static const pt_chromaticities AP0 = {
    {{0.7347, 0.2653}, {0, 1}, {0.0001, -0.077}, {0.32168, 0.33767}}};
static const pt_chromaticities AP1 = {
    {{0.713, 0.293}, {0.165, 0.83}, {0.128, 0.044}, {0.32168, 0.33767}}};
static const pt_chromaticities P3_D65 = {
    {{0.68, 0.32}, {0.265, 0.69}, {0.15, 0.06}, {0.3127, 0.329}}};
static const pt_chromaticities REC2020 = {
    {{0.708, 0.292}, {0.17, 0.797}, {0.131, 0.046}, {0.3127, 0.329}}};
static const pt_chromaticities ADOBE_RGB = {
    {{0.64, 0.33}, {0.21, 0.71}, {0.15, 0.06}, {0.3127, 0.329}}};

/* Most names are MaterialX's, or aliases in OpenColorIO's configurations for ACES. */
static const pt_color_space SPACES[] = {
    {{"srgb", "srgb_texture"}, &pt_rec709, PT_SRGB_CURVE},
    {{"linear", "lin_rec709", "lin_srgb", "raw"}, &pt_rec709, 1},
    {{"g18_rec709"}, &pt_rec709, 1.8f},
    {{"g22_rec709"}, &pt_rec709, 2.2f},
    {{"g24_rec709", "rec709_display"}, &pt_rec709, 2.4f},
    {{"aces2065-1", "lin_ap0"}, &AP0, 1},
    {{"acescg", "lin_ap1"}, &AP1, 1},
    {{"g22_ap1"}, &AP1, 2.2f},
    {{"srgb_ap1"}, &AP1, PT_SRGB_CURVE},
    {{"display_p3", "srgb_displayp3", "srgb_p3d65"}, &P3_D65, PT_SRGB_CURVE},
    {{"lin_displayp3", "lin_p3d65"}, &P3_D65, 1},
    {{"lin_rec2020"}, &REC2020, 1},
    {{"adobergb"}, &ADOBE_RGB, 563.0f / 256},
    {{"lin_adobergb"}, &ADOBE_RGB, 1},
};

const pt_color_space *pt_color_space_named(const char *name) {
    for (size_t i = 0; name && i < PT_COUNT(SPACES); i++)
        for (size_t k = 0; k < PT_COUNT(SPACES[i].names) && SPACES[i].names[k]; k++)
            if (strcasecmp(SPACES[i].names[k], name) == 0)
                return &SPACES[i];
    return NULL;
}

float pt_linear_value(float gamma, float encoded) {
    return gamma == PT_SRGB_CURVE ? pt_srgb_to_linear(encoded)
           : gamma == 1           ? encoded
                                  : powf(encoded, gamma);
}
