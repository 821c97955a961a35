/* Whether only this process's user and root can change a file, as is asked of code that is loaded
 * without having been named. The rule is that of OpenSSH's StrictModes, as Debian has it: a group
 * may write if it is the user's private group. A failure names the file or folder at fault. */
#pragma once

#include "base/error.h"

/* Checks a file or a folder, and every folder above it. `path` is absolute and has no links. */
bool pt_check_trusted_path(const char *path, pt_error *err);
/* Checks a name in a folder that has passed pt_check_trusted_path. A link is followed, and passes
 * if it leads nowhere. */
bool pt_check_trusted_entry(const char *folder, const char *name, pt_error *err);
