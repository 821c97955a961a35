/* What the parts of the HTTP listener share. A connection carries one HTTP request, or becomes a
 * WebSocket.
 *
 * libwebsockets gets a copy of each socket's descriptor. The connection keeps its own, to see a
 * hang-up while the library is not reading, and to linger after the library has let go. */
#pragma once

#include "daemon/net/connection.h"
#include "daemon/net/outbox.h"

#include <libwebsockets.h>

enum {
    PT_WEB_PORTION = 1 << 16, /* The most bytes in one read or write of the library's. */
    PT_MAX_HEADER_BYTES = 1 << 14,
    PT_HEADER_VALUE = 2048, /* The room for one header's value. */
};

/* An HTTP request and its response. */
typedef struct {
    pt_buffer text;    /* The request of the protocol, as JSON: the body, or made from the query. */
    pt_buffer payload; /* The rest of the body, if the request announces raw bytes. */
    bool line_was_examined, has_payload;
    size_t length;     /* The Content-Length that was accepted. */
    bool is_complete;  /* All of the request has arrived. */
    bool is_delivered; /* The session has had the request, or is not to have it. */
    bool wants_only_head, head_is_sent;
    char *origin; /* Another site that may read the response, or NULL. */
    /* For a response whose status and type do not follow from a reply of the session's: */
    int status;
    const char *content_type, *allowed_methods;
} pt_http_exchange;

typedef struct {
    pt_list messages;   /* That have arrived, in whole or in part. */
    size_t backlog;     /* Their bytes that have not been looked at. */
    pt_buffer current;  /* The text that pt_websocket_next last gave out. */
    bool is_in_message; /* An outgoing message has been written in part. */
} pt_websocket;

typedef struct {
    pt_connection connection;
    struct lws *wsi; /* NULL once the library has let go. */
    pt_outbox outbox;
    bool is_websocket, all_is_sent;
    pt_http_exchange http;
    pt_websocket websocket;
} pt_web_connection;

/* The viewer's files, which cmake/embed_folder.cmake builds in. The last entry has no path. */
typedef struct {
    const char *path, *data;
    size_t size;
} pt_web_file;
extern const pt_web_file pt_web_files[];

/* web.c */
int pt_web_callback(struct lws *wsi, enum lws_callback_reasons reason, void *user, void *in,
                    size_t size);

/* web_context.c: sets memory aside for the library, which must not get a connection if this fails.
 */
bool pt_web_fill_reserve(void);

/* http.c */
void pt_http_begin(pt_web_connection *w, const char *path);
bool pt_http_allows_websocket(pt_web_connection *w);

/* http_body.c */
void pt_http_receive(pt_web_connection *w, const char *bytes, size_t size);
void pt_http_complete(pt_web_connection *w);
pt_framer_result pt_http_next(pt_web_connection *w, const char **text, size_t *size);
pt_framer_result pt_http_next_payload(pt_web_connection *w, pt_payload *payload, pt_error *err);

/* response.c */
const char *pt_content_type(const char *extension);
void pt_http_print_head(const pt_web_connection *w, pt_buffer *out);

/* metrics.c: Prometheus's text format. */
void pt_print_metrics(const pt_service *service, pt_buffer *out);

/* query.c: the request that a query string stands for. */
bool pt_query_to_request(struct lws *wsi, const char *format, pt_buffer *request, pt_error *err);

/* guard.c: a header's value, which is "" if it is missing and "?" if it is too long. */
const char *pt_header(struct lws *wsi, enum lws_token_indexes name, char value[PT_HEADER_VALUE]);
/* Checks Host and Origin, for every request. */
bool pt_guard_host_and_origin(pt_web_connection *w, pt_error *err);
/* For a request that reaches the protocol: checks Sec-Fetch-Site, and the Authorization header if
 * there is one. */
bool pt_guard_site_and_token(pt_web_connection *w, pt_error *err);

/* websocket.c */
void pt_websocket_receive(pt_web_connection *w, const char *bytes, size_t size);
pt_framer_result pt_websocket_next(pt_web_connection *w, const char **text, size_t *size,
                                   pt_error *err);
pt_framer_result pt_websocket_next_payload(pt_web_connection *w, pt_payload *payload,
                                           pt_error *err);
size_t pt_websocket_received(const pt_websocket *websocket);
void pt_websocket_free(pt_websocket *websocket);
