/* The local files that a daemon may learn of: those inside a few folders, after links. No other
 * folder is listed, so that neither a stranger's model nor a daemon can reach private files.
 *
 * A wire path is an absolute path as asset.resolve has it: UTF-8, with no slash at its start. */
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "base/memory.h"

#include <limits.h>

/* Starts zeroed. */
typedef struct {
    pt_buffer allowed;  /* const char *: absolute, without links */
    pt_buffer listings; /* pt_buffer: a folder's wire names, sorted without regard to case */
    pt_map listing_numbers;
    pt_arena arena;
} pt_folders;

bool pt_folders_allow(pt_folders *folders, const char *folder, pt_error *err);
void pt_folders_free(pt_folders *folders);

/* Whether a wire path names a regular file that may be sent. If so, gives its local path. */
bool pt_folders_find(const pt_folders *folders, const char *wire, char local[PATH_MAX]);
/* Appends the wire path, with its zero byte, of each such file that fits a pattern. */
bool pt_folders_match(pt_folders *folders, const char *pattern, pt_buffer *matches, pt_error *err);

/* Appends the wire path of a local path that has no "." or "..". */
void pt_wire_path_append(pt_buffer *out, const char *local);
/* The reverse. Fails if nothing is there, and for text that is no wire path, such as "..". */
bool pt_wire_path_to_local(const char *wire, char local[PATH_MAX]);
