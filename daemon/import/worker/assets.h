/* The only way that the importer opens a file: by a path that ends inside an asset root, wherever
 * its ".." parts and links lead on the way; or by the path of an upload, which comes first. */
#pragma once

#include "base/memory.h"
#include "daemon/import/model.h"

typedef struct {
    const char *path; /* Absolute, without links; or an upload's, as in uploaded.h. */
    char *data;       /* Followed by a zero byte. */
    size_t size;
} pt_asset;

/* A path from a request or a document: in `folder` unless that is empty, and then in each root.
 * Backslashes and other spellings are forgiven. */
bool pt_asset_read(const pt_import_policy *policy, const char *folder, const char *path,
                   pt_arena *arena, pt_asset *asset, pt_error *err);

/* A path written inside a file in `folder`, maybe on another system: backslashes, other letter case
 * and the author's own folders are forgiven. */
bool pt_asset_read_reference(const pt_import_policy *policy, const char *folder,
                             const char *reference, pt_arena *arena, pt_asset *asset,
                             pt_error *err);

/* The path from an asset root to this absolute one, unless an earlier root would hide it. */
const char *pt_asset_short_path(const pt_import_policy *policy, const char *path);

const char *pt_folder_of(const char *path, pt_arena *arena, pt_error *err);
