/* Writes the lines of --report. */
#include "farm.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdarg.h>
#include <string.h>

enum { LINE_BYTES = 2048 };

static struct {
    FILE *stream;
    bool is_openjd, expects_retries;
    size_t index, count;
    int percent;
} farm = {.count = 1, .percent = -1};

/* A line break in a file's name must not start a line that the scheduler would obey. */
static void write_line(const char *topic, const char *text) {
    char safe[4 * LINE_BYTES];
    if (!farm.stream)
        return;
    fprintf(farm.stream, "%s%s: %s\n", farm.is_openjd ? "openjd_" : "", topic,
            pt_printable(text, safe, sizeof safe));
    fflush(farm.stream);
}

static void write_percent(int percent) {
    if (percent <= farm.percent)
        return;
    char text[16];
    snprintf(text, sizeof text, "%d%s", percent, farm.is_openjd ? "" : "%");
    farm.percent = percent;
    write_line("progress", text);
}

bool ctl_farm_open(const char *style, FILE *stream, pt_error *err) {
    farm.is_openjd = strcmp(style, "openjd") == 0;
    if (!farm.is_openjd && strcmp(style, "plain") != 0)
        return pt_fail(err, PT_E_INVALID_PARAMS, "--report must be plain or openjd, not \"%.100s\"",
                       style);
    farm.stream = stream;
    ctl_farm_expect_retries();
    return true;
}

bool ctl_farm_is_open(void) {
    return farm.stream != NULL;
}

void ctl_farm_expect_retries(void) {
    farm.expects_retries = true;
}

bool ctl_farm_expects_retries(void) {
    return farm.expects_retries;
}

void ctl_farm_step(size_t index, size_t count) {
    farm.index = index;
    farm.count = count;
    ctl_farm_progress(0);
}

void ctl_farm_progress(double share) {
    double percent = 100 * ((double)farm.index + PT_CLAMP(share, 0, 1)) / (double)farm.count;
    write_percent((int)PT_MIN(percent, 99));
}

void ctl_farm_status(const char *format, ...) {
    char text[LINE_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    write_line("status", text);
}

void ctl_farm_fail(const char *message, const char *kind) {
    char text[LINE_BYTES];
    snprintf(text, sizeof text, "%s [%s]", message, kind);
    write_line("fail", text);
}

void ctl_farm_done(void) {
    write_percent(100);
}
