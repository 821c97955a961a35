/* The memory that all connections together may hold, for requests and for replies. */
#include "daemon/net/connection.h"

#include "base/clock.h"
#include "base/log.h"

#include <inttypes.h>

enum {
    MAX_UNAUTHENTICATED_REQUEST = 1 << 20,
    SMALL_REQUEST =
        1 << 14, /* The quota refuses no request up to this, so `cancel` always works. */
};

/* A client that has taken no bytes for this long counts as not reading. */
static const double STOPPED_READING_SECONDS = 2;

void pt_connection_count_requests(pt_connection *c) {
    size_t bytes = c->transport->received(c) + c->reserved_bytes;
    c->server->request_bytes += bytes - c->request_bytes;
    c->request_bytes = bytes;
}

/* What the other connections leave of request_quota_bytes. */
static size_t room_for(const pt_connection *c) {
    uint64_t quota = c->server->request_quota_bytes,
             others = c->server->request_bytes - c->request_bytes;
    return quota - PT_MIN(others, quota);
}

static size_t longest_allowed(const pt_connection *c) {
    return c->session.token ? PT_MIN(MAX_UNAUTHENTICATED_REQUEST, c->server->max_request_bytes)
                            : c->server->max_request_bytes;
}

size_t pt_connection_max_request(const pt_connection *c) {
    return PT_MIN(longest_allowed(c), PT_MAX(room_for(c), SMALL_REQUEST));
}

/* `size` is the request's length, and `needed` the memory that it takes. A request that could fit
 * once others have ended gets an error that is retryable. */
static bool check_quota(const pt_connection *c, size_t size, size_t needed, pt_error *err) {
    uint64_t quota = c->server->request_quota_bytes;
    if (size <= SMALL_REQUEST || needed <= room_for(c))
        return true;
    if (needed > quota)
        return pt_fail(err, PT_E_LIMIT,
                       "the request takes more memory than request_quota_bytes (%" PRIu64 ")",
                       quota);
    return pt_fail(err, PT_E_OUT_OF_MEMORY,
                   "other requests leave too little of request_quota_bytes (%" PRIu64 ")", quota);
}

bool pt_connection_check_length(const pt_connection *c, size_t size, pt_error *err) {
    if (size > longest_allowed(c))
        return pt_fail(err, PT_E_LIMIT, "the request is longer than max_request_bytes (%zu)",
                       longest_allowed(c));
    return check_quota(c, size, size, err);
}

bool pt_connection_reserve(pt_connection *c, const char *text, size_t size, pt_error *err) {
    /* A copy of the text for the codec pool, and the parsed values. */
    size_t parsing = size + pt_json_parsed_bytes(text, size);
    bool fits = check_quota(c, size, c->transport->received(c) + parsing, err);
    c->reserved_bytes = fits ? parsing : 0;
    c->payload_is_reserved = false;
    return fits;
}

bool pt_connection_reserve_payload(pt_connection *c, pt_error *err) {
    uint64_t size = c->session.payload.size;
    if (c->payload_is_reserved)
        return true;
    if (size > longest_allowed(c))
        return pt_fail(err, PT_E_LIMIT,
                       "bytes: %" PRIu64 " is more than max_request_bytes (%zu); send the file in "
                       "chunks, with offset and size",
                       size, longest_allowed(c));
    if (!check_quota(c, size, size, err))
        return false;
    c->reserved_bytes += size;
    c->payload_is_reserved = true;
    return true;
}

void pt_connections_limit_replies(pt_server *server) {
    if (pt_list_empty(&server->connections)) /* The service may not have started. */
        return;
    uint64_t waiting = 0, quota = server->service->registry.limits->reply_quota_bytes;
    double now = pt_now();
    PT_LIST_EACH (link, &server->connections) {
        pt_connection *c = (pt_connection *)link;
        size_t unsent = c->transport->unsent(c);
        if (!unsent || unsent != c->last_unsent)
            c->last_read = now;
        c->last_unsent = unsent;
        waiting += unsent + pt_peer_waiting_bytes(&c->session.peer);
    }
    PT_LIST_EACH (link, &server->connections) {
        pt_connection *c = (pt_connection *)link;
        if (waiting <= quota)
            return;
        if (now - c->last_read < STOPPED_READING_SECONDS)
            continue;
        size_t own = c->last_unsent + pt_peer_waiting_bytes(&c->session.peer);
        pt_log(PT_LOG_WARNING,
               "closing a connection that does not read its %zu bytes, as more than "
               "reply_quota_bytes (%" PRIu64 ") wait",
               own, quota);
        waiting -= own;
        c->broken = true;
        pt_connection_wake(c);
    }
}
