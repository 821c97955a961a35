/* The spread of a pixel's samples, and stopping pixels that have converged.
 *
 * A pixel is calm from the first check at which its own samples meet the target, and closes when
 * its eight neighbours are calm too. So its fate depends on nothing further away. */
#pragma once

#include "gpu/kernel/film/film.h"

/* Below this brightness, noise is measured against it and not against the pixel. */
#define PT_NOISE_FLOOR 0.01

/* `pixel` is an index in the whole picture. */
PT_KERNEL_FN uint32_t pt_area_slot(const pt_chore *chore, uint32_t pixel) {
    uint32_t row = pixel / chore->job.settings.width,
             column = pixel - row * chore->job.settings.width;
    return (row - chore->area.top) * chore->area.width + (column - chore->area.left);
}

/* What a slot's paths found in one channel. A catcher's ratio counts as a difference. */
PT_KERNEL_FN double pt_path_sum(const pt_kernel_film *film, uint32_t slot, uint32_t channel) {
    double sum = 0.0;
    for (uint32_t layer = 0; layer <= PT_LAYER_BACKDROP && pt_has_layer(film, layer); layer++) {
        double part = pt_film_sum(film, 3 * pt_in_layer(film, layer, slot) + channel);
        sum += layer == PT_LAYER_UNSHADOWED ? -part : part;
    }
    return sum;
}

/* Moves a pixel's samples from their own slots into the film, and adds their squares. */
PT_KERNEL_FN void pt_chore_resolve(const pt_chore *chore, size_t item) {
    const pt_job *job = &chore->job;
    const pt_kernel_film *from = &job->film, *to = &chore->film;
    uint32_t place = (uint32_t)(item / 3), channel = (uint32_t)(item % 3);
    uint32_t slot = pt_area_slot(chore, pt_pixel_at(job, job->slice.first_pixel + place));
    for (uint32_t sample = 0; sample < job->slice.sample_count; sample++) {
        uint32_t own = place * job->slice.sample_count + sample;
        pt_film_add_channel(to, 3 * pt_in_layer(to, PT_LAYER_SQUARES, slot) + channel,
                            pt_square((float)pt_path_sum(from, own, channel)));
        for (uint32_t layer = 0; layer <= PT_LAYER_BACKDROP && pt_has_layer(from, layer); layer++) {
            size_t source = 3 * pt_in_layer(from, layer, own) + channel,
                   target = 3 * pt_in_layer(to, layer, slot) + channel;
            to->low[target] += from->low[source];
            to->high[target] += from->high[source];
            from->low[source] = from->high[source] = 0;
        }
    }
}

/* Of the pixel's mean, as if its samples were independent. */
PT_KERNEL_FN double pt_variance(const pt_kernel_film *film, uint32_t slot, uint32_t channel,
                                uint32_t samples) {
    double mean = pt_path_sum(film, slot, channel) / samples;
    double spread =
        pt_film_sum(film, 3 * pt_in_layer(film, PT_LAYER_SQUARES, slot) + channel) / samples -
        mean * mean;
    return samples > 1 && spread > 0.0 ? spread / (samples - 1) : 0.0;
}

PT_KERNEL_FN void pt_chore_judge(const pt_chore *chore, size_t item) {
    uint32_t slot = pt_area_slot(chore, pt_pixel_at(&chore->job, (uint32_t)item)),
             samples = chore->how.samples;
    double error = 0.0, brightness = 0.0;
    for (uint32_t channel = 0; channel < 3; channel++) {
        error += sqrt(pt_variance(&chore->film, slot, channel, samples));
        brightness += pt_path_sum(&chore->film, slot, channel) / samples;
    }
    if (!chore->calm_at[slot] && error <= chore->noise * fmax(brightness, 3.0 * PT_NOISE_FLOOR))
        chore->calm_at[slot] = samples;
}

/* The output is a count, and then the pixels that stay open, in any order. */
PT_KERNEL_FN void pt_chore_close(const pt_chore *chore, size_t item) {
    uint32_t pixel = pt_pixel_at(&chore->job, (uint32_t)item), slot = pt_area_slot(chore, pixel);
    uint32_t width = chore->area.width, row = slot / width, column = slot % width;
    bool calm = true;
    for (uint32_t y = row - (row > 0); y <= row + 1 && y < chore->area.height; y++)
        for (uint32_t x = column - (column > 0); x <= column + 1 && x < width; x++)
            calm = calm && chore->calm_at[y * width + x];
    uint32_t *open = (uint32_t *)chore->output;
    if (calm)
        chore->closed_at[slot] = chore->how.samples;
    else
        open[1 + PT_TAKE_NUMBER(open)] = pixel;
}
