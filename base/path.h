/* Paths as text, with no look at any disk. */
#pragma once

#include <stdbool.h>

/* Rewrites a path in place with single forward slashes, none at either end, and no "." or "..".
 * Fails, leaving it spoiled, if ".." leads above its start. */
bool pt_path_tidy(char *path);
