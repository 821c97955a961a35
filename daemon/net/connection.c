/* One socket: reading, writing, back-pressure, and how it ends. */
#include "daemon/net/server.h"

#include "base/clock.h"
#include "daemon/net/session.h"
#include "protocol/framer.h"

#include <inttypes.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>

enum {
    READ_AHEAD = 1 << 20,       /* Reading pauses when this much is waiting to be handled. */
    WRITE_AHEAD = 8 << 20,      /* Requests pause when this much is waiting to be sent. */
    STRANGER_REQUEST = 1 << 20, /* The longest request before the token is known. */
    REQUESTS_IN_A_TURN = 64,
};

static const double STRANGER_SECONDS = 30, LINGER_SECONDS = 2, CLOSING_SECONDS = 10;

typedef struct {
    pt_list link;
    pt_socket socket;
    uv_idle_t pump; /* Runs while there may be a request to start. */
    uv_shutdown_t shutdown;
    pt_server *server;
    pt_session session;
    pt_framer framer;
    enum { OPEN, FLUSHING, LINGERING, CLOSED } state;
    double since;
    bool reading, input_ended, broken;
    int open_handles;
} connection;

typedef struct {
    uv_write_t request;
    pt_buffer bytes;
} pending_write;

static void free_if_idle(connection *c) {
    if (c->open_handles || c->session.busy)
        return;
    pt_session_free(&c->session);
    pt_buffer_free(&c->framer.input);
    free(c);
}

static void handle_closed(uv_handle_t *handle) {
    connection *c = handle->data;
    c->open_handles--;
    free_if_idle(c);
}

static void close_now(connection *c) {
    if (c->state == CLOSED)
        return;
    c->state = CLOSED;
    pt_list_remove(&c->link);
    c->server->service->connection_count--;
    uv_close(&c->socket.handle, handle_closed);
    uv_close((uv_handle_t *)&c->pump, handle_closed);
    pt_session_hang_up(&c->session);
}

static void pump(uv_idle_t *idle);

static void wake(pt_session *session) {
    connection *c = PT_OWNER(session, connection, session);
    if (c->state == CLOSED)
        free_if_idle(c);
    else
        uv_idle_start(&c->pump, pump);
}

static bool is_congested(const pt_session *session) {
    return uv_stream_get_write_queue_size(&PT_OWNER(session, connection, session)->socket.stream) >
           0;
}

static void written(uv_write_t *request, int status) {
    connection *c = request->handle->data;
    pending_write *write = (pending_write *)request;
    pt_buffer_free(&write->bytes);
    free(write);
    c->broken |= status < 0;
    if (c->state != CLOSED)
        uv_idle_start(&c->pump, pump);
}

static void send_bytes(pt_session *session, pt_buffer *bytes) {
    connection *c = PT_OWNER(session, connection, session);
    pending_write *write =
        c->state == OPEN && !c->broken && !bytes->failed ? malloc(sizeof *write) : NULL;
    if (write)
        write->bytes = *bytes;
    if (!write || uv_write(&write->request, &c->socket.stream,
                           &(uv_buf_t){bytes->data, bytes->size}, 1, written) != 0) {
        c->broken = true;
        free(write);
        pt_buffer_free(bytes);
    }
    *bytes = (pt_buffer){0};
}

static void lend_buffer(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer) {
    static char shared[1 << 16]; /* on_read empties it before the next read. */
    (void)handle;
    (void)suggested;
    *buffer = uv_buf_init(shared, sizeof shared);
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer);

static void update_reading(connection *c) {
    bool wanted =
        !c->input_ended && (c->state != OPEN || pt_framer_backlog(&c->framer) < READ_AHEAD);
    if (wanted && !c->reading)
        uv_read_start(&c->socket.stream, lend_buffer, on_read);
    if (!wanted && c->reading)
        uv_read_stop(&c->socket.stream);
    c->reading = wanted;
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer) {
    connection *c = stream->data;
    if (size > 0 && c->state == OPEN)
        pt_buffer_append(&c->framer.input, buffer->base, (size_t)size);
    c->input_ended |= size < 0;
    c->broken |= (size < 0 && size != UV_EOF) || c->framer.input.failed;
    update_reading(c);
    uv_idle_start(&c->pump, pump);
}

/* Closing with input unread would reset the connection and could lose the last reply, so the socket
 * lingers until the client closes too. */
static void flushed(uv_shutdown_t *request, int status) {
    connection *c = request->handle->data;
    if (c->state == CLOSED)
        return;
    c->state = LINGERING;
    c->since = pt_now();
    if (status < 0 || c->input_ended)
        close_now(c);
}

static void close_when_flushed(connection *c) {
    c->state = FLUSHING;
    update_reading(c);
    if (uv_shutdown(&c->shutdown, &c->socket.stream, flushed) != 0)
        close_now(c);
}

/* Returns false when there is nothing to do for now. */
static bool take_step(connection *c) {
    pt_session *session = &c->session;
    if (c->state != OPEN || session->busy ||
        uv_stream_get_write_queue_size(&c->socket.stream) > WRITE_AHEAD)
        return false;
    if (pt_session_has_more(session)) {
        pt_session_continue(session);
        return true;
    }
    const char *text = NULL;
    size_t size = 0;
    pt_error err;
    c->framer.max_bytes = session->token ? PT_MIN(STRANGER_REQUEST, c->server->max_request_bytes)
                                         : c->server->max_request_bytes;
    pt_frame_result found = session->finished
                                ? PT_FRAME_NONE
                                : pt_framer_next(&c->framer, c->input_ended, &text, &size, &err);
    if (found == PT_FRAME_MESSAGE)
        pt_session_receive(session, text, size);
    else if (found != PT_FRAME_NONE)
        pt_session_refuse(session, &err);
    if (found == PT_FRAME_HTTP || (found == PT_FRAME_NONE && (session->finished || c->input_ended ||
                                                              c->server->closing_since > 0)))
        close_when_flushed(c);
    return found != PT_FRAME_NONE;
}

static void pump(uv_idle_t *idle) {
    connection *c = idle->data;
    int steps = 0;
    while (steps < REQUESTS_IN_A_TURN && !c->broken && take_step(c))
        steps++;
    if (c->broken || (c->state == LINGERING && c->input_ended))
        close_now(c);
    if (c->state == CLOSED)
        return;
    if (steps < REQUESTS_IN_A_TURN)
        uv_idle_stop(idle);
    update_reading(c);
}

/* A peer that vanishes is noticed within about a minute. */
static void tune_tcp(connection *c) {
    const int idle_seconds = 30, probe_seconds = 10, probes = 3;
    uv_os_fd_t descriptor = -1;
    uv_tcp_nodelay(&c->socket.tcp, 1);
    uv_tcp_keepalive(&c->socket.tcp, 1, idle_seconds);
    if (uv_fileno(&c->socket.handle, &descriptor) == 0) {
        setsockopt(descriptor, IPPROTO_TCP, TCP_KEEPINTVL, &probe_seconds, sizeof probe_seconds);
        setsockopt(descriptor, IPPROTO_TCP, TCP_KEEPCNT, &probes, sizeof probes);
    }
}

void pt_connection_accept(pt_server *server, uv_stream_t *listener) {
    static const pt_transport transport = {send_bytes, is_congested, wake};
    pt_error err;
    connection *c = pt_alloc(1, sizeof *c, &err);
    if (!c)
        return;
    bool tcp = listener->type == UV_TCP;
    *c = (connection){.server = server,
                      .session = {server->service, &transport, tcp ? server->token : NULL},
                      .since = pt_now(),
                      .open_handles = 2};
    if (tcp)
        uv_tcp_init(server->loop, &c->socket.tcp);
    else
        uv_pipe_init(server->loop, &c->socket.pipe, 0);
    uv_idle_init(server->loop, &c->pump);
    c->socket.handle.data = c->pump.data = c;
    pt_list_append(&server->connections, &c->link);
    server->service->connection_count++;
    if (uv_accept(listener, &c->socket.stream) != 0) {
        close_now(c);
    } else if (server->service->connection_count > server->max_connections) {
        pt_error_set(&err, PT_E_LIMIT,
                     "there are already max_connections (%" PRIu64 ") connections",
                     server->max_connections);
        pt_session_refuse(&c->session, &err);
        close_when_flushed(c);
    } else {
        if (tcp)
            tune_tcp(c);
        update_reading(c);
    }
}

/* The end of input may be only a half-close, whose client still wants its replies. A real hang-up
 * shows in poll. */
static bool has_hung_up(const connection *c) {
    struct pollfd watched = {0};
    return !c->reading && uv_fileno(&c->socket.handle, &watched.fd) == 0 &&
           poll(&watched, 1, 0) > 0;
}

static bool has_overstayed(const connection *c, double now) {
    double closing_since = c->server->closing_since;
    if (closing_since > 0 && (c->state == LINGERING || now - closing_since > CLOSING_SECONDS))
        return true;
    return c->state == LINGERING ? now - c->since > LINGER_SECONDS
                                 : c->session.token && now - c->since > STRANGER_SECONDS;
}

void pt_connections_watch(pt_server *server) {
    double now = pt_now();
    PT_LIST_EACH (link, &server->connections) {
        connection *c = (connection *)link;
        if (has_overstayed(c, now) || (c->session.busy && has_hung_up(c)))
            close_now(c);
        else if (server->closing_since > 0)
            uv_idle_start(&c->pump, pump);
    }
}
