/* Resolving a film: from its sums to the pixels of a pass. */
#pragma once

#include "gpu/kernel/film/picture.h"
#include "gpu/kernel/film/variance.h"

/* The share of its unshadowed light that a shadow catcher receives. */
PT_KERNEL_FN float pt_shadow_catcher_ratio(float caught, float unshadowed) {
    /* A GPU's fast division of equal numbers does not give exactly 1. */
    return unshadowed > 0.0f && caught != unshadowed ? caught / unshadowed : 1.0f;
}

/* The share of its light that a shadow catcher loses to shadows: its alpha. */
PT_KERNEL_FN float pt_film_caught_shadow(const pt_kernel_film *film, uint32_t slot,
                                         uint32_t samples) {
    float caught = pt_mean(pt_film_mean(film, PT_LAYER_CAUGHT, slot, samples)),
          whole = pt_mean(pt_film_mean(film, PT_LAYER_UNSHADOWED, slot, samples));
    return pt_max(1.0f - pt_shadow_catcher_ratio(caught, whole), 0.0f);
}

/* A pixel's alpha, given the alpha of the shadow catchers in it. Needs PT_LAYER_COVERAGE. */
PT_KERNEL_FN float pt_film_alpha(const pt_kernel_film *film, uint32_t slot, uint32_t samples,
                                 float shadow) {
    pt_vec3 coverage = pt_film_mean(film, PT_LAYER_COVERAGE, slot, samples);
    return pt_min(pt_fma(coverage.y, shadow, coverage.x), 1.0f);
}

/* The backdrop as the shadow catchers in a pixel show it. Needs their layers. */
PT_KERNEL_FN pt_vec3 pt_film_caught_backdrop(const pt_kernel_film *film, uint32_t slot,
                                             uint32_t samples) {
    pt_vec3 caught = pt_film_mean(film, PT_LAYER_CAUGHT, slot, samples),
            whole = pt_film_mean(film, PT_LAYER_UNSHADOWED, slot, samples);
    pt_vec3 lit = pt_v3(pt_shadow_catcher_ratio(caught.x, whole.x),
                        pt_shadow_catcher_ratio(caught.y, whole.y),
                        pt_shadow_catcher_ratio(caught.z, whole.z));
    return pt_mul(lit, pt_film_mean(film, PT_LAYER_BACKDROP, slot, samples));
}

/* A pixel's premultiplied colour, with any shadow catcher composited in. The alpha in w is 1 unless
 * the film has PT_LAYER_COVERAGE. */
PT_KERNEL_FN pt_vec4 pt_film_composite(const pt_kernel_film *film, uint32_t slot,
                                       uint32_t samples) {
    pt_vec3 color = pt_film_mean(film, PT_LAYER_COLOR, slot, samples);
    float shade = 0.0f, alpha = 1.0f;
    if (pt_film_has_layer(film, PT_LAYER_CAUGHT)) {
        color = pt_add(color, pt_film_caught_backdrop(film, slot, samples));
        shade = pt_film_caught_shadow(film, slot, samples);
    }
    if (pt_film_has_layer(film, PT_LAYER_COVERAGE))
        alpha = pt_film_alpha(film, slot, samples, shade);
    return pt_v4(color.x, color.y, color.z, alpha);
}

/* How many samples a slot has, when an active pixel has `samples`. `retired_at` may be NULL. */
PT_KERNEL_FN uint32_t pt_film_sample_count(const uint32_t *retired_at, uint32_t slot,
                                           uint32_t samples) {
    return retired_at && retired_at[slot] ? retired_at[slot] : samples;
}

/* Writes a premultiplied colour, or only its alpha if that is the target's pass. */
PT_KERNEL_FN void pt_write_color_or_alpha(const pt_resolve_target *target, size_t item,
                                          pt_vec4 color) {
    if (target->how.pass == PT_PASS_ALPHA)
        pt_write_pixel(target, item, pt_splat(color.w), 1.0f);
    else
        pt_write_color(target, item, color);
}

/* A pixel of a lobe pass or of a light group's pass. */
PT_KERNEL_FN pt_vec3 pt_film_share_of_color(const pt_film_resolve_params *params, uint32_t slot,
                                            uint32_t samples) {
    const pt_resolve_params *how = &params->target.how;
    const pt_kernel_film *film = &params->film;
    size_t position = how->pass == PT_PASS_LIGHT
                          ? pt_film_group_slot(film, how->group, slot)
                          : pt_film_layer_slot(film, PT_LAYER_OF_LOBE_PASS(how->pass), slot);
    pt_vec3 value = pt_film_mean_at(film, position, samples);
    return params->has_backdrop && pt_film_has_layer(film, PT_LAYER_CAUGHT)
               ? pt_add(value, pt_film_caught_backdrop(film, slot, samples))
               : value;
}

/* Writes one pixel of a pass that the film's layers hold. passes.h has the other passes. */
PT_KERNEL_FN void pt_film_resolve_kernel(const pt_film_resolve_params *params, size_t item) {
    const pt_resolve_target *target = &params->target;
    const pt_resolve_params *how = &target->how;
    const pt_kernel_film *film = &params->film;
    uint32_t pixel = pt_region_pixel(&how->region, params->area.picture_width, item);
    uint32_t slot = pt_film_area_slot(&params->area, pixel);
    uint32_t samples = pt_film_sample_count(params->retired_at, slot, how->samples);
    pt_vec3 value;
    if (how->pass == PT_PASS_COLOR || how->pass == PT_PASS_ALPHA) {
        pt_vec4 color = pt_film_composite(film, slot, samples),
                clean = params->denoised ? params->denoised[slot] : color;
        clean.w = params->denoised_shadow
                      ? pt_film_alpha(film, slot, samples, params->denoised_shadow[slot].x)
                      : color.w;
        pt_write_color_or_alpha(target, item, clean);
        return;
    }
    if (PT_PASSES_OF_RADIANCE >> how->pass & 1) {
        value = pt_film_share_of_color(params, slot, samples);
        value = how->as_bytes ? pt_display_transform(how, value) : pt_to_color_space(how, value);
    } else if (how->pass == PT_PASS_ALBEDO) {
        value = pt_film_mean(film, PT_LAYER_ALBEDO, slot, samples);
        value = how->as_bytes ? pt_to_srgb(value) : pt_to_color_space(how, value);
    } else if (how->pass == PT_PASS_NORMAL) {
        value = pt_film_mean(film, PT_LAYER_NORMAL, slot, samples);
        value = how->as_bytes ? pt_scale(value, 0.5f) : pt_sub(value, pt_splat(1.0f));
    } else if (how->pass == PT_PASS_VARIANCE) {
        value = pt_v3((float)pt_film_variance(film, slot, 0, samples),
                      (float)pt_film_variance(film, slot, 1, samples),
                      (float)pt_film_variance(film, slot, 2, samples));
        if (how->as_bytes)
            value = pt_to_srgb(
                pt_scale(pt_v3(sqrtf(value.x), sqrtf(value.y), sqrtf(value.z)), how->gain));
    } else if (how->as_bytes) { /* PT_PASS_SAMPLE_COUNT is the only pass left. */
        value = pt_splat((float)samples / (float)how->samples);
    } else {
        pt_write_integer(target, item, samples);
        return;
    }
    pt_write_pixel(target, item, value, 1.0f);
}
