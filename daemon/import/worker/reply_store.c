/* Reserves room in the reply with an atomic counter, so that threads write without a lock. */
#include "daemon/import/worker/reply_store.h"

#include "base/parallel.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { BYTES_AT_A_TIME = 2 << 20, LEAST_BYTES_TO_MAP = 8 * BYTES_AT_A_TIME };

static void write_all(pt_reply_store *store, const char *data, size_t size, uint64_t offset) {
    for (size_t done = 0; done < size && !store->failed;) {
        ssize_t written =
            pwrite(store->descriptor, data + done, size - done, (off_t)(offset + done));
        if (written <= 0)
            store->failed = true;
        done += (size_t)written;
    }
}

typedef struct {
    pt_reply_store *store;
    const char *data;
    uint64_t offset;
    char *mapping;
} mapped_write;

/* Populating the pages first turns a lack of memory into an error, where a fault would raise a
 * signal. Kernels before 5.14 cannot do that, and get a plain write. */
static void write_range(void *context, size_t begin, size_t end) {
    const mapped_write *w = context;
    if (madvise(w->mapping + begin, end - begin, MADV_POPULATE_WRITE) != 0) {
        write_all(w->store, w->data + begin, end - begin, w->offset + begin);
        return;
    }
    memcpy(w->mapping + begin, w->data + begin, end - begin);
    madvise(w->mapping + begin, end - begin, MADV_DONTNEED); /* The file keeps the pages. */
}

/* Linux lets one thread at a time write to a memfd, but any number fill a mapping of it. */
static void write_on_all_cores(pt_reply_store *store, const char *data, size_t size,
                               uint64_t offset) {
    size_t head = -offset % (size_t)getpagesize(), rest = size - head;
    write_all(store, data, head, offset);
    write_all(store, data + size - 1, 1, offset + size - 1); /* This makes the file long enough. */
    mapped_write w = {.store = store, .data = data + head, .offset = offset + head};
    w.mapping = store->failed ? MAP_FAILED
                              : mmap(NULL, rest, PROT_READ | PROT_WRITE, MAP_SHARED,
                                     store->descriptor, (off_t)w.offset);
    if (w.mapping == MAP_FAILED) {
        write_all(store, w.data, rest, w.offset);
        return;
    }
    pt_parallel_for(rest, BYTES_AT_A_TIME, write_range, &w);
    munmap(w.mapping, rest);
}

static uint64_t reserve(pt_reply_store *store, size_t size) {
    return atomic_fetch_add(&store->size, (size + 63) / 64 * 64);
}

double pt_reply_store_add(pt_reply_store *store, const void *data, size_t size) {
    uint64_t offset = reserve(store, size);
    write_all(store, data, size, offset);
    return (double)offset;
}

double pt_reply_store_add_in_parallel(pt_reply_store *store, const void *data, size_t size) {
    if (size < LEAST_BYTES_TO_MAP)
        return pt_reply_store_add(store, data, size);
    uint64_t offset = reserve(store, size);
    write_on_all_cores(store, data, size, offset);
    return (double)offset;
}

bool pt_reply_store_read(const pt_reply_store *store, uint64_t offset, void *data, size_t size) {
    return pread(store->descriptor, data, size, (off_t)offset) == (ssize_t)size;
}
