/* A request's payload: the raw bytes that follow its line, whose number it gives as the parameter
 * `bytes`. This part reads that announcement; each transport finds the bytes themselves. */
#pragma once

#include "protocol/framer.h"
#include "protocol/json.h"

/* Whether raw bytes follow a message, which is a request or a batch. A request that is going to be
 * refused announces its bytes too, since they must not be read as requests. *size becomes
 * PT_PAYLOAD_SIZE_UNKNOWN if `bytes` is not a count. */
bool pt_payload_is_announced(const cJSON *message, uint64_t *size);
/* Whether the request's method has the parameter `bytes`. */
bool pt_payload_suits_method(const cJSON *request);
