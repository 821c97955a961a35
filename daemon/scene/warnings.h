/* A list of warnings for the user, as strings that follow each other in a buffer. */
#pragma once

#include "base/buffer.h"

/* Starts zeroed. Check and free `texts` as any buffer. */
typedef struct {
    pt_buffer texts;
} pt_warnings;

void pt_warn(pt_warnings *warnings, const char *format, ...) PT_PRINTF(2);
/* The warning after `previous`, or the first if that is NULL. NULL after the last. */
const char *pt_warnings_next(const pt_warnings *warnings, const char *previous);
