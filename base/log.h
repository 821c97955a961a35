/* One line on standard error for each message, from any thread. */
#pragma once

#include "base/error.h"

typedef enum { PT_LOG_ERROR, PT_LOG_WARNING, PT_LOG_INFO, PT_LOG_DEBUG } pt_log_level;

void pt_log_set_level(pt_log_level level);
/* If standard error is systemd's journal, lines then begin with their priority in place of the
 * program's name and level. Call before any thread starts. */
void pt_log_detect_journal(void);

/* Control characters are escaped, so a user's text cannot forge a line or drive a terminal. */
void pt_log(pt_log_level level, const char *format, ...) PT_PRINTF(2);
