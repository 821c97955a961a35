/* Readbacks: requests that wait for an accumulation's samples, and get them as a frame. */
#include "daemon/scheduler/scheduler_state.h"

#include "base/clock.h"

/* Work that is under way for the readback goes on, and its frame is dropped. */
static void detach(pt_capture *capture) {
    if (capture->accumulation->scheduler->capture == capture)
        capture->accumulation->scheduler->capture = NULL;
    if (capture->accumulation->stream_task)
        capture->accumulation->stream_task->capture = NULL;
    pt_list_remove(&capture->link);
    capture->accumulation = NULL;
}

void pt_readback_deliver(pt_capture *capture, pt_frame *frame, const pt_error *err) {
    if (!capture || err->kind)
        pt_frame_free(frame);
    if (!capture)
        return;
    if (!err->kind && !capture->wishes->for_checkpoint && !frame->is_pick) {
        capture->accumulation->scheduler->counters->frames++;
        capture->accumulation->delivered = frame->done;
    }
    detach(capture);
    capture->finished(capture, err->kind ? NULL : frame, err);
}

void pt_accumulation_fail_captures(pt_accumulation *a, const pt_error *err) {
    while (!pt_list_empty(&a->captures)) {
        pt_capture *capture = PT_OWNER(pt_list_shift(&a->captures), pt_capture, link);
        detach(capture);
        capture->finished(capture, NULL, err);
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
    pt_readback_deliver(s->capture, &s->frame, &s->error);
    pt_scheduler_end_task(s);
}

void pt_readback_submit(pt_scheduler *s, pt_capture *capture) {
    pt_accumulation *a = s->current;
    s->capture = capture;
    a->read_at = pt_now();
    s->frame = pt_accumulation_frame(a);
    pt_frame_plan(&s->frame, capture->wishes, &s->error);
    s->readbacks_in_a_row++;
    pt_workers_submit(s->thread, &s->task, read_back, read_back_done);
}

/* A film can be read only between iterations, when all active pixels have the same samples. */
pt_capture *pt_readback_find_ready(const pt_accumulation *a) {
    if (a->spp == 0 || a->pass_samples || a->stage != PT_POSED || a->scheduler->readbacks_paused)
        return NULL;
    PT_LIST_EACH (link, &a->captures) {
        pt_capture *capture = PT_OWNER(link, pt_capture, link);
        if ((!capture->wait && a->spp >= capture->least_spp) || pt_accumulation_is_done(a))
            return capture;
    }
    return NULL;
}

void pt_accumulation_pass_on(pt_accumulation *a, pt_accumulation *successor) {
    PT_LIST_EACH (link, &a->captures) {
        pt_capture *capture = PT_OWNER(link, pt_capture, link);
        if (capture->wait) {
            detach(capture);
            capture->accumulation = successor;
            pt_list_append(&successor->captures, &capture->link);
        }
    }
}

void pt_capture_start(pt_capture *capture, pt_accumulation *a) {
    capture->accumulation = a;
    pt_list_append(&a->captures, &capture->link);
    pt_accumulation_changed(a);
}

void pt_capture_abandon(pt_capture *capture) {
    pt_accumulation *a = capture->accumulation;
    detach(capture);
    pt_accumulation_changed(a);
}
