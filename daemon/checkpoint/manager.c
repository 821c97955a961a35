#include "daemon/checkpoint/manager.h"

#include "base/clock.h"
#include "base/log.h"

#include <stdio.h>
#include <stdlib.h>

enum { MOST_CRASHES = 2 };

/* A small job on one of the views' files. */
typedef struct {
    pt_task task;
    const pt_shelf *shelf;
    char name[NAME_MAX + 1];
} errand;

static void remove_file(pt_task *task) {
    const errand *e = (errand *)task;
    pt_error err;
    if (!pt_shelf_remove(e->shelf, e->name, &err) && err.kind != PT_E_NOT_FOUND)
        pt_log(PT_LOG_WARNING, "%s/%s.film: %s", e->shelf->folder, e->name, err.message);
}

static void count_crash(pt_task *task) {
    pt_shelf_count_crash(((errand *)task)->shelf, ((errand *)task)->name);
}

static void free_errand(pt_task *task) {
    free(task);
}

static void send_errand(pt_keeper *k, const pt_view *view, void (*work)(pt_task *)) {
    pt_error ignored;
    errand *e = view->kept.name[0] ? pt_alloc(1, sizeof *e, &ignored) : NULL;
    if (!e)
        return;
    e->shelf = &k->views;
    memcpy(e->name, view->kept.name, sizeof view->kept.name);
    pt_workers_submit(k->disk, &e->task, work, free_errand);
}

/* Its file shows what the view no longer does, and must not come back in its place. */
static void samples_end(void *keeper, pt_view *view) {
    pt_keeper *k = keeper;
    if (k->save && k->saving == view) {
        pt_save_abandon(k->save);
        k->save = NULL;
    }
    send_errand(k, view, remove_file);
    memset(&view->kept, 0, sizeof view->kept);
}

static void saved(void *keeper, const pt_frame *frame, size_t size, const pt_error *err) {
    (void)size;
    pt_keeper *k = keeper;
    pt_view *view = k->saving;
    k->save = NULL;
    view->kept.at = pt_now();
    view->kept.failed = !frame;
    if (!frame) {
        pt_log(PT_LOG_WARNING, "the view \"%s\" could not be saved: %s", view->entry.name,
               err->message);
        return;
    }
    view->kept.revision = frame->revision;
    view->kept.spp = frame->spp;
    pt_log(k->closing ? PT_LOG_INFO : PT_LOG_DEBUG, "saved the view \"%s\" at %u samples",
           view->entry.name, frame->spp);
}

/* A finished picture that a client has had is no work to lose, unless an earlier file of its view
 * would come back instead. */
static bool is_due(const pt_keeper *k, const pt_view *view, double period, double now) {
    const pt_accumulation *a = view->accumulation;
    bool done = pt_accumulation_is_done(a);
    if (pt_device_is_lost(k->registry->device) || a->error.kind ||
        (view->kept.revision == a->revision && view->kept.spp == a->spp) ||
        (done && a->delivered && !view->kept.name[0]))
        return false;
    if (k->closing)
        return !view->kept.is_last;
    bool just_finished = done && view->kept.spp && view->kept.spp < a->spp && !view->kept.failed;
    return period > 0 && (just_finished || now - view->kept.at >= period);
}

static void save_view(pt_keeper *k, pt_view *view) {
    unsigned char random[8];
    if (!view->kept.name[0]) { /* A new name, so that a file that was refused stays as it is. */
        randombytes_buf(random, sizeof random);
        sodium_bin2hex(view->kept.name, sizeof view->kept.name, random, sizeof random);
    }
    view->kept.is_last = k->closing;
    k->saving = view;
    pt_error err;
    if (!(k->save = pt_save_start(
              k, view, &(pt_save_order){&k->views, view->kept.name, true, saved, k}, &err)))
        saved(k, NULL, 0, &err);
}

static void note_crash(pt_keeper *k, pt_view *view) {
    if (view->accumulation->broke_device && !view->kept.crashed)
        send_errand(k, view, count_crash);
    view->kept.crashed = view->accumulation->broke_device;
}

void pt_keeper_tick(pt_keeper *k, double period) {
    if (k->unusable.kind)
        return;
    double now = pt_now();
    pt_view *next = NULL;
    pt_scheduler_find_culprit(k->registry->scheduler);
    PT_LIST_EACH (link, &k->registry->views) {
        pt_view *view = (pt_view *)link;
        note_crash(k, view);
        view->kept.at = view->kept.at > 0 ? view->kept.at : now;
        if (!k->save && is_due(k, view, period, now) && (!next || view->kept.at < next->kept.at))
            next = view;
    }
    if (next)
        save_view(k, next);
}

bool pt_keeper_close(pt_keeper *k) {
    k->closing = true;
    if (k->resuming)
        pt_restore_abandon(k->resuming);
    k->resuming = NULL;
    pt_keeper_tick(k, 0);
    if (k->save && !pt_device_is_lost(k->registry->device))
        return false;
    if (k->save)
        pt_save_abandon(k->save);
    k->registry->samples_end = NULL;
    return true;
}

static void resume_next(pt_keeper *k);

static void refuse(const pt_keeper *k, const pt_shelf_item *item, const pt_error *err) {
    pt_log(PT_LOG_WARNING, "%s/%s.film is not resumed, and is left in place: %s", k->views.folder,
           item->name, err->message);
}

static void resume_view(void *keeper, pt_restored *restored, const pt_error *restore_error) {
    pt_keeper *k = keeper;
    const pt_shelf_item *item = &PT_ITEMS(k->found, pt_shelf_item)[k->next++];
    const cJSON *header = restored ? restored->checkpoint->header : NULL;
    pt_error err = *restore_error;
    pt_view *view =
        restored ? pt_restored_to_view(k->registry, restored, pt_json_string(header, "scene", ""),
                                       pt_json_string(header, "view", item->name), &err)
                 : NULL;
    if (view) {
        const pt_accumulation *a = view->accumulation;
        view->entry.ttl = pt_json_number(header, "ttl", 0);
        view->setup.scene->entry.ttl = pt_json_number(header, "scene_ttl", 0);
        view->kept.revision = a->revision;
        view->kept.spp = a->spp;
        memcpy(view->kept.name, item->name, sizeof view->kept.name);
        pt_log(PT_LOG_INFO, "resumed the view \"%s\" at %u of %u samples", view->entry.name, a->spp,
               a->settings.spp);
    } else {
        refuse(k, item, &err);
    }
    resume_next(k);
    if (!k->resuming)
        k->resumed(k);
}

static void resume_next(pt_keeper *k) {
    for (k->resuming = NULL; k->next < PT_ITEM_COUNT(k->found, pt_shelf_item); k->next++) {
        const pt_shelf_item *item = &PT_ITEMS(k->found, pt_shelf_item)[k->next];
        char path[PATH_MAX];
        pt_error err;
        pt_error_set(&err, PT_E_DEVICE, "it was running at %d failures of the device",
                     MOST_CRASHES);
        if (item->crashes < MOST_CRASHES && pt_shelf_path(&k->views, item->name, path, &err)) {
            cJSON *paths = cJSON_CreateStringArray((const char *[]){path}, 1);
            pt_restore_order order = {.paths = paths,
                                      .uploads = k->uploads,
                                      .trusts_resident = true,
                                      .finished = resume_view,
                                      .context = k};
            k->resuming = pt_restore_start(k->registry, &order, &err);
            cJSON_Delete(paths);
        }
        if (k->resuming)
            return;
        refuse(k, item, &err);
    }
}

static bool open_shelves(pt_keeper *k, pt_error *err) {
    if (!k->state)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "the daemon has no state folder: start it with --state, or carry the "
                       "samples away with the format \"film\"");
    int tenant = pt_uploads_tenant(k->uploads);
    char views[32];
    snprintf(views, sizeof views, "views/%d", tenant);
    return (tenant >= 0 ||
            pt_fail(err, PT_E_IO, "the state folder %.500s cannot be written", k->state)) &&
           pt_shelf_init(&k->named, k->state, "checkpoints", tenant, err) &&
           pt_shelf_init(&k->views, k->state, views, tenant, err) &&
           pt_shelf_list(&k->views, &k->found, err);
}

bool pt_keeper_start(pt_keeper *k, uv_loop_t *loop, pt_error *err) {
    if (!open_shelves(k, &k->unusable)) {
        if (k->state)
            pt_log(PT_LOG_WARNING, "nothing will be saved: %s", k->unusable.message);
        return true;
    }
    if (!(k->disk = pt_workers_create(loop, 1, err)))
        return false;
    k->registry->samples_end = samples_end;
    k->registry->keeper = k;
    resume_next(k);
    return true;
}

const pt_shelf *pt_keeper_shelf(const pt_keeper *k, pt_error *err) {
    *err = k->unusable;
    return err->kind ? NULL : &k->named;
}

void pt_keeper_destroy(pt_keeper *k) {
    pt_workers_destroy(k->disk);
    pt_buffer_free(&k->found);
}
