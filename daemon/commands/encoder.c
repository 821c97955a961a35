#include "daemon/commands/encoder.h"

static void set_backlog(pt_encoder *encoder, uint64_t bytes) {
    encoder->backlog_bytes = bytes;
    pt_scheduler_pause_readbacks(encoder->scheduler, bytes > *encoder->max_backlog_bytes);
}

void pt_encoder_add_backlog(pt_encoder *encoder, const pt_frame *frame) {
    set_backlog(encoder, encoder->backlog_bytes + frame->bytes);
}

void pt_encoder_remove_backlog(pt_encoder *encoder, const pt_frame *frame) {
    set_backlog(encoder, encoder->backlog_bytes - frame->bytes);
}
