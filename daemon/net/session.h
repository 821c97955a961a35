/* One client's conversation, whatever its transport: it parses a message, runs the request or each
 * request of a batch, and sends the replies and events. It also knows whether the client has given
 * the token. A session handles one message at a time. Loop thread only. */
#pragma once

#include "daemon/commands/service.h"
#include "daemon/commands/stream.h"
#include "protocol/framer.h"

typedef struct pt_session pt_session;

/* A message goes out in fragments, so that a large attachment is never copied into its line. */
typedef enum {
    PT_FRAGMENT_TEXT,      /* Part of a message. */
    PT_FRAGMENT_LAST_TEXT, /* The end of a message, without a line break. */
    PT_FRAGMENT_BYTES,     /* A whole file. */
} pt_fragment;

/* What a session needs of its connection. None of these may call back into the session. */
typedef struct {
    void (*send)(pt_session *session, pt_buffer *bytes, pt_fragment fragment); /* Takes `bytes`. */
    bool (*is_congested)(const pt_session *session);
    void (*wake)(pt_session *session); /* The session is idle again, or its streams have changed. */
} pt_session_callbacks;

struct pt_session {
    pt_service *service;
    const pt_session_callbacks *callbacks;
    const char *token; /* The token that the client has yet to give; NULL once authenticated. */
    bool no_events, no_raw; /* The transport cannot carry events, or the encoding "raw". */
    bool is_local;          /* The transport is lines on a Unix socket. */
    int descriptor;         /* As in pt_call. */

    bool busy;     /* With a request, or with parsing one. */
    bool finished; /* A raw file has been sent, after which the connection must close. */
    /* Of the last reply outside a batch, for HTTP's status and content type: */
    pt_error_kind outcome;
    char raw_format[16];

    pt_peer peer;
    pt_account account;
    cJSON *message;
    const cJSON *request; /* The message, or the current member of a batch. */
    size_t batch_replies; /* That have been sent. */
    pt_call call;

    /* A large message is parsed on the codec pool, which then owns these: */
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

/* `token` is NULL if the client needs none. */
void pt_session_init(pt_session *session, pt_service *service,
                     const pt_session_callbacks *callbacks, const char *token);
/* Fails if an unauthenticated client gives a wrong token. `given` may be NULL, which changes
 * nothing. */
bool pt_session_authenticate(pt_session *session, const char *given, pt_error *err);
/* Takes the next message. The session must not be busy, nor have more of the last one to run. */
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
