#include "daemon/net/session.h"

#include "protocol/schema.h"

#include <sodium.h>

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

static void send_text(pt_session *s, const char *text) {
    pt_buffer out = {0};
    pt_buffer_puts(&out, text);
    s->transport->send(s, &out);
}

static void print_error(pt_buffer *out, const pt_error *err) {
    pt_buffer_printf(out, "\"error\":{\"code\":%d,\"message\":", pt_error_code(err->kind));
    pt_json_print_string(out, err->message);
    pt_buffer_printf(out, ",\"data\":{\"kind\":\"%s\",\"retryable\":%s}}", pt_error_word(err->kind),
                     pt_error_retryable(err->kind) ? "true" : "false");
}

/* A large attachment goes out as its own piece, so the loop never copies it. */
static void send_reply(pt_session *s, pt_reply *reply, const pt_error *err) {
    pt_buffer out = {0};
    if (in_batch(s))
        pt_buffer_puts(&out, s->batch_replies++ ? "," : "[");
    pt_buffer_puts(&out, is_strict(s->request) ? "{\"jsonrpc\":\"2.0\",\"id\":" : "{\"id\":");
    pt_json_print(&out, has_valid_id(s->request) ? pt_json_get(s->request, "id") : NULL);
    pt_buffer_puts(&out, reply ? ",\"result\":" : ",");
    if (reply)
        pt_json_print(&out, reply->result);
    else
        print_error(&out, err);
    if (reply && (reply->how == PT_ATTACH_BASE64 || reply->how == PT_ATTACH_DOCUMENT)) {
        pt_buffer_truncate(&out, out.size - 1);
        pt_buffer_puts(&out, reply->how == PT_ATTACH_BASE64 ? ",\"data\":\"" : ",\"document\":");
        s->transport->send(s, &out);
        s->transport->send(s, &reply->attachment);
        pt_buffer_puts(&out, reply->how == PT_ATTACH_BASE64 ? "\"}" : "}");
    }
    pt_buffer_puts(&out, in_batch(s) ? "}" : "}\n");
    s->transport->send(s, &out);
    if (reply && reply->how == PT_ATTACH_BINARY)
        s->transport->send(s, &reply->attachment);
}

static void end_request(pt_session *s) {
    s->request = in_batch(s) ? s->request->next : NULL;
    if (s->request)
        return;
    if (s->batch_replies)
        send_text(s, "]\n");
    cJSON_Delete(s->message);
    s->message = NULL;
    s->batch_replies = 0;
}

static void answer(pt_call *call, pt_reply *reply, const pt_error *err) {
    pt_session *s = PT_OWNER(call, pt_session, call);
    bool silent = is_notification(s->request);
    s->finished = !silent && reply && reply->how == PT_ATTACH_RAW;
    if (s->finished)
        s->transport->send(s, &reply->attachment);
    else if (!silent)
        send_reply(s, reply, err);
    if (reply) {
        cJSON_Delete(reply->result);
        pt_buffer_free(&reply->attachment);
    }
    cJSON_Delete(call->params);
    end_request(s);
    s->busy = false;
    s->transport->wake(s);
}

/* Progress is dropped, not queued, for a client that is not reading. */
static void send_progress(pt_call *call, cJSON *params) {
    pt_session *s = PT_OWNER(call, pt_session, call);
    if (params && !s->transport->is_congested(s) && !is_notification(s->request)) {
        pt_buffer out = {0};
        pt_buffer_printf(&out, "{%s\"method\":\"progress\",\"params\":",
                         is_strict(s->request) ? "\"jsonrpc\":\"2.0\"," : "");
        pt_json_print(&out, params);
        pt_buffer_truncate(&out, out.size - 1);
        pt_buffer_puts(&out, ",\"id\":");
        pt_json_print(&out, pt_json_get(s->request, "id"));
        pt_buffer_puts(&out, "}}\n");
        s->transport->send(s, &out);
    }
    cJSON_Delete(params);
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

static bool authenticate(pt_session *s, pt_error *err) {
    const char *given = pt_json_string(s->call.params, "token", NULL);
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
    s->call = (pt_call){.service = s->service,
                        .in_batch = in_batch(s),
                        .answer = answer,
                        .send_progress = send_progress};
    bool good = check_envelope(s->request, &err);
    if (good) {
        cJSON *params = pt_json_get(s->request, "params");
        s->call.params = cJSON_IsObject(params)
                             ? cJSON_DetachItemViaPointer((cJSON *)s->request, params)
                             : cJSON_CreateObject();
    }
    if (good && authenticate(s, &err))
        pt_call_run(&s->call, pt_json_string(s->request, "method", ""));
    else
        answer(&s->call, NULL, &err);
}

void pt_session_refuse(pt_session *s, const pt_error *err) {
    send_reply(s, NULL, err);
}

static void accept_message(pt_session *s, cJSON *message) {
    if (message && cJSON_IsArray(message) && !message->child) {
        pt_error_set(&s->parse_error, PT_E_INVALID_REQUEST, "a batch needs at least one request");
        cJSON_Delete(message);
        message = NULL;
    }
    s->message = message;
    s->request = message && in_batch(s) ? message->child : message;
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
}

void pt_session_free(pt_session *s) {
    cJSON_Delete(s->message);
}
