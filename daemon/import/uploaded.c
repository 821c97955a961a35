#include "daemon/import/uploaded.h"

#include "base/path.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

static bool make_key(char key[PATH_MAX], const char *folder, const char *path) {
    return snprintf(key, PATH_MAX, "%s/%s", path[0] == '/' ? "" : folder, path) < PATH_MAX &&
           pt_path_tidy(key);
}

const cJSON *pt_uploaded_find(const pt_import_policy *policy, const char *folder,
                              const char *path) {
    char key[PATH_MAX];
    return make_key(key, folder, path) ? pt_json_get(policy->uploads, key) : NULL;
}

/* The choice among several must not depend on the order of the map. */
static const cJSON *find_in_any_case(const pt_import_policy *policy, const char *folder,
                                     const char *path) {
    char key[PATH_MAX];
    const cJSON *best = NULL, *file = NULL;
    if (!make_key(key, folder, path))
        return NULL;
    cJSON_ArrayForEach (file, policy->uploads) {
        if (strcasecmp(file->string, key) != 0)
            continue;
        if (strcmp(file->string, key) == 0)
            return file;
        best = !best || strcmp(file->string, best->string) < 0 ? file : best;
    }
    return best;
}

const cJSON *pt_uploaded_find_reference(const pt_import_policy *policy, const char *folder,
                                        const char *reference) {
    const cJSON *found = pt_uploaded_find(policy, folder, reference);
    for (const char *end = reference; end && !found; end = strpbrk(end, "/\\")) {
        end += strspn(end, "/\\");
        found = find_in_any_case(policy, folder, end);
    }
    return found;
}
