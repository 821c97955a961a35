/* Socket activation, and systemd's notification protocol. */
#include "daemon/service/systemd.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/un.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

enum { STATUS_EVERY_MS = 1000 };

/* In place of sd_notify, which may block, and which needs NOTIFY_SOCKET to stay in the environment
 * where child processes would see it. */
static int open_notify_socket(const char *name) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = strlen(name);
    memcpy(address.sun_path, name, PT_MIN(length, sizeof address.sun_path));
    if (name[0] == '@')
        address.sun_path[0] = '\0';
    int notify_socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (notify_socket >= 0 &&
        connect(notify_socket, (const struct sockaddr *)&address,
                (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length)) == 0)
        return notify_socket;
    pt_log(PT_LOG_WARNING, "cannot reach the service manager at NOTIFY_SOCKET (%s): %m", name);
    if (notify_socket >= 0)
        close(notify_socket);
    return -1;
}

bool pt_systemd_open(pt_systemd *systemd, pt_error *err) {
    const char *name = getenv("NOTIFY_SOCKET");
    *systemd = (pt_systemd){.notify_socket = name && *name ? open_notify_socket(name) : -1};
    unsetenv("NOTIFY_SOCKET");
    sd_watchdog_enabled(true, &systemd->watchdog_microseconds);
    int count = sd_listen_fds_with_names(true, &systemd->socket_names);
    systemd->socket_count = PT_MAX(count, 0);
    return count >= 0 ||
           pt_fail(err, PT_E_IO, "cannot take the sockets of LISTEN_FDS: %s", strerror(-count));
}

void pt_systemd_close(pt_systemd *systemd) {
    for (int i = 0; i < systemd->socket_count; i++)
        free(systemd->socket_names[i]);
    free(systemd->socket_names);
    if (systemd->notify_socket >= 0)
        close(systemd->notify_socket);
}

bool pt_systemd_hand_over_sockets(const pt_systemd *systemd, pt_server *server, pt_error *err) {
    for (int i = 0; i < systemd->socket_count; i++) {
        const char *name = systemd->socket_names[i];
        if (!pt_server_inherit(server, SD_LISTEN_FDS_START + i, strcmp(name, "http") == 0, err))
            return pt_fail_in(err, "cannot use the inherited socket \"%s\"", name);
    }
    return true;
}

static bool notify(const pt_systemd *systemd, const char *text) {
    return systemd->notify_socket >= 0 &&
           send(systemd->notify_socket, text, strlen(text), MSG_NOSIGNAL) >= 0;
}

static void report_status(pt_systemd *systemd) {
    const pt_service *service = systemd->server->service;
    char status[sizeof systemd->status], name[128];
    snprintf(status, sizeof status, "STATUS=%s on %s; scenes: %zu, views: %zu, jobs: %zu",
             systemd->server->stall.is_stalled ? "Stalled"
             : service->draining               ? "Draining"
                                               : "Serving",
             pt_printable(pt_device_describe(service->registry.device)->name, name, sizeof name),
             pt_list_length(&service->registry.scenes), pt_list_length(&service->registry.views),
             pt_list_length(&service->jobs));
    if (strcmp(status, systemd->status) != 0 && notify(systemd, status))
        memcpy(systemd->status, status, sizeof status);
}

static void heartbeat(uv_timer_t *timer) {
    pt_systemd *systemd = PT_OWNER(timer, pt_systemd, timer);
    if (systemd->watchdog_microseconds && !systemd->server->stall.is_stalled)
        notify(systemd, "WATCHDOG=1");
    if (!systemd->server->service->stopped)
        report_status(systemd);
}

void pt_systemd_start(pt_systemd *systemd, const pt_server *server) {
    if (systemd->notify_socket < 0)
        return;
    /* Four heartbeats in each period of the watchdog, so that a late one does no harm. */
    uint64_t every = systemd->watchdog_microseconds
                         ? PT_MIN(systemd->watchdog_microseconds / 4000 + 1, STATUS_EVERY_MS)
                         : STATUS_EVERY_MS;
    systemd->server = server;
    uv_timer_init(server->loop, &systemd->timer);
    uv_timer_start(&systemd->timer, heartbeat, 0, every);
    uv_unref((uv_handle_t *)&systemd->timer);
    pt_systemd_notify_ready(systemd);
}

void pt_systemd_notify_reloading(const pt_systemd *systemd) {
    char text[64];
    snprintf(text, sizeof text, "RELOADING=1\nMONOTONIC_USEC=%.0f", pt_now() * 1e6);
    notify(systemd, text);
}

void pt_systemd_notify_ready(const pt_systemd *systemd) {
    notify(systemd, "READY=1");
}

void pt_systemd_notify_stopping(const pt_systemd *systemd) {
    notify(systemd, "STOPPING=1\nSTATUS=Stopping");
}
