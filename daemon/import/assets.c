#include "daemon/import/assets.h"

#include "base/path.h"
#include "daemon/import/uploaded.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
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

bool pt_asset_read(const pt_import_policy *policy, const char *folder, const char *path,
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

/* Respells each part of a relative path as the folder that holds it does. */
static void match_case(const pt_import_policy *policy, const char *folder, char *path) {
    for (char *part = path; *part;) {
        size_t length = strcspn(part, "/");
        char whole[PATH_MAX], real[PATH_MAX];
        bool fits =
            snprintf(whole, sizeof whole, "%s/%.*s", folder, (int)(part - path), path) < PATH_MAX;
        DIR *entries =
            fits && realpath(whole, real) && is_inside(policy, real) ? opendir(real) : NULL;
        if (!entries)
            return;
        char best[NAME_MAX + 1] = "";
        for (struct dirent *entry = readdir(entries); entry; entry = readdir(entries)) {
            if (strlen(entry->d_name) != length || strncasecmp(entry->d_name, part, length) != 0)
                continue;
            bool exact = strncmp(entry->d_name, part, length) == 0;
            if (exact || !best[0] || strcmp(entry->d_name, best) < 0)
                memcpy(best, entry->d_name, length + 1);
            if (exact)
                break;
        }
        closedir(entries);
        memcpy(part, best, best[0] ? length : 0);
        part += length + (part[length] == '/');
    }
}

static bool read_loosely(const pt_import_policy *policy, const char *folder, const char *reference,
                         pt_arena *arena, pt_asset *asset, pt_error *err) {
    if (read_in(policy, folder, reference, arena, asset, err))
        return true;
    pt_error attempt = *err;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", reference);
    for (char *c = strchr(path, '\\'); c; c = strchr(c, '\\'))
        *c = '/';
    /* The whole path, and then ever shorter ends of it. */
    for (char *end = path; end && keep_looking(&attempt, err); end = strchr(end, '/')) {
        end += strspn(end, "/");
        match_case(policy, folder, end);
        if (*end && read_in(policy, folder, end, arena, asset, &attempt))
            return true;
    }
    keep_looking(&attempt, err);
    return false;
}

bool pt_asset_read_reference(const pt_import_policy *policy, const char *folder,
                             const char *reference, pt_arena *arena, pt_asset *asset,
                             pt_error *err) {
    const char *relative = relative_folder(policy, folder);
    const cJSON *upload = relative ? pt_uploaded_find_reference(policy, relative, reference) : NULL;
    if (upload)
        return read_upload(policy, upload, arena, asset, err);
    if (!below(PT_UPLOADED, folder))
        return read_loosely(policy, folder, reference, arena, asset, err);
    if (read_under_uploads(policy, relative, reference, arena, asset, err))
        return true;
    pt_error attempt = *err;
    char twin[PATH_MAX];
    for (size_t i = 0; i < policy->root_count && keep_looking(&attempt, err); i++)
        if (join(twin, policy->roots[i], relative) &&
            read_loosely(policy, twin, reference, arena, asset, &attempt))
            return true;
    keep_looking(&attempt, err);
    return false;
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
