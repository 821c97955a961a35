/* Points and affine maps in double precision, for placing geometry before it becomes floats. The
 * host and both back ends compute the same bits with these, because doubles are rounded as IEEE 754
 * says everywhere and contraction is off. */
#pragma once

#include "gpu/kernel/util/vector.h"

typedef struct {
    double x, y, z;
} pt_point;

/* The images of the three axes and of the origin. */
typedef struct {
    pt_point x, y, z, origin;
} pt_transform;

PT_KERNEL_FN pt_point pt_point_make(double x, double y, double z) {
    pt_point p = {x, y, z};
    return p;
}

PT_KERNEL_FN pt_point pt_point_along(pt_point base, pt_point step, double factor) {
    return pt_point_make(base.x + step.x * factor, base.y + step.y * factor,
                         base.z + step.z * factor);
}

PT_KERNEL_FN pt_point pt_point_scaled(pt_point a, double factor) {
    return pt_point_make(a.x * factor, a.y * factor, a.z * factor);
}

PT_KERNEL_FN double pt_point_dot(pt_point a, pt_point b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

PT_KERNEL_FN pt_point pt_point_cross(pt_point a, pt_point b) {
    return pt_point_make(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x);
}

PT_KERNEL_FN double pt_point_length(pt_point a) {
    return sqrt(pt_point_dot(a, a));
}

PT_KERNEL_FN pt_point pt_point_unit(pt_point a) {
    return pt_point_scaled(a, 1 / pt_point_length(a));
}

PT_KERNEL_FN pt_point pt_widen(pt_vec3 v) {
    return pt_point_make(v.x, v.y, v.z);
}

PT_KERNEL_FN pt_vec3 pt_narrow(pt_point p) {
    return pt_v3((float)p.x, (float)p.y, (float)p.z);
}

PT_KERNEL_FN pt_point pt_point_in(const float *triples, size_t index) {
    return pt_point_make(triples[3 * index], triples[3 * index + 1], triples[3 * index + 2]);
}

PT_KERNEL_FN pt_point pt_transform_vector(const pt_transform *t, pt_point v) {
    return pt_point_along(pt_point_along(pt_point_scaled(t->x, v.x), t->y, v.y), t->z, v.z);
}

PT_KERNEL_FN pt_point pt_transform_point(const pt_transform *t, pt_point p) {
    return pt_point_along(pt_transform_vector(t, p), t->origin, 1);
}

PT_KERNEL_FN double pt_transform_determinant(const pt_transform *t) {
    return pt_point_dot(t->x, pt_point_cross(t->y, t->z));
}

/* The cofactor matrix, which carries normals up to their length and sign. Unlike the inverse
 * transpose, it exists even if the map flattens space. */
PT_KERNEL_FN pt_transform pt_transform_for_normals(const pt_transform *t) {
    pt_transform cofactors = {pt_point_cross(t->y, t->z), pt_point_cross(t->z, t->x),
                              pt_point_cross(t->x, t->y), pt_point_make(0, 0, 0)};
    return cofactors;
}

PT_KERNEL_FN pt_affine pt_transform_narrow(const pt_transform *t) {
    pt_vec3 x = pt_narrow(t->x), y = pt_narrow(t->y), z = pt_narrow(t->z),
            origin = pt_narrow(t->origin);
    pt_affine map = {
        {{x.x, y.x, z.x, origin.x}, {x.y, y.y, z.y, origin.y}, {x.z, y.z, z.z, origin.z}}};
    return map;
}
