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

/* Does nothing for the empty name of a view that has no autosave. */
static void submit_file_task(pt_checkpoint_manager *manager, const char *name,
                             void (*work)(pt_task *)) {
    pt_error ignored;
    file_task *job = name[0] ? pt_alloc(1, sizeof *job, &ignored) : NULL;
    if (!job)
        return;
    job->directory = &manager->views;
    snprintf(job->name, sizeof job->name, "%s", name);
    pt_workers_submit(manager->disk, &job->task, work, free_file_task);
}

void pt_autosave_remove(pt_checkpoint_manager *manager, const char *name) {
    submit_file_task(manager, name, remove_file);
}

static void abandon_restore(pt_restore **restore) {
    if (*restore)
        pt_restore_abandon(*restore);
    *restore = NULL;
}

/* The view restarts or is deleted. Its autosave holds samples that the view no longer shows, and
 * must not be resumed in the view's place. */
static void discard_autosave(void *context, pt_view *view) {
    pt_checkpoint_manager *manager = context;
    if (manager->late.view == view)
        abandon_restore(&manager->late.restore);
    if (view->autosave.save)
        pt_save_abandon(view->autosave.save);
    pt_autosave_remove(manager, view->autosave.name);
    memset(&view->autosave, 0, sizeof view->autosave);
}

static void saved(void *context, const pt_save_result *result, const pt_error *err) {
    pt_view *view = context;
    pt_checkpoint_manager *manager = result->manager;
    view->autosave.save = NULL;
    view->autosave.at = pt_now();
    view->autosave.failed = err->kind != PT_OK;
    if (err->kind) {
        pt_log(PT_LOG_WARNING, "the view \"%s\" could not be saved: %s", view->entry.name,
               err->message);
        return;
    }
    view->autosave.revision = result->revision;
    view->autosave.spp = result->spp;
    view->autosave.ttl = result->ttl;
    view->autosave.scene_ttl = result->scene_ttl;
    pt_log(manager->closing ? PT_LOG_INFO : PT_LOG_DEBUG, "saved the view \"%s\" at %u samples",
           view->entry.name, result->spp);
    pt_autosaves_remove_superseded(manager, view);
}

static bool is_due(const pt_checkpoint_manager *manager, const pt_view *view, double period,
                   double now) {
    const pt_accumulation *a = view->accumulation;
    bool done = pt_accumulation_is_done(a);
    bool is_up_to_date = view->autosave.revision == a->revision && view->autosave.spp == a->spp &&
                         view->autosave.ttl == view->entry.ttl &&
                         view->autosave.scene_ttl == view->setup.scene->entry.ttl;
    /* A finished frame that a client has received is no work to lose. But if the view has an
     * earlier autosave, that must be brought up to date, or it would be resumed instead. */
    bool is_expendable = done && a->delivered && !view->autosave.name[0];
    if (view->autosave.save || a->error.kind || is_up_to_date || is_expendable)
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
    pt_error err;
    pt_save_params params = {.directory = &manager->views,
                             .name = view->autosave.name,
                             .is_autosave = true,
                             .finished = saved,
                             .context = view};
    view->autosave.save = pt_save_start(manager, view, &params, &err);
    if (!view->autosave.save)
        saved(view, &(pt_save_result){.manager = manager}, &err);
}

static int compare_last_saves(const void *a, const void *b) {
    double first = (*(pt_view *const *)a)->autosave.at,
           second = (*(pt_view *const *)b)->autosave.at;
    return (first > second) - (first < second);
}

/* Where memory allows only some of the saves now, the most overdue go first. */
static void save_due_views(pt_checkpoint_manager *manager, double period) {
    double now = pt_now();
    pt_buffer due = {0};
    PT_LIST_EACH (link, &manager->registry->views) {
        pt_view *view = (pt_view *)link;
        view->autosave.at = view->autosave.at > 0 ? view->autosave.at : now;
        if (is_due(manager, view, period, now))
            pt_buffer_append(&due, (const void *)&view, sizeof(pt_view *));
    }
    uint32_t count = PT_ITEM_COUNT(due, pt_view *);
    if (count)
        qsort(due.data, count, sizeof(pt_view *), compare_last_saves);
    manager->has_backlog = due.failed;
    for (uint32_t i = 0; i < count; i++) {
        pt_view *view = PT_ITEMS(due, pt_view *)[i];
        if (pt_save_has_room(manager, view))
            save_view(manager, view);
        else
            manager->has_backlog = true;
    }
    pt_buffer_free(&due);
}

/* Counts a failure of the device against the autosave of the view that had the device, once. */
static void record_crash(pt_checkpoint_manager *manager, pt_view *view) {
    if (view->accumulation->broke_device && !view->autosave.crashed)
        submit_file_task(manager, view->autosave.name, count_crash);
    view->autosave.crashed = view->accumulation->broke_device;
}

/* A readback from a lost device may never end. The films that are on the host are still saved. */
static void abandon_readbacks(pt_checkpoint_manager *manager) {
    manager->has_backlog = false;
    PT_LIST_EACH (link, &manager->registry->views) {
        pt_view *view = (pt_view *)link;
        if (view->autosave.save && pt_save_needs_device(view->autosave.save)) {
            pt_save_abandon(view->autosave.save);
            view->autosave.save = NULL;
        }
    }
}

void pt_checkpoint_manager_tick(pt_checkpoint_manager *manager, double period) {
    if (manager->unusable.kind)
        return;
    pt_scheduler_blame_device_loss(manager->registry->scheduler);
    bool is_lost = pt_device_is_lost(manager->registry->device);
    PT_LIST_EACH (link, &manager->registry->views) {
        record_crash(manager, (pt_view *)link);
        if (!is_lost)
            pt_autosaves_match(manager, (pt_view *)link);
    }
    if (is_lost)
        abandon_readbacks(manager);
    else
        save_due_views(manager, period);
}

bool pt_checkpoint_manager_suspends_ttl(const pt_checkpoint_manager *manager) {
    return manager->resuming || manager->closing;
}

bool pt_checkpoint_manager_close(pt_checkpoint_manager *manager) {
    manager->closing = true;
    if (manager->resuming)
        pt_buffer_free(&manager->autosaves);
    abandon_restore(&manager->resuming);
    abandon_restore(&manager->late.restore);
    pt_checkpoint_manager_tick(manager, 0);
    if (manager->small_save_bytes || manager->has_large_save || manager->has_backlog)
        return false;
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
    pt_checkpoint_directory_remove_drafts(&manager->named);
    pt_checkpoint_directory_remove_drafts(&manager->views);
    return pt_autosaves_list(manager, err);
}

bool pt_checkpoint_manager_start(pt_checkpoint_manager *manager, uv_loop_t *loop, pt_error *err) {
    pt_list_init(&manager->unwritten);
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
