#include "daemon/net/session.h"

#include "daemon/net/payload.h"
#include "protocol/schema.h"

#include <sodium.h>
#include <stdio.h>

static bool in_batch(const pt_session *s) {
    return cJSON_IsArray(s->message);
}

static bool has_valid_id(const cJSON *request) {
    const cJSON *id = pt_json_get(request, "id");
    return !id || cJSON_IsString(id) || cJSON_IsNumber(id) || cJSON_IsNull(id);
}

/* What is not plainly a request without "jsonrpc" is answered as JSON-RPC 2.0. */
static bool is_strict(const cJSON *request) {
    return pt_json_get(request, "jsonrpc") || !pt_json_get(request, "method");
}

static bool is_notification(const cJSON *request) {
    return pt_json_is(request, "jsonrpc", "2.0") && pt_json_string(request, "method", NULL) &&
           !pt_json_get(request, "id");
}

static void print_error(pt_buffer *out, const pt_error *err) {
    pt_buffer_printf(out, "\"error\":{\"code\":%d,\"message\":", pt_error_code(err->kind));
    pt_json_print_string(out, err->message);
    pt_buffer_printf(out, ",\"data\":{\"kind\":\"%s\",\"retryable\":%s}}", pt_error_word(err->kind),
                     pt_error_retryable(err->kind) ? "true" : "false");
}

/* Sends `out`, which lacks only its body's last bracket and its own. A large attachment goes out as
 * its own piece, so the loop never copies it. */
static void send_with_attachment(pt_session *s, pt_buffer *out, pt_reply *reply, pt_piece last) {
    if (reply->how == PT_ATTACH_BASE64 || reply->how == PT_ATTACH_DOCUMENT) {
        pt_buffer_puts(out, reply->how == PT_ATTACH_BASE64 ? ",\"data\":\"" : ",\"document\":");
        s->transport->send(s, out, PT_PIECE_TEXT);
        s->transport->send(s, &reply->attachment, PT_PIECE_TEXT);
    }
    pt_buffer_puts(out, reply->how == PT_ATTACH_BASE64 ? "\"}}" : "}}");
    s->transport->send(s, out, last);
    if (reply->how == PT_ATTACH_BINARY)
        s->transport->send(s, &reply->attachment, PT_PIECE_BYTES);
}

static void print_unclosed(pt_buffer *out, const cJSON *object) {
    pt_json_print(out, object);
    pt_buffer_truncate(out, out->size - 1);
}

static void send_reply(pt_session *s, pt_reply *reply, const pt_error *err) {
    pt_buffer out = {0};
    pt_piece last = in_batch(s) ? PT_PIECE_TEXT : PT_PIECE_LAST_TEXT;
    s->outcome = reply || in_batch(s) ? PT_OK : err->kind;
    if (in_batch(s))
        pt_buffer_puts(&out, s->batch_replies++ ? "," : "[");
    pt_buffer_puts(&out, is_strict(s->request) ? "{\"jsonrpc\":\"2.0\",\"id\":" : "{\"id\":");
    pt_json_print(&out, has_valid_id(s->request) ? pt_json_get(s->request, "id") : NULL);
    pt_buffer_puts(&out, reply ? ",\"result\":" : ",");
    if (reply) {
        print_unclosed(&out, reply->result);
        send_with_attachment(s, &out, reply, last);
    } else {
        print_error(&out, err);
        pt_buffer_puts(&out, "}");
        s->transport->send(s, &out, last);
    }
}

static void send_raw(pt_session *s, pt_reply *reply) {
    snprintf(s->raw_format, sizeof s->raw_format, "%s",
             pt_json_string(reply->result, "format", ""));
    s->transport->send(s, &reply->attachment, PT_PIECE_BYTES);
}

static void end_request(pt_session *s) {
    s->request = in_batch(s) ? s->request->next : NULL;
    if (s->request)
        return;
    if (s->batch_replies) {
        pt_buffer out = {0};
        pt_buffer_puts(&out, "]");
        s->transport->send(s, &out, PT_PIECE_LAST_TEXT);
    }
    cJSON_Delete(s->message);
    s->message = NULL;
    s->batch_replies = 0;
}

static void answer(pt_call *call, pt_reply *reply, const pt_error *err) {
    pt_session *s = PT_OWNER(call, pt_session, call);
    bool silent = is_notification(s->request);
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
    s->transport->wake(s);
}

/* Takes the event. */
static void send_event(pt_session *s, const char *method, const cJSON *id, bool strict,
                       pt_reply *event) {
    pt_buffer out = {.failed = !event->result};
    pt_buffer_printf(&out, "{%s\"method\":\"%s\",\"params\":", strict ? "\"jsonrpc\":\"2.0\"," : "",
                     method);
    print_unclosed(&out, event->result);
    pt_buffer_puts(&out, event->result && event->result->child ? ",\"id\":" : "\"id\":");
    pt_json_print(&out, id);
    send_with_attachment(s, &out, event, PT_PIECE_LAST_TEXT);
    pt_reply_free(event);
}

/* Progress is dropped, not queued, for a client that is not reading. */
static void send_progress(pt_call *call, cJSON *params) {
    pt_session *s = PT_OWNER(call, pt_session, call);
    pt_error unused;
    if (pt_json_check(params, &unused) && !s->transport->is_congested(s) &&
        !is_notification(s->request))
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
    return s->transport->is_congested(s);
}

/* A batch's reply goes out in parts, and nothing may follow a raw file. */
static bool peer_is_in_message(const pt_peer *peer) {
    const pt_session *s = PT_OWNER(peer, pt_session, peer);
    return s->batch_replies || s->finished;
}

static void streams_changed(pt_peer *peer) {
    pt_session *s = PT_OWNER(peer, pt_session, peer);
    s->transport->wake(s);
}

void pt_session_init(pt_session *s, pt_service *service, const pt_transport *transport,
                     const char *token) {
    static const pt_peer_kind kind = {send_stream_event, peer_is_congested, peer_is_in_message,
                                      streams_changed};
    *s = (pt_session){.service = service, .transport = transport, .token = token, .peer = {&kind}};
    pt_list_init(&s->peer.streams);
}

static bool check_envelope(const cJSON *request, pt_error *err) {
    static const char *const keys[] = {"id", "jsonrpc", "method", "params"};
    if (!cJSON_IsObject(request))
        return pt_fail(err, PT_E_INVALID_REQUEST,
                       "a request must be an object such as {\"method\":\"help\"}");
    if (!pt_json_string(request, "method", NULL))
        return pt_fail(err, PT_E_INVALID_REQUEST,
                       "a request needs a \"method\" that is a string; try {\"method\":\"help\"}");
    if (pt_json_get(request, "jsonrpc") && !pt_json_is(request, "jsonrpc", "2.0"))
        return pt_fail(err, PT_E_INVALID_REQUEST, "jsonrpc: it must be \"2.0\", or left out");
    if (!has_valid_id(request))
        return pt_fail(err, PT_E_INVALID_REQUEST, "id: it must be a string, a number or null");
    for (const cJSON *member = request->child; member; member = member->next) {
        size_t i = 0;
        while (i < PT_COUNT(keys) && strcmp(member->string, keys[i]) != 0)
            i++;
        if (i == PT_COUNT(keys))
            return pt_fail(
                err, PT_E_INVALID_PARAMS,
                "unknown key \"%.100s\" beside \"method\"; parameters go inside \"params\"",
                member->string);
    }
    /* Stock clients send [] or null for no parameters. */
    const cJSON *params = pt_json_get(request, "params");
    return !params || cJSON_IsObject(params) || cJSON_IsNull(params) ||
           (cJSON_IsArray(params) && !params->child) ||
           pt_fail(err, PT_E_INVALID_PARAMS,
                   "params: it must be an object, with the parameters by name");
}

/* Hashes are compared, so that the time taken tells nothing, not even the length. */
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

void pt_session_continue(pt_session *s) {
    pt_error err;
    s->busy = true;
    s->call = (pt_call){.in_batch = in_batch(s),
                        .is_jsonrpc = is_strict(s->request),
                        .no_raw = s->no_raw,
                        .id = pt_json_get(s->request, "id"),
                        .payload = s->payload.bytes,
                        .peer = s->no_events ? NULL : &s->peer,
                        .answer = answer,
                        .send_progress = send_progress};
    s->payload.bytes = (pt_buffer){0};
    err = s->payload_error;
    bool good = !err.kind && check_envelope(s->request, &err);
    if (good) {
        cJSON *params = pt_json_get(s->request, "params");
        s->call.params = cJSON_IsObject(params)
                             ? cJSON_DetachItemViaPointer((cJSON *)s->request, params)
                             : cJSON_CreateObject();
        good = s->call.params || pt_json_check(NULL, &err);
    }
    if (good && pt_session_authenticate(s, pt_json_string(s->call.params, "token", NULL), &err))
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
        !check_envelope(s->message, &unused))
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
    s->transport->wake(s);
}

void pt_session_receive(pt_session *s, const char *text, size_t size) {
    enum { PARSED_ON_THE_LOOP = 1 << 15 };
    if (size <= PARSED_ON_THE_LOOP) {
        accept_message(s, pt_json_parse(text, size, &s->parse_error));
        return;
    }
    s->busy = true;
    pt_buffer_append(&s->text, text, size);
    pt_workers_submit(s->service->coders, &s->parsing, parse_text, text_parsed);
}

void pt_session_hang_up(pt_session *s) {
    pt_error reason;
    pt_error_set(&reason, PT_E_CANCELLED, "the client hung up");
    /* No one was waiting for a notification, so it goes on. */
    if (s->call.kind && !is_notification(s->request))
        pt_call_cancel(&s->call, &reason);
    pt_peer_end_streams(&s->peer);
}

void pt_session_free(pt_session *s) {
    pt_peer_end_streams(&s->peer); /* A notification that went on may have opened one. */
    pt_buffer_free(&s->payload.bytes);
    cJSON_Delete(s->message);
}
