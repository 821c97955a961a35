/* Light between surfaces: where a ray collides, and how much of a shadow ray is left. Grids are
 * walked by delta and ratio tracking (Novák et al. 2014), under the peak of each coarse cell. */
#pragma once

#include "gpu/kernel/sample/sampler.h"
#include "gpu/kernel/util/texture.h"

typedef struct {
    float distance; /* The limit, if there is no collision before it. */
    pt_vec3 albedo;
    float anisotropy;
} pt_collision;

PT_KERNEL_FN float pt_optical_depth(float random) {
    return -logf(1.0f - random);
}

/* A ray's way through a medium's unit cube. */
typedef struct {
    pt_vec3 entry, direction;
    float start, length;
} pt_chord;

PT_KERNEL_FN pt_chord pt_chord_through(const pt_medium *medium, pt_vec3 origin, pt_vec3 direction,
                                       float limit) {
    origin = pt_map_point(&medium->to_unit, origin);
    direction = pt_map_vector(&medium->to_unit, direction);
    pt_vec3 inverse = pt_safe_inverse3(direction);
    pt_vec3 low = pt_mul(pt_negate(origin), inverse),
            high = pt_mul(pt_sub(pt_splat(1.0f), origin), inverse);
    float start = pt_max(pt_largest(pt_min3(low, high)), 0.0f);
    float end = pt_min(-pt_largest(pt_negate(pt_max3(low, high))), limit);
    pt_chord chord = {pt_along(origin, direction, start), direction, start, end - start};
    /* A walk along a ray with no direction, or with a NaN, would never end. */
    float pace = pt_mean(pt_abs(direction));
    if (!(pace > 0.0f && pace + pt_mean(pt_abs(chord.entry)) < PT_FAR))
        chord.length = 0.0f;
    return chord;
}

/* One axis of a walk from cell to cell. */
typedef struct {
    int32_t cell, step;
    float next, stride; /* The distance to the next wall, and between walls. */
} pt_cell_walk;

PT_KERNEL_FN pt_cell_walk pt_start_cell_walk(float entry, float direction, uint32_t cells) {
    float count = (float)cells, cell = pt_clamp(floorf(entry * count), 0.0f, count - 1.0f);
    float stride = pt_safe_inverse(direction) / count;
    pt_cell_walk walk = {(int32_t)cell, stride < 0.0f ? -1 : 1,
                         (cell + (stride < 0.0f ? 0.0f : 1.0f) - entry * count) * stride,
                         fabsf(stride)};
    return walk;
}

/* False if that leaves the grid. */
PT_KERNEL_FN bool pt_cross_wall(pt_cell_walk *walk, uint32_t cells) {
    walk->cell += walk->step;
    walk->next += walk->stride;
    return (uint32_t)walk->cell < cells;
}

/* Without `left`, returns the distance along the chord of a real collision, or PT_FAR, and sets
 * *value to the grid's there. With it, multiplies *left by an estimate of the transmittance. */
PT_KERNEL_FN float pt_walk_grid(const pt_medium *medium, const pt_chord *chord, float depth,
                                uint32_t *stream, float *value, float *left) {
    const uint32_t *cells = medium->cells;
    pt_cell_walk x = pt_start_cell_walk(chord->entry.x, chord->direction.x, cells[0]);
    pt_cell_walk y = pt_start_cell_walk(chord->entry.y, chord->direction.y, cells[1]);
    pt_cell_walk z = pt_start_cell_walk(chord->entry.z, chord->direction.z, cells[2]);
    for (float at = 0.0f;;) {
        float peak =
            PT_FETCH_WORD(&medium->peaks[((size_t)z.cell * cells[1] + y.cell) * cells[0] + x.cell]);
        float wall = pt_min(x.next, pt_min(y.next, z.next)), end = pt_min(wall, chord->length);
        float rate = peak * medium->density, room = rate * pt_max(end - at, 0.0f);
        if (depth < room) {
            at += depth / rate;
            *value = pt_lookup_3d(medium->grid, pt_along(chord->entry, chord->direction, at)).x;
            float real = pt_min(*value / peak, 1.0f), random = pt_next_random(stream);
            if (!left && random < real)
                return at;
            if (left && (*left *= 1.0f - real) < 0.1f &&
                (*left = random * 0.1f < *left ? 0.1f : 0.0f) == 0.0f)
                return at;
            depth = pt_optical_depth(pt_next_random(stream));
            continue;
        }
        depth -= room;
        at = pt_max(at, end);
        if (!(wall < chord->length) || !(wall == x.next   ? pt_cross_wall(&x, cells[0])
                                         : wall == y.next ? pt_cross_wall(&y, cells[1])
                                                          : pt_cross_wall(&z, cells[2])))
            return PT_FAR;
    }
}

/* Each medium has its own try, and the nearest collision wins. */
PT_KERNEL_FN pt_collision pt_collide_in_air(const pt_kernel_scene *scene, const pt_ray *ray,
                                            pt_vec4 random) {
    pt_collision collision = {ray->distance, pt_splat(0.0f), 0.0f};
    uint32_t stream = pt_hash(pt_float_bits(random.z)) ^ pt_float_bits(random.w) * 0x9e3779b1u;
    for (uint32_t i = 0; i < scene->medium_count; i++) {
        const pt_medium medium = PT_FETCH(&scene->media[i]);
        pt_chord chord = pt_chord_through(&medium, ray->origin, ray->direction, collision.distance);
        if (!(chord.length > 0.0f))
            continue;
        float depth = pt_optical_depth(i ? pt_next_random(&stream) : random.x), value = 0.0f;
        float distance = medium.grid ? pt_walk_grid(&medium, &chord, depth, &stream, &value, NULL)
                                     : depth / medium.density;
        if (!(distance < chord.length))
            continue;
        collision.distance = chord.start + distance;
        collision.albedo = medium.albedo;
        collision.anisotropy = medium.anisotropy;
        if (medium.ramp)
            collision.albedo =
                pt_mul(collision.albedo,
                       pt_xyz(pt_lookup_1d(medium.ramp,
                                           pt_fma(value, medium.ramp_scale, medium.ramp_start))));
    }
    return collision;
}

/* `direction` is of unit length. */
PT_KERNEL_FN float pt_air_transmittance(const pt_kernel_scene *scene, pt_vec3 origin,
                                        pt_vec3 direction, float distance, uint32_t *stream) {
    float left = 1.0f, value = 0.0f;
    for (uint32_t i = 0; i < scene->medium_count && left > 0.0f; i++) {
        const pt_medium medium = PT_FETCH(&scene->media[i]);
        pt_chord chord = pt_chord_through(&medium, origin, direction, distance);
        if (chord.length > 0.0f && medium.grid)
            pt_walk_grid(&medium, &chord, pt_optical_depth(pt_next_random(stream)), stream, &value,
                         &left);
        else if (chord.length > 0.0f)
            left *= expf(-medium.density * chord.length);
    }
    return left;
}

/* In a solid that scatters, one channel's extinction chooses the distance, and the throughput is
 * weighed by the balance of all three (Chiang, Kutz and Burley 2016). */
PT_KERNEL_FN pt_collision pt_collide_inside(const pt_medium_coefficients *inside, float limit,
                                            pt_vec4 random, pt_vec3 *throughput) {
    pt_vec3 shares = pt_scale(*throughput, 1.0f / (3.0f * pt_mean(*throughput))),
            extinction = inside->extinction;
    float chosen = random.y < shares.x              ? extinction.x
                   : random.y < shares.x + shares.y ? extinction.y
                                                    : extinction.z;
    pt_collision collision = {pt_min(pt_optical_depth(random.x) / chosen, limit), inside->albedo,
                              inside->anisotropy};
    pt_vec3 weight = pt_attenuation(extinction, collision.distance);
    if (collision.distance < limit)
        weight = pt_mul(weight, extinction);
    *throughput =
        pt_scale(pt_mul(*throughput, weight), 1.0f / pt_max(pt_dot(shares, weight), 1e-30f));
    return collision;
}
