/* The device's memory, and its budget. The constant tables are not counted as used. */
#include "gpu/device_state.h"

#include "base/memory.h"
#include "gpu/oidn/oidn.h"

#include <inttypes.h>

uint64_t pt_device_bytes_used(const pt_device *device) {
    return __atomic_load_n(&device->backend->bytes_used, __ATOMIC_RELAXED) -
           device->constants.bytes;
}

void pt_device_set_budget(pt_device *device, uint64_t bytes) {
    device->budget = bytes ? bytes + device->constants.bytes : device->backend->info.memory_bytes;
}

uint64_t pt_device_bytes_free(pt_device *device) {
    pt_backend *backend = device->backend;
    uint64_t spent = __atomic_load_n(&device->spent, __ATOMIC_RELAXED);
    uint64_t in_budget = device->budget - PT_MIN(spent, device->budget);
    if (!backend->calls->bytes_free)
        return in_budget;
    uint64_t on_device = backend->calls->bytes_free(backend);
    return PT_MIN(in_budget, on_device);
}

void pt_device_set_reclaimer(pt_device *device, pt_reclaimer reclaim, void *context) {
    device->reclaim = reclaim;
    device->reclaim_context = context;
}

bool pt_device_reclaim(pt_device *device, uint64_t bytes, pt_error *err) {
    if (err->kind != PT_E_OUT_OF_MEMORY)
        return false;
    bool freed = device->reclaim && device->reclaim(device->reclaim_context, bytes);
    if (!freed && !pt_oidn_release_device_memory())
        return false;
    err->kind = PT_OK;
    return true;
}

static bool try_to_spend(pt_device *device, size_t bytes, pt_error *err) {
    uint64_t spent = __atomic_load_n(&device->spent, __ATOMIC_RELAXED);
    do {
        if (spent + bytes > device->budget)
            return pt_fail(err, PT_E_OUT_OF_MEMORY,
                           "it needs %zu bytes of device memory, and %" PRIu64
                           " are free (see max_device_bytes)",
                           bytes, pt_device_bytes_free(device));
    } while (!__atomic_compare_exchange_n(&device->spent, &spent, spent + bytes, false,
                                          __ATOMIC_RELAXED, __ATOMIC_RELAXED));
    pt_backend_count_bytes(device->backend, (int64_t)bytes);
    return true;
}

bool pt_device_spend(pt_device *device, size_t bytes, pt_error *err) {
    while (!try_to_spend(device, bytes, err))
        if (!pt_device_reclaim(device, bytes, err))
            return false;
    return true;
}

static void *allocate(pt_device *device, size_t bytes, const void *contents, pt_error *err) {
    void *memory = NULL;
    do
        memory = device->backend->calls->allocate(device->backend, bytes, contents, err);
    while (!memory && pt_device_reclaim(device, bytes, err));
    return memory;
}

void pt_device_refund(pt_device *device, size_t bytes) {
    __atomic_fetch_sub(&device->spent, bytes, __ATOMIC_RELAXED);
    pt_backend_count_bytes(device->backend, -(int64_t)bytes);
}

void *pt_device_allocate(pt_device *device, size_t bytes, const void *contents, pt_error *err) {
    if (!pt_device_spend(device, bytes, err))
        return NULL;
    void *memory = allocate(device, bytes, contents, err);
    if (!memory)
        pt_device_refund(device, bytes);
    return memory;
}

void pt_device_release(pt_device *device, void *memory, size_t bytes) {
    if (!memory)
        return;
    device->backend->calls->release(device->backend, memory);
    pt_device_refund(device, bytes);
}

void *pt_device_allocate_outside_budget(pt_device *device, size_t bytes, const void *contents,
                                        pt_error *err) {
    void *memory = allocate(device, bytes, contents, err);
    if (memory)
        pt_backend_count_bytes(device->backend, (int64_t)bytes);
    return memory;
}

void pt_device_release_outside_budget(pt_device *device, void *memory, size_t bytes) {
    if (!memory)
        return;
    device->backend->calls->release(device->backend, memory);
    pt_backend_count_bytes(device->backend, -(int64_t)bytes);
}

uint64_t *pt_device_sample_sums(pt_device *device, pt_error *err) {
    if (!device->sample_sums)
        device->sample_sums = pt_device_allocate_outside_budget(
            device, pt_film_bytes(device->backend->sample_slots), NULL, err);
    return device->sample_sums;
}

void pt_device_drop_sample_sums(pt_device *device) {
    pt_device_release_outside_budget(device, device->sample_sums,
                                     pt_film_bytes(device->backend->sample_slots));
    device->sample_sums = NULL;
}
