/* Saves frames, and tells the user or the scheduler about each. */
#pragma once

#include "options.h"
#include "terminal.h"

/* Saves a frame, with its labels if it has any, and says so. `number` is NULL unless the frame is
 * one of a series. */
bool ctl_save_frame(const ctl_options *options, const char *path, const int32_t *number,
                    const photon_message *frame, photon_error *error);

/* Whether the file exists already. If so, reports it as skipped. */
bool ctl_skip_existing(const ctl_options *options, const char *path);
