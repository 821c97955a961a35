/* Open Image Denoise, which is loaded at run time where it is installed. */
#pragma once

#include "gpu/device.h"

/* Looks in this file in place of the usual one. Call before any thread starts. */
void pt_oidn_set_library(const char *path);
/* Any thread. With `err`, says why not. */
bool pt_oidn_is_installed(pt_error *err);
/* Replaces the guides' colour. It takes a second or more, so never on the loop thread. */
bool pt_oidn_denoise(pt_guide *guides, uint32_t width, uint32_t height, pt_error *err);
