#include "daemon/store/checkpoint_directory.h"

#include "base/memory.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char EXTENSION[] = ".film";
enum { LONGEST_NAME = 240 };

bool pt_shelf_init(pt_shelf *shelf, const char *state, const char *below, int tenant,
                   pt_error *err) {
    shelf->tenant = tenant;
    return snprintf(shelf->folder, sizeof shelf->folder, "%s/%s", state, below) <
               (int)sizeof shelf->folder ||
           pt_fail(err, PT_E_IO, "state: the path is too long");
}

static bool path_with(const pt_shelf *shelf, const char *name, const char *suffix,
                      char path[PATH_MAX], pt_error *err) {
    char escaped[LONGEST_NAME + sizeof "%00"] = "";
    size_t length = 0;
    for (const char *c = name; *c && length <= LONGEST_NAME; c++) {
        bool plain = !iscntrl((unsigned char)*c) && !strchr(c == name ? "./%" : "/%", *c);
        length += (size_t)snprintf(escaped + length, sizeof escaped - length,
                                   plain ? "%c" : "%%%02X", (unsigned char)*c);
    }
    snprintf(path, PATH_MAX, "%s/%s%s%s", shelf->folder, escaped, EXTENSION, suffix);
    return length <= LONGEST_NAME ||
           pt_fail(err, PT_E_INVALID_PARAMS,
                   "name: it is longer than %d bytes, where a / or a %% counts as three",
                   LONGEST_NAME);
}

bool pt_shelf_path(const pt_shelf *shelf, const char *name, char path[PATH_MAX], pt_error *err) {
    return path_with(shelf, name, "", path, err);
}

static void sync_folder(const char *path) {
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0) {
        fsync(folder);
        close(folder);
    }
}

/* A failure shows when the file is made. */
static void make_folder(const char *folder) {
    char parent[PATH_MAX];
    snprintf(parent, sizeof parent, "%s", folder);
    char *slash = strrchr(parent, '/');
    if (!slash || access(folder, F_OK) == 0)
        return;
    *slash = '\0';
    make_folder(parent);
    if (mkdir(folder, 0750) == 0)
        sync_folder(parent);
}

static bool write_all(int descriptor, const pt_buffer *file) {
    for (size_t done = 0; done < file->size;) {
        ssize_t count = write(descriptor, file->data + done, file->size - done);
        if (count < 0 && errno != EINTR)
            return false;
        done += (size_t)PT_MAX(count, 0);
    }
    return fsync(descriptor) == 0;
}

bool pt_shelf_write(const pt_shelf *shelf, const char *name, const pt_buffer *file, pt_error *err) {
    char path[PATH_MAX], draft[PATH_MAX];
    if (!pt_shelf_path(shelf, name, path, err))
        return false;
    make_folder(shelf->folder);
    /* One name for all drafts, so that a daemon that is killed leaves at most one behind. */
    snprintf(draft, sizeof draft, "%s/.draft-%d", shelf->folder, shelf->tenant);
    unlink(draft);
    int descriptor = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0640);
    bool done = (descriptor >= 0 && write_all(descriptor, file) && rename(draft, path) == 0) ||
                pt_fail(err, PT_E_IO, "cannot write %.600s: %m", path);
    if (descriptor >= 0)
        close(descriptor);
    if (done)
        sync_folder(shelf->folder);
    else
        unlink(draft);
    return done;
}

static bool cannot(const char *verb, pt_error *err) {
    return errno == ENOENT ? pt_fail(err, PT_E_NOT_FOUND, "it is not there")
                           : pt_fail(err, PT_E_IO, "cannot %s it: %m", verb);
}

bool pt_shelf_remove(const pt_shelf *shelf, const char *name, pt_error *err) {
    char path[PATH_MAX];
    if (path_with(shelf, name, ".crashes", path, err))
        unlink(path);
    return pt_shelf_path(shelf, name, path, err) && (unlink(path) == 0 || cannot("delete", err));
}

static bool unescape(const char *file, char name[NAME_MAX + 1]) {
    const char *end = strrchr(file, '.');
    if (!end || file[0] == '.' || strcmp(end, EXTENSION) != 0)
        return false;
    for (; file < end; file++) {
        bool escape =
            *file == '%' && isxdigit((unsigned char)file[1]) && isxdigit((unsigned char)file[2]);
        *name++ = (char)(escape ? strtol((const char[]){file[1], file[2], 0}, NULL, 16) : *file);
        file += escape ? 2 : 0;
    }
    *name = '\0';
    return true;
}

static int compare_ages(const void *a, const void *b) {
    const pt_shelf_item *first = a, *second = b;
    return first->saved != second->saved ? (first->saved > second->saved ? 1 : -1)
                                         : strcmp(first->name, second->name);
}

bool pt_shelf_list(const pt_shelf *shelf, pt_buffer *items, pt_error *err) {
    DIR *entries = opendir(shelf->folder);
    if (!entries)
        return errno == ENOENT || pt_fail(err, PT_E_IO, "cannot read %.600s: %m", shelf->folder);
    for (struct dirent *entry = readdir(entries); entry; entry = readdir(entries)) {
        pt_shelf_item item = {0};
        struct stat status;
        if (!unescape(entry->d_name, item.name) ||
            fstatat(dirfd(entries), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        item.size = (uint64_t)status.st_size;
        item.saved = (double)status.st_mtim.tv_sec + 1e-9 * (double)status.st_mtim.tv_nsec;
        char tally[PATH_MAX];
        snprintf(tally, sizeof tally, "%s.crashes", entry->d_name);
        if (fstatat(dirfd(entries), tally, &status, AT_SYMLINK_NOFOLLOW) == 0)
            item.crashes = (uint64_t)status.st_size;
        pt_buffer_append(items, &item, sizeof item);
    }
    closedir(entries);
    if (items->size)
        qsort(items->data, PT_ITEM_COUNT(*items, pt_shelf_item), sizeof(pt_shelf_item),
              compare_ages);
    return pt_buffer_check(items, err);
}

void pt_shelf_count_crash(const pt_shelf *shelf, const char *name) {
    char path[PATH_MAX];
    pt_error ignored;
    int descriptor = path_with(shelf, name, ".crashes", path, &ignored)
                         ? open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0640)
                         : -1;
    if (descriptor < 0)
        return;
    write_all(descriptor, &(pt_buffer){(char[]){"x"}, 1});
    close(descriptor);
}

static bool read_all(int descriptor, size_t most, pt_buffer *file, pt_error *err) {
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return cannot("read", err);
    if (!S_ISREG(status.st_mode))
        return pt_fail(err, PT_E_BAD_FILE, "it is not a plain file");
    pt_buffer_extend(file, PT_MIN((size_t)status.st_size, most));
    for (size_t done = 0; !file->failed && done < file->size;) {
        ssize_t count = read(descriptor, file->data + done, file->size - done);
        if (count < 0 && errno != EINTR)
            return cannot("read", err);
        if (count == 0)
            pt_buffer_truncate(file, done);
        done += (size_t)PT_MAX(count, 0);
    }
    return pt_buffer_check(file, err);
}

bool pt_read_stored_file(const char *path, size_t most, pt_buffer *file, pt_error *err) {
    int descriptor = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return errno == ELOOP ? pt_fail(err, PT_E_FORBIDDEN, "it is a link") : cannot("read", err);
    bool done = read_all(descriptor, most, file, err);
    close(descriptor);
    return done;
}
