/* Reads the integers of binary files, at any alignment. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef enum { PT_LITTLE_ENDIAN, PT_BIG_ENDIAN } pt_byte_order;

/* An unsigned integer of up to 8 bytes. */
static inline uint64_t pt_load_uint(const void *data, size_t size, pt_byte_order order) {
    const unsigned char *bytes = data;
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | bytes[order == PT_BIG_ENDIAN ? i : size - 1 - i];
    return value;
}
