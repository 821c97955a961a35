#include "daemon/service/trim.h"

#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { REST_SECONDS = 2, REPEAT_SECONDS = 60 };
enum { ARENAS = 4, KEPT_AT_WORK = 64 << 20, KEPT_AT_REST = 128 << 10 };

void pt_tune_malloc(void) {
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, KEPT_AT_WORK);
    /* Each arena keeps that much. With one for each thread, memory would grow for as long as
     * workers still start, or meet a larger task than they have had. */
    mallopt(M_ARENA_MAX, ARENAS);
}

static void *free_large_block(void *unused) {
    void *volatile block = malloc(KEPT_AT_REST);
    free(block);
    return unused;
}

/* glibc's malloc_trim leaves the free top of every arena but the first. Only freeing a large block
 * in an arena shrinks that, and new threads are given the arenas in turn. */
static void trim_arena_tops(void) {
    mallopt(M_TRIM_THRESHOLD, KEPT_AT_REST);
    for (int i = 0; i < 2 * ARENAS; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, free_large_block, NULL) == 0)
            pthread_join(thread, NULL);
    }
    mallopt(M_TRIM_THRESHOLD, KEPT_AT_WORK);
}

static void trim(pt_task *task) {
    (void)task;
    malloc_trim(0);
    trim_arena_tops();
}

static void trimmed(pt_task *task) {
    PT_OWNER(task, pt_trimmer, task)->is_trimming = false;
}

/* The repeats are for work that came and went between two looks. */
static void look(uv_timer_t *timer) {
    pt_trimmer *trimmer = PT_OWNER(timer, pt_trimmer, timer);
    const pt_service *service = trimmer->service;
    if (service->draining)
        return;
    pt_activity now = {.frames = service->counters.frames,
                       .checkpoints = service->counters.checkpoints_saved,
                       .jobs = pt_list_length(&service->jobs),
                       .scenes = pt_list_length(&service->registry.scenes),
                       .views = pt_list_length(&service->registry.views)};
    bool is_quiet = memcmp(&now, &trimmer->seen, sizeof now) == 0;
    trimmer->seen = now;
    trimmer->quiet_seconds = is_quiet ? trimmer->quiet_seconds + 1 : 0;
    if (trimmer->quiet_seconds % REPEAT_SECONDS != REST_SECONDS || trimmer->is_trimming)
        return;
    trimmer->is_trimming = true;
    pt_workers_submit(service->codec_pool, &trimmer->task, trim, trimmed);
}

void pt_trimmer_start(pt_trimmer *trimmer, uv_loop_t *loop, const pt_service *service) {
    trimmer->service = service;
    uv_timer_init(loop, &trimmer->timer);
    uv_timer_start(&trimmer->timer, look, 1000, 1000);
    uv_unref((uv_handle_t *)&trimmer->timer);
}
