#include "base/trust.h"

#include <errno.h>
#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Many systems give each user a group of the user's name, and a umask that lets it write. */
static bool is_private_group(gid_t id) {
    char user_text[4096], group_text[4096];
    struct passwd user, *found_user = NULL;
    struct group group, *found_group = NULL;
    getpwuid_r(geteuid(), &user, user_text, sizeof user_text, &found_user);
    getgrgid_r(id, &group, group_text, sizeof group_text, &found_group);
    if (!found_user || !found_group || user.pw_gid != id ||
        strcmp(user.pw_name, group.gr_name) != 0)
        return false;
    for (char **member = group.gr_mem; *member; member++)
        if (strcmp(*member, user.pw_name) != 0)
            return false;
    return true;
}

/* Others may add to a sticky folder such as /tmp, but cannot replace what is in it. So such a
 * folder will do as an ancestor. */
static bool check_status(const char *path, const struct stat *status, bool is_ancestor,
                         pt_error *err) {
    if (status->st_uid != 0 && status->st_uid != geteuid())
        return pt_fail(err, PT_E_FORBIDDEN, "%s belongs to another user", path);
    if (is_ancestor && (status->st_mode & S_ISVTX))
        return true;
    bool group_writes = (status->st_mode & S_IWGRP) && status->st_gid != 0;
    if ((status->st_mode & S_IWOTH) || (group_writes && !is_private_group(status->st_gid)))
        return pt_fail(err, PT_E_FORBIDDEN, "other users can write to %s", path);
    return true;
}

static bool check_one(const char *path, bool is_ancestor, pt_error *err) {
    struct stat status;
    if (lstat(path, &status) != 0)
        return pt_fail(err, PT_E_NOT_FOUND, "%s: %s", path, strerror(errno));
    return check_status(path, &status, is_ancestor, err);
}

bool pt_check_trusted_path(const char *path, pt_error *err) {
    char ancestor[PATH_MAX];
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        snprintf(ancestor, sizeof ancestor, "%.*s", slash == path ? 1 : (int)(slash - path), path);
        if (!check_one(ancestor, true, err))
            return false;
    }
    return check_one(path, false, err);
}

bool pt_check_trusted_entry(const char *folder, const char *name, pt_error *err) {
    char path[PATH_MAX], target[PATH_MAX];
    struct stat status;
    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= PATH_MAX || lstat(path, &status) != 0)
        return pt_fail(err, PT_E_NOT_FOUND, "%s in %s cannot be examined", name, folder);
    if (!S_ISLNK(status.st_mode))
        return check_status(path, &status, false, err);
    return !realpath(path, target) || pt_check_trusted_path(target, err);
}
