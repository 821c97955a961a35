/* One client's conversation, whatever carries it: envelopes, batches, events and the token. It
 * handles one message at a time. */
#pragma once

#include "daemon/commands/service.h"
#include "daemon/commands/stream.h"
#include "protocol/framer.h"

typedef struct pt_session pt_session;

typedef enum {
    PT_PIECE_TEXT,      /* Part of a message. */
    PT_PIECE_LAST_TEXT, /* The end of one, without a newline. */
    PT_PIECE_BYTES,     /* A whole file. */
} pt_piece;

/* None of these may call back into the session. */
typedef struct {
    void (*send)(pt_session *session, pt_buffer *bytes, pt_piece piece); /* Takes the bytes. */
    bool (*is_congested)(const pt_session *session);
    void (*wake)(pt_session *session); /* It is no longer busy, or its streams have changed. */
} pt_transport;

struct pt_session {
    pt_service *service;
    const pt_transport *transport;
    const char *token;      /* That the client has yet to give, or NULL. */
    bool no_events, no_raw; /* What the transport cannot carry. */

    bool busy;     /* With a request, or with parsing one. */
    bool finished; /* It has sent a raw file, after which the connection must close. */
    /* Of the last reply that stood alone, for HTTP's status and content type: */
    pt_error_kind outcome;
    char raw_format[16];

    pt_peer peer;
    cJSON *message;
    const cJSON *request; /* The message, or the current member of a batch. */
    size_t batch_replies;
    pt_call call;
    pt_task parsing;
    pt_buffer text;
    cJSON *parsed;
    pt_error parse_error;

    /* The raw bytes after the message. The connection reads those that are kept before the request
     * runs, and skips the others after it has been answered. */
    bool payload_is_pending;
    pt_payload payload;
    pt_error payload_error; /* If set, it is the answer to the request. */
};

void pt_session_init(pt_session *session, pt_service *service, const pt_transport *transport,
                     const char *token);
/* Fails if the daemon has a token, the client has yet to give it, and this is not it. */
bool pt_session_authenticate(pt_session *session, const char *given, pt_error *err);
/* Takes the next message. It must not be busy or have more to do. */
void pt_session_receive(pt_session *session, const char *text, size_t size);
/* Whether requests of the last message are left; pt_session_continue runs the next. */
bool pt_session_has_more(const pt_session *session);
void pt_session_continue(pt_session *session);
/* Fails the request whose payload was to be kept, and leaves the payload to be skipped. */
void pt_session_refuse_payload(pt_session *session, const pt_error *err);
/* Answers a message that could not be read. */
void pt_session_refuse(pt_session *session, const pt_error *err);
/* The client is gone. The session may stay busy for a while; free it after that. */
void pt_session_hang_up(pt_session *session);
void pt_session_free(pt_session *session);

static inline bool pt_session_awaits_payload(const pt_session *session) {
    return session->payload_is_pending && session->payload.is_kept;
}

static inline bool pt_session_has_streams(const pt_session *session) {
    return !pt_list_empty(&session->peer.streams);
}
