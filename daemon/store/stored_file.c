#include "daemon/store/stored_file.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool pt_stored_file_fail(const char *verb, pt_error *err) {
    return errno == ENOENT ? pt_fail(err, PT_E_NOT_FOUND, "it is not there")
                           : pt_fail(err, PT_E_IO, "cannot %s it: %m", verb);
}

static bool read_all(int descriptor, size_t max_bytes, pt_buffer *file, pt_error *err) {
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return pt_stored_file_fail("read", err);
    if (!S_ISREG(status.st_mode))
        return pt_fail(err, PT_E_BAD_FILE, "it is not a plain file");
    pt_buffer_extend(file, PT_MIN((size_t)status.st_size, max_bytes));
    for (size_t done = 0; !file->failed && done < file->size;) {
        ssize_t count = read(descriptor, file->data + done, file->size - done);
        if (count < 0 && errno != EINTR)
            return pt_stored_file_fail("read", err);
        if (count == 0)
            pt_buffer_truncate(file, done);
        done += (size_t)PT_MAX(count, 0);
    }
    return pt_buffer_check(file, err);
}

bool pt_read_stored_file(const char *path, size_t max_bytes, pt_buffer *file, pt_error *err) {
    int descriptor = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return errno == ELOOP ? pt_fail(err, PT_E_FORBIDDEN, "it is a link")
                              : pt_stored_file_fail("read", err);
    bool done = read_all(descriptor, max_bytes, file, err);
    close(descriptor);
    return done;
}

void pt_sync_folder(const char *path) {
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0) {
        fsync(folder);
        close(folder);
    }
}

bool pt_make_folder(const char *path) {
    if (access(path, F_OK) == 0)
        return true;
    if (errno != ENOENT)
        return false;
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    const char *parent = dirname(copy);
    if (strcmp(parent, path) == 0 || !pt_make_folder(parent))
        return false;
    if (mkdir(path, 0750) != 0)
        return errno == EEXIST;
    pt_sync_folder(parent);
    return true;
}
