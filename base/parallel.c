/* The parallel loop: threads take ranges from one atomic counter. */
#include "base/parallel.h"

#include "base/memory.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum { MAX_THREADS = 512 };

static unsigned configured_threads;

void pt_set_thread_count(unsigned count) {
    configured_threads = count;
}

unsigned pt_thread_count(void) {
    unsigned count = configured_threads;
    cpu_set_t allowed;
    if (!count && sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        count = (unsigned)CPU_COUNT(&allowed);
    return PT_CLAMP(count, 1, MAX_THREADS);
}

typedef struct {
    atomic_size_t next;
    size_t count, grain;
    pt_range_fn body;
    void *context;
} shared_loop;

static void *run_ranges(void *argument) {
    shared_loop *loop = argument;
    for (;;) {
        size_t begin = atomic_fetch_add(&loop->next, loop->grain);
        if (begin >= loop->count)
            return NULL;
        loop->body(loop->context, begin, PT_MIN(begin + loop->grain, loop->count));
    }
}

void pt_parallel_for(size_t count, size_t grain, pt_range_fn body, void *context) {
    shared_loop loop = {.count = count, .grain = grain, .body = body, .context = context};
    size_t wanted = (count + grain - 1) / grain;
    if (wanted > 1) {
        size_t cores = pt_thread_count();
        wanted = PT_MIN(wanted, cores);
    }
    pthread_t helpers[MAX_THREADS];
    size_t started = 0;
    /* The caller works too, so a thread that cannot start only costs time. */
    while (started + 1 < wanted && pthread_create(&helpers[started], NULL, run_ranges, &loop) == 0)
        started++;
    run_ranges(&loop);
    for (size_t i = 0; i < started; i++)
        pthread_join(helpers[i], NULL);
}
