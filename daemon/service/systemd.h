/* What passes between the daemon and systemd: sockets, readiness, status and the watchdog. Without
 * a service manager, all of it does nothing. Loop thread only. */
#pragma once

#include "daemon/net/server.h"

typedef struct {
    int socket_count;
    char **socket_names;
    int channel; /* To the manager, or -1. */
    uint64_t watchdog_microseconds;
    uv_timer_t timer;
    const pt_server *server;
    char status[256];
} pt_manager;

/* Takes the manager's variables out of the environment, so that no child sees them. Call before any
 * thread starts. Close it either way. */
bool pt_manager_open(pt_manager *manager, pt_error *err);
void pt_manager_close(pt_manager *manager);
/* A socket named "http" serves HTTP, and any other the lines of the protocol. */
bool pt_manager_hand_over_sockets(const pt_manager *manager, pt_server *server, pt_error *err);

/* From here on the loop keeps the status up to date, and feeds the watchdog unless the device has
 * stalled. */
void pt_manager_start(pt_manager *manager, const pt_server *server);
void pt_manager_say_reloading(const pt_manager *manager);
void pt_manager_say_ready(const pt_manager *manager);
void pt_manager_say_stopping(const pt_manager *manager);
