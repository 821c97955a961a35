/* A growable byte buffer, which starts zeroed. After a failure to grow, every later append does
 * nothing, so one pt_buffer_check at the end is enough. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

typedef struct {
    char *data; /* Followed by a zero byte, once anything was added. */
    size_t size;
    size_t capacity;
    bool failed;
} pt_buffer;

/* Appends `size` uninitialised bytes and returns their start, or NULL if memory runs out. */
void *pt_buffer_extend(pt_buffer *buffer, size_t size);
void pt_buffer_append(pt_buffer *buffer, const void *data, size_t size);
void pt_buffer_puts(pt_buffer *buffer, const char *text);
void pt_buffer_printf(pt_buffer *buffer, const char *format, ...) PT_PRINTF(2);
void pt_buffer_truncate(pt_buffer *buffer, size_t size);
/* Removes the first size bytes. */
void pt_buffer_consume(pt_buffer *buffer, size_t size);
bool pt_buffer_check(const pt_buffer *buffer, pt_error *err);
void pt_buffer_free(pt_buffer *buffer);

/* For a buffer that is used as an array of one type. */
#define PT_ITEMS(buffer, type) ((type *)(buffer).data)
#define PT_ITEM_COUNT(buffer, type) ((uint32_t)((buffer).size / sizeof(type)))

static inline const char *pt_buffer_text(const pt_buffer *buffer) {
    return buffer->data ? buffer->data : "";
}
