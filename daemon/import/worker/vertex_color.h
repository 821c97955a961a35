/* Packs vertex colours into 32 bits, as pt_vertex holds them. */
#pragma once

#include <stdint.h>

/* From linear RGBA, clamped to 0 to 1. */
uint32_t pt_pack_color(const float rgba[4]);
/* From sRGB with linear alpha. */
uint32_t pt_pack_srgb_color(const float rgba[4]);

/* In formats whose colours may run to 1 or to 255, a value this large anywhere in the file means
 * that they run to 255. */
#define PT_LEAST_BYTE_COLOR 2.0f
