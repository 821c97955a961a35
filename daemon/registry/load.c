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
    /* A load that is staged first builds its scene as it was read: the trial. The final scene is an
     * edit of that, or is the trial itself if staging changes nothing. */
    pt_scene *trial;
    pt_warnings notes; /* What staging did unasked. */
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

static bool list_warnings(pt_load *load, const pt_warnings *warnings) {
    for (const char *text = NULL; (text = pt_warnings_next(warnings, text));)
        pt_json_push(load->warnings, cJSON_CreateString(text));
    return pt_json_check(load->warnings, &load->error);
}

static bool add_warnings(pt_load *load, const pt_warnings *warnings) {
    return list_warnings(load, warnings) &&
           (!load->params.strict || pt_check_no_warnings(load->warnings, &load->error));
}

static void free_contents(pt_task *task) {
    pt_load *load = PT_OWNER(task, pt_load, task);
    pt_scene_destroy(load->made);
    pt_document_destroy(load->document);
    pt_scene_destroy(load->trial);
    pt_buffer_free(&load->notes.texts);
    cJSON_Delete(load->warnings);
    cJSON_Delete(load->params.environment);
    cJSON_Delete(load->params.patch);
}

static void free_load(pt_task *task) {
    pt_load *load = PT_OWNER(task, pt_load, task);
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
    /* Notes do not fail `strict`: nothing of the file is lost, and strict loads of such files have
     * always passed. */
    if (scene && !list_warnings(load, &load->notes))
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
    /* At once, so that the client's next request finds the base's uploads free to evict. */
    pt_scene_release_with(params->base, &load->disposal);
    pt_workers_submit(load->registry->disposals.workers, &load->task, free_contents, free_load);
}

/* Takes the load's document. */
static pt_scene *create_scene(pt_load *load) {
    pt_scene_params params = {.cache = load->registry->cache,
                              .base = load->params.base ? load->params.base->scene : load->trial,
                              .is_temporary = load->params.is_temporary,
                              .max_triangles = load->policy.max_triangles,
                              .cancelled = &load->abandoned};
    pt_scene *scene = pt_scene_create(load->document, &params, &load->error);
    load->document = NULL;
    if (scene)
        load->error.kind = PT_OK;
    else
        pt_blame_document(load->params.path, &load->error);
    return scene;
}

static void build(pt_task *task) {
    pt_load *load = PT_OWNER(task, pt_load, task);
    load->made = create_scene(load);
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

/* The document that the load asks for; or if `staging` is a patch, the trial's with that patch. */
static pt_document *make_document(pt_load *load, const cJSON *staging) {
    pt_import_policy policy = load->policy;
    policy.uploads = pt_upload_set_files(load->params.uploads);
    pt_document_params params = {.cache = load->registry->cache,
                                 .policy = &policy,
                                 .brings_uploads = load->brings_files,
                                 .is_checkpoint = load->params.is_checkpoint,
                                 .leaves_unlit = load->params.studio || load->params.environment,
                                 .cancelled = &load->abandoned};
    if (staging)
        return pt_document_patch(&params, load->trial->document, staging, &load->error);
    if (load->params.base)
        return pt_document_patch(&params, load->params.base->scene->document, load->params.patch,
                                 &load->error);
    return pt_document_load(&params, load->params.path, load->params.document, &load->error);
}

static void read_document(pt_task *task) {
    pt_load *load = PT_OWNER(task, pt_load, task);
    load->document = make_document(load, NULL);
    /* The cache gives way if the host is out of memory. A document in the request has been used up
     * by then, so its client must retry. */
    if (!load->document && load->error.kind == PT_E_OUT_OF_MEMORY &&
        pt_cache_clear(load->registry->cache) && !load->params.document)
        load->document = make_document(load, NULL);
    if (load->document)
        load->error.kind = PT_OK;
    load->warnings = cJSON_CreateArray();
}

static pt_staging_params staging_params(const pt_load *load) {
    return (pt_staging_params){.is_model = pt_is_model_path(load->params.path),
                               .studio = load->params.studio,
                               .environment = load->params.environment};
}

/* Leaves the load with a new document; or with the trial as its scene; or with an error. */
static void stage(pt_task *task) {
    pt_load *load = PT_OWNER(task, pt_load, task);
    pt_staging_params params = staging_params(load);
    load->trial = create_scene(load);
    cJSON *patch = load->trial && !load->abandoned
                       ? pt_staging_patch(&params, load->trial, &load->notes, &load->error)
                       : NULL;
    if (patch && patch->child) {
        load->document = make_document(load, patch);
    } else if (patch) {
        load->made = load->trial;
        load->trial = NULL;
    }
    cJSON_Delete(patch);
}

/* Adds the warnings of the staged document that the trial's document did not have. */
static bool add_new_warnings(pt_load *load) {
    pt_map known = {0};
    pt_warnings fresh = {0};
    bool done = true;
    for (const cJSON *old = load->warnings->child; done && old; old = old->next)
        done = pt_map_put(&known, old->valuestring, 0, &load->error);
    for (const char *text = NULL; (text = pt_warnings_next(&load->document->warnings, text));)
        if (pt_map_get(&known, text) == PT_MAP_MISSING)
            pt_warn(&fresh, "%s", text);
    done = done && pt_buffer_check(&fresh.texts, &load->error) && add_warnings(load, &fresh);
    pt_buffer_free(&fresh.texts);
    pt_map_free(&known);
    return done;
}

static void staged(pt_task *task) {
    pt_load *load = PT_OWNER(task, pt_load, task);
    bool good = !load->abandoned && (load->made || (load->document && add_new_warnings(load)));
    pt_shared_scene *resident =
        good ? pt_registry_find_content(load->registry,
                                        load->made ? load->made->hash : load->document->hash)
             : NULL;
    if (good)
        load->error.kind = PT_OK;
    if (!good || resident)
        finish(load, resident);
    else if (load->made)
        build_done(task);
    else
        pt_workers_submit(load->registry->load_pool, task, build, build_done);
}

static void document_read(pt_task *task) {
    pt_load *load = PT_OWNER(task, pt_load, task);
    bool good = load->document && !load->abandoned && add_warnings(load, &load->document->warnings);
    pt_staging_params staging = staging_params(load);
    if (good && pt_staging_applies(&staging, load->document->graph)) {
        load->building = true;
        pt_workers_submit(load->registry->load_pool, task, stage, staged);
        return;
    }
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
        cJSON_Delete(params->environment);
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
