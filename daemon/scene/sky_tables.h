/* The tables for sampling an environment's picture. */
#pragma once

#include "daemon/scene/kit.h"

/* Sets the environment's rows, columns, width and height, for a picture in latitude and longitude.
 * *power becomes about the irradiance that sampling finds; 0 if the picture is even. */
bool pt_tabulate_sky(pt_kit *kit, const pt_texture_data *picture, pt_environment *sky, float *power,
                     pt_error *err);
