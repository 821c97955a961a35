#include "daemon/net/connection.h"

#include "base/clock.h"

#include <inttypes.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>

enum {
    WRITE_AHEAD = 8 << 20, /* Requests pause when this many bytes wait to be sent. */
    STEPS_PER_TURN = 64,   /* After this many, the other connections get their turn of the loop. */
};

static const double LINGER_SECONDS = 2;
/* How long a shutdown waits for a client to take its replies; and for one that was getting events,
 * which may never have meant to read them all. */
static const double CLOSING_SECONDS = 10, CLOSING_SECONDS_OF_A_STREAM = 0.5;

static void free_if_idle(pt_connection *c) {
    if (c->open_handles || c->session.busy)
        return;
    /* Ending the session's last streams wakes the connection, which must not be freed twice. */
    c->open_handles = -1;
    pt_session_free(&c->session);
    c->server->request_bytes -= c->request_bytes;
    c->transport->free(c);
    free(c);
}

static void handle_closed(uv_handle_t *handle) {
    pt_connection *c = handle->data;
    c->open_handles--;
    free_if_idle(c);
}

static void close_now(pt_connection *c) {
    if (c->state == PT_CONNECTION_CLOSED)
        return;
    c->state = PT_CONNECTION_CLOSED;
    pt_list_remove(&c->link);
    c->server->service->connection_count--;
    if (c->transport->close)
        c->transport->close(c);
    uv_close(&c->socket.handle, handle_closed);
    uv_close((uv_handle_t *)&c->pump, handle_closed);
    pt_session_hang_up(&c->session);
}

static void pump(uv_idle_t *idle);

void pt_connection_wake(pt_connection *c) {
    if (c->state != PT_CONNECTION_CLOSED)
        uv_idle_start(&c->pump, pump);
}

static void wake(pt_session *session) {
    pt_connection *c = PT_OWNER(session, pt_connection, session);
    pt_connection_wake(c);
    free_if_idle(c);
}

static bool is_congested(const pt_session *session) {
    const pt_connection *c = PT_OWNER(session, pt_connection, session);
    return c->state != PT_CONNECTION_OPEN || c->broken || c->transport->unsent(c) > 0;
}

static void send_fragment(pt_session *session, pt_buffer *bytes, pt_fragment fragment) {
    pt_connection *c = PT_OWNER(session, pt_connection, session);
    bool can_send = c->state == PT_CONNECTION_OPEN && !c->broken && !bytes->failed;
    if (!can_send || !c->transport->send(c, bytes, fragment)) {
        c->broken = true;
        pt_buffer_free(bytes);
        pt_connection_wake(c);
    }
    *bytes = (pt_buffer){0};
    c->last_unsent = 0;
}

static void lend_buffer(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer) {
    static char shared[1 << 16]; /* on_read empties it before the next read. */
    (void)suggested;
    pt_connection *c = handle->data;
    *buffer = c->transport->read_target ? c->transport->read_target(c) : (uv_buf_t){0};
    if (!buffer->len)
        *buffer = uv_buf_init(shared, sizeof shared);
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer) {
    pt_connection *c = stream->data;
    pt_connection_take_descriptors(c);
    if (size > 0 && c->state == PT_CONNECTION_OPEN && c->transport->receive)
        c->transport->receive(c, buffer->base, (size_t)size);
    c->input_ended |= size < 0;
    c->broken |= size < 0 && (size != UV_EOF || c->is_web);
    c->transport->regulate(c);
    pt_connection_wake(c);
}

void pt_connection_read(pt_connection *c, bool wanted) {
    wanted &= !c->input_ended;
    if (wanted && !c->reading)
        uv_read_start(&c->socket.stream, lend_buffer, on_read);
    if (!wanted && c->reading)
        uv_read_stop(&c->socket.stream);
    c->reading = wanted;
}

static void flushed(uv_shutdown_t *request, int status) {
    pt_connection *c = request->handle->data;
    if (c->state == PT_CONNECTION_CLOSED)
        return;
    c->state = PT_CONNECTION_LINGERING;
    c->since = pt_now();
    if (status < 0 || c->input_ended)
        close_now(c);
}

void pt_connection_linger(pt_connection *c) {
    pt_connection_read(c, true);
    c->broken |= uv_shutdown(&c->shutdown, &c->socket.stream, flushed) != 0;
    pt_connection_wake(c);
}

void pt_connection_finish(pt_connection *c) {
    c->state = PT_CONNECTION_FLUSHING;
    pt_peer_end_streams(&c->session.peer);
    c->transport->flush(c);
}

static bool has_no_more_to_say(const pt_connection *c) {
    return c->session.finished || c->server->closing_since > 0 ||
           (c->input_ended && !pt_session_has_streams(&c->session));
}

/* Returns false while more input is needed. */
static bool receive_payload(pt_connection *c) {
    pt_session *session = &c->session;
    pt_error err;
    pt_framer_result found = PT_FRAMER_ERROR;
    if (c->server->closing_since > 0)
        pt_error_set(&err, PT_E_DRAINING, "the daemon is shutting down");
    else if (pt_connection_reserve_payload(c, &err))
        found = c->transport->next_payload(c, &session->payload, &err);
    if (found == PT_FRAMER_ERROR)
        pt_session_refuse_payload(session, &err);
    session->payload_is_pending = found != PT_FRAMER_MESSAGE;
    return found != PT_FRAMER_NONE;
}

/* Returns false while more input is needed. If the payload's end cannot be found the connection
 * ends, since whatever follows may be the payload and not a request. */
static bool skip_payload(pt_connection *c) {
    pt_error unused; /* The request has had its answer. */
    pt_framer_result found = c->transport->next_payload(c, &c->session.payload, &unused);
    c->session.payload_is_pending = found != PT_FRAMER_MESSAGE;
    if (found == PT_FRAMER_ERROR || (found == PT_FRAMER_NONE && has_no_more_to_say(c)))
        pt_connection_finish(c);
    return found != PT_FRAMER_NONE;
}

/* Runs a request, or takes the next input that the session needs. Returns false when there is
 * nothing to do for now. */
static bool take_step(pt_connection *c) {
    pt_session *session = &c->session;
    if (c->state != PT_CONNECTION_OPEN || session->busy || c->transport->unsent(c) > WRITE_AHEAD)
        return false;
    if (pt_session_awaits_payload(session))
        return receive_payload(c);
    if (pt_session_has_more(session)) {
        pt_session_continue(session);
        return true;
    }
    if (session->payload_is_pending)
        return skip_payload(c);
    const char *text = NULL;
    size_t size = 0;
    pt_error err;
    pt_framer_result found =
        session->finished ? PT_FRAMER_NONE : c->transport->next(c, &text, &size, &err);
    if (found == PT_FRAMER_MESSAGE && pt_connection_reserve(c, text, size, &err))
        pt_session_receive(session, text, size);
    else if (found != PT_FRAMER_NONE)
        pt_session_refuse(session, &err);
    if (found == PT_FRAMER_HTTP || (found == PT_FRAMER_NONE && has_no_more_to_say(c)))
        pt_connection_finish(c);
    return found != PT_FRAMER_NONE;
}

int pt_connection_descriptor(const pt_connection *c) {
    uv_os_fd_t descriptor = -1;
    return uv_fileno(&c->socket.handle, &descriptor) == 0 ? descriptor : -1;
}

static void set_option(const pt_connection *c, int level, int name, int value) {
    setsockopt(pt_connection_descriptor(c), level, name, &value, sizeof value);
}

/* A subscription's frames would go stale in a large buffer, so it gets a small one. For TCP that
 * limit leaves out the bytes in flight, and so costs no throughput. A sweep's frames do not go
 * stale, and a large buffer keeps its reader from running dry. */
static void size_send_buffer(pt_connection *c, pt_send_buffer size) {
    if (c->send_buffer == size)
        return;
    c->send_buffer = size;
    if (c->socket.handle.type == UV_TCP)
        set_option(c, IPPROTO_TCP, TCP_NOTSENT_LOWAT, size == PT_SEND_BUFFER_SMALL ? 16 << 10 : 0);
    else
        set_option(c, SOL_SOCKET, SO_SNDBUF, size == PT_SEND_BUFFER_SMALL ? 32 << 10 : 4 << 20);
}

static void pump(uv_idle_t *idle) {
    pt_connection *c = idle->data;
    int steps = 0;
    while (steps < STEPS_PER_TURN && !c->broken && take_step(c))
        steps++;
    if (!c->session.busy && !c->session.message)
        c->reserved_bytes = 0;
    pt_connection_count_requests(c);
    if (c->broken || (c->state == PT_CONNECTION_LINGERING && c->input_ended))
        close_now(c);
    if (c->state == PT_CONNECTION_CLOSED)
        return;
    if (steps < STEPS_PER_TURN)
        uv_idle_stop(idle);
    c->transport->regulate(c);
    bool streaming = pt_session_has_streams(&c->session);
    /* A shutdown ends the streams before it closes the server, so their state is remembered. */
    if (c->server->closing_since <= 0)
        c->was_streaming = streaming;
    if (streaming)
        size_send_buffer(c, pt_peer_has_live_stream(&c->session.peer) ? PT_SEND_BUFFER_SMALL
                                                                      : PT_SEND_BUFFER_LARGE);
    pt_peer_offer(&c->session.peer);
}

/* With these keepalives, a client that vanishes is noticed within about a minute. */
static void tune_tcp(pt_connection *c) {
    const int idle_seconds = 30, probe_seconds = 10, probes = 3;
    uv_tcp_nodelay(&c->socket.tcp, 1);
    uv_tcp_keepalive(&c->socket.tcp, 1, idle_seconds);
    set_option(c, IPPROTO_TCP, TCP_KEEPINTVL, probe_seconds);
    set_option(c, IPPROTO_TCP, TCP_KEEPCNT, probes);
}

pt_connection *pt_connection_accept(pt_server *server, uv_stream_t *listener,
                                    const pt_transport *transport, size_t size) {
    static const pt_session_callbacks callbacks = {
        .send = send_fragment, .is_congested = is_congested, .wake = wake};
    pt_error err;
    pt_connection *c = pt_alloc(1, size, &err);
    server->owes_accept |= !c;
    if (!c)
        return NULL;
    bool tcp = listener->type == UV_TCP;
    *c = (pt_connection){
        .server = server, .transport = transport, .since = pt_now(), .open_handles = 2};
    pt_session_init(&c->session, server->service, &callbacks, tcp ? server->token : NULL);
    c->session.is_local = !tcp && transport->receive;
    if (tcp)
        uv_tcp_init(server->loop, &c->socket.tcp);
    else
        uv_pipe_init(server->loop, &c->socket.pipe, c->session.is_local);
    uv_idle_init(server->loop, &c->pump);
    c->socket.handle.data = c->pump.data = c;
    pt_list_append(&server->connections, &c->link);
    c->is_excess = ++server->service->connection_count > server->max_connections;
    if (uv_accept(listener, &c->socket.stream) != 0) {
        close_now(c);
        return NULL;
    }
    if (tcp)
        tune_tcp(c);
    return c;
}

bool pt_connection_check_room(const pt_connection *c, pt_error *err) {
    return !c->is_excess ||
           pt_fail(err, PT_E_LIMIT, "there are already max_connections (%" PRIu64 ") connections",
                   c->server->max_connections);
}

/* The end of input may be only a half-close, whose client still wants its replies. A real hang-up
 * shows in poll. */
static bool has_hung_up(const pt_connection *c) {
    struct pollfd watched = {.fd = pt_connection_descriptor(c),
                             .events = c->is_web ? POLLRDHUP : 0};
    return !c->reading && poll(&watched, 1, 0) > 0;
}

static bool has_overstayed(const pt_connection *c, double now) {
    double closing_since = c->server->closing_since;
    double grace = c->was_streaming ? CLOSING_SECONDS_OF_A_STREAM : CLOSING_SECONDS;
    if (closing_since > 0 &&
        (c->state == PT_CONNECTION_LINGERING || c->is_silent || now - closing_since > grace))
        return true;
    if (c->state == PT_CONNECTION_LINGERING || c->is_excess)
        return now - c->since > LINGER_SECONDS;
    bool is_unauthenticated = c->session.token || c->is_silent;
    return is_unauthenticated && now - c->since > c->server->stranger_seconds;
}

void pt_connections_watch(pt_server *server) {
    double now = pt_now();
    pt_connections_limit_replies(server);
    PT_LIST_EACH (link, &server->connections) {
        pt_connection *c = (pt_connection *)link;
        bool streaming = pt_session_has_streams(&c->session);
        if (has_overstayed(c, now) || ((c->session.busy || streaming) && has_hung_up(c))) {
            close_now(c);
        } else if (server->closing_since > 0) {
            c->was_streaming |= streaming;
            pt_peer_end_streams(&c->session.peer);
            pt_connection_wake(c);
        }
    }
}
