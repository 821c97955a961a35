/* Builds compressed 8-wide BVHs. */
#pragma once

#include "base/buffer.h"
#include "gpu/accel/box.h"
#include "gpu/kernel/types.h"

#include <stdatomic.h>

/* No coordinate may be larger than this, so that traversal's products stay finite. */
#define PT_MAX_COORDINATE 1e12f

/* A tree, in the arrays that kernels read. Children come after their parents. Starts zeroed. */
typedef struct {
    pt_buffer nodes; /* pt_node */
    pt_buffer
        primitives; /* pt_primitive, in the order of the leaves; some appear more than once. */
} pt_bvh;

/* Only a tree that never moves gains from `splits`, which cuts triangles among its leaves. Stops
 * early once *cancelled is set. */
bool pt_bvh_build(pt_bvh *bvh, const pt_primitive *primitives, size_t count, bool splits,
                  const atomic_bool *cancelled, pt_error *err);
/* Fits a tree's nodes to new boxes, one for each primitive in the order of the leaves. */
bool pt_bvh_refit(pt_node *nodes, size_t node_count, const pt_box *boxes, pt_box *whole,
                  pt_error *err);
/* Renumbers a tree to lie after one of these sizes and a copy of its root, and gives a root for
 * both.
 */
pt_node pt_bvh_join(pt_bvh *second, uint32_t node_count, uint32_t primitive_count, pt_box first_box,
                    pt_box second_box);
void pt_bvh_free(pt_bvh *bvh);

/* Exact; and with room for the rounding of a ray's test. */
pt_box pt_primitive_bounds(const pt_primitive *primitive);
pt_box pt_primitive_box(const pt_primitive *primitive);

static inline pt_primitive pt_make_primitive(pt_vec3 a, pt_vec3 b, pt_vec3 c, uint32_t id,
                                             uint32_t tag, uint32_t span) {
    return (pt_primitive){{{a.x, b.x, c.x, id}, {a.y, b.y, c.y, tag}, {a.z, b.z, c.z, span}}};
}
