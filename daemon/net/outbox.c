#include "daemon/net/outbox.h"

#include <stdlib.h>

typedef struct {
    pt_list link;
    pt_buffer bytes;
    size_t taken;
    pt_piece piece;
} waiting_piece;

bool pt_outbox_put(pt_outbox *outbox, pt_buffer *bytes, pt_piece piece) {
    waiting_piece *waiting = bytes->failed ? NULL : malloc(sizeof *waiting);
    if (!waiting)
        return false;
    *waiting = (waiting_piece){.bytes = *bytes, .piece = piece};
    pt_list_append(&outbox->pieces, &waiting->link);
    outbox->size += bytes->size;
    return true;
}

static void drop_first(pt_outbox *outbox) {
    waiting_piece *first = (waiting_piece *)pt_list_shift(&outbox->pieces);
    pt_buffer_free(&first->bytes);
    free(first);
}

pt_portion pt_outbox_take(pt_outbox *outbox, unsigned char *out, size_t most) {
    pt_portion portion = {0};
    while (!pt_outbox_is_empty(outbox) && portion.size < most && !portion.ends_message) {
        waiting_piece *first = (waiting_piece *)outbox->pieces.next;
        size_t size = PT_MIN(most - portion.size, first->bytes.size - first->taken);
        memcpy(out + portion.size, pt_buffer_text(&first->bytes) + first->taken, size);
        first->taken += size;
        portion.size += size;
        portion.is_text = first->piece != PT_PIECE_BYTES;
        if (first->taken < first->bytes.size)
            break;
        portion.ends_message = first->piece != PT_PIECE_TEXT;
        drop_first(outbox);
    }
    outbox->size -= portion.size;
    return portion;
}

void pt_outbox_clear(pt_outbox *outbox) {
    while (outbox->pieces.next && !pt_outbox_is_empty(outbox))
        drop_first(outbox);
    outbox->size = 0;
}
