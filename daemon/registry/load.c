#include "daemon/registry/load.h"

#include "daemon/scene/edit.h"

#include <stdlib.h>

struct pt_load {
    pt_task task;
    pt_disposal disposal;
    pt_registry *registry;
    pt_load_params order;    /* With its own path and patch, and holds on the rest. */
    pt_import_policy policy; /* A copy, since a reload may change the studio's. */
    atomic_bool abandoned;
    bool building;
    bool brings_files; /* An edit with uploads of its own, which may replace files of its base. */
    pt_source source;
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

static bool check_warnings(pt_load *load, const cJSON *warnings) {
    return pt_json_check(warnings, &load->error) &&
           (!load->order.strict || pt_check_no_warnings(warnings, &load->error));
}

static void free_source(pt_task *task) {
    pt_load *load = PT_OWNER(task, pt_load, task);
    pt_scene_destroy(load->made);
    pt_source_free(&load->source);
    cJSON_Delete(load->warnings);
    cJSON_Delete((cJSON *)load->order.patch);
}

static void free_load(pt_task *task) {
    pt_load *load = PT_OWNER(task, pt_load, task);
    pt_scene_release_with(load->order.base, &load->disposal);
    pt_disposal_end(&load->registry->disposals, &load->disposal);
    free(load);
}

static void finish(pt_load *load, pt_shared_scene *scene) {
    if (scene && !check_warnings(load, scene->scene->warnings))
        scene = NULL;
    const cJSON *warning = NULL;
    cJSON_ArrayForEach (warning, (scene ? scene->scene->warnings : NULL))
        pt_add_warning(load->warnings, "%s", warning->valuestring);
    if (scene && !pt_json_check(load->warnings, &load->error))
        scene = NULL;
    if (scene && !load->abandoned && (load->building || !load->order.is_temporary))
        pt_scene_keep_uploads(scene, load->order.uploads);
    if (!load->abandoned)
        load->order.finished(load->order.context, load->order.base, scene, load->warnings,
                             &load->error);
    pt_upload_set_release(load->order.uploads);
    pt_disposal_begin(&load->registry->disposals, &load->disposal, NULL);
    pt_workers_submit(load->registry->disposals.workers, &load->task, free_source, free_load);
}

static void build(pt_task *task) {
    pt_load *load = PT_OWNER(task, pt_load, task);
    pt_registry *registry = load->registry;
    load->made = pt_scene_create(&load->source, &registry->depot, load->policy.max_triangles,
                                 &load->abandoned, &load->error);
    if (!load->made)
        pt_blame_document(load->order.path, &load->error);
}

static void build_done(pt_task *task) {
    pt_load *load = PT_OWNER(task, pt_load, task);
    pt_shared_scene *shared = load->made ? pt_alloc(1, sizeof *shared, &load->error) : NULL,
                    *base = load->order.base;
    if (shared) {
        *shared = (pt_shared_scene){
            .scene = load->made,
            .root = load->made->borrows ? pt_scene_retain(base->root ? base->root : base) : NULL,
            .refcount = 1,
            .disposals = &load->registry->disposals};
        load->made = NULL;
    }
    finish(load, shared);
    pt_scene_release(shared);
}

static void read_source(pt_task *task) {
    pt_load *load = PT_OWNER(task, pt_load, task);
    const pt_scene *base = load->order.base ? load->order.base->scene : NULL;
    const pt_source *previous = base && !load->brings_files ? &base->source : NULL;
    if (previous && (load->made = pt_scene_with_moves(base, load->order.patch, &load->abandoned))) {
        load->warnings = cJSON_Duplicate(base->source.warnings, true);
        return;
    }
    pt_import_policy policy = load->policy;
    policy.uploads = pt_upload_set_files(load->order.uploads);
    pt_source_order order = {&policy, load->order.path,
                             base ? pt_patched_document(base, load->order.patch, &load->error)
                                  : load->order.document,
                             previous, &load->abandoned};
    if (pt_source_load(&load->source, &order, &load->error))
        load->error.kind = PT_OK;
    load->warnings = cJSON_Duplicate(load->source.warnings, true);
}

static void source_done(pt_task *task) {
    pt_load *load = PT_OWNER(task, pt_load, task);
    bool good = !load->error.kind && !load->abandoned && check_warnings(load, load->warnings);
    pt_shared_scene *resident =
        good ? pt_registry_find_content(load->registry,
                                        load->made ? load->made->source.hash : load->source.hash)
             : NULL;
    load->building = good && !resident;
    if (!load->building)
        finish(load, resident);
    else if (load->made)
        build_done(task);
    else
        pt_workers_submit(load->registry->loaders, task, build, build_done);
}

/* The load's own reference to the uploads of the base scene with the request's laid over them. */
static bool merge_uploads(const pt_load_params *order, pt_upload_set **merged, pt_error *err) {
    pt_upload_set *under = order->base ? order->base->uploads : NULL;
    if (under && order->uploads) {
        *merged = pt_upload_set_merge(under, order->uploads, err);
        return *merged != NULL;
    }
    *merged = pt_upload_set_retain(under ? under : order->uploads);
    return true;
}

pt_load *pt_load_start(pt_registry *registry, const pt_load_params *order, pt_error *err) {
    size_t path_size = order->path ? strlen(order->path) + 1 : 0;
    pt_load *load = pt_alloc(1, sizeof *load + path_size, err);
    cJSON *patch =
        order->base && !order->patch ? cJSON_CreateObject() : cJSON_Duplicate(order->patch, true);
    pt_upload_set *uploads = NULL;
    if (!load || (order->base && !patch && !pt_no_room_for_document(err)) ||
        !merge_uploads(order, &uploads, err)) {
        cJSON_Delete(order->document);
        cJSON_Delete(patch);
        free(load);
        return NULL;
    }
    *load = (pt_load){.registry = registry, .order = *order, .policy = registry->limits->import};
    load->order.patch = patch;
    load->order.uploads = uploads;
    load->brings_files = order->base && cJSON_GetArraySize(pt_upload_set_files(order->uploads));
    if (order->base)
        pt_scene_retain(order->base);
    if (order->path)
        load->order.path = memcpy(load + 1, order->path, path_size);
    pt_workers_submit(registry->loaders, &load->task, read_source, source_done);
    return load;
}

const char *pt_load_stage(const pt_load *load) {
    return load->building ? "building" : "reading";
}

void pt_load_abandon(pt_load *load) {
    load->abandoned = true;
}
