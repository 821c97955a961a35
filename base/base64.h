/* Standard base64. libsodium's takes constant time, which makes it many times slower. */
#pragma once

#include "base/buffer.h"

/* Both append to `out`. */
void pt_base64_append(pt_buffer *out, const void *bytes, size_t size);
/* Line breaks and missing padding are fine. Returns false if it is not base64, or `out` fails. */
bool pt_base64_decode(pt_buffer *out, const char *text);
