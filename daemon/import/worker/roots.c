#include "daemon/import/worker/roots.h"

#include "base/path.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINKS = 40 }; /* As in Linux. */

/* A root that lies within a private folder was named on purpose, and stays readable. */
static bool is_private_in(const pt_import_policy *policy, const char *root, const char *path) {
    for (size_t i = 0; i < policy->private_count; i++)
        if (pt_path_below(policy->private_paths[i], path) &&
            !pt_path_below(policy->private_paths[i], root))
            return true;
    return false;
}

bool pt_roots_contain(const pt_import_policy *policy, const char *real_path) {
    for (size_t i = 0; i < policy->root_count; i++)
        if (pt_path_below(policy->roots[i], real_path) &&
            !is_private_in(policy, policy->roots[i], real_path))
            return true;
    return false;
}

static void go_up(char *path) {
    char *slash = strrchr(path, '/');
    slash[slash == path] = '\0';
}

static bool go_down(char path[PATH_MAX], const char *name, size_t length) {
    size_t used = path[1] ? strlen(path) : 0;
    if (used + 1 + length >= PATH_MAX)
        return false;
    snprintf(path + used, PATH_MAX - used, "/%.*s", (int)length, name);
    return true;
}

/* Replaces the link at the end of `real` by its target, which goes before `rest` in `pending`. */
static bool expand_link(char real[PATH_MAX], const char *rest, char pending[PATH_MAX]) {
    char target[PATH_MAX] = "";
    ssize_t length = readlink(real, target, sizeof target - 1);
    if (length <= 0 || (size_t)length + strlen(rest) >= PATH_MAX)
        return false;
    memcpy(target + length, rest, strlen(rest) + 1);
    memcpy(pending, target, strlen(target) + 1);
    if (target[0] == '/')
        real[1] = '\0';
    else
        go_up(real);
    return true;
}

pt_path_outcome pt_roots_follow(const pt_import_policy *policy, const char *path,
                                char real[PATH_MAX]) {
    char pending[PATH_MAX];
    snprintf(pending, sizeof pending, "%s", path);
    snprintf(real, PATH_MAX, "/");
    int links = 0;
    for (const char *rest = pending; *(rest += strspn(rest, "/"));) {
        const char *name = rest;
        size_t length = strcspn(name, "/");
        rest += length;
        if (length <= 2 && strspn(name, ".") == length) {
            if (length == 2)
                go_up(real);
            continue;
        }
        if (!go_down(real, name, length))
            return pt_roots_contain(policy, real) ? PT_PATH_MISSING : PT_PATH_OUTSIDE;
        bool is_inside = pt_roots_contain(policy, real);
        struct stat status = {0};
        if (lstat(real, &status) != 0 && is_inside)
            return errno == EACCES ? PT_PATH_DENIED : PT_PATH_MISSING;
        /* A link outside may be another name for a root. But one that a later ".." leaves again
         * must count as a folder, or the place that ".." leads to would give the link away. */
        if (S_ISLNK(status.st_mode) && (is_inside || !pt_path_climb(rest))) {
            if (++links > MAX_LINKS || !expand_link(real, rest, pending))
                return is_inside ? PT_PATH_MISSING : PT_PATH_OUTSIDE;
            rest = pending;
        } else if (is_inside && *rest && !S_ISDIR(status.st_mode)) {
            return PT_PATH_MISSING;
        }
    }
    return pt_roots_contain(policy, real) ? PT_PATH_FOUND : PT_PATH_OUTSIDE;
}
