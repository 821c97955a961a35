/* Cryptomatte (Friedman and Jones 2015): the objects and materials that cover each pixel, ranked.
 *
 * The film stores nothing for it. When the pass is read, the colour's own camera rays are traced
 * again, so the result cannot depend on how the samples were sliced or merged. A few rays of every
 * pixel come first. Only where those of a pixel and its neighbours disagree are the others traced.
 */
#pragma once

#include "gpu/kernel/film/passes.h"

/* A pixel counts this many objects or materials, in the order in which its samples meet them. */
#define PT_CRYPTOMATTE_CANDIDATES 64

/* The submesh that a camera ray shows; PT_NONE for the background or a holdout. */
PT_KERNEL_FN uint32_t pt_cryptomatte_submesh(const pt_job *job, pt_ray ray) {
    const pt_kernel_scene *scene = &job->scene;
    pt_camera_clip_ray(scene, &job->settings.camera, 0.0f, &ray);
    if (!(scene->features & (PT_TRAVERSAL_FEATURES | PT_FEATURE_MEDIUM_STACK))) {
        pt_bvh_stack stack;
        pt_hit hit = pt_bvh_trace(scene, &stack, ray, false, 0);
        return hit.primitive == PT_NONE
                   ? PT_NONE
                   : pt_primitive_word(scene->world.primitives + hit.primitive, PT_WORD_SUBMESH);
    }
    pt_surface surface;
    surface.submesh = PT_NONE;
    pt_hit hit = pt_trace_visible_surface(scene, &ray, 0.0f, &surface);
    return hit.primitive == PT_NONE || pt_surface_is_holdout(scene, &surface, PT_FEATURE_ALL)
               ? PT_NONE
               : surface.submesh;
}

/* How many of an edge pixel's samples count. Adaptive sampling may have retired the pixel. */
PT_KERNEL_FN uint32_t pt_cryptomatte_sample_count(const pt_job *job, uint32_t pixel) {
    uint32_t most = job->slice.sample_count;
    uint32_t own =
        pt_film_sample_count(job->retired_at, pt_film_area_slot(&job->area, pixel), most);
    return own < most ? own : most;
}

PT_KERNEL_FN void pt_cryptomatte_trace_kernel(const pt_cryptomatte_trace_params *params,
                                              size_t item) {
    const pt_job *job = &params->job;
    uint32_t index = (uint32_t)item / job->slice.sample_count,
             sample = (uint32_t)item - index * job->slice.sample_count;
    uint32_t pixel =
        params->edges ? pt_region_pixel(&params->strip, job->settings.width, params->edges[index])
                      : pt_region_pixel(&params->margin, job->settings.width, index);
    if (params->edges && sample >= pt_cryptomatte_sample_count(job, pixel))
        return;
    params->submeshes[item] = pt_cryptomatte_submesh(
        job, pt_camera_sample_ray(job, pixel, job->slice.first_sample + sample, PT_FEATURE_ALL));
}

/* The number of a submesh's object, for kind 0, or of its material. */
PT_KERNEL_FN uint32_t pt_cryptomatte_number(const pt_kernel_scene *scene, uint32_t submesh,
                                            uint32_t kind) {
    if (submesh == PT_NONE)
        return PT_NONE;
    const pt_kernel_submesh *row = &scene->submeshes[submesh];
    return PT_FETCH_WORD(kind ? &row->material : &row->object);
}

PT_KERNEL_FN void pt_cryptomatte_write(const pt_cryptomatte_strip *strip, uint32_t kind,
                                       size_t pixel, uint32_t rank, uint32_t number,
                                       float coverage) {
    uint32_t *pair = strip->ranks[kind] + 2 * (pixel * PT_CRYPTOMATTE_RANKS + rank);
    pair[0] = number;
    pair[1] = number == PT_NONE ? 0 : pt_float_bits(coverage);
}

/* Writes a pixel whose neighbourhood shows one thing, or else lists the pixel as an edge. */
PT_KERNEL_FN void pt_cryptomatte_survey_kernel(const pt_cryptomatte_survey_params *params,
                                               size_t item) {
    const pt_cryptomatte_strip *strip = &params->strip;
    const pt_rectangle *margin = &strip->margin;
    const size_t samples = strip->job.slice.sample_count;
    uint32_t row = strip->strip.top - margin->top + (uint32_t)item / strip->strip.width,
             column = strip->strip.left - margin->left + (uint32_t)item % strip->strip.width;
    uint32_t submesh = strip->submeshes[((size_t)row * margin->width + column) * samples];
    uint32_t differences = 0;
    for (size_t y = row - (row > 0); y <= row + 1 && y < margin->height; y++)
        for (size_t x = column - (column > 0); x <= column + 1 && x < margin->width; x++)
            for (size_t sample = 0; sample < samples; sample++)
                differences |=
                    submesh ^ strip->submeshes[(y * margin->width + x) * samples + sample];
    if (differences) {
        strip->edges[PT_ATOMIC_INCREMENT(params->edge_count)] = (uint32_t)item;
        return;
    }
    for (uint32_t kind = 0; kind < 2; kind++)
        for (uint32_t rank = 0; rank < PT_CRYPTOMATTE_RANKS; rank++)
            pt_cryptomatte_write(
                strip, kind, item, rank,
                pt_cryptomatte_number(&strip->job.scene, rank ? PT_NONE : submesh, kind), 1.0f);
}

typedef struct {
    uint32_t numbers[PT_CRYPTOMATTE_CANDIDATES], samples[PT_CRYPTOMATTE_CANDIDATES];
    uint32_t count;
} pt_cryptomatte_tally;

PT_KERNEL_FN void pt_cryptomatte_count(pt_cryptomatte_tally *tally, uint32_t number) {
    uint32_t i = 0;
    while (i < tally->count && tally->numbers[i] != number)
        i++;
    if (i < tally->count) {
        tally->samples[i]++;
    } else if (i < PT_CRYPTOMATTE_CANDIDATES) {
        tally->numbers[i] = number;
        tally->samples[i] = 1;
        tally->count++;
    }
}

/* Writes an edge pixel from all of its samples. A tie goes to what the samples met first. */
PT_KERNEL_FN void pt_cryptomatte_rank_kernel(const pt_cryptomatte_rank_params *params,
                                             size_t item) {
    const pt_job *job = &params->job;
    const uint32_t *submeshes = params->submeshes + item * job->slice.sample_count;
    uint32_t pixel = params->edges[item];
    uint32_t samples = pt_cryptomatte_sample_count(
        job, pt_region_pixel(&params->strip, job->settings.width, pixel));
    for (uint32_t kind = 0; kind < 2; kind++) {
        pt_cryptomatte_tally tally;
        tally.count = tally.numbers[0] = tally.samples[0] = 0;
        for (uint32_t sample = 0; sample < samples; sample++)
            if (submeshes[sample] != PT_NONE)
                pt_cryptomatte_count(&tally,
                                     pt_cryptomatte_number(&job->scene, submeshes[sample], kind));
        for (uint32_t rank = 0; rank < PT_CRYPTOMATTE_RANKS; rank++) {
            uint32_t best = 0;
            for (uint32_t i = 1; i < tally.count; i++)
                best = tally.samples[i] > tally.samples[best] ? i : best;
            pt_cryptomatte_write(params, kind, pixel, rank,
                                 tally.samples[best] ? tally.numbers[best] : PT_NONE,
                                 (float)((double)tally.samples[best] / samples));
            tally.samples[best] = 0;
        }
    }
}
