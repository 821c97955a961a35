/* Hashes a file, and sends it by asset.has and asset.put. */
#include "clients/c/upload.h"

#include "base/memory.h"
#include "clients/c/internal.h"

#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_CHUNK_BYTES = 4 << 20,
    MAX_SETBACKS = 8 /* Chunks after which the daemon had no more of the file than before. */
};

/* One file on its way. */
typedef struct {
    const pt_uploader *uploader;
    photon_error *error;
    const char *name, *hash;
    const char *data;
    size_t size;
    size_t offset; /* How much the daemon has. */
    bool is_complete;
} transfer;

static bool map_file(const char *path, transfer *t, pt_error *err) {
    struct stat status;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return pt_fail(err, errno == ENOENT ? PT_E_NOT_FOUND : PT_E_IO, "%.500s: %m", path);
    bool good = (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode)) ||
                pt_fail(err, PT_E_BAD_FILE, "%.500s: it is not a regular file", path);
    if (good && status.st_size > 0) {
        t->size = (size_t)status.st_size;
        t->data = mmap(NULL, t->size, PROT_READ, MAP_PRIVATE, descriptor, 0);
        good = t->data != MAP_FAILED || pt_fail(err, PT_E_IO, "%.500s: %m", path);
    }
    close(descriptor);
    return good;
}

static void compute_hash(const transfer *t, char hash[PT_UPLOAD_HASH_TEXT]) {
    unsigned char digest[crypto_generichash_blake2b_BYTES];
    char digits[2 * sizeof digest + 1];
    crypto_generichash_blake2b(digest, sizeof digest, (const unsigned char *)t->data, t->size, NULL,
                               0);
    snprintf(hash, PT_UPLOAD_HASH_TEXT, "blake2b:%s",
             sodium_bin2hex(digits, sizeof digits, digest, sizeof digest));
}

/* Calls asset.has or asset.put, and notes how much the daemon has now. Takes `params`. */
static bool update_state(transfer *t, const char *method, cJSON *params, size_t chunk_bytes) {
    pt_error err;
    cJSON_AddStringToObject(params, "hash", t->hash);
    cJSON *result = NULL;
    if (pt_json_check(params, &err))
        result = pt_client_ask(t->uploader->client, method, params, t->data + t->offset,
                               chunk_bytes, t->error);
    else
        pt_client_fail(t->error, &err);
    double offset = pt_json_number(result, "offset", 0);
    t->offset = offset >= 0 && offset <= (double)t->size ? (size_t)offset : 0;
    t->is_complete = pt_json_bool(result, "complete", false);
    bool answered = result != NULL;
    cJSON_Delete(result);
    cJSON_Delete(params);
    return answered;
}

static bool ask_state(transfer *t) {
    return update_state(t, "asset.has", cJSON_CreateObject(), 0);
}

static cJSON *describe_progress(const transfer *t) {
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "offset", (double)t->offset);
    cJSON_AddNumberToObject(json, "size", (double)t->size);
    return json;
}

static bool send_chunk(transfer *t) {
    size_t bytes = PT_MIN(t->uploader->chunk_bytes, t->size - t->offset);
    cJSON *params = describe_progress(t);
    cJSON_AddNumberToObject(params, "bytes", (double)bytes);
    if (!update_state(t, "asset.put", params, bytes))
        return false;
    cJSON *event = describe_progress(t);
    cJSON_AddStringToObject(event, "path", t->name);
    pt_client_notify(t->uploader->client, "upload", event);
    return true;
}

/* Another client may be sending the same file, or may have left wrong bytes under its hash. */
static bool may_recover(const photon_error *error, size_t offset) {
    return strcmp(error->kind, "conflict") == 0 || (offset && strcmp(error->kind, "bad_file") == 0);
}

static bool send_content(transfer *t) {
    static const pt_error stuck = {.kind = PT_E_CONFLICT,
                                   .message = "the upload keeps losing what it has sent"};
    if (!ask_state(t))
        return false;
    for (int setbacks = 0; !t->is_complete;) {
        size_t before = t->offset;
        bool sent = send_chunk(t);
        if (!sent && (!may_recover(t->error, before) || !ask_state(t)))
            return false;
        setbacks += !t->is_complete && t->offset <= before;
        if (setbacks > MAX_SETBACKS)
            return pt_client_fail(t->error, &stuck);
    }
    return true;
}

bool pt_uploader_send(const pt_uploader *uploader, const char *path, const char *name,
                      char hash[PT_UPLOAD_HASH_TEXT], photon_error *error) {
    pt_error err;
    transfer t = {.uploader = uploader, .error = error, .name = name, .hash = hash, .data = ""};
    if (!map_file(path, &t, &err))
        return pt_client_fail(error, &err);
    compute_hash(&t, hash);
    bool sent = send_content(&t);
    if (!sent) {
        photon_error cause = *error;
        snprintf(error->message, sizeof error->message, "%.250s: %.768s", name, cause.message);
    }
    if (t.size)
        munmap((void *)t.data, t.size);
    return sent;
}

bool pt_uploader_init(pt_uploader *uploader, photon_client *client, photon_error *error) {
    static const pt_error no_sodium = {.kind = PT_E_INTERNAL, .message = "cannot start libsodium"};
    *uploader = (pt_uploader){.client = client};
    if (sodium_init() < 0)
        return pt_client_fail(error, &no_sodium);
    cJSON *hello = pt_client_ask(client, "hello", NULL, NULL, 0, error);
    if (!hello)
        return false;
    double limit = pt_json_number(pt_json_get(hello, "limits"), "max_request_bytes", 0);
    uploader->chunk_bytes = (size_t)PT_CLAMP(limit, 1, MAX_CHUNK_BYTES);
    cJSON_Delete(hello);
    return true;
}

photon_message *photon_upload_file(photon_client *client, const char *path, photon_error *error) {
    photon_error unwanted;
    error = error ? error : &unwanted;
    pt_uploader uploader;
    char hash[PT_UPLOAD_HASH_TEXT];
    if (!pt_uploader_init(&uploader, client, error) ||
        !pt_uploader_send(&uploader, path, path, hash, error))
        return NULL;
    cJSON *result = cJSON_CreateObject();
    cJSON_AddStringToObject(result, "hash", hash);
    photon_message *message = pt_message_create(result, error);
    cJSON_Delete(result);
    return message;
}
