/* Allocation lists: the arrays and textures that stay on the device for a scene. */
#include "gpu/device_state.h"

#include "base/memory.h"
#include "gpu/texels.h"

#include <stdlib.h>

typedef struct {
    void *memory;
    size_t bytes;
} block;

typedef struct {
    pt_backend_texture texture;
    size_t bytes;
} texture_entry;

/* Reserves a list's next entry, so that nothing is allocated that could not be recorded. */
static bool reserve_entry(pt_allocations *allocations, pt_buffer *list, size_t size,
                          pt_error *err) {
    if (!allocations->failed && pt_buffer_extend(list, size))
        pt_buffer_truncate(list, list->size - size);
    allocations->failed = allocations->failed || !pt_buffer_check(list, err);
    return !allocations->failed;
}

const void *pt_upload(pt_allocations *allocations, const void *contents, size_t bytes,
                      pt_error *err) {
    if (!bytes || !reserve_entry(allocations, &allocations->blocks, sizeof(block), err))
        return NULL;
    pt_device *device = allocations->device;
    block made = {.memory = allocations->is_outside_budget
                                ? pt_device_allocate_outside_budget(device, bytes, contents, err)
                                : pt_device_allocate(device, bytes, contents, err),
                  .bytes = bytes};
    allocations->failed = !made.memory;
    if (made.memory) {
        pt_buffer_append(&allocations->blocks, &made, sizeof made);
        allocations->bytes += bytes;
    }
    return made.memory;
}

static size_t aligned(size_t bytes) {
    return (bytes + 15) / 16 * 16;
}

/* Each copy waits for the device, so small arrays are gathered and copied together, up to this many
 * bytes at a time. */
enum { GATHERED_BYTES = 1 << 20 };

/* Gathers as many of the arrays as fit in `room`, and returns how many that is. */
static size_t gather(const pt_host_array *arrays, size_t count, char *room, size_t *bytes) {
    size_t taken = 0;
    for (*bytes = 0; taken < count && *bytes + arrays[taken].bytes <= GATHERED_BYTES; taken++) {
        if (arrays[taken].bytes)
            memcpy(room + *bytes, arrays[taken].data, arrays[taken].bytes);
        *bytes += aligned(arrays[taken].bytes);
    }
    return taken;
}

static bool copy_arrays(pt_backend *backend, char *memory, const pt_host_array *arrays,
                        size_t count, char *room, pt_error *err) {
    for (size_t i = 0; backend->calls->copy && i < count;) {
        size_t bytes, taken = gather(arrays + i, count - i, room, &bytes);
        if (!taken)
            bytes = arrays[i].bytes;
        if (bytes &&
            !backend->calls->copy(backend, memory, taken ? room : arrays[i].data, bytes, err))
            return false;
        memory += aligned(bytes);
        i += PT_MAX(taken, 1);
    }
    return true;
}

bool pt_upload_arrays(pt_allocations *allocations, pt_host_array *arrays, size_t count,
                      pt_error *err) {
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += aligned(arrays[i].bytes);
    char *room = allocations->failed ? NULL : pt_alloc(PT_MIN(bytes, GATHERED_BYTES), 1, err);
    allocations->failed = !room;
    bool is_small = room && bytes <= GATHERED_BYTES;
    if (is_small)
        gather(arrays, count, room, &bytes);
    char *memory = (char *)pt_upload(allocations, is_small ? room : NULL, bytes, err);
    if (memory && !is_small)
        allocations->failed =
            !copy_arrays(allocations->device->backend, memory, arrays, count, room, err);
    free(room);
    for (size_t i = 0, offset = 0; i < count; offset += aligned(arrays[i++].bytes))
        arrays[i].resident = memory && arrays[i].bytes ? memory + offset : NULL;
    return !allocations->failed;
}

static pt_texture_handle upload_as_it_is(pt_allocations *allocations, const pt_texture_data *data,
                                         pt_error *err) {
    pt_backend *backend = allocations->device->backend;
    texture_entry made = {.bytes = pt_texture_bytes(data)};
    if (!reserve_entry(allocations, &allocations->textures, sizeof made, err))
        return 0;
    if (!pt_device_spend(allocations->device, made.bytes, err)) {
        allocations->failed = true;
        return 0;
    }
    while (!backend->calls->create_texture(backend, data, &made.texture, err)) {
        if (pt_device_reclaim(allocations->device, made.bytes, err))
            continue;
        pt_device_refund(allocations->device, made.bytes);
        allocations->failed = true;
        return 0;
    }
    pt_buffer_append(&allocations->textures, &made, sizeof made);
    allocations->bytes += made.bytes;
    return made.texture.handle;
}

pt_texture_handle pt_upload_texture(pt_allocations *allocations, const pt_texture_data *data,
                                    pt_error *err) {
    if (data->format != PT_TEXELS_SRGB_SHORTS || allocations->failed)
        return upload_as_it_is(allocations, data, err);
    size_t count = (size_t)4 * data->width * data->height * data->depth;
    float *linear = pt_alloc(count, sizeof *linear, err);
    allocations->failed = !linear;
    if (!linear)
        return 0;
    const float *colors = pt_texel_values(data->format),
                *alphas = pt_texel_values(PT_TEXELS_SHORTS);
    for (size_t i = 0; i < count; i++)
        linear[i] = (i % 4 == 3 ? alphas : colors)[((const uint16_t *)data->texels)[i]];
    pt_texture_data widened = *data;
    widened.texels = linear;
    widened.format = PT_TEXELS_FLOATS;
    pt_texture_handle handle = upload_as_it_is(allocations, &widened, err);
    free(linear);
    return handle;
}

bool pt_allocations_move(pt_allocations *to, pt_allocations *from, pt_error *err) {
    assert(!from->textures.size);
    if (!reserve_entry(to, &to->blocks, from->blocks.size, err))
        return false;
    pt_buffer_append(&to->blocks, from->blocks.data, from->blocks.size);
    pt_buffer_truncate(&from->blocks, 0);
    to->bytes += from->bytes;
    from->bytes = 0;
    return true;
}

void pt_allocations_free(pt_allocations *allocations) {
    for (uint32_t i = 0; i < PT_ITEM_COUNT(allocations->blocks, block); i++) {
        const block *entry = &PT_ITEMS(allocations->blocks, block)[i];
        if (allocations->is_outside_budget)
            pt_device_release_outside_budget(allocations->device, entry->memory, entry->bytes);
        else
            pt_device_release(allocations->device, entry->memory, entry->bytes);
    }
    for (uint32_t i = 0; i < PT_ITEM_COUNT(allocations->textures, texture_entry); i++) {
        const texture_entry *entry = &PT_ITEMS(allocations->textures, texture_entry)[i];
        pt_backend *backend = allocations->device->backend;
        backend->calls->destroy_texture(backend, &entry->texture);
        pt_device_refund(allocations->device, entry->bytes);
    }
    pt_buffer_free(&allocations->blocks);
    pt_buffer_free(&allocations->textures);
    *allocations = (pt_allocations){.device = allocations->device};
}
