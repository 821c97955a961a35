/* Paths as text. Nothing here touches the file system. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Rewrites a path in place with single forward slashes, none at either end, and no "." or "..".
 * Fails if ".." leads above the path's start, and then leaves the path partly rewritten. */
bool pt_path_tidy(char *path);
/* How many folders above its start a relative path gets at its highest: 1 for "a/../../b". */
size_t pt_path_climb(const char *path);
