/* Connections, requests, replies and events. */
#include "photon.h"

#include "base/memory.h"
#include "clients/c/internal.h"
#include "clients/c/transport.h"
#include "protocol/json.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct photon_client {
    pt_transport transport;
    double last_id;
    photon_event_fn callback;
    void *context;
};

static bool fail(photon_error *error, const char *kind, const char *message, bool retryable) {
    if (error) {
        snprintf(error->kind, sizeof error->kind, "%s", kind);
        snprintf(error->message, sizeof error->message, "%s", message);
        error->retryable = retryable;
    }
    return false;
}

bool pt_client_fail(photon_error *error, const pt_error *err) {
    return fail(error, pt_error_word(err->kind), err->message, pt_error_retryable(err->kind));
}

/* Closes the connection: after a fault in mid-message, the start of the next message is unknown. */
static bool hang_up(photon_client *client, const pt_error *err, photon_error *error) {
    pt_transport_close(&client->transport);
    if (err->kind == PT_E_OUT_OF_MEMORY)
        return pt_client_fail(error, err);
    return fail(error, err->kind == PT_E_IO ? "disconnected" : "protocol", err->message, false);
}

/* Prints in the C locale, as the calling program's locale may use a decimal comma. */
static bool print_json(pt_buffer *out, const cJSON *value, pt_error *err) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return pt_fail(err, PT_E_OUT_OF_MEMORY, "cannot make a locale: %m");
    locale_t previous = uselocale(plain);
    pt_json_print(out, value);
    uselocale(previous);
    freelocale(plain);
    return pt_buffer_check(out, err);
}

static bool find_address(const char *text, pt_address *address, pt_error *err) {
    if (text)
        return pt_address_parse(text, address, err);
    text = getenv("PHOTOND_ADDRESS");
    if (text && text[0])
        return pt_address_parse(text, address, err) || pt_fail_in(err, "PHOTOND_ADDRESS");
    return pt_address_default(address, false, err);
}

static bool check_not_http(const pt_address *address, pt_error *err) {
    return !address->is_http || pt_fail(err, PT_E_INVALID_PARAMS,
                                        "this client has no HTTP; use unix:PATH or tcp:HOST:PORT");
}

photon_client *photon_connect(const char *address, photon_error *error) {
    pt_error err;
    pt_address parsed;
    photon_client *client = pt_alloc(1, sizeof *client, &err);
    bool has_address = client && find_address(address, &parsed, &err);
    if (!has_address || !check_not_http(&parsed, &err))
        pt_client_fail(error, &err);
    else if (!pt_transport_open(&client->transport, &parsed, &err))
        fail(error, "unreachable", err.message, true);
    else
        return client;
    free(client);
    return NULL;
}

void photon_close(photon_client *client) {
    if (client)
        pt_transport_close(&client->transport);
    free(client);
}

void photon_set_event_callback(photon_client *client, photon_event_fn callback, void *context) {
    client->callback = callback;
    client->context = context;
}

photon_message *pt_message_create(const cJSON *json, photon_error *error) {
    pt_error err;
    photon_message *message = pt_alloc(1, sizeof *message, &err);
    if (message && pt_json_check(json, &err) && print_json(&message->json, json, &err))
        return message;
    photon_message_free(message);
    pt_client_fail(error, &err);
    return NULL;
}

void pt_client_notify(photon_client *client, const char *method, cJSON *params) {
    photon_message *event = client->callback ? pt_message_create(params, NULL) : NULL;
    if (event)
        client->callback(client->context, method, event);
    photon_message_free(event);
    cJSON_Delete(params);
}

static bool check_params(const cJSON *params, pt_error *err) {
    if (!cJSON_IsObject(params))
        return pt_fail(err, PT_E_INVALID_PARAMS, "the parameters must be a JSON object");
    return !pt_json_is(params, "encoding", "raw") ||
           pt_fail(err, PT_E_INVALID_PARAMS,
                   "encoding: \"raw\" ends the connection; use \"binary\"");
}

/* NULL `params` are none. */
static bool write_request(photon_client *client, const char *method, const cJSON *params,
                          pt_buffer *out, pt_error *err) {
    pt_buffer_printf(out, "{\"id\":%.0f,\"method\":", ++client->last_id);
    pt_json_print_string(out, method);
    pt_buffer_puts(out, ",\"params\":");
    if (!params)
        pt_buffer_puts(out, "{}");
    else if (!print_json(out, params, err))
        return false;
    pt_buffer_puts(out, "}\n");
    return pt_buffer_check(out, err);
}

static bool check_connected(const photon_client *client, photon_error *error) {
    return client->transport.socket >= 0 ||
           fail(error, "disconnected", "the connection to photond has ended", false);
}

static bool send_request(photon_client *client, const char *method, const cJSON *params,
                         const void *bytes, size_t size, photon_error *error) {
    pt_error err;
    pt_buffer line = {0};
    bool sent = write_request(client, method, params, &line, &err);
    if (!sent)
        pt_client_fail(error, &err);
    else if (!pt_transport_send(&client->transport, line.data, line.size, &err) ||
             !pt_transport_send(&client->transport, bytes, size, &err))
        sent = hang_up(client, &err, error);
    pt_buffer_free(&line);
    return sent;
}

static cJSON *read_envelope(photon_client *client, pt_error *err) {
    pt_buffer line = {0};
    cJSON *envelope = NULL;
    if (pt_transport_read_line(&client->transport, &line, err)) {
        envelope = pt_json_parse(line.data, line.size, err);
        if (!envelope)
            pt_error_prepend(err, "the answer is not from photond");
    }
    pt_buffer_free(&line);
    return envelope;
}

/* Fills in a message from a result or an event's params, and reads the bytes of a frame. */
static bool read_body(photon_client *client, const cJSON *body, photon_message *message,
                      pt_error *err) {
    if (!cJSON_IsObject(body))
        return pt_fail(err, PT_E_PARSE, "the answer is not a reply, an error or an event");
    if (!print_json(&message->json, body, err))
        return false;
    bool is_frame = pt_json_get(body, "format") || pt_json_get(body, "outputs");
    if (!is_frame || !pt_json_get(body, "bytes"))
        return true;
    double size = pt_json_number(body, "bytes", -1);
    if (size < 0 || size > (double)(SIZE_MAX / 2))
        return pt_fail(err, PT_E_PARSE, "a frame's \"bytes\" is not a size");
    return pt_transport_read_bytes(&client->transport, (size_t)size, &message->bytes, err);
}

static void clear_message(photon_message *message) {
    pt_buffer_free(&message->json);
    pt_buffer_free(&message->bytes);
}

static bool deliver_event(photon_client *client, const cJSON *envelope, pt_error *err) {
    photon_message event = {0};
    bool good = read_body(client, pt_json_get(envelope, "params"), &event, err);
    if (good && client->callback)
        client->callback(client->context, pt_json_string(envelope, "method", ""), &event);
    clear_message(&event);
    return good;
}

/* Delivers events up to the first message that is not one. */
static cJSON *await_answer(photon_client *client, pt_error *err) {
    cJSON *envelope = read_envelope(client, err);
    while (pt_json_get(envelope, "method")) {
        bool delivered = deliver_event(client, envelope, err);
        cJSON_Delete(envelope);
        envelope = delivered ? read_envelope(client, err) : NULL;
    }
    return envelope;
}

static bool take_answer(photon_client *client, const cJSON *envelope, photon_message *reply,
                        photon_error *error) {
    /* An error has no id where the daemon refused the request before it had read that far. */
    const cJSON *refusal = pt_json_get(envelope, "error"), *data = pt_json_get(refusal, "data");
    if (refusal)
        return fail(error, pt_json_string(data, "kind", "internal"),
                    pt_json_string(refusal, "message", ""), pt_json_bool(data, "retryable", false));
    pt_error err;
    bool good = pt_json_number(envelope, "id", 0) == client->last_id
                    ? read_body(client, pt_json_get(envelope, "result"), reply, &err)
                    : pt_fail(&err, PT_E_PARSE, "the answer does not have the request's id");
    return good || hang_up(client, &err, error);
}

static bool receive_reply(photon_client *client, photon_message *reply, photon_error *error) {
    pt_error err;
    cJSON *envelope = await_answer(client, &err);
    bool good =
        envelope ? take_answer(client, envelope, reply, error) : hang_up(client, &err, error);
    cJSON_Delete(envelope);
    return good;
}

static photon_message *call(photon_client *client, const char *method, const cJSON *params,
                            const void *bytes, size_t size, photon_error *error) {
    pt_error err;
    photon_message *reply = pt_alloc(1, sizeof *reply, &err);
    if (!reply)
        pt_client_fail(error, &err);
    else if (send_request(client, method, params, bytes, size, error) &&
             receive_reply(client, reply, error))
        return reply;
    photon_message_free(reply);
    return NULL;
}

photon_message *photon_call(photon_client *client, const char *method, const char *params,
                            photon_error *error) {
    if (!check_connected(client, error))
        return NULL;
    pt_error err;
    cJSON *parsed = params ? pt_json_parse(params, strlen(params), &err) : NULL;
    photon_message *reply = NULL;
    if (params && (!parsed || !check_params(parsed, &err)))
        pt_client_fail(error, &err);
    else
        reply = call(client, method, parsed, NULL, 0, error);
    cJSON_Delete(parsed);
    return reply;
}

cJSON *pt_client_ask(photon_client *client, const char *method, const cJSON *params,
                     const void *bytes, size_t size, photon_error *error) {
    if (!check_connected(client, error))
        return NULL;
    photon_message *reply = call(client, method, params, bytes, size, error);
    if (!reply)
        return NULL;
    pt_error err;
    cJSON *result = pt_json_parse(reply->json.data, reply->json.size, &err);
    if (!result)
        pt_client_fail(error, &err);
    photon_message_free(reply);
    return result;
}

bool photon_wait_event(photon_client *client, double seconds, photon_error *error) {
    if (!check_connected(client, error))
        return false;
    if (!pt_transport_wait(&client->transport, seconds))
        return fail(error, "timeout", "no event came in time", true);
    pt_error err;
    cJSON *envelope = read_envelope(client, &err);
    bool good = envelope && deliver_event(client, envelope, &err);
    cJSON_Delete(envelope);
    return good || hang_up(client, &err, error);
}

int photon_descriptor(const photon_client *client) {
    return client->transport.socket;
}

/* The token goes in a request of its own, as the daemon refuses large requests until it has seen
 * it. */
bool photon_authenticate(photon_client *client, const char *token, photon_error *error) {
    pt_error err;
    pt_buffer params = {0};
    pt_buffer_puts(&params, "{\"token\":");
    pt_json_print_string(&params, token);
    pt_buffer_puts(&params, "}");
    if (!pt_buffer_check(&params, &err)) {
        pt_buffer_free(&params);
        return pt_client_fail(error, &err);
    }
    photon_message *reply = photon_call(client, "hello", params.data, error);
    bool accepted = reply != NULL;
    photon_message_free(reply);
    pt_buffer_free(&params);
    return accepted;
}

const char *photon_message_json(const photon_message *message) {
    return pt_buffer_text(&message->json);
}

const void *photon_message_bytes(const photon_message *message, size_t *size) {
    *size = message->bytes.size;
    return *size ? message->bytes.data : NULL;
}

void photon_message_free(photon_message *message) {
    if (message)
        clear_message(message);
    free(message);
}
