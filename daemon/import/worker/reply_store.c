/* Reserves room in the reply with an atomic counter, so that threads write without a lock. */
#include "daemon/import/worker/reply_store.h"

#include <unistd.h>

double pt_reply_store_add(pt_reply_store *store, const void *data, size_t size) {
    uint64_t offset = atomic_fetch_add(&store->size, (size + 63) / 64 * 64);
    for (size_t done = 0; done < size && !store->failed;) {
        ssize_t written = pwrite(store->descriptor, (const char *)data + done, size - done,
                                 (off_t)(offset + done));
        if (written <= 0)
            store->failed = true;
        done += (size_t)written;
    }
    return (double)offset;
}

bool pt_reply_store_read(const pt_reply_store *store, uint64_t offset, void *data, size_t size) {
    return pread(store->descriptor, data, size, (off_t)offset) == (ssize_t)size;
}
