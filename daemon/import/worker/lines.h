/* Splits a text file into lines, and a line into words and numbers. Zero bytes are written into the
 * text to end them, so nothing is copied. */
#pragma once

#include "daemon/import/worker/assets.h"

typedef struct {
    char *next, *end;
    size_t number;    /* Of the line that was last returned, counting from 1. */
    bool joins_lines; /* Whether a backslash at the end of a line continues that line. */
} pt_lines;

pt_lines pt_lines_of(const pt_asset *file, bool joins_lines);
/* The next line, or NULL at the end. A line may end in LF, CRLF or CR. */
char *pt_next_line(pt_lines *lines);

/* These move *cursor past what they take. A word is "" at the end of the line. */
char *pt_take_word(char **cursor);
/* Old C libraries of Windows print "1.#QNAN" and "-1.#IND", of which strtod takes the "1.". This
 * moves past the rest of such a word, and tells whether there was one. */
bool pt_take_nan_ending(char **cursor);
/* These take up to `most` numbers, and return how many. */
size_t pt_take_doubles(char **cursor, double *values, size_t most);
size_t pt_take_floats(char **cursor, float *values, size_t most);
/* Takes the rest of the line, without the space around it or a comment that follows a space. */
char *pt_take_rest(char **cursor);

/* Whether the file starts with a byte order mark of UTF-16. */
bool pt_is_utf16(const pt_asset *file);
#define PT_UTF16_ADVICE "its text is UTF-16: save it as UTF-8"

/* Whether the word is one of a list of words with spaces between them, in any letter case. */
bool pt_is_listed(const char *list, const char *word);

/* Whether only space or a comment is left. */
bool pt_line_is_over(const char *cursor);
