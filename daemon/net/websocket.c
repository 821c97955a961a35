/* Puts what arrives on a WebSocket together into messages: requests, and their payloads. */
#include "daemon/net/web.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    pt_list link;
    pt_buffer text;
    size_t unseen; /* The message's share of the backlog. */
    bool is_complete, is_binary, is_refused;
} message;

static message *message_under_way(pt_web_connection *w) {
    pt_list *messages = &w->websocket.messages;
    if (!pt_list_empty(messages) && !((message *)messages->previous)->is_complete)
        return (message *)messages->previous;
    message *m = calloc(1, sizeof *m);
    if (m) {
        m->is_binary = lws_frame_is_binary(w->wsi);
        pt_list_append(messages, &m->link);
    }
    return m;
}

void pt_websocket_receive(pt_web_connection *w, const char *bytes, size_t size) {
    if (w->connection.state != PT_CONNECTION_OPEN)
        return;
    message *m = message_under_way(w);
    if (m && !m->is_refused)
        pt_buffer_append(&m->text, bytes, size);
    if (m) {
        m->is_complete = lws_is_final_fragment(w->wsi);
        /* The struct counts too, or empty messages could pile up without pausing the reading. */
        m->unseen += size + sizeof *m;
        w->websocket.backlog += size + sizeof *m;
    }
    w->connection.broken |= !m || m->text.failed;
    pt_connection_wake(&w->connection);
}

static void drop_first(pt_websocket *websocket) {
    message *m = (message *)pt_list_shift(&websocket->messages);
    pt_buffer_free(&m->text);
    free(m);
}

static bool check_request(const pt_connection *c, const message *m, pt_error *err) {
    if (m->is_binary)
        return pt_fail(err, PT_E_PARSE, "a request must be a text message, not a binary one");
    return pt_connection_check_length(c, m->text.size, err);
}

/* The oldest message, which no longer counts as backlog; or NULL. */
static message *look_at_first(pt_websocket *websocket) {
    if (pt_list_empty(&websocket->messages))
        return NULL;
    message *m = (message *)websocket->messages.next;
    websocket->backlog -= m->unseen;
    m->unseen = 0;
    return m;
}

/* What is still to come of the message is dropped as it arrives. */
static void discard(message *m) {
    m->is_refused = true;
    pt_buffer_free(&m->text);
}

/* A message is judged only when its turn comes, since the message before it may bring the token,
 * which raises the limit on its length. */
pt_framer_result pt_websocket_next(pt_web_connection *w, const char **text, size_t *size,
                                   pt_error *err) {
    pt_websocket *websocket = &w->websocket;
    pt_buffer_free(&websocket->current);
    for (message *m = look_at_first(websocket); m; m = look_at_first(websocket)) {
        if (!m->is_refused && !check_request(&w->connection, m, err)) {
            discard(m);
            return PT_FRAMER_ERROR;
        }
        if (!m->is_complete)
            break;
        bool is_request = !m->is_refused;
        websocket->current = m->text;
        m->text = (pt_buffer){0};
        drop_first(websocket);
        *text = pt_buffer_text(&websocket->current);
        *size = websocket->current.size;
        if (is_request)
            return PT_FRAMER_MESSAGE;
    }
    return PT_FRAMER_NONE;
}

static bool check_payload(const message *m, uint64_t size, pt_error *err) {
    if (!m->is_binary)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "bytes: the message after this request must be a binary one");
    if (m->text.size > size || (m->is_complete && m->text.size < size))
        return pt_fail(err, PT_E_INVALID_PARAMS, "bytes: it is %" PRIu64 ", but the message is %s",
                       size, m->text.size > size ? "longer" : "shorter");
    return true;
}

/* A payload is the binary message after its request. A text message there is the next request. */
pt_framer_result pt_websocket_next_payload(pt_web_connection *w, pt_payload *payload,
                                           pt_error *err) {
    message *m = look_at_first(&w->websocket);
    if (!m)
        return PT_FRAMER_NONE;
    if (!payload->is_kept) {
        if (m->is_binary)
            discard(m);
        return PT_FRAMER_MESSAGE;
    }
    if (!check_payload(m, payload->size, err))
        return PT_FRAMER_ERROR;
    if (!m->is_complete)
        return PT_FRAMER_NONE;
    payload->bytes = m->text;
    m->text = (pt_buffer){0};
    drop_first(&w->websocket);
    return PT_FRAMER_MESSAGE;
}

size_t pt_websocket_received(const pt_websocket *websocket) {
    const message *first = (const message *)websocket->messages.next;
    bool has_seen_some = !pt_list_empty(&websocket->messages) && first->text.size > first->unseen;
    return websocket->current.size + websocket->backlog +
           (has_seen_some ? first->text.size - first->unseen : 0);
}

void pt_websocket_free(pt_websocket *websocket) {
    while (websocket->messages.next && !pt_list_empty(&websocket->messages))
        drop_first(websocket);
    pt_buffer_free(&websocket->current);
}
