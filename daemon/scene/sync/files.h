/* Imported files as resources of the cache. Not on the loop thread. */
#pragma once

#include "daemon/import/importer.h"
#include "daemon/scene/sync/cache.h"

typedef struct {
    pt_resource resource;
    const pt_model *model; /* It has the error, if the file could not be read. */
    pt_counted *import;    /* The run of the importer whose reply holds the model. */
} pt_file;

typedef struct {
    const pt_import_policy *policy;
    const char *folder; /* Where relative paths are tried first, or NULL. */
    /* Takes a file from the cache if its timestamps say that it has not changed. Those can lag on a
     * network file system, so a load does not rely on them. */
    bool use_cache;
    const atomic_bool *cancelled;
} pt_read_params;

/* Gives each of `files` a reference that the caller must release, or on failure leaves it NULL. The
 * files that are not in the cache are read in one run of the importer. */
bool pt_files_read(pt_cache *cache, const pt_read_params *params, const pt_import_file *wanted,
                   size_t count, const pt_file **files, pt_error *err);
