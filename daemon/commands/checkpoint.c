/* checkpoint.save, checkpoint.list and checkpoint.delete. */
#include "daemon/commands/handlers.h"

#include "daemon/store/film_file.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

static void saved(void *context, const pt_save_result *save, const pt_error *err) {
    pt_call *call = context;
    if (err->kind) {
        pt_call_finish(call, NULL, err);
        return;
    }
    const char *view = pt_name_param(call, "view");
    cJSON *result = cJSON_CreateObject();
    cJSON_AddStringToObject(result, "name", pt_json_string(call->params, "name", view));
    cJSON_AddStringToObject(result, "view", view);
    cJSON_AddNumberToObject(result, "spp", save->spp);
    cJSON_AddNumberToObject(result, "size", (double)save->size);
    if (save->is_kept)
        cJSON_AddTrueToObject(result, "kept");
    if (save->set_aside[0])
        cJSON_AddStringToObject(result, "set_aside", save->set_aside);
    pt_call_reply(call, result);
}

static void abandon_save(void *save) {
    pt_save_abandon(save);
}

static bool try_stop_save(void *save) {
    return pt_save_try_stop(save);
}

bool pt_command_checkpoint_save(pt_checkpoint_manager *checkpoints, pt_call *call, pt_error *err) {
    static const pt_job_kind kind = {
        .abandon = abandon_save, .try_stop = try_stop_save, .stage = "storing"};
    const char *view_name = pt_name_param(call, "view");
    pt_save_params params = {.directory = pt_checkpoint_manager_directory(checkpoints, err),
                             .name = pt_json_string(call->params, "name", view_name),
                             .account = call->account,
                             .finished = saved,
                             .context = call};
    char path[PATH_MAX]; /* Only to refuse a bad name before any work is done. */
    if (!params.directory ||
        !pt_checkpoint_directory_path(params.directory, params.name, path, err))
        return false;
    pt_view *view = pt_registry_find_view(call->registry, view_name, err);
    if (!view || !pt_call_scene(call, view->setup.scene->entry.name, err))
        return false;
    pt_save *save = pt_save_start(checkpoints, view, &params, err);
    if (!save)
        return false;
    return pt_call_becomes_job(call, &kind, save);
}

/* Listing or deleting, on the checkpoint manager's disk thread. */
typedef struct {
    pt_task task;
    pt_call *call; /* NULL once the job has been abandoned. */
    const pt_checkpoint_directory *directory;
    char name[PT_NAME_SIZE];
    /* Whoever sets this first wins: the disk thread to delete, or the loop to stop the job. */
    atomic_bool is_decided;
    cJSON *result;
    pt_error error;
} directory_job;

/* Adds `spp` from the checkpoint's header, or `error` if that cannot be read. */
static void add_samples(const pt_checkpoint_directory *directory, const char *name, cJSON *json) {
    char path[PATH_MAX];
    pt_error err;
    cJSON *header = pt_checkpoint_directory_path(directory, name, path, &err)
                        ? pt_film_file_peek(path, &err)
                        : NULL;
    if (header)
        cJSON_AddNumberToObject(json, "spp", pt_json_number(header, "spp", 0));
    else
        cJSON_AddStringToObject(json, "error", err.message);
    cJSON_Delete(header);
}

static void list(pt_task *task) {
    directory_job *job = PT_OWNER(task, directory_job, task);
    pt_buffer items = {0};
    cJSON *all = cJSON_AddArrayToObject(job->result, "checkpoints");
    bool listed = pt_checkpoint_directory_list(job->directory, &items, &job->error);
    for (uint32_t i = 0; listed && i < PT_ITEM_COUNT(items, pt_checkpoint_entry); i++) {
        const pt_checkpoint_entry *item = &PT_ITEMS(items, pt_checkpoint_entry)[i];
        cJSON *json = cJSON_CreateObject();
        cJSON_AddStringToObject(json, "name", item->name);
        cJSON_AddNumberToObject(json, "size", (double)item->size);
        cJSON_AddNumberToObject(json, "saved", item->saved);
        add_samples(job->directory, item->name, json);
        pt_json_push(all, json);
    }
    pt_buffer_free(&items);
}

static void delete_one(pt_task *task) {
    directory_job *job = PT_OWNER(task, directory_job, task);
    if (atomic_exchange(&job->is_decided, true))
        return;
    cJSON_AddStringToObject(job->result, "name", job->name);
    if (!pt_checkpoint_directory_remove(job->directory, job->name, &job->error))
        pt_error_prepend(&job->error, "the checkpoint \"%s\"", job->name);
}

static void answer(pt_task *task) {
    directory_job *job = PT_OWNER(task, directory_job, task);
    if (job->call && !job->error.kind) {
        pt_call_reply(job->call, job->result);
    } else {
        cJSON_Delete(job->result);
        if (job->call)
            pt_call_finish(job->call, NULL, &job->error);
    }
    free(job);
}

static bool try_stop_job(void *work) {
    return !atomic_exchange(&((directory_job *)work)->is_decided, true);
}

static void abandon_job(void *work) {
    directory_job *job = work;
    job->is_decided = true;
    job->call = NULL;
}

static bool run_on_disk_thread(pt_checkpoint_manager *checkpoints, pt_call *call,
                               void (*work)(pt_task *), pt_error *err) {
    static const pt_job_kind kind = {
        .abandon = abandon_job, .try_stop = try_stop_job, .stage = "storing"};
    const pt_checkpoint_directory *directory = pt_checkpoint_manager_directory(checkpoints, err);
    if (!directory)
        return false;
    directory_job *job = pt_alloc(1, sizeof *job, err);
    if (!job)
        return false;
    *job = (directory_job){.call = call, .directory = directory, .result = cJSON_CreateObject()};
    snprintf(job->name, sizeof job->name, "%s", pt_json_string(call->params, "name", ""));
    pt_workers_submit(checkpoints->disk, &job->task, work, answer);
    return pt_call_becomes_job(call, &kind, job);
}

bool pt_command_checkpoint_list(pt_checkpoint_manager *checkpoints, pt_call *call, pt_error *err) {
    return run_on_disk_thread(checkpoints, call, list, err);
}

bool pt_command_checkpoint_delete(pt_checkpoint_manager *checkpoints, pt_call *call,
                                  pt_error *err) {
    return run_on_disk_thread(checkpoints, call, delete_one, err);
}
