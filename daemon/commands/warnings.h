/* Warnings that belong to a request and not to its scene: an unused card, and ignored parameters.
 * They are added as a call finishes, so no handler can forget one. Loop thread only. */
#pragma once

#include "daemon/commands/call.h"

/* Fails if the daemon is on another device than `if_device`, or if `strict` meets a daemon that has
 * fallen back to the CPU. */
bool pt_call_check_device(const pt_call *call, pt_error *err);
/* Appends the call's warnings to the `warnings` of its result. */
void pt_call_add_warnings(const pt_call *call, cJSON *result);
