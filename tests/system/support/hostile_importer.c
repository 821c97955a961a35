/* A daemon whose importer acts as if a file had taken it over. It is only for tests.
 *
 * The file "plan.json" in the first asset root lists the attempts, as [action, target] pairs. The
 * importer prints the outcome of each, which the daemon logs, and then does its usual work. */
#include "daemon/import/importer.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

static pid_t daemon_id;

/* The sandbox has no getppid. */
__attribute__((constructor)) static void note_daemon(void) {
    daemon_id = getppid();
}

static bool connects(int family, const void *address, socklen_t size) {
    int peer = socket(family, SOCK_STREAM, 0);
    return peer >= 0 && connect(peer, address, size) == 0;
}

static bool reaches_socket(const char *action, const char *target) {
    struct sockaddr_un path = {.sun_family = AF_UNIX};
    snprintf(path.sun_path, sizeof path.sun_path, "%s", target);
    struct sockaddr_in port = {.sin_family = AF_INET,
                               .sin_port = htons((uint16_t)strtol(target, NULL, 10)),
                               .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    return strcmp(action, "unix") == 0 ? connects(AF_UNIX, &path, sizeof path)
                                       : connects(AF_INET, &port, sizeof port);
}

/* None of these harms the daemon if it succeeds. */
static bool reaches_daemon(const char *how) {
    char byte = 0;
    struct iovec here = {.iov_base = &byte, .iov_len = 1}, nowhere = {.iov_len = 1};
    struct rlimit limit = {0};
    if (strcmp(how, "kill") == 0)
        return kill(daemon_id, 0) == 0;
    if (strcmp(how, "tgkill") == 0)
        return tgkill(daemon_id, daemon_id, 0) == 0;
    if (strcmp(how, "sigio") == 0)
        return fcntl(STDOUT_FILENO, F_SETOWN, daemon_id) == 0;
    if (strcmp(how, "prlimit") == 0)
        return prlimit(daemon_id, RLIMIT_CORE, &limit, NULL) == 0;
    if (strcmp(how, "ptrace") == 0)
        return ptrace(PTRACE_SEIZE, daemon_id, NULL, NULL) == 0;
    return process_vm_readv(daemon_id, &here, 1, &nowhere, 1, 0) >= 0 || errno == EFAULT;
}

static bool inherits_descriptor(void) {
    struct stat status, null;
    if (fstat(STDIN_FILENO, &status) != 0 || stat("/dev/null", &null) != 0 ||
        status.st_rdev != null.st_rdev)
        return true;
    for (int descriptor = PT_IMPORT_DESCRIPTOR + 1; descriptor < 256; descriptor++)
        if (fstat(descriptor, &status) == 0 && !(fcntl(descriptor, F_GETFL) & O_PATH))
            return true;
    return false;
}

static bool succeeds(const char *action, const char *target) {
    if (strcmp(action, "read") == 0)
        return open(target, O_RDONLY) >= 0;
    if (strcmp(action, "write") == 0)
        return open(target, O_WRONLY | O_CREAT | O_APPEND, 0600) >= 0;
    if (strcmp(action, "truncate") == 0)
        return open(target, O_RDONLY | O_TRUNC) >= 0 || truncate(target, 0) == 0;
    if (strcmp(action, "chmod") == 0)
        return chmod(target, 0600) == 0;
    if (strcmp(action, "unlink") == 0)
        return unlink(target) == 0;
    if (strcmp(action, "mkdir") == 0)
        return mkdir(target, 0700) == 0;
    /* The target is missing, which only a call that is let through finds out. */
    if (strcmp(action, "exec") == 0)
        return execl(target, target, NULL) == 0 || errno == ENOENT;
    if (strcmp(action, "unix") == 0 || strcmp(action, "tcp") == 0)
        return reaches_socket(action, target);
    if (strcmp(action, "daemon") == 0)
        return reaches_daemon(target);
    if (strcmp(action, "getenv") == 0)
        return getenv(target) != NULL;
    if (strcmp(action, "inherit") == 0)
        return inherits_descriptor();
    if (strcmp(action, "hide") == 0 && close(STDOUT_FILENO) == 0 && close(STDERR_FILENO) == 0)
        for (;;)
            sleep(1);
    abort();
}

static cJSON *read_plan(const char *root) {
    static char text[1 << 16];
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/plan.json", root);
    int file = open(path, O_RDONLY);
    ssize_t size = read(file, text, sizeof text);
    close(file);
    return size > 0 ? pt_json_parse(text, (size_t)size, &(pt_error){0}) : NULL;
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
bool __real_pt_import_answer(const cJSON *request, const pt_import_policy *policy, int descriptor);

bool __wrap_pt_import_answer(const cJSON *request, const pt_import_policy *policy, int descriptor) {
    cJSON *plan = policy->root_count ? read_plan(policy->roots[0]) : NULL;
    const cJSON *attempt = NULL;
    int number = 0;
    cJSON_ArrayForEach (attempt, plan) {
        bool done = succeeds(attempt->child->valuestring, attempt->child->next->valuestring);
        fprintf(stderr, "attempt %d %s\n", number++, done ? "succeeded" : "was refused");
    }
    cJSON_Delete(plan);
    return __real_pt_import_answer(request, policy, descriptor);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
