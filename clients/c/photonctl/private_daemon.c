/* Starts and stops a child photond, and leaves nothing behind whenever photonctl is killed. */
#include "private_daemon.h"

#include "base/clock.h"
#include "base/memory.h"
#include "terminal.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { START_SECONDS = 30, STOP_SECONDS = 10 };

#define UNLIMITED_BYTES "1125899906842624"

/* Short enough for a socket's path to fit in a sockaddr_un. */
enum { FOLDER_BYTES = 96, ADDRESS_BYTES = FOLDER_BYTES + 32 };

static bool make_folder(char folder[FOLDER_BYTES], pt_error *err) {
    const char *parents[] = {getenv("XDG_RUNTIME_DIR"), getenv("TMPDIR"), "/tmp"};
    for (size_t i = 0; i < PT_COUNT(parents); i++)
        if (parents[i] && parents[i][0] == '/' &&
            snprintf(folder, FOLDER_BYTES, "%s/photonctl-XXXXXX", parents[i]) < FOLDER_BYTES &&
            mkdtemp(folder))
            return true;
    return pt_fail(err, PT_E_IO, "cannot make a folder in /tmp: %m");
}

static void remove_folder(const char *folder) {
    DIR *entries = opendir(folder);
    if (entries) {
        for (const struct dirent *entry = readdir(entries); entry; entry = readdir(entries))
            if (entry->d_name[0] != '.')
                unlinkat(dirfd(entries), entry->d_name, 0);
        closedir(entries);
    }
    rmdir(folder);
}

/* The photond beside this program is of the same version, so it is preferred to the photond on
 * PATH. */
static const char *find_program(char path[PATH_MAX]) {
    static const char name[] = "photond";
    ssize_t length = readlink("/proc/self/exe", path, PATH_MAX - sizeof name);
    char *slash = length > 0 ? memrchr(path, '/', (size_t)length) : NULL;
    if (!slash)
        return name;
    memcpy(slash + 1, name, sizeof name);
    return access(path, X_OK) == 0 ? path : name;
}

static void add_flag(pt_buffer *arguments, const char *flag, const char *value) {
    const char *pair[] = {flag, value};
    pt_buffer_append(arguments, pair, sizeof pair);
}

static _Noreturn void become_daemon(char *const *arguments, pid_t parent, int death_signal,
                                    const sigset_t *mask) {
    signal(SIGTERM, SIG_DFL);
    /* The parent may have died before PR_SET_PDEATHSIG took effect. */
    if (prctl(PR_SET_PDEATHSIG, death_signal) != 0 || getppid() != parent)
        _exit(EXIT_FAILURE);
    sigprocmask(SIG_SETMASK, mask, NULL);
    /* Standard output may carry the picture, and the child must not notify systemd in photonctl's
     * name. */
    dup2(STDERR_FILENO, STDOUT_FILENO);
    unsetenv("NOTIFY_SOCKET");
    execvp(arguments[0], arguments);
    ctl_say("cannot run %s: %m", arguments[0]);
    _exit(EXIT_FAILURE);
}

static bool spawn(pid_t *pid, const char *address, const ctl_private_params *params,
                  const sigset_t *mask, pt_error *err) {
    char path[PATH_MAX];
    const char *program = find_program(path);
    pt_buffer arguments = {0};
    pt_buffer_append(&arguments, &program, sizeof program);
    add_flag(&arguments, "--listen", address);
    add_flag(&arguments, "--log-level", "warning");
    for (const char *const *folder = params->assets; *folder; folder++)
        add_flag(&arguments, "--assets", *folder);
    if (params->device)
        add_flag(&arguments, "--device", params->device);
    if (params->takes_uploads) {
        add_flag(&arguments, "--max-upload-bytes", UNLIMITED_BYTES);
        add_flag(&arguments, "--upload-quota-bytes", UNLIMITED_BYTES);
    }
    /* When photonctl dies, a daemon with uploads needs a clean exit, which removes their folder. */
    int death_signal = params->takes_uploads ? SIGTERM : SIGKILL;
    add_flag(&arguments, NULL, NULL);
    bool good = pt_buffer_check(&arguments, err);
    if (good) {
        pid_t parent = getpid();
        *pid = fork();
        if (*pid == 0)
            become_daemon(PT_ITEMS(arguments, char *), parent, death_signal, mask);
        good = *pid > 0 || pt_fail(err, PT_E_IO, "cannot make a process: %m");
    }
    pt_buffer_free(&arguments);
    return good;
}

/* Forgets the process once it is reaped, since its pid may then be reused. */
static bool has_exited(ctl_private_daemon *daemon) {
    if (daemon->pid > 0 && waitpid(daemon->pid, NULL, WNOHANG) != 0)
        daemon->pid = 0;
    return daemon->pid <= 0;
}

static const struct timespec poll_interval = {.tv_nsec = 2000000};

/* The signals in `blocked` end the wait if they arrive, and stay pending for the caller. */
static bool await_socket(ctl_private_daemon *daemon, const char *address, const sigset_t *blocked,
                         pt_error *err) {
    for (double deadline = pt_now() + START_SECONDS; pt_now() < deadline;) {
        daemon->client = photon_connect(address, NULL);
        if (daemon->client)
            return true;
        if (has_exited(daemon))
            return pt_fail(err, PT_E_IO, "it exited");
        int arrived = sigtimedwait(blocked, NULL, &poll_interval);
        if (arrived > 0) {
            raise(arrived);
            return pt_fail(err, PT_E_CANCELLED, "interrupted");
        }
    }
    return pt_fail(err, PT_E_TIMEOUT, "it did not listen within %d seconds", START_SECONDS);
}

/* Blocks the signals that would end this process, but not those that nohup and the like ignore. */
static void block_fatal_signals(sigset_t *blocked, sigset_t *previous) {
    static const int fatal[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    sigemptyset(blocked);
    for (size_t i = 0; i < PT_COUNT(fatal); i++) {
        struct sigaction action;
        if (sigaction(fatal[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(blocked, fatal[i]);
    }
    sigprocmask(SIG_BLOCK, blocked, previous);
}

/* A connection outlives its socket's name. So the socket's folder is removed as soon as photonctl
 * has connected, and nothing is left to clean up, however this process ends later. */
bool ctl_private_daemon_start(ctl_private_daemon *daemon, const ctl_private_params *params,
                              photon_error *error) {
    *daemon = (ctl_private_daemon){0};
    sigset_t blocked, previous;
    block_fatal_signals(&blocked, &previous);
    pt_error err;
    char folder[FOLDER_BYTES], address[ADDRESS_BYTES];
    bool started = make_folder(folder, &err);
    if (started) {
        snprintf(address, sizeof address, "unix:%s/socket", folder);
        started = spawn(&daemon->pid, address, params, &previous, &err) &&
                  await_socket(daemon, address, &blocked, &err);
        if (!started)
            ctl_private_daemon_stop(daemon);
        remove_folder(folder);
    }
    sigprocmask(SIG_SETMASK, &previous, NULL);
    return started || ctl_fail(error, "unreachable", "cannot start photond: %s", err.message);
}

void ctl_private_daemon_stop(ctl_private_daemon *daemon) {
    photon_close(daemon->client);
    daemon->client = NULL;
    if (!has_exited(daemon))
        kill(daemon->pid, SIGTERM);
    for (double deadline = pt_now() + STOP_SECONDS; !has_exited(daemon);) {
        if (pt_now() > deadline)
            kill(daemon->pid, SIGKILL);
        nanosleep(&poll_interval, NULL);
    }
}
