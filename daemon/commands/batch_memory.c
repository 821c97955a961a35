#include "daemon/commands/batch_memory.h"

#include <inttypes.h>
#include <sodium.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct pt_memory_task {
    pt_task task;
    pt_batch_memory *owner;      /* That waits for the task, or NULL. */
    pt_destination *destination; /* Retained, or NULL. */
    /* For opening memory on the card: */
    pt_device *device;
    pt_ipc_handle handle;
    size_t bytes;
    pt_error error;
} memory_task;

static void task_done(pt_task *done) {
    memory_task *task = PT_OWNER(done, memory_task, task);
    pt_batch_memory *owner = task->owner;
    if (owner) {
        owner->awaited = NULL;
        owner->destination = task->destination;
        owner->resume(owner, task->error.kind ? &task->error : NULL);
    } else {
        pt_release(task->destination);
    }
    free(task);
}

static bool submit(pt_batch_memory *memory, memory_task params, void (*work)(pt_task *),
                   pt_error *err) {
    memory_task *task = pt_alloc(1, sizeof *task, err);
    if (!task)
        return false;
    *task = params;
    if (task->owner)
        memory->awaited = task;
    pt_workers_submit(memory->encoder->pool, &task->task, work, task_done);
    return true;
}

static void release(pt_task *work) {
    memory_task *task = PT_OWNER(work, memory_task, task);
    pt_release(task->destination);
    task->destination = NULL;
}

static void prefault(pt_task *work) {
    pt_destination_prefault(PT_OWNER(work, memory_task, task)->destination);
    release(work);
}

static void open_on_card(pt_task *work) {
    memory_task *task = PT_OWNER(work, memory_task, task);
    task->destination =
        pt_destination_open_on_card(task->device, &task->handle, task->bytes, &task->error);
    if (!task->destination)
        pt_error_prepend(&task->error, "cuda_ipc_handle");
}

/* Runs `work` on a reference of the caller's, which is released here if there is no memory for a
 * task. */
static void hand_over(pt_batch_memory *memory, memory_task task, void (*work)(pt_task *)) {
    if (task.destination && !submit(memory, task, work, &(pt_error){0}))
        pt_release(task.destination);
}

static bool map_memfd(pt_batch_memory *memory, const pt_call *call, size_t bytes, pt_error *err) {
    int descriptor = *call->descriptor;
    if (descriptor < 0)
        return pt_fail(err, PT_E_INVALID_PARAMS, "memory: no descriptor came with the request");
    memory->destination = pt_destination_map(call->registry->device, descriptor, bytes, err);
    close(descriptor);
    *call->descriptor = -1;
    if (!memory->destination)
        return pt_fail_in(err, "memory");
    hand_over(memory, (memory_task){.destination = pt_retain(memory->destination)}, prefault);
    return true;
}

static bool start_on_card(pt_batch_memory *memory, const pt_call *call, size_t bytes,
                          pt_error *err) {
    memory_task task = {.owner = memory, .device = call->registry->device, .bytes = bytes};
    const char *digits = pt_json_string(call->params, "cuda_ipc_handle", "");
    if (strlen(digits) != 2 * sizeof task.handle ||
        sodium_hex2bin(task.handle.bytes, sizeof task.handle, digits, strlen(digits), NULL, NULL,
                       NULL) != 0)
        return pt_fail(err, PT_E_INVALID_PARAMS, "cuda_ipc_handle: it must be %zu hex digits",
                       2 * sizeof task.handle);
    return submit(memory, task, open_on_card, err);
}

static bool reserve_reply(pt_batch_memory *memory, size_t bytes, pt_error *err) {
    pt_encoder *encoder = memory->encoder;
    if (encoder->batch_bytes + bytes > *encoder->max_backlog_bytes)
        return pt_fail(err, PT_E_LIMIT,
                       "the reply's %zu bytes, with %" PRIu64
                       " of other batches, are more than reply_quota_bytes (%" PRIu64 ")",
                       bytes, encoder->batch_bytes, *encoder->max_backlog_bytes);
    memory->reply_bytes = bytes;
    encoder->batch_bytes += bytes;
    return true;
}

bool pt_batch_memory_open(pt_batch_memory *memory, pt_encoder *encoder, const pt_call *call,
                          size_t bytes, size_t more_bytes, pt_error *err) {
    static const char *const places[] = {"reply", "memfd", "cuda", NULL};
    memory->encoder = encoder;
    memory->place = pt_json_choice(call->params, "memory", places, PT_MEMORY_IN_REPLY);
    if (memory->place != PT_MEMORY_ON_CARD && pt_json_get(call->params, "cuda_ipc_handle"))
        return pt_fail(err, PT_E_INVALID_PARAMS, "cuda_ipc_handle: it needs the `memory` \"cuda\"");
    if (memory->place != PT_MEMORY_IN_REPLY && !call->descriptor)
        return pt_fail(err, PT_E_FORBIDDEN, "memory: \"%s\" needs a Unix socket",
                       places[memory->place]);
    if (!bytes) /* The batch has only labels. */
        memory->place = PT_MEMORY_IN_REPLY;
    if (memory->place == PT_MEMORY_IN_MEMFD)
        return map_memfd(memory, call, bytes, err);
    if (memory->place == PT_MEMORY_ON_CARD)
        return start_on_card(memory, call, bytes, err);
    if (!reserve_reply(memory, bytes + more_bytes, err))
        return false;
    memory->destination = pt_destination_allocate(call->registry->device, bytes + more_bytes, err);
    return memory->destination != NULL;
}

void pt_batch_memory_finish(pt_batch_memory *memory) {
    if (memory->place != PT_MEMORY_ON_CARD)
        return;
    hand_over(memory, (memory_task){.owner = memory, .destination = memory->destination}, release);
    memory->destination = NULL;
}

void pt_batch_memory_close(pt_batch_memory *memory) {
    if (memory->awaited)
        memory->awaited->owner = NULL;
    if (memory->encoder) {
        memory->encoder->batch_bytes -= memory->reply_bytes;
        hand_over(memory, (memory_task){.destination = memory->destination}, release);
    }
    *memory = (pt_batch_memory){0};
}
