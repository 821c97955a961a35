/* For the fuzzers: a daemon with tiny limits and no sockets, and one client's session. */
#pragma once

#include "daemon/commands/service.h"
#include "tests/fuzz/fuzz.h"

extern pt_service fuzz_service;
void fuzz_service_start(void);
void fuzz_service_stop(void);

/* Sends a message and waits for its replies. Long work is cut short, with PT_E_CANCELLED. `file`
 * gets the bytes that follow the reply, unless it is NULL. */
pt_error_kind fuzz_call(const char *text, size_t size, pt_buffer *file);
/* Hangs up, and leaves the daemon with no scene, view or checkpoint. */
void fuzz_service_reset(void);
