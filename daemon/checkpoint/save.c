/* Saving one view: read its film back, then encode and write it on the manager's disk thread. */
#include "daemon/checkpoint/manager.h"

#include <stdio.h>
#include <stdlib.h>

struct pt_save {
    pt_checkpoint_manager *manager;
    pt_save_params params;
    char name[PT_NAME_SIZE];
    cJSON *extras; /* More keys for an autosave's header. */
    pt_readback readback;
    pt_task task;
    pt_frame frame;
    size_t size;
    pt_error error;
};

static void finish(pt_save *save) {
    if (save->params.finished)
        save->params.finished(save->params.context, save->error.kind ? NULL : &save->frame,
                              save->size, &save->error);
    cJSON_Delete(save->extras);
    free(save);
}

static void write_film(pt_task *task) {
    pt_save *save = PT_OWNER(task, pt_save, task);
    pt_buffer file = {0};
    bool encoded = pt_checkpoint_encode(&save->frame, save->extras, &file, &save->error);
    pt_frame_free_pixels(&save->frame);
    if (encoded)
        pt_checkpoint_directory_write(save->params.directory, save->name, &file, &save->error);
    save->size = file.size;
    pt_buffer_free(&file);
}

static void written(pt_task *task) {
    pt_save *save = PT_OWNER(task, pt_save, task);
    pt_counters *counters = save->manager->registry->counters;
    if (save->error.kind)
        counters->checkpoints_failed++;
    else
        counters->checkpoints_saved++;
    pt_frame_free(&save->frame);
    finish(save);
}

static void read_back(pt_readback *readback, const pt_frame *frame, const pt_error *err) {
    pt_save *save = PT_OWNER(readback, pt_save, readback);
    if (frame) {
        save->frame = *frame;
        pt_workers_submit(save->manager->disk, &save->task, write_film, written);
    } else {
        save->manager->registry->counters->checkpoints_failed++;
        save->error = *err;
        finish(save);
    }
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
    save->manager = manager;
    save->params = *params;
    snprintf(save->name, sizeof save->name, "%s", params->name);
    if (params->is_autosave) {
        save->extras = cJSON_CreateObject();
        cJSON_AddStringToObject(save->extras, "view", view->entry.name);
        pt_json_add(save->extras, "ttl", pt_json_positive_or_null(view->entry.ttl));
        pt_json_add(save->extras, "scene_ttl",
                    pt_json_positive_or_null(view->setup.scene->entry.ttl));
    }
    if (params->is_autosave && !pt_json_check(save->extras, err)) {
        cJSON_Delete(save->extras);
        free(save);
        return NULL;
    }
    save->readback =
        (pt_readback){.specs = &specs, .account = params->account, .finished = read_back};
    pt_readback_start(&save->readback, view->accumulation);
    return save;
}

void pt_save_abandon(pt_save *save) {
    save->params.finished = NULL;
    if (save->readback.accumulation) {
        pt_readback_abandon(&save->readback);
        finish(save);
    }
}
