/* Saving one view: capture its film, and encode and write it on the keeper's thread. */
#include "daemon/checkpoint/manager.h"

#include <stdio.h>
#include <stdlib.h>

struct pt_save {
    pt_keeper *keeper;
    pt_save_order order;
    char name[PT_NAME_SIZE];
    cJSON *extras;
    pt_capture capture;
    pt_task task;
    pt_frame frame;
    size_t size;
    pt_error error;
};

static void finish(pt_save *save) {
    if (save->order.finished)
        save->order.finished(save->order.context, save->error.kind ? NULL : &save->frame,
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
        pt_shelf_write(save->order.shelf, save->name, &file, &save->error);
    save->size = file.size;
    pt_buffer_free(&file);
}

static void written(pt_task *task) {
    pt_save *save = PT_OWNER(task, pt_save, task);
    pt_counters *counters = save->keeper->registry->counters;
    *(save->error.kind ? &counters->checkpoints_failed : &counters->checkpoints_saved) += 1;
    pt_frame_free(&save->frame);
    finish(save);
}

static void captured(pt_capture *capture, const pt_frame *frame, const pt_error *err) {
    pt_save *save = PT_OWNER(capture, pt_save, capture);
    if (frame) {
        save->frame = *frame;
        pt_workers_submit(save->keeper->disk, &save->task, write_film, written);
    } else {
        save->keeper->registry->counters->checkpoints_failed++;
        save->error = *err;
        finish(save);
    }
}

pt_save *pt_save_start(pt_keeper *keeper, pt_view *view, const pt_save_order *order,
                       pt_error *err) {
    static const pt_wishes wishes = {.film = true, .for_keeping = true};
    if (view->accumulation->error.kind) {
        *err = view->accumulation->error;
        return NULL;
    }
    pt_save *save = pt_alloc(1, sizeof *save, err);
    if (!save)
        return NULL;
    save->keeper = keeper;
    save->order = *order;
    snprintf(save->name, sizeof save->name, "%s", order->name);
    if (order->to_resume) {
        save->extras = cJSON_CreateObject();
        cJSON_AddStringToObject(save->extras, "view", view->entry.name);
        pt_json_add(save->extras, "ttl", pt_json_positive_or_null(view->entry.ttl));
        pt_json_add(save->extras, "scene_ttl",
                    pt_json_positive_or_null(view->setup.scene->entry.ttl));
    }
    if (order->to_resume && !pt_json_check(save->extras, err)) {
        cJSON_Delete(save->extras);
        free(save);
        return NULL;
    }
    save->capture = (pt_capture){.wishes = &wishes, .finished = captured};
    pt_capture_start(&save->capture, view->accumulation);
    return save;
}

void pt_save_abandon(pt_save *save) {
    save->order.finished = NULL;
    if (save->capture.accumulation) {
        pt_capture_abandon(&save->capture);
        finish(save);
    }
}
