#include "daemon/scene/transform.h"

pt_point pt_json_point(const cJSON *object, const char *key, double fallback) {
    double v[3] = {fallback, fallback, fallback};
    pt_json_doubles(pt_json_get(object, key), v, 3);
    return (pt_point){v[0], v[1], v[2]};
}

cJSON *pt_point_to_json(pt_point p) {
    return cJSON_CreateDoubleArray((const double[]){p.x, p.y, p.z}, 3);
}

pt_transform pt_transform_compose(const pt_transform *outer, const pt_transform *inner) {
    return (pt_transform){
        pt_transform_vector(outer, inner->x), pt_transform_vector(outer, inner->y),
        pt_transform_vector(outer, inner->z), pt_transform_point(outer, inner->origin)};
}

pt_transform pt_transform_for_normals(const pt_transform *t) {
    return (pt_transform){pt_point_cross(t->y, t->z),
                          pt_point_cross(t->z, t->x),
                          pt_point_cross(t->x, t->y),
                          {0, 0, 0}};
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

pt_affine pt_transform_narrow(const pt_transform *t) {
    pt_vec3 x = pt_narrow(t->x), y = pt_narrow(t->y), z = pt_narrow(t->z),
            origin = pt_narrow(t->origin);
    return (pt_affine){
        {{x.x, y.x, z.x, origin.x}, {x.y, y.y, z.y, origin.y}, {x.z, y.z, z.z, origin.z}}};
}

/* By the unit quaternion with vector part `axis`. */
static pt_point rotate(pt_point v, pt_point axis, double w) {
    return pt_point_along(v, pt_point_cross(axis, pt_point_along(pt_point_cross(axis, v), v, w)),
                          2);
}

static pt_transform rotated(const pt_transform *t, pt_point axis, double w) {
    return (pt_transform){rotate(t->x, axis, w), rotate(t->y, axis, w), rotate(t->z, axis, w),
                          rotate(t->origin, axis, w)};
}

static double quaternion_length(const double *q) {
    return sqrt(q[0] * q[0] + q[1] * q[1] + q[2] * q[2] + q[3] * q[3]);
}

bool pt_placing_from_json(const cJSON *object, pt_placing *placing, pt_error *err) {
    double m[16] = {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1},
           scale = pt_json_number(object, "scale", 1);
    pt_json_doubles(pt_json_get(object, "matrix"), m, 16);
    if (fabs(m[3]) + fabs(m[7]) + fabs(m[11]) + fabs(m[15] - 1) > 1e-4)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "matrix: its last row must be 0, 0, 0, 1; it is written column by column");
    *placing = (pt_placing){.matrix = {{m[0], m[1], m[2]},
                                       {m[4], m[5], m[6]},
                                       {m[8], m[9], m[10]},
                                       {m[12], m[13], m[14]}},
                            .scale = {scale, scale, scale}};
    pt_json_doubles(pt_json_get(object, "scale"), placing->scale, 3);
    pt_json_doubles(pt_json_get(object, "translation"), placing->translation, 3);
    placing->is_quaternion =
        pt_json_doubles(pt_json_get(object, "rotation"), placing->rotation, 4) == 4;
    return !placing->is_quaternion || quaternion_length(placing->rotation) > 0 ||
           pt_fail(err, PT_E_INVALID_PARAMS, "rotation: a quaternion may not be all zeros");
}

pt_transform pt_transform_from_placing(const pt_placing *placing) {
    const double *s = placing->scale, *r = placing->rotation, *move = placing->translation;
    pt_transform t = pt_transform_compose(
        &(pt_transform){{s[0], 0, 0}, {0, s[1], 0}, {0, 0, s[2]}, {0, 0, 0}}, &placing->matrix);
    double length = quaternion_length(r);
    if (placing->is_quaternion && length > 0)
        t = rotated(&t, (pt_point){r[0] / length, r[1] / length, r[2] / length}, r[3] / length);
    for (int axis = 0; axis < 3 && !placing->is_quaternion; axis++) {
        double half = r[axis] * PT_DEGREE / 2;
        t = rotated(&t, pt_point_scaled((pt_point){axis == 0, axis == 1, axis == 2}, sin(half)),
                    cos(half));
    }
    t.origin = pt_point_along(t.origin, (pt_point){move[0], move[1], move[2]}, 1);
    return t;
}

bool pt_transform_from_json(const cJSON *object, pt_transform *t, pt_error *err) {
    pt_placing placing;
    if (!pt_placing_from_json(object, &placing, err))
        return false;
    *t = pt_transform_from_placing(&placing);
    return true;
}
