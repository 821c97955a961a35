/* A message is the size of its JSON in 8 bytes, the JSON, and then its parts, whose sizes the JSON
 * lists under "sizes". */
#include "daemon/import/worker/usd/converter.h"

#include "base/path.h"
#include "daemon/import/importer.h"
#include "daemon/import/sandbox.h"
#include "daemon/import/worker/child_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define PROGRAM "photond-usd"
/* The version of the messages, which the converter checks. */
#define PROTOCOL "1"

static struct {
    bool was_started;
    pid_t id; /* 0 unless it runs. */
    int to, from;
    pt_error error; /* Why it does not run. */
} converter;

void pt_message_add_part(pt_message *message, const void *data, size_t size) {
    pt_buffer_append(&message->parts, &(pt_message_part){data, size}, sizeof(pt_message_part));
    pt_need_memory(!message->parts.failed);
}

pt_message_part pt_message_part_at(const pt_message *message, uint32_t number) {
    return number < PT_ITEM_COUNT(message->parts, pt_message_part)
               ? PT_ITEMS(message->parts, pt_message_part)[number]
               : (pt_message_part){.data = ""};
}

void pt_message_free(pt_message *message) {
    cJSON_Delete(message->json);
    pt_buffer_free(&message->parts);
    pt_arena_free(&message->arena);
    *message = (pt_message){0};
}

static bool is_in_folder(const char *folder, size_t length, char program[PATH_MAX]) {
    struct stat status;
    return snprintf(program, PATH_MAX, "%.*s/" PROGRAM, (int)length, folder) < PATH_MAX &&
           stat(program, &status) == 0 && S_ISREG(status.st_mode) && access(program, X_OK) == 0;
}

/* Relative folders of PATH are skipped, since the working folder is often an asset root. */
static bool find_program(const char *search_path, char program[PATH_MAX]) {
    char own[PATH_MAX] = "";
    const char *slash = readlink("/proc/self/exe", own, sizeof own - 1) > 0 ? strrchr(own, '/') : 0;
    if (slash && is_in_folder(own, (size_t)(slash - own), program))
        return true;
    for (const char *folder = search_path; *folder; folder += strspn(folder, ":")) {
        size_t length = strcspn(folder, ":");
        if (folder[0] == '/' && is_in_folder(folder, length, program))
            return true;
        folder += length;
    }
    return false;
}

/* Runs in the forked process. The converter reads its standard input and writes to the descriptor
 * that the importer has its reply in, which the converter must not keep. */
static _Noreturn void become_converter(char *program, const char *search_path, int input,
                                       int output) {
    pt_sandbox_handover sandbox;
    pt_error err;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    if (!pt_sandbox_prepare(&sandbox, &err)) {
        fprintf(stderr, "%s\n", err.message);
        _exit(PT_IMPORT_EXIT_UNCONFINED);
    }
    char protocol[] = "--protocol=" PROTOCOL, ruleset[32], filter[32];
    snprintf(ruleset, sizeof ruleset, "--ruleset=%d", sandbox.ruleset);
    snprintf(filter, sizeof filter, "--filter=%d", sandbox.filter);
    /* A launcher, such as pyenv's, needs PATH. NumPy must start no threads, since Landlock and
     * seccomp confine only the thread that asks for them. */
    /* NOLINTBEGIN(concurrency-mt-unsafe): this process has one thread. */
    bool ready = setenv("PATH", search_path, 1) == 0 &&
                 setenv("OPENBLAS_NUM_THREADS", "1", 1) == 0 &&
                 setenv("OMP_NUM_THREADS", "1", 1) == 0;
    /* NOLINTEND(concurrency-mt-unsafe) */
    if (ready && dup2(input, STDIN_FILENO) >= 0 && dup2(output, PT_IMPORT_DESCRIPTOR) >= 0)
        execv(program, (char *const[]){program, protocol, ruleset, filter, NULL});
    fprintf(stderr, "cannot run %s: %m\n", program);
    _exit(EXIT_FAILURE);
}

void pt_converter_start(const char *search_path) {
    enum { PIPE_BYTES = 1 << 20 };
    if (converter.was_started)
        return;
    converter.was_started = true;
    char program[PATH_MAX];
    if (!find_program(search_path, program))
        return;
    int to[2], from[2];
    pid_t id = pipe2(to, O_CLOEXEC) == 0 && pipe2(from, O_CLOEXEC) == 0 ? fork() : -1;
    if (id < 0) {
        pt_error_set(&converter.error, PT_E_IO, "cannot start " PROGRAM ": %m");
        return;
    }
    if (id == 0)
        become_converter(program, search_path, to[0], from[1]);
    close(to[0]);
    close(from[1]);
    converter.id = id;
    converter.to = to[1];
    converter.from = from[0];
    fcntl(converter.to, F_SETPIPE_SZ, PIPE_BYTES);
    fcntl(converter.from, F_SETPIPE_SZ, PIPE_BYTES);
    signal(SIGPIPE, SIG_IGN);
}

/* The converter exits when its input ends. Returns its status, as waitpid gives it. */
static int await_exit(void) {
    int status = 0;
    close(converter.to);
    close(converter.from);
    while (waitpid(converter.id, &status, 0) < 0 && errno == EINTR) {
    }
    converter.id = 0;
    return status;
}

void pt_converter_stop(void) {
    if (converter.id)
        await_exit();
}

/* After the pipes have failed, or if there never were any. Returns false. */
static bool explain_absence(pt_error *err) {
    enum { EXIT_NO_LIBRARIES = 78, EXIT_OTHER_PROTOCOL = 79, EXIT_OUT_OF_MEMORY = 80 };
    bool was_running = converter.id != 0;
    int status = was_running ? await_exit() : 0, code = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
    pt_error *cause = &converter.error;
    if (!was_running && !cause->kind)
        pt_error_set(cause, PT_E_BAD_FILE,
                     "USD files need the converter " PROGRAM ", beside photond or on its PATH; "
                     "install it with: pip install 'photond[usd]'");
    else if (WIFSIGNALED(status))
        pt_error_set(cause, PT_E_BAD_FILE, PROGRAM " died: %s", sigdescr_np(WTERMSIG(status)));
    else if (code == EXIT_NO_LIBRARIES)
        pt_error_set(cause, PT_E_BAD_FILE,
                     "USD files need usd-core and MaterialX, which " PROGRAM " lacks; "
                     "install them with: pip install 'photond[usd]'");
    else if (code == EXIT_OTHER_PROTOCOL)
        pt_error_set(cause, PT_E_BAD_FILE,
                     PROGRAM " is of another release than photond; install the same of both");
    else if (code == EXIT_OUT_OF_MEMORY)
        pt_error_set(cause, PT_E_OUT_OF_MEMORY, PROGRAM " ran out of memory");
    else if (code == PT_IMPORT_EXIT_UNCONFINED)
        pt_error_set(cause, PT_E_IO, PROGRAM " cannot enter its sandbox; the log says why");
    else if (was_running)
        pt_error_set(cause, PT_E_BAD_FILE, PROGRAM " failed; the log says why");
    *err = *cause;
    return false;
}

static bool write_all(const void *data, size_t size) {
    ssize_t count = 1;
    for (size_t done = 0; done < size && count > 0; done += (size_t)count)
        count = write(converter.to, (const char *)data + done, size - done);
    return count > 0;
}

static bool read_all(void *data, size_t size) {
    ssize_t count = 1;
    for (size_t done = 0; done < size && count > 0; done += (size_t)count)
        count = read(converter.from, (char *)data + done, size - done);
    return count > 0;
}

bool pt_converter_send(const pt_message *message, pt_error *err) {
    const pt_message_part *parts = PT_ITEMS(message->parts, pt_message_part);
    uint32_t count = PT_ITEM_COUNT(message->parts, pt_message_part);
    cJSON *sizes = cJSON_AddArrayToObject(message->json, "sizes");
    for (uint32_t i = 0; i < count; i++)
        pt_json_push(sizes, cJSON_CreateNumber((double)parts[i].size));
    pt_buffer text = {0};
    pt_json_print(&text, message->json);
    pt_need_memory(!text.failed);
    uint64_t size = text.size;
    bool sent = converter.id && write_all(&size, sizeof size) && write_all(text.data, text.size);
    for (uint32_t i = 0; sent && i < count; i++)
        sent = write_all(parts[i].data, parts[i].size);
    pt_buffer_free(&text);
    return sent || explain_absence(err);
}

/* The bytes are followed by a zero, as a pt_asset's are. Returns NULL if the pipe has ended. */
static char *read_block(pt_message *message, double size) {
    pt_need_memory(size >= 0 && size < 0x1p53);
    char *data = pt_arena_alloc(&message->arena, (size_t)size + 1, 1, &(pt_error){0});
    pt_need_memory(data != NULL);
    data[(size_t)size] = '\0';
    return read_all(data, (size_t)size) ? data : NULL;
}

bool pt_converter_receive(pt_message *message, pt_error *err) {
    uint64_t size = 0;
    const char *text = read_all(&size, sizeof size) ? read_block(message, (double)size) : NULL;
    message->json = text ? pt_json_parse(text, size, err) : NULL;
    if (!message->json)
        return explain_absence(err);
    const cJSON *part = NULL;
    cJSON_ArrayForEach (part, pt_json_get(message->json, "sizes")) {
        const char *data = read_block(message, part->valuedouble);
        if (!data)
            return explain_absence(err);
        pt_message_add_part(message, data, (size_t)part->valuedouble);
    }
    return true;
}
