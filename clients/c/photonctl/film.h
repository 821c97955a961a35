/* Commands on films: `photonctl merge PART...`, and `photonctl render PART`, which resumes one. */
#pragma once

#include "options.h"
#include "terminal.h"

/* Whether a file is a film, by its extension or else by its first bytes. */
bool ctl_is_film(const char *path);

ctl_exit ctl_run_merge(const ctl_options *options);

/* `params` are those of the command line, not yet checked. */
ctl_exit ctl_run_resume(const ctl_options *options, const char *part, cJSON *params);
