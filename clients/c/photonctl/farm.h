/* What a scheduler hears: lines of progress, status and failure, and whether a retry may help.
 * Like the standard streams, there is one for the process. It is silent until it is opened. */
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

/* Progress is from now on that of step `index` of `count`, which are of equal weight. */
void ctl_farm_step(size_t index, size_t count);
/* `share` is from 0 to 1. A line goes out for each new whole percentage. */
void ctl_farm_progress(double share);
void ctl_farm_status(const char *format, ...) PT_PRINTF(1);
void ctl_farm_fail(const char *message, const char *kind);
/* The only way to 100%. */
void ctl_farm_done(void);
