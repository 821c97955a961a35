#include "daemon/store/upload_folder.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "daemon/store/stored_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static const char PART[] = ".part";

/* Fails with errno set. On a file system that has no locks, the folder is used unlocked. */
static int lock_folder(const char *path) {
    int lock = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock < 0 || flock(lock, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
        return lock;
    close(lock);
    errno = EWOULDBLOCK;
    return -1;
}

/* Fails with errno set. */
static bool open_at(pt_upload_folder *folder, const char *path) {
    char real[PATH_MAX];
    folder->lock = realpath(path, real) ? lock_folder(real) : -1;
    if (folder->lock >= 0)
        snprintf(folder->path, sizeof folder->path, "%s", real);
    return folder->lock >= 0;
}

/* Each of the daemons that share a state folder has a folder of its own, since it would otherwise
 * evict uploads that another's scenes use. */
static bool open_in_state(pt_upload_folder *folder, pt_error *err) {
    if (!folder->has_index &&
        !pt_daemon_index_take(&folder->index, folder->state, folder->identity, err))
        return false;
    folder->has_index = true;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/uploads/v1/%u", folder->state, folder->index.number);
    return (pt_make_folder(path) && open_at(folder, path)) ||
           pt_fail(err, PT_E_IO, "cannot keep uploads in %.500s: %m", path);
}

static bool open_temporary(pt_upload_folder *folder, pt_error *err) {
    const char *parent = getenv("TMPDIR");
    char path[PATH_MAX];
    parent = parent && parent[0] == '/' ? parent : "/tmp";
    snprintf(path, sizeof path, "%s/photond-uploads-XXXXXX", parent);
    if (mkdtemp(path) && open_at(folder, path))
        return true;
    return pt_fail(err, PT_E_IO,
                   "there is no --state, and no folder for uploads can be made in %.500s: %m",
                   parent);
}

static bool is_in_place(const pt_upload_folder *folder) {
    struct stat locked, now;
    return fstat(folder->lock, &locked) == 0 && lstat(folder->path, &now) == 0 &&
           locked.st_dev == now.st_dev && locked.st_ino == now.st_ino;
}

/* The path stays the same, since scenes know their uploads by it. In /tmp another user may have
 * taken that path meanwhile, so a temporary folder must be one that this call has made. */
static bool make_again(pt_upload_folder *folder, pt_error *err) {
    bool is_made = folder->state ? pt_make_folder(folder->path) : mkdir(folder->path, 0700) == 0;
    int lock = is_made ? lock_folder(folder->path) : -1;
    if (lock < 0)
        return pt_fail(err, PT_E_IO,
                       "the folder of uploads was removed, and %.500s cannot be made again: %m",
                       folder->path);
    close(folder->lock);
    folder->lock = lock;
    pt_log(PT_LOG_WARNING, "the folder of uploads was removed, and is made again: %s",
           folder->path);
    return true;
}

bool pt_upload_folder_open(pt_upload_folder *folder, pt_error *err) {
    if (folder->path[0])
        return is_in_place(folder) || make_again(folder, err);
    return folder->state ? open_in_state(folder, err) : open_temporary(folder, err);
}

static void remove_temporary(const pt_upload_folder *folder) {
    pt_error err;
    pt_buffer files = {0};
    if (pt_upload_folder_list(folder, &files, &err)) {
        for (uint32_t i = 0; i < PT_ITEM_COUNT(files, pt_upload_file); i++)
            pt_upload_remove(folder, &PT_ITEMS(files, pt_upload_file)[i]);
        rmdir(folder->path);
    }
    pt_buffer_free(&files);
}

void pt_upload_folder_close(pt_upload_folder *folder) {
    if (folder->path[0] && !folder->state && is_in_place(folder))
        remove_temporary(folder);
    if (folder->path[0])
        close(folder->lock);
    if (folder->has_index)
        close(folder->index.lock);
}

/* Returns false for a file that is not an upload. */
static bool read_entry(int folder, const char *name, pt_upload_file *file) {
    pt_error ignored;
    struct stat status;
    size_t length = strcspn(name, "."), dash = strcspn(name, "-");
    if (length >= sizeof file->hash || dash >= length ||
        (name[length] && strcmp(name + length, PART) != 0) ||
        fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(status.st_mode))
        return false;
    *file = (pt_upload_file){.size = (uint64_t)status.st_size,
                             .is_complete = !name[length],
                             .last_used = (double)status.st_mtim.tv_sec +
                                          1e-9 * (double)status.st_mtim.tv_nsec};
    memcpy(file->hash, name, length);
    file->hash[dash] = ':';
    return pt_content_hash_check(file->hash, &ignored);
}

static int compare_uses(const void *a, const void *b) {
    double first = ((const pt_upload_file *)a)->last_used,
           second = ((const pt_upload_file *)b)->last_used;
    return (first > second) - (first < second);
}

bool pt_upload_folder_list(const pt_upload_folder *folder, pt_buffer *files, pt_error *err) {
    DIR *entries = opendir(folder->path);
    if (!entries)
        return pt_fail(err, PT_E_IO, "cannot read %.500s: %m", folder->path);
    pt_upload_file file;
    for (struct dirent *entry = readdir(entries); entry; entry = readdir(entries))
        if (read_entry(dirfd(entries), entry->d_name, &file))
            pt_buffer_append(files, &file, sizeof file);
    closedir(entries);
    if (files->size)
        qsort(files->data, PT_ITEM_COUNT(*files, pt_upload_file), sizeof file, compare_uses);
    return pt_buffer_check(files, err);
}

const char *pt_upload_path(const pt_upload_folder *folder, const pt_upload_file *file,
                           char path[PT_UPLOAD_PATH]) {
    int colon = (int)strcspn(file->hash, ":");
    snprintf(path, PT_UPLOAD_PATH, "%s/%.*s-%.64s%s", folder->path, colon, file->hash,
             file->hash + colon + 1, file->is_complete ? "" : PART);
    return path;
}

void pt_upload_remove(const pt_upload_folder *folder, const pt_upload_file *file) {
    char path[PT_UPLOAD_PATH];
    unlink(pt_upload_path(folder, file, path));
}

bool pt_upload_is_intact(const pt_upload_folder *folder, const pt_upload_file *file) {
    char path[PT_UPLOAD_PATH];
    struct stat status;
    if (stat(pt_upload_path(folder, file, path), &status) != 0)
        return errno != ENOENT && errno != ENOTDIR;
    return (uint64_t)status.st_size >= file->size;
}

/* Rebuilds the hasher from the partial file, after a restart or a failed write. */
static bool hash_partial_file(int descriptor, pt_upload_file *file, pt_error *err) {
    char block[1 << 16];
    file->hasher = pt_hasher_create(file->hash, err);
    if (!file->hasher)
        return false;
    for (uint64_t done = 0; done < file->size;) {
        ssize_t got =
            pread(descriptor, block, PT_MIN(sizeof block, file->size - done), (off_t)done);
        if (got < 0)
            return pt_fail(err, PT_E_IO, "cannot read the upload so far: %m");
        if (got == 0)
            break;
        pt_hasher_add(file->hasher, block, (size_t)got);
        done += (uint64_t)got;
    }
    return true;
}

/* A partial file that someone has cut short or removed must start again. */
static bool check_intact(int descriptor, pt_upload_file *file, pt_error *err) {
    if (lseek(descriptor, 0, SEEK_END) >= (off_t)file->size)
        return true;
    file->size = 0;
    return pt_fail(err, PT_E_CONFLICT, "offset: the upload so far is lost, so it must be 0");
}

static bool write_at(int descriptor, const pt_buffer *bytes, uint64_t offset, pt_error *err) {
    if (ftruncate(descriptor, (off_t)offset) != 0)
        return pt_fail(err, PT_E_IO, "cannot write the upload: %m");
    for (size_t done = 0; done < bytes->size;) {
        ssize_t count =
            pwrite(descriptor, bytes->data + done, bytes->size - done, (off_t)(offset + done));
        if (count < 0)
            return pt_fail(err, PT_E_IO, "cannot write the upload: %m");
        done += (size_t)count;
    }
    return true;
}

static bool complete(const pt_upload_folder *folder, int descriptor, pt_upload_file *file,
                     pt_error *err) {
    char found[PT_CONTENT_HASH_TEXT], from[PT_UPLOAD_PATH], to[PT_UPLOAD_PATH];
    pt_hasher_finish(file->hasher, found);
    if (strcmp(found, file->hash) != 0) {
        file->size = 0;
        return pt_fail(err, PT_E_BAD_FILE, "the bytes have the hash %s, not %s, and are dropped",
                       found, file->hash);
    }
    pt_upload_file whole = *file;
    whole.is_complete = true;
    /* A temporary folder need not survive a power cut. */
    bool is_durable = !folder->state || fdatasync(descriptor) == 0;
    if (!is_durable ||
        rename(pt_upload_path(folder, file, from), pt_upload_path(folder, &whole, to)) != 0)
        return pt_fail(err, PT_E_IO, "cannot write the upload: %m");
    file->is_complete = true;
    return true;
}

static bool append(const pt_upload_folder *folder, int descriptor, pt_upload_file *file,
                   const pt_buffer *bytes, uint64_t whole_size, pt_error *err) {
    if (!check_intact(descriptor, file, err))
        return false;
    if (!file->hasher && !hash_partial_file(descriptor, file, err))
        return false;
    if (!write_at(descriptor, bytes, file->size, err))
        return false;
    pt_hasher_add(file->hasher, pt_buffer_text(bytes), bytes->size);
    if (file->size + bytes->size >= whole_size && !complete(folder, descriptor, file, err))
        return false;
    file->size += bytes->size;
    return true;
}

bool pt_upload_append(const pt_upload_folder *folder, pt_upload_file *file, const pt_buffer *bytes,
                      uint64_t whole_size, pt_error *err) {
    char path[PT_UPLOAD_PATH];
    int descriptor = open(pt_upload_path(folder, file, path), O_RDWR | O_CREAT | O_CLOEXEC, 0640);
    if (descriptor < 0)
        return pt_fail(err, PT_E_IO, "cannot write the upload: %m");
    bool good = append(folder, descriptor, file, bytes, whole_size, err);
    if (!good || file->is_complete) {
        free(file->hasher);
        file->hasher = NULL;
    }
    /* Takes back what a failed write has left. */
    if (!file->is_complete && (!file->size || ftruncate(descriptor, (off_t)file->size) != 0))
        unlink(path);
    close(descriptor);
    return good;
}
