#include "daemon/scene/warnings.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void pt_warn(pt_warnings *warnings, const char *format, ...) {
    char text[1400];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    pt_buffer_append(&warnings->texts, text, strlen(text) + 1);
}

const char *pt_warnings_next(const pt_warnings *warnings, const char *previous) {
    size_t offset = previous ? (size_t)(previous - warnings->texts.data) + strlen(previous) + 1 : 0;
    return offset < warnings->texts.size ? warnings->texts.data + offset : NULL;
}
