/* Draws the progress bar of a request or an upload. */
#include "progress.h"

#include "base/memory.h"
#include "farm.h"
#include "terminal.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define ERASE_TO_END "\033[K"

bool ctl_progress_has_terminal(void) {
    const char *kind = getenv("TERM");
    return !ctl_farm_is_open() && isatty(STDERR_FILENO) && !(kind && strcmp(kind, "dumb") == 0);
}

static int terminal_columns(void) {
    struct winsize size = {0};
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
}

/* The finished share of a sweep's variants, or else of the samples; negative if there are
 * neither. */
static double share_done(const cJSON *event, double *done, double *count) {
    bool is_counted = pt_json_get(event, "count");
    *done = pt_json_number(event, is_counted ? "done" : "spp", 0);
    *count = pt_json_number(event, is_counted ? "count" : "target_spp", 0);
    return *count > 0 ? PT_CLAMP(*done / *count, 0, 1) : -1;
}

static void describe(pt_buffer *line, const cJSON *event) {
    enum { CELLS = 24 };
    double done = 0, count = 0, share = share_done(event, &done, &count);
    if (share < 0) {
        ctl_append_printable(line, pt_json_string(event, "stage", "waiting"));
        pt_buffer_printf(line, "  %.1f s", pt_json_number(event, "elapsed", 0));
        return;
    }
    pt_buffer_puts(line, "[");
    for (int cell = 0; cell < CELLS; cell++)
        pt_buffer_puts(line, cell < (int)(share * CELLS) ? "#" : "-");
    pt_buffer_printf(line, "] %3d%%  %.0f/%.0f%s", (int)(100 * share), done, count,
                     pt_json_get(event, "count") ? "" : " spp");
    double seconds_left = pt_json_number(event, "seconds_left", -1);
    if (seconds_left >= 0)
        pt_buffer_printf(line, "  %.0f s left", seconds_left);
}

/* Draws and frees the line. It is cut to the terminal's width, as a wrapped line cannot be
 * redrawn. */
static void show_line(pt_buffer *line) {
    fprintf(stderr, "\r%.*s" ERASE_TO_END, terminal_columns() - 1, pt_buffer_text(line));
    pt_buffer_free(line);
}

void ctl_progress_show(ctl_progress *progress, const photon_message *event) {
    cJSON *fields = ctl_result(event);
    double done = 0, count = 0;
    ctl_farm_progress(share_done(fields, &done, &count));
    if (progress->as_bar) {
        pt_buffer line = {0};
        describe(&line, fields);
        show_line(&line);
        progress->drawn = true;
    } else if (progress->as_json) {
        ctl_print_json(stderr, photon_message_json(event));
    }
    cJSON_Delete(fields);
}

void ctl_progress_show_upload(ctl_progress *progress, const photon_message *event) {
    cJSON *fields = ctl_result(event);
    pt_buffer line = {0};
    pt_buffer_printf(&line, "uploading  %.1f/%.1f MB  ", pt_json_number(fields, "offset", 0) / 1e6,
                     pt_json_number(fields, "size", 0) / 1e6);
    ctl_append_printable(&line, pt_json_string(fields, "path", ""));
    show_line(&line);
    progress->drawn = true;
    cJSON_Delete(fields);
}

void ctl_progress_clear(ctl_progress *progress) {
    if (progress->drawn)
        fputs("\r" ERASE_TO_END, stderr);
    progress->drawn = false;
}
