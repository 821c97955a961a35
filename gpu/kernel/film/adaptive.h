/* Adaptive sampling: pixels that have converged stop taking samples.
 *
 * A pixel has converged from the first check at which its own samples meet the noise target. It
 * retires when its eight neighbours have converged too, and is active until then. Nothing further
 * away has a say, so a region needs a margin of only one pixel to match the whole picture.
 *
 * For each slot, converged_at and retired_at hold the sample count at that event, or 0 before. */
#pragma once

#include "gpu/kernel/film/variance.h"

/* The noise of a pixel darker than this floor is measured against the floor. */
#define PT_NOISE_FLOOR 0.01

/* Marks a pixel as converged if its standard error is within the target. */
PT_KERNEL_FN void pt_adaptive_check_kernel(const pt_adaptive_check_params *params, size_t item) {
    uint32_t slot =
        pt_film_area_slot(&params->area, pt_active_pixel(params->pixels, (uint32_t)item));
    uint32_t samples = params->samples;
    double error = 0.0, brightness = 0.0;
    for (uint32_t channel = 0; channel < 3; channel++) {
        error += sqrt(pt_film_variance(&params->film, slot, channel, samples));
        brightness += pt_film_path_sum(&params->film, slot, channel) / samples;
    }
    if (!params->converged_at[slot] &&
        error <= params->noise * fmax(brightness, 3.0 * PT_NOISE_FLOOR))
        params->converged_at[slot] = samples;
}

/* Retires a pixel whose neighbourhood has converged, or else lists the pixel as still active. */
PT_KERNEL_FN void pt_adaptive_retire_kernel(const pt_adaptive_retire_params *params, size_t item) {
    uint32_t pixel = pt_active_pixel(params->pixels, (uint32_t)item);
    uint32_t slot = pt_film_area_slot(&params->area, pixel);
    uint32_t width = params->area.width, row = slot / width, column = slot % width;
    bool converged = true;
    for (uint32_t y = row - (row > 0); y <= row + 1 && y < params->area.height; y++)
        for (uint32_t x = column - (column > 0); x <= column + 1 && x < width; x++)
            converged = converged && params->converged_at[y * width + x];
    if (converged)
        params->retired_at[slot] = params->samples;
    else
        params->still_active[1 + PT_ATOMIC_INCREMENT(params->still_active)] = pixel;
}
