/* A daemon whose checkpoints wait where a test wants them to. It is only for tests.
 *
 * GATES names a folder. At each step, the daemon appends a byte to STEP.count there. It then waits
 * while STEP.hold exists, and the step fails if STEP.fail exists. */
#include "daemon/checkpoint/checkpoint.h"
#include "daemon/store/checkpoint_directory.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char *gate_path(const char *step, const char *kind, char path[PATH_MAX]) {
    snprintf(path, PATH_MAX, "%s/%s.%s", getenv("GATES"), step, kind);
    return path;
}

static bool pass_gate(const char *step, pt_error *err) {
    char path[PATH_MAX];
    FILE *count = fopen(gate_path(step, "count", path), "ae");
    if (count) {
        fputc('x', count);
        fclose(count);
    }
    while (access(gate_path(step, "hold", path), F_OK) == 0)
        usleep(2000);
    return access(gate_path(step, "fail", path), F_OK) != 0 ||
           pt_fail(err, PT_E_IO, "the test made %s fail", step);
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
__typeof__(pt_checkpoint_draft_sync) __real_pt_checkpoint_draft_sync;
__typeof__(pt_checkpoint_draft_commit) __real_pt_checkpoint_draft_commit;
__typeof__(pt_sync_folder) __real_pt_sync_folder;
__typeof__(pt_checkpoint_merge) __real_pt_checkpoint_merge;

bool __wrap_pt_checkpoint_draft_sync(pt_checkpoint_draft *draft, pt_error *err) {
    return pass_gate("sync", err) && __real_pt_checkpoint_draft_sync(draft, err);
}

bool __wrap_pt_checkpoint_draft_commit(pt_checkpoint_draft *draft, pt_error *err) {
    return pass_gate("commit", err) && __real_pt_checkpoint_draft_commit(draft, err);
}

void __wrap_pt_sync_folder(const char *path) {
    pass_gate("folder", &(pt_error){0});
    __real_pt_sync_folder(path);
}

/* The first film is read at once, so that a test can hold a resume after its first view. */
bool __wrap_pt_checkpoint_merge(pt_checkpoint *whole, const char *const *paths, size_t count,
                                uint64_t max_pixels, pt_error *err) {
    static _Atomic unsigned reads;
    return (!reads++ || pass_gate("read", err)) &&
           __real_pt_checkpoint_merge(whole, paths, count, max_pixels, err);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
