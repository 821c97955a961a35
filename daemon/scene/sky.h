/* A clear sky, from single scattering in a spherical atmosphere. */
#pragma once

#include "gpu/kernel/util/vector.h"

typedef struct {
    pt_vec3 to_sun; /* Of unit length; +Y is up. */
    float haze;
    pt_vec3 ground_color;
} pt_sky_model;

/* Fills a latitude-longitude picture, as kernel/environment.h reads it, with all but the sun's
 * disc. Returns the irradiance of the disc on a surface that faces it. */
pt_vec3 pt_paint_sky(const pt_sky_model *sky, pt_vec4 *texels, uint32_t width, uint32_t height);
