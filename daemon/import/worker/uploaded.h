/* The uploads of a policy, as a tree of files that lies over the asset roots. A path in that tree
 * starts with PT_UPLOADED, which no real one does. */
#pragma once

#include "daemon/import/worker/assets.h"

#define PT_UPLOADED "uploaded:"

/* Joins a folder and a path. Fails for a path that no upload can have: one that is too long, or
 * leads above the tree. */
bool pt_uploaded_key(const char *folder, const char *path, char key[PATH_MAX]);
/* Returns the member of policy->uploads that has this path, or NULL, and records the look-up.
 * `folder` is relative, and may be "". An absolute path starts at the top of the tree. */
const cJSON *pt_uploaded_find(const pt_asset_search *search, const char *folder, const char *path);
/* The same, in any of the spellings of pt_spellings. */
const cJSON *pt_uploaded_find_respelled(const pt_asset_search *search, const char *folder,
                                        const char *path);
/* Drops the index of the uploads. Call it at the end of an import, as the next has other uploads.
 */
void pt_uploaded_forget(void);
