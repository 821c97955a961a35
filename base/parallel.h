/* Loops spread over the machine's cores. */
#pragma once

#include <stddef.h>

/* Sets the most threads that one loop uses; 0 means every core. Call before any thread starts. */
void pt_set_thread_count(unsigned count);
unsigned pt_thread_count(void);

typedef void (*pt_range_fn)(void *context, size_t begin, size_t end);

/* Calls body on [0, count) in ranges of `grain` items, and returns when all are done. The ranges
 * are the same for any number of threads. */
void pt_parallel_for(size_t count, size_t grain, pt_range_fn body, void *context);
