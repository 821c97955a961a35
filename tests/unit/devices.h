/* For tests that run on each back end. Those of the CUDA one skip without a card. */
#pragma once

#include "gpu/device.h"
#include "tests/unit/testing.h"

#include <stdlib.h>

static pt_error err;

static inline pt_device *open_device(const char *name) {
    pt_device *device = pt_device_open(name, &err);
    if (!device && getenv("PHOTOND_REQUIRE_GPU"))
        fail_msg("%s", err.message);
    if (!device)
        skip();
    return device;
}

#define ON(device, test)                                                                           \
    { #test " (" device ")", test, NULL, NULL, (void *)(device) }
