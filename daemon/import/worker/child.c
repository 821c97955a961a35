/* The start of the child process: reads the request, and puts the process under its limits before
 * any file is parsed. */
#include "daemon/import/importer.h"

#include "daemon/import/worker/child_memory.h"

#include <fcntl.h>
#include <meshoptimizer.h>
#include <signal.h>
#include <sodium.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

/* The allocator of cJSON and meshoptimizer, so that no reader has to check their results. */
static void *allocate_or_exit(size_t size) {
    void *memory = malloc(size);
    pt_need_memory(memory != NULL);
    return memory;
}

static void lower_limit(int resource, uint64_t most) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) == 0)
        most = PT_MIN(most, limit.rlim_cur);
    setrlimit(resource, &(struct rlimit){.rlim_cur = most, .rlim_max = most});
}

/* If the machine runs out of memory, the kernel is to end this process and not the daemon. */
static bool raise_oom_score(void) {
    int file = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    bool done = file >= 0 && write(file, "1000", 4) == 4;
    if (file >= 0)
        close(file);
    return done;
}

static void limit_self(const pt_import_policy *policy) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    signal(SIGXFSZ, SIG_IGN);
    raise_oom_score();
    lower_limit(RLIMIT_FSIZE, policy->max_import_bytes);
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
    /* Left out under a sanitizer, whose shadow memory would count. */
    lower_limit(RLIMIT_DATA, policy->max_import_bytes);
#endif
    lower_limit(RLIMIT_CORE, 0);
}

/* Also empties the descriptor, which then takes the reply. */
static cJSON *read_request(pt_arena *arena) {
    pt_error err;
    off_t size = lseek(PT_IMPORT_DESCRIPTOR, 0, SEEK_END);
    char *text = size > 0 ? pt_arena_alloc(arena, (size_t)size, 1, &err) : NULL;
    if (!text || pread(PT_IMPORT_DESCRIPTOR, text, (size_t)size, 0) != size)
        return NULL;
    if (ftruncate(PT_IMPORT_DESCRIPTOR, 0) != 0)
        return NULL;
    return pt_json_parse(text, (size_t)size, &err);
}

int pt_import_child(void) {
    cJSON_InitHooks(&(cJSON_Hooks){.malloc_fn = allocate_or_exit, .free_fn = free});
    meshopt_setAllocator(allocate_or_exit, free);
    pt_arena arena = {0};
    pt_error err;
    cJSON *request = read_request(&arena);
    const cJSON *listed = pt_json_get(request, "roots"), *root = NULL;
    const char **roots =
        pt_arena_alloc(&arena, (size_t)cJSON_GetArraySize(listed), sizeof *roots, &err);
    bool answered = false;
    if (request && roots && sodium_init() >= 0) {
        pt_import_policy policy = {
            .roots = roots,
            .uploads = pt_json_get(request, "uploads"),
            .resolve_request = pt_json_get(request, "resolve"),
            .max_objects = (uint64_t)pt_json_number(request, "max_objects", PT_MAX_OBJECTS),
            .max_triangles = (uint64_t)pt_json_number(request, "max_triangles", 0),
            .max_texture_pixels = (uint64_t)pt_json_number(request, "max_texture_pixels", 0),
            .max_import_bytes = (uint64_t)pt_json_number(request, "max_import_bytes", 0)};
        cJSON_ArrayForEach (root, listed)
            roots[policy.root_count++] = root->valuestring;
        limit_self(&policy);
        answered = pt_import_answer(request, &policy, PT_IMPORT_DESCRIPTOR);
    }
    cJSON_Delete(request);
    pt_arena_free(&arena);
    return answered ? EXIT_SUCCESS : EXIT_FAILURE;
}
