/* The built-in denoiser: an edge-avoiding à-trous wavelet filter (Dammertz et al. 2010) whose reach
 * follows an estimate of the variance (Schied et al. 2017). It filters the light that arrives, with
 * the albedo divided out, so textures stay sharp. The input is a pt_guide for each slot. */
#pragma once

#include "gpu/kernel/film/passes.h"

#define PT_DENOISE_LEVELS 5
/* Keeps black surfaces from magnifying their highlights' noise without end. */
#define PT_ALBEDO_FLOOR 0.03f

/* Traces the pixel's first samples again, so that at few samples the guides have its very edges. */
PT_KERNEL_FN void pt_chore_guide(const pt_chore *chore, size_t item) {
    const pt_job *job = &chore->job;
    const pt_kernel_film *film = &chore->film;
    uint32_t slot = (uint32_t)item, row = slot / chore->area.width;
    uint32_t pixel = (chore->area.top + row) * job->settings.width + chore->area.left +
                     (slot - row * chore->area.width);
    uint32_t samples = pt_samples_in(chore, slot), traced = job->slice.sample_count;
    pt_guide guide = {pt_composite(film, slot, samples), pt_splat(0.0f), 0.0f, pt_splat(0.0f), 0};
    float brightness = pt_mean(pt_xyz(guide.color)), hits = 0.0f;
    for (uint32_t sample = 0; sample < traced; sample++) {
        pt_ray ray = pt_camera_ray(job, pixel, job->slice.first_sample + sample, PT_FEATURE_ALL);
        pt_surface surface;
        pt_hit hit = pt_first_surface(&job->scene, &ray, 0.0f, &surface);
        if (hit.primitive == PT_NONE) {
            guide.fixed |= !job->scene.medium_count;
            continue;
        }
        uint32_t flags = surface.base.flags;
        guide.fixed |= (flags & PT_MATERIAL_EMITS) &&
                       (surface.front || (flags & PT_MATERIAL_DOUBLE_SIDED)) &&
                       pt_mean(pt_emission_at(&surface, PT_FEATURE_ALL)) > 0.5f * brightness;
        guide.albedo =
            pt_along(guide.albedo, pt_color_at(&surface, PT_FEATURE_ALL), 1.0f / (float)traced);
        guide.normal = pt_along(guide.normal, surface.shading_normal, 1.0f / (float)traced);
        guide.depth += hit.distance;
        hits += 1.0f;
    }
    guide.depth /= pt_max(hits, 1.0f);
    if (pt_has_layer(film, PT_LAYER_ALBEDO))
        guide.albedo = pt_film_mean(film, PT_LAYER_ALBEDO, slot, samples);
    if (pt_has_layer(film, PT_LAYER_NORMAL))
        guide.normal = pt_sub(pt_film_mean(film, PT_LAYER_NORMAL, slot, samples), pt_splat(1.0f));
    ((pt_guide *)chore->output)[item] = guide;
}

PT_KERNEL_FN pt_vec3 pt_guide_albedo(const pt_guide *guide) {
    return pt_add(guide->albedo, pt_splat(PT_ALBEDO_FLOOR));
}

PT_KERNEL_FN pt_vec3 pt_arriving_light(const pt_guide *guide) {
    return pt_mul(pt_xyz(guide->color), pt_safe_inverse3(pt_guide_albedo(guide)));
}

/* The slot that lies this far from another, or PT_NONE outside the film. */
PT_KERNEL_FN uint32_t pt_slot_beside(const pt_chore *chore, uint32_t column, uint32_t row,
                                     int32_t x, int32_t y) {
    column += (uint32_t)x;
    row += (uint32_t)y;
    return column < chore->area.width && row < chore->area.height ? row * chore->area.width + column
                                                                  : PT_NONE;
}

/* How unlike two pixels' surfaces are, as an exponent. `apart` is in pixels. */
PT_KERNEL_FN float pt_surface_gap(const pt_chore *chore, const pt_guide *a, const pt_guide *b,
                                  float apart) {
    pt_vec3 turn = pt_sub(a->normal, b->normal);
    float slack =
        pt_max(a->depth, b->depth) * (0.005f + 6.0f * apart / (float)chore->job.settings.height);
    return pt_fma(pt_dot(turn, turn), 12.0f, fabsf(a->depth - b->depth) / pt_max(slack, 1e-30f));
}

/* Writes the arriving light, with lone bright pixels cut down, and its variance among neighbours.
 */
PT_KERNEL_FN void pt_chore_prepare(const pt_chore *chore, size_t item) {
    const pt_guide *guides = (const pt_guide *)chore->input, center = PT_FETCH(&guides[item]);
    uint32_t row = (uint32_t)item / chore->area.width,
             column = (uint32_t)item - row * chore->area.width;
    pt_vec3 light = pt_arriving_light(&center);
    float weights = 1e-6f, sum = 0.0f, squares = 0.0f;
    for (int32_t i = 0; i < 49 && !center.fixed; i++) {
        uint32_t slot = pt_slot_beside(chore, column, row, i % 7 - 3, i / 7 - 3);
        if (slot == PT_NONE || slot == item)
            continue;
        pt_guide other = PT_FETCH(&guides[slot]);
        float weight =
            other.fixed ? 0.0f : expf(-pt_surface_gap(chore, &center, &other, 3.0f)) + 1e-3f;
        float value = pt_min(pt_mean(pt_arriving_light(&other)), 1e15f);
        weights += weight;
        sum = pt_fma(weight, value, sum);
        squares = pt_fma(weight, value * value, squares);
    }
    float mean = sum / weights, variance = pt_max(squares / weights - mean * mean, 0.0f);
    /* With more samples, what stands out is more likely real. */
    float samples = (float)chore->how.samples;
    float most = pt_fma(sqrtf(variance) + 0.25f * mean, 2.0f + sqrtf(samples), mean),
          own = pt_mean(light);
    if (!center.fixed && own > most)
        light = pt_scale(light, most / own);
    /* The neighbours' spread is partly the picture's own, and ever more so. */
    variance = pt_lerp(variance, pt_square(pt_min(own, most) - mean), 0.25f) *
               pt_min(32.0f / samples, 1.0f);
    ((pt_vec4 *)chore->output)[item] = pt_v4(light.x, light.y, light.z, variance);
}

/* One level, from `filtered` to the output. The last multiplies the albedo back in. */
PT_KERNEL_FN void pt_chore_smooth(const pt_chore *chore, size_t item) {
    const pt_guide *guides = (const pt_guide *)chore->input, center = PT_FETCH(&guides[item]);
    uint32_t row = (uint32_t)item / chore->area.width,
             column = (uint32_t)item - row * chore->area.width;
    const pt_vec4 own = PT_FETCH(&chore->filtered[item]);
    int32_t step = 1 << chore->level;
    pt_vec3 sum = pt_xyz(own);
    float weights = 1.0f, variance = own.w;
    for (int32_t i = 0; i < 25 && !center.fixed; i++) {
        int32_t x = i % 5 - 2, y = i / 5 - 2;
        uint32_t slot = pt_slot_beside(chore, column, row, x * step, y * step);
        if (slot == PT_NONE || slot == item || PT_FETCH_WORD(&guides[slot].fixed))
            continue;
        pt_guide other = PT_FETCH(&guides[slot]);
        pt_vec4 light = PT_FETCH(&chore->filtered[slot]);
        float apart_sq = (float)(x * x + y * y);
        float contrast = fabsf(pt_mean(pt_sub(pt_xyz(light), pt_xyz(own)))) *
                         pt_rsqrt(4.0f * (own.w + light.w) + 1e-30f);
        float weight = expf(-pt_fma(apart_sq, 0.42f, contrast) -
                            pt_surface_gap(chore, &center, &other, sqrtf(apart_sq) * (float)step));
        sum = pt_along(sum, pt_xyz(light), weight);
        variance = pt_fma(weight * weight, light.w, variance);
        weights += weight;
    }
    sum = pt_scale(sum, 1.0f / weights);
    if (chore->level + 1 == PT_DENOISE_LEVELS)
        sum = center.fixed ? pt_xyz(center.color) : pt_mul(sum, pt_guide_albedo(&center));
    ((pt_vec4 *)chore->output)[item] = pt_v4(sum.x, sum.y, sum.z, variance / (weights * weights));
}
