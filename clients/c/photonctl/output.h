/* The file that -o names. "-" is standard output. */
#pragma once

#include "protocol/json.h"

/* Asks for the frame as bytes, in the extension's format unless `params` has one. Fails if the
 * file cannot be written, so that nobody finds that out after a long render. */
bool ctl_output_prepare(const char *path, const cJSON *schema, cJSON *params, pt_error *err);

/* A regular file is replaced whole or not at all. */
bool ctl_output_save(const char *path, const void *bytes, size_t size, pt_error *err);

/* Whether it is a regular file with anything in it, which a save never leaves half written. */
bool ctl_output_exists(const char *path);

/* Whether the frame goes where text would. */
bool ctl_output_is_stdout(const char *path);
