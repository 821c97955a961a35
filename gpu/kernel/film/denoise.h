/* The built-in denoiser: an edge-avoiding à-trous wavelet filter (Dammertz et al. 2010) whose
 * edge-stopping function follows the variance (SVGF, Schied et al. 2017). The colour is demodulated
 * first: the albedo is divided out, and multiplied back at the end, so that textures stay sharp.
 *
 * A film need not have the squares of its samples, and stratified samples have less variance than
 * their squares suggest. So the noise is estimated from the picture itself, which cannot always
 * tell noise from detail. The last kernel therefore looks at the residual, which is what the filter
 * took away, and puts it back wherever it does not look like noise.
 *
 * All measures are relative to the local brightness, so the result does not depend on the exposure.
 * The constants here and in gpu/film_denoise.c were fitted together to the tone-mapped error of
 * pictures with 1 to 256 samples. The benchmark `denoising` shows the effect of changing one. */
#pragma once

#include "gpu/kernel/film/denoise_types.h"

/* Added to the albedo, so that demodulation cannot magnify a black surface's noise without limit.
 */
#define PT_ALBEDO_FLOOR 0.06f
/* A pixel this many standard deviations above its neighbours' mean is clamped as a firefly. */
#define PT_FIREFLY_DEVIATIONS 16.0f
/* Noise and residuals are measured in a square window that reaches this far from its centre. */
#define PT_NOISE_RADIUS 3

PT_KERNEL_FN pt_vec3 pt_guide_albedo(const pt_guide *guide) {
    return pt_add(guide->albedo, pt_splat(PT_ALBEDO_FLOOR));
}

PT_KERNEL_FN pt_vec3 pt_guide_demodulate(const pt_guide *guide) {
    pt_vec3 albedo = pt_guide_albedo(guide);
    return pt_v3(guide->color.x / albedo.x, guide->color.y / albedo.y, guide->color.z / albedo.z);
}

/* The brightness of the demodulated colour, with a ceiling that keeps variances finite. */
PT_KERNEL_FN float pt_guide_light(const pt_guide *guide) {
    return pt_min(pt_mean(pt_guide_demodulate(guide)), 1e15f);
}

typedef struct {
    uint32_t column, row;
} pt_denoise_position;

PT_KERNEL_FN pt_denoise_position pt_denoise_position_of(const pt_guide_image *image, size_t slot) {
    pt_denoise_position at = {.column = (uint32_t)slot % image->width,
                              .row = (uint32_t)slot / image->width};
    return at;
}

/* The slot at the offset (x, y), or PT_NONE outside the image. */
PT_KERNEL_FN uint32_t pt_denoise_slot_at(const pt_guide_image *image, pt_denoise_position at,
                                         int32_t x, int32_t y) {
    uint32_t column = at.column + (uint32_t)x, row = at.row + (uint32_t)y;
    return column < image->width && row < image->height ? row * image->width + column : PT_NONE;
}

/* The same, but PT_NONE for a fixed pixel too, which takes no part in filtering. */
PT_KERNEL_FN uint32_t pt_denoise_neighbor(const pt_guide_image *image, pt_denoise_position at,
                                          int32_t x, int32_t y) {
    uint32_t slot = pt_denoise_slot_at(image, at, x, y);
    return slot == PT_NONE || PT_FETCH_WORD(&image->guides[slot].fixed) ? PT_NONE : slot;
}

/* The square of a second difference, relative to the values. It is at most 1, so that a firefly or
 * a highlight cannot dominate a window. `base` keeps small differences in proportion. */
PT_KERNEL_FN float pt_denoise_curvature(float before, float value, float after, float base) {
    float between = 0.5f * (before + after);
    return pt_square((value - between) / (value + between + base + 1e-30f));
}

/* One pixel's sample of the noise, from second differences along four lines through it. An edge
 * leaves one of the lines smooth, and a texture leaves either the colour or the demodulated colour
 * smooth, so the least of those counts. A difference that the guides share counts for less. */
PT_KERNEL_FN pt_noise_estimate pt_denoise_sample_noise(const pt_denoise_prepare_params *params,
                                                       pt_denoise_position at,
                                                       const pt_guide *center, float mean_light) {
    const pt_guide_image *image = &params->image;
    float albedo = pt_mean(pt_guide_albedo(center)), base = 3.1f * mean_light;
    float least = 1.0f, sum = 0.0f, detail = 0.0f, albedo_edge = 0.0f, lines = 0.0f;
    for (int32_t i = 0; i < 4; i++) {
        int32_t x = i % 3 - 1, y = i / 3 - 1;
        uint32_t first = pt_denoise_neighbor(image, at, x, y),
                 second = pt_denoise_neighbor(image, at, -x, -y);
        if (first == PT_NONE || second == PT_NONE)
            continue;
        pt_guide a = PT_FETCH(&image->guides[first]), b = PT_FETCH(&image->guides[second]);
        float in_light = pt_denoise_curvature(pt_guide_light(&a), pt_guide_light(center),
                                              pt_guide_light(&b), base);
        float in_color =
            pt_denoise_curvature(pt_mean(pt_xyz(a.color)), pt_mean(pt_xyz(center->color)),
                                 pt_mean(pt_xyz(b.color)), base * albedo);
        float in_albedo = pt_denoise_curvature(pt_mean(pt_guide_albedo(&a)), albedo,
                                               pt_mean(pt_guide_albedo(&b)), 0.0f);
        pt_vec3 bend = pt_sub(center->normal, pt_lerp3(a.normal, b.normal, 0.5f));
        float in_normal = pt_dot(bend, bend), noise = pt_min(in_light, in_color);
        float shared = params->strengths.shared_detail * pt_fma(0.11f, in_albedo, in_normal);
        noise *= noise / (noise + shared + 1e-12f);
        least = pt_min(least, noise);
        sum += noise;
        detail += pt_fma(0.55f, in_albedo, in_normal);
        albedo_edge += in_albedo;
        lines += 1.0f;
    }
    pt_noise_estimate sample = {.deviation = -1.0f, .detail = 0.0f, .albedo_edge = 0.0f};
    if (lines > 0.0f) {
        sample.deviation = sqrtf(pt_fma(0.18f, sum / lines, least));
        sample.detail = detail / lines;
        sample.albedo_edge = albedo_edge / lines;
    }
    return sample;
}

/* Writes a pixel's demodulated colour, clamped if it is a firefly, and its sample of the noise. */
PT_KERNEL_FN void pt_denoise_prepare_kernel(const pt_denoise_prepare_params *params, size_t item) {
    const pt_guide_image *image = &params->image;
    const pt_guide center = PT_FETCH(&image->guides[item]);
    if (center.fixed) {
        params->colors[item] = pt_v4(0.0f, 0.0f, 0.0f, 0.0f);
        params->samples[item].deviation = -1.0f;
        return;
    }
    pt_denoise_position at = pt_denoise_position_of(image, item);
    float count = 0.0f, sum = 0.0f, squares = 0.0f, own = pt_guide_light(&center);
    for (int32_t y = -2; y <= 2; y++) {
        for (int32_t x = -2; x <= 2; x++) {
            uint32_t slot = pt_denoise_neighbor(image, at, x, y);
            if (slot == PT_NONE || slot == item)
                continue;
            pt_guide other = PT_FETCH(&image->guides[slot]);
            float value = pt_guide_light(&other);
            count += 1.0f;
            sum += value;
            squares = pt_fma(value, value, squares);
        }
    }
    float mean = count > 0.0f ? sum / count : own;
    float deviation = count > 0.0f ? pt_safe_sqrt(squares / count - mean * mean) : 0.0f;
    float most = pt_fma(deviation, PT_FIREFLY_DEVIATIONS, mean);
    pt_vec3 light = pt_scale(pt_guide_demodulate(&center), own > most ? most / own : 1.0f);
    params->colors[item] =
        pt_v4(light.x, light.y, light.z, pt_lerp(mean, pt_min(own, most), 0.85f));
    params->samples[item] = pt_denoise_sample_noise(params, at, &center, mean);
}

/* Averages the samples of the noise around a pixel, and turns its brightness into a variance. */
PT_KERNEL_FN void pt_denoise_variance_kernel(const pt_denoise_variance_params *params,
                                             size_t item) {
    pt_denoise_position at = pt_denoise_position_of(&params->image, item);
    pt_noise_estimate mean = {
        .deviation = 0.0f, .detail = 0.0f, .albedo_edge = params->samples[item].albedo_edge};
    float count = 1e-6f;
    for (int32_t y = -PT_NOISE_RADIUS; y <= PT_NOISE_RADIUS; y++) {
        for (int32_t x = -PT_NOISE_RADIUS; x <= PT_NOISE_RADIUS; x++) {
            uint32_t slot = pt_denoise_slot_at(&params->image, at, x, y);
            if (slot == PT_NONE || params->samples[slot].deviation < 0.0f)
                continue;
            mean.deviation += params->samples[slot].deviation;
            mean.detail += params->samples[slot].detail;
            count += 1.0f;
        }
    }
    mean.deviation /= count;
    mean.detail /= count;
    params->noise[item] = mean;
    params->colors[item].w = 4000.0f * pt_square(mean.deviation * params->colors[item].w);
}

/* Close to exp(-distance), but cheaper, and exactly 0 from 8 on, so that no part of a very bright
 * pixel leaks across an edge. */
PT_KERNEL_FN float pt_denoise_weight(float distance) {
    return pt_square(pt_square(pt_square(pt_max(pt_fma(distance, -0.125f, 1.0f), 0.0f))));
}

/* The filtered colour with the albedo multiplied back in, and in w the residual, relative to the
 * brightness. */
PT_KERNEL_FN pt_vec4 pt_denoise_remodulate(const pt_guide *guide, pt_vec3 light) {
    pt_vec3 color = pt_mul(light, pt_guide_albedo(guide));
    float raw = pt_mean(pt_xyz(guide->color)), filtered = pt_mean(color);
    return pt_v4(color.x, color.y, color.z,
                 (raw - filtered) / (pt_fma(3.25f, filtered, raw) + 1e-30f));
}

/* One level of the filter: 3 x 3 taps on a square lattice. */
PT_KERNEL_FN void pt_denoise_filter_kernel(const pt_denoise_filter_params *params, size_t item) {
    const pt_guide_image *image = &params->image;
    const pt_guide center = PT_FETCH(&image->guides[item]);
    if (center.fixed) {
        params->output[item] = pt_v4(0.0f, 0.0f, 0.0f, 0.0f);
        return;
    }
    pt_denoise_position at = pt_denoise_position_of(image, item);
    const pt_vec4 own = PT_FETCH(&params->input[item]);
    int32_t across = params->step_x, down = params->step_y;
    float spacing = sqrtf((float)(across * across + down * down));
    float depth_scale =
        1.0f / (center.depth * (0.015f + 40.0f * spacing / (float)image->picture_height) + 1e-30f);
    /* The first level is nearly a box, since the later levels never mix adjacent pixels. */
    float falloff = spacing > 1.0f ? 0.5f : 0.17f;
    pt_vec3 sum = pt_xyz(own);
    float weights = 1.0f, variance = own.w;
    for (int32_t i = 0; i < 9; i++) {
        int32_t x = i % 3 - 1, y = i / 3 - 1;
        uint32_t slot =
            pt_denoise_neighbor(image, at, x * across - y * down, x * down + y * across);
        if (slot == PT_NONE || slot == item)
            continue;
        pt_guide other = PT_FETCH(&image->guides[slot]);
        pt_vec4 light = PT_FETCH(&params->input[slot]);
        pt_vec3 change = pt_sub(pt_xyz(light), pt_xyz(own)),
                turn = pt_sub(other.normal, center.normal),
                tint = pt_sub(other.albedo, center.albedo);
        float contrast_sq = pt_fma(0.12f, pt_dot(change, change), pt_square(pt_mean(change)));
        float allowed = pt_fma(0.6f, pt_max(own.w, light.w), pt_min(own.w, light.w));
        float weight = pt_denoise_weight(falloff * (float)(x * x + y * y) +
                                         sqrtf(contrast_sq / (allowed + 1e-30f)) +
                                         params->strengths.normal * pt_dot(turn, turn) +
                                         params->strengths.albedo * pt_dot(tint, tint) +
                                         depth_scale * fabsf(other.depth - center.depth));
        sum = pt_along(sum, pt_xyz(light), weight);
        variance = pt_fma(weight * weight, light.w, variance);
        weights += weight;
    }
    sum = pt_scale(sum, 1.0f / weights);
    params->output[item] = params->is_last
                               ? pt_denoise_remodulate(&center, sum)
                               : pt_v4(sum.x, sum.y, sum.z, 0.66f * variance / (weights * weights));
}

/* What the residuals around a pixel are like. */
typedef struct {
    float size;        /* The mean magnitude, among the nearest 5 x 5. */
    float correlation; /* Between adjacent pixels, in the direction that has most; at least 0. */
} pt_residual;

PT_KERNEL_FN float pt_denoise_residual_at(const pt_denoise_blend_params *params,
                                          pt_denoise_position at, int32_t x, int32_t y) {
    uint32_t slot = pt_denoise_slot_at(&params->image, at, x, y);
    return slot == PT_NONE ? 0.0f : PT_FETCH_WORD(&params->input[slot].w);
}

PT_KERNEL_FN pt_residual pt_denoise_measure_residual(const pt_denoise_blend_params *params,
                                                     pt_denoise_position at) {
    enum { SIDE = 2 * PT_NOISE_RADIUS + 1, FIRST = -PT_NOISE_RADIUS - 1 };
    /* A row of the window and the row below it, with one more pixel at each end. */
    float row[SIDE + 2], below[SIDE + 2];
    PT_UNROLL
    for (int32_t i = 0; i < SIDE + 2; i++)
        below[i] = pt_denoise_residual_at(params, at, FIRST + i, -PT_NOISE_RADIUS);
    float size = 0.0f, squares = 1e-12f, right = 0.0f, down = 0.0f, falling = 0.0f, rising = 0.0f;
    for (int32_t y = -PT_NOISE_RADIUS; y <= PT_NOISE_RADIUS; y++) {
        PT_UNROLL
        for (int32_t i = 0; i < SIDE + 2; i++) {
            row[i] = below[i];
            below[i] = pt_denoise_residual_at(params, at, FIRST + i, y + 1);
        }
        PT_UNROLL
        for (int32_t i = 1; i <= SIDE; i++) {
            int32_t x = FIRST + i;
            size += x * x <= 4 && y * y <= 4 ? fabsf(row[i]) : 0.0f;
            squares = pt_fma(row[i], row[i], squares);
            right = pt_fma(row[i], row[i + 1], right);
            down = pt_fma(row[i], below[i], down);
            falling = pt_fma(row[i], below[i + 1], falling);
            rising = pt_fma(row[i], below[i - 1], rising);
        }
    }
    float most = pt_max(pt_max(right, down), pt_max(falling, rising));
    pt_residual residual = {.size = size / 25.0f, .correlation = pt_max(most, 0.0f) / squares};
    return residual;
}

/* Blends the raw colour back in, as a Wiener filter would. The noise of different pixels is
 * independent, so a residual is lost detail if it is larger than the noise, or if adjacent pixels
 * share it. Detail in the guides makes lost detail more likely too. */
PT_KERNEL_FN void pt_denoise_blend_kernel(const pt_denoise_blend_params *params, size_t item) {
    const pt_guide *guide = &params->image.guides[item];
    const pt_vec4 raw = PT_FETCH(&guide->color);
    if (PT_FETCH_WORD(&guide->fixed)) {
        params->output[item] = raw;
        return;
    }
    const pt_denoise_strengths *strengths = &params->strengths;
    pt_noise_estimate noise = params->noise[item];
    pt_residual residual =
        pt_denoise_measure_residual(params, pt_denoise_position_of(&params->image, item));
    float lost = pt_square(residual.size) + strengths->detail * noise.detail +
                 strengths->albedo_edge * noise.albedo_edge + 1e-12f;
    lost *= pt_fma(strengths->correlation, pt_square(pt_square(residual.correlation)), 1.0f);
    float ratio = strengths->noise * pt_square(noise.deviation) / lost;
    float kept = 1.0f / pt_fma(ratio, ratio + 2.9f, 1.0f);
    /* Even a small share of a firefly would show, so it returns only with nearly all of the rest.
     */
    pt_vec3 filtered = pt_xyz(PT_FETCH(&params->input[item]));
    float most = 1.25f * pt_mean(filtered), brightness = pt_mean(pt_xyz(raw));
    float dimming = brightness > most ? pt_lerp(most / brightness, 1.0f, kept * kept) : 1.0f;
    pt_vec3 color = pt_lerp3(filtered, pt_scale(pt_xyz(raw), dimming), kept);
    params->output[item] = pt_v4(color.x, color.y, color.z, raw.w);
}
