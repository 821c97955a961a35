/* The functions of all the utility kernels in params.h, for a back end to compile. */
#pragma once

#include "gpu/kernel/film/adaptive.h"
#include "gpu/kernel/film/denoise.h"
#include "gpu/kernel/utility/queries.h"

/* Shrinks a primitive to a point, which no ray meets, if its span is marked. */
PT_KERNEL_FN void pt_empty_kernel(const pt_empty_params *params, size_t item) {
    pt_primitive *primitive = &params->primitives[item];
    if (!params->marks[primitive->rows[PT_WORD_SPAN].word])
        return;
    for (int axis = 0; axis < 3; axis++)
        primitive->rows[axis].a = primitive->rows[axis].b = primitive->rows[axis].c = 0.0f;
}
