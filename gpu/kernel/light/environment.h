/* Light from infinitely far away. A picture is in latitude and longitude, with +Y at the top, its
 * left edge towards -Z and its centre towards +Z. */
#pragma once

#include "gpu/kernel/types.h"
#include "gpu/kernel/util/texture.h"

typedef struct {
    uint32_t index;
    float within; /* Where in the outcome's share the random number fell, in [0, 1). */
    float probability;
} pt_discrete_sample;

PT_KERNEL_FN float pt_cdf_probability(const pt_cdf_entry *steps, uint32_t index) {
    return PT_FETCH_WORD(&steps[index + 1].below) - PT_FETCH_WORD(&steps[index].below);
}

/* Inverts the cumulative distribution, which keeps the stratification of u. The guides (Chen and
 * Asau 1974) leave the search a step or two. */
PT_KERNEL_FN pt_discrete_sample pt_cdf_sample(const pt_cdf_entry *steps, uint32_t count, float u) {
    uint32_t cell = (uint32_t)((uint64_t)(uint32_t)(u * 0x1p24f) * count >> 24);
    uint32_t low = PT_FETCH_WORD(&steps[cell].guide), high = PT_FETCH_WORD(&steps[cell + 1].guide);
    while (low < high) {
        uint32_t middle = (low + high + 1) / 2;
        if (PT_FETCH_WORD(&steps[middle].below) <= u)
            low = middle;
        else
            high = middle - 1;
    }
    pt_discrete_sample outcome = {low, 0.0f, pt_cdf_probability(steps, low)};
    outcome.within = pt_min((u - PT_FETCH_WORD(&steps[low].below)) / outcome.probability, 0.99999f);
    return outcome;
}

typedef struct {
    pt_vec3 radiance;
    float pdf; /* That light sampling picks this direction, for each unit of solid angle. */
} pt_distant_radiance;

/* The direction of a point of a picture in latitude and longitude. */
PT_KERNEL_FN pt_vec3 pt_sky_direction(float u, float v, float *sine) {
    float cosine;
    pt_sincos(v * PT_PI, sine, &cosine);
    pt_vec3 around = pt_cylindrical(*sine, u - floorf(u), cosine);
    return pt_v3(-around.y, around.z, around.x);
}

PT_KERNEL_FN pt_distant_radiance pt_environment_at(const pt_environment *environment, float u,
                                                   float v, float sine, float cell_probability) {
    float cells = (float)environment->width * (float)environment->height;
    float unused;
    pt_vec4 texel = environment->is_cube ? pt_lookup(environment->picture, PT_TEXTURE_CUBE,
                                                     pt_sky_direction(u, v, &unused), 0)
                                         : pt_texture_lookup_2d(environment->picture, u, v);
    pt_distant_radiance sky = {pt_mul(environment->color, pt_xyz(texel)),
                               environment->probability * cell_probability * cells /
                                   (2.0f * PT_PI * PT_PI * pt_max(sine, 1e-8f))};
    return sky;
}

PT_KERNEL_FN pt_distant_radiance pt_environment_eval(const pt_environment *environment, pt_vec3 d,
                                                     uint32_t features) {
    if (!(features & PT_FEATURE_ENVIRONMENT) || !environment->picture) {
        pt_distant_radiance sky = {
            pt_scale(environment->color, 1.0f + pt_max(pt_dot(d, environment->glow), 0.0f)), 0.0f};
        return sky;
    }
    float sine = sqrtf(pt_fma(d.x, d.x, d.z * d.z));
    float u = pt_fma(atan2f(d.x, -d.z), 0.5f * PT_INV_PI, environment->turn);
    float v = atan2f(sine, d.y) * PT_INV_PI;
    u -= floorf(u);
    float width = (float)environment->width, height = (float)environment->height;
    uint32_t column = (uint32_t)pt_clamp(u * width, 0.0f, width - 1.0f);
    uint32_t row = (uint32_t)pt_clamp(v * height, 0.0f, height - 1.0f);
    const pt_cdf_entry *columns = environment->columns + (size_t)row * (environment->width + 1);
    return pt_environment_at(environment, u, v, sine,
                             pt_cdf_probability(environment->rows, row) *
                                 pt_cdf_probability(columns, column));
}

PT_KERNEL_FN pt_distant_radiance pt_environment_sample(const pt_environment *environment,
                                                       float random_row, float random_column,
                                                       pt_vec3 *direction) {
    pt_discrete_sample row = pt_cdf_sample(environment->rows, environment->height, random_row);
    pt_discrete_sample column =
        pt_cdf_sample(environment->columns + (size_t)row.index * (environment->width + 1),
                      environment->width, random_column);
    float u = ((float)column.index + column.within) / (float)environment->width;
    float v = ((float)row.index + row.within) / (float)environment->height;
    float sine;
    *direction = pt_sky_direction(u - environment->turn, v, &sine);
    return pt_environment_at(environment, u, v, sine, row.probability * column.probability);
}

/* A sun with no size has its irradiance for radiance, as it would over one steradian. */
PT_KERNEL_FN pt_distant_radiance pt_sun_eval(const pt_sun *sun) {
    pt_distant_radiance sky = {sun->irradiance, sun->probability};
    if (sun->cap > 0.0f) {
        sky.radiance = pt_scale(sky.radiance, PT_INV_PI / (sun->cap * (2.0f - sun->cap)));
        sky.pdf *= 0.5f * PT_INV_PI / sun->cap;
    }
    return sky;
}

PT_KERNEL_FN bool pt_sun_contains(const pt_sun *sun, pt_vec3 direction) {
    pt_vec3 chord = pt_sub(direction, sun->direction);
    return pt_dot(chord, chord) < 2.0f * sun->cap;
}

PT_KERNEL_FN pt_vec3 pt_sun_sample(const pt_sun *sun, float u, float v) {
    pt_basis basis = pt_basis_around(sun->direction);
    float drop = u * sun->cap;
    return pt_from_local(&basis, pt_cylindrical(sqrtf(drop * (2.0f - drop)), v, 1.0f - drop));
}
