#include "gpu/accel/pool.h"

#include <pthread.h>
#include <stdlib.h>

typedef struct pt_pool {
    pthread_mutex_t lock; /* For the lists. */
    pt_list blocks[PT_POOL_DIMENSIONS];
    pt_pool_size capacity;
    pt_allocations memory;
    pt_node *nodes;
    pt_primitive *primitives;
} pt_pool;

static pt_pool_block *block_of(pt_list *link, int dimension) {
    return PT_OWNER(link - dimension, pt_pool_block, links);
}

/* First fit. Returns the link that the block goes before, or NULL if there is no room. */
static pt_list *find_gap(pt_pool *pool, int dimension, pt_pool_block *block) {
    pt_list *list = &pool->blocks[dimension], *link = list->next;
    uint64_t start = 0, size = block->size.of[dimension];
    for (; link != list; link = link->next) {
        const pt_pool_block *other = block_of(link, dimension);
        if (start + size <= other->first.of[dimension])
            break;
        start = other->first.of[dimension] + other->size.of[dimension];
    }
    block->first.of[dimension] = start;
    return start + size <= pool->capacity.of[dimension] ? link : NULL;
}

static pt_pool_block *reserve(pt_pool *pool, pt_pool_size size, pt_error *err) {
    pt_pool_block *block = pt_alloc(1, sizeof *block, err);
    if (!block)
        return NULL;
    *block = (pt_pool_block){.pool = pool,
                             .nodes = pool->nodes,
                             .primitives = pool->primitives,
                             .size = size,
                             .refcount = 1};
    pt_list *before[PT_POOL_DIMENSIONS];
    bool fits = true;
    pthread_mutex_lock(&pool->lock);
    for (int i = 0; i < PT_POOL_DIMENSIONS; i++) {
        before[i] = find_gap(pool, i, block);
        fits &= before[i] != NULL;
    }
    for (int i = 0; fits && i < PT_POOL_DIMENSIONS; i++)
        pt_list_append(before[i], &block->links[i]);
    pthread_mutex_unlock(&pool->lock);
    if (fits)
        return block;
    free(block);
    pt_error_set(err, PT_E_CONFLICT, "the BVH's pool is full");
    return NULL;
}

static void destroy(pt_pool *pool) {
    pt_allocations_free(&pool->memory);
    free(pool);
}

pt_pool_block *pt_pool_create(pt_device *device, pt_pool_size capacity, pt_pool_size first_block,
                              pt_error *err) {
    for (int i = 0; i < PT_POOL_DIMENSIONS; i++) {
        if (capacity.of[i] >= PT_NONE) {
            pt_error_set(err, PT_E_LIMIT, "the scene has more primitives than 32 bits can number");
            return NULL;
        }
    }
    pt_pool *pool = pt_alloc(1, sizeof *pool, err);
    if (!pool)
        return NULL;
    *pool =
        (pt_pool){.lock = PTHREAD_MUTEX_INITIALIZER, .capacity = capacity, .memory.device = device};
    for (int i = 0; i < PT_POOL_DIMENSIONS; i++)
        pt_list_init(&pool->blocks[i]);
    pool->nodes = (pt_node *)pt_upload(&pool->memory, NULL,
                                       capacity.of[PT_POOL_NODES] * sizeof(pt_node), err);
    pool->primitives = (pt_primitive *)pt_upload(
        &pool->memory, NULL, capacity.of[PT_POOL_PRIMITIVES] * sizeof(pt_primitive), err);
    pt_pool_block *block = pool->memory.failed ? NULL : reserve(pool, first_block, err);
    if (!block)
        destroy(pool);
    return block;
}

pt_pool_block *pt_pool_reserve(const pt_pool_block *neighbor, pt_pool_size size, pt_error *err) {
    return reserve(neighbor->pool, size, err);
}

uint64_t pt_pool_device_bytes(const pt_pool_block *block) {
    return block->pool->memory.bytes;
}

pt_pool_block *pt_pool_block_retain(pt_pool_block *block) {
    block->refcount++;
    return block;
}

void pt_pool_block_release(pt_pool_block *block) {
    if (!block || --block->refcount)
        return;
    pt_pool *pool = block->pool;
    pthread_mutex_lock(&pool->lock);
    for (int i = 0; i < PT_POOL_DIMENSIONS; i++)
        pt_list_remove(&block->links[i]);
    bool was_last = pt_list_empty(&pool->blocks[0]);
    pthread_mutex_unlock(&pool->lock);
    free(block);
    if (was_last)
        destroy(pool);
}
