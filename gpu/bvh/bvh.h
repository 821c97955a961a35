/* Builds compressed 8-wide BVHs. */
#pragma once

#include "base/buffer.h"
#include "gpu/bvh/box.h"
#include "gpu/kernel/types.h"

#include <stdatomic.h>

/* No coordinate may be larger than this, so that traversal's products stay finite. */
#define PT_MAX_COORDINATE 1e12f

/* Any number of trees, in the arrays that kernels read. Starts zeroed. */
typedef struct {
    pt_buffer nodes; /* pt_node */
    pt_buffer
        primitives; /* pt_primitive, in the order of the leaves; some appear more than once. */
} pt_forest;

/* Adds a tree over `primitives` and gives its root node. Stops early once *cancelled is set. */
bool pt_bvh_build(pt_forest *forest, const pt_primitive *primitives, size_t count,
                  const atomic_bool *cancelled, uint32_t *root, pt_error *err);
void pt_forest_free(pt_forest *forest);

pt_box pt_primitive_box(const pt_primitive *primitive);

static inline pt_primitive pt_make_primitive(pt_vec3 a, pt_vec3 b, pt_vec3 c, uint32_t id,
                                             uint32_t tag) {
    return (pt_primitive){{{a.x, b.x, c.x, id}, {a.y, b.y, c.y, tag}, {a.z, b.z, c.z, PT_NONE}}};
}
