/* Saves frames, and tells the user or the scheduler about each. */
#pragma once

#include "options.h"
#include "terminal.h"

/* Saves a frame in each file that -o names, with its labels if it has any, and says so. `number` is
 * NULL unless the frame is one of a series. */
bool ctl_save_frame(const ctl_options *options, const int32_t *number, const photon_message *frame,
                    photon_error *error);

/* Whether all of a frame's files exist already. If so, reports them as skipped. */
bool ctl_skip_existing(const ctl_options *options, const int32_t *number);
