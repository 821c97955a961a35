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
enum { MAX_NAME_BYTES = 240 };

bool pt_checkpoint_directory_init(pt_checkpoint_directory *directory, const char *state,
                                  const char *below, int daemon_index, pt_error *err) {
    directory->daemon_index = daemon_index;
    int length = snprintf(directory->folder, sizeof directory->folder, "%s/%s", state, below);
    if (length >= (int)sizeof directory->folder)
        return pt_fail(err, PT_E_IO, "state: the path is too long");
    return true;
}

/* Escapes control characters, '/', '%' and a leading '.', so that any name stays inside the folder
 * and none is a hidden file. */
static bool path_with(const pt_checkpoint_directory *directory, const char *name,
                      const char *suffix, char path[PATH_MAX], pt_error *err) {
    char escaped[MAX_NAME_BYTES + sizeof "%00"] = "";
    size_t length = 0;
    for (const char *c = name; *c && length <= MAX_NAME_BYTES; c++) {
        bool plain = !iscntrl((unsigned char)*c) && !strchr(c == name ? "./%" : "/%", *c);
        length += (size_t)snprintf(escaped + length, sizeof escaped - length,
                                   plain ? "%c" : "%%%02X", (unsigned char)*c);
    }
    snprintf(path, PATH_MAX, "%s/%s%s%s", directory->folder, escaped, EXTENSION, suffix);
    if (length <= MAX_NAME_BYTES)
        return true;
    return pt_fail(err, PT_E_INVALID_PARAMS,
                   "name: it is longer than %d bytes, where a / or a %% counts as three",
                   MAX_NAME_BYTES);
}

bool pt_checkpoint_directory_path(const pt_checkpoint_directory *directory, const char *name,
                                  char path[PATH_MAX], pt_error *err) {
    return path_with(directory, name, "", path, err);
}

static bool write_all(int descriptor, const pt_buffer *file) {
    for (size_t done = 0; done < file->size;) {
        ssize_t count = write(descriptor, file->data + done, file->size - done);
        if (count < 0 && errno != EINTR)
            return false;
        done += (size_t)PT_MAX(count, 0);
    }
    return true;
}

static const char *draft_path(const pt_checkpoint_draft *draft, char path[PATH_MAX]) {
    snprintf(path, PATH_MAX, "%s/.draft-%d-%u", draft->directory->folder,
             draft->directory->daemon_index, draft->number);
    return path;
}

static bool fail_to_write(const pt_checkpoint_draft *draft, pt_error *err) {
    char path[PATH_MAX];
    int cause = errno;
    pt_checkpoint_directory_path(draft->directory, draft->name, path, err);
    errno = cause;
    return pt_fail(err, PT_E_IO, "cannot write %.600s: %m", path);
}

bool pt_checkpoint_draft_write(pt_checkpoint_draft *draft, const pt_buffer *file, pt_error *err) {
    char path[PATH_MAX];
    if (!pt_make_folder(draft->directory->folder))
        return fail_to_write(draft, err);
    unlink(draft_path(draft, path));
    draft->descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0640);
    draft->is_open = draft->descriptor >= 0;
    if (!draft->is_open || !write_all(draft->descriptor, file))
        return fail_to_write(draft, err);
    sync_file_range(draft->descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
    return true;
}

bool pt_checkpoint_draft_sync(pt_checkpoint_draft *draft, pt_error *err) {
    return fsync(draft->descriptor) == 0 || fail_to_write(draft, err);
}

bool pt_checkpoint_draft_commit(pt_checkpoint_draft *draft, pt_error *err) {
    char from[PATH_MAX], to[PATH_MAX];
    if (!pt_checkpoint_directory_path(draft->directory, draft->name, to, err))
        return false;
    if (rename(draft_path(draft, from), to) != 0)
        return fail_to_write(draft, err);
    close(draft->descriptor);
    draft->is_open = false;
    return true;
}

void pt_checkpoint_draft_close(pt_checkpoint_draft *draft) {
    char path[PATH_MAX];
    if (!draft->is_open)
        return;
    close(draft->descriptor);
    unlink(draft_path(draft, path));
    draft->is_open = false;
}

void pt_checkpoint_directory_remove_drafts(const pt_checkpoint_directory *directory) {
    DIR *entries = opendir(directory->folder);
    if (!entries)
        return;
    char prefix[32];
    size_t length = (size_t)snprintf(prefix, sizeof prefix, ".draft-%d", directory->daemon_index);
    for (struct dirent *entry = readdir(entries); entry; entry = readdir(entries))
        if (strncmp(entry->d_name, prefix, length) == 0 &&
            !isdigit((unsigned char)entry->d_name[length]))
            unlinkat(dirfd(entries), entry->d_name, 0);
    closedir(entries);
}

bool pt_checkpoint_directory_link(const pt_checkpoint_directory *directory, const char *name,
                                  const char *second_name, pt_error *err) {
    char first[PATH_MAX], second[PATH_MAX];
    if (!pt_checkpoint_directory_path(directory, name, first, err) ||
        !pt_checkpoint_directory_path(directory, second_name, second, err))
        return false;
    return link(first, second) == 0 || pt_fail(err, PT_E_IO, "cannot make %.600s: %m", second);
}

bool pt_checkpoint_directory_remove(const pt_checkpoint_directory *directory, const char *name,
                                    pt_error *err) {
    char path[PATH_MAX];
    if (!pt_checkpoint_directory_path(directory, name, path, err))
        return false;
    if (unlink(path) != 0)
        return pt_stored_file_fail("delete", err);
    if (path_with(directory, name, ".crashes", path, err))
        unlink(path);
    return true;
}

/* The checkpoint's name from its file's. Returns false for a file that is not a checkpoint. */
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
    const pt_checkpoint_entry *first = a, *second = b;
    return first->saved != second->saved ? (first->saved > second->saved ? 1 : -1)
                                         : strcmp(first->name, second->name);
}

bool pt_checkpoint_directory_list(const pt_checkpoint_directory *directory, pt_buffer *items,
                                  pt_error *err) {
    DIR *entries = opendir(directory->folder);
    if (!entries)
        return errno == ENOENT ||
               pt_fail(err, PT_E_IO, "cannot read %.600s: %m", directory->folder);
    for (struct dirent *entry = readdir(entries); entry; entry = readdir(entries)) {
        pt_checkpoint_entry item = {0};
        struct stat status;
        if (!unescape(entry->d_name, item.name) ||
            fstatat(dirfd(entries), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        item.size = (uint64_t)status.st_size;
        item.saved = (double)status.st_mtim.tv_sec + 1e-9 * (double)status.st_mtim.tv_nsec;
        char counter[PATH_MAX];
        snprintf(counter, sizeof counter, "%s.crashes", entry->d_name);
        if (fstatat(dirfd(entries), counter, &status, AT_SYMLINK_NOFOLLOW) == 0)
            item.crashes = (uint64_t)status.st_size;
        pt_buffer_append(items, &item, sizeof item);
    }
    closedir(entries);
    if (items->size)
        qsort(items->data, PT_ITEM_COUNT(*items, pt_checkpoint_entry), sizeof(pt_checkpoint_entry),
              compare_ages);
    return pt_buffer_check(items, err);
}

void pt_checkpoint_directory_count_crash(const pt_checkpoint_directory *directory,
                                         const char *name) {
    char path[PATH_MAX];
    pt_error ignored;
    if (!path_with(directory, name, ".crashes", path, &ignored))
        return;
    int descriptor = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0640);
    if (descriptor < 0)
        return;
    if (write_all(descriptor, &(pt_buffer){.data = (char[]){"x"}, .size = 1}))
        fsync(descriptor);
    close(descriptor);
}
