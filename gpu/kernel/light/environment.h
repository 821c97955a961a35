/* Light from infinitely far away: the environment and suns. An environment map is sampled in
 * latitude and longitude, with +Y at the top, its left edge towards -Z and its centre towards +Z.
 */
#pragma once

#include "gpu/kernel/sample/cdf.h"

#include "gpu/kernel/util/texture.h"

typedef struct {
    pt_vec3 radiance;
    float pdf; /* Per solid angle, that a sample of the distant lights has this direction. */
} pt_distant_radiance;

/* The direction of the point (u, v) of a latitude-longitude map, and the sine of its polar angle.
 */
PT_KERNEL_FN pt_vec3 pt_latlong_direction(float u, float v, float *sine) {
    float cosine;
    pt_sincos(v * PT_PI, sine, &cosine);
    pt_vec3 around = pt_cylindrical(*sine, u - floorf(u), cosine);
    return pt_v3(-around.y, around.z, around.x);
}

/* From a direction in the map's space to the world, and back. */
PT_KERNEL_FN pt_vec3 pt_environment_to_world(const pt_environment *environment, pt_vec3 d) {
    return environment->z_up ? pt_v3(d.x, -d.z, d.y) : d;
}

PT_KERNEL_FN pt_vec3 pt_environment_from_world(const pt_environment *environment, pt_vec3 d) {
    return environment->z_up ? pt_v3(d.x, d.z, -d.y) : d;
}

/* The map's radiance and pdf at (u, v), given the probability of the CDF's cell there. */
PT_KERNEL_FN pt_distant_radiance pt_environment_at(const pt_environment *environment, float u,
                                                   float v, float sine, float cell_probability) {
    float cells = (float)environment->width * (float)environment->height;
    float unused;
    pt_vec4 texel = environment->is_cube ? pt_texture_lookup(environment->picture, PT_TEXTURE_CUBE,
                                                             pt_latlong_direction(u, v, &unused), 0)
                                         : pt_texture_lookup_2d(environment->picture, u, v);
    pt_distant_radiance result = {.radiance = pt_mul(environment->color, pt_xyz(texel)),
                                  .pdf = environment->probability * cell_probability * cells /
                                         (2.0f * PT_PI * PT_PI * pt_max(sine, 1e-8f))};
    return result;
}

/* The environment in direction d. Without a map, only BSDF samples find the environment. */
PT_KERNEL_FN pt_distant_radiance pt_environment_eval(const pt_environment *environment, pt_vec3 d,
                                                     uint32_t features) {
    if (!(features & PT_FEATURE_ENVIRONMENT) || !environment->picture) {
        pt_distant_radiance result = {
            .radiance =
                pt_scale(environment->color, 1.0f + pt_max(pt_dot(d, environment->glow), 0.0f)),
            .pdf = 0.0f};
        return result;
    }
    d = pt_environment_from_world(environment, d);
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

/* Samples a row from the marginal CDF, and then a column from that row's CDF. */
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
    *direction =
        pt_environment_to_world(environment, pt_latlong_direction(u - environment->turn, v, &sine));
    return pt_environment_at(environment, u, v, sine, row.probability * column.probability);
}

/* The radiance and pdf of any direction in a sun's disc. A sun of no size is a delta light, for
 * which these are its irradiance and its selection probability. */
PT_KERNEL_FN pt_distant_radiance pt_sun_eval(const pt_sun *sun) {
    pt_distant_radiance result = {.radiance = sun->irradiance, .pdf = sun->probability};
    if (sun->cap > 0.0f) {
        result.radiance = pt_scale(result.radiance, PT_INV_PI / (sun->cap * (2.0f - sun->cap)));
        result.pdf *= 0.5f * PT_INV_PI / sun->cap;
    }
    return result;
}

PT_KERNEL_FN bool pt_sun_contains(const pt_sun *sun, pt_vec3 direction) {
    pt_vec3 chord = pt_sub(direction, sun->direction);
    return pt_dot(chord, chord) < 2.0f * sun->cap;
}

/* Samples a direction uniformly in the sun's cone. */
PT_KERNEL_FN pt_vec3 pt_sun_sample(const pt_sun *sun, float u, float v) {
    pt_basis basis = pt_basis_around(sun->direction);
    float drop = u * sun->cap;
    return pt_from_local(&basis, pt_cylindrical(sqrtf(drop * (2.0f - drop)), v, 1.0f - drop));
}
