#include "daemon/import/worker/assets.h"

#include "base/path.h"
#include "base/spelling.h"
#include "daemon/import/worker/child_memory.h"
#include "daemon/import/worker/uploaded.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The rest of `path` below `root`, or NULL if it is not there. */
static const char *below(const char *root, const char *path) {
    size_t length = strcmp(root, "/") == 0 ? 0 : strlen(root);
    if (strncmp(path, root, length) != 0 || (path[length] && path[length] != '/'))
        return NULL;
    return path + length + (path[length] == '/');
}

static bool is_inside(const pt_import_policy *policy, const char *real_path) {
    for (size_t i = 0; i < policy->root_count; i++)
        if (below(policy->roots[i], real_path))
            return true;
    return false;
}

static bool join(char out[PATH_MAX], const char *folder, const char *path) {
    bool absolute = path[0] == '/';
    return snprintf(out, PATH_MAX, "%s%s%s", absolute ? "" : folder, absolute ? "" : "/", path) <
           PATH_MAX;
}

/* Judges a path that leads nowhere by the last folder on it that exists, so that the error does not
 * tell whether something outside the roots exists. */
static bool ends_inside(const pt_import_policy *policy, char *path) {
    char real[PATH_MAX];
    for (char *slash = strrchr(path, '/'); slash; slash = strrchr(path, '/')) {
        *slash = '\0';
        if (realpath(path[0] ? path : "/", real))
            return is_inside(policy, real);
    }
    return false;
}

static bool read_all(int file, size_t size, pt_arena *arena, pt_asset *asset, pt_error *err) {
    asset->data = pt_arena_alloc(arena, size + 1, 1, err);
    for (asset->size = 0; asset->data && asset->size < size;) {
        ssize_t got = read(file, asset->data + asset->size, size - asset->size);
        if (got < 0)
            return pt_fail(err, PT_E_IO, "cannot read it: %m");
        if (got == 0)
            break;
        asset->size += (size_t)got;
    }
    return asset->data != NULL;
}

static bool check_size(const pt_import_policy *policy, off_t size, pt_error *err) {
    return (uint64_t)size <= policy->max_import_bytes ||
           pt_fail(err, PT_E_LIMIT, "it is larger than max_import_bytes (%" PRIu64 ")",
                   policy->max_import_bytes);
}

static bool read_upload(const pt_import_policy *policy, const cJSON *upload, pt_arena *arena,
                        pt_asset *asset, pt_error *err) {
    struct stat status;
    int file = open(upload->valuestring, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return pt_fail(err, errno == ENOENT ? PT_E_NOT_FOUND : PT_E_IO,
                       "cannot open its upload: %m");
    asset->path = pt_arena_printf(arena, err, PT_UPLOADED "/%s", upload->string);
    bool done = asset->path &&
                (fstat(file, &status) == 0 || pt_fail(err, PT_E_IO, "cannot look at it: %m")) &&
                check_size(policy, status.st_size, err) &&
                read_all(file, (size_t)status.st_size, arena, asset, err);
    close(file);
    return done;
}

/* Where a folder is in the tree of uploads, or else in the first root that holds it; or NULL. */
static const char *relative_folder(const pt_import_policy *policy, const char *folder) {
    const char *relative = below(PT_UPLOADED, folder);
    for (size_t i = 0; i < policy->root_count && !relative && folder[0]; i++)
        relative = below(policy->roots[i], folder);
    return relative;
}

static bool outside(pt_error *err) {
    return pt_fail(err, PT_E_FORBIDDEN, "it is outside the asset roots (--assets)");
}

/* `handle` only names the file. It is checked and then reopened, so that a link that changes in
 * between changes nothing, and a device or pipe is never opened. */
static bool read_handle(const pt_import_policy *policy, int handle, pt_arena *arena,
                        pt_asset *asset, pt_error *err) {
    char link[64], real[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", handle);
    struct stat status;
    if (readlink(link, real, sizeof real - 1) < 0 || fstat(handle, &status) != 0)
        return pt_fail(err, PT_E_IO, "cannot look at it: %m");
    if (!is_inside(policy, real))
        return outside(err);
    if (!S_ISREG(status.st_mode))
        return pt_fail(err, PT_E_BAD_FILE,
                       S_ISDIR(status.st_mode) ? "it is a folder" : "it is not a regular file");
    if (!check_size(policy, status.st_size, err))
        return false;
    int file = open(link, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return pt_fail(err, errno == EACCES ? PT_E_FORBIDDEN : PT_E_IO, "cannot open it: %m");
    asset->path = pt_arena_printf(arena, err, "%s", real);
    bool done = asset->path && read_all(file, (size_t)status.st_size, arena, asset, err);
    close(file);
    return done;
}

static bool read_in(const pt_import_policy *policy, const char *folder, const char *path,
                    pt_arena *arena, pt_asset *asset, pt_error *err) {
    char whole[PATH_MAX];
    if (!join(whole, folder, path))
        return pt_fail(err, PT_E_NOT_FOUND, "the path is too long");
    int handle = open(whole, O_PATH | O_CLOEXEC);
    if (handle < 0) {
        bool denied = errno == EACCES;
        if (!ends_inside(policy, whole))
            return outside(err);
        return denied ? pt_fail(err, PT_E_FORBIDDEN, "the daemon may not enter its folder")
                      : pt_fail(err, PT_E_NOT_FOUND, "no such file in %sthe asset roots",
                                cJSON_IsObject(policy->uploads) ? "\"files\" or " : "");
    }
    bool done = read_handle(policy, handle, arena, asset, err);
    close(handle);
    return done;
}

/* Whether the search may go on after this attempt. Keeps the error that says the most. */
static bool keep_looking(const pt_error *attempt, pt_error *err) {
    bool absent = attempt->kind == PT_E_NOT_FOUND || attempt->kind == PT_E_FORBIDDEN;
    if (!absent || !err->kind)
        *err = *attempt;
    return absent;
}

/* Goes on from an earlier attempt, if `err` has one. */
static bool read_in_roots(const pt_import_policy *policy, const char *path, pt_arena *arena,
                          pt_asset *asset, pt_error *err) {
    pt_error attempt = *err;
    for (size_t i = 0; i < policy->root_count && (!err->kind || keep_looking(&attempt, err)); i++) {
        if (read_in(policy, policy->roots[i], path, arena, asset, &attempt))
            return true;
        keep_looking(&attempt, err);
    }
    return false;
}

/* A folder of uploads need not be in any root, so ".." cannot be left to the system. */
static bool read_under_uploads(const pt_import_policy *policy, const char *relative,
                               const char *path, pt_arena *arena, pt_asset *asset, pt_error *err) {
    char whole[PATH_MAX];
    err->kind = PT_OK;
    if (path[0] == '/' || !join(whole, relative, path) || !pt_path_tidy(whole))
        return read_in_roots(policy, path, arena, asset, err);
    return read_in_roots(policy, whole, arena, asset, err);
}

/* The child lives for one import, so each folder is listed once, and the lists are never freed. */
static const pt_spellings *names_in(const char *real_folder) {
    static pt_map numbers;
    static pt_buffer lists;
    uint32_t number = pt_map_get(&numbers, real_folder);
    if (number != PT_MAP_MISSING)
        return &PT_ITEMS(lists, pt_spellings)[number];
    pt_error err;
    number = PT_ITEM_COUNT(lists, pt_spellings);
    pt_buffer_append(&lists, &(pt_spellings){0}, sizeof(pt_spellings));
    pt_need_memory(!lists.failed && pt_map_put(&numbers, real_folder, number, &err));
    DIR *entries = opendir(real_folder);
    pt_need_memory(entries || errno != ENOMEM);
    if (!entries)
        return NULL;
    pt_spellings *names = &PT_ITEMS(lists, pt_spellings)[number];
    for (struct dirent *entry = readdir(entries); entry; entry = readdir(entries))
        pt_need_memory(pt_spellings_add(names, entry->d_name, &err));
    closedir(entries);
    return names;
}

/* Spells each part of a relative path as the folder that holds it does. No folder outside the roots
 * is listed. */
static void respell(const pt_import_policy *policy, const char *folder, const char *path,
                    pt_buffer *whole) {
    pt_buffer_puts(whole, folder);
    for (bool on_course = true; *path; path += strspn(path, "/\\")) {
        char real[PATH_MAX];
        on_course = on_course && realpath(pt_buffer_text(whole), real);
        const pt_spellings *names = on_course && is_inside(policy, real) ? names_in(real) : NULL;
        size_t start = whole->size + 1, length = strcspn(path, "/\\");
        pt_buffer_printf(whole, "/%.*s", (int)length, path);
        path += length;
        const char *name = NULL;
        if (names && !whole->failed)
            pt_need_memory(pt_spellings_find(names, whole->data + start, &name, &(pt_error){0}));
        if (name) {
            pt_buffer_truncate(whole, start);
            pt_buffer_puts(whole, name);
        }
    }
}

/* Tries guesses, as pt_guess_paths gives them, after the attempt that `err` tells of. */
static bool read_guessed(const pt_import_policy *policy, const char *folder,
                         const pt_buffer *guesses, pt_arena *arena, pt_asset *asset,
                         pt_error *err) {
    pt_error attempt = *err;
    bool found = false;
    for (size_t at = 0; at < guesses->size && !found && keep_looking(&attempt, err);
         at += strlen(guesses->data + at) + 1) {
        pt_buffer whole = {0};
        respell(policy, folder, guesses->data + at, &whole);
        found = pt_buffer_check(&whole, &attempt) &&
                read_in(policy, "", whole.data, arena, asset, &attempt);
        pt_buffer_free(&whole);
    }
    if (!found)
        keep_looking(&attempt, err);
    return found;
}

static bool read_guessed_in_roots(const pt_import_policy *policy, const char *relative,
                                  const pt_buffer *guesses, pt_arena *arena, pt_asset *asset,
                                  pt_error *err) {
    char twin[PATH_MAX];
    for (size_t i = 0; i < policy->root_count; i++)
        if (join(twin, policy->roots[i], relative) &&
            read_guessed(policy, twin, guesses, arena, asset, err))
            return true;
    return false;
}

static const cJSON *guess_upload(const pt_import_policy *policy, const char *relative,
                                 const pt_buffer *guesses) {
    const cJSON *upload = NULL;
    for (size_t at = 0; relative && at < guesses->size && !upload;
         at += strlen(guesses->data + at) + 1)
        upload = pt_uploaded_find_respelled(policy, relative, guesses->data + at);
    return upload;
}

static bool read_as_written(const pt_import_policy *policy, const char *folder, const char *path,
                            pt_arena *arena, pt_asset *asset, pt_error *err) {
    const char *relative = relative_folder(policy, folder);
    const cJSON *upload = relative ? pt_uploaded_find(policy, relative, path) : NULL;
    if (upload || (upload = pt_uploaded_find(policy, "", path)))
        return read_upload(policy, upload, arena, asset, err);
    err->kind = PT_OK;
    if (below(PT_UPLOADED, folder) ? read_under_uploads(policy, relative, path, arena, asset, err)
                                   : folder[0] && read_in(policy, folder, path, arena, asset, err))
        return true;
    return read_in_roots(policy, path, arena, asset, err);
}

/* Only a drive's folders are dropped: "v2/car.glb" must never give another "car.glb". */
bool pt_asset_read(const pt_import_policy *policy, const char *folder, const char *path,
                   pt_arena *arena, pt_asset *asset, pt_error *err) {
    if (read_as_written(policy, folder, path, arena, asset, err))
        return true;
    if (err->kind != PT_E_NOT_FOUND || path[0] == '/' || strlen(path) >= PATH_MAX)
        return false;
    if (folder[0] && pt_names_a_drive(path))
        return pt_asset_read_reference(policy, folder, path, arena, asset, err);
    pt_buffer guess = {0};
    pt_buffer_append(&guess, path, strlen(path) + 1);
    pt_need_memory(!guess.failed);
    const cJSON *upload = guess_upload(policy, relative_folder(policy, folder), &guess);
    upload = upload ? upload : guess_upload(policy, "", &guess);
    bool found = upload ? read_upload(policy, upload, arena, asset, err)
                        : (folder[0] && !below(PT_UPLOADED, folder) &&
                           read_guessed(policy, folder, &guess, arena, asset, err)) ||
                              read_guessed_in_roots(policy, "", &guess, arena, asset, err);
    pt_buffer_free(&guess);
    return found;
}

static bool read_reference(const pt_import_policy *policy, const char *folder,
                           const char *reference, const pt_buffer *guesses, pt_arena *arena,
                           pt_asset *asset, pt_error *err) {
    const char *relative = relative_folder(policy, folder);
    const cJSON *upload = relative ? pt_uploaded_find(policy, relative, reference) : NULL;
    if (upload || (upload = guess_upload(policy, relative, guesses)))
        return read_upload(policy, upload, arena, asset, err);
    if (below(PT_UPLOADED, folder)
            ? read_under_uploads(policy, relative, reference, arena, asset, err) ||
                  read_guessed_in_roots(policy, relative, guesses, arena, asset, err)
            : read_in(policy, folder, reference, arena, asset, err) ||
                  read_guessed(policy, folder, guesses, arena, asset, err))
        return true;
    /* An asset root may stand for any folder of the author's own machine. */
    return (reference[0] == '/' || pt_names_a_drive(reference)) &&
           read_guessed_in_roots(policy, "", guesses, arena, asset, err);
}

bool pt_asset_read_reference(const pt_import_policy *policy, const char *folder,
                             const char *reference, pt_arena *arena, pt_asset *asset,
                             pt_error *err) {
    if (strlen(reference) >= PATH_MAX)
        return pt_fail(err, PT_E_NOT_FOUND, "the path is too long");
    pt_buffer guesses = {0};
    pt_guess_paths(reference, &guesses);
    bool found = pt_buffer_check(&guesses, err) &&
                 read_reference(policy, folder, reference, &guesses, arena, asset, err);
    pt_buffer_free(&guesses);
    return found;
}

const char *pt_asset_short_path(const pt_import_policy *policy, const char *path) {
    if (below(PT_UPLOADED, path))
        return below(PT_UPLOADED, path);
    for (size_t i = 0; i < policy->root_count; i++) {
        const char *relative = below(policy->roots[i], path);
        char other[PATH_MAX];
        for (size_t earlier = 0; relative && earlier < i; earlier++)
            if (join(other, policy->roots[earlier], relative) && access(other, F_OK) == 0)
                return path;
        if (relative)
            return relative;
    }
    return path;
}

const char *pt_folder_of(const char *path, pt_arena *arena, pt_error *err) {
    const char *slash = strrchr(path, '/');
    return pt_arena_printf(arena, err, "%.*s", slash && slash > path ? (int)(slash - path) : 1,
                           path);
}
