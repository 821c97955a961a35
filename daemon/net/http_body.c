/* Collects the body of an HTTP request, and hands it to the connection as its one message, with the
 * payload that may follow the message's line. */
#include "daemon/net/web.h"

#include "base/text.h"
#include "daemon/net/payload.h"

#include <inttypes.h>

/* The line of a request with a payload ends within this many bytes of the body's start. */
enum { MAX_PAYLOAD_LINE = 1 << 14 };

/* The length of the body's first request with its line break, if that request announces a payload
 * and more follows; otherwise 0. */
static size_t payload_start(const pt_buffer *body) {
    const char *text = pt_buffer_text(body);
    size_t bom = pt_starts_with(text, "\xef\xbb\xbf") ? 3 : 0, length = 0;
    if (pt_scan(&(pt_scanner){0}, text + bom, PT_MIN(body->size, MAX_PAYLOAD_LINE) - bom,
                &length) != PT_SCAN_DONE)
        return 0;
    size_t line_break = bom + length + strspn(text + bom + length, " \t\r");
    if (text[line_break] != '\n' || line_break + 1 == body->size)
        return 0;
    pt_error unused; /* The session parses the request again, and reports its faults. */
    cJSON *message = pt_json_parse(text + bom, length, &unused);
    bool is_announced = pt_payload_is_announced(message, &(uint64_t){0});
    cJSON_Delete(message);
    return is_announced ? line_break + 1 : 0;
}

/* Done as soon as the line must have arrived, so that most of a payload is copied only once. */
static void split_off_payload(pt_http_exchange *http) {
    size_t start = payload_start(&http->text);
    http->line_was_examined = true;
    http->has_payload = start > 0;
    if (!http->has_payload)
        return;
    pt_buffer_append(&http->payload, http->text.data + start, http->text.size - start);
    pt_buffer_truncate(&http->text, start);
}

void pt_http_receive(pt_web_connection *w, const char *bytes, size_t size) {
    pt_http_exchange *http = &w->http;
    if (http->is_complete || http->is_delivered)
        return;
    pt_buffer_append(http->has_payload ? &http->payload : &http->text, bytes, size);
    if (!http->line_was_examined && http->text.size >= PT_MIN(http->length, 2 * MAX_PAYLOAD_LINE))
        split_off_payload(http);
    w->connection.broken |= http->text.failed || http->payload.failed;
}

void pt_http_complete(pt_web_connection *w) {
    w->http.is_complete = true;
    lws_set_timeout(w->wsi, NO_PENDING_TIMEOUT, 0); /* The reply may take any time. */
    pt_connection_wake(&w->connection);
}

pt_framer_result pt_http_next(pt_web_connection *w, const char **text, size_t *size) {
    /* An HTTP connection carries one message, and closes when the next is asked for. */
    w->connection.session.finished = w->http.is_delivered;
    if (w->http.is_delivered || !w->http.is_complete)
        return PT_FRAMER_NONE;
    w->http.is_delivered = true;
    *text = pt_buffer_text(&w->http.text);
    *size = w->http.text.size;
    return PT_FRAMER_MESSAGE;
}

pt_framer_result pt_http_next_payload(pt_web_connection *w, pt_payload *payload, pt_error *err) {
    pt_http_exchange *http = &w->http;
    if (!payload->is_kept)
        return PT_FRAMER_MESSAGE;
    if (http->payload.size != payload->size) {
        pt_error_set(err, PT_E_INVALID_PARAMS,
                     "bytes: it is %" PRIu64 ", but the body has %zu after the request's line",
                     payload->size, http->payload.size);
        return PT_FRAMER_ERROR;
    }
    http->length -= http->payload.size; /* The request's own share of the quota has them now. */
    payload->bytes = http->payload;
    http->payload = (pt_buffer){0};
    return PT_FRAMER_MESSAGE;
}
