/* Autosaves: when a view is due to be saved, and when its file is to be removed. */
#include "daemon/checkpoint/manager.h"

#include "base/clock.h"
#include "base/log.h"

#include <stdio.h>
#include <stdlib.h>

/* Work on a view's autosave file, for the manager's disk thread. */
typedef struct {
    pt_task task;
    const pt_shelf *shelf;
    char name[NAME_MAX + 1];
} file_task;

static void remove_file(pt_task *task) {
    const file_task *job = (file_task *)task;
    pt_error err;
    if (!pt_shelf_remove(job->shelf, job->name, &err) && err.kind != PT_E_NOT_FOUND)
        pt_log(PT_LOG_WARNING, "%s/%s.film: %s", job->shelf->folder, job->name, err.message);
}

static void count_crash(pt_task *task) {
    pt_shelf_count_crash(((file_task *)task)->shelf, ((file_task *)task)->name);
}

static void free_file_task(pt_task *task) {
    free(task);
}

/* Does nothing for a view that has no autosave. */
static void submit_file_task(pt_keeper *manager, const pt_view *view, void (*work)(pt_task *)) {
    pt_error ignored;
    file_task *job = view->kept.name[0] ? pt_alloc(1, sizeof *job, &ignored) : NULL;
    if (!job)
        return;
    job->shelf = &manager->views;
    memcpy(job->name, view->kept.name, sizeof view->kept.name);
    pt_workers_submit(manager->disk, &job->task, work, free_file_task);
}

/* The view restarts or is deleted. Its autosave holds samples that the view no longer shows, and
 * must not be resumed in the view's place. */
static void discard_autosave(void *context, pt_view *view) {
    pt_keeper *manager = context;
    if (manager->save && manager->saving == view) {
        pt_save_abandon(manager->save);
        manager->save = NULL;
    }
    submit_file_task(manager, view, remove_file);
    memset(&view->kept, 0, sizeof view->kept);
}

static void saved(void *context, const pt_frame *frame, size_t size, const pt_error *err) {
    (void)size;
    pt_keeper *manager = context;
    pt_view *view = manager->saving;
    manager->save = NULL;
    view->kept.at = pt_now();
    view->kept.failed = !frame;
    if (!frame) {
        pt_log(PT_LOG_WARNING, "the view \"%s\" could not be saved: %s", view->entry.name,
               err->message);
        return;
    }
    view->kept.revision = frame->revision;
    view->kept.spp = frame->spp;
    pt_log(manager->closing ? PT_LOG_INFO : PT_LOG_DEBUG, "saved the view \"%s\" at %u samples",
           view->entry.name, frame->spp);
}

static bool is_due(const pt_keeper *manager, const pt_view *view, double period, double now) {
    const pt_accumulation *a = view->accumulation;
    bool done = pt_accumulation_is_done(a);
    bool is_up_to_date = view->kept.revision == a->revision && view->kept.spp == a->spp;
    /* A finished frame that a client has received is no work to lose. But if the view has an
     * earlier autosave, that must be brought up to date, or it would be resumed instead. */
    bool is_expendable = done && a->delivered && !view->kept.name[0];
    if (pt_device_is_lost(manager->registry->device) || a->error.kind || is_up_to_date ||
        is_expendable)
        return false;
    if (manager->closing)
        return !view->kept.is_last;
    bool just_finished = done && view->kept.spp && view->kept.spp < a->spp && !view->kept.failed;
    return period > 0 && (just_finished || now - view->kept.at >= period);
}

static void save_view(pt_keeper *manager, pt_view *view) {
    unsigned char random[8];
    /* A random name cannot overwrite an earlier autosave that failed to resume. */
    if (!view->kept.name[0]) {
        randombytes_buf(random, sizeof random);
        sodium_bin2hex(view->kept.name, sizeof view->kept.name, random, sizeof random);
    }
    view->kept.is_last = manager->closing;
    manager->saving = view;
    pt_error err;
    pt_save_order params = {.shelf = &manager->views,
                            .name = view->kept.name,
                            .is_autosave = true,
                            .finished = saved,
                            .context = manager};
    manager->save = pt_save_start(manager, view, &params, &err);
    if (!manager->save)
        saved(manager, NULL, 0, &err);
}

/* Counts a failure of the device against the autosave of the view that had the device, once. */
static void record_crash(pt_keeper *manager, pt_view *view) {
    if (view->accumulation->broke_device && !view->kept.crashed)
        submit_file_task(manager, view, count_crash);
    view->kept.crashed = view->accumulation->broke_device;
}

void pt_keeper_tick(pt_keeper *manager, double period) {
    if (manager->unusable.kind)
        return;
    double now = pt_now();
    pt_view *next = NULL;
    pt_scheduler_blame_device_loss(manager->registry->scheduler);
    PT_LIST_EACH (link, &manager->registry->views) {
        pt_view *view = (pt_view *)link;
        record_crash(manager, view);
        view->kept.at = view->kept.at > 0 ? view->kept.at : now;
        if (!manager->save && is_due(manager, view, period, now) &&
            (!next || view->kept.at < next->kept.at))
            next = view;
    }
    if (next)
        save_view(manager, next);
}

bool pt_keeper_close(pt_keeper *manager) {
    manager->closing = true;
    if (manager->resuming)
        pt_restore_abandon(manager->resuming);
    manager->resuming = NULL;
    pt_keeper_tick(manager, 0);
    if (manager->save && !pt_device_is_lost(manager->registry->device))
        return false;
    if (manager->save)
        pt_save_abandon(manager->save);
    manager->registry->samples_end = NULL;
    return true;
}

static bool open_directories(pt_keeper *manager, pt_error *err) {
    if (!manager->state)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "the daemon has no state folder: start it with --state, or carry the "
                       "samples away with the format \"film\"");
    int tenant = pt_uploads_tenant(manager->uploads);
    char views[32];
    snprintf(views, sizeof views, "views/%d", tenant);
    if (tenant < 0)
        return pt_fail(err, PT_E_IO, "the state folder %.500s cannot be written", manager->state);
    if (!pt_shelf_init(&manager->named, manager->state, "checkpoints", tenant, err))
        return false;
    if (!pt_shelf_init(&manager->views, manager->state, views, tenant, err))
        return false;
    return pt_shelf_list(&manager->views, &manager->autosaves, err);
}

bool pt_keeper_start(pt_keeper *manager, uv_loop_t *loop, pt_error *err) {
    if (!open_directories(manager, &manager->unusable)) {
        if (manager->state)
            pt_log(PT_LOG_WARNING, "nothing will be saved: %s", manager->unusable.message);
        return true;
    }
    manager->disk = pt_workers_create(loop, 1, err);
    if (!manager->disk)
        return false;
    manager->registry->samples_end = discard_autosave;
    manager->registry->keeper = manager;
    pt_autosaves_resume(manager);
    return true;
}

const pt_shelf *pt_keeper_shelf(const pt_keeper *manager, pt_error *err) {
    *err = manager->unusable;
    return err->kind ? NULL : &manager->named;
}

void pt_keeper_destroy(pt_keeper *manager) {
    pt_workers_destroy(manager->disk);
    pt_buffer_free(&manager->autosaves);
}
