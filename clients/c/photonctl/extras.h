/* The parameters that photonctl's own commands take besides those of their methods. */
#pragma once

#include "protocol/json.h"

/* For "render", "resume" or "merge": the schema of the whole command line, for the caller to
 * free. */
cJSON *ctl_command_schema(const char *command, pt_error *err);

/* Appends a line of help for each parameter that the command adds. */
void ctl_print_extras(pt_buffer *out, const char *command);
