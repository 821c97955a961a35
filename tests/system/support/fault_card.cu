/* A library to preload into a daemon. It runs a kernel that faults when the FIFO named by
 * FAULT_CARD is opened. */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>

static __global__ void fault() {
    __trap();
}

static void *wait_for_fifo(void *path) {
    if (open((const char *)path, O_RDONLY | O_CLOEXEC) >= 0)
        fault<<<1, 1>>>();
    return nullptr;
}

__attribute__((constructor)) static void start() {
    pthread_t thread;
    unsetenv("LD_PRELOAD");
    pthread_create(&thread, nullptr, wait_for_fifo, getenv("FAULT_CARD"));
}
