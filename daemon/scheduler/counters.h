/* What the daemon has done since its start. Loop thread only. */
#pragma once

#include "base/error.h"

#include <stdint.h>

typedef struct {
    uint64_t requests[PT_E_COUNT]; /* Answered requests, by outcome: PT_OK or an error's kind. */
    uint64_t frames, samples, rays;
    double device_seconds;
    uint64_t checkpoints_saved, checkpoints_failed;
} pt_counters;
