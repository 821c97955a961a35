/* The only way that the importer opens a file: by a path that ends inside an asset root, wherever
 * its ".." parts and links lead on the way; or by the path of an upload, which comes first. */
#pragma once

#include "base/memory.h"
#include "daemon/import/model.h"
#include "daemon/import/worker/dependency_log.h"

#include <limits.h>

typedef struct {
    const char *path; /* Absolute, without links; or an upload's, as in uploaded.h. */
    char *data;       /* Followed by a zero byte. */
    size_t size;
} pt_asset;

/* For asset.resolve: changes the search among the uploads, and tells how that search went. */
typedef struct {
    const char *top;          /* The folder of the uploads at which an absolute path starts. */
    const char *const *roots; /* Folders of the uploads that take the place of the asset roots. */
    size_t root_count;
    bool skips_content; /* The asset is left empty. So is one whose stored file is "". */
    /* Filled in: */
    pt_buffer tried;    /* Each path in turn, with its zero byte; "" if it leaves the tree. */
    const cJSON *found; /* The member of policy->uploads, or NULL. */
    bool found_by_absolute_path;
    size_t climb; /* Otherwise, pt_path_climb of the path that found it. */
} pt_upload_trace;

/* What a search for a file works with. */
typedef struct {
    const pt_import_policy *policy;
    pt_arena *arena;                 /* Takes the file's path and bytes. */
    pt_dependency_log *dependencies; /* Takes every path that is tried, unless there is a trace. */
    pt_upload_trace *trace;          /* Or NULL. */
} pt_asset_search;

/* Reads a file that a request or a document names: in `folder` unless that is empty, and then in
 * each root. Backslashes and other spellings are accepted. */
bool pt_asset_read(const pt_asset_search *search, const char *folder, const char *path,
                   pt_asset *asset, pt_error *err);

/* Reads a side file that a file in `folder` names. The reference may have been written on another
 * system, so backslashes, other spellings and the author's own folders are accepted. */
bool pt_asset_read_reference(const pt_asset_search *search, const char *folder,
                             const char *reference, pt_asset *asset, pt_error *err);

/* Calls `visit` for the files of each folder in which pt_asset_read would seek a path that has
 * <UDIM> in its name, in that order. Of the uploads, it visits only the path's tiles. */
typedef void pt_asset_visitor(void *context, const char *folder, const char *name);
void pt_asset_list_beside(const pt_asset_search *search, const char *folder, const char *path,
                          pt_asset_visitor *visit, void *context);

/* An asset's path relative to its root or to the uploads. It stays absolute if the relative path
 * would find a file in an earlier root. */
const char *pt_asset_short_path(const pt_asset_search *search, const char *path);

/* Gives the key of `files` under which an upload would be the file that `path` names from `folder`.
 * Fails if there is no such key, as when the path leads above the tree of uploads. */
bool pt_asset_upload_key(const pt_import_policy *policy, const char *folder, const char *path,
                         char key[PATH_MAX]);

/* A copy of the folder of an absolute path. */
const char *pt_folder_of(const char *path, pt_arena *arena, pt_error *err);
