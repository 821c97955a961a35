/* Points and affine maps in double precision, for placing things before they become floats. */
#pragma once

#include "gpu/kernel/util/vector.h"
#include "protocol/json.h"

#define PT_DEGREE (M_PI / 180)

typedef struct {
    double x, y, z;
} pt_point;

static inline pt_point pt_point_along(pt_point base, pt_point step, double factor) {
    return (pt_point){base.x + step.x * factor, base.y + step.y * factor, base.z + step.z * factor};
}

static inline pt_point pt_point_scaled(pt_point a, double factor) {
    return (pt_point){a.x * factor, a.y * factor, a.z * factor};
}

static inline double pt_point_dot(pt_point a, pt_point b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static inline pt_point pt_point_cross(pt_point a, pt_point b) {
    return (pt_point){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

static inline double pt_point_length(pt_point a) {
    return sqrt(pt_point_dot(a, a));
}

static inline pt_point pt_point_unit(pt_point a) {
    return pt_point_scaled(a, 1 / pt_point_length(a));
}

static inline pt_point pt_widen(pt_vec3 v) {
    return (pt_point){v.x, v.y, v.z};
}

static inline pt_point pt_point_in(const float *triples, size_t index) {
    return (pt_point){triples[3 * index], triples[3 * index + 1], triples[3 * index + 2]};
}

static inline bool pt_same_point(pt_point a, pt_point b) {
    return a.x == b.x && a.y == b.y && a.z == b.z;
}

static inline pt_vec3 pt_narrow(pt_point p) {
    return pt_v3((float)p.x, (float)p.y, (float)p.z);
}

/* The key's three numbers; or `fallback` three times. */
pt_point pt_json_point(const cJSON *object, const char *key, double fallback);
cJSON *pt_point_to_json(pt_point p);

/* The images of the three axes and of the origin. */
typedef struct {
    pt_point x, y, z, origin;
} pt_transform;

#define PT_IDENTITY ((pt_transform){{1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {0, 0, 0}})

static inline pt_point pt_transform_vector(const pt_transform *t, pt_point v) {
    return pt_point_along(pt_point_along(pt_point_scaled(t->x, v.x), t->y, v.y), t->z, v.z);
}

static inline pt_point pt_transform_point(const pt_transform *t, pt_point p) {
    return pt_point_along(pt_transform_vector(t, p), t->origin, 1);
}

static inline double pt_transform_determinant(const pt_transform *t) {
    return pt_point_dot(t->x, pt_point_cross(t->y, t->z));
}

static inline bool pt_same_transform(const pt_transform *a, const pt_transform *b) {
    return pt_same_point(a->x, b->x) && pt_same_point(a->y, b->y) && pt_same_point(a->z, b->z) &&
           pt_same_point(a->origin, b->origin);
}

/* `inner` first, then `outer`. */
pt_transform pt_transform_compose(const pt_transform *outer, const pt_transform *inner);
/* Carries normals, up to their length and sign. It exists even if the map flattens space. */
pt_transform pt_transform_for_normals(const pt_transform *t);
/* False if the map is too near to flat for floats to undo it. */
bool pt_transform_invert(const pt_transform *t, pt_transform *inverse);
/* The same, for a map whose axes may be of any lengths. */
bool pt_transform_invert_any(const pt_transform *t, pt_transform *inverse);
/* The factor on all lengths if the map keeps shapes, or else 0. */
double pt_transform_uniform_scale(const pt_transform *t);
pt_affine pt_transform_narrow(const pt_transform *t);

/* The keys that place a document's object, in the order in which they apply. */
typedef struct {
    pt_transform matrix;
    double scale[3], rotation[4], translation[3];
    bool is_quaternion; /* Or else degrees about each axis in turn. */
} pt_placing;

bool pt_placing_from_json(const cJSON *object, pt_placing *placing, pt_error *err);
pt_transform pt_transform_from_placing(const pt_placing *placing);
bool pt_transform_from_json(const cJSON *object, pt_transform *t, pt_error *err);
