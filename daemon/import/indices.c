#include "daemon/import/indices.h"

#include "base/parallel.h"

#include <stdatomic.h>

typedef struct {
    const uint32_t *indices;
    uint32_t limit;
    atomic_bool any_outside;
} index_check;

static void check_range(void *context, size_t begin, size_t end) {
    index_check *check = context;
    uint32_t outside = 0;
    for (size_t i = begin; i < end; i++)
        outside |= check->indices[i] >= check->limit;
    if (outside)
        check->any_outside = true;
}

bool pt_indices_are_below(const uint32_t *indices, size_t count, uint32_t limit) {
    index_check check = {.indices = indices, .limit = limit};
    pt_parallel_for(count, 1 << 20, check_range, &check);
    return !check.any_outside;
}
