/* Base64 with the standard alphabet (RFC 4648). */
#include "base/base64.h"

#include <string.h>

static const char DIGITS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void pt_base64_append(pt_buffer *out, const void *bytes, size_t size) {
    const unsigned char *in = bytes;
    size_t missing = (3 - size % 3) % 3;
    char *text = pt_buffer_extend(out, (size + missing) / 3 * 4);
    if (!text)
        return;
    for (size_t i = 0; i < size; i += 3) {
        uint32_t bits = (uint32_t)in[i] << 16 | (i + 1 < size ? (uint32_t)in[i + 1] << 8 : 0) |
                        (i + 2 < size ? in[i + 2] : 0);
        memcpy(text,
               (const char[]){DIGITS[bits >> 18], DIGITS[bits >> 12 & 63], DIGITS[bits >> 6 & 63],
                              DIGITS[bits & 63]},
               4);
        text += 4;
    }
    memset(text - missing, '=', missing);
}

bool pt_base64_encode(const pt_buffer *bytes, pt_buffer *text, pt_error *err) {
    pt_base64_append(text, bytes->data, bytes->size);
    return pt_buffer_check(text, err);
}

bool pt_base64_decode(pt_buffer *out, const char *text) {
    signed char values[256];
    memset(values, -1, sizeof values);
    for (signed char value = 0; value < 64; value++)
        values[(unsigned char)DIGITS[value]] = value;
    size_t length = strcspn(text, "=");
    char *bytes = pt_buffer_extend(out, length / 4 * 3 + 2);
    if (!bytes)
        return false;
    uint32_t bits = 0, count = 0;
    for (size_t i = 0; i < length; i++) {
        signed char value = values[(unsigned char)text[i]];
        if (value < 0 && text[i] != '\n' && text[i] != '\r')
            return false;
        if (value < 0)
            continue;
        bits = bits << 6 | (unsigned char)value;
        count += 6;
        if (count >= 8) {
            count -= 8;
            *bytes++ = (char)(bits >> count);
        }
    }
    pt_buffer_truncate(out, (size_t)(bytes - out->data));
    return count != 6 && !text[length + strspn(text + length, "=\r\n")];
}
