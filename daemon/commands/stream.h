/* A stream is a run of events on one connection, which may outlive the call that opened it. A
 * subscription or a sweep embeds one in its own state. Loop thread only. */
#pragma once

#include "daemon/commands/call.h"

typedef struct pt_stream pt_stream;

/* Neither function is called from inside a handler or a pt_stream function. */
typedef struct {
    /* Called each time that pt_stream_is_ready becomes true, and at other times while it is true.
     * It may send events, and close streams. */
    void (*ready)(pt_stream *stream);
    /* The connection has ended or the daemon is stopping. The stream is closed: free it. */
    void (*closed)(pt_stream *stream);
    bool drops_nothing; /* Its events do not go stale, so they may wait in the socket's buffer. */
} pt_stream_kind;

struct pt_stream {
    const pt_stream_kind *kind;
    pt_peer *peer; /* NULL once the stream is closed. */
    cJSON *id;     /* Of the request that opened the stream; JSON's null if that had none. */
    bool is_jsonrpc;
    /* Events wait until the request has been answered. An owner whose events come before its reply
     * sets this itself. */
    bool answered;
    size_t waiting_bytes; /* Of finished events that the owner has not sent yet. */
    pt_list link;
    pt_buffer queued; /* Events that were sent while the connection could not carry any. */
};

/* Fails as pt_call_check_events does. A handler that fails after this must close the stream. */
bool pt_stream_open(pt_stream *stream, const pt_stream_kind *kind, pt_call *call, pt_error *err);
/* Whether an event would go out at once: the request has been answered, and the kernel has taken
 * all that the connection was to send. */
bool pt_stream_is_ready(const pt_stream *stream);
/* Sends {"method": METHOD, "params": RESULT}, with "id" among the params, and empties `event`. The
 * attachment must not be raw, and `method` must be a constant. If the stream is not ready the event
 * is queued, without a limit; if the stream is closed the event is dropped. An event that is lost
 * for want of memory ends the connection. */
void pt_stream_send(pt_stream *stream, const char *method, pt_reply *event);
/* Ends the stream with no call to `closed`. Closing twice is harmless. */
void pt_stream_close(pt_stream *stream);

/* A peer is a connection as its streams see it. The session implements these functions. */
typedef struct {
    void (*send)(pt_stream *stream, const char *method, pt_reply *event); /* Takes the event. */
    bool (*is_congested)(const pt_peer *peer);
    bool (*is_in_message)(const pt_peer *peer); /* An event now would land inside a reply. */
    void (*streams_changed)(pt_peer *peer);
} pt_peer_kind;

struct pt_peer {
    const pt_peer_kind *kind;
    pt_list streams;
};

/* The first stream if `after` is NULL, and NULL after the last. `peer` may be NULL. */
pt_stream *pt_peer_next_stream(const pt_peer *peer, const pt_stream *after);
/* A request has been answered, so the events that waited for its reply can go. */
void pt_peer_answered(pt_peer *peer);
/* Calls `ready` on each stream that is ready. */
void pt_peer_offer(pt_peer *peer);
void pt_peer_end_streams(pt_peer *peer);
size_t pt_peer_waiting_bytes(const pt_peer *peer);
/* Whether the events of some stream go stale, as a subscription's frames do. */
bool pt_peer_has_live_stream(const pt_peer *peer);
