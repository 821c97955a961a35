/* The status and the headers of an HTTP response. */
#include "daemon/net/web.h"

#include <strings.h>

const char *pt_content_type(const char *extension) {
    static const char *const types[][2] = {{"html", "text/html; charset=utf-8"},
                                           {"css", "text/css; charset=utf-8"},
                                           {"js", "text/javascript; charset=utf-8"},
                                           {"mjs", "text/javascript; charset=utf-8"},
                                           {"txt", "text/plain; charset=utf-8"},
                                           {"json", "application/json"},
                                           {"webmanifest", "application/manifest+json"},
                                           {"woff2", "font/woff2"},
                                           {"svg", "image/svg+xml"},
                                           {"ico", "image/vnd.microsoft.icon"},
                                           {"png", "image/png"},
                                           {"jpg", "image/jpeg"},
                                           {"jpeg", "image/jpeg"},
                                           {"webp", "image/webp"},
                                           {"exr", "image/x-exr"},
                                           {"hdr", "image/vnd.radiance"}};
    for (size_t i = 0; i < PT_COUNT(types); i++)
        if (strcasecmp(extension, types[i][0]) == 0)
            return types[i][1];
    return "application/octet-stream";
}

static int status_of(pt_error_kind kind) {
    static const int statuses[PT_E_COUNT] = {
        [PT_OK] = 200,
        [PT_E_PARSE] = 400,
        [PT_E_INVALID_REQUEST] = 400,
        [PT_E_INVALID_PARAMS] = 400,
        [PT_E_UNAUTHORIZED] = 401,
        [PT_E_FORBIDDEN] = 403,
        [PT_E_UNKNOWN_METHOD] = 404,
        [PT_E_NOT_FOUND] = 404,
        [PT_E_CONFLICT] = 409,
        [PT_E_CANCELLED] = 409,
        [PT_E_BAD_FILE] = 422,
        [PT_E_LIMIT] = 422,
        [PT_E_DRAINING] = 503,
        [PT_E_OUT_OF_MEMORY] = 503,
        [PT_E_DEVICE] = 503,
        [PT_E_TIMEOUT] = 504,
    };
    return statuses[kind] ? statuses[kind] : 500;
}

static const char *phrase_of(int status) {
    static const struct {
        int status;
        const char *phrase;
    } phrases[] = {{200, "OK"},
                   {204, "No Content"},
                   {400, "Bad Request"},
                   {401, "Unauthorized"},
                   {403, "Forbidden"},
                   {404, "Not Found"},
                   {405, "Method Not Allowed"},
                   {409, "Conflict"},
                   {411, "Length Required"},
                   {413, "Content Too Large"},
                   {415, "Unsupported Media Type"},
                   {422, "Unprocessable Content"},
                   {426, "Upgrade Required"},
                   {503, "Service Unavailable"},
                   {504, "Gateway Timeout"}};
    for (size_t i = 0; i < PT_COUNT(phrases); i++)
        if (phrases[i].status == status)
            return phrases[i].phrase;
    return "Internal Server Error";
}

static void print_policies(const pt_http_exchange *http, pt_buffer *out) {
    pt_buffer_puts(out, "Cache-Control: no-store\r\n"
                        "Content-Security-Policy: default-src 'self'; img-src 'self' blob: data:; "
                        "object-src 'none'; base-uri 'none'; form-action 'none'; "
                        "frame-ancestors 'none'\r\n"
                        "Cross-Origin-Resource-Policy: same-origin\r\n"
                        "Referrer-Policy: same-origin\r\n"
                        "X-Content-Type-Options: nosniff\r\n"
                        "X-Frame-Options: DENY\r\n");
    if (http->origin)
        pt_buffer_printf(out,
                         "Access-Control-Allow-Origin: %s\r\n"
                         "Access-Control-Allow-Headers: Authorization, Content-Type\r\n"
                         "Access-Control-Max-Age: 600\r\n",
                         http->origin);
}

/* A batch has no Content-Length: its replies go out as they come, so that they do not pile up. */
void pt_http_print_head(const pt_web_connection *w, pt_buffer *out) {
    const pt_session *session = &w->connection.session;
    const pt_http_exchange *http = &w->http;
    bool has_body = w->outbox.size || http->content_type;
    int status = http->status ? http->status : has_body ? status_of(session->outcome) : 204;
    pt_buffer_printf(out, "HTTP/1.1 %d %s\r\nConnection: close\r\n", status, phrase_of(status));
    if (has_body)
        pt_buffer_printf(out, "Content-Type: %s\r\n",
                         http->content_type ? http->content_type : "application/json");
    if (has_body && !session->batch_replies)
        pt_buffer_printf(out, "Content-Length: %zu\r\n", w->outbox.size);
    if (status == 401)
        pt_buffer_puts(out, "WWW-Authenticate: Bearer\r\n");
    if (status == 426)
        pt_buffer_puts(out, "Upgrade: websocket\r\n");
    if (http->allowed_methods)
        pt_buffer_printf(out, "Allow: %s\r\n", http->allowed_methods);
    print_policies(http, out);
    pt_buffer_puts(out, "\r\n");
}
