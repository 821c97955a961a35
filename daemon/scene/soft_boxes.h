/* The environment "studio": three soft boxes above a seamless grey backdrop. */
#pragma once

#include "gpu/kernel/util/vector.h"

/* Fills a latitude-longitude picture, as kernel/light/environment.h reads it. */
void pt_paint_soft_boxes(pt_vec4 *texels, uint32_t width, uint32_t height);
