/* The key `user_data`, whose value a frame brings back to the client. */
#pragma once

#include "protocol/json.h"

/* Fails if `params` has a value that is too large. */
bool pt_user_data_check(const cJSON *params, pt_error *err);
/* Copies the value from `params` to `result`, if there is one that passes the check. */
void pt_user_data_return(const cJSON *params, cJSON *result);
