/* The growable byte buffer. Its capacity doubles, so appending takes amortised constant time. */
#include "base/buffer.h"

#include "base/memory.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *pt_buffer_extend(pt_buffer *buffer, size_t size) {
    if (buffer->failed || size > PTRDIFF_MAX / 2 - buffer->size) {
        buffer->failed = true;
        return NULL;
    }
    size_t needed = buffer->size + size + 1;
    if (!buffer->data || needed > buffer->capacity) {
        size_t capacity = PT_MAX(needed, 2 * buffer->capacity + 64);
        char *data = realloc(buffer->data, capacity);
        if (!data) {
            buffer->failed = true;
            return NULL;
        }
        buffer->data = data;
        buffer->capacity = capacity;
    }
    buffer->size += size;
    buffer->data[buffer->size] = '\0';
    return buffer->data + buffer->size - size;
}

void pt_buffer_append(pt_buffer *buffer, const void *data, size_t size) {
    void *room = pt_buffer_extend(buffer, size);
    if (room && size)
        memcpy(room, data, size);
}

void pt_buffer_puts(pt_buffer *buffer, const char *text) {
    pt_buffer_append(buffer, text, strlen(text));
}

void pt_buffer_printf(pt_buffer *buffer, const char *format, ...) {
    va_list args;
    va_start(args, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, args);
    va_end(args);
    char *room = pt_buffer_extend(buffer, size);
    if (room) {
        va_start(args, format);
        vsnprintf(room, size + 1, format, args);
        va_end(args);
    }
}

void pt_buffer_truncate(pt_buffer *buffer, size_t size) {
    if (size < buffer->size) {
        buffer->size = size;
        buffer->data[size] = '\0';
    }
}

void pt_buffer_consume(pt_buffer *buffer, size_t size) {
    if (!size)
        return;
    memmove(buffer->data, buffer->data + size, buffer->size - size);
    pt_buffer_truncate(buffer, buffer->size - size);
}

bool pt_buffer_check(const pt_buffer *buffer, pt_error *err) {
    return !buffer->failed ||
           pt_fail(err, PT_E_OUT_OF_MEMORY, "out of host memory after %zu bytes", buffer->size);
}

void pt_buffer_free(pt_buffer *buffer) {
    free(buffer->data);
    *buffer = (pt_buffer){0};
}
