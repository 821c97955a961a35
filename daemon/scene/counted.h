/* A refcount that any thread may change, for immutable things that several scenes share. It is the
 * first member of what it counts. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>

typedef struct pt_counted {
    atomic_size_t refcount;
    void (*destroy)(struct pt_counted *counted); /* Called by the last release. */
} pt_counted;

/* The caller holds the first reference. */
static inline void pt_counted_init(pt_counted *counted, void (*destroy)(pt_counted *)) {
    atomic_init(&counted->refcount, 1);
    counted->destroy = destroy;
}

/* Both take a pointer to the counted thing, or NULL. pt_retain returns its argument. */
static inline void *pt_retain(const void *thing) {
    if (thing)
        atomic_fetch_add_explicit(&((pt_counted *)thing)->refcount, 1, memory_order_relaxed);
    return (void *)thing;
}

static inline void pt_release(const void *thing) {
    pt_counted *counted = (pt_counted *)thing;
    if (counted && atomic_fetch_sub_explicit(&counted->refcount, 1, memory_order_acq_rel) == 1)
        counted->destroy(counted);
}
