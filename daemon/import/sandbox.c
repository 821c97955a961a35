#include "daemon/import/sandbox.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/path.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/landlock.h>
#include <linux/magic.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Not above 0 where there is no Landlock. */
static long landlock_abi(void) {
    return syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
}

pt_sandbox_support pt_sandbox_probe(void) {
    /* Only a kernel that takes filters gets as far as reading this one from its NULL address. */
    bool seccomp = prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, NULL, 0, 0) != 0 && errno == EFAULT;
    return (pt_sandbox_support){.landlock = landlock_abi() > 0, .seccomp = seccomp};
}

void pt_sandbox_warn_of_gaps(void) {
    pt_sandbox_support support = pt_sandbox_probe();
    if (!support.landlock)
        pt_log(PT_LOG_WARNING, "the kernel offers no Landlock, so a bug in the importer could read "
                               "any file that the daemon can");
    if (!support.seccomp)
        pt_log(PT_LOG_WARNING, "the kernel offers no seccomp filters, so a bug in the importer "
                               "could open sockets and signal processes");
}

static bool fail(const char *part, pt_error *err) {
    return pt_fail(err, errno == ENOMEM ? PT_E_OUT_OF_MEMORY : PT_E_IO, "%s: %m", part);
}

typedef struct {
    int descriptor;
    const pt_sandbox_rules *rules;
    struct stat *excluded; /* Of each excluded path; zeroed for one that does not exist. */
} ruleset;

/* Landlock's rules are on inodes, so a rule for a hard link to an excluded file would open that
 * file under all of its names. */
static bool is_excluded(const ruleset *set, const char *path, const struct stat *status) {
    if (strcmp(path, "/proc") == 0)
        return true;
    for (size_t i = 0; i < set->rules->excluded_count; i++)
        if (strcmp(path, set->rules->excluded[i]) == 0 ||
            (status->st_dev == set->excluded[i].st_dev &&
             status->st_ino == set->excluded[i].st_ino))
            return true;
    return false;
}

/* /proc is always excluded, since root may read the daemon's environment there despite Landlock. */
static bool holds_excluded(const ruleset *set, const char *folder) {
    if (strcmp(folder, "/") == 0)
        return true;
    for (size_t i = 0; i < set->rules->excluded_count; i++) {
        const char *rest = pt_path_below(folder, set->rules->excluded[i]);
        if (rest && rest[0])
            return true;
    }
    return false;
}

static bool allow_path(const ruleset *set, const char *path, bool is_entry);

/* A folder that cannot be listed allows nothing. */
static bool allow_entries(const ruleset *set, const char *folder) {
    DIR *entries = opendir(folder);
    if (!entries)
        return errno != ENOMEM;
    bool allowed = true;
    for (struct dirent *entry = readdir(entries); entry && allowed; entry = readdir(entries)) {
        char path[PATH_MAX];
        int length = snprintf(path, sizeof path, "%s/%s", folder[1] ? folder : "", entry->d_name);
        if (length < PATH_MAX && strcmp(entry->d_name, ".") != 0 &&
            strcmp(entry->d_name, "..") != 0)
            allowed = allow_path(set, path, true);
    }
    closedir(entries);
    return allowed;
}

/* Landlock can only allow. So a folder that holds an excluded path may only be listed, and each of
 * its other entries gets a rule of its own. Links get none: what a link leads to is judged in its
 * own place. Fails with errno set. */
static bool allow_path(const ruleset *set, const char *path, bool is_entry) {
    int handle = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (handle < 0)
        return errno != ENOMEM && errno != EMFILE && errno != ENFILE;
    struct stat status;
    if (fstat(handle, &status) != 0 || !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)) ||
        (is_entry && is_excluded(set, path, &status))) {
        close(handle);
        return true;
    }
    bool is_partial = S_ISDIR(status.st_mode) && holds_excluded(set, path);
    struct landlock_path_beneath_attr rule = {
        .allowed_access = (S_ISDIR(status.st_mode) ? LANDLOCK_ACCESS_FS_READ_DIR : 0) |
                          (is_partial ? 0 : LANDLOCK_ACCESS_FS_READ_FILE),
        .parent_fd = handle};
    /* EBADFD is for an object of the kernel's own, such as a mounted namespace. */
    bool allowed = syscall(SYS_landlock_add_rule, set->descriptor, LANDLOCK_RULE_PATH_BENEATH,
                           &rule, 0) == 0 ||
                   errno == EBADFD;
    /* On 9p, a file that is not held open gets a new inode at each look-up, which no rule matches
     * (https://github.com/landlock-lsm/linux/issues/45). In /proc, that can happen too. */
    struct statfs file_system;
    if (fstatfs(handle, &file_system) != 0 ||
        (file_system.f_type != V9FS_MAGIC && file_system.f_type != PROC_SUPER_MAGIC))
        close(handle);
    return allowed && (!is_partial || allow_entries(set, path));
}

/* Every right over files that this kernel knows, so that whatever no rule allows is refused.
 * Debian 12's header ends at ABI 2; ABI 3 added truncation, and ABI 5 ioctls on devices. */
static uint64_t all_file_rights(long abi) {
    int count = abi >= 5 ? 16 : abi >= 3 ? 15 : abi == 2 ? 14 : 13;
    return (1ull << count) - 1;
}

static bool allow_readable(const ruleset *set) {
    const pt_sandbox_rules *rules = set->rules;
    for (size_t i = 0; i < rules->excluded_count; i++)
        if (stat(rules->excluded[i], &set->excluded[i]) != 0)
            set->excluded[i] = (struct stat){0};
    for (size_t i = 0; i < rules->readable_count; i++)
        if (!allow_path(set, rules->readable[i], false))
            return false;
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    /* A sanitizer reads the process's threads and mappings, and the program's symbols. */
    char program[PATH_MAX] = "";
    return allow_path(set, "/proc/self/.", false) &&
           readlink("/proc/self/exe", program, sizeof program - 1) > 0 &&
           allow_path(set, program, false);
#else
    return true;
#endif
}

static int create_ruleset(void) {
    struct landlock_ruleset_attr handled = {.handled_access_fs = all_file_rights(landlock_abi())};
    return (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
}

static bool restrict_files(const pt_sandbox_rules *rules, pt_error *err) {
    ruleset set = {.rules = rules,
                   .excluded = pt_alloc(rules->excluded_count, sizeof(struct stat), err)};
    if (!set.excluded)
        return false;
    set.descriptor = create_ruleset();
    bool restricted = set.descriptor >= 0 && allow_readable(&set) &&
                      syscall(SYS_landlock_restrict_self, set.descriptor, 0) == 0;
    if (!restricted)
        fail("Landlock", err);
    if (set.descriptor >= 0)
        close(set.descriptor);
    free(set.excluded);
    return restricted;
}

// clang-format off
/* The system calls that are allowed with any arguments. libseccomp skips those that an architecture
 * does not have. */
static const int HARMLESS_CALLS[] = {
    /* Open descriptors. */
    SCMP_SYS(read), SCMP_SYS(pread64), SCMP_SYS(write), SCMP_SYS(pwrite64), SCMP_SYS(writev),
    SCMP_SYS(lseek), SCMP_SYS(close), SCMP_SYS(getdents64),
    /* Looking at paths. */
    SCMP_SYS(stat), SCMP_SYS(lstat), SCMP_SYS(fstat), SCMP_SYS(newfstatat), SCMP_SYS(statx),
    SCMP_SYS(readlink), SCMP_SYS(readlinkat), SCMP_SYS(access), SCMP_SYS(faccessat),
    SCMP_SYS(faccessat2), SCMP_SYS(getcwd),
    /* Memory. */
    SCMP_SYS(brk), SCMP_SYS(mmap), SCMP_SYS(mremap), SCMP_SYS(munmap), SCMP_SYS(mprotect),
    SCMP_SYS(madvise),
    /* Its own threads and signal handlers. */
    SCMP_SYS(futex), SCMP_SYS(set_robust_list), SCMP_SYS(rseq), SCMP_SYS(sched_yield),
    SCMP_SYS(sched_getaffinity), SCMP_SYS(getpid), SCMP_SYS(gettid), SCMP_SYS(rt_sigaction),
    SCMP_SYS(rt_sigprocmask), SCMP_SYS(rt_sigreturn), SCMP_SYS(sigaltstack),
    SCMP_SYS(restart_syscall), SCMP_SYS(exit), SCMP_SYS(exit_group),
    /* The exit of the USD converter, which the importer has started before. */
    SCMP_SYS(wait4),
    /* Clocks, random numbers, and the size of the machine's memory, which qsort asks for. */
    SCMP_SYS(clock_gettime), SCMP_SYS(gettimeofday), SCMP_SYS(time), SCMP_SYS(nanosleep),
    SCMP_SYS(clock_nanosleep), SCMP_SYS(getrandom), SCMP_SYS(sysinfo),
#ifdef __SANITIZE_ADDRESS__
    /* LeakSanitizer stops the threads from a process of its own, which traces them. */
    SCMP_SYS(clone), SCMP_SYS(ptrace), SCMP_SYS(prctl), SCMP_SYS(getppid),
    SCMP_SYS(getdents),
#endif
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    /* A sanitizer tests whether an address is readable by writing from it to a pipe. */
    SCMP_SYS(pipe), SCMP_SYS(pipe2),
#endif
};
// clang-format on

/* Returns 0 or a negative errno, as libseccomp does. */
static int add_rules(scmp_filter_ctx filter) {
    const scmp_datum_t writing = O_ACCMODE | O_CREAT | O_TRUNC;
    const struct {
        int call;
        struct scmp_arg_cmp condition;
    } conditional[] = {
        {SCMP_SYS(open), SCMP_A1(SCMP_CMP_MASKED_EQ, writing, O_RDONLY)},
        {SCMP_SYS(openat), SCMP_A2(SCMP_CMP_MASKED_EQ, writing, O_RDONLY)},
        {SCMP_SYS(clone), SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_THREAD, CLONE_THREAD)},
        /* For abort(). */
        {SCMP_SYS(tgkill), SCMP_A0(SCMP_CMP_EQ, (scmp_datum_t)getpid())},
        /* Its own limits. */
        {SCMP_SYS(prlimit64), SCMP_A0(SCMP_CMP_EQ, 0)},
        /* The higher commands take locks and leases, and aim SIGIO at other processes. */
        {SCMP_SYS(fcntl), SCMP_A1(SCMP_CMP_LE, F_GETFL)},
    };
    /* A filter cannot read clone3's flags, and on ENOSYS the C library uses clone instead. */
    int status = seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0);
    for (size_t i = 0; i < PT_COUNT(HARMLESS_CALLS) && status == 0; i++)
        status = seccomp_rule_add(filter, SCMP_ACT_ALLOW, HARMLESS_CALLS[i], 0);
    for (size_t i = 0; i < PT_COUNT(conditional) && status == 0; i++)
        status = seccomp_rule_add(filter, SCMP_ACT_ALLOW, conditional[i].call, 1,
                                  conditional[i].condition);
    return status;
}

/* Other calls fail with EPERM and do not end the process, since libraries try calls that they can
 * do without. The filter is loaded; or if `file` is not -1, written to that for the converter. */
static bool restrict_calls(int file, pt_error *err) {
    /* After some failed allocations libseccomp 2.5 reports success with a wrong filter, and only
     * errno tells. Its probes of the kernel set errno too, so they are run first. */
    seccomp_api_get();
    errno = 0;
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
    int status = filter ? add_rules(filter) : -ENOMEM;
    /* USD reads a layer only by its path, so the converter keeps each in a file in memory. */
    if (status == 0 && file >= 0)
        status = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(memfd_create), 0);
    if (status == 0)
        status = file >= 0 ? seccomp_export_bpf(filter, file) : seccomp_load(filter);
    if (errno == ENOMEM)
        status = -ENOMEM;
    seccomp_release(filter);
    errno = -status;
    return status == 0 || fail("seccomp", err);
}

bool pt_sandbox_enter(const pt_sandbox_rules *rules, pt_error *err) {
    pt_sandbox_support support = pt_sandbox_probe();
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); /* Both parts require it, and fail without. */
    if (support.landlock && !restrict_files(rules, err))
        return false;
    return !support.seccomp || restrict_calls(-1, err);
}

bool pt_sandbox_prepare(pt_sandbox_handover *handover, pt_error *err) {
    pt_sandbox_support support = pt_sandbox_probe();
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    *handover = (pt_sandbox_handover){.ruleset = support.landlock ? create_ruleset() : -1};
    if (support.landlock && fcntl(handover->ruleset, F_SETFD, 0) != 0)
        return fail("Landlock", err);
    handover->filter = support.seccomp ? memfd_create("photond-filter", 0) : -1;
    if (support.seccomp && handover->filter < 0)
        return fail("seccomp", err);
    return !support.seccomp || restrict_calls(handover->filter, err);
}
