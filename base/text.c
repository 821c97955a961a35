/* UTF-8 validation, escaping for logs, and edit distance for "the nearest is" hints. */
#include "base/text.h"

#include "base/memory.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

size_t pt_utf8_length(const char *text) {
    const unsigned char *bytes = (const unsigned char *)text;
    unsigned lead = bytes[0];
    if (lead < 0x80)
        return 1;
    if (lead < 0xc2 || lead > 0xf4)
        return 0;
    /* The second byte's range rules out overlong forms, surrogates and values past U+10FFFF. */
    unsigned low = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    unsigned high = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
    if (bytes[1] < low || bytes[1] > high)
        return 0;
    size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    for (size_t i = 2; i < length; i++)
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
    return length;
}

const char *pt_printable(const char *text, char *out, size_t size) {
    size_t used = 0;
    while (*text && used + 5 <= size) {
        unsigned char lead = (unsigned char)*text;
        size_t length = pt_utf8_length(text);
        bool control = lead < 0x20 || lead == 0x7f ||
                       (lead == 0xc2 && length == 2 && (unsigned char)text[1] < 0xa0);
        if (control || !length) {
            used += (size_t)snprintf(out + used, 5, "\\x%02x", lead);
            text++;
        } else {
            memcpy(out + used, text, length);
            used += length;
            text += length;
        }
    }
    out[used] = '\0';
    return out;
}

size_t pt_bom_length(const void *data, size_t size) {
    return size >= 3 && memcmp(data, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

bool pt_starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool pt_has_extension(const char *path, const char *extension) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

enum { COMPARED_LENGTH = 63 };

/* Levenshtein distance between the starts of a and b, ignoring letter case. */
static size_t edit_distance(const char *a, const char *b) {
    size_t a_length = strnlen(a, COMPARED_LENGTH);
    size_t b_length = strnlen(b, COMPARED_LENGTH);
    size_t row[COMPARED_LENGTH + 1];
    for (size_t j = 0; j <= COMPARED_LENGTH; j++)
        row[j] = j;
    for (size_t i = 0; i < a_length; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < b_length; j++) {
            size_t change =
                diagonal + (tolower((unsigned char)a[i]) != tolower((unsigned char)b[j]));
            diagonal = row[j + 1];
            row[j + 1] = PT_MIN(change, PT_MIN(row[j], diagonal) + 1);
        }
    }
    return row[b_length];
}

void pt_nearest_offer(pt_nearest *nearest, const char *candidate) {
    size_t distance = edit_distance(nearest->wanted, candidate);
    /* A substring counts as near: whoever types "bounces" means "max_bounces". */
    if (distance > 2 && strlen(nearest->wanted) >= 3 && strcasestr(candidate, nearest->wanted))
        distance = 2;
    if (!nearest->best || distance < nearest->distance) {
        nearest->best = candidate;
        nearest->distance = distance;
    }
}
