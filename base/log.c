/* Log lines, for a terminal or for the journal. */
#include "base/log.h"

#include "base/text.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static _Atomic pt_log_level threshold = PT_LOG_INFO;
static bool is_journal;

void pt_log_set_level(pt_log_level level) {
    threshold = level;
}

/* JOURNAL_STREAM is compared with standard error, since a service's children inherit the variable
 * even when their output goes elsewhere. */
void pt_log_detect_journal(void) {
    const char *stream = getenv("JOURNAL_STREAM");
    struct stat status;
    char ours[48];
    if (!stream || fstat(STDERR_FILENO, &status) != 0)
        return;
    snprintf(ours, sizeof ours, "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    is_journal = strcmp(stream, ours) == 0;
}

void pt_log(pt_log_level level, const char *format, ...) {
    static const char *const labels[] = {
        "photond: error: ", "photond: warning: ", "photond: ", "photond: debug: "};
    static const char *const priorities[] = {"<3>", "<4>", "<6>", "<7>"};
    if (level > threshold)
        return;
    char text[1024];
    char line[4 * sizeof text];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    fprintf(stderr, "%s%s\n", (is_journal ? priorities : labels)[level],
            pt_printable(text, line, sizeof line));
}
