/* Axis-aligned boxes, on the host. */
#pragma once

#include "gpu/kernel/util/vector.h"

typedef struct {
    pt_vec3 low, high;
} pt_box;

static inline bool pt_same(pt_vec3 a, pt_vec3 b) {
    return a.x == b.x && a.y == b.y && a.z == b.z;
}

static inline pt_box pt_empty_box(void) {
    return (pt_box){pt_splat(INFINITY), pt_splat(-INFINITY)};
}

static inline bool pt_box_is_empty(pt_box box) {
    return box.low.x > box.high.x || box.low.y > box.high.y || box.low.z > box.high.z;
}

static inline pt_box pt_box_with(pt_box box, pt_vec3 point) {
    return (pt_box){pt_min3(box.low, point), pt_max3(box.high, point)};
}

static inline pt_box pt_box_union(pt_box a, pt_box b) {
    return (pt_box){pt_min3(a.low, b.low), pt_max3(a.high, b.high)};
}

static inline bool pt_box_holds(pt_box outer, pt_box inner) {
    return pt_largest(pt_max3(pt_sub(outer.low, inner.low), pt_sub(inner.high, outer.high))) <=
           0.0f;
}

static inline pt_box pt_box_grown(pt_box box, float margin) {
    return (pt_box){pt_sub(box.low, pt_splat(margin)), pt_add(box.high, pt_splat(margin))};
}

static inline pt_vec3 pt_box_center(pt_box box) {
    return pt_scale(pt_add(box.low, box.high), 0.5f);
}

static inline pt_vec3 pt_box_size(pt_box box) {
    return pt_sub(box.high, box.low);
}

/* The largest coordinate in it, without sign. */
static inline float pt_box_reach(pt_box box) {
    return pt_largest(pt_max3(pt_abs(box.low), pt_abs(box.high)));
}

static inline float pt_box_half_area(pt_box box) {
    pt_vec3 size = pt_box_size(box);
    return size.x * size.y + size.y * size.z + size.z * size.x;
}

static inline float pt_axis(pt_vec3 v, unsigned axis) {
    return axis == 0 ? v.x : axis == 1 ? v.y : v.z;
}

static inline void pt_set_axis(pt_vec3 *v, unsigned axis, float value) {
    *(axis == 0 ? &v->x : axis == 1 ? &v->y : &v->z) = value;
}
