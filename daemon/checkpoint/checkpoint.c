/* A checkpoint's header and body: writing them from a frame, and checking them when they are
 * read. daemon/store/film_file.c has the container. */
#include "daemon/checkpoint/checkpoint.h"

#include "daemon/store/film_file.h"
#include "gpu/kernel/film/film.h"
#include "protocol/catalog.h"

#include <inttypes.h>
#include <stdio.h>

static pt_film_body body_of(const pt_buffer *document, const pt_film_copy *film) {
    return (pt_film_body){.document = document->data,
                          .document_size = document->size,
                          .low = film->sums.low,
                          .high = film->sums.high,
                          .sum_count = pt_film_sum_count(&film->sums),
                          .history = film->history,
                          .history_count = film->history ? (size_t)2 * film->sums.slots : 0};
}

static bool describe_scene(const pt_frame *frame, cJSON *header, pt_buffer *document,
                           pt_error *err) {
    const pt_scene *scene = frame->scene->scene;
    const cJSON *original = frame->scene->stand_in_header;
    bool done = pt_json_add(
        header, "uploads",
        cJSON_Duplicate(original ? pt_json_get(original, "uploads") : frame->uploads, true));
    if (original) {
        pt_buffer_puts(document, pt_json_string(original, "document", ""));
        done &= pt_json_add(header, "files", cJSON_Duplicate(pt_json_get(original, "files"), true));
        return done || pt_no_room_for_document(err);
    }
    cJSON *files = cJSON_AddObjectToObject(header, "files");
    for (uint32_t i = 0; done && pt_document_file(scene->document, i); i++)
        done = pt_json_add(files, pt_document_file(scene->document, i)->path,
                           cJSON_CreateString(pt_document_file(scene->document, i)->hash));
    return (done || pt_no_room_for_document(err)) &&
           pt_document_print(scene->document, true, document, err);
}

/* A header whose camera has no `near` is of a film that photond 0.1.0 began. Such a film ignores
 * the bounds of a file's camera, and goes on doing so however often it is saved again. */
static cJSON *describe_camera(const pt_frame *frame) {
    cJSON *json = pt_camera_to_stored_json(&frame->camera);
    if ((frame->provenance.camera_keys.given & PT_CAMERA_UNBOUNDED) && frame->camera.near == 0 &&
        frame->camera.far == 0) {
        cJSON_DeleteItemFromObjectCaseSensitive(json, "near");
        cJSON_DeleteItemFromObjectCaseSensitive(json, "far");
    }
    return json;
}

/* These settings came after the first version of films, and are stored only where they are set. */
static const char *const settings_of_version_2[] = {"overscan", "frame", "frame_rate"};

static void describe_settings(const pt_settings *settings, cJSON *json) {
    pt_settings_to_json(settings, json);
    for (size_t i = 0; i < PT_COUNT(settings_of_version_2); i++) {
        const char *key = settings_of_version_2[i];
        if (cJSON_Compare(pt_json_get(json, key), pt_json_get(pt_catalog_defaults("settings"), key),
                          true))
            cJSON_DeleteItemFromObjectCaseSensitive(json, key);
    }
}

/* The lowest version that has all that the film uses. */
static uint32_t version_for(const pt_settings *settings, const cJSON *header) {
    bool is_new = settings->passes >> PT_PASS_DIFFUSE_DIRECT || settings->groups.count ||
                  pt_json_get(header, "sensor_width");
    for (size_t i = 0; i < PT_COUNT(settings_of_version_2); i++)
        is_new |= pt_json_get(pt_json_get(header, "settings"), settings_of_version_2[i]) != NULL;
    return is_new ? 2 : 1;
}

/* No key depends on how the samples were sliced, so that equal films give equal files. */
static void describe_samples(const pt_frame *frame, cJSON *header) {
    const pt_scene *scene = frame->scene->scene;
    pt_settings settings = frame->settings;
    pt_rectangle whole = pt_settings_whole(&settings);
    if (settings.region.width == whole.width && settings.region.height == whole.height)
        settings.region = (pt_rectangle){0};
    cJSON_AddStringToObject(header, "hash", scene->hash);
    cJSON_AddStringToObject(header, "scene", frame->provenance.scene_name);
    cJSON_AddBoolToObject(header, "catches_shadows", scene->catches_shadows);
    describe_settings(&settings, cJSON_AddObjectToObject(header, "settings"));
    pt_json_add(header, "camera", describe_camera(frame));
    if (pt_frame_sensor_width(frame) > 0)
        cJSON_AddNumberToObject(header, "sensor_width", pt_frame_sensor_width(frame));
    pt_json_add(header, "camera_keys", pt_camera_keys_to_json(&frame->provenance.camera_keys));
    cJSON_AddNumberToObject(header, "spp", frame->spp);
    /* After a resume or a merge, rays and seconds include what other headers claimed. So they may
     * exceed the schema's limits, and are clamped. */
    cJSON_AddNumberToObject(header, "rays", fmin((double)frame->rays, 1e19));
    if (settings.time_limit > 0)
        cJSON_AddNumberToObject(header, "seconds", fmin(frame->seconds, 1e12));
    cJSON_AddStringToObject(header, PT_FINGERPRINT_KEY, frame->provenance.fingerprint);
    cJSON_AddBoolToObject(header, "exact", !frame->provenance.mixed);
}

static bool check_header(const cJSON *header, pt_error *err) {
    return pt_schema_check(pt_catalog_definition("film_header"), header, "key", err);
}

static bool encode(const pt_frame *frame, cJSON *header, pt_buffer *document, pt_buffer *file,
                   pt_error *err) {
    if (!describe_scene(frame, header, document, err) || !pt_buffer_check(document, err))
        return false;
    describe_samples(frame, header);
    cJSON_AddNumberToObject(header, "document_bytes", (double)document->size);
    if (!pt_json_check(header, err))
        return false;
    /* A checkpoint that could not be read again must never replace a good one. */
    if (!check_header(header, err)) {
        err->kind = PT_E_INTERNAL;
        return pt_fail_in(err, "the film cannot be stored");
    }
    pt_film_body body = body_of(document, &frame->film);
    /* The file has room for only the low 48 bits of each `low`. */
    for (size_t i = 0; i < body.sum_count; i++)
        pt_film_carry(&frame->film.sums, i);
    return pt_film_file_write(version_for(&frame->settings, header), header, &body, file, err);
}

bool pt_checkpoint_encode(const pt_frame *frame, const cJSON *extras, pt_buffer *file,
                          pt_error *err) {
    cJSON *header = extras ? cJSON_Duplicate(extras, true) : cJSON_CreateObject();
    pt_buffer document = {0};
    bool done = encode(frame, header, &document, file, err);
    pt_buffer_free(&document);
    cJSON_Delete(header);
    return done;
}

static bool read_header(pt_checkpoint *c, pt_error *err) {
    const cJSON *header = c->header;
    if (!check_header(header, err))
        return false;
    if (!pt_camera_check_intrinsics(pt_json_get(header, "camera_keys"), err))
        return pt_fail_in(err, "camera_keys");
    c->settings = pt_settings_default();
    pt_settings_merge(&c->settings, pt_json_get(header, "settings"));
    c->spp = (uint32_t)pt_json_number(header, "spp", 0);
    c->rays = (uint64_t)pt_json_number(header, "rays", 0);
    c->seconds = pt_json_number(header, "seconds", 0);
    c->provenance.camera_keys = pt_camera_keys_from_json(pt_json_get(header, "camera_keys"));
    if (!pt_json_get(pt_json_get(header, "camera"), "near"))
        c->provenance.camera_keys.given |= PT_CAMERA_UNBOUNDED;
    c->provenance.mixed = !pt_json_bool(header, "exact", false);
    snprintf(c->provenance.fingerprint, PT_NAME_SIZE, "%s",
             pt_json_string(header, PT_FINGERPRINT_KEY, ""));
    snprintf(c->provenance.scene_name, PT_NAME_SIZE, "%s", pt_json_string(header, "scene", ""));
    if (!pt_settings_check(&c->settings, err))
        return false;
    return c->spp <= c->settings.spp || pt_fail(err, PT_E_BAD_FILE, "spp: it is above the target");
}

/* `header` is NULL if it could not be parsed. */
static bool take_header(pt_checkpoint *c, cJSON *header, pt_error *err) {
    c->header = header;
    if (!header)
        return false;
    if (read_header(c, err))
        return true;
    if (err->kind != PT_E_OUT_OF_MEMORY)
        err->kind = PT_E_BAD_FILE;
    return pt_fail_in(err, "its header");
}

bool pt_checkpoint_peek(pt_checkpoint *c, const char *path, pt_error *err) {
    return take_header(c, pt_film_file_peek(path, err), err);
}

bool pt_checkpoint_open(pt_checkpoint *c, const pt_buffer *file, uint64_t max_pixels,
                        pt_error *err) {
    if (!pt_film_file_verify(file, err) || !take_header(c, pt_film_file_header(file, err), err))
        return false;
    pt_rectangle whole = pt_settings_whole(&c->settings);
    return (uint64_t)whole.width * whole.height <= max_pixels ||
           pt_fail(err, PT_E_LIMIT, "its %u x %u are more than max_pixels (%" PRIu64 ")",
                   whole.width, whole.height, max_pixels);
}

pt_film_shape pt_checkpoint_shape(const pt_checkpoint *c) {
    return pt_settings_film_shape(&c->settings, pt_json_bool(c->header, "catches_shadows", false));
}

bool pt_checkpoint_unpack(pt_checkpoint *c, const pt_buffer *file, pt_error *err) {
    pt_film_shape shape = pt_checkpoint_shape(c);
    pt_buffer_extend(&c->document, (size_t)pt_json_number(c->header, "document_bytes", 0));
    if (!pt_buffer_check(&c->document, err) || !pt_film_copy_create(&c->film, &shape, err))
        return false;
    pt_film_body body = body_of(&c->document, &c->film);
    if (!pt_film_file_read_body(file, &body, err))
        return false;
    for (size_t i = 0; i < body.sum_count; i++)
        if (body.high[i] > PT_FILM_HIGH_LIMIT)
            return pt_fail(err, PT_E_BAD_FILE, "it is damaged: a sum is out of range");
    return true;
}

void pt_checkpoint_free(pt_checkpoint *c) {
    cJSON_Delete(c->header);
    pt_buffer_free(&c->document);
    pt_film_copy_free(&c->film);
    c->header = NULL;
}

/* Files are compared by content, since another node may reach the same file by another path. */
static bool compare_files(const pt_checkpoint *c, const pt_scene *scene, bool by_legacy_hash,
                          pt_error *err) {
    const cJSON *saved = pt_json_get(c->header, "files"), *file = NULL;
    const pt_model *model = NULL;
    pt_map then = {0}, now = {0};
    bool same = true;
    for (uint32_t i = 0; same && (model = pt_document_file(scene->document, i)); i++)
        same = pt_map_put(&now, model->hash, 0, err) &&
               (!by_legacy_hash || pt_map_put(&now, model->legacy_hash, 0, err));
    cJSON_ArrayForEach (file, saved) {
        /* A file that has taken another's content has changed too. */
        const pt_model *there = pt_document_find_file(scene->document, file->string);
        const char *hash = file->valuestring;
        bool is_found = there ? strcmp(there->hash, hash) == 0 ||
                                    (by_legacy_hash && strcmp(there->legacy_hash, hash) == 0)
                              : pt_map_get(&now, hash) != PT_MAP_MISSING;
        same = same && pt_map_put(&then, hash, 0, err);
        if (same && !is_found)
            same = pt_fail(err, PT_E_CONFLICT,
                           "%.400s, or a file that it refers to, has changed or is gone",
                           file->string);
    }
    for (uint32_t i = 0; same && (model = pt_document_file(scene->document, i)); i++) {
        bool is_legacy =
            !model->legacy_hash[0] || pt_map_get(&then, model->legacy_hash) != PT_MAP_MISSING;
        if (pt_map_get(&then, model->hash) == PT_MAP_MISSING && !(by_legacy_hash && is_legacy))
            same = pt_fail(err, PT_E_CONFLICT, "%.400s was missing when it was saved", model->path);
    }
    pt_map_free(&then);
    pt_map_free(&now);
    return same;
}

bool pt_checkpoint_check_files(const pt_checkpoint *c, const pt_scene *scene,
                               const char *fingerprint, pt_error *err) {
    if (!compare_files(c, scene, strcmp(c->provenance.fingerprint, fingerprint) != 0, err))
        return false;
    return scene->catches_shadows == pt_json_bool(c->header, "catches_shadows", false) ||
           pt_fail(err, PT_E_BAD_FILE, "its layers are not those of its scene");
}
