/* Compressed 8-wide BVHs on the host, and the structures of accel.h. Private to this folder. */
#pragma once

#include "base/buffer.h"
#include "gpu/accel/accel.h"
#include "gpu/kernel/bvh/refit_types.h"

/* A tree in the arrays that kernels read. The root is node 0, and children come after their
 * parents. Starts zeroed. */
typedef struct {
    pt_buffer nodes;      /* pt_node */
    pt_buffer primitives; /* pt_primitive, in the order of the leaves. Splits repeat some. */
    uint32_t depth;
} pt_bvh;

static inline bool pt_too_deep(pt_error *err) {
    return pt_fail(err, PT_E_LIMIT, "the geometry nests more than %d BVH levels deep",
                   PT_BVH_MAX_DEPTH);
}

/* Spatial splits make the build several times slower, and help little with triangles this many. */
enum { PT_MOST_PRIMITIVES_TO_SPLIT = 2000000 };

/* `splits` allows spatial splits, which cut triangles among leaves; a refit would undo their gain.
 * The build stops early once *cancelled is set. */
bool pt_bvh_build(pt_bvh *bvh, const pt_primitive *primitives, size_t count, bool splits,
                  const atomic_bool *cancelled, pt_error *err);
void pt_bvh_free(pt_bvh *bvh);

typedef struct {
    pt_box box;
    double inner_area; /* The sum of the half areas of all nodes but the root. */
} pt_bvh_extent;

/* Fits nodes to new boxes on the host, one for each primitive in the order of the leaves. */
bool pt_bvh_refit(pt_node *nodes, size_t node_count, const pt_box *boxes, pt_bvh_extent *extent,
                  pt_error *err);

/* ---- device_build.c: an SAH build without spatial splits, by the device's kernels ---- */

typedef struct {
    const pt_accel_memory *memory;
    const pt_shape *shapes; /* With their arrays on the host. Shape i is submesh i. */
    uint32_t shape_count;
    bool is_topology; /* Then the tree holds unsound primitives too. */
    bool needs_ranges;
    pt_primitive_totals *shape_totals; /* Filled in for each shape, unless it is NULL. */
} pt_device_build_params;

/* The arrays are on the device. */
typedef struct {
    const pt_node *nodes;
    const pt_primitive *primitives; /* A topology has none. */
    const pt_submesh_range *ranges; /* For each node, if they are needed. */
    const pt_leaf *leaves;          /* Only of a topology. */
    const uint32_t *order;          /* A topology's nodes by level, the deepest first. */
    uint32_t node_count, primitive_count, depth;
    uint32_t level_sizes[PT_BVH_MAX_DEPTH]; /* In nodes, from the root down. */
    double cost;                            /* The nodes' area over the primitives'. */
} pt_device_bvh;

/* Whether the device should build a tree of these shapes. A card does so for more primitives than
 * `above`. For tests, PHOTOND_DEVICE_BVH=1 has any device build all that it can, and 0 none. */
bool pt_builds_on_device(const pt_device *device, const pt_shape *shapes, uint32_t shape_count,
                         uint64_t above);
/* A failure leaves nothing in params->memory. */
bool pt_bvh_build_on_device(pt_device_bvh *bvh, const pt_device_build_params *params,
                            pt_error *err);
/* After the device's build has failed: whether the host's may yet succeed, as that takes no device
 * memory beyond the tree, and makes another tree. If so, this clears the error. */
bool pt_host_may_build_instead(const pt_accel_memory *memory, pt_error *err);

/* ---- flatten.c ---- */

typedef struct {
    pt_primitive *primitives;
    size_t count;
    pt_primitive_totals totals;
} pt_primitive_list;

typedef struct {
    const pt_shape *shapes;
    uint32_t shape_count;
    const uint32_t *submeshes; /* For each shape; or NULL if shape i is submesh i. */
    bool keep_unsound;         /* Then the list has every primitive of every shape, in order. */
    pt_primitive_totals *shape_totals; /* Filled in for each shape, unless it is NULL. */
} pt_flatten_params;

bool pt_flatten(const pt_flatten_params *params, pt_arena *arena, pt_primitive_list *list,
                pt_error *err);

/* ---- top_level.c: a tree over boxes, which is refitted until it has become too loose ---- */

typedef struct {
    const pt_primitive *inputs;
    pt_node *nodes;
    pt_primitive *leaves;
    uint32_t *leaf_inputs; /* Which input each leaf is. */
    uint32_t input_count, node_count, leaf_count, depth;
    double built_area;
} pt_top_level;

/* `inputs` must be in `arena`, and `last` may be NULL. */
bool pt_top_level_update(pt_top_level *top, const pt_top_level *last, const pt_primitive *inputs,
                         uint32_t count, bool splits, pt_arena *arena, const atomic_bool *cancelled,
                         pt_error *err);

static inline pt_primitive pt_box_primitive(pt_box box, uint32_t number) {
    return pt_primitive_make((const pt_vec3[]){box.low, box.high, box.low}, PT_PRIMITIVE_INSTANCE,
                             0, number);
}

/* ---- coarse_bounds.c ---- */

enum { PT_COARSE_GRID = 4 };

/* The boxes of the corners that fall in each cell of a grid over a mesh. */
typedef struct {
    pt_box cells[PT_COARSE_GRID * PT_COARSE_GRID * PT_COARSE_GRID];
} pt_coarse_bounds;

/* `whole` is the box of the shapes' sound primitives. */
void pt_coarse_bounds_make(pt_coarse_bounds *coarse, const pt_shape *shapes, uint32_t count,
                           pt_box whole);

struct pt_blas {
    pt_kernel_bvh kernel;
    uint32_t node_count, primitive_count, depth, shape_count;
    pt_primitive_totals totals, *shape_totals;
    /* Each has one of these two. */
    pt_coarse_bounds *coarse;
    const pt_submesh_range *ranges; /* On the device, for each node. */
};

struct pt_topology {
    const pt_node *nodes; /* These two are the host's, and may be NULL unless `for_host` was set. */
    const pt_leaf *leaves;
    pt_refit_subtree resident; /* With only its pointers set, to copies on the device. */
    uint32_t node_count, primitive_count, shape_count;
    uint32_t depth;
    uint32_t height_starts[PT_BVH_MAX_DEPTH + 2]; /* Where each height begins in resident.order. */
    double built_cost;                            /* The nodes' area over the primitives'. */
};

/* ---- refit_device.c ---- */

/* Subtrees to refit into the arrays of a dynamic BLAS. Each needs its `first_node`,
 * `first_primitive` and `first_submesh`; the rest of the pt_refit_subtree is filled in. */
typedef struct {
    const pt_subtree_params *params;
    pt_refit_subtree place;
} pt_refit_task;

/* `results` is the host's, with room for one for each task. */
bool pt_refit_on_device(pt_device *device, const pt_refit_task *tasks, uint32_t count,
                        pt_node *nodes, pt_primitive *primitives, pt_refit_result *results,
                        pt_error *err);
/* Copies a BLAS to the start of those arrays, without the shapes that are not alive. *root is the
 * host's. */
bool pt_prune_on_device(pt_device *device, const pt_blas *blas, const uint8_t *alive,
                        pt_node *nodes, pt_primitive *primitives, pt_node *root, pt_error *err);
