/* Reports to a farm's scheduler: lines of progress, status and failure, and whether a retry may
 * help. The state is global, like the standard streams. Nothing is written before ctl_farm_open. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdio.h>

/* `style` is the value of --report. */
bool ctl_farm_open(const char *style, FILE *stream, pt_error *err);
bool ctl_farm_is_open(void);

/* From now on, a failure that a retry may cure has an exit code of its own. */
void ctl_farm_expect_retries(void);
bool ctl_farm_expects_retries(void);

/* Later calls to ctl_farm_progress are about step `index` of `count` equal steps. */
void ctl_farm_step(size_t index, size_t count);
/* `share` is from 0 to 1. A line goes out for each new whole percentage. */
void ctl_farm_progress(double share);
void ctl_farm_status(const char *format, ...) PT_PRINTF(1);
void ctl_farm_fail(const char *message, const char *kind);
/* Reports 100%, which ctl_farm_progress never does. */
void ctl_farm_done(void);
