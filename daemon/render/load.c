#include "daemon/render/load.h"

#include <stdlib.h>

struct pt_load {
    pt_task task;
    pt_studio *studio;
    pt_load_finished finished;
    void *context;
    atomic_bool abandoned;
    bool strict, building;
    cJSON *document;
    pt_upload_set *uploads;
    pt_source source;
    cJSON *warnings;
    pt_shared_scene *built;
    pt_error error;
    const char *path;
};

static bool check_warnings(pt_load *load, const cJSON *warnings) {
    int count = cJSON_GetArraySize(warnings);
    if (!load->strict || !count)
        return true;
    pt_buffer all = {0};
    for (const cJSON *warning = warnings->child; warning; warning = warning->next)
        pt_buffer_printf(&all, "%s%s", warning == warnings->child ? "" : "; ",
                         warning->valuestring);
    pt_error_set(&load->error, PT_E_BAD_FILE, "strict: %s", pt_buffer_text(&all));
    pt_buffer_free(&all);
    return false;
}

static void free_source(pt_task *task) {
    pt_load *load = PT_OWNER(task, pt_load, task);
    pt_source_free(&load->source);
    cJSON_Delete(load->warnings);
}

static void free_load(pt_task *task) {
    free(PT_OWNER(task, pt_load, task));
}

static void finish(pt_load *load, pt_shared_scene *scene) {
    if (scene && !check_warnings(load, scene->scene->warnings))
        scene = NULL;
    const cJSON *warning = NULL;
    cJSON_ArrayForEach (warning, (scene ? scene->scene->warnings : NULL))
        pt_add_warning(load->warnings, "%s", warning->valuestring);
    if (scene && !load->abandoned)
        pt_scene_keep_uploads(scene, load->uploads);
    pt_upload_set_release(load->uploads);
    if (!load->abandoned)
        load->finished(load->context, scene, load->warnings, &load->error);
    pt_scene_release(load->built);
    pt_workers_submit(load->studio->loaders, &load->task, free_source, free_load);
}

static void build(pt_task *task) {
    pt_load *load = PT_OWNER(task, pt_load, task);
    pt_studio *studio = load->studio;
    pt_scene *scene =
        pt_scene_create(&load->source, &studio->depot, studio->limits->import.max_triangles,
                        &load->abandoned, &load->error);
    if (scene && (load->built = pt_alloc(1, sizeof *load->built, &load->error))) {
        load->error.kind = PT_OK;
        *load->built =
            (pt_shared_scene){.scene = scene, .holders = 1, .destroyer = studio->loaders};
        return;
    }
    pt_scene_destroy(scene);
    pt_blame_document(load->path, &load->error);
}

static void build_done(pt_task *task) {
    pt_load *load = PT_OWNER(task, pt_load, task);
    finish(load, load->built);
}

static void read_source(pt_task *task) {
    pt_load *load = PT_OWNER(task, pt_load, task);
    pt_import_policy policy = load->studio->limits->import;
    policy.uploads = pt_upload_set_files(load->uploads);
    pt_source_order order = {&policy, load->path, load->document, NULL, &load->abandoned};
    if (pt_source_load(&load->source, &order, &load->error))
        load->error.kind = PT_OK;
    load->warnings = cJSON_Duplicate(load->source.warnings, true);
}

static void source_done(pt_task *task) {
    pt_load *load = PT_OWNER(task, pt_load, task);
    bool good = !load->error.kind && !load->abandoned && check_warnings(load, load->warnings);
    pt_shared_scene *resident =
        good ? pt_studio_find_content(load->studio, load->source.hash) : NULL;
    load->building = good && !resident;
    if (load->building)
        pt_workers_submit(load->studio->loaders, task, build, build_done);
    else
        finish(load, resident);
}

pt_load *pt_load_start(pt_studio *studio, const char *path, cJSON *document, pt_upload_set *uploads,
                       bool strict, pt_load_finished finished, void *context, pt_error *err) {
    size_t path_size = path ? strlen(path) + 1 : 0;
    pt_load *load = pt_alloc(1, sizeof *load + path_size, err);
    if (!load) {
        cJSON_Delete(document);
        return NULL;
    }
    *load = (pt_load){.studio = studio,
                      .finished = finished,
                      .context = context,
                      .strict = strict,
                      .document = document,
                      .uploads = pt_upload_set_hold(uploads)};
    if (path)
        load->path = memcpy(load + 1, path, path_size);
    pt_workers_submit(studio->loaders, &load->task, read_source, source_done);
    return load;
}

const char *pt_load_stage(const pt_load *load) {
    return load->building ? "building" : "reading";
}

void pt_load_abandon(pt_load *load) {
    load->abandoned = true;
}
