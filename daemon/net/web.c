/* The transport for HTTP and WebSockets: a connection that libwebsockets reads and writes. */
#include "daemon/net/web.h"

#include <fcntl.h>
#include <stdlib.h>
#include <strings.h>

enum { WRITES_PER_TURN = 16 };

static pt_framer_result next_message(pt_connection *c, const char **text, size_t *size,
                                     pt_error *err) {
    pt_web_connection *w = (pt_web_connection *)c;
    return w->is_websocket ? pt_websocket_next(w, text, size, err) : pt_http_next(w, text, size);
}

static pt_framer_result next_payload(pt_connection *c, pt_payload *payload, pt_error *err) {
    pt_web_connection *w = (pt_web_connection *)c;
    return w->is_websocket ? pt_websocket_next_payload(w, payload, err)
                           : pt_http_next_payload(w, payload, err);
}

static void ask_to_write(pt_connection *c) {
    pt_web_connection *w = (pt_web_connection *)c;
    if (w->wsi)
        lws_callback_on_writable(w->wsi);
}

static bool send_bytes(pt_connection *c, pt_buffer *bytes, pt_fragment fragment) {
    pt_web_connection *w = (pt_web_connection *)c;
    if (!w->is_websocket && fragment == PT_FRAGMENT_LAST_TEXT)
        pt_buffer_puts(bytes, "\n");
    if (!w->is_websocket && fragment == PT_FRAGMENT_BYTES && !w->http.content_type)
        w->http.content_type = pt_content_type(c->session.raw_format);
    ask_to_write(c);
    return pt_outbox_put(&w->outbox, bytes, fragment);
}

static size_t unsent(const pt_connection *c) {
    const pt_web_connection *w = (const pt_web_connection *)c;
    return w->outbox.size + (w->wsi && lws_partial_buffered(w->wsi));
}

static size_t received(const pt_connection *c) {
    const pt_web_connection *w = (const pt_web_connection *)c;
    return w->http.length + pt_websocket_received(&w->websocket);
}

/* After a whole HTTP request the library would spin on further input, and miss a hang-up. So the
 * connection then reads its own descriptor, and drops what comes. */
static void regulate(pt_connection *c) {
    pt_web_connection *w = (pt_web_connection *)c;
    if (w->is_websocket && w->wsi)
        lws_rx_flow_control(w->wsi, w->websocket.backlog < PT_READ_AHEAD);
    else if (w->http.is_complete)
        pt_connection_read(c, true);
}

static void close_wsi(pt_connection *c) {
    pt_web_connection *w = (pt_web_connection *)c;
    if (!w->wsi)
        return;
    /* Without this the library would keep the socket for seconds, to send what it has buffered. */
    if (lws_partial_buffered(w->wsi))
        shutdown(pt_connection_descriptor(c), SHUT_RDWR);
    lws_set_opaque_user_data(w->wsi, NULL);
    lws_set_timeout(w->wsi, PENDING_TIMEOUT_USER_OK, LWS_TO_KILL_SYNC);
    w->wsi = NULL;
}

static void free_parts(pt_connection *c) {
    pt_web_connection *w = (pt_web_connection *)c;
    pt_outbox_clear(&w->outbox);
    pt_websocket_free(&w->websocket);
    pt_buffer_free(&w->http.text);
    pt_buffer_free(&w->http.payload);
    free(w->http.origin);
}

/* The buffer for a write. The library puts a WebSocket's framing in the LWS_PRE bytes before it. */
static unsigned char *write_buffer(void) {
    static unsigned char room[LWS_PRE + PT_WEB_PORTION];
    return room + LWS_PRE;
}

static bool write_head(pt_web_connection *w) {
    pt_buffer head = {0};
    pt_http_print_head(w, &head);
    w->http.head_is_sent = true;
    if (w->http.wants_only_head)
        pt_outbox_clear(&w->outbox);
    bool written = false;
    if (!head.failed) {
        memcpy(write_buffer(), head.data, head.size);
        written = lws_write(w->wsi, write_buffer(), head.size, LWS_WRITE_HTTP_HEADERS) >= 0;
    }
    pt_buffer_free(&head);
    return written;
}

static bool write_portion(pt_web_connection *w) {
    pt_portion portion = pt_outbox_take(&w->outbox, write_buffer(), PT_WEB_PORTION);
    int how = w->is_websocket
                  ? lws_write_ws_flags(portion.is_text ? LWS_WRITE_TEXT : LWS_WRITE_BINARY,
                                       !w->websocket.is_in_message, portion.ends_message)
                  : LWS_WRITE_HTTP;
    w->websocket.is_in_message = !portion.ends_message;
    return lws_write(w->wsi, write_buffer(), portion.size, (enum lws_write_protocol)how) >= 0;
}

/* Writes a WebSocket close frame as plain bytes. The library's own close waits for the client's
 * answer, which would hold up a shutdown. */
static void write_close_frame(pt_web_connection *w) {
    static const unsigned char going_away[] = {0x88, 2, 1001 >> 8, 1001 & 0xff};
    lws_write(w->wsi, memcpy(write_buffer(), going_away, sizeof going_away), sizeof going_away,
              LWS_WRITE_HTTP);
}

static bool owes_head(const pt_web_connection *w) {
    return !w->is_websocket && !w->http.head_is_sent &&
           (w->outbox.size ||
            (w->connection.state == PT_CONNECTION_FLUSHING && w->http.is_delivered));
}

/* Returns false if the library should close the connection. */
static bool write_some(pt_web_connection *w) {
    if (owes_head(w) && !write_head(w))
        return false;
    for (int i = 0;
         i < WRITES_PER_TURN && !pt_outbox_is_empty(&w->outbox) && !lws_partial_buffered(w->wsi);
         i++)
        if (!write_portion(w))
            return false;
    pt_connection_wake(&w->connection);
    if (!pt_outbox_is_empty(&w->outbox) || lws_partial_buffered(w->wsi))
        return lws_callback_on_writable(w->wsi) >= 0;
    w->all_is_sent = w->connection.state == PT_CONNECTION_FLUSHING;
    if (w->all_is_sent && w->is_websocket)
        write_close_frame(w);
    return !w->all_is_sent;
}

/* The library reads `protocol` again after this, and treats a request with an unknown protocol as a
 * plain one. So emptying it declines the upgrade: "h2c" then gets HTTP/1.1, and a WebSocket that is
 * not allowed gets an error that says why. */
static void consider_upgrade(pt_web_connection *w, char *protocol) {
    w->is_websocket = strcasecmp(protocol, "websocket") == 0 && pt_http_allows_websocket(w);
    if (!w->is_websocket)
        protocol[0] = '\0';
}

/* The library has closed its copy of the descriptor. */
static void detach_wsi(pt_web_connection *w) {
    lws_set_opaque_user_data(w->wsi, NULL);
    w->wsi = NULL;
    w->connection.broken |= !w->all_is_sent;
    if (w->all_is_sent)
        pt_connection_linger(&w->connection);
    pt_connection_wake(&w->connection);
}

/* Returns false if the library should close the connection. */
static bool handle(pt_web_connection *w, enum lws_callback_reasons reason, char *in, size_t size) {
    switch (reason) {
    case LWS_CALLBACK_HTTP_CONFIRM_UPGRADE:
        consider_upgrade(w, in);
        break;
    case LWS_CALLBACK_ESTABLISHED:
        w->connection.is_silent = false;
        w->connection.session.no_raw = true;
        break;
    case LWS_CALLBACK_HTTP:
        pt_http_begin(w, in);
        break;
    case LWS_CALLBACK_HTTP_BODY:
        pt_http_receive(w, in, size);
        break;
    case LWS_CALLBACK_HTTP_BODY_COMPLETION:
        pt_http_complete(w);
        break;
    case LWS_CALLBACK_RECEIVE:
        pt_websocket_receive(w, in, size);
        break;
    case LWS_CALLBACK_HTTP_WRITEABLE:
    case LWS_CALLBACK_SERVER_WRITEABLE:
        return write_some(w);
    case LWS_CALLBACK_CLOSED:
    case LWS_CALLBACK_CLOSED_HTTP:
    case LWS_CALLBACK_WSI_DESTROY:
        detach_wsi(w);
        break;
    case LWS_CALLBACK_RAW_ADOPT: /* These follow the HTTP method CONNECT, which is refused. */
    case LWS_CALLBACK_RAW_RX:
        return false;
    default:
        break;
    }
    return true;
}

int pt_web_callback(struct lws *wsi, enum lws_callback_reasons reason, void *user, void *in,
                    size_t size) {
    (void)user;
    pt_web_connection *w = wsi ? lws_get_opaque_user_data(wsi) : NULL;
    return !w || handle(w, reason, in, size) ? 0 : -1;
}

void pt_web_accept(pt_server *server, uv_stream_t *listener) {
    static const pt_transport transport = {.next = next_message,
                                           .next_payload = next_payload,
                                           .send = send_bytes,
                                           .unsent = unsent,
                                           .received = received,
                                           .regulate = regulate,
                                           .flush = ask_to_write,
                                           .close = close_wsi,
                                           .free = free_parts};
    pt_connection *c =
        pt_connection_accept(server, listener, &transport, sizeof(pt_web_connection));
    pt_web_connection *w = (pt_web_connection *)c;
    if (!c)
        return;
    c->is_web = c->is_silent = true;
    pt_list_init(&w->outbox.fragments);
    pt_list_init(&w->websocket.messages);
    int copy = pt_web_fill_reserve() ? fcntl(pt_connection_descriptor(c), F_DUPFD_CLOEXEC, 0) : -1;
    w->wsi = copy >= 0 ? lws_adopt_socket_vhost(server->vhost, copy) : NULL;
    if (w->wsi)
        lws_set_opaque_user_data(w->wsi, w);
    c->broken = !w->wsi;
    pt_connection_wake(c);
}
