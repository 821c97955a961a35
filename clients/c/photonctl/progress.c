#include "progress.h"

#include "base/memory.h"
#include "terminal.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define ERASE_TO_END "\033[K"

bool ctl_progress_has_terminal(void) {
    const char *kind = getenv("TERM");
    return isatty(STDERR_FILENO) && !(kind && strcmp(kind, "dumb") == 0);
}

static int terminal_columns(void) {
    struct winsize size = {0};
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
}

static void describe_samples(pt_buffer *line, const cJSON *event) {
    enum { CELLS = 24 };
    double spp = pt_json_number(event, "spp", 0), target = pt_json_number(event, "target_spp", 1);
    double share = target > 0 ? PT_CLAMP(spp / target, 0, 1) : 0;
    pt_buffer_puts(line, "[");
    for (int cell = 0; cell < CELLS; cell++)
        pt_buffer_puts(line, cell < (int)(share * CELLS) ? "#" : "-");
    pt_buffer_printf(line, "] %3d%%  %.0f/%.0f spp", (int)(100 * share), spp, target);
    double seconds_left = pt_json_number(event, "seconds_left", -1);
    if (seconds_left >= 0)
        pt_buffer_printf(line, "  %.0f s left", seconds_left);
}

/* Takes the line. One that wraps could not be drawn over. */
static void show_line(pt_buffer *line) {
    fprintf(stderr, "\r%.*s" ERASE_TO_END, terminal_columns() - 1, pt_buffer_text(line));
    pt_buffer_free(line);
}

static void draw(const cJSON *event) {
    pt_buffer line = {0};
    if (pt_json_get(event, "target_spp")) {
        describe_samples(&line, event);
    } else {
        ctl_append_printable(&line, pt_json_string(event, "stage", "waiting"));
        pt_buffer_printf(&line, "  %.1f s", pt_json_number(event, "elapsed", 0));
    }
    show_line(&line);
}

void ctl_progress_show(void *context, const char *method, const photon_message *event) {
    ctl_progress *progress = context;
    if (strcmp(method, "progress") != 0)
        return;
    if (!progress->as_bar) {
        ctl_print_json(stderr, photon_message_json(event));
        return;
    }
    cJSON *fields = ctl_result(event);
    draw(fields);
    progress->drawn = true;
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
