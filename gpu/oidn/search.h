/* Finding copies of Open Image Denoise that the system's loader does not know: in conda and Python
 * environments, and in installations of Blender. */
#pragma once

#include <stdbool.h>

#define PT_OIDN_LIBRARY_NAME "libOpenImageDenoise.so.2"

/* Returns whether the copy at `path` will do. `for_card` is as given to pt_oidn_search. */
typedef bool (*pt_oidn_visitor)(const char *path, bool for_card);

/* Visits the copies that only this user and root can change, the most particular place first, until
 * one will do. Returns whether one did. `for_card` skips copies that have no CUDA module. */
bool pt_oidn_search(bool for_card, pt_oidn_visitor visit);
