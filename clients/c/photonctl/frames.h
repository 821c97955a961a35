/* Frame numbers as schedulers write them, frame rates, and file names with a number in them. */
#pragma once

#include "base/buffer.h"

#include <limits.h>

/* Appends an int32_t for each frame of a list such as "-2,1-9:4", in its order and once each. */
bool ctl_frames_parse(const char *text, pt_buffer *frames, pt_error *err);

/* Parses a positive number, or a fraction such as "24000/1001". */
bool ctl_rate_parse(const char *text, double *rate, pt_error *err);

/* Fails unless `count` frames get a file each, or all go to standard output. The patterns end with
 * NULL. */
bool ctl_pattern_check(const char *const *patterns, size_t count, pt_error *err);

/* Puts the number in place of the last #### or %04d in the file's name, if there is one. With a
 * NULL number, the path is the pattern itself. */
bool ctl_pattern_fill(const char *pattern, const int32_t *number, char path[PATH_MAX],
                      pt_error *err);
