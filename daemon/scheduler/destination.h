/* A destination is the memory that a batch's pictures are resolved into. It is refcounted, since a
 * turn on the device may still write to it after the batch has been given up. Any thread. */
#pragma once

#include "daemon/scene/counted.h"
#include "gpu/device.h"

typedef struct pt_destination {
    pt_counted counted;
    pt_device *device;
    char *memory; /* The host may read it only if it is not on a card. */
    size_t bytes;
    void (*free_memory)(const struct pt_destination *destination);
} pt_destination;

/* Zeroed memory of the daemon's own. Its last user may take `memory`, and leave NULL there. */
pt_destination *pt_destination_allocate(pt_device *device, size_t bytes, pt_error *err);
/* The start of a client's memfd, which the caller may close afterwards. */
pt_destination *pt_destination_map(pt_device *device, int descriptor, size_t bytes, pt_error *err);
/* Enters the pages of such a mapping all at once, which is cheaper than a fault for each. */
void pt_destination_prefault(const pt_destination *destination);
/* The start of a client's allocation on the card. Opening and the last release call the driver. */
pt_destination *pt_destination_open_on_card(pt_device *device, const pt_ipc_handle *handle,
                                            size_t bytes, pt_error *err);
