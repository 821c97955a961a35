/* Listening sockets and their connections. Loop thread only. */
#pragma once

#include "daemon/commands/service.h"
#include "daemon/net/tls.h"
#include "daemon/scheduler/stall.h"
#include "protocol/address.h"

typedef struct {
    const char *certificate, *key; /* PEM files for TLS, or both NULL. */
    const char *const *hosts, *const *origins;
    size_t host_count, origin_count;
} pt_web_options;

/* Set the fields before the gap, then call pt_server_init. */
typedef struct {
    pt_service *service;
    const char *token; /* For TCP and HTTP, or NULL. */
    uint64_t max_request_bytes, request_quota_bytes, max_connections;
    double stranger_seconds;
    pt_web_options web;
    pt_stall stall;

    uv_loop_t *loop;
    pt_list listeners, connections;
    uv_timer_t watch;
    uint64_t request_bytes;      /* What the connections hold of their quota. */
    bool owes_accept;            /* There was no memory for a new connection. */
    double closing_since;        /* 0 while it is open. */
    struct lws_context *context; /* NULL without an HTTP listener. */
    struct lws_vhost *vhost;
    uint64_t web_capacity;       /* The connections that the context has room for. */
    pt_certificate *certificate; /* For new connections, or NULL. */
} pt_server;

typedef union {
    uv_handle_t handle;
    uv_stream_t stream;
    uv_pipe_t pipe;
    uv_tcp_t tcp;
} pt_socket;

void pt_server_init(pt_server *server, uv_loop_t *loop);
/* Without a token, only Unix sockets and loopback addresses are allowed. Clients can connect at
 * once, and are served when the loop runs. */
bool pt_server_listen(pt_server *server, const pt_address *address, pt_error *err);
/* The same for a socket that is listening already. It is closed at the end, but never removed. */
bool pt_server_inherit(pt_server *server, int descriptor, bool is_http, pt_error *err);
void pt_server_log_addresses(const pt_server *server);
/* Stops listening, and closes each connection when it has been sent what it is owed. */
void pt_server_close(pt_server *server);
/* Call when the loop has run dry. */
void pt_server_destroy(pt_server *server);

void pt_lines_accept(pt_server *server, uv_stream_t *listener);
void pt_web_accept(pt_server *server, uv_stream_t *listener);
bool pt_web_start(pt_server *server, pt_error *err);
/* Call it twice: to close the library's handles, and to free it when the loop has run dry. */
void pt_web_stop(pt_server *server);
/* Looks for hang-ups and for connections that have overstayed. */
void pt_connections_watch(pt_server *server);
