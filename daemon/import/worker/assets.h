/* The only way that the importer opens a file: by a path that ends inside an asset root, wherever
 * its ".." parts and links lead on the way; or by the path of an upload, which comes first. */
#pragma once

#include "base/memory.h"
#include "daemon/import/model.h"
#include "daemon/import/worker/dependency_log.h"

typedef struct {
    const char *path; /* Absolute, without links; or an upload's, as in uploaded.h. */
    char *data;       /* Followed by a zero byte. */
    size_t size;
} pt_asset;

/* What a search for a file works with. */
typedef struct {
    const pt_import_policy *policy;
    pt_arena *arena;                 /* Takes the file's path and bytes. */
    pt_dependency_log *dependencies; /* Takes every path that is tried. */
} pt_asset_search;

/* Reads a file that a request or a document names: in `folder` unless that is empty, and then in
 * each root. Backslashes and other spellings are accepted. */
bool pt_asset_read(const pt_asset_search *search, const char *folder, const char *path,
                   pt_asset *asset, pt_error *err);

/* Reads a side file that a file in `folder` names. The reference may have been written on another
 * system, so backslashes, other spellings and the author's own folders are accepted. */
bool pt_asset_read_reference(const pt_asset_search *search, const char *folder,
                             const char *reference, pt_asset *asset, pt_error *err);

/* An asset's path relative to its root or to the uploads. It stays absolute if the relative path
 * would find a file in an earlier root. */
const char *pt_asset_short_path(const pt_asset_search *search, const char *path);

/* A copy of the folder of an absolute path. */
const char *pt_folder_of(const char *path, pt_arena *arena, pt_error *err);
