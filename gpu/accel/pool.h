/* The arrays of nodes and primitives that successive versions of a dynamic BLAS share. Kernels find
 * a node's children by index, so all of one tree must lie in one pair of arrays. Each version
 * writes only to blocks of its own, so the others, which may be rendering, never change. */
#pragma once

#include "base/list.h"
#include "gpu/accel/bvh.h"

/* What a block has a range of. Submeshes are only numbers, which leaves hold. */
enum { PT_POOL_NODES, PT_POOL_PRIMITIVES, PT_POOL_SUBMESHES, PT_POOL_DIMENSIONS };

typedef struct {
    uint64_t of[PT_POOL_DIMENSIONS];
} pt_pool_size;

typedef struct {
    struct pt_pool *pool;
    pt_node *nodes; /* The pool's whole arrays, on the device. */
    pt_primitive *primitives;
    pt_pool_size first, size;
    atomic_size_t refcount;
    pt_list links[PT_POOL_DIMENSIONS]; /* In the pool's lists, which are sorted by `first`. */
} pt_pool_block;

/* Makes a pool, and returns a block at its start. The pool lives as long as any of its blocks. */
pt_pool_block *pt_pool_create(pt_device *device, pt_pool_size capacity, pt_pool_size first_block,
                              pt_error *err);
/* Another block in the same pool. Fails with PT_E_CONFLICT if there is no room. */
pt_pool_block *pt_pool_reserve(const pt_pool_block *neighbor, pt_pool_size size, pt_error *err);
uint64_t pt_pool_device_bytes(const pt_pool_block *block);

pt_pool_block *pt_pool_block_retain(pt_pool_block *block);
/* NULL is fine. */
void pt_pool_block_release(pt_pool_block *block);
