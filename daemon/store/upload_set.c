/* The uploads that one scene's files are, kept from eviction. */
#include "daemon/store/upload_index.h"

#include "base/map.h"
#include "base/path.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct pt_upload_set {
    pt_uploads *uploads;
    size_t refcount, count;
    cJSON *files, *hashes;
    pt_upload *held[];
};

static bool tidy_key(const char *key, char path[PATH_MAX], pt_error *err) {
    return (key[0] != '/' && snprintf(path, PATH_MAX, "%s", key) < PATH_MAX && pt_path_tidy(path) &&
            path[0]) ||
           pt_fail(err, PT_E_INVALID_PARAMS,
                   "it must be a relative path that does not lead above its start");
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
    char path[PATH_MAX], on_disk[PT_UPLOAD_PATH];
    if (!tidy_key(file->string, path, err))
        return false;
    if (pt_map_get(seen, path) != PT_MAP_MISSING)
        return pt_fail(err, PT_E_INVALID_PARAMS, "another key is the same path");
    pt_upload *upload = find_complete(set->uploads, file->valuestring, err);
    if (!upload || !pt_map_put(seen, path, 0, err))
        return false;
    set->held[set->count++] = upload;
    set->uploads->held_bytes += upload->refcount++ ? 0 : upload->file.size;
    pt_upload_path(&set->uploads->folder, &upload->file, on_disk);
    return (cJSON_AddStringToObject(set->files, path, on_disk) &&
            cJSON_AddStringToObject(set->hashes, path, upload->file.hash)) ||
           pt_fail(err, PT_E_OUT_OF_MEMORY, "out of host memory");
}

pt_upload_set *pt_upload_set_create(pt_uploads *uploads, const cJSON *files, pt_error *err) {
    size_t count = (size_t)cJSON_GetArraySize(files);
    pt_upload_set *set = pt_alloc(1, sizeof *set + count * sizeof(pt_upload *), err);
    if (!set)
        return NULL;
    *set = (pt_upload_set){.uploads = uploads,
                           .refcount = 1,
                           .files = cJSON_CreateObject(),
                           .hashes = cJSON_CreateObject()};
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

pt_upload_set *pt_upload_set_retain(pt_upload_set *set) {
    if (set)
        set->refcount++;
    return set;
}

void pt_upload_set_release(pt_upload_set *set) {
    if (!set || --set->refcount)
        return;
    for (size_t i = 0; i < set->count; i++) {
        pt_upload *upload = set->held[i];
        set->uploads->held_bytes -= --upload->refcount ? 0 : upload->file.size;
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
