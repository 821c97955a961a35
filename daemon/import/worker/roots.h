/* Where a path on disk leads: into the asset roots or not. */
#pragma once

#include "daemon/import/model.h"

#include <limits.h>

/* Whether a path without links is in a root, and is none of the daemon's private files there. */
bool pt_roots_contain(const pt_import_policy *policy, const char *real_path);

typedef enum { PT_PATH_OUTSIDE, PT_PATH_FOUND, PT_PATH_MISSING, PT_PATH_DENIED } pt_path_outcome;

/* Follows an absolute path as the kernel would, but so that the outcome does not depend on which
 * folders outside the roots exist: there, every name counts as a folder. PT_PATH_MISSING and
 * PT_PATH_DENIED are for paths that end early inside a root. With PT_PATH_FOUND, `real` is the path
 * without links. */
pt_path_outcome pt_roots_follow(const pt_import_policy *policy, const char *path,
                                char real[PATH_MAX]);
