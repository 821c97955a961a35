/* Uploads the local files that a model, a document or a patch refers to.
 *
 * Only the daemon reads file formats and chooses among spellings, in asset.resolve. This side says
 * which files there are, and sends those that the daemon names, if folders.h allows it. */
#include "base/text.h"
#include "clients/c/folders.h"
#include "clients/c/internal.h"
#include "clients/c/upload.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    MAX_ROUNDS = 32,      /* A document that names an OBJ with an MTL and textures takes up to 6. */
    MAX_REMEMBERED = 256, /* Offers that are kept from one variant of a sweep for the next. */
};

typedef struct {
    const char *wire_path;
    char hash[PT_UPLOAD_HASH_TEXT]; /* Empty until the file is sent. */
} offered_file;

typedef struct {
    pt_uploader uploader;
    photon_error *error;
    pt_folders folders;
    cJSON *request;    /* The parameters of asset.resolve. */
    pt_buffer offered; /* offered_file */
    pt_map offered_numbers;
    bool has_news; /* Whether a file was offered or sent since the last request. */
    pt_arena arena;
} bundle;

static void forget_offers(bundle *b) {
    pt_buffer_free(&b->offered);
    pt_map_free(&b->offered_numbers);
    pt_arena_free(&b->arena);
}

static void bundle_free(bundle *b) {
    forget_offers(b);
    pt_folders_free(&b->folders);
    cJSON_Delete(b->request);
}

/* The result lasts until the next offer. */
static offered_file *offer(bundle *b, const char *wire_path) {
    uint32_t number = pt_map_get(&b->offered_numbers, wire_path);
    if (number != PT_MAP_MISSING)
        return &PT_ITEMS(b->offered, offered_file)[number];
    pt_error err;
    number = PT_ITEM_COUNT(b->offered, offered_file);
    offered_file file = {.wire_path = pt_arena_printf(&b->arena, &err, "%s", wire_path)};
    pt_buffer_append(&b->offered, &file, sizeof file);
    if (!file.wire_path || !pt_buffer_check(&b->offered, &err) ||
        !pt_map_put(&b->offered_numbers, wire_path, number, &err)) {
        pt_client_fail(b->error, &err);
        return NULL;
    }
    b->has_news = true;
    return &PT_ITEMS(b->offered, offered_file)[number];
}

/* Offers the file that a reference names, or else all that the daemon might take for it. */
static bool offer_candidates(bundle *b, const cJSON *reference) {
    char local[PATH_MAX];
    const char *path = pt_json_string(reference, "path", "");
    if (pt_folders_find(&b->folders, path, local))
        return offer(b, path) != NULL;
    pt_error err;
    pt_buffer matches = {0};
    bool done = true;
    const cJSON *pattern = NULL;
    cJSON_ArrayForEach (pattern, pt_json_get(reference, "patterns"))
        if (done && cJSON_IsString(pattern))
            done = pt_folders_match(&b->folders, pattern->valuestring, &matches, &err) ||
                   pt_client_fail(b->error, &err);
    for (size_t at = 0; done && at < matches.size; at += strlen(matches.data + at) + 1)
        done = offer(b, matches.data + at) != NULL;
    pt_buffer_free(&matches);
    return done;
}

static const char *hash_if_sent(const bundle *b, const char *wire_path) {
    uint32_t number = pt_map_get(&b->offered_numbers, wire_path);
    const char *hash =
        number == PT_MAP_MISSING ? "" : PT_ITEMS(b->offered, offered_file)[number].hash;
    return hash[0] ? hash : NULL;
}

static bool send_file(bundle *b, const char *wire_path, const char *local, const char *name) {
    offered_file *file = offer(b, wire_path);
    b->has_news = true;
    return file && pt_uploader_send(&b->uploader, local, name, file->hash, b->error);
}

/* Every file that the daemon asks for passes through here. Any that is not allowed is ignored. */
static bool send_if_allowed(bundle *b, const cJSON *wire_path) {
    char local[PATH_MAX];
    const char *path = cJSON_IsString(wire_path) ? wire_path->valuestring : "";
    if (hash_if_sent(b, path) || !pt_folders_find(&b->folders, path, local))
        return true;
    return send_file(b, path, local, wire_path->string ? wire_path->string : basename(local));
}

static cJSON *ask_daemon(bundle *b) {
    cJSON_DeleteItemFromObjectCaseSensitive(b->request, "files");
    cJSON *files = cJSON_AddObjectToObject(b->request, "files");
    for (uint32_t i = 0; i < PT_ITEM_COUNT(b->offered, offered_file); i++) {
        const offered_file *file = &PT_ITEMS(b->offered, offered_file)[i];
        pt_json_add(files, file->wire_path,
                    file->hash[0] ? cJSON_CreateString(file->hash) : cJSON_CreateNull());
    }
    b->has_news = false;
    return pt_client_ask(b->uploader.client, "asset.resolve", b->request, NULL, 0, b->error);
}

static bool answer_daemon(bundle *b, const cJSON *reply) {
    const cJSON *item = NULL;
    cJSON_ArrayForEach (item, pt_json_get(reply, "unresolved"))
        if (!offer_candidates(b, item))
            return false;
    cJSON_ArrayForEach (item, pt_json_get(reply, "wanted"))
        if (!send_if_allowed(b, item))
            return false;
    return true;
}

/* Gives the first reply that there is nothing to add to. */
static cJSON *resolve(bundle *b) {
    for (int round = 0; round < MAX_ROUNDS; round++) {
        cJSON *reply = ask_daemon(b);
        bool answered = reply && answer_daemon(b, reply);
        if (answered && !b->has_news)
            return reply;
        cJSON_Delete(reply);
        if (!answered)
            return NULL;
    }
    pt_error err;
    pt_error_set(&err, PT_E_LIMIT, "the daemon still asks for files after %d rounds", MAX_ROUNDS);
    pt_client_fail(b->error, &err);
    return NULL;
}

static void report_files_outside(const bundle *b, const cJSON *reply) {
    const cJSON *reference = NULL;
    cJSON_ArrayForEach (reference, pt_json_get(reply, "unresolved")) {
        char local[PATH_MAX];
        struct stat status;
        if (pt_json_string(reference, "fallback", NULL) ||
            !pt_wire_path_to_local(pt_json_string(reference, "path", ""), local) ||
            stat(local, &status) != 0 || !S_ISREG(status.st_mode))
            continue;
        cJSON *event = cJSON_CreateObject();
        cJSON_AddStringToObject(event, "path", local);
        pt_client_notify(b->uploader.client, "upload.skipped", event);
    }
}

/* Sends the files that the reply has chosen, and adds each to `files` unless its key is taken. */
static bool send_chosen(bundle *b, const cJSON *reply, cJSON *files) {
    report_files_outside(b, reply);
    bool had_files = files && files->child;
    const cJSON *chosen = pt_json_get(reply, "files"), *file = NULL;
    cJSON_ArrayForEach (file, chosen) {
        if (!file->string || !cJSON_IsString(file) ||
            (had_files && pt_json_get(files, file->string)))
            continue;
        if (!send_if_allowed(b, file))
            return false;
        const char *hash = hash_if_sent(b, file->valuestring);
        if (hash)
            cJSON_AddStringToObject(files, file->string, hash);
    }
    return true;
}

static cJSON *wire_path_of(const char *local) {
    pt_buffer text = {0};
    pt_wire_path_append(&text, local);
    cJSON *string = text.failed ? NULL : cJSON_CreateString(pt_buffer_text(&text));
    pt_buffer_free(&text);
    return string;
}

/* `first` may be NULL. */
static bool bundle_init(bundle *b, photon_client *client, const char *first,
                        const char *const *folders) {
    pt_error err;
    if (first && !pt_folders_allow(&b->folders, first, &err))
        return pt_client_fail(b->error, &err);
    for (; folders && *folders; folders++)
        if (!pt_folders_allow(&b->folders, *folders, &err))
            return pt_client_fail(b->error, &err);
    b->request = cJSON_CreateObject();
    cJSON *roots = cJSON_AddArrayToObject(b->request, "roots");
    for (uint32_t i = 0; i < PT_ITEM_COUNT(b->folders.allowed, const char *); i++)
        pt_json_push(roots, wire_path_of(PT_ITEMS(b->folders.allowed, const char *)[i]));
    if (!pt_json_check(b->request, &err))
        return pt_client_fail(b->error, &err);
    return pt_uploader_init(&b->uploader, client, b->error);
}

/* A link to a model stands for the model in its own folder, unless the format is in the link's name
 * alone. */
static bool locate_model(const char *model, char path[PATH_MAX], pt_error *err) {
    char folder[PATH_MAX], real[PATH_MAX];
    const char *slash = strrchr(model, '/'), *name = slash ? slash + 1 : model;
    const char *extension = strrchr(name, '.');
    if (!realpath(model, path))
        return pt_fail(err, errno == ENOENT ? PT_E_NOT_FOUND : PT_E_IO, "%.500s: %m", model);
    if (!extension || pt_has_extension(path, extension))
        return true;
    snprintf(folder, sizeof folder, "%.*s.", (int)(name - model), model);
    return (realpath(folder, real) && snprintf(path, PATH_MAX, "%s/%s", real, name) < PATH_MAX) ||
           pt_fail(err, PT_E_IO, "%.500s: the path is too long", model);
}

/* Fills in `path` and `files` of `load`. */
static bool upload_model(bundle *b, photon_client *client, const char *model,
                         const char *const *folders, cJSON *load) {
    pt_error err;
    char path[PATH_MAX], folder[PATH_MAX];
    if (!locate_model(model, path, &err))
        return pt_client_fail(b->error, &err);
    memcpy(folder, path, sizeof folder);
    if (!bundle_init(b, client, dirname(folder), folders))
        return false;
    pt_json_add(b->request, "path", wire_path_of(path));
    if (!pt_json_check(b->request, &err))
        return pt_client_fail(b->error, &err);
    if (!send_file(b, pt_json_string(b->request, "path", ""), path, strrchr(path, '/') + 1))
        return false;
    cJSON *reply = resolve(b);
    cJSON_AddStringToObject(load, "path", pt_json_string(reply, "path", ""));
    bool done = reply && send_chosen(b, reply, cJSON_AddObjectToObject(load, "files"));
    cJSON_Delete(reply);
    return done;
}

photon_message *photon_upload(photon_client *client, const char *path, const char *const *folders,
                              photon_error *error) {
    photon_error unwanted;
    bundle b = {.error = error ? error : &unwanted};
    cJSON *load = cJSON_CreateObject();
    bool sent = upload_model(&b, client, path, folders, load);
    photon_message *message = sent ? pt_message_create(load, error) : NULL;
    cJSON_Delete(load);
    bundle_free(&b);
    return message;
}

/* For the `document` or `patch` under `key` in a request or a variant: rewrites its paths, and adds
 * its files to the `files` beside it. */
static bool upload_for_document(bundle *b, cJSON *params, const char *key) {
    if (!cJSON_IsObject(pt_json_get(params, key)))
        return true;
    /* Earlier offers save hashing a shared file again, but each is repeated in every request. */
    if (PT_ITEM_COUNT(b->offered, offered_file) > MAX_REMEMBERED)
        forget_offers(b);
    cJSON_DeleteItemFromObjectCaseSensitive(b->request, "documents");
    pt_json_push(cJSON_AddArrayToObject(b->request, "documents"),
                 cJSON_Duplicate(pt_json_get(params, key), true));
    cJSON *reply = resolve(b);
    if (!reply)
        return false;
    pt_json_set(params, key, cJSON_DetachItemFromArray(pt_json_get(reply, "documents"), 0));
    cJSON *files = pt_json_get(params, "files");
    if (!files && cJSON_GetArraySize(pt_json_get(reply, "files")))
        files = cJSON_AddObjectToObject(params, "files");
    /* A `files` that is no object is left for the daemon to refuse. */
    bool done = send_chosen(b, reply, cJSON_IsObject(files) ? files : NULL);
    cJSON_Delete(reply);
    return done;
}

static bool upload_for_request(bundle *b, photon_client *client, const char *const *folders,
                               cJSON *params) {
    if (!bundle_init(b, client, NULL, folders))
        return false;
    if (!upload_for_document(b, params, "document") || !upload_for_document(b, params, "patch"))
        return false;
    cJSON *variant = NULL;
    cJSON_ArrayForEach (variant, pt_json_get(params, "variants"))
        if (!upload_for_document(b, variant, "patch"))
            return false;
    return true;
}

photon_message *photon_upload_patch(photon_client *client, const char *params,
                                    const char *const *folders, photon_error *error) {
    pt_error err;
    photon_error unwanted;
    bundle b = {.error = error ? error : &unwanted};
    cJSON *request = pt_json_parse(params, strlen(params), &err);
    bool sent =
        request ? upload_for_request(&b, client, folders, request) : pt_client_fail(error, &err);
    photon_message *message = sent ? pt_message_create(request, error) : NULL;
    cJSON_Delete(request);
    bundle_free(&b);
    return message;
}
