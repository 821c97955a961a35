/* Finds uploads by path, through an index that is built at the first look-up of an import. */
#include "daemon/import/worker/uploaded.h"

#include "base/path.h"
#include "daemon/import/spelling.h"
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

bool pt_uploaded_key(const char *folder, const char *path, char key[PATH_MAX]) {
    return snprintf(key, PATH_MAX, "%s/%s", folder, path) < PATH_MAX && pt_path_tidy(key);
}

static const cJSON *look_up(const cJSON *uploads, const char *key, bool any_spelling) {
    if (!known.files.size && cJSON_IsObject(uploads))
        build_index(uploads);
    const char *name = key;
    if (any_spelling)
        pt_need_memory(pt_spellings_find(&known.spellings, key, &name, &(pt_error){0}));
    uint32_t number = name ? pt_map_get(&known.numbers, name) : PT_MAP_MISSING;
    return number == PT_MAP_MISSING ? NULL : PT_ITEMS(known.files, const cJSON *)[number];
}

static const cJSON *find_traced(const pt_asset_search *search, const char *folder, const char *path,
                                bool any_spelling) {
    pt_upload_trace *trace = search->trace;
    char key[PATH_MAX];
    if (!pt_uploaded_key(path[0] == '/' ? trace->top : folder, path, key))
        key[0] = '\0';
    pt_buffer_append(&trace->tried, key, strlen(key) + 1);
    trace->found = look_up(search->policy->uploads, key, any_spelling);
    trace->found_by_absolute_path = path[0] == '/';
    trace->climb = pt_path_climb(path);
    return trace->found;
}

static const cJSON *find(const pt_asset_search *search, const char *folder, const char *path,
                         bool any_spelling) {
    if (search->trace)
        return find_traced(search, folder, path, any_spelling);
    char key[PATH_MAX];
    if (!pt_uploaded_key(path[0] == '/' ? "" : folder, path, key))
        return NULL;
    if (any_spelling)
        pt_dependency_log_upload(search->dependencies, PT_DEPENDS_ANY_SPELLING, key, "");
    const cJSON *upload = look_up(search->policy->uploads, key, any_spelling);
    if (upload)
        pt_dependency_log_upload(search->dependencies, PT_DEPENDS_UPLOAD, upload->string,
                                 upload->valuestring);
    else
        pt_dependency_log_upload(search->dependencies, PT_DEPENDS_NO_UPLOAD, key, "");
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
