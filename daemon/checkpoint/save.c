/* Saving views. Each film is read back, and then written on the manager's disk thread, in a batch
 * with the others that are ready. A batch shares the waits for the disk, as a database's group
 * commit does. */
#include "daemon/checkpoint/manager.h"

#include "base/log.h"
#include "base/parallel.h"
#include "daemon/checkpoint/replace.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

/* Small films share a budget of host memory. One large film at a time is saved beside them, so that
 * neither kind holds up the other. */
enum { SMALL_SAVES_BYTES = 256 << 20, LARGE_SAVE_BYTES = SMALL_SAVES_BYTES / 4 };

struct pt_save {
    pt_list link; /* In `unwritten`. */
    pt_save_params params;
    char name[PT_NAME_SIZE];
    cJSON *extras; /* More keys for an autosave's header. */
    size_t bytes;  /* What an autosave counts for in the budget. */
    pt_readback readback;
    pt_frame frame;
    pt_checkpoint_draft draft;
    /* Whoever sets this first wins: the disk thread to commit the save, or the loop to stop it. */
    atomic_bool is_decided;
    bool is_committed;
    pt_save_result result;
    pt_error error;
};

static size_t bytes_to_save(const pt_view *view) {
    const pt_accumulation *a = view->accumulation;
    pt_film_shape shape = pt_settings_film_shape(&a->settings, a->scene->scene->catches_shadows);
    pt_kernel_film sums = pt_film_layout(&shape);
    return sizeof(pt_save) + 2 * sizeof(uint64_t) * pt_film_sum_count(&sums);
}

bool pt_save_has_room(const pt_checkpoint_manager *manager, const pt_view *view) {
    size_t bytes = bytes_to_save(view);
    return bytes > LARGE_SAVE_BYTES ? !manager->has_large_save
                                    : manager->small_save_bytes + bytes <= SMALL_SAVES_BYTES;
}

static void finish(pt_save *save) {
    pt_checkpoint_manager *manager = save->result.manager;
    if (save->bytes > LARGE_SAVE_BYTES)
        manager->has_large_save = false;
    else
        manager->small_save_bytes -= save->bytes;
    if (save->is_committed)
        manager->registry->counters->checkpoints_saved++;
    else if (save->error.kind)
        manager->registry->counters->checkpoints_failed++;
    if (save->params.finished)
        save->params.finished(save->params.context, &save->result, &save->error);
    cJSON_Delete(save->extras);
    free(save);
}

static void write_draft(void *batch, size_t index, size_t end) {
    (void)end;
    pt_save *save = ((pt_save **)batch)[index];
    pt_buffer file = {0};
    bool is_encoded =
        !save->is_decided && pt_checkpoint_encode(&save->frame, save->extras, &file, &save->error);
    pt_frame_free_pixels(&save->frame);
    save->draft = (pt_checkpoint_draft){
        .directory = save->params.directory, .name = save->name, .number = (unsigned)index};
    if (is_encoded)
        pt_checkpoint_draft_write(&save->draft, &file, &save->error);
    save->result.size = file.size;
    pt_buffer_free(&file);
}

/* An autosave replaces only its own view's file, which never has more samples. */
static void commit(pt_save *save) {
    const pt_checkpoint_directory *directory = save->params.directory;
    pt_save_result *result = &save->result;
    pt_replacement old = {.action = PT_REPLACE};
    if (!save->params.is_autosave &&
        !pt_replacement_decide(&old, directory, save->name, &save->frame, &save->error))
        return;
    if (old.action == PT_KEEP) {
        result->is_kept = true;
        result->spp = old.spp;
        result->size = old.size;
        return;
    }
    if (atomic_exchange(&save->is_decided, true))
        return;
    if (old.action == PT_SET_ASIDE &&
        !pt_replacement_set_aside(directory, save->name, result->set_aside, &save->error))
        return;
    save->is_committed = pt_checkpoint_draft_commit(&save->draft, &save->error);
    if (result->set_aside[0] && !save->is_committed)
        pt_checkpoint_directory_remove(directory, result->set_aside, &(pt_error){0});
    else if (result->set_aside[0])
        pt_log(PT_LOG_WARNING,
               "the checkpoint \"%s\" was from another build, which may have read its files "
               "differently, so it is kept as \"%s\"",
               save->name, result->set_aside);
}

static bool goes_on(const pt_save *save) {
    return !save->error.kind && !save->is_decided;
}

static void write_batch(pt_task *task) {
    pt_checkpoint_manager *manager = PT_OWNER(task, pt_checkpoint_manager, batch_task);
    pt_save **batch = manager->batch;
    pt_parallel_for(manager->batch_count, 1, write_draft, (void *)batch);
    for (uint32_t i = 0; i < manager->batch_count; i++)
        if (goes_on(batch[i]))
            pt_checkpoint_draft_sync(&batch[i]->draft, &batch[i]->error);
    bool has_autosave = false, has_named = false;
    for (uint32_t i = 0; i < manager->batch_count; i++) {
        if (goes_on(batch[i]))
            commit(batch[i]);
        pt_checkpoint_draft_close(&batch[i]->draft);
        *(batch[i]->params.is_autosave ? &has_autosave : &has_named) |= batch[i]->is_committed;
    }
    if (has_autosave)
        pt_sync_folder(manager->views.folder);
    if (has_named)
        pt_sync_folder(manager->named.folder);
}

static void start_batch(pt_checkpoint_manager *manager);

static void batch_written(pt_task *task) {
    pt_checkpoint_manager *manager = PT_OWNER(task, pt_checkpoint_manager, batch_task);
    for (uint32_t i = 0; i < manager->batch_count; i++) {
        pt_frame_free(&manager->batch[i]->frame);
        finish(manager->batch[i]);
    }
    manager->batch_count = 0;
    start_batch(manager);
}

static void start_batch(pt_checkpoint_manager *manager) {
    if (manager->batch_count || pt_list_empty(&manager->unwritten))
        return;
    while (manager->batch_count < PT_MOST_SAVES_IN_A_BATCH && !pt_list_empty(&manager->unwritten))
        manager->batch[manager->batch_count++] =
            PT_OWNER(pt_list_shift(&manager->unwritten), pt_save, link);
    pt_workers_submit(manager->disk, &manager->batch_task, write_batch, batch_written);
}

static void read_back(pt_readback *readback, const pt_frame *frame, const pt_error *err) {
    pt_save *save = PT_OWNER(readback, pt_save, readback);
    if (!frame) {
        save->error = *err;
        finish(save);
        return;
    }
    save->frame = *frame;
    save->result.spp = frame->spp;
    save->result.revision = frame->revision;
    pt_list_append(&save->result.manager->unwritten, &save->link);
    start_batch(save->result.manager);
}

static bool begin_autosave(pt_save *save, const pt_view *view, pt_error *err) {
    pt_save_result *result = &save->result;
    result->ttl = view->entry.ttl;
    result->scene_ttl = view->setup.scene->entry.ttl;
    save->extras = cJSON_CreateObject();
    cJSON_AddStringToObject(save->extras, "view", view->entry.name);
    pt_json_add(save->extras, "ttl", pt_json_positive_or_null(result->ttl));
    pt_json_add(save->extras, "scene_ttl", pt_json_positive_or_null(result->scene_ttl));
    if (!pt_json_check(save->extras, err))
        return false;
    save->bytes = bytes_to_save(view);
    if (save->bytes > LARGE_SAVE_BYTES)
        result->manager->has_large_save = true;
    else
        result->manager->small_save_bytes += save->bytes;
    return true;
}

pt_save *pt_save_start(pt_checkpoint_manager *manager, pt_view *view, const pt_save_params *params,
                       pt_error *err) {
    static const pt_output_specs specs = {.film = true, .for_checkpoint = true};
    if (view->accumulation->error.kind) {
        *err = view->accumulation->error;
        return NULL;
    }
    pt_save *save = pt_alloc(1, sizeof *save, err);
    if (!save)
        return NULL;
    save->result.manager = manager;
    save->params = *params;
    snprintf(save->name, sizeof save->name, "%s", params->name);
    if (params->is_autosave && !begin_autosave(save, view, err)) {
        cJSON_Delete(save->extras);
        free(save);
        return NULL;
    }
    save->readback =
        (pt_readback){.specs = &specs, .account = params->account, .finished = read_back};
    pt_readback_start(&save->readback, view->accumulation);
    return save;
}

bool pt_save_needs_device(const pt_save *save) {
    return save->readback.accumulation != NULL;
}

bool pt_save_try_stop(pt_save *save) {
    return !atomic_exchange(&save->is_decided, true);
}

void pt_save_abandon(pt_save *save) {
    save->is_decided = true;
    save->params.finished = NULL;
    if (pt_save_needs_device(save)) {
        pt_readback_abandon(&save->readback);
        finish(save);
    }
}
