/* The queue of fragments that wait to be sent through libwebsockets, which takes only a small
 * portion at a time. */
#pragma once

#include "daemon/net/session.h"

typedef struct {
    pt_list fragments;
    size_t size; /* The bytes that have not been taken. */
} pt_outbox;

/* Takes the bytes, unless it fails. */
bool pt_outbox_put(pt_outbox *outbox, pt_buffer *bytes, pt_fragment fragment);

/* The bytes of one write. */
typedef struct {
    size_t size;
    bool is_text, ends_message;
} pt_portion;

/* Moves up to `capacity` bytes to `out`. They all belong to one message. */
pt_portion pt_outbox_take(pt_outbox *outbox, unsigned char *out, size_t capacity);
void pt_outbox_clear(pt_outbox *outbox);

static inline bool pt_outbox_is_empty(const pt_outbox *outbox) {
    return pt_list_empty(&outbox->fragments);
}
