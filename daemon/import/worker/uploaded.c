/* Finds uploads by path, through an index that is built at the first look-up of an import. */
#include "daemon/import/worker/uploaded.h"

#include "base/path.h"
#include "base/spelling.h"
#include "daemon/import/worker/child_memory.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

static struct {
    pt_spellings spellings;
    pt_map numbers;  /* From a path to its place in `files`. */
    pt_buffer files; /* const cJSON * */
} known;

static void build_index(const cJSON *uploads) {
    pt_error err;
    const cJSON *file = NULL;
    cJSON_ArrayForEach (file, uploads) {
        uint32_t number = PT_ITEM_COUNT(known.files, const cJSON *);
        pt_buffer_append(&known.files, &file, sizeof(const cJSON *));
        pt_need_memory(!known.files.failed);
        pt_need_memory(pt_map_put(&known.numbers, file->string, number, &err));
        pt_need_memory(pt_spellings_add(&known.spellings, file->string, &err));
    }
}

/* Fails for a path that no upload can have: one that is too long, or leads above the tree. */
static bool make_key(char key[PATH_MAX], const char *folder, const char *path) {
    if (snprintf(key, PATH_MAX, "%s/%s", path[0] == '/' ? "" : folder, path) >= PATH_MAX)
        return false;
    return pt_path_tidy(key);
}

static const cJSON *find(const pt_asset_search *search, const char *folder, const char *path,
                         bool any_spelling) {
    char key[PATH_MAX];
    if (!make_key(key, folder, path))
        return NULL;
    if (!known.files.size && cJSON_IsObject(search->policy->uploads))
        build_index(search->policy->uploads);
    const char *name = key;
    if (any_spelling) {
        pt_dependency_log_upload(search->dependencies, PT_DEPENDS_ANY_SPELLING, key, "");
        pt_need_memory(pt_spellings_find(&known.spellings, key, &name, &(pt_error){0}));
    }
    uint32_t number = name ? pt_map_get(&known.numbers, name) : PT_MAP_MISSING;
    if (number == PT_MAP_MISSING) {
        pt_dependency_log_upload(search->dependencies, PT_DEPENDS_NO_UPLOAD, key, "");
        return NULL;
    }
    const cJSON *upload = PT_ITEMS(known.files, const cJSON *)[number];
    pt_dependency_log_upload(search->dependencies, PT_DEPENDS_UPLOAD, upload->string,
                             upload->valuestring);
    return upload;
}

const cJSON *pt_uploaded_find(const pt_asset_search *search, const char *folder, const char *path) {
    return find(search, folder, path, false);
}

const cJSON *pt_uploaded_find_respelled(const pt_asset_search *search, const char *folder,
                                        const char *path) {
    return find(search, folder, path, true);
}

void pt_uploaded_forget(void) {
    pt_spellings_free(&known.spellings);
    pt_map_free(&known.numbers);
    pt_buffer_free(&known.files);
    memset(&known, 0, sizeof known);
}
