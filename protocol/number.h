/* Numbers as JSON text. Scene hashes are taken of this text, so its form may never change. */
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { PT_NUMBER_TEXT = 32 };

/* Writes a whole number below 2^53 as an integer, a value that is not finite as "null", and any
 * other as the first of %.15g, %.16g and %.17g that reads back as the same double. Returns the
 * length; there is no final zero byte. */
size_t pt_format_number(double value, char text[PT_NUMBER_TEXT]);

#ifdef __cplusplus
}
#endif
