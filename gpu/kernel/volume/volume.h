/* Light between surfaces: sampling a ray's free flight, and estimating a shadow ray's
 * transmittance. A volume is a box in the air; a medium fills a solid. Grids are crossed by delta
 * tracking and ratio tracking (Novák et al. 2014), with a majorant for each coarse cell. */
#pragma once

#include "gpu/kernel/sample/sampler.h"
#include "gpu/kernel/util/texture.h"

typedef struct {
    float distance; /* The ray's limit, if there is no collision before that. */
    pt_vec3 albedo;
    float anisotropy;
} pt_collision;

PT_KERNEL_FN float pt_sample_optical_depth(float random) {
    return -logf(1.0f - random);
}

/* The part of a ray that lies in a volume. `entry` and `direction` are in the unit cube's space;
 * `start` and `length` are distances along the ray. */
typedef struct {
    pt_vec3 entry, direction;
    float start, length;
} pt_volume_segment;

/* The ray misses the volume if the result's length is not above 0. */
PT_KERNEL_FN pt_volume_segment pt_volume_clip_ray(const pt_volume *volume, pt_vec3 origin,
                                                  pt_vec3 direction, float limit) {
    origin = pt_affine_point(&volume->to_unit, origin);
    direction = pt_affine_vector(&volume->to_unit, direction);
    pt_vec3 inverse = pt_safe_inverse3(direction);
    pt_vec3 low = pt_mul(pt_negate(origin), inverse),
            high = pt_mul(pt_sub(pt_splat(1.0f), origin), inverse);
    float start = pt_max(pt_largest(pt_min3(low, high)), 0.0f);
    float end = pt_min(-pt_largest(pt_negate(pt_max3(low, high))), limit);
    pt_volume_segment segment = {.entry = pt_along(origin, direction, start),
                                 .direction = direction,
                                 .start = start,
                                 .length = end - start};
    /* Tracking along a ray with no direction, or with a NaN, would never end. */
    float pace = pt_mean(pt_abs(direction));
    if (!(pace > 0.0f && pace + pt_mean(pt_abs(segment.entry)) < PT_FAR))
        segment.length = 0.0f;
    return segment;
}

/* One axis of a DDA through the majorant grid (Amanatides and Woo 1987). */
typedef struct {
    int32_t cell, step;
    float next, stride; /* The distance to the next cell, and across a cell. */
} pt_dda_axis;

PT_KERNEL_FN pt_dda_axis pt_dda_start(float entry, float direction, uint32_t cells) {
    float count = (float)cells, cell = pt_clamp(floorf(entry * count), 0.0f, count - 1.0f);
    float stride = pt_safe_inverse(direction) / count;
    pt_dda_axis axis = {.cell = (int32_t)cell,
                        .step = stride < 0.0f ? -1 : 1,
                        .next = (cell + (stride < 0.0f ? 0.0f : 1.0f) - entry * count) * stride,
                        .stride = fabsf(stride)};
    return axis;
}

/* Steps into the next cell. Returns false if the step leaves the grid. */
PT_KERNEL_FN bool pt_dda_step(pt_dda_axis *axis, uint32_t cells) {
    axis->cell += axis->step;
    axis->next += axis->stride;
    return (uint32_t)axis->cell < cells;
}

/* If `transmittance` is NULL, delta tracking: returns the distance along the segment of a real
 * collision, or PT_FAR, and sets *value to the grid's value there. Otherwise ratio tracking:
 * multiplies *transmittance by an estimate for the segment. `depth` is the optical depth of the
 * first tentative collision. */
PT_KERNEL_FN float pt_volume_track(const pt_volume *volume, const pt_volume_segment *segment,
                                   float depth, uint32_t *rng, float *value, float *transmittance) {
    const uint32_t *cells = volume->cells;
    pt_dda_axis x = pt_dda_start(segment->entry.x, segment->direction.x, cells[0]);
    pt_dda_axis y = pt_dda_start(segment->entry.y, segment->direction.y, cells[1]);
    pt_dda_axis z = pt_dda_start(segment->entry.z, segment->direction.z, cells[2]);
    for (float at = 0.0f;;) {
        float majorant = PT_FETCH_WORD(
            &volume->majorants[((size_t)z.cell * cells[1] + y.cell) * cells[0] + x.cell]);
        float to_exit = pt_min(x.next, pt_min(y.next, z.next)),
              end = pt_min(to_exit, segment->length);
        float rate = majorant * volume->density, cell_depth = rate * pt_max(end - at, 0.0f);
        if (depth < cell_depth) {
            at += depth / rate;
            *value =
                pt_texture_lookup_3d(volume->grid, pt_along(segment->entry, segment->direction, at))
                    .x;
            float real_share = pt_min(*value / majorant, 1.0f), random = pt_rng_next(rng);
            if (!transmittance && random < real_share)
                return at;
            if (transmittance) {
                *transmittance *= 1.0f - real_share;
                if (*transmittance < 0.1f) { /* Russian roulette ends a dim shadow ray. */
                    *transmittance = random * 0.1f < *transmittance ? 0.1f : 0.0f;
                    if (*transmittance == 0.0f)
                        return at;
                }
            }
            depth = pt_sample_optical_depth(pt_rng_next(rng));
            continue;
        }
        depth -= cell_depth;
        at = pt_max(at, end);
        if (!(to_exit < segment->length))
            return PT_FAR;
        bool in_grid = to_exit == x.next   ? pt_dda_step(&x, cells[0])
                       : to_exit == y.next ? pt_dda_step(&y, cells[1])
                                           : pt_dda_step(&z, cells[2]);
        if (!in_grid)
            return PT_FAR;
    }
}

/* Samples a collision among the scene's volumes. Volumes may overlap: each samples its own free
 * flight, and the nearest collision wins. */
PT_KERNEL_FN pt_collision pt_volumes_sample_collision(const pt_kernel_scene *scene,
                                                      const pt_ray *ray, pt_vec4 random) {
    pt_collision collision = {.distance = ray->distance};
    uint32_t rng = pt_hash(pt_float_bits(random.z)) ^ pt_float_bits(random.w) * 0x9e3779b1u;
    for (uint32_t i = 0; i < scene->volume_count; i++) {
        const pt_volume volume = PT_FETCH(&scene->volumes[i]);
        pt_volume_segment segment =
            pt_volume_clip_ray(&volume, ray->origin, ray->direction, collision.distance);
        if (!(segment.length > 0.0f))
            continue;
        float depth = pt_sample_optical_depth(i ? pt_rng_next(&rng) : random.x), value = 0.0f;
        float distance = volume.grid ? pt_volume_track(&volume, &segment, depth, &rng, &value, NULL)
                                     : depth / volume.density;
        if (!(distance < segment.length))
            continue;
        collision.distance = segment.start + distance;
        collision.albedo = volume.albedo;
        collision.anisotropy = volume.anisotropy;
        if (volume.ramp)
            collision.albedo =
                pt_mul(collision.albedo,
                       pt_xyz(pt_texture_lookup_1d(
                           volume.ramp, pt_fma(value, volume.ramp_scale, volume.ramp_start))));
    }
    return collision;
}

/* The transmittance of all the scene's volumes along a ray. `direction` is of unit length. */
PT_KERNEL_FN float pt_volumes_transmittance(const pt_kernel_scene *scene, pt_vec3 origin,
                                            pt_vec3 direction, float distance, uint32_t *rng) {
    float transmittance = 1.0f, value = 0.0f;
    for (uint32_t i = 0; i < scene->volume_count && transmittance > 0.0f; i++) {
        const pt_volume volume = PT_FETCH(&scene->volumes[i]);
        pt_volume_segment segment = pt_volume_clip_ray(&volume, origin, direction, distance);
        if (segment.length > 0.0f && volume.grid)
            pt_volume_track(&volume, &segment, pt_sample_optical_depth(pt_rng_next(rng)), rng,
                            &value, &transmittance);
        else if (segment.length > 0.0f)
            transmittance *= expf(-volume.density * segment.length);
    }
    return transmittance;
}

/* Samples a collision in a solid's homogeneous medium. One channel's extinction gives the distance,
 * and the throughput is weighted by the balance heuristic over all three channels (Chiang, Kutz and
 * Burley 2016). */
PT_KERNEL_FN pt_collision pt_medium_sample_collision(const pt_medium_coefficients *medium,
                                                     float limit, pt_vec4 random,
                                                     pt_vec3 *throughput) {
    pt_vec3 shares = pt_scale(*throughput, 1.0f / (3.0f * pt_mean(*throughput))),
            extinction = medium->extinction;
    float chosen = random.y < shares.x              ? extinction.x
                   : random.y < shares.x + shares.y ? extinction.y
                                                    : extinction.z;
    pt_collision collision = {.distance = pt_min(pt_sample_optical_depth(random.x) / chosen, limit),
                              .albedo = medium->albedo,
                              .anisotropy = medium->anisotropy};
    pt_vec3 weight = pt_beer_lambert(extinction, collision.distance);
    if (collision.distance < limit)
        weight = pt_mul(weight, extinction);
    *throughput =
        pt_scale(pt_mul(*throughput, weight), 1.0f / pt_max(pt_dot(shares, weight), 1e-30f));
    return collision;
}
