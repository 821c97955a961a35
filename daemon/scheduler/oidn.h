/* Open Image Denoise, which is loaded at run time where it is installed. */
#pragma once

#include "gpu/device.h"

#include <stdatomic.h>

/* Loads the library from `path`, not from the search path. Call before any thread starts. */
void pt_oidn_set_library(const char *path);
/* Loads the library at the first call, from any thread. `err` may be NULL. */
bool pt_oidn_is_installed(pt_error *err);
/* Denoises the guides' colour in place. Not for the loop thread: it takes every core for a
 * second or more. It fails early once `cancelled` is set. */
bool pt_oidn_denoise(pt_guide *guides, uint32_t width, uint32_t height,
                     const atomic_bool *cancelled, pt_error *err);
