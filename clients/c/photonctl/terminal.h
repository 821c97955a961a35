/* What photonctl prints, and how it exits. Control characters from files or daemons are escaped. */
#pragma once

#include "photon.h"
#include "protocol/json.h"

#include <stdio.h>

typedef enum {
    CTL_EXIT_OK = 0,
    CTL_EXIT_FAILED = 1,
    CTL_EXIT_USAGE = 2,
    CTL_EXIT_NO_DAEMON = 3,
    CTL_EXIT_TRY_AGAIN = 75, /* EX_TEMPFAIL of sysexits.h */
} ctl_exit;

/* Appends text of any length through pt_printable. */
void ctl_append_printable(pt_buffer *out, const char *text);

/* Prints one line on standard error, after the program's name. */
void ctl_say(const char *format, ...) PT_PRINTF(1);

/* Prints those `warnings` of a reply or an event that have not been printed yet. `message` may be
 * NULL. */
void ctl_print_warnings(const photon_message *message);

/* Prints a line of a private daemon's log, unless it is a warning that has been printed. */
void ctl_relay_log_line(const char *line);

/* Prints one line of JSON, with every control character as an escape. */
void ctl_print_json(FILE *stream, const char *json);

/* Writes text that is already safe to standard output, and frees it. */
ctl_exit ctl_print_buffer(pt_buffer *text);

/* These fill in an error and yield false. */
void ctl_set_error(photon_error *error, const char *kind, const char *format, ...) PT_PRINTF(3);
#define ctl_fail(...) (ctl_set_error(__VA_ARGS__), pt_false())
#define ctl_fail_as(error, err) ctl_fail(error, pt_error_word((err)->kind), "%s", (err)->message)
#define ctl_fail_for_memory(error) ctl_fail(error, "out_of_memory", "out of host memory")

bool ctl_is_kind(const photon_error *error, const char *kind);

/* These say what went wrong, and give the exit code for its kind. The first is for faults that are
 * found before any work, which no retry cures. */
ctl_exit ctl_report(const pt_error *err);
ctl_exit ctl_report_remote(const photon_error *error);

/* A result or an event's params as a tree, for the caller to free. Without memory it gives NULL,
 * which pt_json_get treats as an empty object. */
cJSON *ctl_result(const photon_message *reply);

/* The same, and frees the reply. For a NULL reply, `error` is left as it is. */
cJSON *ctl_take_result(photon_message *reply, photon_error *error);
