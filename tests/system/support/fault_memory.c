/* For LD_PRELOAD. The file that MALLOC_FAULTS names holds a number that each allocation counts
 * down, in the daemon and its importers, and the allocation that brings it to 0 fails. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <seccomp.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static atomic_llong *countdown;
/* In the static block, since any other is reached through malloc. */
__attribute__((tls_model("initial-exec"))) static _Thread_local bool spared;

__attribute__((constructor)) static void map_countdown(void) {
    const char *path = getenv("MALLOC_FAULTS");
    int file = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    void *shared = mmap(NULL, sizeof *countdown, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    countdown = shared == MAP_FAILED ? NULL : shared;
    close(file);
}

static bool fails(void) {
    if (!countdown || spared || atomic_fetch_sub(countdown, 1) != 1)
        return false;
    errno = ENOMEM;
    return true;
}

#define FAILING(name, failure, ...)                                                                \
    static __typeof__(name) *next;                                                                 \
    if (!next)                                                                                     \
        *(void **)&next = dlsym(RTLD_NEXT, #name);                                                 \
    return fails() ? (failure) : next(__VA_ARGS__)

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
void *malloc(size_t size) {
    FAILING(malloc, NULL, size);
}

void *calloc(size_t count, size_t size) {
    FAILING(calloc, NULL, count, size);
}

void *realloc(void *old, size_t size) {
    FAILING(realloc, NULL, old, size);
}

void *aligned_alloc(size_t alignment, size_t size) {
    FAILING(aligned_alloc, NULL, alignment, size);
}

int posix_memalign(void **memory, size_t alignment, size_t size) {
    FAILING(posix_memalign, ENOMEM, memory, alignment, size);
}

/* A sanitizer calls this as each thread starts, and aborts if an allocation in it fails. */
int pthread_getattr_np(pthread_t thread, pthread_attr_t *attributes) {
    __typeof__(pthread_getattr_np) *next = NULL;
    spared = true;
    *(void **)&next = dlsym(RTLD_NEXT, "pthread_getattr_np");
    int status = next(thread, attributes);
    spared = false;
    return status;
}

/* The daemon keeps LD_PRELOAD from its importers. */
int posix_spawn(pid_t *child, const char *path, const posix_spawn_file_actions_t *actions,
                const posix_spawnattr_t *attributes, char *const arguments[], char *const given[]) {
    (void)given;
    __typeof__(posix_spawn) *next = NULL;
    *(void **)&next = dlsym(RTLD_NEXT, "posix_spawn");
    return next(child, path, actions, attributes, arguments, __environ);
}

/* libseccomp can hang when an allocation fails, so the importer uses it before limiting memory. */
scmp_filter_ctx seccomp_init(uint32_t action) {
    __typeof__(seccomp_init) *next = NULL;
    spared = true;
    *(void **)&next = dlsym(RTLD_NEXT, "seccomp_init");
    return next(action);
}

void seccomp_release(scmp_filter_ctx filter) {
    __typeof__(seccomp_release) *next = NULL;
    *(void **)&next = dlsym(RTLD_NEXT, "seccomp_release");
    next(filter);
    spared = false;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
