#include "daemon/import/worker/uploaded.h"

#include "base/path.h"
#include "base/spelling.h"
#include "daemon/import/worker/child_memory.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

static bool make_key(char key[PATH_MAX], const char *folder, const char *path) {
    return snprintf(key, PATH_MAX, "%s/%s", path[0] == '/' ? "" : folder, path) < PATH_MAX &&
           pt_path_tidy(key);
}

/* Made at the first search of an import. */
static struct {
    pt_spellings spellings;
    pt_map numbers;
    pt_buffer files; /* const cJSON * */
} known;

static const cJSON *find(const pt_import_policy *policy, const char *folder, const char *path,
                         bool loosely) {
    char key[PATH_MAX];
    pt_error err;
    if (!cJSON_IsObject(policy->uploads) || !make_key(key, folder, path))
        return NULL;
    for (const cJSON *file = known.files.size ? NULL : policy->uploads->child; file;
         file = file->next) {
        uint32_t number = PT_ITEM_COUNT(known.files, const cJSON *);
        pt_buffer_append(&known.files, &file, sizeof(const cJSON *));
        pt_need_memory(!known.files.failed &&
                       pt_map_put(&known.numbers, file->string, number, &err) &&
                       pt_spellings_add(&known.spellings, file->string, &err));
    }
    const char *name = key;
    if (loosely)
        pt_need_memory(pt_spellings_find(&known.spellings, key, &name, &err));
    uint32_t number = name ? pt_map_get(&known.numbers, name) : PT_MAP_MISSING;
    return number == PT_MAP_MISSING ? NULL : PT_ITEMS(known.files, const cJSON *)[number];
}

const cJSON *pt_uploaded_find(const pt_import_policy *policy, const char *folder,
                              const char *path) {
    return find(policy, folder, path, false);
}

const cJSON *pt_uploaded_find_respelled(const pt_import_policy *policy, const char *folder,
                                        const char *path) {
    return find(policy, folder, path, true);
}

void pt_uploaded_forget(void) {
    pt_spellings_free(&known.spellings);
    pt_map_free(&known.numbers);
    pt_buffer_free(&known.files);
    memset(&known, 0, sizeof known);
}
