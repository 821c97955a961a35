/* Autosaves: when a view is due to be saved, and when its file is to be removed. */
#include "daemon/checkpoint/manager.h"

#include "base/clock.h"
#include "base/log.h"

#include <stdio.h>
#include <stdlib.h>

/* Work on a view's autosave file, for the manager's disk thread. */
typedef struct {
    pt_task task;
    const pt_checkpoint_directory *directory;
    char name[NAME_MAX + 1];
} file_task;

static void remove_file(pt_task *task) {
    const file_task *job = (file_task *)task;
    pt_error err;
    if (!pt_checkpoint_directory_remove(job->directory, job->name, &err) &&
        err.kind != PT_E_NOT_FOUND)
        pt_log(PT_LOG_WARNING, "%s/%s.film: %s", job->directory->folder, job->name, err.message);
}

static void count_crash(pt_task *task) {
    pt_checkpoint_directory_count_crash(((file_task *)task)->directory, ((file_task *)task)->name);
}

static void free_file_task(pt_task *task) {
    free(task);
}

/* Does nothing for a view that has no autosave. */
static void submit_file_task(pt_checkpoint_manager *manager, const pt_view *view,
                             void (*work)(pt_task *)) {
    pt_error ignored;
    file_task *job = view->autosave.name[0] ? pt_alloc(1, sizeof *job, &ignored) : NULL;
    if (!job)
        return;
    job->directory = &manager->views;
    memcpy(job->name, view->autosave.name, sizeof view->autosave.name);
    pt_workers_submit(manager->disk, &job->task, work, free_file_task);
}

/* The view restarts or is deleted. Its autosave holds samples that the view no longer shows, and
 * must not be resumed in the view's place. */
static void discard_autosave(void *context, pt_view *view) {
    pt_checkpoint_manager *manager = context;
    if (manager->save && manager->saving == view) {
        pt_save_abandon(manager->save);
        manager->save = NULL;
    }
    submit_file_task(manager, view, remove_file);
    memset(&view->autosave, 0, sizeof view->autosave);
}

static void saved(void *context, const pt_frame *frame, size_t size, const pt_error *err) {
    (void)size;
    pt_checkpoint_manager *manager = context;
    pt_view *view = manager->saving;
    manager->save = NULL;
    view->autosave.at = pt_now();
    view->autosave.failed = !frame;
    if (!frame) {
        pt_log(PT_LOG_WARNING, "the view \"%s\" could not be saved: %s", view->entry.name,
               err->message);
        return;
    }
    view->autosave.revision = frame->revision;
    view->autosave.spp = frame->spp;
    pt_log(manager->closing ? PT_LOG_INFO : PT_LOG_DEBUG, "saved the view \"%s\" at %u samples",
           view->entry.name, frame->spp);
}

static bool is_due(const pt_checkpoint_manager *manager, const pt_view *view, double period,
                   double now) {
    const pt_accumulation *a = view->accumulation;
    bool done = pt_accumulation_is_done(a);
    bool is_up_to_date = view->autosave.revision == a->revision && view->autosave.spp == a->spp;
    /* A finished frame that a client has received is no work to lose. But if the view has an
     * earlier autosave, that must be brought up to date, or it would be resumed instead. */
    bool is_expendable = done && a->delivered && !view->autosave.name[0];
    if (pt_device_is_lost(manager->registry->device) || a->error.kind || is_up_to_date ||
        is_expendable)
        return false;
    if (manager->closing)
        return !view->autosave.is_last;
    bool just_finished =
        done && view->autosave.spp && view->autosave.spp < a->spp && !view->autosave.failed;
    return period > 0 && (just_finished || now - view->autosave.at >= period);
}

static void save_view(pt_checkpoint_manager *manager, pt_view *view) {
    unsigned char random[8];
    /* A random name cannot overwrite an earlier autosave that failed to resume. */
    if (!view->autosave.name[0]) {
        randombytes_buf(random, sizeof random);
        sodium_bin2hex(view->autosave.name, sizeof view->autosave.name, random, sizeof random);
    }
    view->autosave.is_last = manager->closing;
    manager->saving = view;
    pt_error err;
    pt_save_params params = {.directory = &manager->views,
                             .name = view->autosave.name,
                             .is_autosave = true,
                             .finished = saved,
                             .context = manager};
    manager->save = pt_save_start(manager, view, &params, &err);
    if (!manager->save)
        saved(manager, NULL, 0, &err);
}

/* Counts a failure of the device against the autosave of the view that had the device, once. */
static void record_crash(pt_checkpoint_manager *manager, pt_view *view) {
    if (view->accumulation->broke_device && !view->autosave.crashed)
        submit_file_task(manager, view, count_crash);
    view->autosave.crashed = view->accumulation->broke_device;
}

void pt_checkpoint_manager_tick(pt_checkpoint_manager *manager, double period) {
    if (manager->unusable.kind)
        return;
    double now = pt_now();
    pt_view *next = NULL;
    pt_scheduler_blame_device_loss(manager->registry->scheduler);
    PT_LIST_EACH (link, &manager->registry->views) {
        pt_view *view = (pt_view *)link;
        record_crash(manager, view);
        view->autosave.at = view->autosave.at > 0 ? view->autosave.at : now;
        if (!manager->save && is_due(manager, view, period, now) &&
            (!next || view->autosave.at < next->autosave.at))
            next = view;
    }
    if (next)
        save_view(manager, next);
}

bool pt_checkpoint_manager_close(pt_checkpoint_manager *manager) {
    manager->closing = true;
    if (manager->resuming)
        pt_restore_abandon(manager->resuming);
    manager->resuming = NULL;
    pt_checkpoint_manager_tick(manager, 0);
    if (manager->save && !pt_device_is_lost(manager->registry->device))
        return false;
    if (manager->save)
        pt_save_abandon(manager->save);
    manager->registry->samples_end = NULL;
    return true;
}

static bool open_directories(pt_checkpoint_manager *manager, pt_error *err) {
    if (!manager->state)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "the daemon has no state folder: start it with --state, or carry the "
                       "samples away with the format \"film\"");
    int daemon_index = pt_uploads_daemon_index(manager->uploads);
    char views[32];
    snprintf(views, sizeof views, "views/%d", daemon_index);
    if (daemon_index < 0)
        return pt_fail(err, PT_E_IO, "the state folder %.500s cannot be written", manager->state);
    if (!pt_checkpoint_directory_init(&manager->named, manager->state, "checkpoints", daemon_index,
                                      err))
        return false;
    if (!pt_checkpoint_directory_init(&manager->views, manager->state, views, daemon_index, err))
        return false;
    return pt_checkpoint_directory_list(&manager->views, &manager->autosaves, err);
}

bool pt_checkpoint_manager_start(pt_checkpoint_manager *manager, uv_loop_t *loop, pt_error *err) {
    if (!open_directories(manager, &manager->unusable)) {
        if (manager->state)
            pt_log(PT_LOG_WARNING, "nothing will be saved: %s", manager->unusable.message);
        return true;
    }
    manager->disk = pt_workers_create(loop, 1, err);
    if (!manager->disk)
        return false;
    manager->registry->samples_end = discard_autosave;
    manager->registry->checkpoint_manager = manager;
    pt_autosaves_resume(manager);
    return true;
}

const pt_checkpoint_directory *pt_checkpoint_manager_directory(const pt_checkpoint_manager *manager,
                                                               pt_error *err) {
    *err = manager->unusable;
    return err->kind ? NULL : &manager->named;
}

void pt_checkpoint_manager_destroy(pt_checkpoint_manager *manager) {
    pt_workers_destroy(manager->disk);
    pt_buffer_free(&manager->autosaves);
}
