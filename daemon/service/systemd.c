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

/* sd_notify would need the variable to stay in the environment, and may block. */
static int open_channel(const char *name) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = strlen(name);
    memcpy(address.sun_path, name, PT_MIN(length, sizeof address.sun_path));
    if (name[0] == '@')
        address.sun_path[0] = '\0';
    int channel = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (channel >= 0 && connect(channel, (const struct sockaddr *)&address,
                                (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length)) == 0)
        return channel;
    pt_log(PT_LOG_WARNING, "cannot reach the service manager at NOTIFY_SOCKET (%s): %m", name);
    if (channel >= 0)
        close(channel);
    return -1;
}

bool pt_manager_open(pt_manager *manager, pt_error *err) {
    const char *name = getenv("NOTIFY_SOCKET");
    *manager = (pt_manager){.channel = name && *name ? open_channel(name) : -1};
    unsetenv("NOTIFY_SOCKET");
    sd_watchdog_enabled(true, &manager->watchdog_microseconds);
    int count = sd_listen_fds_with_names(true, &manager->socket_names);
    manager->socket_count = PT_MAX(count, 0);
    return count >= 0 ||
           pt_fail(err, PT_E_IO, "cannot take the sockets of LISTEN_FDS: %s", strerror(-count));
}

void pt_manager_close(pt_manager *manager) {
    for (int i = 0; i < manager->socket_count; i++)
        free(manager->socket_names[i]);
    free(manager->socket_names);
    if (manager->channel >= 0)
        close(manager->channel);
}

bool pt_manager_hand_over_sockets(const pt_manager *manager, pt_server *server, pt_error *err) {
    for (int i = 0; i < manager->socket_count; i++) {
        const char *name = manager->socket_names[i];
        if (!pt_server_inherit(server, SD_LISTEN_FDS_START + i, strcmp(name, "http") == 0, err))
            return pt_fail_in(err, "cannot use the inherited socket \"%s\"", name);
    }
    return true;
}

static bool say(const pt_manager *manager, const char *text) {
    return manager->channel >= 0 && send(manager->channel, text, strlen(text), MSG_NOSIGNAL) >= 0;
}

static void report_status(pt_manager *manager) {
    const pt_service *service = manager->server->service;
    char status[sizeof manager->status], name[128];
    snprintf(status, sizeof status, "STATUS=%s on %s; scenes: %zu, views: %zu, jobs: %zu",
             manager->server->stall.is_stalled ? "Stalled"
             : service->draining               ? "Draining"
                                               : "Serving",
             pt_printable(pt_device_describe(service->registry.device)->name, name, sizeof name),
             pt_list_length(&service->registry.scenes), pt_list_length(&service->registry.views),
             pt_list_length(&service->jobs));
    if (strcmp(status, manager->status) != 0 && say(manager, status))
        memcpy(manager->status, status, sizeof status);
}

static void beat(uv_timer_t *timer) {
    pt_manager *manager = PT_OWNER(timer, pt_manager, timer);
    if (manager->watchdog_microseconds && !manager->server->stall.is_stalled)
        say(manager, "WATCHDOG=1");
    if (!manager->server->service->stopped)
        report_status(manager);
}

void pt_manager_start(pt_manager *manager, const pt_server *server) {
    if (manager->channel < 0)
        return;
    uint64_t every = manager->watchdog_microseconds
                         ? PT_MIN(manager->watchdog_microseconds / 4000 + 1, STATUS_EVERY_MS)
                         : STATUS_EVERY_MS;
    manager->server = server;
    uv_timer_init(server->loop, &manager->timer);
    uv_timer_start(&manager->timer, beat, 0, every);
    uv_unref((uv_handle_t *)&manager->timer);
    pt_manager_say_ready(manager);
}

void pt_manager_say_reloading(const pt_manager *manager) {
    char text[64];
    snprintf(text, sizeof text, "RELOADING=1\nMONOTONIC_USEC=%.0f", pt_now() * 1e6);
    say(manager, text);
}

void pt_manager_say_ready(const pt_manager *manager) {
    say(manager, "READY=1");
}

void pt_manager_say_stopping(const pt_manager *manager) {
    say(manager, "STOPPING=1\nSTATUS=Stopping");
}
