/* The daemon's side of an import: writes the request to a memfd, runs the child under a deadline,
 * and maps the reply that the child leaves in the same memfd. */
#include "daemon/import/importer.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static void print_paths(pt_buffer *text, const char *key, const char *const *paths, size_t count) {
    pt_buffer_printf(text, ",\"%s\":[", key);
    for (size_t i = 0; i < count; i++) {
        pt_buffer_puts(text, i ? "," : "");
        pt_json_print_string(text, paths[i]);
    }
    pt_buffer_puts(text, "]");
}

static bool write_request(int channel, const pt_import_policy *policy, const char *folder,
                          const pt_import_file *files, size_t count, pt_error *err) {
    pt_buffer text = {0};
    pt_buffer_printf(&text,
                     "{\"max_objects\":%" PRIu64 ",\"max_triangles\":%" PRIu64
                     ",\"max_texture_pixels\":%" PRIu64 ",\"max_import_bytes\":%" PRIu64
                     ",\"folder\":",
                     policy->max_objects, policy->max_triangles, policy->max_texture_pixels,
                     policy->max_import_bytes);
    pt_json_print_string(&text, folder ? folder : "");
    pt_buffer_puts(&text, ",\"uploads\":");
    pt_json_print(&text, policy->uploads);
    pt_buffer_puts(&text, ",\"resolve\":");
    pt_json_print(&text, policy->resolve_request);
    /* NOLINTNEXTLINE(concurrency-mt-unsafe): the environment changes only at the start. */
    const char *search_path = getenv("PATH");
    pt_buffer_puts(&text, ",\"search_path\":");
    pt_json_print_string(&text, search_path ? search_path : "/usr/local/bin:/usr/bin:/bin");
    print_paths(&text, "roots", policy->roots, policy->root_count);
    print_paths(&text, "private", policy->private_paths, policy->private_count);
    pt_buffer_puts(&text, ",\"files\":[");
    for (size_t i = 0; i < count; i++) {
        pt_buffer_printf(&text, "%s{\"kind\":\"%s\",\"path\":", i ? "," : "", files[i].kind);
        pt_json_print_string(&text, files[i].path);
        pt_buffer_puts(&text, "}");
    }
    pt_buffer_puts(&text, "]}");
    bool written = pt_buffer_check(&text, err);
    if (written && write(channel, text.data, text.size) != (ssize_t)text.size)
        written = pt_fail(err, PT_E_IO, "cannot write to the importer: %m");
    pt_buffer_free(&text);
    return written;
}

/* The child gets only the variables that find libraries, and that tune malloc and the sanitizers.
 * Any other may hold a secret, as PHOTOND_TOKEN does, or preload a profiler that cannot work in the
 * sandbox. The list ends with NULL. */
static void list_environment(pt_buffer *list) {
    static const char *const prefixes[] = {"LD_LIBRARY_PATH=", "GLIBC_TUNABLES=", "MALLOC_",
                                           "ASAN_OPTIONS=",    "LSAN_OPTIONS=",   "TSAN_OPTIONS=",
                                           "UBSAN_OPTIONS="};
    for (char **variable = environ; *variable; variable++)
        for (size_t i = 0; i < PT_COUNT(prefixes); i++)
            if (pt_starts_with(*variable, prefixes[i]))
                pt_buffer_append(list, (const void *)variable, sizeof *variable);
    pt_buffer_append(list, (const void *)&(char *){NULL}, sizeof(char *));
}

/* The child keeps none of the daemon's descriptors, whose standard ones may be a terminal or the
 * journal's socket. Returns 0 or an errno. */
static int arrange_descriptors(posix_spawn_file_actions_t *actions, int channel, int output) {
    int status = posix_spawn_file_actions_adddup2(actions, output, STDOUT_FILENO);
    if (status == 0)
        status = posix_spawn_file_actions_adddup2(actions, output, STDERR_FILENO);
    if (status == 0)
        status = posix_spawn_file_actions_adddup2(actions, channel, PT_IMPORT_DESCRIPTOR);
    if (status == 0)
        status = posix_spawn_file_actions_addopen(actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (status == 0)
        status = posix_spawn_file_actions_addclosefrom_np(actions, PT_IMPORT_DESCRIPTOR + 1);
    return status;
}

/* `output` is a pipe, whose other end hangs up when the child exits. Unlike waitpid, that can be
 * awaited with a timeout. */
static bool spawn_child(int channel, int output, pid_t *child, pt_error *err) {
    char name[] = "photond", argument[] = PT_IMPORT_ARGUMENT;
    char *const arguments[] = {name, argument, NULL};
    pt_buffer environment = {0};
    list_environment(&environment);
    posix_spawn_file_actions_t actions;
    int status = environment.failed ? ENOMEM : posix_spawn_file_actions_init(&actions);
    if (status == 0) {
        status = arrange_descriptors(&actions, channel, output);
        if (status == 0)
            status = posix_spawn(child, "/proc/self/exe", &actions, NULL, arguments,
                                 PT_ITEMS(environment, char *));
        posix_spawn_file_actions_destroy(&actions);
    }
    pt_buffer_free(&environment);
    errno = status;
    return status == 0 || pt_fail(err, PT_E_IO, "cannot start the importer: %m");
}

bool pt_import_out_of_memory(const pt_import_policy *policy, pt_error *err) {
    struct rlimit all = {.rlim_cur = RLIM_INFINITY}, data = {.rlim_cur = RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &all);
    getrlimit(RLIMIT_DATA, &data);
    uint64_t inherited = PT_MIN(all.rlim_cur, data.rlim_cur);
    if (inherited < policy->max_import_bytes)
        return pt_fail(err, PT_E_LIMIT,
                       "reading it takes more memory than the daemon's ulimit -%c (%" PRIu64
                       " bytes), which is below max_import_bytes",
                       inherited == all.rlim_cur ? 'v' : 'd', inherited);
    return pt_fail(err, PT_E_LIMIT,
                   "reading it takes more memory than max_import_bytes (%" PRIu64 ")",
                   policy->max_import_bytes);
}

/* Keeps the start of what the child prints. Returns false once the child has closed the pipe. */
static bool collect_output(int output, pt_buffer *printed) {
    enum { CHECK_EVERY_MS = 20, MOST_BYTES = 16384 };
    if (poll(&(struct pollfd){.fd = output, .events = POLLIN}, 1, CHECK_EVERY_MS) <= 0)
        return true;
    char block[4096];
    ssize_t count = read(output, block, sizeof block);
    if (count > 0 && printed->size < MOST_BYTES)
        pt_buffer_append(printed, block, (size_t)count);
    return count != 0;
}

static void log_output(const pt_buffer *printed) {
    for (const char *line = pt_buffer_text(printed); *(line += strspn(line, "\n"));) {
        int length = (int)strcspn(line, "\n");
        pt_log(PT_LOG_WARNING, "the importer says: %.*s", length, line);
        line += length;
    }
}

static bool await_child(pid_t child, int output, const pt_import_policy *policy,
                        const atomic_bool *cancelled, pt_error *err) {
    double deadline = pt_now() + (double)policy->max_import_seconds;
    pt_buffer printed = {0};
    bool ended = false;
    while (!ended && !*cancelled && pt_now() < deadline)
        ended = !collect_output(output, &printed);
    /* A child that only closed the pipe would make waitpid wait for ever. One that is exiting
     * already keeps its exit status. */
    kill(child, SIGKILL);
    log_output(&printed);
    pt_buffer_free(&printed);
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    if (!ended && *cancelled)
        return pt_fail(err, PT_E_CANCELLED, "the import was cancelled");
    if (!ended)
        return pt_fail(err, PT_E_LIMIT, "reading took longer than max_import_seconds (%" PRIu64 ")",
                       policy->max_import_seconds);
    if (WIFSIGNALED(status))
        return pt_fail(err, PT_E_BAD_FILE, "the importer died: %s%s", sigdescr_np(WTERMSIG(status)),
                       WTERMSIG(status) == SIGKILL
                           ? ", maybe as the machine has less memory than max_import_bytes"
                           : "");
    if (WEXITSTATUS(status) == PT_IMPORT_EXIT_UNCONFINED)
        return pt_fail(err, PT_E_IO, "the importer cannot enter its sandbox; the log says why");
    return WEXITSTATUS(status) == 0 || pt_import_out_of_memory(policy, err);
}

static bool run_child(int channel, const pt_import_policy *policy, const atomic_bool *cancelled,
                      pt_error *err) {
    int output[2];
    if (pipe2(output, O_CLOEXEC) != 0)
        return pt_fail(err, PT_E_IO, "cannot start the importer: %m");
    pid_t child = 0;
    bool started = spawn_child(channel, output[1], &child, err);
    close(output[1]);
    bool finished = started && await_child(child, output[0], policy, cancelled, err);
    close(output[0]);
    return finished;
}

static bool map_reply(int channel, pt_imported *result, pt_error *err) {
    struct stat status;
    /* The seals keep the reply from changing after it has been checked. */
    if (fcntl(channel, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW) != 0 ||
        fstat(channel, &status) != 0)
        return pt_fail(err, PT_E_IO, "cannot read the importer's reply: %m");
    void *mapping = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, channel, 0);
    if (mapping == MAP_FAILED)
        return pt_fail(err, PT_E_OUT_OF_MEMORY, "cannot map the importer's reply: %m");
    result->mapping = mapping;
    result->mapping_size = (size_t)status.st_size;
    return true;
}

bool pt_import(const pt_import_policy *policy, const char *folder, const pt_import_file *files,
               size_t count, const atomic_bool *cancelled, pt_imported *result, pt_error *err) {
    if (!count)
        return true;
    int channel = memfd_create("photond-import", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (channel < 0)
        return pt_fail(err, PT_E_IO, "cannot start the importer: %m");
    bool imported = write_request(channel, policy, folder, files, count, err);
    if (imported)
        imported = run_child(channel, policy, cancelled, err);
    if (imported)
        imported = map_reply(channel, result, err);
    if (imported)
        imported =
            pt_import_read_reply(result->mapping, result->mapping_size, files, count, result, err);
    /* ThreadSanitizer sees neither memfd_create nor libuv's own close, so it would take close() for
     * a race with the socket that last had this number. */
    syscall(SYS_close, channel);
    return imported || pt_fail_in(err, "%s%s", files[0].path,
                                  count > 1 ? " or another of the scene's files" : "");
}

size_t pt_imported_bytes(const pt_imported *imported) {
    size_t page = (size_t)getpagesize();
    return (imported->mapping_size + page - 1) / page * page + imported->heap_bytes;
}

void pt_imported_free(pt_imported *imported) {
    if (imported->mapping)
        munmap(imported->mapping, imported->mapping_size);
    cJSON_Delete(imported->manifest);
    pt_arena_free(&imported->arena);
    *imported = (pt_imported){0};
}
