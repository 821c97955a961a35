/* The steps of a restore: read_films on a worker, then a resident scene, a load or a stand-in,
 * and then finish. */
#include "daemon/checkpoint/restore.h"

#include "daemon/registry/load.h"
#include "daemon/scene/json/camera_keyframes.h"

#include <stdio.h>
#include <stdlib.h>

struct pt_restore {
    pt_task task;
    pt_disposal disposal;
    pt_registry *registry;
    pt_restore_params params; /* Owns its copy of `paths`, and retains the upload sets. */
    uint64_t max_pixels;      /* A copy, since a reload may change the registry's limit. */
    bool abandoned;
    pt_load *load;
    pt_checkpoint checkpoint;
    cJSON *document;
    pt_shared_scene *stand_in;
    pt_restored restored;
    pt_error error;
};

static void free_contents(pt_task *task) {
    pt_restore *r = PT_OWNER(task, pt_restore, task);
    pt_film_destroy(r->restored.progress.film);
    pt_checkpoint_free(&r->checkpoint);
    cJSON_Delete(r->document);
    cJSON_Delete((cJSON *)r->params.paths);
}

static void free_restore(pt_task *task) {
    pt_restore *r = PT_OWNER(task, pt_restore, task);
    pt_disposal_end(&r->registry->disposals, &r->disposal);
    free(r);
}

static void finish(pt_restore *r, pt_shared_scene *scene) {
    r->restored.scene = scene;
    if (!r->abandoned)
        r->params.finished(r->params.context, scene ? &r->restored : NULL, &r->error);
    pt_upload_set_release(r->params.films);
    pt_upload_set_release(r->params.files);
    pt_disposal_begin(&r->registry->disposals, &r->disposal, NULL);
    pt_workers_submit(r->registry->disposals.workers, &r->task, free_contents, free_restore);
}

static void loaded(void *context, pt_shared_scene *base, pt_shared_scene *scene,
                   const cJSON *warnings, const pt_error *err) {
    (void)base;
    (void)warnings;
    pt_restore *r = context;
    r->error = *err;
    if (!scene && err->kind == PT_E_INVALID_PARAMS) {
        r->error.kind = PT_E_CONFLICT;
        pt_error_prepend(&r->error, "its scene's files have changed");
    }
    if (scene && !pt_checkpoint_check_files(&r->checkpoint, scene->scene, r->registry->fingerprint,
                                            &r->error))
        scene = NULL;
    if (r->error.kind == PT_E_CONFLICT &&
        strcmp(r->checkpoint.provenance.fingerprint, r->registry->fingerprint) != 0) {
        pt_error cause = r->error;
        pt_error_set(&r->error, PT_E_CONFLICT,
                     "%.600s; or the other build that saved it read the files differently",
                     cause.message);
    }
    finish(r, scene);
}

/* Those of the header's uploads that this daemon has. The asset roots may have the other files. */
static pt_upload_set *uploads_that_are_here(pt_restore *r) {
    cJSON *here = cJSON_CreateObject();
    const cJSON *file = NULL;
    cJSON_ArrayForEach (file, pt_json_get(r->checkpoint.header, "uploads"))
        if (pt_uploads_look_up(r->params.uploads, file->valuestring).is_complete)
            pt_json_add(here, file->string, cJSON_CreateString(file->valuestring));
    pt_upload_set *set = pt_json_check(here, &r->error) && here->child
                             ? pt_upload_set_create(r->params.uploads, here, &r->error)
                             : NULL;
    cJSON_Delete(here);
    return set;
}

static void load_scene(pt_restore *r) {
    if (!r->params.files)
        r->params.files = uploads_that_are_here(r);
    pt_load_params params = {.document = r->document,
                             .is_checkpoint = true,
                             .uploads = r->params.files,
                             .finished = loaded,
                             .context = r};
    if (!r->error.kind) {
        r->document = NULL;
        r->load = pt_load_start(r->registry, &params, &r->error);
    }
    if (!r->load)
        finish(r, NULL);
}

/* Resolving a film's own layers needs nothing of the scene, so an empty scene with the same hash
 * can stand in. The stand-in keeps the header and the document, which a merged checkpoint must
 * carry on. */
static void make_stand_in(pt_task *task) {
    pt_restore *r = PT_OWNER(task, pt_restore, task);
    const cJSON *header = r->checkpoint.header;
    const atomic_bool never = false;
    pt_import_policy policy = {0};
    pt_cache *cache = r->registry->cache;
    pt_shared_scene made = {.refcount = 1, .disposals = &r->registry->disposals};
    pt_document_params params = {.cache = cache, .policy = &policy, .cancelled = &never};
    pt_document *empty = pt_document_load(&params, NULL, cJSON_CreateObject(), &r->error);
    if (empty)
        made.scene = pt_scene_create(empty, &(pt_scene_params){.cache = cache}, &r->error);
    made.stand_in_header = cJSON_Duplicate(header, true);
    if (made.scene &&
        (cJSON_AddStringToObject(made.stand_in_header, "document", r->checkpoint.document.data) ||
         pt_no_room_for_document(&r->error)) &&
        (r->stand_in = pt_alloc(1, sizeof made, &r->error))) {
        snprintf(made.scene->hash, PT_HASH_TEXT, "%s", pt_json_string(header, "hash", ""));
        made.scene->catches_shadows = pt_json_bool(header, "catches_shadows", false);
        r->error.kind = PT_OK;
        *r->stand_in = made;
        return;
    }
    pt_scene_destroy(made.scene);
    cJSON_Delete(made.stand_in_header);
}

static void stand_in_made(pt_task *task) {
    pt_restore *r = PT_OWNER(task, pt_restore, task);
    pt_shared_scene *scene = r->stand_in;
    finish(r, scene);
    pt_scene_release(scene);
}

static void read_films(pt_task *task) {
    pt_restore *r = PT_OWNER(task, pt_restore, task);
    pt_checkpoint *c = &r->checkpoint;
    pt_buffer paths = {0};
    const cJSON *path = NULL;
    cJSON_ArrayForEach (path, r->params.paths)
        pt_buffer_append(&paths, (const void *)&path->valuestring, sizeof(char *));
    bool good = pt_buffer_check(&paths, &r->error) &&
                pt_checkpoint_merge(c, PT_ITEMS(paths, const char *), PT_ITEM_COUNT(paths, char *),
                                    r->max_pixels, &r->error);
    pt_buffer_free(&paths);
    if (good)
        r->document = pt_json_parse(c->document.data, c->document.size, &r->error);
    if (good && !r->document) {
        r->error.kind = r->error.kind == PT_E_OUT_OF_MEMORY ? r->error.kind : PT_E_BAD_FILE;
        good = pt_fail_in(&r->error, "its document");
    }
    pt_film *film = good ? pt_film_restore(r->registry->device, &c->film, &r->error) : NULL;
    r->restored = (pt_restored){.checkpoint = c,
                                .progress = {.film = film,
                                             .spp = c->spp,
                                             .rays = c->rays,
                                             .seconds = c->seconds,
                                             .mixed = c->provenance.mixed}};
    pt_film_copy_free(&c->film);
}

static void films_read(pt_task *task) {
    pt_restore *r = PT_OWNER(task, pt_restore, task);
    if (r->abandoned || r->error.kind) {
        finish(r, NULL);
        return;
    }
    pt_shared_scene *resident =
        r->params.trusts_resident
            ? pt_registry_find_content(r->registry,
                                       pt_json_string(r->checkpoint.header, "hash", ""))
            : NULL;
    if (r->params.needs_scene && !r->params.needs_scene(r->params.context, &r->checkpoint))
        pt_workers_submit(r->registry->load_pool, task, make_stand_in, stand_in_made);
    else if (resident)
        loaded(r, NULL, resident, NULL, &(pt_error){0});
    else
        load_scene(r);
}

pt_restore *pt_restore_start(pt_registry *registry, const pt_restore_params *params,
                             pt_error *err) {
    pt_restore *r = pt_alloc(1, sizeof *r, err);
    cJSON *paths = cJSON_Duplicate(params->paths, true);
    if (!r || (!paths && !pt_no_room_for_document(err))) {
        cJSON_Delete(paths);
        free(r);
        return NULL;
    }
    r->registry = registry;
    r->max_pixels = registry->limits->max_pixels;
    r->params = *params;
    r->params.paths = paths;
    pt_upload_set_retain(params->films);
    pt_upload_set_retain(params->files);
    pt_workers_submit(registry->load_pool, &r->task, read_films, films_read);
    return r;
}

const char *pt_restore_stage(const pt_restore *r) {
    return r->load ? pt_load_stage(r->load) : "reading";
}

void pt_restore_abandon(pt_restore *r) {
    r->abandoned = true;
    if (r->load) {
        pt_load_abandon(r->load);
        finish(r, NULL);
    }
}

pt_view *pt_restored_to_view(pt_registry *registry, pt_restored *restored, const char *scene,
                             const char *view, pt_error *err) {
    const pt_checkpoint *c = restored->checkpoint;
    pt_named_scene unnamed = {.shared = restored->scene};
    pt_view_setup setup = {
        .scene = &unnamed, .settings = c->settings, .camera_keys = c->provenance.camera_keys};
    pt_shot shot;
    restored->progress.mixed |= strcmp(c->provenance.fingerprint, registry->fingerprint) != 0;
    if (!pt_registry_check_setup(registry, &setup, &shot, err) ||
        !pt_registry_has_room_for_view(registry, view, err))
        return NULL;
    setup.scene = pt_registry_put_scene(registry, scene, restored->scene, err);
    if (!setup.scene)
        return NULL;
    return pt_registry_resume_view(registry, view, &setup, &restored->progress, err);
}

pt_accumulation *pt_restored_to_accumulation(pt_registry *registry, pt_restored *restored,
                                             pt_error *err) {
    const pt_checkpoint *c = restored->checkpoint;
    pt_named_scene unnamed = {.shared = restored->scene};
    pt_view_setup setup = {
        .scene = &unnamed, .settings = c->settings, .camera_keys = c->provenance.camera_keys};
    /* A stand-in has no cameras or looks of its own, so the header's complete camera is used. */
    if (restored->scene->stand_in_header) {
        setup.camera_keys = pt_camera_keys_from_json(pt_json_get(c->header, "camera"));
        setup.settings.look[0] = '\0';
    }
    pt_provenance provenance = c->provenance;
    if (!pt_camera_keys_retain(&provenance.camera_keys, err))
        return NULL;
    pt_accumulation *a = pt_registry_accumulate(registry, &setup, err);
    if (!a) {
        pt_release(provenance.camera_keys.owner);
        return NULL;
    }
    a->settings = c->settings;
    pt_release(a->provenance.camera_keys.owner);
    a->provenance = provenance;
    pt_accumulation_resume(a, &restored->progress);
    if (a->active_pixels)
        a->settings.spp = a->spp;
    return a;
}
