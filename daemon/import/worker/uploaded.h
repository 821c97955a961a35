/* The uploads of a policy, as a tree of files that lies over the asset roots. A path in that tree
 * starts with PT_UPLOADED, which no real one does. */
#pragma once

#include "daemon/import/model.h"

#define PT_UPLOADED "uploaded:"

/* These give the member of policy->uploads, or NULL. `folder` is relative, and may be "". An
 * absolute path starts at the top of the tree. */
const cJSON *pt_uploaded_find(const pt_import_policy *policy, const char *folder, const char *path);
/* The same, in any of the spellings of pt_spellings. */
const cJSON *pt_uploaded_find_respelled(const pt_import_policy *policy, const char *folder,
                                        const char *path);
/* Ends an import: the next search is among other uploads. */
void pt_uploaded_forget(void);
