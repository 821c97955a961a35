/* The state of one asset.resolve: runs the search of assets.h over the names of a client's files,
 * and records what that search found and what it missed.
 *
 * The client's tree is mounted among the uploads several times: once whole, and once for each of
 * its `roots`. A file that is found through a root later lies at the top of the load's `files`,
 * which stands in for the asset roots, so the mount in its path decides its key there. */
#pragma once

#include "daemon/import/worker/image/tiles.h"

typedef struct pt_resolver pt_resolver;

/* From policy->resolve_request, which must outlive the resolver. */
pt_resolver *pt_resolver_create(const pt_import_policy *policy, pt_error *err);
void pt_resolver_destroy(pt_resolver *resolver);

/* The folder in which the request's own `path`, or the paths of its `documents`, are sought. */
const char *pt_resolver_start_folder(const pt_resolver *resolver);

typedef struct {
    const char *folder, *path;
    bool is_reference; /* From inside a model: see pt_asset_read_reference. */
    bool is_leaf;      /* The file refers to no others, so its content is not needed. */
} pt_resolver_query;

/* Like pt_asset_read, among the client's files. The asset is empty if it is a leaf, or if the
 * client has yet to upload it. */
bool pt_resolver_open(pt_resolver *resolver, const pt_resolver_query *query, pt_arena *arena,
                      pt_asset *asset, pt_error *err);

/* Like pt_tiles_find, among the client's files. It also asks the client for any further tiles. */
void pt_resolver_find_tiles(pt_resolver *resolver, const pt_resolver_query *query, pt_arena *arena,
                            pt_tiles *tiles);

/* The key in the load's `files` of an asset that was opened. For a request with `path`, keys are
 * settled only once every file has been opened. */
const char *pt_resolver_key(const pt_resolver *resolver, const char *asset_path);
/* Adds `files`, `wanted` and `unresolved` to the result of asset.resolve. Call it once. */
bool pt_resolver_report(pt_resolver *resolver, cJSON *result, pt_error *err);
