/* A photond that serves this process alone, and dies with it. */
#pragma once

#include "photon.h"

#include <sys/types.h>

typedef struct {
    pid_t pid;
    photon_client *client;
} ctl_private_daemon;

/* `assets` ends with NULL, and `device` may be NULL. Once this returns, the daemon has nothing in
 * the file system. Needs ctl_private_daemon_stop only if it succeeds. */
bool ctl_private_daemon_start(ctl_private_daemon *daemon, const char *const *assets,
                              const char *device, photon_error *error);

/* Returns when the daemon has exited. */
void ctl_private_daemon_stop(ctl_private_daemon *daemon);
