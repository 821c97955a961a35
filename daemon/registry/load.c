#include "daemon/registry/load.h"

#include <stdlib.h>

struct pt_load {
    pt_task task;
    pt_disposal disposal;
    pt_registry *registry;
    pt_load_params params;   /* With its own path and patch, and references to the rest. */
    pt_import_policy policy; /* A copy, since a reload may change the registry's. */
    atomic_bool abandoned;
    bool building;
    bool brings_files; /* An edit with uploads of its own, which may replace files of its base. */
    pt_document *document; /* Until the scene takes it. */
    cJSON *warnings;
    pt_scene *made;
    pt_error error;
};

bool pt_check_no_warnings(const cJSON *warnings, pt_error *err) {
    if (!warnings || !warnings->child)
        return true;
    pt_buffer all = {0};
    for (const cJSON *warning = warnings->child; warning; warning = warning->next)
        pt_buffer_printf(&all, "%s%s", warning == warnings->child ? "" : "; ",
                         warning->valuestring);
    pt_error_set(err, PT_E_BAD_FILE, "strict: %s", pt_buffer_text(&all));
    pt_buffer_free(&all);
    return false;
}

static bool add_warnings(pt_load *load, const pt_warnings *warnings) {
    for (const char *text = NULL; (text = pt_warnings_next(warnings, text));)
        pt_json_push(load->warnings, cJSON_CreateString(text));
    return pt_json_check(load->warnings, &load->error) &&
           (!load->params.strict || pt_check_no_warnings(load->warnings, &load->error));
}

static void free_contents(pt_task *task) {
    pt_load *load = PT_OWNER(task, pt_load, task);
    pt_scene_destroy(load->made);
    pt_document_destroy(load->document);
    cJSON_Delete(load->warnings);
    cJSON_Delete(load->params.patch);
}

static void free_load(pt_task *task) {
    pt_load *load = PT_OWNER(task, pt_load, task);
    pt_scene_release_with(load->params.base, &load->disposal);
    pt_disposal_end(&load->registry->disposals, &load->disposal);
    free(load);
}

static bool list_uploads_used(const pt_scene *scene, pt_map *paths, pt_error *err) {
    const pt_model *file = NULL;
    for (uint32_t i = 0; (file = pt_document_file(scene->document, i)); i++)
        for (const cJSON *path = file->uploads_used->child; path; path = path->next)
            if (!pt_map_put(paths, path->valuestring, 0, err))
                return false;
    return true;
}

/* An edit that brings files lets go of the uploads that it stops using. Otherwise a simulation that
 * names each step's array anew would keep them all from eviction. */
static bool drop_replaced_uploads(pt_load *load, const pt_scene *scene) {
    pt_error *err = &load->error;
    pt_map before = {0}, now = {0}, kept = {0};
    bool done = list_uploads_used(load->params.base->scene, &before, err) &&
                list_uploads_used(scene, &now, err);
    const cJSON *upload = NULL;
    cJSON_ArrayForEach (upload, pt_upload_set_files(load->params.uploads))
        if (done && (pt_map_get(&before, upload->string) == PT_MAP_MISSING ||
                     pt_map_get(&now, upload->string) != PT_MAP_MISSING))
            done = pt_map_put(&kept, upload->string, 0, err);
    pt_upload_set *subset = done ? pt_upload_set_subset(load->params.uploads, &kept, err) : NULL;
    if (subset) {
        pt_upload_set_release(load->params.uploads);
        load->params.uploads = subset;
    }
    pt_map_free(&before);
    pt_map_free(&now);
    pt_map_free(&kept);
    return subset != NULL;
}

static void finish(pt_load *load, pt_shared_scene *scene) {
    const pt_load_params *params = &load->params;
    if (scene && !add_warnings(load, &scene->scene->warnings))
        scene = NULL;
    if (scene && load->brings_files && !params->is_temporary &&
        !drop_replaced_uploads(load, scene->scene))
        scene = NULL;
    if (scene && !load->abandoned && (load->building || !params->is_temporary))
        pt_scene_retain_uploads(scene, params->uploads);
    if (!load->abandoned)
        params->finished(params->context, params->base, scene, load->warnings, &load->error);
    pt_upload_set_release(params->uploads);
    pt_disposal_begin(&load->registry->disposals, &load->disposal, NULL);
    pt_workers_submit(load->registry->disposals.workers, &load->task, free_contents, free_load);
}

static void build(pt_task *task) {
    pt_load *load = PT_OWNER(task, pt_load, task);
    pt_scene_params params = {.cache = load->registry->cache,
                              .base = load->params.base ? load->params.base->scene : NULL,
                              .max_triangles = load->policy.max_triangles,
                              .cancelled = &load->abandoned};
    load->made = pt_scene_create(load->document, &params, &load->error);
    load->document = NULL;
    if (load->made)
        load->error.kind = PT_OK;
    else
        pt_blame_document(load->params.path, &load->error);
}

static void build_done(pt_task *task) {
    pt_load *load = PT_OWNER(task, pt_load, task);
    pt_shared_scene *shared = load->made ? pt_alloc(1, sizeof *shared, &load->error) : NULL;
    if (shared) {
        *shared = (pt_shared_scene){
            .scene = load->made, .refcount = 1, .disposals = &load->registry->disposals};
        load->made = NULL;
    }
    finish(load, shared);
    pt_scene_release(shared);
}

static pt_document *make_document(pt_load *load) {
    pt_import_policy policy = load->policy;
    policy.uploads = pt_upload_set_files(load->params.uploads);
    pt_document_params params = {.cache = load->registry->cache,
                                 .policy = &policy,
                                 .brings_uploads = load->brings_files,
                                 .cancelled = &load->abandoned};
    if (load->params.base)
        return pt_document_patch(&params, load->params.base->scene->document, load->params.patch,
                                 &load->error);
    return pt_document_load(&params, load->params.path, load->params.document, &load->error);
}

static void read_document(pt_task *task) {
    pt_load *load = PT_OWNER(task, pt_load, task);
    load->document = make_document(load);
    /* The cache gives way if the host is out of memory. A document in the request has been used up
     * by then, so its client must retry. */
    if (!load->document && load->error.kind == PT_E_OUT_OF_MEMORY &&
        pt_cache_clear(load->registry->cache) && !load->params.document)
        load->document = make_document(load);
    if (load->document)
        load->error.kind = PT_OK;
    load->warnings = cJSON_CreateArray();
}

static void document_read(pt_task *task) {
    pt_load *load = PT_OWNER(task, pt_load, task);
    bool good = load->document && !load->abandoned && add_warnings(load, &load->document->warnings);
    /* A request's own uploads need a scene of its own, where its variants can find them. */
    bool may_share = good && !(load->params.is_temporary && load->brings_files);
    pt_shared_scene *resident =
        may_share ? pt_registry_find_content(load->registry, load->document->hash) : NULL;
    load->building = good && !resident;
    if (load->building)
        pt_workers_submit(load->registry->load_pool, task, build, build_done);
    else
        finish(load, resident);
}

/* The load's own reference to the uploads of the base scene with the request's laid over them. */
static bool merge_uploads(const pt_load_params *params, pt_upload_set **merged, pt_error *err) {
    pt_upload_set *under = params->base ? params->base->uploads : NULL;
    if (under && params->uploads) {
        *merged = pt_upload_set_merge(under, params->uploads, err);
        return *merged != NULL;
    }
    *merged = pt_upload_set_retain(under ? under : params->uploads);
    return true;
}

pt_load *pt_load_start(pt_registry *registry, const pt_load_params *params, pt_error *err) {
    size_t path_size = params->path ? strlen(params->path) + 1 : 0;
    pt_load *load = pt_alloc(1, sizeof *load + path_size, err);
    cJSON *patch = params->base && !params->patch ? cJSON_CreateObject() : params->patch;
    pt_upload_set *uploads = NULL;
    if (!load || (params->base && !patch && !pt_no_room_for_document(err)) ||
        !merge_uploads(params, &uploads, err)) {
        cJSON_Delete(params->document);
        cJSON_Delete(patch);
        free(load);
        return NULL;
    }
    *load = (pt_load){.registry = registry, .params = *params, .policy = registry->limits->import};
    pt_cache_set_budget(registry->cache, registry->limits->cache_bytes);
    load->params.patch = patch;
    load->params.uploads = uploads;
    load->brings_files = params->base && cJSON_GetArraySize(pt_upload_set_files(params->uploads));
    if (params->base)
        pt_scene_retain(params->base);
    if (params->path)
        load->params.path = memcpy(load + 1, params->path, path_size);
    pt_workers_submit(registry->load_pool, &load->task, read_document, document_read);
    return load;
}

cJSON *pt_load_take_patch(pt_load *load) {
    cJSON *patch = load->params.patch;
    load->params.patch = NULL;
    return patch;
}

const char *pt_load_stage(const pt_load *load) {
    return load->building ? "building" : "reading";
}

void pt_load_abandon(pt_load *load) {
    load->abandoned = true;
}
