/* How the child process gives up when it runs out of memory. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

/* Exits unless an allocation succeeded. Use this where the failure cannot be returned, or would
 * pass for a missing file. The daemon reports this exit status as the memory limit. */
static inline void pt_need_memory(bool allocated) {
    if (!allocated)
        _exit(EXIT_FAILURE);
}
