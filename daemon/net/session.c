#include "daemon/net/session.h"

#include "daemon/net/envelope.h"
#include "daemon/net/payload.h"

#include <sodium.h>
#include <stdio.h>
#include <unistd.h>

static bool in_batch(const pt_session *s) {
    return cJSON_IsArray(s->message);
}

/* Closes and sends a reply or an event that pt_envelope has begun in `out`. The attachment goes out
 * as a fragment of its own, so that the loop thread never copies it. */
static void send_with_attachment(pt_session *s, pt_buffer *out, pt_reply *reply, pt_fragment last) {
    if (reply->how == PT_ATTACH_BASE64 || reply->how == PT_ATTACH_DOCUMENT) {
        pt_buffer_puts(out, reply->how == PT_ATTACH_BASE64 ? ",\"data\":\"" : ",\"document\":");
        s->callbacks->send(s, out, PT_FRAGMENT_TEXT);
        s->callbacks->send(s, &reply->attachment, PT_FRAGMENT_TEXT);
    }
    pt_buffer_puts(out, reply->how == PT_ATTACH_BASE64 ? "\"}}" : "}}");
    s->callbacks->send(s, out, last);
    if (reply->how == PT_ATTACH_BINARY)
        s->callbacks->send(s, &reply->attachment, PT_FRAGMENT_BYTES);
}

static void send_reply(pt_session *s, pt_reply *reply, const pt_error *err) {
    pt_buffer out = {0};
    pt_fragment last = in_batch(s) ? PT_FRAGMENT_TEXT : PT_FRAGMENT_LAST_TEXT;
    s->outcome = reply || in_batch(s) ? PT_OK : err->kind;
    if (in_batch(s))
        pt_buffer_puts(&out, s->batch_replies++ ? "," : "[");
    if (reply) {
        pt_envelope_begin_reply(&out, s->request, reply->result);
        send_with_attachment(s, &out, reply, last);
    } else {
        pt_envelope_print_error(&out, s->request, err);
        s->callbacks->send(s, &out, last);
    }
}

static void send_raw(pt_session *s, pt_reply *reply) {
    snprintf(s->raw_format, sizeof s->raw_format, "%s",
             pt_json_string(reply->result, "format", ""));
    s->callbacks->send(s, &reply->attachment, PT_FRAGMENT_BYTES);
}

/* Moves on to a batch's next request, or is done with the message. */
static void end_request(pt_session *s) {
    s->request = in_batch(s) ? s->request->next : NULL;
    if (s->request)
        return;
    if (s->batch_replies) {
        pt_buffer out = {0};
        pt_buffer_puts(&out, "]");
        s->callbacks->send(s, &out, PT_FRAGMENT_LAST_TEXT);
    }
    cJSON_Delete(s->message);
    s->message = NULL;
    s->batch_replies = 0;
}

static void answer(pt_call *call, pt_reply *reply, const pt_error *err) {
    pt_session *s = PT_OWNER(call, pt_session, call);
    bool silent = pt_envelope_is_notification(s->request);
    s->finished = !silent && reply && reply->how == PT_ATTACH_RAW;
    if (s->finished)
        send_raw(s, reply);
    else if (!silent)
        send_reply(s, reply, err);
    if (reply)
        pt_reply_free(reply);
    cJSON_Delete(call->params);
    pt_buffer_free(&call->payload);
    end_request(s);
    pt_peer_answered(&s->peer);
    s->busy = false;
    s->callbacks->wake(s);
}

/* Takes the event. An event with no content, for want of memory, breaks the connection. */
static void send_event(pt_session *s, const char *method, const cJSON *id, bool is_jsonrpc,
                       pt_reply *event) {
    pt_buffer out = {.failed = !event->result};
    pt_envelope_begin_event(&out, method, event->result, id, is_jsonrpc);
    send_with_attachment(s, &out, event, PT_FRAGMENT_LAST_TEXT);
    pt_reply_free(event);
}

/* Progress is dropped, not queued, for a client that is not reading. */
static void send_progress(pt_call *call, cJSON *params) {
    pt_session *s = PT_OWNER(call, pt_session, call);
    pt_error unused;
    if (pt_json_check(params, &unused) && !s->callbacks->is_congested(s) &&
        !pt_envelope_is_notification(s->request))
        send_event(s, "progress", call->id, call->is_jsonrpc, &(pt_reply){.result = params});
    else
        cJSON_Delete(params);
}

static void send_stream_event(pt_stream *stream, const char *method, pt_reply *event) {
    send_event(PT_OWNER(stream->peer, pt_session, peer), method, stream->id, stream->is_jsonrpc,
               event);
}

static bool peer_is_congested(const pt_peer *peer) {
    const pt_session *s = PT_OWNER(peer, pt_session, peer);
    return s->callbacks->is_congested(s);
}

/* A batch's reply goes out in parts, and nothing may follow a raw file. */
static bool peer_is_in_message(const pt_peer *peer) {
    const pt_session *s = PT_OWNER(peer, pt_session, peer);
    return s->batch_replies || s->finished;
}

static void streams_changed(pt_peer *peer) {
    pt_session *s = PT_OWNER(peer, pt_session, peer);
    s->callbacks->wake(s);
}

void pt_session_init(pt_session *s, pt_service *service, const pt_session_callbacks *callbacks,
                     const char *token) {
    static const pt_peer_kind kind = {.send = send_stream_event,
                                      .is_congested = peer_is_congested,
                                      .is_in_message = peer_is_in_message,
                                      .streams_changed = streams_changed};
    *s = (pt_session){.service = service,
                      .callbacks = callbacks,
                      .token = token,
                      .descriptor = -1,
                      .peer = {.kind = &kind}};
    pt_list_init(&s->peer.streams);
}

/* Hashes are compared, so that the time taken tells nothing of the token, not even its length. */
static bool is_token(const char *given, const char *token) {
    unsigned char digests[2][crypto_generichash_BYTES];
    crypto_generichash(digests[0], sizeof digests[0], (const unsigned char *)given, strlen(given),
                       NULL, 0);
    crypto_generichash(digests[1], sizeof digests[1], (const unsigned char *)token, strlen(token),
                       NULL, 0);
    return sodium_memcmp(digests[0], digests[1], sizeof digests[0]) == 0;
}

bool pt_session_authenticate(pt_session *s, const char *given, pt_error *err) {
    if (s->token && given && !is_token(given, s->token))
        return pt_fail(err, PT_E_UNAUTHORIZED, "token: it is not this daemon's");
    if (given)
        s->token = NULL;
    s->call.authenticated = !s->token;
    return true;
}

bool pt_session_has_more(const pt_session *s) {
    return !s->busy && s->request;
}

/* Moves the request's parameters to the call, if the request may go on to dispatch. */
static bool admit_request(pt_session *s, pt_error *err) {
    *err = s->payload_error;
    if (err->kind || !pt_envelope_check(s->request, err))
        return false;
    cJSON *params = pt_json_get(s->request, "params");
    s->call.params = cJSON_IsObject(params)
                         ? cJSON_DetachItemViaPointer((cJSON *)s->request, params)
                         : cJSON_CreateObject();
    if (!s->call.params)
        return pt_json_check(NULL, err);
    return pt_session_authenticate(s, pt_json_string(s->call.params, "token", NULL), err);
}

void pt_session_continue(pt_session *s) {
    s->busy = true;
    s->call = (pt_call){.payload = s->payload.bytes,
                        .id = pt_json_get(s->request, "id"),
                        .peer = s->no_events ? NULL : &s->peer,
                        .account = &s->account,
                        .descriptor = s->is_local ? &s->descriptor : NULL,
                        .in_batch = in_batch(s),
                        .is_jsonrpc = pt_envelope_is_jsonrpc(s->request),
                        .no_raw = s->no_raw,
                        .answer = answer,
                        .send_progress = send_progress};
    s->payload.bytes = (pt_buffer){0};
    pt_error err;
    if (admit_request(s, &err))
        pt_service_run(s->service, &s->call, pt_json_string(s->request, "method", ""));
    else
        answer(&s->call, NULL, &err);
}

void pt_session_refuse(pt_session *s, const pt_error *err) {
    send_reply(s, NULL, err);
}

void pt_session_refuse_payload(pt_session *s, const pt_error *err) {
    s->payload_error = *err;
    s->payload.is_kept = false;
    pt_buffer_free(&s->payload.bytes);
}

/* Only an authenticated client can make the daemon hold a payload. */
static bool may_keep_payload(pt_session *s) {
    pt_error unused; /* The request reports it when it runs. */
    const char *token = pt_json_string(pt_json_get(s->message, "params"), "token", NULL);
    if (s->payload.size == PT_PAYLOAD_SIZE_UNKNOWN || !pt_payload_suits_method(s->message) ||
        !pt_envelope_check(s->message, &unused))
        return false;
    pt_session_authenticate(s, token, &unused);
    return !s->token;
}

static void expect_payload(pt_session *s) {
    s->payload = (pt_payload){0};
    s->payload_error.kind = PT_OK;
    s->payload_is_pending = pt_payload_is_announced(s->message, &s->payload.size);
    s->payload.is_kept = s->payload_is_pending && may_keep_payload(s);
}

static void accept_message(pt_session *s, cJSON *message) {
    if (message && cJSON_IsArray(message) && !message->child) {
        pt_error_set(&s->parse_error, PT_E_INVALID_REQUEST, "a batch needs at least one request");
        cJSON_Delete(message);
        message = NULL;
    }
    s->message = message;
    s->request = message && in_batch(s) ? message->child : message;
    expect_payload(s);
    if (!message)
        pt_session_refuse(s, &s->parse_error);
}

static void parse_text(pt_task *task) {
    pt_session *s = PT_OWNER(task, pt_session, parsing);
    s->parsed = pt_buffer_check(&s->text, &s->parse_error)
                    ? pt_json_parse(s->text.data, s->text.size, &s->parse_error)
                    : NULL;
    pt_buffer_free(&s->text);
}

static void text_parsed(pt_task *task) {
    pt_session *s = PT_OWNER(task, pt_session, parsing);
    s->busy = false;
    accept_message(s, s->parsed);
    s->callbacks->wake(s);
}

void pt_session_receive(pt_session *s, const char *text, size_t size) {
    enum { MAX_PARSED_ON_LOOP = 1 << 15 };
    if (size <= MAX_PARSED_ON_LOOP) {
        accept_message(s, pt_json_parse(text, size, &s->parse_error));
        return;
    }
    s->busy = true;
    pt_buffer_append(&s->text, text, size);
    pt_workers_submit(s->service->codec_pool, &s->parsing, parse_text, text_parsed);
}

void pt_session_hang_up(pt_session *s) {
    pt_error reason;
    pt_error_set(&reason, PT_E_CANCELLED, "the client hung up");
    /* A notification goes on, since the client was not waiting for its reply. */
    if (s->call.kind && !pt_envelope_is_notification(s->request))
        pt_call_cancel(&s->call, &reason);
    pt_peer_end_streams(&s->peer);
}

void pt_session_free(pt_session *s) {
    pt_peer_end_streams(&s->peer); /* A notification that went on may have opened one. */
    if (s->descriptor >= 0)
        close(s->descriptor);
    pt_buffer_free(&s->payload.bytes);
    cJSON_Delete(s->message);
}
