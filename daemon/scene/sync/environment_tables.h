/* The CDFs from which directions are sampled in proportion to an environment's brightness. */
#pragma once

#include "daemon/scene/sync/cache.h"

/* Sets the environment's rows, columns, width and height, for an image in latitude and longitude,
 * as memory of `owner`. *power becomes about the irradiance that sampling finds; 0 if the image is
 * even. */
bool pt_environment_tabulate(pt_resource *owner, const pt_texture_data *picture,
                             pt_environment *sky, float *power, pt_error *err);
