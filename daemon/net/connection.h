/* What all connections share, whatever they speak: the order of requests, back-pressure, time
 * limits, and how they end. */
#pragma once

#include "daemon/net/server.h"
#include "daemon/net/session.h"
#include "protocol/framer.h"

enum { PT_READ_AHEAD = 1 << 20 }; /* Reading pauses when this much is waiting to be handled. */

typedef struct pt_connection pt_connection;
typedef enum { PT_USUAL, PT_SHORT, PT_LONG } pt_queue_size;

/* How messages travel on a socket. */
typedef struct {
    /* As pt_framer_next. */
    pt_frame_result (*next)(pt_connection *c, const char **text, size_t *size, pt_error *err);
    /* As pt_framer_payload. */
    pt_frame_result (*next_payload)(pt_connection *c, pt_payload *payload, pt_error *err);
    /* Takes the bytes, unless it fails. */
    bool (*send)(pt_connection *c, pt_buffer *bytes, pt_piece piece);
    /* The bytes that the kernel has yet to take. */
    size_t (*unsent)(const pt_connection *c);
    /* The bytes of requests that it holds, or has promised to take. */
    size_t (*received)(const pt_connection *c);
    /* Pauses or resumes reading. */
    void (*regulate)(pt_connection *c);
    /* Calls pt_connection_linger when all has been sent. */
    void (*flush)(pt_connection *c);
    void (*close)(pt_connection *c); /* Or NULL. */
    void (*free)(pt_connection *c);
    /* What pt_connection_read reads, or NULL to drop it. */
    void (*receive)(pt_connection *c, const char *bytes, size_t size);
    /* Where the next read should land to spare a copy, if it has a length. May be NULL. */
    uv_buf_t (*read_target)(pt_connection *c);
} pt_carrier;

/* The start of a larger struct of its carrier's. */
struct pt_connection {
    pt_list link;
    pt_socket socket;
    uv_idle_t pump; /* Runs while there may be a request to start. */
    uv_shutdown_t shutdown;
    pt_server *server;
    const pt_carrier *carrier;
    pt_session session;
    enum { PT_OPEN, PT_FLUSHING, PT_LINGERING, PT_CLOSED } state;
    double since;
    bool reading, input_ended, broken;
    bool is_web;    /* It has no half-close: the end of input is a hang-up. */
    bool is_silent; /* It has yet to send its HTTP request. */
    bool is_excess; /* It is beyond max_connections, and only there to be told so. */
    bool was_streaming;
    pt_queue_size queue; /* The kernel's, for sending. */
    int open_handles;
    size_t request_bytes;     /* What it has of request_quota_bytes. */
    size_t parsed_bytes;      /* The part of that for its current request. */
    bool payload_is_reserved; /* parsed_bytes includes the current request's payload. */
    size_t last_unsent;
    double last_read; /* When the client last took bytes, or had none to take. */
};

/* Accepts into a new struct of `size` bytes, which is otherwise zero. Or gives NULL. */
pt_connection *pt_connection_accept(pt_server *server, uv_stream_t *listener,
                                    const pt_carrier *carrier, size_t size);
bool pt_connection_check_room(const pt_connection *c, pt_error *err);
/* Or -1. */
int pt_connection_descriptor(const pt_connection *c);
void pt_connection_read(pt_connection *c, bool wanted);
/* Has it look at its state on the loop's next turn. */
void pt_connection_wake(pt_connection *c);
/* Takes no more requests, and closes it when it has been sent what it is owed. */
void pt_connection_finish(pt_connection *c);
void pt_connection_linger(pt_connection *c);

/* quotas.c: the memory that all connections together may hold. */

/* Brings its share of request_quota_bytes up to date. */
void pt_connection_count_requests(pt_connection *c);
/* The most that its next request may have. */
size_t pt_connection_max_request(const pt_connection *c);
bool pt_connection_check_length(const pt_connection *c, size_t size, pt_error *err);
/* Takes of the quota what parsing this request needs, until it has been answered. */
bool pt_connection_reserve(pt_connection *c, const char *text, size_t size, pt_error *err);
/* The same for the payload that the request has announced. */
bool pt_connection_reserve_payload(pt_connection *c, pt_error *err);
/* Marks as broken those that have stopped reading, while reply_quota_bytes is passed. */
void pt_connections_limit_replies(pt_server *server);
