/* The functions of all the utility kernels in params.h, for a back end to compile. */
#pragma once

#include "gpu/kernel/bvh/refit.h"
#include "gpu/kernel/film/adaptive.h"
#include "gpu/kernel/film/cryptomatte.h"
#include "gpu/kernel/film/denoise.h"
#include "gpu/kernel/film/denoise_guides.h"
#include "gpu/kernel/film/denoise_tiles.h"
#include "gpu/kernel/film/labels.h"
#include "gpu/kernel/utility/pilot.h"
#include "gpu/kernel/utility/queries.h"
