#pragma once

#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

/* For the child, where a failed allocation has no way to be told, or would pass for a missing file.
 * The daemon reports this exit as the memory limit. */
static inline void pt_need_memory(bool got_it) {
    if (!got_it)
        _exit(EXIT_FAILURE);
}
