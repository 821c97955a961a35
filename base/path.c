/* Lexical normalisation of paths. */
#include "base/path.h"

#include <stdio.h>
#include <string.h>

bool pt_path_join(char joined[PATH_MAX], const char *folder, const char *path) {
    return (path[0] == '/' ? snprintf(joined, PATH_MAX, "%s", path)
                           : snprintf(joined, PATH_MAX, "%s/%s", folder, path)) < PATH_MAX;
}

bool pt_path_tidy(char *path) {
    size_t used = 0;
    for (const char *part = path; *part;) {
        size_t length = strcspn(part, "/\\");
        const char *next = part + length + (part[length] != '\0');
        if (length == 2 && part[0] == '.' && part[1] == '.') {
            if (!used)
                return false;
            const char *slash = memrchr(path, '/', used);
            used = slash ? (size_t)(slash - path) : 0;
        } else if (length > 1 || (length == 1 && part[0] != '.')) {
            if (used)
                path[used++] = '/';
            memmove(path + used, part, length);
            used += length;
        }
        part = next;
    }
    path[used] = '\0';
    return true;
}

size_t pt_path_climb(const char *path) {
    size_t climb = 0, depth = 0; /* `depth` counts from the highest folder so far. */
    for (const char *part = path; *part; part += strspn(part, "/\\")) {
        size_t length = strcspn(part, "/\\");
        bool is_dots = strspn(part, ".") == length;
        if (is_dots && length == 2 && depth)
            depth--;
        else if (is_dots && length == 2)
            climb++;
        else if (!is_dots || length > 2)
            depth++;
        part += length;
    }
    return climb;
}

const char *pt_path_below(const char *folder, const char *path) {
    size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    if (strncmp(path, folder, length) != 0 || (path[length] && path[length] != '/'))
        return NULL;
    return path + length + (path[length] == '/');
}
