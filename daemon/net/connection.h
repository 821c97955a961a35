/* What all connections share, whatever their transport: the order of requests, back-pressure, time
 * limits, and how they end. Loop thread only. */
#pragma once

#include "daemon/net/server.h"
#include "daemon/net/session.h"
#include "protocol/framer.h"

enum { PT_READ_AHEAD = 1 << 20 }; /* Reading pauses when this many bytes wait to be handled. */

typedef struct pt_connection pt_connection;

/* How messages travel on a socket: as lines (lines.c), or through libwebsockets (web.c). */
typedef struct {
    /* As pt_framer_next. */
    pt_framer_result (*next)(pt_connection *c, const char **text, size_t *size, pt_error *err);
    /* As pt_framer_payload. */
    pt_framer_result (*next_payload)(pt_connection *c, pt_payload *payload, pt_error *err);
    /* Takes the bytes, unless it fails. */
    bool (*send)(pt_connection *c, pt_buffer *bytes, pt_fragment fragment);
    /* The bytes that the kernel has yet to take. */
    size_t (*unsent)(const pt_connection *c);
    /* The bytes of requests that the transport holds, or has agreed to receive. */
    size_t (*received)(const pt_connection *c);
    /* Pauses or resumes reading, by how much input waits. */
    void (*regulate)(pt_connection *c);
    /* Sends all that is left, and then calls pt_connection_linger. */
    void (*flush)(pt_connection *c);
    void (*close)(pt_connection *c); /* The socket is about to be closed. May be NULL. */
    void (*free)(pt_connection *c);  /* Frees the transport's own fields. */
    /* Gets the input that pt_connection_read turns on. If this is NULL the input is dropped. */
    void (*receive)(pt_connection *c, const char *bytes, size_t size);
    /* Where the next read should land to spare a copy, if that has a length. May be NULL. */
    uv_buf_t (*read_target)(pt_connection *c);
} pt_transport;

typedef enum {
    PT_CONNECTION_OPEN,
    PT_CONNECTION_FLUSHING,  /* It takes no more requests, and sends what it still owes. */
    PT_CONNECTION_LINGERING, /* All is sent, and it waits for the client to close. */
    PT_CONNECTION_CLOSED,    /* It is freed once its handles and its session are idle. */
} pt_connection_state;

/* The size of the kernel's send buffer. */
typedef enum { PT_SEND_BUFFER_DEFAULT, PT_SEND_BUFFER_SMALL, PT_SEND_BUFFER_LARGE } pt_send_buffer;

/* The first member of each transport's own struct. */
struct pt_connection {
    pt_list link;
    pt_socket socket;
    uv_idle_t pump; /* Runs while there may be a request to start. */
    uv_shutdown_t shutdown;
    int open_handles;
    pt_server *server;
    const pt_transport *transport;
    pt_session session;
    pt_connection_state state;
    double since; /* When it was accepted, or began to linger. */
    bool reading, input_ended;
    bool broken;        /* The next turn of the pump closes it. */
    bool is_web;        /* It has no half-close: the end of input is a hang-up. */
    bool is_silent;     /* The client has yet to send its HTTP request. */
    bool is_excess;     /* It is beyond max_connections, and was accepted only to be told so. */
    bool was_streaming; /* When the shutdown began, which then gives it less time. */
    pt_send_buffer send_buffer;

    /* For quotas.c: */
    size_t request_bytes;     /* Its share of request_quota_bytes. */
    size_t reserved_bytes;    /* The part of that share for its current request. */
    bool payload_is_reserved; /* reserved_bytes includes the request's payload. */
    size_t last_unsent;
    double last_read; /* When the client last took bytes, or had none to take. */
};

/* Accepts a connection into a new struct of `size` bytes, whose other fields are zero. Returns NULL
 * on failure. */
pt_connection *pt_connection_accept(pt_server *server, uv_stream_t *listener,
                                    const pt_transport *transport, size_t size);
/* Fails for a connection beyond max_connections. */
bool pt_connection_check_room(const pt_connection *c, pt_error *err);
/* Returns -1 once the socket is closed. */
int pt_connection_descriptor(const pt_connection *c);
/* Starts or stops reading from the socket. */
void pt_connection_read(pt_connection *c, bool wanted);
/* Has the connection look at its state on the loop's next turn. */
void pt_connection_wake(pt_connection *c);
/* Takes no more requests, and closes the connection once it has sent what it owes. */
void pt_connection_finish(pt_connection *c);
/* For the transport, when all has been handed to the kernel: half-closes, and waits for the client
 * to close too. Closing with input unread would reset the connection, and could lose the last
 * reply. */
void pt_connection_linger(pt_connection *c);

/* descriptors.c: gives the session the last descriptor that has arrived, and closes any others. */
void pt_connection_take_descriptors(pt_connection *c);

/* quotas.c: the memory that all connections together may hold. */

/* Brings the connection's share of request_quota_bytes up to date. */
void pt_connection_count_requests(pt_connection *c);
/* The most bytes that the connection's next request may have. */
size_t pt_connection_max_request(const pt_connection *c);
/* Fails, naming the limit, if a request of this size is more than that. */
bool pt_connection_check_length(const pt_connection *c, size_t size, pt_error *err);
/* Reserves the memory that parsing this request needs, until the request has been answered. */
bool pt_connection_reserve(pt_connection *c, const char *text, size_t size, pt_error *err);
/* The same for the payload that the request has announced. */
bool pt_connection_reserve_payload(pt_connection *c, pt_error *err);
/* While more than reply_quota_bytes wait to be sent, breaks connections that have stopped reading.
 */
void pt_connections_limit_replies(pt_server *server);
