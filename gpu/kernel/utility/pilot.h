/* The utility kernels that trace a few paths for the host: for a probe, and for the pilot. */
#pragma once

#include "gpu/kernel/film/variance.h"
#include "gpu/kernel/integrator/light_path.h"
#include "gpu/kernel/integrator/path.h"

/* Notes a hit as the path's caster, if its material is glossier than any before. */
PT_KERNEL_FN void pt_pilot_note_hit(const pt_kernel_scene *scene, const pt_hit *hit,
                                    pt_vec3 position, pt_pilot_path *found) {
    float gloss = PT_FETCH_WORD(&pt_hit_material(scene, hit, PT_FEATURE_ALL)->emission.gloss);
    if (gloss > found->gloss) {
        found->gloss = gloss;
        found->caster = position;
    }
}

PT_KERNEL_FN float pt_pilot_tile_scale(const pt_pilot_tiles *tiles,
                                       const pt_kernel_settings *settings, uint32_t pixel) {
    uint32_t row = pixel / settings->width, column = pixel - row * settings->width;
    return tiles->scales[row * PT_PILOT_TILES / settings->height * PT_PILOT_TILES +
                         column * PT_PILOT_TILES / settings->width];
}

/* Notes a vertex's light sample, which brought `light`, in the light grid's sums. */
PT_KERNEL_FN void pt_pilot_note_light_sample(const pt_query_paths_params *params,
                                             const pt_path *path, const pt_shadow_ray *shadow,
                                             float light) {
    pt_light_cell_sums *sums = &params->sums[shadow->light_cell];
    light *= pt_pilot_tile_scale(&params->tiles, &params->job.settings,
                                 pt_active_pixel(params->job.pixels, path->active_index));
    PT_ATOMIC_ADD_64(&sums->samples, UINT64_C(1));
    if (light > 0.0f)
        PT_ATOMIC_ADD_64(&sums->squares[shadow->light_cluster],
                         (uint64_t)(pt_square(pt_min(light, 1e3f)) * PT_LIGHT_CELL_SUM_ONE));
}

PT_KERNEL_FN void pt_query_paths_kernel(const pt_query_paths_params *params, size_t item) {
    const pt_job *job = &params->job;
    uint32_t samples = job->slice.sample_count;
    bool is_pixel = job->slots_are_for == PT_SLOTS_FOR_PIXELS;
    uint32_t pixel = (uint32_t)(is_pixel ? item : item / samples);
    uint32_t first = is_pixel ? 0 : (uint32_t)item % samples, end = is_pixel ? samples : first + 1;
    pt_bvh_stack stack;
    pt_pilot_path found = {.gloss = 0.0f};
    PT_NO_UNROLL
    for (uint32_t sample = first; sample < end; sample++) {
        pt_path path = pt_path_start(job, pixel, sample, PT_FEATURE_ALL);
        for (uint32_t next = PT_PATH_CONTINUES; next & PT_PATH_CONTINUES;) {
            pt_vec3 origin = path.origin, direction = path.direction;
            pt_hit hit;
            pt_shadow_ray shadow;
            next = pt_path_step(job, &path, &stack, &hit, &shadow, PT_FEATURE_ALL);
            if (hit.primitive != PT_NONE) {
                found.distance = found.rays ? found.distance : hit.distance;
                pt_pilot_note_hit(&job->scene, &hit, pt_along(origin, direction, hit.distance),
                                  &found);
            }
            found.rays++;
            float light = 0.0f;
            if (next & PT_PATH_CASTS_SHADOW) {
                pt_vec3 radiance = pt_shadow_trace(job, &shadow, &stack, PT_FEATURE_ALL);
                pt_film_add(&job->film, shadow.slot, radiance);
                light = pt_min(pt_mean(radiance), 1e15f);
                found.rays++;
                found.shadow_rays++;
                found.blocked_rays += !(light > 0.0f);
                found.distant_squares += shadow.is_distant ? light * light : 0.0f;
                found.local_squares += shadow.is_distant ? 0.0f : light * light;
            }
            if (params->sums && shadow.light_cell)
                pt_pilot_note_light_sample(params, &path, &shadow, light);
        }
    }
    if (!params->found)
        return;
    for (uint32_t channel = 0; channel < 3; channel++)
        found.radiance +=
            (float)fmax(pt_film_path_sum(&job->film, (uint32_t)item, channel), 0.0) / 3.0f;
    params->found[item] = found;
}

/* Turns a cell's sums, from samples that selected all clusters alike, into its probabilities. The
 * variance for the cost is least if each is in proportion to the root of its cluster's second
 * moment. Every cluster is credited with a little more than it showed, lest it was unlucky. */
PT_KERNEL_FN void pt_light_grid_fit_kernel(const pt_light_grid_fit_params *params, size_t item) {
    const pt_light_cell_sums *sums = &params->sums[item];
    float clusters = (float)(params->end_cluster - params->first_cluster);
    float tries = (float)sums->samples / clusters;
    if (tries < 4.0f)
        return;
    float scale = 1.0f / (PT_LIGHT_CELL_SUM_ONE * tries * clusters * clusters), whole = 0.0f;
    for (uint32_t k = params->first_cluster; k < params->end_cluster; k++)
        whole += (float)sums->squares[k] * scale;
    float unseen = (whole + params->worthy_moment) * (0.3f / tries + 0.004f);
    float roots[PT_LIGHT_CLUSTERS], total = 0.0f;
    for (uint32_t k = 0; k < params->end_cluster; k++) {
        float share = k ? (1.0f - params->distant_probability) / (float)(params->end_cluster - 1)
                        : params->distant_probability;
        roots[k] = sqrtf(pt_fma((float)sums->squares[k], scale, unseen * share * share));
        total += roots[k];
    }
    /* One unit of the CDF is set aside for each cluster, so that none has a probability of 0. */
    float divisor = pt_max(total, sqrtf(params->worthy_moment)), cumulative = 0.0f;
    for (uint32_t k = 0; k < PT_LIGHT_CLUSTERS; k++) {
        cumulative += k < params->end_cluster ? roots[k] : 0.0f;
        params->cells[item].cumulative[k] =
            (uint16_t)(pt_min(cumulative / divisor, 1.0f) * (PT_LIGHT_CELL_ONE - clusters) + 0.5f +
                       pt_min((float)(k + 1 - params->first_cluster), clusters));
    }
}

/* The job has one light path for each pixel. A splat of value v and advantage a then stands for a
 * second moment of v^2 * a / (1 + rate * a) at any other rate (Grittmann et al. 2022,
 * "Efficiency-aware multiple importance sampling"). Splats of little advantage are left out: their
 * estimates are noisy, and camera paths find their light anyway. */
PT_KERNEL_FN void pt_query_light_paths_kernel(const pt_query_light_paths_params *params,
                                              size_t item) {
    const pt_job *job = &params->job;
    pt_pilot_light_path found = {.rays = 0};
    pt_path path = pt_light_path_start(job, (uint32_t)item, 0, PT_FEATURE_ALL);
    found.target = pt_emission_select_target(
        &job->light_tracing, pt_path_random(job, &path, PT_SET_CAMERA, PT_FEATURE_ALL).w);
    for (uint32_t next = PT_PATH_CONTINUES; next & PT_PATH_CONTINUES;) {
        pt_shadow_ray shadow;
        next = pt_light_path_step(job, &path, &shadow);
        found.rays += next & PT_PATH_CASTS_SHADOW ? 2 : 1;
        if (!(next & PT_PATH_CASTS_SHADOW) || !(shadow.advantage > 4.0f))
            continue;
        float value =
            pt_mean(pt_light_path_arriving(job, &shadow)) *
            pt_pilot_tile_scale(&params->tiles, &job->settings, shadow.slot % job->film.slots);
        float disadvantage = pt_max(1.0f / shadow.advantage, 1e-9f);
        PT_UNROLL
        for (uint32_t rate = 0; rate < PT_PILOT_RATES; rate++)
            found.moments[rate] +=
                pt_square(pt_min(value, 1e9f)) / (disadvantage + PT_PILOT_RATE(rate));
    }
    params->found[item] = found;
}
