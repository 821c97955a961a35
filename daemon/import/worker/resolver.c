/* Mounts a client's files as uploads, traces each search, and chooses the keys for the load. */
#include "daemon/import/worker/resolver.h"

#include "base/path.h"
#include "daemon/import/spelling.h"
#include "daemon/import/worker/child_memory.h"
#include "daemon/import/worker/uploaded.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Mount N is the folder "<N>". Mount 0 is the whole tree, and the client's roots follow. */
enum { WHOLE_TREE = 0, MAX_ROOTS = 1000 };

struct pt_resolver {
    pt_import_policy policy; /* Its uploads are `mounted`. */
    cJSON *mounted;         /* From a path in a mount to the stored file, or "" if there is none. */
    pt_map client_numbers;  /* From the same path to its place in `client_paths`. */
    pt_buffer client_paths; /* const char *: the keys of the request's `files` */
    const char **mount_names, **mount_folders;
    size_t mount_count;
    const char *start_folder;
    const char *model_path; /* The request's `path`, tidied; or NULL. */
    char top[PATH_MAX];     /* The client's folder at which the keys of the whole tree start. */
    cJSON *found;           /* Paths in mounts. */
    cJSON *wanted, *unresolved;
    pt_map found_seen, wanted_seen, unresolved_seen;
    pt_arena arena;
};

/* Adds a text to a set, and says whether it was new. */
static bool is_new(pt_map *seen, const char *text) {
    if (pt_map_get(seen, text) != PT_MAP_MISSING)
        return false;
    pt_need_memory(pt_map_put(seen, text, 0, &(pt_error){0}));
    return true;
}

static const char *join(pt_arena *arena, const char *folder, const char *path) {
    const char *joined = pt_arena_printf(arena, &(pt_error){0}, "%s%s%s", folder,
                                         folder[0] && path[0] ? "/" : "", path);
    pt_need_memory(joined != NULL);
    return joined;
}

/* The rest of a tidy path below a tidy folder, which may be "", or NULL if it is elsewhere. */
static const char *below(const char *folder, const char *path) {
    size_t length = strlen(folder);
    if (strncmp(path, folder, length) != 0 || (length && path[length] && path[length] != '/'))
        return NULL;
    return path + length + (path[length] == '/');
}

/* Gives the mount that a path among the uploads is in, and the rest of the path; or else NULL. */
static const char *split_mount(const pt_resolver *r, const char *mounted, size_t *mount) {
    *mount = mounted[0] == '<' ? strtoul(mounted + 1, NULL, 10) : SIZE_MAX;
    return *mount < r->mount_count ? below(r->mount_names[*mount], mounted) : NULL;
}

static const char *client_path_of(const pt_resolver *r, const char *mounted, pt_arena *arena) {
    size_t mount = 0;
    const char *rest = split_mount(r, mounted, &mount);
    return rest && rest[0] ? join(arena, r->mount_folders[mount], rest) : NULL;
}

/* A file's path as the client spelled it, which need not be tidy. */
static const char *offered_path_of(const pt_resolver *r, const char *mounted) {
    return PT_ITEMS(r->client_paths, const char *)[pt_map_get(&r->client_numbers, mounted)];
}

static char *tidy_copy(pt_resolver *r, const char *path, const char *parameter, pt_error *err) {
    char *copy = pt_arena_printf(&r->arena, err, "%s", path);
    pt_need_memory(copy != NULL);
    if (path[0] != '/' && strlen(path) < PATH_MAX && pt_path_tidy(copy))
        return copy;
    pt_error_set(err, PT_E_INVALID_PARAMS,
                 "%s: \"%.300s\" must be a relative path that does not lead above its start",
                 parameter, path);
    return NULL;
}

static bool make_mounts(pt_resolver *r, const cJSON *roots, pt_error *err) {
    size_t count = 1 + (size_t)cJSON_GetArraySize(roots);
    if (count > 1 + MAX_ROOTS)
        return pt_fail(err, PT_E_INVALID_PARAMS, "roots: there may be at most %d", MAX_ROOTS);
    r->mount_names = pt_arena_alloc(&r->arena, count, sizeof(char *), err);
    r->mount_folders = pt_arena_alloc(&r->arena, count, sizeof(char *), err);
    pt_need_memory(r->mount_names && r->mount_folders);
    const cJSON *root = NULL;
    r->mount_folders[r->mount_count++] = "";
    cJSON_ArrayForEach (root, roots) {
        r->mount_folders[r->mount_count] = tidy_copy(r, root->valuestring, "roots", err);
        if (!r->mount_folders[r->mount_count++])
            return false;
    }
    for (size_t i = 0; i < count; i++) {
        r->mount_names[i] = pt_arena_printf(&r->arena, err, "<%zu>", i);
        pt_need_memory(r->mount_names[i] != NULL);
    }
    return true;
}

static void mount_file(pt_resolver *r, const char *offered, const char *tidy, const char *stored) {
    uint32_t number = PT_ITEM_COUNT(r->client_paths, const char *);
    pt_buffer_append(&r->client_paths, &offered, sizeof offered);
    pt_need_memory(!r->client_paths.failed);
    for (size_t i = 0; i < r->mount_count; i++) {
        const char *rest = below(r->mount_folders[i], tidy);
        const char *mounted = rest && rest[0] ? join(&r->arena, r->mount_names[i], rest) : NULL;
        if (!mounted || pt_map_get(&r->client_numbers, mounted) != PT_MAP_MISSING)
            continue;
        pt_need_memory(pt_map_put(&r->client_numbers, mounted, number, &(pt_error){0}));
        cJSON_AddStringToObject(r->mounted, mounted, stored);
    }
}

/* `uploads` has the files that have a hash, in the order of `files`. */
static bool mount_files(pt_resolver *r, const cJSON *files, const cJSON *uploads, pt_error *err) {
    const cJSON *upload = uploads ? uploads->child : NULL, *file = NULL;
    cJSON_ArrayForEach (file, files) {
        const char *tidy = tidy_copy(r, file->string, "files", err), *stored = "";
        if (!tidy)
            return false;
        if (cJSON_IsString(file) && upload) {
            stored = upload->valuestring;
            upload = upload->next;
        }
        mount_file(r, file->string, tidy, stored);
    }
    return true;
}

static void drop_last_name(char *path) {
    char *slash = strrchr(path, '/');
    *(slash ? slash : path) = '\0';
}

static bool choose_start(pt_resolver *r, const char *path, pt_error *err) {
    const char *folder = path || r->mount_count == 1 ? "" : r->mount_folders[1];
    r->start_folder = join(&r->arena, join(&r->arena, PT_UPLOADED, r->mount_names[0]), folder);
    /* The keys of `documents` keep the whole path, so that they hide no upload of the scene. */
    if (!path)
        return true;
    r->model_path = tidy_copy(r, path, "path", err);
    if (!r->model_path)
        return false;
    snprintf(r->top, sizeof r->top, "%s", r->model_path);
    drop_last_name(r->top);
    return true;
}

pt_resolver *pt_resolver_create(const pt_import_policy *policy, pt_error *err) {
    const cJSON *request = policy->resolve_request;
    pt_resolver *r = pt_alloc(1, sizeof *r, err);
    pt_need_memory(r != NULL);
    *r = (pt_resolver){.policy = *policy,
                       .mounted = cJSON_CreateObject(),
                       .found = cJSON_CreateArray(),
                       .wanted = cJSON_CreateArray(),
                       .unresolved = cJSON_CreateArray()};
    r->policy.root_count = 0;
    r->policy.uploads = r->mounted;
    bool done = make_mounts(r, pt_json_get(request, "roots"), err);
    if (done)
        done = mount_files(r, pt_json_get(request, "files"), policy->uploads, err);
    if (done)
        done = choose_start(r, pt_json_string(request, "path", NULL), err);
    if (done)
        return r;
    pt_resolver_destroy(r);
    return NULL;
}

void pt_resolver_destroy(pt_resolver *r) {
    pt_uploaded_forget();
    cJSON_Delete(r->mounted);
    cJSON_Delete(r->found);
    cJSON_Delete(r->wanted);
    cJSON_Delete(r->unresolved);
    pt_map_free(&r->client_numbers);
    pt_map_free(&r->found_seen);
    pt_map_free(&r->wanted_seen);
    pt_map_free(&r->unresolved_seen);
    pt_buffer_free(&r->client_paths);
    pt_arena_free(&r->arena);
    free(r);
}

const char *pt_resolver_start_folder(const pt_resolver *r) {
    return r->start_folder;
}

/* Raises the top until it holds this path. */
static void include_in_top(pt_resolver *r, const char *path) {
    while (!below(r->top, path))
        drop_last_name(r->top);
}

static const char *without_prefix(const char *asset_path) {
    return asset_path + strlen(PT_UPLOADED "/");
}

static void climb(const char *folder, size_t count, char reached[PATH_MAX]) {
    snprintf(reached, PATH_MAX, "%s", folder);
    for (size_t i = 0; i < count; i++)
        drop_last_name(reached);
}

/* The load repeats this search among the keys of `files`, so those keys have to start at a folder
 * that holds the whole way from the referring file to the one that was found. */
static void raise_top(pt_resolver *r, const pt_resolver_query *query,
                      const pt_upload_trace *trace) {
    size_t mount = 0, query_mount = 0;
    const char *path = split_mount(r, trace->found->string, &mount);
    const char *folder = split_mount(r, without_prefix(query->folder), &query_mount);
    if (!r->model_path || folder == NULL || query->folder == r->start_folder)
        return;
    if (mount != WHOLE_TREE) {
        /* The keys are then the same as the paths from that root. */
        if (below(r->mount_folders[mount], r->model_path))
            include_in_top(r, r->mount_folders[mount]);
        return;
    }
    include_in_top(r, path);
    if (trace->found_by_absolute_path) {
        /* An absolute path starts at the top, unless the load can guess it from the folder. */
        if (!query->is_reference || query_mount != WHOLE_TREE || !below(folder, path))
            r->top[0] = '\0';
        return;
    }
    char highest[PATH_MAX];
    climb(folder, trace->climb, highest);
    include_in_top(r, highest);
}

/* A document's missing texture is a warning inside the asset roots, and an error outside them. So
 * the top takes in a missing file's folder, if one of the client's roots does. */
static void raise_top_for_missing(pt_resolver *r, const pt_resolver_query *query) {
    size_t mount = 0;
    const char *folder = split_mount(r, without_prefix(query->folder), &mount);
    if (query->is_reference || !folder || mount != WHOLE_TREE || query->path[0] == '/')
        return;
    char highest[PATH_MAX];
    climb(folder, pt_path_climb(query->path), highest);
    for (size_t i = WHOLE_TREE + 1; i < r->mount_count; i++)
        if (below(r->mount_folders[i], highest))
            include_in_top(r, highest);
}

static void want(pt_resolver *r, const char *client_path) {
    if (client_path && is_new(&r->wanted_seen, client_path))
        pt_json_push(r->wanted, cJSON_CreateString(client_path));
}

static cJSON *string_or_null(const char *text) {
    return text ? cJSON_CreateString(text) : cJSON_CreateNull();
}

/* A pattern for each path that was tried: any file that fits one may be a better match. */
static cJSON *describe_patterns(const pt_resolver *r, const pt_buffer *tried, pt_arena *arena) {
    cJSON *patterns = cJSON_CreateArray();
    pt_map seen = {0};
    pt_buffer pattern = {0};
    for (size_t at = 0; at < tried->size; at += strlen(tried->data + at) + 1) {
        const char *path = client_path_of(r, tried->data + at, arena);
        if (!path)
            continue;
        char *mark = (char *)pt_udim_in(path);
        if (mark) /* A run of these becomes one wildcard. */
            memset(mark, '*', strlen(PT_UDIM));
        pt_spelling_pattern(path, &pattern);
        pt_need_memory(!pattern.failed);
        if (is_new(&seen, pattern.data))
            pt_json_push(patterns, cJSON_CreateString(pattern.data));
    }
    pt_buffer_free(&pattern);
    pt_map_free(&seen);
    return patterns;
}

static void note_unresolved(pt_resolver *r, const pt_resolver_query *query,
                            const pt_upload_trace *trace) {
    pt_arena scratch = {0};
    const char *path = client_path_of(r, pt_buffer_text(&trace->tried), &scratch);
    /* Asking for it at once saves a round if the client has the file under this very name. */
    if (!query->is_leaf)
        want(r, path);
    const char *identity = pt_arena_printf(&scratch, &(pt_error){0}, "%d%s//%s",
                                           query->is_reference, query->folder, query->path);
    pt_need_memory(identity != NULL);
    if (is_new(&r->unresolved_seen, identity)) {
        cJSON *entry = cJSON_CreateObject();
        cJSON_AddStringToObject(entry, "reference", query->path);
        pt_json_add(entry, "path", string_or_null(path));
        pt_json_add(entry, "patterns", describe_patterns(r, &trace->tried, &scratch));
        pt_json_add(entry, "fallback",
                    string_or_null(trace->found ? offered_path_of(r, trace->found->string) : NULL));
        pt_json_push(r->unresolved, entry);
    }
    pt_arena_free(&scratch);
}

static void note_found(pt_resolver *r, const pt_resolver_query *query,
                       const pt_upload_trace *trace) {
    const cJSON *file = trace->found;
    raise_top(r, query, trace);
    if (is_new(&r->found_seen, file->string))
        pt_json_push(r->found, cJSON_CreateString(file->string));
    if (!query->is_leaf && !file->valuestring[0])
        want(r, offered_path_of(r, file->string));
}

/* Moves a file that was found through a root to the whole tree, where its key is its whole path. */
static bool reopen_in_whole_tree(const pt_resolver *r, pt_asset_search search, pt_asset *asset,
                                 pt_error *err) {
    pt_upload_trace *trace = search.trace;
    size_t mount = 0;
    split_mount(r, trace->found->string, &mount);
    if (mount == WHOLE_TREE)
        return true;
    const char *path = client_path_of(r, trace->found->string, search.arena);
    return pt_asset_read(&search, join(search.arena, PT_UPLOADED, r->mount_names[WHOLE_TREE]), path,
                         asset, err);
}

static pt_upload_trace start_trace(const pt_resolver *r, const pt_resolver_query *query) {
    return (pt_upload_trace){.top = r->mount_names[WHOLE_TREE],
                             .roots = r->mount_names + 1,
                             .root_count = r->mount_count - 1,
                             .skips_content = query->is_leaf};
}

bool pt_resolver_open(pt_resolver *r, const pt_resolver_query *query, pt_arena *arena,
                      pt_asset *asset, pt_error *err) {
    pt_upload_trace trace = start_trace(r, query);
    pt_asset_search search = {.policy = &r->policy, .arena = arena, .trace = &trace};
    bool opened = query->is_reference
                      ? pt_asset_read_reference(&search, query->folder, query->path, asset, err)
                      : pt_asset_read(&search, query->folder, query->path, asset, err);
    if (opened && !r->model_path && query->folder == r->start_folder)
        opened = reopen_in_whole_tree(r, search, asset, err);
    pt_need_memory(!trace.tried.failed);
    if (trace.found)
        note_found(r, query, &trace);
    else if (query->folder != r->start_folder)
        raise_top_for_missing(r, query);
    if (!trace.found || strcmp(trace.found->string, trace.tried.data) != 0)
        note_unresolved(r, query, &trace);
    pt_buffer_free(&trace.tried);
    return opened;
}

void pt_resolver_find_tiles(pt_resolver *r, const pt_resolver_query *query, pt_arena *arena,
                            pt_tiles *tiles) {
    pt_upload_trace trace = start_trace(r, query);
    pt_asset_search search = {.policy = &r->policy, .arena = arena, .trace = &trace};
    pt_tiles_find(&search, query->folder, query->path, query->is_reference, tiles);
    /* No file has <UDIM> in its name, so this search ends by giving the client its patterns. */
    int before = cJSON_GetArraySize(r->unresolved);
    pt_resolver_open(r, query, arena, &(pt_asset){0}, &(pt_error){0});
    cJSON *entry = cJSON_GetArrayItem(r->unresolved, before);
    if (entry && tiles->first)
        pt_json_set(entry, "fallback",
                    cJSON_CreateString(offered_path_of(r, without_prefix(tiles->first))));
}

static const char *key_of(const pt_resolver *r, const char *mounted) {
    size_t mount = 0;
    const char *rest = split_mount(r, mounted, &mount);
    return mount == WHOLE_TREE ? below(r->top, rest) : rest;
}

const char *pt_resolver_key(const pt_resolver *r, const char *asset_path) {
    return key_of(r, without_prefix(asset_path));
}

bool pt_resolver_report(pt_resolver *r, cJSON *result, pt_error *err) {
    cJSON *files = cJSON_AddObjectToObject(result, "files");
    pt_map owners = {0}; /* From a key to its file's place in `client_paths`. */
    bool done = true;
    for (const cJSON *file = r->found->child; done && file; file = file->next) {
        const char *key = key_of(r, file->valuestring);
        uint32_t number = pt_map_get(&r->client_numbers, file->valuestring);
        uint32_t owner = pt_map_get(&owners, key);
        const char *const *paths = PT_ITEMS(r->client_paths, const char *);
        if (owner == PT_MAP_MISSING) {
            cJSON_AddStringToObject(files, key, paths[number]);
            done = pt_map_put(&owners, key, number, err);
        } else if (owner != number) {
            done = pt_fail(err, PT_E_CONFLICT,
                           "%.200s and %.200s would both be uploaded as %.200s; rename one",
                           paths[owner], paths[number], key);
        }
    }
    pt_map_free(&owners);
    pt_json_add(result, "wanted", r->wanted);
    pt_json_add(result, "unresolved", r->unresolved);
    r->wanted = r->unresolved = NULL;
    return done;
}
