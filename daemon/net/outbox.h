/* What waits to be sent through libwebsockets, which takes only a little at a time. */
#pragma once

#include "daemon/net/session.h"

typedef struct {
    pt_list pieces;
    size_t size;
} pt_outbox;

/* Takes the bytes, unless it fails. */
bool pt_outbox_put(pt_outbox *outbox, pt_buffer *bytes, pt_piece piece);

typedef struct {
    size_t size;
    bool is_text, ends_message;
} pt_portion;

/* Moves up to `most` bytes to `out`, all of one message. */
pt_portion pt_outbox_take(pt_outbox *outbox, unsigned char *out, size_t most);
void pt_outbox_clear(pt_outbox *outbox);

static inline bool pt_outbox_is_empty(const pt_outbox *outbox) {
    return pt_list_empty(&outbox->pieces);
}
