/* Getting and giving up the destination of a batch, as its `memory` says. What calls the driver or
 * walks page tables runs on the codec pool. Loop thread only. */
#pragma once

#include "daemon/commands/encoder.h"

/* Starts zeroed. */
typedef struct pt_batch_memory {
    enum { PT_MEMORY_IN_REPLY, PT_MEMORY_IN_MEMFD, PT_MEMORY_ON_CARD } place;
    pt_destination *destination;
    pt_encoder *encoder;
    uint64_t reply_bytes; /* Its share of the encoder's batch_bytes. */
    /* While this is set the owner must wait. `resume` is then called, with an error or NULL. */
    struct pt_memory_task *awaited;
    void (*resume)(struct pt_batch_memory *memory, const pt_error *err);
} pt_batch_memory;

/* For arrays of `bytes`, which in the reply are followed by `more_bytes`. Set `resume` first. */
bool pt_batch_memory_open(pt_batch_memory *memory, pt_encoder *encoder, const pt_call *call,
                          size_t bytes, size_t more_bytes, pt_error *err);
/* Once all pictures are written. A client may free its memory on the card as soon as it has the
 * reply, so the reply has to wait until the daemon has closed that memory. */
void pt_batch_memory_finish(pt_batch_memory *memory);
/* `resume` is not called after this. */
void pt_batch_memory_close(pt_batch_memory *memory);
