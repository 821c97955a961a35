/* Starts and stops a child photond, and leaves nothing behind whenever photonctl is killed. */
#include "private_daemon.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "terminal.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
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
                                    const sigset_t *mask, int log) {
    signal(SIGTERM, SIG_DFL);
    /* The parent may have died before PR_SET_PDEATHSIG took effect. */
    if (prctl(PR_SET_PDEATHSIG, death_signal) != 0 || getppid() != parent)
        _exit(EXIT_FAILURE);
    sigprocmask(SIG_SETMASK, mask, NULL);
    /* The daemon keeps photonctl's standard error open, so that whoever kills photonctl and reads
     * that stream to its end has waited for the daemon's cleanup too. */
    fcntl(STDERR_FILENO, F_DUPFD, STDERR_FILENO + 1);
    dup2(log, STDOUT_FILENO);
    dup2(log, STDERR_FILENO);
    unsetenv("NOTIFY_SOCKET"); /* The child must not notify systemd in photonctl's name. */
    execvp(arguments[0], arguments);
    fprintf(stderr, "cannot run %s: %m\n", arguments[0]);
    _exit(EXIT_FAILURE);
}

static bool spawn(ctl_private_daemon *daemon, const char *address, const ctl_private_params *params,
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
    if (params->oidn_library)
        add_flag(&arguments, "--oidn-library", params->oidn_library);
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
        daemon->pid = fork();
        if (daemon->pid == 0)
            become_daemon(PT_ITEMS(arguments, char *), parent, death_signal, mask, daemon->log);
        good = daemon->pid > 0 || pt_fail(err, PT_E_IO, "cannot make a process: %m");
    }
    pt_buffer_free(&arguments);
    return good;
}

/* Forgets the process once it is reaped, since its pid may then be reused. */
static bool has_exited(ctl_private_daemon *daemon) {
    if (daemon->pid > 0 && waitpid(daemon->pid, &daemon->status, WNOHANG) != 0)
        daemon->pid = 0;
    return daemon->pid <= 0;
}

static bool fail_as_exited(const ctl_private_daemon *daemon, pt_error *err) {
    if (WIFSIGNALED(daemon->status))
        return pt_fail(err, PT_E_IO, "%s", strsignal(WTERMSIG(daemon->status)));
    return pt_fail(err, PT_E_IO, "it exited with status %d", WEXITSTATUS(daemon->status));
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
            return fail_as_exited(daemon, err);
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

static void end_process(ctl_private_daemon *daemon) {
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

/* A connection outlives its socket's name. So the socket's folder is removed as soon as photonctl
 * has connected, and nothing is left to clean up, however this process ends later. */
static bool spawn_and_connect(ctl_private_daemon *daemon, const ctl_private_params *params,
                              pt_error *err) {
    sigset_t blocked, previous;
    block_fatal_signals(&blocked, &previous);
    char folder[FOLDER_BYTES], address[ADDRESS_BYTES];
    bool connected = make_folder(folder, err);
    if (connected) {
        snprintf(address, sizeof address, "unix:%s/socket", folder);
        connected = spawn(daemon, address, params, &previous, err) &&
                    await_socket(daemon, address, &blocked, err);
        if (!connected)
            end_process(daemon);
        remove_folder(folder);
    }
    sigprocmask(SIG_SETMASK, &previous, NULL);
    return connected;
}

/* The daemon listens before it opens its device, so only an answer shows that it has started. */
static bool await_answer(ctl_private_daemon *daemon, pt_error *err) {
    photon_error error;
    photon_message *hello = photon_call(daemon->client, "hello", NULL, &error);
    ctl_print_warnings(hello);
    photon_message_free(hello);
    if (hello)
        return true;
    /* The daemon is exiting, and a signal now would hide its own exit status. */
    for (double deadline = pt_now() + STOP_SECONDS; !has_exited(daemon) && pt_now() < deadline;)
        nanosleep(&poll_interval, NULL);
    end_process(daemon);
    return fail_as_exited(daemon, err);
}

/* Closes the log of a daemon that has ended, and prints it. If `reason` is not NULL, the last line
 * goes there instead. */
static void relay_log(ctl_private_daemon *daemon, pt_buffer *reason) {
    static const char error_label[] = "photond: error: ";
    FILE *log = fdopen(daemon->log, "r");
    if (!log) {
        close(daemon->log);
        return;
    }
    fseek(log, 0, SEEK_SET);
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, log) > 0;) {
        line[strcspn(line, "\n")] = '\0';
        bool is_last = ungetc(getc(log), log) == EOF;
        if (reason && is_last)
            pt_buffer_puts(reason,
                           line + (pt_starts_with(line, error_label) ? strlen(error_label) : 0));
        else
            ctl_relay_log_line(line);
    }
    free(line);
    fclose(log);
}

bool ctl_private_daemon_start(ctl_private_daemon *daemon, const ctl_private_params *params,
                              photon_error *error) {
    *daemon = (ctl_private_daemon){.log = memfd_create("photond-log", MFD_CLOEXEC)};
    if (daemon->log < 0)
        return ctl_fail(error, "unreachable", "cannot start photond: no file for its log: %m");
    pt_error err;
    if (spawn_and_connect(daemon, params, &err) && await_answer(daemon, &err))
        return true;
    pt_buffer reason = {0};
    bool gave_up = err.kind == PT_E_IO && WIFEXITED(daemon->status);
    relay_log(daemon, gave_up ? &reason : NULL);
    ctl_set_error(error, "unreachable", "cannot start photond: %.900s",
                  reason.size ? pt_buffer_text(&reason) : err.message);
    pt_buffer_free(&reason);
    return false;
}

void ctl_private_daemon_stop(ctl_private_daemon *daemon) {
    end_process(daemon);
    relay_log(daemon, NULL);
}
