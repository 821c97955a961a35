/* Vector maths: points, directions and colours of three floats, bases, and affine transforms. */
#pragma once

#include "gpu/kernel/util/compat.h"

#define PT_PI 3.14159265358979323846f
#define PT_INV_PI 0.31830988618379067154f

typedef struct {
    float x, y, z;
} pt_vec3;

typedef struct PT_ALIGNED {
    float x, y, z, w;
} pt_vec4;

/* An orthonormal basis. */
typedef struct {
    pt_vec3 x, y, z;
} pt_basis;

PT_KERNEL_FN pt_vec3 pt_v3(float x, float y, float z) {
    pt_vec3 v = {x, y, z};
    return v;
}

PT_KERNEL_FN pt_vec4 pt_v4(float x, float y, float z, float w) {
    pt_vec4 v = {x, y, z, w};
    return v;
}

PT_KERNEL_FN pt_vec3 pt_splat(float value) {
    return pt_v3(value, value, value);
}

PT_KERNEL_FN pt_vec3 pt_xyz(pt_vec4 v) {
    return pt_v3(v.x, v.y, v.z);
}

PT_KERNEL_FN pt_vec3 pt_add(pt_vec3 a, pt_vec3 b) {
    return pt_v3(a.x + b.x, a.y + b.y, a.z + b.z);
}

PT_KERNEL_FN pt_vec3 pt_sub(pt_vec3 a, pt_vec3 b) {
    return pt_v3(a.x - b.x, a.y - b.y, a.z - b.z);
}

PT_KERNEL_FN pt_vec3 pt_mul(pt_vec3 a, pt_vec3 b) {
    return pt_v3(a.x * b.x, a.y * b.y, a.z * b.z);
}

PT_KERNEL_FN pt_vec3 pt_scale(pt_vec3 a, float factor) {
    return pt_v3(a.x * factor, a.y * factor, a.z * factor);
}

PT_KERNEL_FN pt_vec3 pt_negate(pt_vec3 a) {
    return pt_v3(-a.x, -a.y, -a.z);
}

PT_KERNEL_FN pt_vec3 pt_abs(pt_vec3 a) {
    return pt_v3(fabsf(a.x), fabsf(a.y), fabsf(a.z));
}

PT_KERNEL_FN pt_vec3 pt_min3(pt_vec3 a, pt_vec3 b) {
    return pt_v3(pt_min(a.x, b.x), pt_min(a.y, b.y), pt_min(a.z, b.z));
}

PT_KERNEL_FN pt_vec3 pt_max3(pt_vec3 a, pt_vec3 b) {
    return pt_v3(pt_max(a.x, b.x), pt_max(a.y, b.y), pt_max(a.z, b.z));
}

/* base + step * factor */
PT_KERNEL_FN pt_vec3 pt_along(pt_vec3 base, pt_vec3 step, float factor) {
    return pt_v3(pt_fma(step.x, factor, base.x), pt_fma(step.y, factor, base.y),
                 pt_fma(step.z, factor, base.z));
}

PT_KERNEL_FN float pt_dot(pt_vec3 a, pt_vec3 b) {
    return pt_fma(a.x, b.x, pt_fma(a.y, b.y, a.z * b.z));
}

PT_KERNEL_FN pt_vec3 pt_cross(pt_vec3 a, pt_vec3 b) {
    return pt_v3(pt_fma(a.y, b.z, -a.z * b.y), pt_fma(a.z, b.x, -a.x * b.z),
                 pt_fma(a.x, b.y, -a.y * b.x));
}

PT_KERNEL_FN float pt_length(pt_vec3 a) {
    return sqrtf(pt_dot(a, a));
}

PT_KERNEL_FN pt_vec3 pt_normalize(pt_vec3 a) {
    return pt_scale(a, pt_rsqrt(pt_dot(a, a)));
}

PT_KERNEL_FN float pt_largest(pt_vec3 a) {
    return pt_max(a.x, pt_max(a.y, a.z));
}

/* Normalizes a vector whose squared length may not fit a float, such as a cross product. */
PT_KERNEL_FN pt_vec3 pt_normalize_any(pt_vec3 a) {
    return pt_normalize(pt_scale(a, 1.0f / pt_largest(pt_abs(a))));
}

PT_KERNEL_FN float pt_mean(pt_vec3 a) {
    return (a.x + a.y + a.z) * (1.0f / 3.0f);
}

PT_KERNEL_FN float pt_square(float value) {
    return value * value;
}

PT_KERNEL_FN float pt_clamp(float value, float low, float high) {
    return pt_min(pt_max(value, low), high);
}

PT_KERNEL_FN float pt_safe_sqrt(float value) {
    return sqrtf(pt_max(value, 0.0f));
}

/* 1 / value, kept finite and with its sign. */
PT_KERNEL_FN float pt_safe_inverse(float value) {
    return 1.0f / copysignf(pt_max(fabsf(value), 0x1p-60f), value);
}

PT_KERNEL_FN pt_vec3 pt_safe_inverse3(pt_vec3 v) {
    return pt_v3(pt_safe_inverse(v.x), pt_safe_inverse(v.y), pt_safe_inverse(v.z));
}

PT_KERNEL_FN float pt_lerp(float a, float b, float t) {
    return pt_fma(b - a, t, a);
}

PT_KERNEL_FN pt_vec3 pt_lerp3(pt_vec3 a, pt_vec3 b, float t) {
    return pt_along(a, pt_sub(b, a), t);
}

PT_KERNEL_FN pt_vec4 pt_lerp4(pt_vec4 a, pt_vec4 b, float t) {
    return pt_v4(pt_lerp(a.x, b.x, t), pt_lerp(a.y, b.y, t), pt_lerp(a.z, b.z, t),
                 pt_lerp(a.w, b.w, t));
}

/* The transmittance across `distance` of a homogeneous medium. */
PT_KERNEL_FN pt_vec3 pt_beer_lambert(pt_vec3 extinction, float distance) {
    pt_vec3 depth = pt_scale(extinction, -distance);
    return pt_v3(expf(depth.x), expf(depth.y), expf(depth.z));
}

/* The value at barycentric (u, v) of a triangle with a, b and c at its corners. */
PT_KERNEL_FN pt_vec3 pt_interpolate(pt_vec3 a, pt_vec3 b, pt_vec3 c, float u, float v) {
    return pt_along(pt_along(a, pt_sub(b, a), u), pt_sub(c, a), v);
}

/* Duff et al. 2017, "Building an Orthonormal Basis, Revisited". */
PT_KERNEL_FN pt_basis pt_basis_around(pt_vec3 z) {
    float sign = copysignf(1.0f, z.z);
    float a = -1.0f / (sign + z.z);
    float b = z.x * z.y * a;
    pt_basis basis = {pt_v3(pt_fma(sign * z.x, z.x * a, 1.0f), sign * b, -sign * z.x),
                      pt_v3(b, pt_fma(z.y, z.y * a, sign), -z.y), z};
    return basis;
}

PT_KERNEL_FN pt_vec3 pt_to_local(const pt_basis *basis, pt_vec3 v) {
    return pt_v3(pt_dot(v, basis->x), pt_dot(v, basis->y), pt_dot(v, basis->z));
}

PT_KERNEL_FN pt_vec3 pt_from_local(const pt_basis *basis, pt_vec3 v) {
    return pt_along(pt_along(pt_scale(basis->x, v.x), basis->y, v.y), basis->z, v.z);
}

/* The point at `radius` from the z axis, a fraction `turn` of the way round it, at height z. */
PT_KERNEL_FN pt_vec3 pt_cylindrical(float radius, float turn, float z) {
    float sine, cosine;
    pt_sincos(pt_fma(turn, 2.0f * PT_PI, -PT_PI), &sine, &cosine);
    return pt_v3(radius * cosine, radius * sine, z);
}

/* An affine transform, as the three rows of its matrix. */
typedef struct PT_ALIGNED {
    pt_vec4 rows[3];
} pt_affine;

PT_KERNEL_FN pt_vec3 pt_affine_vector(const pt_affine *map, pt_vec3 v) {
    return pt_v3(pt_dot(pt_xyz(map->rows[0]), v), pt_dot(pt_xyz(map->rows[1]), v),
                 pt_dot(pt_xyz(map->rows[2]), v));
}

PT_KERNEL_FN pt_vec3 pt_affine_point(const pt_affine *map, pt_vec3 p) {
    return pt_add(pt_affine_vector(map, p), pt_v3(map->rows[0].w, map->rows[1].w, map->rows[2].w));
}

/* Transforms a normal, given the inverse of the transform. The result is not of unit length. */
PT_KERNEL_FN pt_vec3 pt_affine_normal(const pt_affine *inverse, pt_vec3 n) {
    pt_basis rows = {pt_xyz(inverse->rows[0]), pt_xyz(inverse->rows[1]), pt_xyz(inverse->rows[2])};
    return pt_from_local(&rows, n);
}

PT_KERNEL_FN pt_vec4 pt_affine_inverse_row(pt_vec3 row, float scale, pt_vec3 origin) {
    row = pt_scale(row, scale);
    return pt_v4(row.x, row.y, row.z, -pt_dot(row, origin));
}

PT_KERNEL_FN pt_affine pt_affine_invert(const pt_affine *map) {
    const pt_vec4 *r = map->rows;
    pt_vec3 x = pt_v3(r[0].x, r[1].x, r[2].x), y = pt_v3(r[0].y, r[1].y, r[2].y);
    pt_vec3 z = pt_v3(r[0].z, r[1].z, r[2].z), origin = pt_v3(r[0].w, r[1].w, r[2].w);
    float scale = 1.0f / pt_dot(x, pt_cross(y, z));
    pt_affine inverse = {{pt_affine_inverse_row(pt_cross(y, z), scale, origin),
                          pt_affine_inverse_row(pt_cross(z, x), scale, origin),
                          pt_affine_inverse_row(pt_cross(x, y), scale, origin)}};
    return inverse;
}

/* A unit vector as two 16-bit octahedral coordinates (Cigolle et al. 2014). */
PT_KERNEL_FN uint32_t pt_pack_direction(pt_vec3 d) {
    float scale = 1.0f / (fabsf(d.x) + fabsf(d.y) + fabsf(d.z));
    float x = d.x * scale, y = d.y * scale;
    float u = d.z < 0.0f ? copysignf(1.0f - fabsf(y), x) : x;
    float v = d.z < 0.0f ? copysignf(1.0f - fabsf(x), y) : y;
    return (uint32_t)pt_fma(u, 32767.0f, 32768.5f) | (uint32_t)pt_fma(v, 32767.0f, 32768.5f) << 16;
}

PT_KERNEL_FN pt_vec3 pt_unpack_direction(uint32_t packed) {
    float u = (float)(packed & 0xffffu) - 32768.0f;
    float v = (float)(packed >> 16) - 32768.0f;
    float z = 32767.0f - fabsf(u) - fabsf(v);
    float fold = pt_max(-z, 0.0f);
    return pt_normalize(pt_v3(u - copysignf(fold, u), v - copysignf(fold, v), z));
}
