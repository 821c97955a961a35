/* String utilities. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The length of the well-formed UTF-8 character at text, or 0 if there is none. */
size_t pt_utf8_length(const char *text);

/* Copies text to out with control characters and broken UTF-8 written as \xNN. Returns out. */
const char *pt_printable(const char *text, char *out, size_t size);

/* The length of the UTF-8 byte order mark that data begins with: 3 or 0. */
size_t pt_bom_length(const void *data, size_t size);

bool pt_starts_with(const char *text, const char *prefix);

/* Whether path ends in extension (given with its dot), in any letter case. */
bool pt_has_extension(const char *path, const char *extension);

/* Finds the known name that is closest to a mistyped one. Set `wanted` and zero the rest. */
typedef struct {
    const char *wanted;
    const char *best;
    size_t distance;
} pt_nearest;

/* Makes `candidate` the `best` if it is nearer to `wanted` than all earlier candidates. */
void pt_nearest_offer(pt_nearest *nearest, const char *candidate);
