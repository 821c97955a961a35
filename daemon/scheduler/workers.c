/* A thread pool that reports finished tasks to the loop through a uv_async_t. */
#include "daemon/scheduler/workers.h"

#include <pthread.h>
#include <stdlib.h>

struct pt_workers {
    uv_async_t wake_loop;
    size_t unfinished; /* Loop thread only, as are the two below. */
    unsigned thread_count, most_threads;
    pthread_mutex_t lock; /* Guards the two lists and `stopping`. */
    pthread_cond_t wake_worker;
    pt_list waiting, finished;
    bool stopping;
    pthread_t threads[];
};

static void *run_worker(void *argument) {
    pt_workers *w = argument;
    pthread_mutex_lock(&w->lock);
    while (!w->stopping) {
        if (pt_list_empty(&w->waiting)) {
            pthread_cond_wait(&w->wake_worker, &w->lock);
            continue;
        }
        pt_task *task = PT_OWNER(pt_list_shift(&w->waiting), pt_task, link);
        pthread_mutex_unlock(&w->lock);
        task->work(task);
        pthread_mutex_lock(&w->lock);
        pt_list_append(&w->finished, &task->link);
        uv_async_send(&w->wake_loop);
    }
    pthread_mutex_unlock(&w->lock);
    return NULL;
}

static pt_task *take_finished(pt_workers *w) {
    pthread_mutex_lock(&w->lock);
    pt_task *task =
        pt_list_empty(&w->finished) ? NULL : PT_OWNER(pt_list_shift(&w->finished), pt_task, link);
    pthread_mutex_unlock(&w->lock);
    return task;
}

static void finish_tasks(uv_async_t *handle) {
    pt_workers *w = PT_OWNER(handle, pt_workers, wake_loop);
    /* Tasks that a `done` submits wait for the next wake-up, so that sockets are served first. */
    pt_task *task = NULL;
    for (size_t most = w->unfinished; most > 0 && (task = take_finished(w)); most--) {
        w->unfinished--;
        task->done(task);
    }
    if (!w->unfinished)
        uv_unref((uv_handle_t *)handle);
}

static bool start_thread(pt_workers *w) {
    bool started = pthread_create(&w->threads[w->thread_count], NULL, run_worker, w) == 0;
    w->thread_count += started;
    return started;
}

pt_workers *pt_workers_create(uv_loop_t *loop, unsigned most_threads, pt_error *err) {
    pt_workers *w = pt_alloc(1, sizeof *w + most_threads * sizeof(pthread_t), err);
    if (!w)
        return NULL;
    w->most_threads = most_threads;
    pthread_mutex_init(&w->lock, NULL);
    pthread_cond_init(&w->wake_worker, NULL);
    pt_list_init(&w->waiting);
    pt_list_init(&w->finished);
    if (uv_async_init(loop, &w->wake_loop, finish_tasks) != 0) {
        free(w);
    } else if (start_thread(w)) {
        uv_unref((uv_handle_t *)&w->wake_loop);
        return w;
    } else {
        pt_workers_destroy(w);
    }
    pt_error_set(err, PT_E_INTERNAL, "cannot start a worker thread");
    return NULL;
}

void pt_workers_submit(pt_workers *w, pt_task *task, void (*work)(pt_task *),
                       void (*done)(pt_task *)) {
    task->work = work;
    task->done = done;
    uv_ref((uv_handle_t *)&w->wake_loop);
    if (++w->unfinished > w->thread_count && w->thread_count < w->most_threads)
        start_thread(w);
    pthread_mutex_lock(&w->lock);
    pt_list_append(&w->waiting, &task->link);
    pthread_cond_signal(&w->wake_worker);
    pthread_mutex_unlock(&w->lock);
}

static void free_workers(uv_handle_t *handle) {
    free(PT_OWNER(handle, pt_workers, wake_loop));
}

void pt_workers_destroy(pt_workers *w) {
    if (!w)
        return;
    pthread_mutex_lock(&w->lock);
    w->stopping = true;
    pthread_cond_broadcast(&w->wake_worker);
    pthread_mutex_unlock(&w->lock);
    for (unsigned i = 0; i < w->thread_count; i++)
        pthread_join(w->threads[i], NULL);
    uv_close((uv_handle_t *)&w->wake_loop, free_workers);
}
