/* The transport for Unix and TCP sockets, on which messages travel as lines. */
#include "daemon/net/connection.h"

#include <stdlib.h>

typedef struct {
    pt_connection connection;
    pt_framer framer;
} line_connection;

typedef struct {
    uv_write_t request;
    pt_buffer bytes;
} pending_write;

static pt_framer *framer_of(pt_connection *c) {
    return &((line_connection *)c)->framer;
}

static pt_framer_result next_message(pt_connection *c, const char **text, size_t *size,
                                     pt_error *err) {
    pt_framer *framer = framer_of(c);
    framer->max_bytes = pt_connection_max_request(c);
    pt_framer_result found = pt_framer_next(framer, c->input_ended, text, size, err);
    /* The framer knows only one limit. This names the setting that the request has passed. */
    if (found == PT_FRAMER_ERROR && framer->oversized)
        pt_connection_check_length(c, framer->next - framer->start, err);
    return found;
}

static pt_framer_result next_payload(pt_connection *c, pt_payload *payload, pt_error *err) {
    return pt_framer_payload(framer_of(c), c->input_ended, payload, err);
}

static void written(uv_write_t *request, int status) {
    pt_connection *c = request->handle->data;
    pending_write *write = (pending_write *)request;
    pt_buffer_free(&write->bytes);
    free(write);
    c->broken |= status < 0;
    pt_connection_wake(c);
}

static bool send_bytes(pt_connection *c, pt_buffer *bytes, pt_fragment fragment) {
    if (fragment == PT_FRAGMENT_LAST_TEXT)
        pt_buffer_puts(bytes, "\n");
    pending_write *write = bytes->failed ? NULL : malloc(sizeof *write);
    if (!write)
        return false;
    write->bytes = *bytes;
    bool started = uv_write(&write->request, &c->socket.stream,
                            &(uv_buf_t){.base = bytes->data, .len = bytes->size}, 1, written) == 0;
    if (!started)
        free(write);
    return started;
}

static size_t unsent(const pt_connection *c) {
    return uv_stream_get_write_queue_size(&c->socket.stream);
}

static size_t received(const pt_connection *c) {
    return ((const line_connection *)c)->framer.input.size;
}

static void regulate(pt_connection *c) {
    pt_connection_read(c, c->state != PT_CONNECTION_OPEN ||
                              pt_framer_backlog(framer_of(c)) < PT_READ_AHEAD);
}

static void free_input(pt_connection *c) {
    pt_buffer_free(&framer_of(c)->input);
}

/* Once the framer has passed on what it had of a payload, the rest is read straight into place. */
static uv_buf_t read_target(pt_connection *c) {
    const pt_payload *payload = &c->session.payload;
    if (c->state != PT_CONNECTION_OPEN || !pt_session_awaits_payload(&c->session) ||
        !payload->line_has_ended)
        return (uv_buf_t){0};
    return (uv_buf_t){.base = payload->bytes.data + payload->received,
                      .len = payload->size - payload->received};
}

static void receive(pt_connection *c, const char *bytes, size_t size) {
    if (read_target(c).len) {
        c->session.payload.received += size;
        return;
    }
    pt_buffer_append(&framer_of(c)->input, bytes, size);
    c->broken |= framer_of(c)->input.failed;
}

void pt_lines_accept(pt_server *server, uv_stream_t *listener) {
    static const pt_transport transport = {.next = next_message,
                                           .next_payload = next_payload,
                                           .send = send_bytes,
                                           .unsent = unsent,
                                           .received = received,
                                           .regulate = regulate,
                                           .flush = pt_connection_linger,
                                           .free = free_input,
                                           .receive = receive,
                                           .read_target = read_target};
    pt_error err;
    pt_connection *c = pt_connection_accept(server, listener, &transport, sizeof(line_connection));
    if (!c)
        return;
    if (pt_connection_check_room(c, &err)) {
        regulate(c);
    } else {
        pt_session_refuse(&c->session, &err);
        pt_connection_finish(c);
    }
}
