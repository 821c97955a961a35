/* Intersecting a ray with one triangle or sphere, and the ray offsets that cover those tests'
 * rounding. */
#pragma once

#include "gpu/kernel/types.h"

/* A ray in the frame of Woop, Benthin and Wald 2013, "Watertight Ray/Triangle Intersection". The
 * axes are rotated so that z is the direction's largest component, and sheared so that the
 * direction is (0, 0, 1). */
typedef struct {
    pt_vec3 origin;
    pt_vec3 shear;    /* x / z, y / z and 1 / z of the direction. */
    uint32_t axes[3]; /* Which of the tree's axes each of x, y and z is. */
} pt_sheared_ray;

typedef struct {
    float distance, u, v;
    bool front;
} pt_intersection;

PT_KERNEL_FN pt_vec3 pt_rotate_axes(pt_vec3 v, uint32_t z) {
    return pt_v3(z == 0   ? v.y
                 : z == 1 ? v.z
                          : v.x,
                 z == 0   ? v.z
                 : z == 1 ? v.x
                          : v.y,
                 z == 0   ? v.x
                 : z == 1 ? v.y
                          : v.z);
}

PT_KERNEL_FN pt_sheared_ray pt_shear_ray(pt_vec3 origin, pt_vec3 direction) {
    pt_vec3 size = pt_abs(direction);
    uint32_t z = size.x > pt_max(size.y, size.z) ? 0u : size.y > size.z ? 1u : 2u;
    pt_vec3 d = pt_rotate_axes(direction, z);
    float inverse = 1.0f / d.z;
    pt_sheared_ray ray = {.origin = pt_rotate_axes(origin, z),
                          .shear = pt_v3(d.x * inverse, d.y * inverse, inverse),
                          .axes = {z == 2 ? 0 : z + 1, z == 0 ? 2 : z - 1, z}};
    return ray;
}

PT_KERNEL_FN pt_vec3 pt_corner_a(const pt_primitive *p) {
    return pt_v3(p->rows[0].a, p->rows[1].a, p->rows[2].a);
}

PT_KERNEL_FN pt_vec3 pt_corner_b(const pt_primitive *p) {
    return pt_v3(p->rows[0].b, p->rows[1].b, p->rows[2].b);
}

PT_KERNEL_FN pt_vec3 pt_corner_c(const pt_primitive *p) {
    return pt_v3(p->rows[0].c, p->rows[1].c, p->rows[2].c);
}

/* pt_triangle_edge_functions and both versions of pt_triangle_edge_test compute the three edge
 * functions, one opposite each corner, and return whether the ray's line is inside all the edges.
 * The products are not fused: two triangles must get exactly opposite values for the edge that they
 * share. */

/* Each of x, y and z holds one coordinate of the three corners. */
PT_KERNEL_FN bool pt_triangle_edge_functions(const pt_sheared_ray *ray, pt_vec3 x, pt_vec3 y,
                                             pt_vec3 z, pt_vec3 *edges) {
    x = pt_along(x, z, -ray->shear.x);
    y = pt_along(y, z, -ray->shear.y);
    *edges = pt_v3(x.z * y.y - y.z * x.y, x.x * y.z - y.x * x.z, x.y * y.x - y.y * x.x);
    return (pt_min(edges->x, pt_min(edges->y, edges->z)) < 0.0f) != (pt_largest(*edges) > 0.0f);
}

#ifdef PT_AVX2

PT_KERNEL_FN __m128 pt_row_from(const pt_row *row, float origin) {
    return _mm_sub_ps(_mm_permute_ps(_mm_load_ps(&row->a), _MM_SHUFFLE(0, 2, 1, 0)),
                      _mm_set1_ps(origin));
}

PT_KERNEL_FN bool pt_triangle_edge_test(const pt_sheared_ray *ray, const pt_primitive *triangle,
                                        pt_vec3 *edges, pt_vec3 *depths) {
    enum { NEXT = _MM_SHUFFLE(1, 0, 2, 1) };
    __m128 z = pt_row_from(&triangle->rows[ray->axes[2]], ray->origin.z);
    __m128 x = _mm_fnmadd_ps(z, _mm_set1_ps(ray->shear.x),
                             pt_row_from(&triangle->rows[ray->axes[0]], ray->origin.x));
    __m128 y = _mm_fnmadd_ps(z, _mm_set1_ps(ray->shear.y),
                             pt_row_from(&triangle->rows[ray->axes[1]], ray->origin.y));
    __m128 e =
        _mm_sub_ps(_mm_mul_ps(_mm_permute_ps(x, NEXT), y), _mm_mul_ps(_mm_permute_ps(y, NEXT), x));
    *edges = pt_v3(e[1], e[2], e[0]);
    *depths = pt_v3(z[0], z[1], z[2]);
    return !_mm_movemask_ps(_mm_cmplt_ps(e, _mm_setzero_ps())) !=
           !_mm_movemask_ps(_mm_cmpgt_ps(e, _mm_setzero_ps()));
}

#else

PT_KERNEL_FN pt_vec3 pt_row_from(const pt_row *stored, float origin) {
    pt_row row = PT_FETCH(stored);
    return pt_v3(row.a - origin, row.b - origin, row.c - origin);
}

PT_KERNEL_FN bool pt_triangle_edge_test(const pt_sheared_ray *ray, const pt_primitive *triangle,
                                        pt_vec3 *edges, pt_vec3 *depths) {
    *depths = pt_row_from(&triangle->rows[ray->axes[2]], ray->origin.z);
    return pt_triangle_edge_functions(
        ray, pt_row_from(&triangle->rows[ray->axes[0]], ray->origin.x),
        pt_row_from(&triangle->rows[ray->axes[1]], ray->origin.y), *depths, edges);
}

#endif

PT_KERNEL_FN void pt_triangle_intersection(const pt_sheared_ray *ray, pt_vec3 edges, pt_vec3 depths,
                                           pt_intersection *intersection) {
    float inverse_area = 1.0f / (edges.x + edges.y + edges.z);
    pt_vec3 weights = pt_scale(edges, inverse_area);
    intersection->distance = pt_dot(weights, depths) * ray->shear.z;
    intersection->u = weights.y;
    intersection->v = weights.z;
    intersection->front = (inverse_area > 0.0f) == (ray->shear.z > 0.0f);
}

/* Whether the ray's line crosses the triangle. The distance may be negative. */
PT_KERNEL_FN bool pt_triangle_intersect(const pt_sheared_ray *ray, const pt_primitive *triangle,
                                        pt_intersection *intersection) {
    pt_vec3 edges, depths;
    if (!pt_triangle_edge_test(ray, triangle, &edges, &depths))
        return false;
    pt_triangle_intersection(ray, edges, depths, intersection);
    return true;
}

/* The same for corners that are already in the ray's order of axes. */
PT_KERNEL_FN bool pt_triangle_intersect_corners(const pt_sheared_ray *ray, pt_vec3 a, pt_vec3 b,
                                                pt_vec3 c, pt_intersection *intersection) {
    a = pt_sub(a, ray->origin);
    b = pt_sub(b, ray->origin);
    c = pt_sub(c, ray->origin);
    pt_vec3 edges, depths = pt_v3(a.z, b.z, c.z);
    if (!pt_triangle_edge_functions(ray, pt_v3(a.x, b.x, c.x), pt_v3(a.y, b.y, c.y), depths,
                                    &edges))
        return false;
    pt_triangle_intersection(ray, edges, depths, intersection);
    return true;
}

/* Where the ray's line enters and leaves a sphere, in the stable form of Haines et al. 2019,
 * "Precision Improvements for Ray/Sphere Intersection". `from_center` is the ray's origin, relative
 * to the centre. */
PT_KERNEL_FN bool pt_sphere_intersect(pt_vec3 from_center, pt_vec3 direction, float radius,
                                      float *enter, float *leave) {
    float inverse = 1.0f / pt_dot(direction, direction);
    float closest = -pt_dot(from_center, direction) * inverse;
    pt_vec3 offset = pt_along(from_center, direction, closest);
    float half_chord_sq = pt_fma(radius, radius, -pt_dot(offset, offset)) * inverse;
    if (!(half_chord_sq > 0.0f))
        return false;
    float outer = closest + copysignf(sqrtf(half_chord_sq), closest);
    float inner = pt_fma(-radius, radius, pt_dot(from_center, from_center)) * inverse / outer;
    *enter = pt_min(inner, outer);
    *leave = pt_max(inner, outer);
    return true;
}

/* How far from a triangle's plane a ray must start to avoid self-intersection: a bound on the
 * rounding of a point on the triangle, and of the intersection test. */
PT_KERNEL_FN float pt_triangle_ray_offset(pt_vec3 a, pt_vec3 edge_b, pt_vec3 edge_c,
                                          pt_vec3 normal) {
    pt_vec3 extent = pt_max3(pt_abs(edge_b), pt_abs(edge_c));
    return pt_fma(pt_dot(pt_abs(normal), pt_along(pt_abs(a), extent, 3.0f)), 0x1p-21f,
                  pt_largest(extent) * 0x1p-24f);
}

PT_KERNEL_FN float pt_sphere_ray_offset(pt_vec3 center, float radius) {
    return pt_fma(radius, 3.0f, pt_largest(pt_abs(center))) * 0x1p-21f;
}
