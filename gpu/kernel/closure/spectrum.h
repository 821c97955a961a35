/* The visible spectrum in RGB, for dispersion and thin films. */
#pragma once

#include "gpu/kernel/util/texture.h"

/* The spectrum table has linear RGB weights, with a mean of 1, for equal bands of wavelength in
 * nanometres. The table's second layer has no negative weights. */
enum { PT_BANDS = 20, PT_SHORTEST_WAVE = 400, PT_LONGEST_WAVE = 700 };

/* `where` runs from 0 to 1 across the spectrum. */
PT_KERNEL_FN float pt_wavelength(float where) {
    return pt_lerp(PT_SHORTEST_WAVE, PT_LONGEST_WAVE, where);
}

/* The RGB weight of a wavelength. A path's throughput needs the `positive` weights. */
PT_KERNEL_FN pt_vec3 pt_spectrum_at(const pt_shading_tables *tables, float where, bool positive) {
    return pt_xyz(pt_texture_lookup(tables->spectrum, PT_TEXTURE_1D_LAYERED,
                                    pt_v3(where, 0.0f, 0.0f), positive));
}
