/* The files that -o names. "-" is standard output. */
#pragma once

#include "protocol/json.h"

/* Asks for the frame as bytes, in the extension's format unless `params` has one; .json asks for
 * labels alone. Several paths, which end with NULL, become `outputs`. Fails if a file cannot be
 * written, so that nobody finds that out after a long render. */
bool ctl_output_prepare(const char *const *paths, const cJSON *schema, cJSON *params,
                        pt_error *err);

/* Whether the prepared parameters ask for a file in this format. */
bool ctl_output_has_format(const cJSON *params, const char *format);

/* A regular file is replaced whole or not at all. */
bool ctl_output_save(const char *path, const void *bytes, size_t size, pt_error *err);

/* Whether the path is a regular file that is not empty. ctl_output_save leaves no partial file, so
 * such a file is a finished frame. */
bool ctl_output_exists(const char *path);

/* Whether the path and `other` are one file. */
bool ctl_output_would_replace(const char *path, const char *other);

/* Whether the frame goes to standard output, so that text must go elsewhere. */
bool ctl_output_is_stdout(const char *path);

/* Whether the path names a device, a pipe or anything else that is not a plain file. */
bool ctl_output_is_special(const char *path);
