/* What photonctl prints, and how it exits. Text from elsewhere is made harmless on its way out. */
#pragma once

#include "photon.h"
#include "protocol/json.h"

#include <stdio.h>

typedef enum {
    CTL_EXIT_OK = 0,
    CTL_EXIT_FAILED = 1,
    CTL_EXIT_USAGE = 2,
    CTL_EXIT_NO_DAEMON = 3,
} ctl_exit;

/* Appends text of any length through pt_printable. */
void ctl_append_printable(pt_buffer *out, const char *text);

/* One line on standard error. */
void ctl_say(const char *format, ...) PT_PRINTF(1);

/* One line. Only a terminal gets it escaped further, since a program needs it to stay JSON. */
void ctl_print_json(FILE *stream, const char *json);

/* Writes text that is already safe to standard output, and frees it. */
ctl_exit ctl_print_buffer(pt_buffer *text);

/* These say what went wrong, and give the exit code for its kind. */
ctl_exit ctl_report(const pt_error *err);
ctl_exit ctl_report_remote(const photon_error *error);

/* A result or an event's params as a tree, for the caller to free. NULL, which reads as empty,
 * without memory. */
cJSON *ctl_result(const photon_message *reply);
