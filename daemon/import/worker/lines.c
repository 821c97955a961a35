/* The tokeniser of the text formats: OBJ, MTL, PLY, STL and .cube. */
#include "daemon/import/worker/lines.h"

#include "base/text.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char SPACE[] = " \t\f\v";

pt_lines pt_lines_of(const pt_asset *file, bool joins_lines) {
    return (pt_lines){.next = file->data + pt_bom_length(file->data, file->size),
                      .end = file->data + file->size,
                      .joins_lines = joins_lines};
}

char *pt_next_line(pt_lines *lines) {
    char *line = lines->next < lines->end ? lines->next : NULL;
    while (lines->next < lines->end) {
        char *end = lines->next + strcspn(lines->next, "\r\n");
        size_t break_length = end[0] == '\r' && end[1] == '\n' ? 2 : 1;
        char *last = end;
        while (last > lines->next && (last[-1] == ' ' || last[-1] == '\t'))
            last--;
        bool continued = lines->joins_lines && last > lines->next && last[-1] == '\\' &&
                         end < lines->end && line[strspn(line, SPACE)] != '#';
        lines->number++;
        lines->next = end + break_length;
        if (!continued) {
            *end = '\0';
            break;
        }
        memset(last - 1, ' ', (size_t)(lines->next - last) + 1);
    }
    return line;
}

char *pt_take_word(char **cursor) {
    char *word = *cursor + strspn(*cursor, SPACE);
    *cursor = word + strcspn(word, SPACE);
    if (**cursor)
        *(*cursor)++ = '\0';
    return word;
}

bool pt_take_nan_ending(char **cursor) {
    char *at = *cursor;
    if (at[0] != '#' || at[-1] != '.' || !isupper((unsigned char)at[1]))
        return false;
    for (++*cursor; isalnum((unsigned char)**cursor);)
        ++*cursor;
    return true;
}

size_t pt_take_doubles(char **cursor, double *values, size_t most) {
    size_t count = 0;
    for (; count < most; count++) {
        char *end = NULL;
        double value = strtod(*cursor, &end);
        if (end != *cursor && pt_take_nan_ending(&end))
            value = NAN;
        if (end == *cursor || !(strchr(SPACE, *end) || *end == '#'))
            break;
        values[count] = value;
        *cursor = end;
    }
    return count;
}

size_t pt_take_floats(char **cursor, float *values, size_t most) {
    size_t count = 0;
    for (double value = 0; count < most && pt_take_doubles(cursor, &value, 1);)
        values[count++] = (float)value;
    return count;
}

char *pt_take_rest(char **cursor) {
    char *rest = *cursor + strspn(*cursor, SPACE);
    size_t length = 0;
    for (size_t i = 0; rest[i]; i++) {
        /* A comment needs space on both sides of its "#", as 3ds Max gives names like "Material
         * #25". */
        if (rest[i] == '#' && (i == 0 || strchr(SPACE, rest[i - 1])) && strchr(SPACE, rest[i + 1]))
            break;
        length = strchr(SPACE, rest[i]) ? length : i + 1;
    }
    rest[length] = '\0';
    *cursor = rest + length;
    return rest;
}

bool pt_is_utf16(const pt_asset *file) {
    return pt_starts_with(file->data, "\xff\xfe") || pt_starts_with(file->data, "\xfe\xff");
}

bool pt_is_listed(const char *list, const char *word) {
    for (size_t length = 0; *list; list += length + (list[length] == ' ')) {
        length = strcspn(list, " ");
        if (strncasecmp(list, word, length) == 0 && !word[length])
            return true;
    }
    return false;
}

bool pt_line_is_over(const char *cursor) {
    cursor += strspn(cursor, SPACE);
    return !*cursor || *cursor == '#';
}
