/* The CPU back end's launch_builder. Embree is faster on the CPU, so only tests build this way. */
#pragma once

#include "gpu/backend.h"

bool pt_cpu_launch_builder(pt_backend *backend, uint32_t kernel,
                           const struct pt_build_params *params, uint32_t items, pt_error *err);
