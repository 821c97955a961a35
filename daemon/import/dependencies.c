/* Compares a model's recorded dependencies with the uploads and the disk as they are now. */
#include "daemon/import/importer.h"

#include "daemon/import/spelling.h"
#include "daemon/import/udim.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

pt_file_stamp pt_file_stamp_from(const struct stat *status) {
    return (pt_file_stamp){.device = status->st_dev,
                           .inode = status->st_ino,
                           .size = (uint64_t)status->st_size,
                           .mtime_seconds = (uint64_t)status->st_mtim.tv_sec,
                           .mtime_nanoseconds = (uint64_t)status->st_mtim.tv_nsec,
                           .ctime_seconds = (uint64_t)status->st_ctim.tv_sec,
                           .ctime_nanoseconds = (uint64_t)status->st_ctim.tv_nsec};
}

pt_file_stamp pt_file_stamp_of(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0)
        return (pt_file_stamp){.error = (uint64_t)errno};
    return pt_file_stamp_from(&status);
}

static bool disk_path_unchanged(const pt_dependency *item, const char *strings) {
    const char *path = strings + item->path, *target = strings + item->target;
    pt_file_stamp now = pt_file_stamp_of(path);
    if (memcmp(&now, &item->stamp, sizeof now) != 0)
        return false;
    /* The same inode under another real path has other side files, and may be outside the roots. */
    char real[PATH_MAX];
    return !target[0] || (realpath(path, real) && strcmp(real, target) == 0);
}

bool pt_model_disk_unchanged(const pt_model *model) {
    const pt_dependencies *all = &model->dependencies;
    for (uint32_t i = 0; i < all->count; i++) {
        const pt_dependency *item = &all->items[i];
        if (item->kind == PT_DEPENDS_RECENT_DISK)
            return false;
        if (item->kind == PT_DEPENDS_DISK && !disk_path_unchanged(item, all->strings))
            return false;
    }
    return true;
}

/* A model's look-ups among the uploads, indexed so that one pass over the uploads checks them all.
 */
typedef struct {
    pt_map exact; /* From a path to the number of its dependency. */
    pt_spellings loose;
    bool has_loose;
    pt_buffer tile_patterns; /* const char * */
    uint32_t read_count;
} upload_lookups;

static bool index_lookups(const pt_dependencies *all, upload_lookups *lookups, pt_error *err) {
    for (uint32_t i = 0; i < all->count; i++) {
        uint64_t kind = all->items[i].kind;
        const char *path = all->strings + all->items[i].path;
        bool is_exact = kind == PT_DEPENDS_UPLOAD || kind == PT_DEPENDS_NO_UPLOAD;
        if (is_exact && !pt_map_put(&lookups->exact, path, i, err))
            return false;
        if (kind == PT_DEPENDS_ANY_SPELLING && !pt_spellings_add(&lookups->loose, path, err))
            return false;
        if (kind == PT_DEPENDS_TILES)
            pt_buffer_append(&lookups->tile_patterns, (const void *)&path, sizeof path);
        lookups->has_loose |= kind == PT_DEPENDS_ANY_SPELLING;
        lookups->read_count += kind == PT_DEPENDS_UPLOAD;
    }
    return pt_buffer_check(&lookups->tile_patterns, err);
}

static bool is_sought_tile(const upload_lookups *lookups, const char *path) {
    for (uint32_t i = 0; i < PT_ITEM_COUNT(lookups->tile_patterns, const char *); i++)
        if (pt_udim_match(PT_ITEMS(lookups->tile_patterns, const char *)[i], path))
            return true;
    return false;
}

static bool uploads_match(const pt_dependencies *all, const upload_lookups *lookups,
                          const cJSON *uploads, pt_error *err) {
    uint32_t still_there = 0;
    const cJSON *upload = NULL;
    cJSON_ArrayForEach (upload, uploads) {
        uint32_t number = pt_map_get(&lookups->exact, upload->string);
        if (number != PT_MAP_MISSING) {
            const pt_dependency *item = &all->items[number];
            if (item->kind != PT_DEPENDS_UPLOAD ||
                strcmp(all->strings + item->target, upload->valuestring) != 0)
                return false;
            still_there++;
        } else if (is_sought_tile(lookups, upload->string)) {
            return false;
        } else if (lookups->has_loose) {
            /* An unread upload that is another spelling of a sought path might now be chosen. */
            const char *alike = NULL;
            if (!pt_spellings_find(&lookups->loose, upload->string, &alike, err) || alike)
                return false;
        }
    }
    return still_there == lookups->read_count;
}

bool pt_model_uploads_unchanged(const pt_model *model, const pt_import_policy *policy) {
    upload_lookups lookups = {0};
    pt_error ignored; /* Without memory for the check, "changed" is the safe answer. */
    bool unchanged = index_lookups(&model->dependencies, &lookups, &ignored);
    if (unchanged)
        unchanged = uploads_match(&model->dependencies, &lookups, policy->uploads, &ignored);
    pt_map_free(&lookups.exact);
    pt_spellings_free(&lookups.loose);
    pt_buffer_free(&lookups.tile_patterns);
    return unchanged;
}
