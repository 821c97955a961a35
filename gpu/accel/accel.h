/* Acceleration structures, as the daemon sees them. Their layout is private to this folder and the
 * kernels, so a back end could build or refit its own.
 *
 * A leaf holds geometry and the number of its submesh, and nothing of materials: see
 * pt_kernel_submesh. Hits do not depend on the shape of a tree, so every way of building or
 * updating one gives the same pictures. Any thread may call these functions, and all results are
 * immutable. */
#pragma once

#include "base/memory.h"
#include "gpu/accel/box.h"
#include "gpu/device.h"
#include "gpu/kernel/geom/flatten.h"

#include <stdatomic.h>

/* Where a structure's memory comes from. It lasts as long as these do. */
typedef struct {
    pt_arena *host;
    pt_allocations *device;
    const atomic_bool *cancelled; /* May be NULL. */
} pt_accel_memory;

typedef struct {
    pt_box box;                             /* Exact, of the sound primitives. */
    uint64_t sound, degenerate, not_finite; /* Rays meet only the first kind. */
} pt_primitive_totals;

static inline void pt_totals_add(pt_primitive_totals *sum, const pt_primitive_totals *more) {
    sum->box = pt_box_union(sum->box, more->box);
    sum->sound += more->sound;
    sum->degenerate += more->degenerate;
    sum->not_finite += more->not_finite;
}

/* An array of 4-byte numbers to upload, which may be NULL. */
static inline pt_host_array pt_host_numbers(const void *array, size_t count) {
    return (pt_host_array){.data = array, .bytes = array ? count * sizeof(float) : 0};
}

/* A box that holds the image of a box, with a little to spare. */
pt_box pt_box_transformed(pt_box box, const pt_transform *transform);

/* ---- A BLAS (bottom-level acceleration structure) that never changes ---- */

typedef struct pt_blas pt_blas;

/* The best tree that the builder can make. Shape i is submesh i, and has its arrays on the host. */
const pt_blas *pt_blas_build(const pt_accel_memory *memory, const pt_shape *shapes, uint32_t count,
                             bool for_instances, pt_error *err);
pt_kernel_bvh pt_blas_kernel(const pt_blas *blas);
uint32_t pt_blas_shape_count(const pt_blas *blas);
const pt_primitive_totals *pt_blas_totals(const pt_blas *blas);
const pt_primitive_totals *pt_blas_shape_totals(const pt_blas *blas, uint32_t shape);
/* For one that was built for instances: a box that holds an instance of it, with a little to spare.
 * It takes constant time. */
pt_box pt_blas_coarse_bounds(const pt_blas *blas, const pt_transform *transform);
/* The box that touches an instance on every side. It visits every triangle of `shapes`, which are
 * those that the BLAS was built from. */
pt_box pt_blas_tight_bounds(const pt_blas *blas, const pt_shape *shapes,
                            const pt_transform *transform);

/* ---- Refit topologies ---- */

/* The structure of a BVH without its boxes, which any positions of the same triangles can be fitted
 * to. It has every primitive, sound or not, exactly once. */
typedef struct pt_topology pt_topology;

/* The shapes have their arrays on the host. pt_deformed_blas_fit needs a topology `for_host`. */
const pt_topology *pt_topology_build(const pt_accel_memory *memory, const pt_shape *shapes,
                                     uint32_t count, bool for_host, pt_error *err);

/* A BLAS of a mesh that deforms during a picture, refitted on the host. */
typedef struct {
    pt_kernel_bvh kernel;
    pt_box box;                 /* Holds all that rays can meet at any time. */
    pt_primitive_totals totals; /* At the first motion step. */
} pt_deformed_blas;

/* `shapes` has the topology's shapes for each motion step in turn. */
bool pt_deformed_blas_fit(pt_deformed_blas *blas, const pt_accel_memory *memory,
                          const pt_topology *topology, const pt_shape *shapes, uint32_t step_count,
                          pt_error *err);

/* ---- The BLAS of an edited scene ---- */

/* What is left of a static BLAS, and a subtree for each object that has changed since that was
 * built, under one root. Rays traverse it as one tree. A new one shares the subtrees that stay as
 * they are with the one before it, and the device refits the others. */
typedef struct pt_dynamic_blas pt_dynamic_blas;

typedef struct {
    const pt_topology *topology;
    const pt_shape *shapes; /* As many as the topology has, with their arrays on the device. */
    uint32_t previous;      /* Its number in `last` if it is unchanged, or PT_NONE. */
} pt_subtree_params;

typedef struct {
    const pt_dynamic_blas *last; /* Or NULL. */
    const pt_blas *base;         /* Or NULL. It must outlive the result. */
    const uint8_t *alive;        /* For each shape of the base, whether rays still meet it. */
    const pt_subtree_params *subtrees;
    uint32_t subtree_count;
    const atomic_bool *cancelled;
} pt_dynamic_params;

typedef struct {
    uint32_t first_submesh; /* Its shapes' numbers follow. Those of the base stay as they are. */
    pt_primitive_totals totals;
    /* The SAH cost of the subtree over that of its topology as it was built. */
    float looseness;
    bool was_refitted; /* For this BLAS, and not shared with the last. */
} pt_subtree_info;

pt_dynamic_blas *pt_dynamic_blas_create(pt_device *device, const pt_dynamic_params *params,
                                        pt_error *err);
void pt_dynamic_blas_destroy(pt_dynamic_blas *blas);
pt_kernel_bvh pt_dynamic_blas_kernel(const pt_dynamic_blas *blas);
/* One more than the highest number of a submesh. Not all numbers are in use. */
uint32_t pt_dynamic_blas_submesh_count(const pt_dynamic_blas *blas);
const pt_subtree_info *pt_dynamic_blas_subtree(const pt_dynamic_blas *blas, uint32_t number);
uint64_t pt_dynamic_blas_device_bytes(const pt_dynamic_blas *blas);

/* ---- The TLAS (top-level acceleration structure) ---- */

typedef struct pt_tlas pt_tlas;

typedef struct {
    const pt_tlas *last; /* Or NULL. It is refitted, if that gives nearly as good a tree. */
    const pt_box *boxes; /* For each instance; an empty box leaves the instance out. */
    uint32_t instance_count;
    /* A little flattened geometry may lie directly among the instances: shapes with their arrays on
     * the host, and the number of each one's submesh. */
    const pt_shape *shapes;
    const uint32_t *submeshes;
    uint32_t shape_count;
} pt_tlas_params;

const pt_tlas *pt_tlas_create(const pt_accel_memory *memory, const pt_tlas_params *params,
                              pt_error *err);
pt_kernel_bvh pt_tlas_kernel(const pt_tlas *tlas);

/* ---- Vertex attributes ---- */

/* Runs tasks whose arrays are all on the host, or all on the device. The bits are the same. */
void pt_attributes_write_on_host(const pt_attribute_task *task);
bool pt_attributes_write_on_device(pt_device *device, const pt_attribute_task *tasks,
                                   uint32_t count, pt_error *err);
