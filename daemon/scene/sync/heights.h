/* The heights of a bump map. */
#pragma once

#include "base/memory.h"
#include "daemon/import/model.h"
#include "gpu/kernel/util/texture.h"

/* An image's red channel, with one float for each texel. The terraces that rounding to 8 bits has
 * left are smoothed away, since their steps would show as contour lines. */
float *pt_heights_of(const pt_image_data *image, const pt_texture_sampling *sampling,
                     pt_arena *arena, pt_error *err);
