#include "daemon/scheduler/destination.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/mman.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>

static void destroy(pt_counted *counted) {
    pt_destination *destination = (pt_destination *)counted;
    destination->free_memory(destination);
    free(destination);
}

/* Takes the memory of `made`, which has none after a failure. */
static pt_destination *keep(pt_destination made, pt_error *err) {
    if (!made.memory)
        return NULL;
    pt_destination *destination = pt_alloc(1, sizeof *destination, err);
    if (!destination) {
        made.free_memory(&made);
        return NULL;
    }
    *destination = made;
    pt_counted_init(&destination->counted, destroy);
    return destination;
}

static void free_own(const pt_destination *destination) {
    free(destination->memory);
}

pt_destination *pt_destination_allocate(pt_device *device, size_t bytes, pt_error *err) {
    return keep((pt_destination){.device = device,
                                 .memory = pt_alloc(1, bytes, err),
                                 .bytes = bytes,
                                 .free_memory = free_own},
                err);
}

static void unmap(const pt_destination *destination) {
    munmap(destination->memory, destination->bytes);
}

/* Writing to a mapping raises SIGBUS if its file has shrunk, or if huge pages have run out. */
static bool is_safe_to_map(int descriptor) {
    struct statfs system;
    int seals = fcntl(descriptor, F_GET_SEALS);
    return seals >= 0 && (seals & F_SEAL_SHRINK) && fstatfs(descriptor, &system) == 0 &&
           system.f_type == TMPFS_MAGIC;
}

static void *map(int descriptor, size_t bytes, pt_error *err) {
    struct stat file;
    if (!is_safe_to_map(descriptor) || fstat(descriptor, &file) != 0) {
        pt_error_set(err, PT_E_INVALID_PARAMS,
                     "the descriptor must be a memfd that is sealed with F_SEAL_SHRINK");
        return NULL;
    }
    if ((uint64_t)file.st_size < bytes) {
        pt_error_set(err, PT_E_INVALID_PARAMS, "the memfd has %jd bytes, and the pictures need %zu",
                     (intmax_t)file.st_size, bytes);
        return NULL;
    }
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (memory != MAP_FAILED)
        return memory;
    pt_error_set(err, errno == ENOMEM ? PT_E_OUT_OF_MEMORY : PT_E_INVALID_PARAMS,
                 "the memfd cannot be mapped for writing: %s", strerror(errno));
    return NULL;
}

pt_destination *pt_destination_map(pt_device *device, int descriptor, size_t bytes, pt_error *err) {
    return keep((pt_destination){.device = device,
                                 .memory = map(descriptor, bytes, err),
                                 .bytes = bytes,
                                 .free_memory = unmap},
                err);
}

/* Reading maps a memfd's pages as writable too, and many at a time. The call holds a lock that the
 * process's other mappings need, so it goes in parts. */
void pt_destination_prefault(const pt_destination *destination) {
    const size_t part = 2 << 20;
    for (size_t done = 0; done < destination->bytes; done += part)
        madvise(destination->memory + done, PT_MIN(part, destination->bytes - done),
                MADV_POPULATE_READ);
}

static void close_on_card(const pt_destination *destination) {
    pt_device_close_ipc(destination->device, destination->memory);
}

pt_destination *pt_destination_open_on_card(pt_device *device, const pt_ipc_handle *handle,
                                            size_t bytes, pt_error *err) {
    return keep((pt_destination){.device = device,
                                 .memory = pt_device_open_ipc(device, handle, bytes, err),
                                 .bytes = bytes,
                                 .free_memory = close_on_card},
                err);
}
