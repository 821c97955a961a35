#include "daemon/import/udim.h"

#include "daemon/import/model.h"

#include <string.h>
#include <strings.h>

const char *pt_udim_in(const char *path) {
    return strcasestr(path, PT_UDIM);
}

uint32_t pt_udim_match(const char *pattern, const char *name) {
    enum { DIGITS = 4 };
    const char *mark = pt_udim_in(pattern);
    if (!mark || strncasecmp(pattern, name, (size_t)(mark - pattern)) != 0)
        return 0;
    const char *number = name + (mark - pattern);
    if (strspn(number, "0123456789") < DIGITS ||
        strcasecmp(number + DIGITS, mark + strlen(PT_UDIM)) != 0)
        return 0;
    uint32_t tile = 0;
    for (int i = 0; i < DIGITS; i++)
        tile = 10 * tile + (uint32_t)(number[i] - '0');
    return tile >= PT_FIRST_UDIM && tile <= PT_LAST_UDIM ? tile : 0;
}

const char *pt_udim_path(const char *pattern, uint32_t tile, pt_arena *arena, pt_error *err) {
    const char *mark = pt_udim_in(pattern);
    return pt_arena_printf(arena, err, "%.*s%u%s", (int)(mark - pattern), pattern, tile,
                           mark + strlen(PT_UDIM));
}
