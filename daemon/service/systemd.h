/* What passes between the daemon and systemd: sockets, readiness, status and the watchdog. Without
 * systemd, these functions do nothing. Loop thread only. */
#pragma once

#include "daemon/net/server.h"

typedef struct {
    int socket_count;
    char **socket_names;
    int notify_socket; /* Connected to NOTIFY_SOCKET, or -1. */
    uint64_t watchdog_microseconds;
    uv_timer_t timer;
    const pt_server *server;
    char status[256]; /* As last sent. */
} pt_systemd;

/* Takes systemd's variables out of the environment, so that no child sees them. Call before any
 * thread starts, and close the result after a failure too. */
bool pt_systemd_open(pt_systemd *systemd, pt_error *err);
void pt_systemd_close(pt_systemd *systemd);
/* Gives the server the inherited sockets. One named "http" serves HTTP; others, JSON lines. */
bool pt_systemd_hand_over_sockets(const pt_systemd *systemd, pt_server *server, pt_error *err);

/* From here on the loop keeps the status up to date, and feeds the watchdog unless the device has
 * stalled. */
void pt_systemd_start(pt_systemd *systemd, const pt_server *server);
void pt_systemd_notify_reloading(const pt_systemd *systemd);
void pt_systemd_notify_ready(const pt_systemd *systemd);
void pt_systemd_notify_stopping(const pt_systemd *systemd);
