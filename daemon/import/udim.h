/* Paths in which <UDIM> stands for the number of a tile, as in "skin.<UDIM>.exr". */
#pragma once

#include "base/memory.h"

#include <stdint.h>

#define PT_UDIM "<UDIM>"

/* Where the path has <UDIM>, in any letter case; or NULL. */
const char *pt_udim_in(const char *path);
/* The number of the tile that `name` is, without regard to ASCII case; or 0 if it is none. */
uint32_t pt_udim_match(const char *pattern, const char *name);
/* The pattern with a tile's number in it. */
const char *pt_udim_path(const char *pattern, uint32_t tile, pt_arena *arena, pt_error *err);
