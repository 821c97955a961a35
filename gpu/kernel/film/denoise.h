/* The built-in denoiser: an edge-avoiding à-trous wavelet filter (Dammertz et al. 2010) whose
 * edge-stopping function follows an estimate of the variance (SVGF, Schied et al. 2017). The colour
 * is demodulated first: the albedo is divided out, and multiplied back at the end, so that textures
 * stay sharp. */
#pragma once

#include "gpu/kernel/film/passes.h"

#define PT_DENOISE_LEVELS 5
/* Added to the albedo, so that demodulation cannot magnify a black surface's noise without limit.
 */
#define PT_ALBEDO_FLOOR 0.03f

/* Makes a pixel's guide. The camera rays are those of the pixel's first samples, so that at few
 * samples the guides have their edges exactly where the colour does. */
PT_KERNEL_FN void pt_denoise_guides_kernel(const pt_denoise_guides_params *params, size_t item) {
    const pt_job *job = &params->job;
    const pt_kernel_film *film = &job->film;
    uint32_t slot = (uint32_t)item, pixel = pt_film_area_pixel(&params->area, slot);
    uint32_t samples = pt_film_sample_count(params->retired_at, slot, params->samples);
    uint32_t traced = job->slice.sample_count;
    pt_guide guide = {.color = pt_film_composite(film, slot, samples)};
    float brightness = pt_mean(pt_xyz(guide.color)), hits = 0.0f;
    for (uint32_t sample = 0; sample < traced; sample++) {
        pt_ray ray =
            pt_camera_sample_ray(job, pixel, job->slice.first_sample + sample, PT_FEATURE_ALL);
        float skipped = pt_camera_clip_ray(&job->scene, &job->settings.camera, 0.0f, &ray);
        pt_surface surface;
        pt_hit hit = pt_trace_visible_surface(&job->scene, &ray, 0.0f, &surface);
        if (hit.primitive == PT_NONE) {
            guide.fixed |= !job->scene.volume_count;
            continue;
        }
        uint32_t flags = surface.base.flags;
        guide.fixed |= (flags & PT_MATERIAL_EMITS) &&
                       (surface.front || (flags & PT_MATERIAL_DOUBLE_SIDED)) &&
                       pt_mean(pt_material_emission(&surface, PT_FEATURE_ALL)) > 0.5f * brightness;
        guide.albedo = pt_along(guide.albedo, pt_material_color(&surface, PT_FEATURE_ALL),
                                1.0f / (float)traced);
        guide.normal = pt_along(guide.normal, surface.shading_normal, 1.0f / (float)traced);
        guide.depth += skipped + hit.distance;
        hits += 1.0f;
    }
    guide.depth /= pt_max(hits, 1.0f);
    if (pt_film_has_layer(film, PT_LAYER_ALBEDO))
        guide.albedo = pt_film_mean(film, PT_LAYER_ALBEDO, slot, samples);
    if (pt_film_has_layer(film, PT_LAYER_NORMAL))
        guide.normal = pt_sub(pt_film_mean(film, PT_LAYER_NORMAL, slot, samples), pt_splat(1.0f));
    params->guides[item] = guide;
}

/* Turns a pixel's guide into one for denoising a caught shadow, which is in alpha and not in the
 * colour. Its colour is the shadow as a grey, with the catchers' coverage in w. Only the shadow is
 * filtered, so that the edges of objects keep their exact alpha. */
PT_KERNEL_FN void pt_denoise_shadow_guides_kernel(const pt_denoise_shadow_guides_params *params,
                                                  size_t item) {
    uint32_t slot = (uint32_t)item;
    uint32_t samples = pt_film_sample_count(params->retired_at, slot, params->samples);
    float shadow = pt_film_caught_shadow(&params->film, slot, samples),
          coverage = pt_film_mean(&params->film, PT_LAYER_COVERAGE, slot, samples).y;
    pt_guide guide = params->input[item];
    guide.color = pt_v4(shadow, shadow, shadow, coverage);
    guide.fixed = !(coverage > 0.0f);
    guide.albedo = pt_splat(guide.fixed ? 0.0f : 0.5f);
    params->output[item] = guide;
}

PT_KERNEL_FN pt_vec3 pt_guide_albedo(const pt_guide *guide) {
    return pt_add(guide->albedo, pt_splat(PT_ALBEDO_FLOOR));
}

PT_KERNEL_FN pt_vec3 pt_guide_demodulate(const pt_guide *guide) {
    return pt_mul(pt_xyz(guide->color), pt_safe_inverse3(pt_guide_albedo(guide)));
}

/* The slot at the offset (x, y) from a column and row, or PT_NONE outside the image. */
PT_KERNEL_FN uint32_t pt_denoise_neighbor(const pt_guide_image *image, uint32_t column,
                                          uint32_t row, int32_t x, int32_t y) {
    column += (uint32_t)x;
    row += (uint32_t)y;
    return column < image->width && row < image->height ? row * image->width + column : PT_NONE;
}

/* How much two pixels differ in normal and depth; their weight falls as exp(-result). `apart` is
 * their distance in pixels. */
PT_KERNEL_FN float pt_denoise_edge_distance(const pt_guide_image *image, const pt_guide *a,
                                            const pt_guide *b, float apart) {
    pt_vec3 turn = pt_sub(a->normal, b->normal);
    float slack =
        pt_max(a->depth, b->depth) * (0.005f + 6.0f * apart / (float)image->picture_height);
    return pt_fma(pt_dot(turn, turn), 12.0f, fabsf(a->depth - b->depth) / pt_max(slack, 1e-30f));
}

/* Writes a pixel's demodulated colour, clamped if it is a firefly, and the variance of that colour
 * among its 7 x 7 neighbours. */
PT_KERNEL_FN void pt_denoise_prepare_kernel(const pt_denoise_prepare_params *params, size_t item) {
    const pt_guide_image *image = &params->image;
    const pt_guide *guides = image->guides, center = PT_FETCH(&guides[item]);
    uint32_t row = (uint32_t)item / image->width, column = (uint32_t)item - row * image->width;
    pt_vec3 light = pt_guide_demodulate(&center);
    float weights = 1e-6f, sum = 0.0f, squares = 0.0f;
    for (int32_t i = 0; i < 49 && !center.fixed; i++) {
        uint32_t slot = pt_denoise_neighbor(image, column, row, i % 7 - 3, i / 7 - 3);
        if (slot == PT_NONE || slot == item)
            continue;
        pt_guide other = PT_FETCH(&guides[slot]);
        float weight = other.fixed
                           ? 0.0f
                           : expf(-pt_denoise_edge_distance(image, &center, &other, 3.0f)) + 1e-3f;
        float value = pt_min(pt_mean(pt_guide_demodulate(&other)), 1e15f);
        weights += weight;
        sum = pt_fma(weight, value, sum);
        squares = pt_fma(weight, value * value, squares);
    }
    float mean = sum / weights, variance = pt_max(squares / weights - mean * mean, 0.0f);
    /* With more samples, an outlier is more likely a real highlight, so the clamp rises. */
    float samples = (float)params->samples;
    float most = pt_fma(sqrtf(variance) + 0.25f * mean, 2.0f + sqrtf(samples), mean),
          own = pt_mean(light);
    if (!center.fixed && own > most)
        light = pt_scale(light, most / own);
    /* As noise falls, more of the neighbours' variance is real detail, which must be kept. */
    variance = pt_lerp(variance, pt_square(pt_min(own, most) - mean), 0.25f) *
               pt_min(32.0f / samples, 1.0f);
    params->output[item] = pt_v4(light.x, light.y, light.z, variance);
}

/* One level of the filter: 5 x 5 taps, 2^level pixels apart. The last level multiplies the albedo
 * back in. */
PT_KERNEL_FN void pt_denoise_filter_kernel(const pt_denoise_filter_params *params, size_t item) {
    const pt_guide_image *image = &params->image;
    const pt_guide *guides = image->guides, center = PT_FETCH(&guides[item]);
    uint32_t row = (uint32_t)item / image->width, column = (uint32_t)item - row * image->width;
    const pt_vec4 own = PT_FETCH(&params->input[item]);
    int32_t step = 1 << params->level;
    pt_vec3 sum = pt_xyz(own);
    float weights = 1.0f, variance = own.w;
    for (int32_t i = 0; i < 25 && !center.fixed; i++) {
        int32_t x = i % 5 - 2, y = i / 5 - 2;
        uint32_t slot = pt_denoise_neighbor(image, column, row, x * step, y * step);
        if (slot == PT_NONE || slot == item || PT_FETCH_WORD(&guides[slot].fixed))
            continue;
        pt_guide other = PT_FETCH(&guides[slot]);
        pt_vec4 light = PT_FETCH(&params->input[slot]);
        float apart_sq = (float)(x * x + y * y);
        float contrast = fabsf(pt_mean(pt_sub(pt_xyz(light), pt_xyz(own)))) *
                         pt_rsqrt(4.0f * (own.w + light.w) + 1e-30f);
        float weight =
            expf(-pt_fma(apart_sq, 0.42f, contrast) -
                 pt_denoise_edge_distance(image, &center, &other, sqrtf(apart_sq) * (float)step));
        sum = pt_along(sum, pt_xyz(light), weight);
        variance = pt_fma(weight * weight, light.w, variance);
        weights += weight;
    }
    sum = pt_scale(sum, 1.0f / weights);
    if (params->level + 1 == PT_DENOISE_LEVELS)
        sum = center.fixed ? pt_xyz(center.color) : pt_mul(sum, pt_guide_albedo(&center));
    params->output[item] = pt_v4(sum.x, sum.y, sum.z, variance / (weights * weights));
}
