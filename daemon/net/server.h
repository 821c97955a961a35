/* Listening sockets and their connections. Loop thread only. */
#pragma once

#include "daemon/commands/service.h"
#include "daemon/net/tls.h"
#include "daemon/scheduler/stall.h"
#include "protocol/address.h"

typedef struct {
    const char *certificate, *key;             /* PEM files for TLS, or both NULL. */
    const char *const *hosts, *const *origins; /* allowed_hosts and allowed_origins. */
    size_t host_count, origin_count;
} pt_web_options;

typedef struct {
    /* Set by the owner, before pt_server_init: */
    pt_service *service;
    const char *token; /* For TCP and HTTP, or NULL. */
    uint64_t max_request_bytes, request_quota_bytes, max_connections;
    double stranger_seconds; /* How long an unauthenticated client may stay. */
    pt_web_options web;
    pt_stall stall;

    uv_loop_t *loop;
    pt_list listeners, connections;
    uv_timer_t watch;            /* Looks for hang-ups, time limits and a stalled device. */
    uint64_t request_bytes;      /* What the connections hold of request_quota_bytes. */
    bool owes_accept;            /* A new connection waits, since there was no memory for it. */
    double closing_since;        /* 0 until pt_server_close. */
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
/* Fails where pt_server_listen would, but leaves nothing behind, and accepts an address in use: the
 * daemon that is to be reloaded may hold it. */
bool pt_server_check_address(const pt_address *address, bool has_token, pt_error *err);
void pt_server_log_addresses(const pt_server *server);
/* A new array of the addresses that a restart would have again: Unix sockets by their real paths,
 * and no port that the system chose. */
cJSON *pt_server_fixed_addresses(const pt_server *server);
/* Stops listening, and closes each connection once it has sent what it owes. */
void pt_server_close(pt_server *server);
/* Call when the loop has run dry. */
void pt_server_destroy(pt_server *server);

/* The rest is for the files of this folder. */

void pt_listeners_retry_accept(pt_server *server);
void pt_listeners_close(pt_server *server);
void pt_lines_accept(pt_server *server, uv_stream_t *listener);
void pt_web_accept(pt_server *server, uv_stream_t *listener);
bool pt_web_start(pt_server *server, pt_error *err);
/* Call it twice: to close the library's handles, and to free it when the loop has run dry. */
void pt_web_stop(pt_server *server);
/* Closes the connections whose client has hung up, or that have passed a time limit. */
void pt_connections_watch(pt_server *server);
