/* Arrays and textures that stay on the device. */
#include "gpu/device_state.h"

#include "base/memory.h"

typedef struct {
    void *memory;
    size_t bytes;
} block;

typedef struct {
    pt_backend_texture texture;
    size_t bytes;
} held_texture;

/* Makes room first, so that nothing is made that cannot be listed. */
static bool has_room(pt_allocations *holding, pt_buffer *list, size_t size, pt_error *err) {
    if (!holding->failed && pt_buffer_extend(list, size))
        pt_buffer_truncate(list, list->size - size);
    holding->failed = holding->failed || !pt_buffer_check(list, err);
    return !holding->failed;
}

const void *pt_upload(pt_allocations *holding, const void *contents, size_t bytes, pt_error *err) {
    if (!bytes || !has_room(holding, &holding->blocks, sizeof(block), err))
        return NULL;
    block made = {pt_device_allocate(holding->device, bytes, contents, err), bytes};
    holding->failed = !made.memory;
    if (made.memory) {
        pt_buffer_append(&holding->blocks, &made, sizeof made);
        holding->bytes += bytes;
    }
    return made.memory;
}

const void *pt_upload_edited(pt_allocations *holding, const void *resident, size_t bytes,
                             const pt_splice *splices, size_t count, pt_error *err) {
    pt_backend *backend = holding->device->backend;
    size_t total = bytes;
    for (size_t i = 0; i < count; i++)
        total = PT_MAX(total, splices[i].offset + splices[i].bytes);
    char *copy = (char *)pt_upload(holding, NULL, total, err);
    bool done = copy && backend->calls->copy(backend, copy, resident, bytes, err);
    for (size_t i = 0; done && i < count; i++)
        done = backend->calls->copy(backend, copy + splices[i].offset, splices[i].data,
                                    splices[i].bytes, err);
    holding->failed = !done;
    return done ? copy : NULL;
}

bool pt_empty_spans(pt_allocations *holding, const pt_primitive *primitives, uint32_t count,
                    const uint8_t *marks, uint32_t span_count, pt_error *err) {
    pt_backend *backend = holding->device->backend;
    pt_chore chore = {.count = count,
                      .input = pt_upload(holding, marks, span_count, err),
                      .output = (void *)primitives};
    return chore.input && backend->calls->run_chore(backend, PT_CHORE_empty, &chore, NULL, 0, err);
}

pt_texture_handle pt_upload_texture(pt_allocations *holding, const pt_texture_data *data,
                                    pt_error *err) {
    pt_backend *backend = holding->device->backend;
    held_texture made = {.bytes = pt_texture_bytes(data)};
    holding->failed = !has_room(holding, &holding->textures, sizeof made, err) ||
                      !pt_device_spend(holding->device, made.bytes, err);
    if (holding->failed)
        return 0;
    if (!backend->calls->create_texture(backend, data, &made.texture, err)) {
        pt_device_refund(holding->device, made.bytes);
        holding->failed = true;
        return 0;
    }
    pt_buffer_append(&holding->textures, &made, sizeof made);
    holding->bytes += made.bytes;
    return made.texture.handle;
}

void pt_allocations_free(pt_allocations *holding) {
    for (uint32_t i = 0; i < PT_ITEM_COUNT(holding->blocks, block); i++) {
        const block *held = &PT_ITEMS(holding->blocks, block)[i];
        pt_device_release(holding->device, held->memory, held->bytes);
    }
    for (uint32_t i = 0; i < PT_ITEM_COUNT(holding->textures, held_texture); i++) {
        const held_texture *held = &PT_ITEMS(holding->textures, held_texture)[i];
        pt_backend *backend = holding->device->backend;
        backend->calls->destroy_texture(backend, &held->texture);
        pt_device_refund(holding->device, held->bytes);
    }
    pt_buffer_free(&holding->blocks);
    pt_buffer_free(&holding->textures);
    *holding = (pt_allocations){.device = holding->device};
}
