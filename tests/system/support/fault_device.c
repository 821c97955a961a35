/* Linked into a daemon, this file makes the CPU back end fail as a lost card does, from the moment
 * that the FIFO named by FAULT_CARD is closed. An exit handler then hangs. A word
 * written to the FIFO varies the fault:
 *   hang  freeing memory hangs too
 *   late  a call that fails takes a second to return
 *   read  the card works until a picture is read */
#include "gpu/backend.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

pt_backend *open_real(pt_error *err) __asm__("__real_pt_cpu_open");
pt_backend *open_faulty(pt_error *err) __asm__("__wrap_pt_cpu_open");

static const pt_backend_calls *real;
static atomic_bool has_faulted, release_hangs, fails_late, reading_faults;

static bool works(pt_backend *backend, pt_error *err) {
    if (!has_faulted)
        return true;
    __atomic_store_n(&backend->lost, true, __ATOMIC_RELAXED);
    if (fails_late)
        sleep(1);
    return pt_fail(err, PT_E_DEVICE, "an injected fault");
}

static void *allocate(pt_backend *backend, size_t bytes, const void *contents, pt_error *err) {
    return works(backend, err) ? real->allocate(backend, bytes, contents, err) : NULL;
}

static bool copy(pt_backend *backend, void *memory, const void *from, size_t bytes, pt_error *err) {
    return works(backend, err) && real->copy(backend, memory, from, bytes, err);
}

static bool render(pt_backend *backend, const pt_job *job, const pt_job *light_job,
                   pt_schedule schedule, uint64_t *rays, pt_error *err) {
    return works(backend, err) && real->render(backend, job, light_job, schedule, rays, err);
}

static bool launch(pt_backend *backend, const pt_launch *what, pt_error *err) {
    if (reading_faults)
        has_faulted = true;
    return works(backend, err) && real->launch(backend, what, err);
}

static void hang_if_faulted(void) {
    while (has_faulted)
        pause();
}

static void release(pt_backend *backend, void *memory) {
    if (release_hangs)
        hang_if_faulted();
    real->release(backend, memory);
}

static void *wait_for_fifo(void *path) {
    int fifo = open(path, O_RDONLY | O_CLOEXEC);
    char word[8] = "";
    if (fifo < 0 || read(fifo, word, sizeof word - 1) < 0)
        return NULL;
    release_hangs = strcmp(word, "hang") == 0;
    fails_late = strcmp(word, "late") == 0;
    if (strcmp(word, "read") == 0)
        reading_faults = true;
    else
        has_faulted = true;
    return NULL;
}

pt_backend *open_faulty(pt_error *err) {
    static pt_backend_calls calls;
    pt_backend *backend = open_real(err);
    char *fifo = getenv("FAULT_CARD");
    pthread_t thread;
    if (!backend || !fifo || pthread_create(&thread, NULL, wait_for_fifo, fifo) != 0)
        return backend;
    pthread_detach(thread);
    atexit(hang_if_faulted);
    real = backend->calls;
    calls = *real;
    calls.allocate = allocate;
    calls.copy = copy;
    calls.release = release;
    calls.render = render;
    calls.launch = launch;
    backend->calls = &calls;
    return backend;
}
