/* A photond that serves this process alone, and dies with it. */
#pragma once

#include "photon.h"

#include <sys/types.h>

typedef struct {
    pid_t pid;
    int status; /* From waitpid, once the daemon has exited. */
    int log;    /* A file in memory that takes the daemon's standard output and error. */
    photon_client *client;
} ctl_private_daemon;

typedef struct {
    const char *const *assets; /* Ends with NULL. */
    const char *device;        /* Or NULL. */
    const char *oidn_library;  /* Or NULL. */
    bool takes_uploads;
} ctl_private_params;

/* Once this returns, the daemon has its device, and nothing in the file system but its uploads. If
 * it cannot start, the error has the daemon's own reason. Call ctl_private_daemon_stop only after a
 * successful start. */
bool ctl_private_daemon_start(ctl_private_daemon *daemon, const ctl_private_params *params,
                              photon_error *error);

/* Returns when the daemon has exited, and prints what it has logged. */
void ctl_private_daemon_stop(ctl_private_daemon *daemon);
