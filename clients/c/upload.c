/* Sends a model and its files, less what the daemon has already. */
#include "base/base64.h"
#include "clients/c/bundle.h"
#include "clients/c/internal.h"
#include "protocol/json.h"

#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_CHUNK = 3 << 20, REQUEST_OVERHEAD = 512, MOST_SETBACKS = 8 };

typedef struct {
    photon_client *client;
    photon_error *error;
    size_t chunk_bytes;
    /* The file under way: */
    const char *path;
    pt_mapped_file content;
    char hash[sizeof "blake2b:" + 2 * crypto_generichash_blake2b_BYTES];
    size_t offset;
    bool is_complete;
} sender;

/* Takes the parameters. */
static cJSON *ask(sender *s, const char *method, pt_buffer *params) {
    pt_error err;
    photon_message *reply = pt_buffer_check(params, &err) || pt_client_fail(s->error, &err)
                                ? pt_client_call_trusting(s->client, method, params->data, s->error)
                                : NULL;
    cJSON *result = reply ? pt_json_parse(reply->json.data, reply->json.size, &err) : NULL;
    if (reply && !result)
        pt_client_fail(s->error, &err);
    photon_message_free(reply);
    pt_buffer_free(params);
    return result;
}

static bool choose_chunk(sender *s) {
    cJSON *hello = ask(s, "hello", &(pt_buffer){0});
    double most = pt_json_number(pt_json_get(hello, "limits"), "max_request_bytes", 0);
    s->chunk_bytes = (size_t)PT_CLAMP((most - REQUEST_OVERHEAD) / 4 * 3, 1, LARGEST_CHUNK);
    cJSON_Delete(hello);
    return hello != NULL;
}

static void compute_hash(sender *s) {
    unsigned char digest[crypto_generichash_blake2b_BYTES];
    char digits[2 * sizeof digest + 1];
    crypto_generichash_blake2b(digest, sizeof digest, (const unsigned char *)s->content.data,
                               s->content.size, NULL, 0);
    snprintf(s->hash, sizeof s->hash, "blake2b:%s",
             sodium_bin2hex(digits, sizeof digits, digest, sizeof digest));
}

/* Takes the result of asset.has or asset.put. */
static bool note_state(sender *s, cJSON *result) {
    double offset = pt_json_number(result, "offset", 0);
    s->offset = offset >= 0 && offset <= (double)s->content.size ? (size_t)offset : 0;
    s->is_complete = pt_json_bool(result, "complete", false);
    cJSON_Delete(result);
    return result != NULL;
}

static bool ask_state(sender *s) {
    pt_buffer params = {0};
    pt_buffer_printf(&params, "{\"hash\":\"%s\"}", s->hash);
    return note_state(s, ask(s, "asset.has", &params));
}

static bool send_chunk(sender *s) {
    size_t size = PT_MIN(s->chunk_bytes, s->content.size - s->offset);
    pt_buffer params = {0};
    pt_buffer_printf(&params, "{\"hash\":\"%s\",\"offset\":%zu,\"size\":%zu,\"data\":\"", s->hash,
                     s->offset, s->content.size);
    pt_base64_append(&params, s->content.data + s->offset, size);
    pt_buffer_puts(&params, "\"}");
    return note_state(s, ask(s, "asset.put", &params));
}

static void tell(const sender *s, const char *method, const char *path, bool with_progress) {
    photon_message event = {0};
    pt_buffer_puts(&event.json, "{\"path\":");
    pt_json_print_string(&event.json, path);
    if (with_progress)
        pt_buffer_printf(&event.json, ",\"offset\":%zu,\"size\":%zu", s->offset, s->content.size);
    pt_buffer_puts(&event.json, "}");
    if (!event.json.failed)
        pt_client_notify(s->client, method, &event);
    pt_buffer_free(&event.json);
}

/* Another client may be sending the same file, or may have left wrong bytes under its hash. */
static bool may_recover(const photon_error *error, size_t offset) {
    return strcmp(error->kind, "conflict") == 0 || (offset && strcmp(error->kind, "bad_file") == 0);
}

static bool send_content(sender *s) {
    if (!ask_state(s))
        return false;
    for (int setbacks = 0; !s->is_complete;) {
        size_t before = s->offset;
        if (send_chunk(s))
            tell(s, "upload", s->path, true);
        else if (!may_recover(s->error, before) || !ask_state(s))
            return false;
        if (!s->is_complete && s->offset <= before && ++setbacks > MOST_SETBACKS)
            return pt_client_fail(
                s->error, &(pt_error){PT_E_CONFLICT, "the upload keeps losing what it has sent"});
    }
    return true;
}

static bool blame_file(const sender *s) {
    char cause[sizeof s->error->message];
    memcpy(cause, s->error->message, sizeof cause);
    snprintf(s->error->message, sizeof s->error->message, "%.250s: %.768s", s->path, cause);
    return false;
}

static bool send_file(sender *s, const char *path, const char *key) {
    pt_error err;
    s->path = key;
    if (!pt_map_file(path, &s->content, &err))
        return pt_client_fail(s->error, &err);
    compute_hash(s);
    bool sent = send_content(s) || blame_file(s);
    pt_unmap_file(&s->content);
    return sent;
}

static bool send_bundle(sender *s, const pt_bundle *bundle, pt_buffer *params) {
    const pt_bundled_file *files = PT_ITEMS(bundle->files, pt_bundled_file);
    for (uint32_t i = 0; i < PT_ITEM_COUNT(bundle->skipped, const char *); i++)
        tell(s, "upload.skipped", PT_ITEMS(bundle->skipped, const char *)[i], false);
    pt_buffer_puts(params, "{\"path\":");
    pt_json_print_string(params, files->path + bundle->shared);
    pt_buffer_puts(params, ",\"files\":{");
    for (uint32_t i = 0; i < PT_ITEM_COUNT(bundle->files, pt_bundled_file); i++) {
        pt_buffer_puts(params, i ? "," : "");
        if (!send_file(s, files[i].path, files[i].path + bundle->shared))
            return false;
        pt_json_print_string(params, s->path);
        pt_buffer_printf(params, ":\"%s\"", s->hash);
    }
    pt_buffer_puts(params, "}}");
    pt_error err;
    return pt_buffer_check(params, &err) || pt_client_fail(s->error, &err);
}

static photon_message *begin(pt_error *err) {
    if (sodium_init() >= 0)
        return pt_alloc(1, sizeof(photon_message), err);
    pt_error_set(err, PT_E_INTERNAL, "cannot start libsodium");
    return NULL;
}

photon_message *photon_upload_file(photon_client *client, const char *path, photon_error *error) {
    pt_error err;
    photon_error unwanted;
    sender s = {.client = client, .error = error ? error : &unwanted};
    photon_message *result = begin(&err);
    if (!result) {
        pt_client_fail(s.error, &err);
    } else if (choose_chunk(&s) && send_file(&s, path, path)) {
        pt_buffer_printf(&result->json, "{\"hash\":\"%s\"}", s.hash);
        if (pt_buffer_check(&result->json, &err) || pt_client_fail(s.error, &err))
            return result;
    }
    photon_message_free(result);
    return NULL;
}

photon_message *photon_upload(photon_client *client, const char *path, const char *const *folders,
                              photon_error *error) {
    pt_error err;
    photon_error unwanted;
    sender s = {.client = client, .error = error ? error : &unwanted};
    pt_bundle bundle = {0};
    photon_message *params = begin(&err);
    bool gathered = params && pt_bundle_gather(&bundle, path, folders, &err);
    bool sent = gathered ? choose_chunk(&s) && send_bundle(&s, &bundle, &params->json)
                         : pt_client_fail(s.error, &err);
    pt_bundle_free(&bundle);
    if (sent)
        return params;
    photon_message_free(params);
    return NULL;
}
