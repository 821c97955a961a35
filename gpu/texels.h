/* Texels in the host's memory: what their channels stand for. */
#pragma once

#include "gpu/device.h"

/* For a format of integers, the linear value of each code of a colour channel. Otherwise NULL. */
const float *pt_texel_values(uint32_t format);

/* Describes `data` for lookups on the CPU, with these texels in place of its own. */
pt_cpu_texture pt_cpu_texture_of(const pt_texture_data *data, const void *texels);
