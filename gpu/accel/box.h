/* What only the host does with axis-aligned boxes. */
#pragma once

#include "gpu/kernel/bvh/bounds.h"

static inline bool pt_same(pt_vec3 a, pt_vec3 b) {
    return a.x == b.x && a.y == b.y && a.z == b.z;
}

static inline bool pt_box_holds(pt_box outer, pt_box inner) {
    return pt_largest(pt_max3(pt_sub(outer.low, inner.low), pt_sub(inner.high, outer.high))) <=
           0.0f;
}

/* The largest magnitude of any coordinate in the box. */
static inline float pt_box_reach(pt_box box) {
    return pt_largest(pt_max3(pt_abs(box.low), pt_abs(box.high)));
}

/* From the exact bounds of primitives to a box that holds all that their BVH's boxes hold. */
static inline pt_box pt_box_padded(pt_box box) {
    return pt_box_is_empty(box) ? box : pt_box_grown(box, pt_box_reach(box) * 0x1p-18f);
}
