/* Packs vertex colours into 32 bits, as pt_vertex holds them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* From linear RGBA, clamped to 0 to 1. */
uint32_t pt_pack_color(const float rgba[4]);
/* From sRGB with linear alpha. */
uint32_t pt_pack_srgb_color(const float rgba[4]);

/* Whether any packed colour is partly transparent. An alpha of 0 does not count: scanners write it
 * for "not set". */
bool pt_has_partial_alpha(const uint32_t *colors, size_t count);
#define PT_VERTEX_ALPHA_WARNING                                                                    \
    "the alpha of its colours shows only in a material whose alpha_mode is \"blend\""

/* In formats whose colours may run to 1 or to 255, a value this large anywhere in the file means
 * that they run to 255. */
#define PT_LEAST_BYTE_COLOR 2.0f
