#include "daemon/scene/transform.h"

bool pt_same_transform(const pt_transform *a, const pt_transform *b) {
    return memcmp((const void *)a, (const void *)b, sizeof *a) == 0;
}

bool pt_same_linear_part(const pt_transform *a, const pt_transform *b) {
    return memcmp((const void *)a, (const void *)b, offsetof(pt_transform, origin)) == 0;
}

pt_transform pt_transform_compose(const pt_transform *outer, const pt_transform *inner) {
    return (pt_transform){
        pt_transform_vector(outer, inner->x), pt_transform_vector(outer, inner->y),
        pt_transform_vector(outer, inner->z), pt_transform_point(outer, inner->origin)};
}

static double longest_axis(const pt_transform *t) {
    return fmax(pt_point_length(t->x), fmax(pt_point_length(t->y), pt_point_length(t->z)));
}

bool pt_transform_invert_any(const pt_transform *t, pt_transform *inverse) {
    pt_transform rows = pt_transform_for_normals(t);
    double scale = 1 / pt_transform_determinant(t);
    *inverse = (pt_transform){pt_point_scaled((pt_point){rows.x.x, rows.y.x, rows.z.x}, scale),
                              pt_point_scaled((pt_point){rows.x.y, rows.y.y, rows.z.y}, scale),
                              pt_point_scaled((pt_point){rows.x.z, rows.y.z, rows.z.z}, scale),
                              {0, 0, 0}};
    inverse->origin = pt_point_scaled(pt_transform_vector(inverse, t->origin), -1);
    return isfinite(scale) && longest_axis(inverse) < 1e12;
}

bool pt_transform_invert(const pt_transform *t, pt_transform *inverse) {
    return pt_transform_invert_any(t, inverse) && longest_axis(t) * longest_axis(inverse) < 1e5;
}

double pt_transform_uniform_scale(const pt_transform *t) {
    double scale = longest_axis(t);
    return fabs(pt_transform_determinant(t)) > (1 - 1e-12) * scale * scale * scale ? scale : 0;
}

/* Rotates `v` by the unit quaternion whose vector part is `axis`. */
static pt_point rotate(pt_point v, pt_point axis, double w) {
    return pt_point_along(v, pt_point_cross(axis, pt_point_along(pt_point_cross(axis, v), v, w)),
                          2);
}

static pt_transform rotated(const pt_transform *t, pt_point axis, double w) {
    return (pt_transform){rotate(t->x, axis, w), rotate(t->y, axis, w), rotate(t->z, axis, w),
                          rotate(t->origin, axis, w)};
}

double pt_quaternion_length(const double q[4]) {
    return sqrt(q[0] * q[0] + q[1] * q[1] + q[2] * q[2] + q[3] * q[3]);
}

pt_transform pt_transform_from_trs(const pt_trs *trs) {
    const double *s = trs->scale, *r = trs->rotation, *move = trs->translation;
    pt_transform t = pt_transform_compose(
        &(pt_transform){{s[0], 0, 0}, {0, s[1], 0}, {0, 0, s[2]}, {0, 0, 0}}, &trs->matrix);
    double length = pt_quaternion_length(r);
    if (trs->is_quaternion && length > 0)
        t = rotated(&t, (pt_point){r[0] / length, r[1] / length, r[2] / length}, r[3] / length);
    for (int axis = 0; axis < 3 && !trs->is_quaternion; axis++) {
        double half = r[axis] * PT_DEGREE / 2;
        t = rotated(&t, pt_point_scaled((pt_point){axis == 0, axis == 1, axis == 2}, sin(half)),
                    cos(half));
    }
    t.origin = pt_point_along(t.origin, (pt_point){move[0], move[1], move[2]}, 1);
    return t;
}

/* The orthogonal factor of the polar decomposition, by Newton's iteration with scaling (Higham
 * 1986). The scaling makes the determinant 1, and so takes out a mirroring too. */
static bool nearest_rotation(pt_transform *t) {
    enum { MOST_ITERATIONS = 40 };
    for (int i = 0; i < MOST_ITERATIONS; i++) {
        double factor = 1 / cbrt(pt_transform_determinant(t));
        if (!isnormal(factor))
            return false;
        pt_transform scaled = {.x = pt_point_scaled(t->x, factor),
                               .y = pt_point_scaled(t->y, factor),
                               .z = pt_point_scaled(t->z, factor)};
        pt_transform dual = pt_transform_for_normals(&scaled);
        t->x = pt_point_scaled(pt_point_along(scaled.x, dual.x, 1), 0.5);
        t->y = pt_point_scaled(pt_point_along(scaled.y, dual.y, 1), 0.5);
        t->z = pt_point_scaled(pt_point_along(scaled.z, dual.z, 1), 0.5);
        if (longest_axis(&scaled) < 1 + 1e-9 && pt_transform_determinant(t) < 1 + 1e-15)
            break;
    }
    return true;
}

bool pt_transform_rotation(const pt_transform *t, double quaternion[4]) {
    pt_transform r = *t;
    if (!nearest_rotation(&r))
        return false;
    /* Each row is the quaternion times four times one of its components. The largest is the most
     * exact (Shepperd 1978). */
    const double rows[4][4] = {
        {1 + r.x.x - r.y.y - r.z.z, r.x.y + r.y.x, r.x.z + r.z.x, r.y.z - r.z.y},
        {r.x.y + r.y.x, 1 - r.x.x + r.y.y - r.z.z, r.y.z + r.z.y, r.z.x - r.x.z},
        {r.x.z + r.z.x, r.y.z + r.z.y, 1 - r.x.x - r.y.y + r.z.z, r.x.y - r.y.x},
        {r.y.z - r.z.y, r.z.x - r.x.z, r.x.y - r.y.x, 1 + r.x.x + r.y.y + r.z.z}};
    int best = 0;
    for (int i = 1; i < 4; i++)
        best = rows[i][i] > rows[best][best] ? i : best;
    for (int i = 0; i < 4; i++)
        quaternion[i] = rows[best][i] / pt_quaternion_length(rows[best]);
    return true;
}

pt_transform pt_transform_unrotated(const pt_transform *t, const double quaternion[4]) {
    pt_transform linear = {.x = t->x, .y = t->y, .z = t->z};
    return rotated(&linear, (pt_point){quaternion[0], quaternion[1], quaternion[2]},
                   -quaternion[3]);
}
