#include "daemon/net/server.h"

#include "base/clock.h"

enum { WATCH_EVERY_MS = 100, WATCH_WHILE_CLOSING_MS = 5 };

static void watch(uv_timer_t *timer) {
    pt_server *server = PT_OWNER(timer, pt_server, watch);
    /* libuv does not listen again until the connection that it has offered is accepted. */
    if (server->owes_accept) {
        server->owes_accept = false;
        pt_listeners_retry_accept(server);
    }
    pt_connections_watch(server);
    if (server->closing_since <= 0)
        pt_stall_watch(&server->stall, server->service->registry.scheduler);
    if (server->closing_since > 0 && pt_list_empty(&server->connections)) {
        uv_close((uv_handle_t *)timer, NULL);
        pt_web_stop(server);
    }
}

void pt_server_init(pt_server *server, uv_loop_t *loop) {
    server->loop = loop;
    pt_list_init(&server->listeners);
    pt_list_init(&server->connections);
    uv_timer_init(loop, &server->watch);
    uv_timer_start(&server->watch, watch, WATCH_EVERY_MS, WATCH_EVERY_MS);
}

void pt_server_close(pt_server *server) {
    server->closing_since = pt_now();
    pt_listeners_close(server);
    uv_timer_start(&server->watch, watch, 0, WATCH_WHILE_CLOSING_MS);
}

void pt_server_destroy(pt_server *server) {
    pt_web_stop(server);
    pt_certificate_free(server->certificate);
}
