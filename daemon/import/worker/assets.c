/* Searches the uploads and the asset roots for a file: first by its path as written, and then in
 * other spellings. Every look-up is recorded as a dependency of the model. */
#include "daemon/import/worker/assets.h"

#include "base/parallel.h"
#include "base/path.h"
#include "daemon/import/spelling.h"
#include "daemon/import/udim.h"
#include "daemon/import/worker/child_memory.h"
#include "daemon/import/worker/roots.h"
#include "daemon/import/worker/uploaded.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    int file;
    char *data;
    pthread_mutex_t lock;
    size_t size; /* Up to the first place where the file ended or could not be read. */
    int error;   /* The errno of a failure there, or 0. */
} file_read;

static void read_range(void *context, size_t begin, size_t end) {
    file_read *r = context;
    ssize_t got = 1;
    while (begin < end && (got = pread(r->file, r->data + begin, end - begin, (off_t)begin)) > 0)
        begin += (size_t)got;
    int error = got < 0 ? errno : 0;
    pthread_mutex_lock(&r->lock);
    if (begin < end && begin < r->size) {
        r->size = begin;
        r->error = error;
    }
    pthread_mutex_unlock(&r->lock);
}

/* The cores share a large file, since most of the time goes into new pages and copying. */
static bool read_all(int file, size_t size, pt_arena *arena, pt_asset *asset, pt_error *err) {
    enum { BYTES_AT_A_TIME = 8 << 20 };
    asset->data = pt_arena_alloc(arena, size + 1, 1, err);
    if (!asset->data)
        return false;
    file_read r = {
        .file = file, .data = asset->data, .lock = PTHREAD_MUTEX_INITIALIZER, .size = size};
    pt_parallel_for(size, BYTES_AT_A_TIME, read_range, &r);
    asset->size = r.size;
    asset->data[r.size] = '\0';
    errno = r.error;
    return !r.error || pt_fail(err, PT_E_IO, "cannot read it: %m");
}

static bool check_size(const pt_import_policy *policy, off_t size, pt_error *err) {
    return (uint64_t)size <= policy->max_import_bytes ||
           pt_fail(err, PT_E_LIMIT, "it is larger than max_import_bytes (%" PRIu64 ")",
                   policy->max_import_bytes);
}

static bool read_upload(const pt_asset_search *search, const cJSON *upload, pt_asset *asset,
                        pt_error *err) {
    asset->path = pt_arena_printf(search->arena, err, PT_UPLOADED "/%s", upload->string);
    if (!asset->path)
        return false;
    if (search->trace && (search->trace->skips_content || !upload->valuestring[0]))
        return read_all(-1, 0, search->arena, asset, err);
    struct stat status;
    int file = open(upload->valuestring, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        int cause = errno;
        /* So that the cache reads the model again once a lost upload has been sent again. */
        if (!search->trace)
            pt_dependency_log_failure(search->dependencies, upload->valuestring, cause);
        errno = cause;
        return cause == ENOENT ? pt_fail(err, PT_E_NOT_FOUND,
                                         "its upload was removed; send it again with asset.put")
                               : pt_fail(err, PT_E_IO, "cannot open its upload: %m");
    }
    bool done = fstat(file, &status) == 0 || pt_fail(err, PT_E_IO, "cannot look at it: %m");
    if (done)
        done = check_size(search->policy, status.st_size, err);
    if (done)
        done = read_all(file, (size_t)status.st_size, search->arena, asset, err);
    close(file);
    return done;
}

/* A folder's path relative to the uploads, or else to the first root that holds it; or NULL. */
static const char *relative_folder(const pt_import_policy *policy, const char *folder) {
    const char *relative = pt_path_below(PT_UPLOADED, folder);
    for (size_t i = 0; i < policy->root_count && !relative && folder[0]; i++)
        relative = pt_path_below(policy->roots[i], folder);
    return relative;
}

static bool fail_missing(pt_error *err) {
    return pt_fail(err, PT_E_NOT_FOUND, "no such file in the asset roots or \"files\"");
}

static bool fail_outside(pt_error *err) {
    return pt_fail(err, PT_E_FORBIDDEN, "it is outside the asset roots (--assets)");
}

/* `handle` is `path` opened with O_PATH. The handle is checked and then reopened for reading, so
 * that a link swapped in between cannot lead outside the roots, and a device or pipe is never
 * opened. */
static bool read_handle(const pt_asset_search *search, const char *path, int handle,
                        bool *is_inside, pt_asset *asset, pt_error *err) {
    char link[64], real[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", handle);
    struct stat status;
    if (readlink(link, real, sizeof real - 1) < 0 || fstat(handle, &status) != 0)
        return pt_fail(err, PT_E_IO, "cannot look at it: %m");
    pt_dependency_log_disk(search->dependencies, path, real,
                           pt_disk_observe(pt_file_stamp_from(&status)));
    *is_inside = pt_roots_contain(search->policy, real);
    if (!*is_inside)
        return fail_outside(err);
    if (!S_ISREG(status.st_mode))
        return pt_fail(err, PT_E_BAD_FILE,
                       S_ISDIR(status.st_mode) ? "it is a folder" : "it is not a regular file");
    if (!check_size(search->policy, status.st_size, err))
        return false;
    int file = open(link, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return pt_fail(err, errno == EACCES ? PT_E_FORBIDDEN : PT_E_IO, "cannot open it: %m");
    asset->path = pt_arena_printf(search->arena, err, "%s", real);
    bool done = asset->path && read_all(file, (size_t)status.st_size, search->arena, asset, err);
    close(file);
    return done;
}

/* Leaves `is_inside` false unless the kernel finds something inside the roots at this path. */
static bool read_path(const pt_asset_search *search, const char *path, bool *is_inside,
                      pt_asset *asset, pt_error *err) {
    int handle = open(path, O_PATH | O_CLOEXEC);
    if (handle < 0) {
        pt_dependency_log_failure(search->dependencies, path, errno);
        return fail_missing(err);
    }
    bool done = read_handle(search, path, handle, is_inside, asset, err);
    close(handle);
    return done;
}

static bool read_in(const pt_asset_search *search, const char *folder, const char *path,
                    pt_asset *asset, pt_error *err) {
    char whole[PATH_MAX], real[PATH_MAX];
    if (!pt_path_join(whole, folder, path))
        return pt_fail(err, PT_E_NOT_FOUND, "the path is too long");
    bool is_inside = false;
    bool done = read_path(search, whole, &is_inside, asset, err);
    if (is_inside)
        return done;
    /* The kernel's answer would tell whether the folders on the way exist. */
    pt_path_outcome outcome = pt_roots_follow(search->policy, whole, real);
    if (outcome == PT_PATH_FOUND)
        return read_path(search, real, &is_inside, asset, err);
    if (outcome == PT_PATH_DENIED)
        return pt_fail(err, PT_E_FORBIDDEN, "the daemon may not enter its folder");
    return outcome == PT_PATH_MISSING ? fail_missing(err) : fail_outside(err);
}

/* Whether the search may go on after a failed attempt: only if that attempt found no file. `err`
 * keeps the first failure, unless a later one is about a file that does exist. */
static bool keep_looking(const pt_error *attempt, pt_error *err) {
    bool absent = attempt->kind == PT_E_NOT_FOUND || attempt->kind == PT_E_FORBIDDEN;
    if (!absent || !err->kind)
        *err = *attempt;
    return absent;
}

/* Tries the path in each root. If `err` is set, it holds the failure of an earlier attempt. */
static bool read_in_roots(const pt_asset_search *search, const char *path, pt_asset *asset,
                          pt_error *err) {
    pt_error attempt = *err;
    for (size_t i = 0;
         i < search->policy->root_count && (!err->kind || keep_looking(&attempt, err)); i++) {
        if (read_in(search, search->policy->roots[i], path, asset, &attempt))
            return true;
        keep_looking(&attempt, err);
    }
    return err->kind ? false : fail_missing(err);
}

/* Seeks on disk what a file in the uploads' folder `relative` names. That folder need not exist in
 * any root, so ".." is resolved in the text of the path, and not by the kernel. */
static bool read_under_uploads(const pt_asset_search *search, const char *relative,
                               const char *path, pt_asset *asset, pt_error *err) {
    char whole[PATH_MAX];
    err->kind = PT_OK;
    if (path[0] == '/' || !pt_path_join(whole, relative, path) || !pt_path_tidy(whole))
        return read_in_roots(search, path, asset, err);
    return read_in_roots(search, whole, asset, err);
}

typedef struct {
    pt_spellings names;
    pt_disk_state state; /* Of the folder, just before it was listed. */
} folder_listing;

/* The child lives for one import, so each folder is listed once, and the listings are never freed.
 * A folder that cannot be read has no names. */
static const folder_listing *list_folder(const char *real_folder) {
    static pt_map numbers;
    static pt_buffer listings;
    uint32_t number = pt_map_get(&numbers, real_folder);
    if (number != PT_MAP_MISSING)
        return &PT_ITEMS(listings, folder_listing)[number];
    pt_error err;
    number = PT_ITEM_COUNT(listings, folder_listing);
    folder_listing empty = {.state = pt_disk_observe(pt_file_stamp_of(real_folder))};
    pt_buffer_append(&listings, &empty, sizeof empty);
    pt_need_memory(!listings.failed);
    pt_need_memory(pt_map_put(&numbers, real_folder, number, &err));
    folder_listing *listing = &PT_ITEMS(listings, folder_listing)[number];
    DIR *entries = opendir(real_folder);
    pt_need_memory(entries || errno != ENOMEM);
    if (!entries)
        return listing;
    for (struct dirent *entry = readdir(entries); entry; entry = readdir(entries))
        pt_need_memory(pt_spellings_add(&listing->names, entry->d_name, &err));
    closedir(entries);
    return listing;
}

/* The names in a folder; or NULL if it is outside the roots, where nothing is listed, or if it is
 * missing from a root, which also clears `exists`. */
static const pt_spellings *names_in(const pt_asset_search *search, const char *folder,
                                    bool *exists) {
    char real[PATH_MAX];
    bool is_found = realpath(folder, real) != NULL;
    if (!is_found)
        pt_dependency_log_failure(search->dependencies, folder, errno);
    if (!is_found || !pt_roots_contain(search->policy, real)) {
        pt_path_outcome outcome = pt_roots_follow(search->policy, folder, real);
        *exists = outcome == PT_PATH_FOUND || outcome == PT_PATH_OUTSIDE;
        if (outcome != PT_PATH_FOUND)
            return NULL;
        folder = real;
    }
    const folder_listing *listing = list_folder(real);
    pt_dependency_log_disk(search->dependencies, folder, real, listing->state);
    return &listing->names;
}

/* Appends `folder` and a relative path to `whole`, with each component of the path spelled as the
 * folder that holds it spells it. */
static void respell(const pt_asset_search *search, const char *folder, const char *path,
                    pt_buffer *whole) {
    pt_buffer_puts(whole, folder);
    for (bool exists = true; *path; path += strspn(path, "/\\")) {
        const pt_spellings *names =
            exists ? names_in(search, pt_buffer_text(whole), &exists) : NULL;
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

/* Tries each path from pt_guess_paths in `folder`. `err` holds the failure of an earlier attempt.
 */
static bool read_guessed(const pt_asset_search *search, const char *folder,
                         const pt_buffer *guesses, pt_asset *asset, pt_error *err) {
    pt_error attempt = *err;
    bool found = false;
    for (size_t at = 0; at < guesses->size && !found && keep_looking(&attempt, err);
         at += strlen(guesses->data + at) + 1) {
        pt_buffer whole = {0};
        respell(search, folder, guesses->data + at, &whole);
        found =
            pt_buffer_check(&whole, &attempt) && read_in(search, "", whole.data, asset, &attempt);
        pt_buffer_free(&whole);
    }
    if (!found)
        keep_looking(&attempt, err);
    return found;
}

static bool read_guessed_in_roots(const pt_asset_search *search, const char *relative,
                                  const pt_buffer *guesses, pt_asset *asset, pt_error *err) {
    char folder[PATH_MAX];
    for (size_t i = 0; i < search->policy->root_count; i++)
        if (pt_path_join(folder, search->policy->roots[i], relative) &&
            read_guessed(search, folder, guesses, asset, err))
            return true;
    return false;
}

static const cJSON *guess_upload(const pt_asset_search *search, const char *relative,
                                 const pt_buffer *guesses) {
    const cJSON *upload = NULL;
    for (size_t at = 0; relative && at < guesses->size && !upload;
         at += strlen(guesses->data + at) + 1)
        upload = pt_uploaded_find_respelled(search, relative, guesses->data + at);
    return upload;
}

/* The top of the uploads lies over every asset root. In asset.resolve, the client's roots do. */
static size_t upload_root_count(const pt_asset_search *search) {
    return search->trace ? search->trace->root_count : 1;
}

static const char *upload_root(const pt_asset_search *search, size_t index) {
    return search->trace ? search->trace->roots[index] : "";
}

static const cJSON *guess_upload_in_roots(const pt_asset_search *search, const pt_buffer *guesses) {
    const cJSON *upload = NULL;
    for (size_t i = 0; !upload && i < upload_root_count(search); i++)
        upload = guess_upload(search, upload_root(search, i), guesses);
    return upload;
}

static bool read_as_written(const pt_asset_search *search, const char *folder, const char *path,
                            pt_asset *asset, pt_error *err) {
    const char *relative = relative_folder(search->policy, folder);
    const cJSON *upload = relative ? pt_uploaded_find(search, relative, path) : NULL;
    for (size_t i = 0; !upload && i < upload_root_count(search); i++)
        upload = pt_uploaded_find(search, upload_root(search, i), path);
    if (upload)
        return read_upload(search, upload, asset, err);
    err->kind = PT_OK;
    if (relative && pt_path_below(PT_UPLOADED, folder)) {
        if (read_under_uploads(search, relative, path, asset, err))
            return true;
    } else if (folder[0] && read_in(search, folder, path, asset, err)) {
        return true;
    }
    return read_in_roots(search, path, asset, err);
}

/* Unlike a side file's path, this one keeps its folders, unless it names a Windows drive: a request
 * for "v2/car.glb" must never be given another "car.glb". */
bool pt_asset_read(const pt_asset_search *search, const char *folder, const char *path,
                   pt_asset *asset, pt_error *err) {
    if (read_as_written(search, folder, path, asset, err))
        return true;
    if (err->kind != PT_E_NOT_FOUND || path[0] == '/' || strlen(path) >= PATH_MAX)
        return false;
    if (folder[0] && pt_names_a_drive(path))
        return pt_asset_read_reference(search, folder, path, asset, err);
    pt_buffer guess = {0};
    pt_buffer_append(&guess, path, strlen(path) + 1);
    pt_need_memory(!guess.failed);
    const cJSON *upload = guess_upload(search, relative_folder(search->policy, folder), &guess);
    if (!upload)
        upload = guess_upload_in_roots(search, &guess);
    bool found = false;
    if (upload) {
        found = read_upload(search, upload, asset, err);
    } else {
        if (folder[0] && !pt_path_below(PT_UPLOADED, folder))
            found = read_guessed(search, folder, &guess, asset, err);
        if (!found)
            found = read_guessed_in_roots(search, "", &guess, asset, err);
    }
    pt_buffer_free(&guess);
    return found;
}

static bool read_reference(const pt_asset_search *search, const char *folder, const char *reference,
                           const pt_buffer *guesses, pt_asset *asset, pt_error *err) {
    const char *relative = relative_folder(search->policy, folder);
    const cJSON *upload = relative ? pt_uploaded_find(search, relative, reference) : NULL;
    if (!upload)
        upload = guess_upload(search, relative, guesses);
    if (upload)
        return read_upload(search, upload, asset, err);
    if (relative && pt_path_below(PT_UPLOADED, folder)) {
        if (read_under_uploads(search, relative, reference, asset, err))
            return true;
        if (read_guessed_in_roots(search, relative, guesses, asset, err))
            return true;
    } else {
        if (read_in(search, folder, reference, asset, err))
            return true;
        if (read_guessed(search, folder, guesses, asset, err))
            return true;
    }
    bool is_absent = err->kind == PT_E_NOT_FOUND || err->kind == PT_E_FORBIDDEN;
    if (!is_absent || (reference[0] != '/' && !pt_names_a_drive(reference)))
        return false;
    /* An asset root may stand for any folder of the author's own machine. */
    upload = guess_upload_in_roots(search, guesses);
    if (upload)
        return read_upload(search, upload, asset, err);
    return read_guessed_in_roots(search, "", guesses, asset, err);
}

bool pt_asset_read_reference(const pt_asset_search *search, const char *folder,
                             const char *reference, pt_asset *asset, pt_error *err) {
    if (strlen(reference) >= PATH_MAX)
        return pt_fail(err, PT_E_NOT_FOUND, "the path is too long");
    pt_buffer guesses = {0};
    pt_guess_paths(reference, &guesses);
    bool found = pt_buffer_check(&guesses, err) &&
                 read_reference(search, folder, reference, &guesses, asset, err);
    pt_buffer_free(&guesses);
    return found;
}

static void list_uploads(const pt_asset_search *search, const char *relative, const char *path,
                         pt_asset_visitor *visit, void *context) {
    char key[PATH_MAX], folder[PATH_MAX + sizeof PT_UPLOADED];
    const char *top = search->trace ? search->trace->top : "";
    if (!pt_uploaded_key(path[0] == '/' ? top : relative, path, key))
        return;
    if (!search->trace)
        pt_dependency_log_upload(search->dependencies, PT_DEPENDS_TILES, key, "");
    const cJSON *upload = NULL;
    cJSON_ArrayForEach (upload, search->policy->uploads) {
        if (!pt_udim_match(key, upload->string))
            continue;
        snprintf(folder, sizeof folder, PT_UPLOADED "/%s", upload->string);
        char *slash = strrchr(folder, '/');
        *slash = '\0';
        visit(context, folder, slash + 1);
    }
}

static void list_disk(const pt_asset_search *search, const char *start, const char *path,
                      pt_asset_visitor *visit, void *context) {
    pt_buffer whole = {0};
    if (path[0] == '/')
        pt_buffer_puts(&whole, path);
    else
        respell(search, start, path, &whole);
    pt_need_memory(!whole.failed);
    *strrchr(whole.data, '/') = '\0';
    char real[PATH_MAX];
    bool exists = true;
    const pt_spellings *listed = names_in(search, whole.data, &exists);
    if (listed && realpath(whole.data, real))
        for (size_t at = 0; at < listed->names.size; at += strlen(listed->names.data + at) + 1)
            visit(context, real, listed->names.data + at);
    pt_buffer_free(&whole);
}

void pt_asset_list_beside(const pt_asset_search *search, const char *folder, const char *path,
                          pt_asset_visitor *visit, void *context) {
    const char *relative = relative_folder(search->policy, folder);
    if (relative)
        list_uploads(search, relative, path, visit, context);
    for (size_t i = 0; i < upload_root_count(search); i++)
        list_uploads(search, upload_root(search, i), path, visit, context);
    char joined[PATH_MAX];
    if (relative && pt_path_below(PT_UPLOADED, folder)) {
        bool is_below = path[0] != '/' && pt_uploaded_key(relative, path, joined);
        for (size_t i = 0; is_below && i < search->policy->root_count; i++)
            list_disk(search, search->policy->roots[i], joined, visit, context);
    } else if (folder[0]) {
        list_disk(search, folder, path, visit, context);
    }
    for (size_t i = 0; i < search->policy->root_count; i++)
        list_disk(search, search->policy->roots[i], path, visit, context);
}

static bool exists_in(const pt_asset_search *search, const char *root, const char *relative) {
    char path[PATH_MAX];
    if (!pt_path_join(path, root, relative))
        return false;
    pt_file_stamp stamp = pt_file_stamp_of(path);
    pt_dependency_log_disk(search->dependencies, path, "", pt_disk_observe(stamp));
    return !stamp.error;
}

const char *pt_asset_short_path(const pt_asset_search *search, const char *path) {
    if (pt_path_below(PT_UPLOADED, path))
        return pt_path_below(PT_UPLOADED, path);
    for (size_t i = 0; i < search->policy->root_count; i++) {
        const char *relative = pt_path_below(search->policy->roots[i], path);

        for (size_t earlier = 0; relative && earlier < i; earlier++)
            if (exists_in(search, search->policy->roots[earlier], relative))
                return path;
        if (relative)
            return relative;
    }
    return path;
}

bool pt_asset_upload_key(const pt_import_policy *policy, const char *folder, const char *path,
                         char key[PATH_MAX]) {
    const char *relative = path[0] == '/' ? NULL : relative_folder(policy, folder);
    return pt_uploaded_key(relative ? relative : "", path, key) && key[0];
}

const char *pt_folder_of(const char *path, pt_arena *arena, pt_error *err) {
    const char *slash = strrchr(path, '/');
    return pt_arena_printf(arena, err, "%.*s", slash && slash > path ? (int)(slash - path) : 1,
                           path);
}
