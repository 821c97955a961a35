/* The result of `status`, as tables for people. */
#pragma once

#include "protocol/json.h"

/* The text is safe for a terminal. */
void ctl_status_print(pt_buffer *out, const cJSON *status);
