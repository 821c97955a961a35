/* Standard base64. libsodium's codec runs in constant time, which makes it many times slower. */
#pragma once

#include "base/buffer.h"

/* Appends the encoded bytes to `out`. */
void pt_base64_append(pt_buffer *out, const void *bytes, size_t size);
/* The same for a buffer, with an error if `text` cannot grow. */
bool pt_base64_encode(const pt_buffer *bytes, pt_buffer *text, pt_error *err);
/* Appends the decoded bytes to `out`. Line breaks and missing padding are accepted. Returns false
 * if `text` is not base64, or if `out` cannot grow. */
bool pt_base64_decode(pt_buffer *out, const char *text);
