/* The routes: from an HTTP request to a file of the viewer, or to a request of the protocol. */
#include "daemon/net/web.h"

#include "base/text.h"

#include <stdlib.h>
#include <strings.h>

static bool uses(const pt_web_connection *w, enum lws_token_indexes method) {
    return lws_hdr_total_length(w->wsi, method) > 0;
}

/* Sets the HTTP status of a failure. Returns false. */
static bool with_status(pt_web_connection *w, int status) {
    w->http.status = status;
    return false;
}

#define refuse(w, status, ...) (pt_error_set(__VA_ARGS__), with_status(w, status))

static bool check_method(pt_web_connection *w, bool is_allowed, const char *allowed,
                         pt_error *err) {
    w->http.allowed_methods = is_allowed ? NULL : allowed;
    if (!is_allowed)
        return refuse(w, 405, err, PT_E_INVALID_REQUEST, "this path takes only %s", allowed);
    return true;
}

static bool admit(pt_web_connection *w, pt_error *err) {
    if (!pt_connection_check_room(&w->connection, err))
        return with_status(w, 503);
    return pt_guard_host_and_origin(w, err);
}

bool pt_http_allows_websocket(pt_web_connection *w) {
    pt_error err;
    char path[PT_HEADER_VALUE];
    if (strcmp(pt_header(w->wsi, WSI_TOKEN_GET_URI, path), "/ws") != 0 || !admit(w, &err))
        return false;
    return pt_guard_site_and_token(w, &err);
}

static void answer_without_session(pt_web_connection *w) {
    w->http.is_delivered = w->connection.session.finished = true;
    pt_http_complete(w);
}

/* Takes the bytes. */
static bool answer_with(pt_web_connection *w, const char *content_type, pt_buffer *bytes) {
    w->http.content_type = content_type;
    w->connection.session.callbacks->send(&w->connection.session, bytes, PT_FRAGMENT_BYTES);
    answer_without_session(w);
    return true;
}

static bool check_only_reads(pt_web_connection *w, pt_error *err) {
    return check_method(w, uses(w, WSI_TOKEN_GET_URI) || w->http.wants_only_head, "GET, HEAD", err);
}

/* For a route that has no parameters to carry the token. */
static bool check_bearer(pt_web_connection *w, pt_error *err) {
    if (!pt_guard_site_and_token(w, err))
        return false;
    if (w->connection.session.token)
        return pt_fail(err, PT_E_UNAUTHORIZED,
                       "this needs the daemon's token, in the header Authorization: Bearer TOKEN");
    return true;
}

/* Why the daemon is not healthy, or NULL. */
static const char *fault_of(const pt_server *server) {
    if (pt_device_is_lost(server->service->registry.device))
        return "device lost";
    if (server->stall.is_stalled)
        return "device stalled";
    return server->service->draining ? "draining" : NULL;
}

static bool serve_health(pt_web_connection *w, pt_error *err) {
    if (!check_only_reads(w, err))
        return false;
    const char *fault = fault_of(w->connection.server);
    pt_buffer text = {0};
    pt_buffer_printf(&text, "%s\n", fault ? fault : "ok");
    w->http.status = fault ? 503 : 200;
    return answer_with(w, pt_content_type("txt"), &text);
}

static bool serve_metrics(pt_web_connection *w, pt_error *err) {
    if (!check_only_reads(w, err) || !check_bearer(w, err))
        return false;
    pt_buffer text = {0};
    pt_print_metrics(w->connection.server->service, &text);
    return answer_with(w, "text/plain; version=0.0.4; charset=utf-8", &text);
}

static bool serve_file(pt_web_connection *w, const char *path, pt_error *err) {
    const pt_web_file *file = pt_web_files;
    const char *wanted = strcmp(path, "/") == 0 ? "/index.html" : path;
    while (file->path && strcmp(file->path, wanted) != 0)
        file++;
    if (!file->path)
        return pt_fail(
            err, PT_E_NOT_FOUND,
            "there is nothing at %.200s; try /, /ws, /rpc, /frame.png, /metrics or /healthz", path);
    if (!check_only_reads(w, err))
        return false;
    const char *dot = strrchr(file->path, '.');
    pt_buffer bytes = {0};
    pt_buffer_append(&bytes, file->data, file->size);
    return answer_with(w, pt_content_type(dot ? dot + 1 : ""), &bytes);
}

/* NULL if the path is not a frame's. */
static const char *frame_format(const char *path) {
    static const char *const formats[] = {"png", "jpeg", "exr", "hdr", "npy"};
    if (strcmp(path, "/frame.jpg") == 0)
        return "jpeg";
    for (size_t i = 0; i < PT_COUNT(formats) && pt_starts_with(path, "/frame."); i++)
        if (strcmp(path + strlen("/frame."), formats[i]) == 0)
            return formats[i];
    return NULL;
}

static bool serve_frame(pt_web_connection *w, const char *format, pt_error *err) {
    if (!check_method(w, uses(w, WSI_TOKEN_GET_URI), "GET", err) || !check_bearer(w, err))
        return false;
    if (!pt_query_to_request(w->wsi, format, &w->http.text, err))
        return false;
    pt_http_complete(w);
    return true;
}

/* A form on another site cannot send this type, nor can a script there unless CORS allows it. */
static bool check_content_type(pt_web_connection *w, pt_error *err) {
    static const char json[] = "application/json";
    char value[PT_HEADER_VALUE];
    const char *type = pt_header(w->wsi, WSI_TOKEN_HTTP_CONTENT_TYPE, value);
    if (strncasecmp(type, json, strlen(json)) != 0)
        return refuse(w, 415, err, PT_E_INVALID_REQUEST, "Content-Type: it must be %s", json);
    return true;
}

/* Agrees to receive the body, which then counts against request_quota_bytes. */
static bool accept_length(pt_web_connection *w, pt_error *err) {
    enum { MAX_DIGITS = 18 };
    char value[PT_HEADER_VALUE];
    const char *length = pt_header(w->wsi, WSI_TOKEN_HTTP_CONTENT_LENGTH, value);
    size_t digits = strspn(length, "0123456789"), size = strtoull(length, NULL, 10);
    if (!digits || digits > MAX_DIGITS || length[digits] ||
        lws_hdr_total_length(w->wsi, WSI_TOKEN_HTTP_TRANSFER_ENCODING) > 0)
        return refuse(w, 411, err, PT_E_INVALID_REQUEST,
                      "Content-Length: the request needs one, and cannot come in chunks");
    pt_connection *c = &w->connection;
    if (pt_connection_check_length(c, size, err)) {
        w->http.length = size;
        pt_connection_count_requests(c);
        return true;
    }
    size_t max_bytes = pt_connection_max_request(c);
    if (c->session.token && err->kind == PT_E_LIMIT && max_bytes < c->server->max_request_bytes)
        return pt_fail(err, PT_E_UNAUTHORIZED,
                       "a request above %zu bytes needs the header Authorization: Bearer TOKEN",
                       max_bytes);
    return err->kind == PT_E_LIMIT ? with_status(w, 413) : false;
}

static bool serve_rpc(pt_web_connection *w, pt_error *err) {
    static const char continue_line[] = "HTTP/1.1 100 Continue\r\n\r\n";
    if (!check_method(w, uses(w, WSI_TOKEN_POST_URI), "POST", err) ||
        !pt_guard_site_and_token(w, err))
        return false;
    if (!check_content_type(w, err) || !accept_length(w, err))
        return false;
    unsigned char room[LWS_PRE + sizeof continue_line];
    if (lws_hdr_total_length(w->wsi, WSI_TOKEN_HTTP_EXPECT) > 0)
        lws_write(w->wsi, memcpy(room + LWS_PRE, continue_line, sizeof continue_line),
                  strlen(continue_line), LWS_WRITE_HTTP_HEADERS);
    return true;
}

static bool route(pt_web_connection *w, const char *path, pt_error *err) {
    if (uses(w, WSI_TOKEN_OPTIONS_URI)) {
        w->http.allowed_methods = "GET, HEAD, POST";
        answer_without_session(w);
        return true;
    }
    if (strcmp(path, "/ws") == 0) { /* A refused upgrade comes here too, to be told why. */
        if (!pt_guard_site_and_token(w, err))
            return false;
        return refuse(w, 426, err, PT_E_INVALID_REQUEST, "/ws is for WebSockets");
    }
    if (strcmp(path, "/rpc") == 0)
        return serve_rpc(w, err);
    if (strcmp(path, "/healthz") == 0)
        return serve_health(w, err);
    if (strcmp(path, "/metrics") == 0)
        return serve_metrics(w, err);
    const char *format = frame_format(path);
    return format ? serve_frame(w, format, err) : serve_file(w, path, err);
}

void pt_http_begin(pt_web_connection *w, const char *path) {
    pt_session *session = &w->connection.session;
    pt_error err;
    w->connection.is_silent = false;
    w->http.wants_only_head = uses(w, WSI_TOKEN_HEAD_URI);
    session->no_events = true;
    if (admit(w, &err) && route(w, path, &err))
        return;
    pt_session_refuse(session, &err);
    w->http.is_delivered = session->finished = true;
    pt_connection_wake(&w->connection);
}
