#include "daemon/commands/encoder.h"

static void set_backlog(pt_encoder *encoder, uint64_t bytes) {
    encoder->backlog_bytes = bytes;
    pt_scheduler_pause_readbacks(encoder->scheduler, bytes > *encoder->max_backlog_bytes);
}

static void encode(pt_task *task) {
    pt_encoding *e = PT_OWNER(task, pt_encoding, task);
    if (pt_frame_finish(&e->frame, e->max_width, &e->cancelled, &e->error))
        pt_outputs_encode(e->outputs, &e->frame, &e->reply, &e->error);
    pt_frame_free_pixels(&e->frame);
}

static void encoded(pt_task *task) {
    pt_encoding *e = PT_OWNER(task, pt_encoding, task);
    if (!e->cancelled && e->frame.oidn_seconds > 0)
        pt_scheduler_charge_host_work(e->encoder->scheduler, e->readback, e->frame.oidn_seconds);
    pt_frame_free(&e->frame);
    set_backlog(e->encoder, e->encoder->backlog_bytes - e->frame.bytes);
    e->done(e);
}

void pt_encoding_start(pt_encoding *e) {
    pt_workers *pool = e->encoder->pool;
    for (uint32_t i = 0; i < e->frame.image_count; i++)
        if (e->frame.images[i].oidn == PT_OIDN_ON_HOST)
            pool = e->encoder->oidn_thread;
    set_backlog(e->encoder, e->encoder->backlog_bytes + e->frame.bytes);
    pt_workers_submit(pool, &e->task, encode, encoded);
}

void pt_encoding_cancel(pt_encoding *e) {
    atomic_store(&e->cancelled, true);
}
