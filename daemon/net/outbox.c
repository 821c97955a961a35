#include "daemon/net/outbox.h"

#include <stdlib.h>

typedef struct {
    pt_list link;
    pt_buffer bytes;
    size_t taken;
    pt_fragment fragment;
} queued_fragment;

bool pt_outbox_put(pt_outbox *outbox, pt_buffer *bytes, pt_fragment fragment) {
    queued_fragment *queued = bytes->failed ? NULL : malloc(sizeof *queued);
    if (!queued)
        return false;
    *queued = (queued_fragment){.bytes = *bytes, .fragment = fragment};
    pt_list_append(&outbox->fragments, &queued->link);
    outbox->size += bytes->size;
    return true;
}

static void drop_first(pt_outbox *outbox) {
    queued_fragment *first = (queued_fragment *)pt_list_shift(&outbox->fragments);
    pt_buffer_free(&first->bytes);
    free(first);
}

pt_portion pt_outbox_take(pt_outbox *outbox, unsigned char *out, size_t capacity) {
    pt_portion portion = {0};
    while (!pt_outbox_is_empty(outbox) && portion.size < capacity && !portion.ends_message) {
        queued_fragment *first = (queued_fragment *)outbox->fragments.next;
        size_t size = PT_MIN(capacity - portion.size, first->bytes.size - first->taken);
        memcpy(out + portion.size, pt_buffer_text(&first->bytes) + first->taken, size);
        first->taken += size;
        portion.size += size;
        portion.is_text = first->fragment != PT_FRAGMENT_BYTES;
        if (first->taken < first->bytes.size)
            break;
        portion.ends_message = first->fragment != PT_FRAGMENT_TEXT;
        drop_first(outbox);
    }
    outbox->size -= portion.size;
    return portion;
}

void pt_outbox_clear(pt_outbox *outbox) {
    while (outbox->fragments.next && !pt_outbox_is_empty(outbox))
        drop_first(outbox);
    outbox->size = 0;
}
