/* Finds the parameters that a request was given and that cannot have had their effect, such as
 * `exposure` for an EXR. Such a request has always been valid, so it gets a warning and no error.
 */
#pragma once

#include "protocol/json.h"

/* Calls `report` once for each kind of ignored parameter. `params` have passed the schema of
 * `method`, and `result` is the request's own. */
void pt_find_ignored_parameters(const char *method, const cJSON *params, cJSON *result,
                                void (*report)(cJSON *result, const char *warning));
