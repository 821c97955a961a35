/* Paths as text. Nothing here touches the file system. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

/* Puts `path` below `folder`, unless it is absolute. Fails if the result is too long. */
bool pt_path_join(char joined[PATH_MAX], const char *folder, const char *path);
/* Rewrites a path in place with single forward slashes, none at either end, and no "." or "..".
 * Fails if ".." leads above the path's start, and then leaves the path partly rewritten. */
bool pt_path_tidy(char *path);
/* How many folders above its start a relative path gets at its highest: 1 for "a/../../b". */
size_t pt_path_climb(const char *path);
/* The rest of `path` below `folder`: "" for the folder itself, and NULL for a path elsewhere. Both
 * are taken as written. */
const char *pt_path_below(const char *folder, const char *path);
