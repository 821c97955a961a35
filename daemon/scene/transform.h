/* Composing and inverting affine maps, and making them from translation, rotation and scale. */
#pragma once

#include "gpu/kernel/util/transform.h"

#define PT_DEGREE (M_PI / 180)
#define PT_IDENTITY ((pt_transform){.x = {1, 0, 0}, .y = {0, 1, 0}, .z = {0, 0, 1}})

static inline bool pt_same_point(pt_point a, pt_point b) {
    return a.x == b.x && a.y == b.y && a.z == b.z;
}

/* These compare bits and not values, since the sign of a zero can reach a packed normal. */
bool pt_same_transform(const pt_transform *a, const pt_transform *b);
bool pt_same_linear_part(const pt_transform *a, const pt_transform *b);

/* `inner` first, then `outer`. */
pt_transform pt_transform_compose(const pt_transform *outer, const pt_transform *inner);
/* False if the map is too near to flat for floats to undo it. */
bool pt_transform_invert(const pt_transform *t, pt_transform *inverse);
/* As pt_transform_invert, for a map whose axes may differ in length by any factor. */
bool pt_transform_invert_any(const pt_transform *t, pt_transform *inverse);
/* The factor on all lengths if the map keeps shapes, or else 0. */
double pt_transform_uniform_scale(const pt_transform *t);

/* An object's matrix, scale, rotation and translation, in the order in which they apply. */
typedef struct {
    pt_transform matrix;
    double scale[3], rotation[4], translation[3];
    bool is_quaternion; /* Or else `rotation` has degrees about each axis in turn. */
} pt_trs;

double pt_quaternion_length(const double quaternion[4]);
pt_transform pt_transform_from_trs(const pt_trs *trs);

/* The unit quaternion of the rotation that is nearest to the map, or to its negative if it mirrors.
 * False, with nothing written, for a map that is flat. */
bool pt_transform_rotation(const pt_transform *t, double quaternion[4]);
/* The map with this rotation undone after it, and without its translation. */
pt_transform pt_transform_unrotated(const pt_transform *t, const double quaternion[4]);
