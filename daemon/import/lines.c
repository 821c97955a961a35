#include "daemon/import/lines.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

static const char SPACE[] = " \t\f\v";

pt_lines pt_lines_of(const pt_asset *file, bool joins) {
    return (pt_lines){file->data + pt_bom_length(file->data, file->size), file->data + file->size,
                      0, joins};
}

char *pt_next_line(pt_lines *lines) {
    char *line = lines->next < lines->end ? lines->next : NULL;
    while (lines->next < lines->end) {
        char *end = lines->next + strcspn(lines->next, "\r\n");
        size_t break_length = end[0] == '\r' && end[1] == '\n' ? 2 : 1;
        bool continued = lines->joins && end > lines->next && end[-1] == '\\' && end < lines->end &&
                         line[0] != '#';
        lines->number++;
        lines->next = end + break_length;
        if (!continued) {
            *end = '\0';
            break;
        }
        memset(end - 1, ' ', break_length + 1);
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

size_t pt_take_floats(char **cursor, float *values, size_t most) {
    size_t count = 0;
    for (; count < most; count++) {
        char *end = NULL;
        float value = strtof(*cursor, &end);
        if (end == *cursor || !(strchr(SPACE, *end) || *end == '#'))
            break;
        values[count] = value;
        *cursor = end;
    }
    return count;
}

char *pt_take_rest(char **cursor) {
    char *rest = *cursor + strspn(*cursor, SPACE);
    size_t length = 0;
    for (size_t i = 0; rest[i]; i++) {
        /* "Material #25" is a name that 3ds Max gives. */
        if (rest[i] == '#' && (i == 0 || strchr(SPACE, rest[i - 1])) && strchr(SPACE, rest[i + 1]))
            break;
        length = strchr(SPACE, rest[i]) ? length : i + 1;
    }
    rest[length] = '\0';
    *cursor = rest + length;
    return rest;
}

bool pt_line_is_over(const char *cursor) {
    cursor += strspn(cursor, SPACE);
    return !*cursor || *cursor == '#';
}
