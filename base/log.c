#include "base/log.h"

#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

static pt_log_level threshold = PT_LOG_INFO;

void pt_log_set_level(pt_log_level level) {
    threshold = level;
}

void pt_log(pt_log_level level, const char *format, ...) {
    static const char *const labels[] = {"error: ", "warning: ", "", "debug: "};
    if (level > threshold)
        return;
    char text[1024];
    char line[4 * sizeof text];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    fprintf(stderr, "photond: %s%s\n", labels[level], pt_printable(text, line, sizeof line));
}
