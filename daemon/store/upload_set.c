/* The uploads that a scene's files come from, each under its path and kept from eviction. */
#include "daemon/store/upload_index.h"

#include "base/path.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct pt_upload_set {
    pt_uploads *uploads;
    size_t refcount, count;
    cJSON *files, *hashes; /* Both are keyed by path, in the order of `retained`. */
    pt_upload *retained[];
};

static pt_upload_set *allocate(pt_uploads *uploads, size_t capacity, pt_error *err) {
    pt_upload_set *set = pt_alloc(1, sizeof *set + capacity * sizeof(pt_upload *), err);
    if (set)
        *set = (pt_upload_set){.uploads = uploads,
                               .refcount = 1,
                               .files = cJSON_CreateObject(),
                               .hashes = cJSON_CreateObject()};
    return set;
}

static bool add(pt_upload_set *set, const char *path, pt_upload *upload, pt_error *err) {
    char on_disk[PT_UPLOAD_PATH];
    set->retained[set->count++] = upload;
    if (upload->refcount++ == 0)
        set->uploads->retained_bytes += upload->file.size;
    /* A retained upload is incomplete if its file was lost, until a client sends it again. */
    pt_upload_file whole = upload->file;
    whole.is_complete = true;
    pt_upload_path(&set->uploads->folder, &whole, on_disk);
    if (!cJSON_AddStringToObject(set->files, path, on_disk) ||
        !cJSON_AddStringToObject(set->hashes, path, upload->file.hash))
        return pt_fail(err, PT_E_OUT_OF_MEMORY, "out of host memory");
    return true;
}

static bool tidy_key(const char *key, char path[PATH_MAX], pt_error *err) {
    bool fits = snprintf(path, PATH_MAX, "%s", key) < PATH_MAX;
    if (key[0] == '/' || !fits || !pt_path_tidy(path) || !path[0])
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "it must be a relative path that does not lead above its start");
    return true;
}

static pt_upload *find_complete(const pt_uploads *uploads, const char *hash, pt_error *err) {
    if (!pt_content_hash_check(hash, err))
        return NULL;
    pt_upload *upload = pt_upload_find(uploads, hash);
    if (upload && upload->file.is_complete)
        return upload;
    pt_error_set(err, PT_E_NOT_FOUND, "the upload %s is %s; send it with asset.put", hash,
                 upload ? "not complete" : "not here");
    return NULL;
}

static bool add_file(pt_upload_set *set, const cJSON *file, pt_map *seen, pt_error *err) {
    char path[PATH_MAX];
    if (!tidy_key(file->string, path, err))
        return false;
    if (pt_map_get(seen, path) != PT_MAP_MISSING)
        return pt_fail(err, PT_E_INVALID_PARAMS, "another key is the same path");
    pt_upload *upload = find_complete(set->uploads, file->valuestring, err);
    if (!upload || !pt_map_put(seen, path, 0, err))
        return false;
    return add(set, path, upload, err);
}

pt_upload_set *pt_upload_set_create(pt_uploads *uploads, const cJSON *files, pt_error *err) {
    pt_upload_set *set = allocate(uploads, (size_t)cJSON_GetArraySize(files), err);
    if (!set)
        return NULL;
    pt_map seen = {0};
    const cJSON *file = files->child;
    while (file && add_file(set, file, &seen, err))
        file = file->next;
    pt_map_free(&seen);
    if (!file)
        return set;
    pt_error_prepend(err, "files: \"%.300s\"", file->string);
    pt_upload_set_release(set);
    return NULL;
}

/* Adds the uploads of `from` whose paths are in `paths`, or with !is_listed those that are not. */
static bool add_selected(pt_upload_set *set, const pt_upload_set *from, const pt_map *paths,
                         bool is_listed, pt_error *err) {
    const cJSON *entry = from->count ? from->hashes->child : NULL;
    for (size_t i = 0; entry; i++, entry = entry->next) {
        if ((pt_map_get(paths, entry->string) != PT_MAP_MISSING) != is_listed)
            continue;
        if (!add(set, entry->string, from->retained[i], err))
            return false;
    }
    return true;
}

static bool list_paths(const pt_upload_set *set, pt_map *paths, pt_error *err) {
    const cJSON *entry = NULL;
    cJSON_ArrayForEach (entry, set->hashes)
        if (!pt_map_put(paths, entry->string, 0, err))
            return false;
    return true;
}

pt_upload_set *pt_upload_set_merge(const pt_upload_set *under, const pt_upload_set *over,
                                   pt_error *err) {
    pt_upload_set *set = allocate(over->uploads, under->count + over->count, err);
    if (!set)
        return NULL;
    pt_map replaced = {0};
    bool is_merged = list_paths(over, &replaced, err) &&
                     add_selected(set, under, &replaced, false, err) &&
                     add_selected(set, over, &replaced, true, err);
    pt_map_free(&replaced);
    if (is_merged)
        return set;
    pt_upload_set_release(set);
    return NULL;
}

pt_upload_set *pt_upload_set_subset(const pt_upload_set *set, const pt_map *paths, pt_error *err) {
    pt_upload_set *subset = allocate(set->uploads, set->count, err);
    if (!subset || add_selected(subset, set, paths, true, err))
        return subset;
    pt_upload_set_release(subset);
    return NULL;
}

pt_upload_set *pt_upload_set_retain(pt_upload_set *set) {
    if (set)
        set->refcount++;
    return set;
}

void pt_upload_set_release(pt_upload_set *set) {
    if (!set || --set->refcount)
        return;
    for (size_t i = 0; i < set->count; i++) {
        pt_upload *upload = set->retained[i];
        if (--upload->refcount == 0)
            set->uploads->retained_bytes -= upload->file.size;
        pt_upload_use(set->uploads, upload);
    }
    cJSON_Delete(set->files);
    cJSON_Delete(set->hashes);
    free(set);
}

const cJSON *pt_upload_set_files(const pt_upload_set *set) {
    return set ? set->files : NULL;
}

const cJSON *pt_upload_set_hashes(const pt_upload_set *set) {
    return set ? set->hashes : NULL;
}
