/* Readbacks: requests that wait for an accumulation's samples, and get them as a frame. */
#include "daemon/scheduler/scheduler_state.h"

#include "base/clock.h"

/* Work that is under way for the readback goes on, and its frame is dropped. */
static void detach(pt_readback *readback) {
    if (readback->accumulation->scheduler->readback == readback)
        readback->accumulation->scheduler->readback = NULL;
    if (readback->accumulation->stream_task)
        readback->accumulation->stream_task->readback = NULL;
    pt_list_remove(&readback->link);
    readback->accumulation = NULL;
}

void pt_readback_deliver(pt_readback *readback, pt_frame *frame, const pt_error *err) {
    if (!readback || err->kind)
        pt_frame_free(frame);
    if (!readback)
        return;
    if (!err->kind && !readback->specs->for_checkpoint && !frame->is_pick) {
        readback->accumulation->scheduler->counters->frames++;
        readback->accumulation->delivered = frame->done;
    }
    detach(readback);
    readback->finished(readback, err->kind ? NULL : frame, err);
}

void pt_accumulation_fail_readbacks(pt_accumulation *a, const pt_error *err) {
    while (!pt_list_empty(&a->readbacks)) {
        pt_readback *readback = PT_OWNER(pt_list_shift(&a->readbacks), pt_readback, link);
        detach(readback);
        readback->finished(readback, NULL, err);
    }
}

/* On the device's thread. */
static void read_back(pt_task *task) {
    pt_scheduler *s = PT_OWNER(task, pt_scheduler, task);
    if (!s->error.kind)
        pt_frame_resolve(&s->frame, s->film, pt_accumulation_kernel_scene(s->current),
                         &s->kernel_settings, &s->error);
}

static void read_back_done(pt_task *task) {
    pt_scheduler *s = PT_OWNER(task, pt_scheduler, task);
    pt_readback_deliver(s->readback, &s->frame, &s->error);
    pt_scheduler_end_task(s);
}

void pt_readback_submit(pt_scheduler *s, pt_readback *readback) {
    pt_accumulation *a = s->current;
    s->readback = readback;
    a->read_at = pt_now();
    s->frame = pt_accumulation_frame(a);
    pt_frame_plan(&s->frame, readback->specs, &s->error);
    s->readbacks_in_a_row++;
    pt_workers_submit(s->thread, &s->task, read_back, read_back_done);
}

/* A film can be read only between iterations, when all active pixels have the same samples. */
pt_readback *pt_readback_find_ready(const pt_accumulation *a) {
    if (a->spp == 0 || a->iteration_samples || a->stage != PT_POSED ||
        a->scheduler->readbacks_paused)
        return NULL;
    PT_LIST_EACH (link, &a->readbacks) {
        pt_readback *readback = PT_OWNER(link, pt_readback, link);
        if ((!readback->wait && a->spp >= readback->least_spp) || pt_accumulation_is_done(a))
            return readback;
    }
    return NULL;
}

void pt_accumulation_move_readbacks(pt_accumulation *a, pt_accumulation *successor) {
    PT_LIST_EACH (link, &a->readbacks) {
        pt_readback *readback = PT_OWNER(link, pt_readback, link);
        if (readback->wait) {
            detach(readback);
            readback->accumulation = successor;
            pt_list_append(&successor->readbacks, &readback->link);
        }
    }
}

void pt_readback_start(pt_readback *readback, pt_accumulation *a) {
    readback->accumulation = a;
    pt_list_append(&a->readbacks, &readback->link);
    pt_accumulation_changed(a);
}

void pt_readback_abandon(pt_readback *readback) {
    pt_accumulation *a = readback->accumulation;
    detach(readback);
    pt_accumulation_changed(a);
}
