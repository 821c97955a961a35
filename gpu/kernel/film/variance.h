/* The variance of a pixel, from the sum of the squares of its samples.
 *
 * A path adds each term to the film at once, but a sample's square needs all of its terms. So when
 * a film has PT_LAYER_SQUARES, paths add to a slot for each sample, and a kernel then gathers
 * those. */
#pragma once

#include "gpu/kernel/film/film.h"

/* The sum of all that a slot's paths found in one channel. A shadow catcher's ratio has no value
 * for a single sample, so the catcher counts as caught - unshadowed + backdrop. */
PT_KERNEL_FN double pt_film_path_sum(const pt_kernel_film *film, uint32_t slot, uint32_t channel) {
    double sum = pt_film_color_sum(film, slot, channel);
    for (uint32_t layer = PT_LAYER_CAUGHT;
         layer <= PT_LAYER_BACKDROP && pt_film_has_layer(film, layer); layer++) {
        double part = pt_film_sum(film, 3 * pt_film_layer_slot(film, layer, slot) + channel);
        sum += layer == PT_LAYER_UNSHADOWED ? -part : part;
    }
    return sum;
}

/* Moves one channel of a slot's sum to another film. Most of a sample's layers are empty. */
PT_KERNEL_FN void pt_film_move_sum(const pt_kernel_film *from, size_t from_position,
                                   const pt_kernel_film *to, size_t to_position, uint32_t channel) {
    size_t source = 3 * from_position + channel, target = 3 * to_position + channel;
    if (!(from->low[source] | from->high[source]))
        return;
    to->low[target] += from->low[source];
    to->high[target] += from->high[source];
    from->low[source] = from->high[source] = 0;
}

/* Moves a pixel's samples from their own slots into the film, and adds their squares. */
PT_KERNEL_FN void pt_film_gather_kernel(const pt_film_gather_params *params, size_t item) {
    const pt_kernel_film *from = &params->sample_sums, *to = &params->film;
    const pt_slice *slice = &params->slice;
    uint32_t in_slice = (uint32_t)(item / 3), channel = (uint32_t)(item % 3);
    uint32_t slot = pt_film_area_slot(
        &params->area, pt_active_pixel(params->pixels, slice->first_pixel + in_slice));
    for (uint32_t sample = 0; sample < slice->sample_count; sample++) {
        uint32_t own = (params->covers_area ? slot : in_slice) * slice->sample_count + sample;
        pt_film_add_channel(to, 3 * pt_film_layer_slot(to, PT_LAYER_SQUARES, slot) + channel,
                            pt_square((float)pt_film_path_sum(from, own, channel)));
        for (uint32_t layer = 0; from->layers >> layer; layer++)
            if (pt_film_has_layer(from, layer))
                pt_film_move_sum(from, pt_film_layer_slot(from, layer, own), to,
                                 pt_film_layer_slot(to, layer, slot), channel);
        for (uint32_t group = 0; group < from->group_count; group++)
            pt_film_move_sum(from, pt_film_group_slot(from, group, own), to,
                             pt_film_group_slot(to, group, slot), channel);
    }
}

/* The variance of a pixel's mean, estimated as if its samples were independent. */
PT_KERNEL_FN double pt_film_variance(const pt_kernel_film *film, uint32_t slot, uint32_t channel,
                                     uint32_t samples) {
    double mean = pt_film_path_sum(film, slot, channel) / samples;
    double spread =
        pt_film_sum(film, 3 * pt_film_layer_slot(film, PT_LAYER_SQUARES, slot) + channel) /
            samples -
        mean * mean;
    return samples > 1 && spread > 0.0 ? spread / (samples - 1) : 0.0;
}
