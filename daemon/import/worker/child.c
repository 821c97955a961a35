/* The start of the child process: reads the request, and puts the process under its limits and in
 * its sandbox before any file is parsed. */
#include "daemon/import/importer.h"

#include "daemon/import/options.h"
#include "daemon/import/sandbox.h"
#include "daemon/import/worker/child_memory.h"
#include "daemon/import/worker/formats.h"
#include "daemon/import/worker/usd/converter.h"
#include "daemon/import/worker/volume/openvdb.h"

#include <errno.h>
#include <fcntl.h>
#include <meshoptimizer.h>
#include <signal.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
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
    signal(SIGXFSZ, SIG_IGN);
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

/* The strings of an array, or the values of an object, after `reserved` empty places. */
static const char **list_strings(const cJSON *listed, size_t reserved, size_t *count,
                                 pt_arena *arena) {
    const char **strings = pt_arena_alloc(arena, reserved + (size_t)cJSON_GetArraySize(listed),
                                          sizeof *strings, &(pt_error){0});
    pt_need_memory(strings != NULL);
    *count = reserved;
    const cJSON *item = NULL;
    cJSON_ArrayForEach (item, listed)
        strings[(*count)++] = item->valuestring;
    return strings;
}

/* As realpath, but the last parts need not exist yet. It is done for each import, since a token is
 * often renewed by turning a link to a new file. */
static const char *without_links(const char *path, pt_arena *arena) {
    char real[PATH_MAX];
    pt_error err;
    const char *slash = strrchr(path, '/'), *result = path;
    if (realpath(path, real)) {
        result = pt_arena_printf(arena, &err, "%s", real);
    } else if (errno == ENOMEM) {
        result = NULL;
    } else if (strcmp(path, ".") != 0) {
        const char *folder = slash ? pt_folder_of(path, arena, &err) : ".";
        pt_need_memory(folder != NULL);
        folder = without_links(folder, arena);
        result = pt_arena_printf(arena, &err, "%s/%s", folder[1] ? folder : "",
                                 slash ? slash + 1 : path);
    }
    pt_need_memory(result != NULL);
    return result;
}

static pt_import_policy read_policy(const cJSON *request, pt_arena *arena) {
    pt_import_policy policy = {
        .uploads = pt_json_get(request, "uploads"),
        .resolve_request = pt_json_get(request, "resolve"),
        .max_objects = (uint64_t)pt_json_number(request, "max_objects", PT_MAX_OBJECTS),
        .max_triangles = (uint64_t)pt_json_number(request, "max_triangles", 0),
        .max_texture_pixels = (uint64_t)pt_json_number(request, "max_texture_pixels", 0),
        .max_import_bytes = (uint64_t)pt_json_number(request, "max_import_bytes", 0)};
    policy.roots = list_strings(pt_json_get(request, "roots"), 0, &policy.root_count, arena);
    const char **paths =
        list_strings(pt_json_get(request, "private"), 0, &policy.private_count, arena);
    for (size_t i = 0; i < policy.private_count; i++)
        paths[i] = without_links(paths[i], arena);
    policy.private_paths = paths;
    return policy;
}

static void prepare_format(const cJSON *request, const char *path) {
    if (pt_is_stage_path(path))
        pt_converter_start(pt_json_string(request, "search_path", ""));
    pt_model_format_load_library(path);
}

/* The sandbox would keep the importer from loading a library, and from starting the converter. */
static void prepare_formats(const cJSON *request, const pt_import_policy *policy) {
    const cJSON *file = NULL;
    cJSON_ArrayForEach (file, pt_json_get(request, "files")) {
        const char *path = pt_json_string(file, "path", "");
        prepare_format(request, path);
        if (strcasestr(path, ".vdb") || pt_is_stage_path(path))
            pt_openvdb_load();
    }
    /* asset.resolve may parse any of the files that the client has uploaded. */
    cJSON_ArrayForEach (file, pt_json_get(policy->resolve_request, "files"))
        if (cJSON_IsString(file))
            prepare_format(request, file->string);
}

static void confine_self(const pt_import_policy *policy, pt_arena *arena) {
    pt_sandbox_rules rules = {.excluded = policy->private_paths,
                              .excluded_count = policy->private_count};
    const char **readable =
        list_strings(policy->uploads, policy->root_count, &rules.readable_count, arena);
    for (size_t i = 0; i < policy->root_count; i++)
        readable[i] = policy->roots[i];
    rules.readable = readable;
    pt_error err;
    if (pt_sandbox_enter(&rules, &err))
        return;
    pt_need_memory(err.kind != PT_E_OUT_OF_MEMORY);
    fprintf(stderr, "%s\n", err.message);
    _exit(PT_IMPORT_EXIT_UNCONFINED);
}

int pt_import_child(void) {
    cJSON_InitHooks(&(cJSON_Hooks){.malloc_fn = allocate_or_exit, .free_fn = free});
    meshopt_setAllocator(allocate_or_exit, free);
    pt_arena arena = {0};
    cJSON *request = read_request(&arena);
    bool answered = false;
    if (request && sodium_init() >= 0) {
        pt_import_policy policy = read_policy(request, &arena);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        raise_oom_score();
        prepare_formats(request, &policy);
        confine_self(&policy, &arena);
        limit_self(&policy);
        answered = pt_import_answer(request, &policy, PT_IMPORT_DESCRIPTOR);
        pt_converter_stop();
    }
    cJSON_Delete(request);
    pt_arena_free(&arena);
    return answered ? EXIT_SUCCESS : EXIT_FAILURE;
}
