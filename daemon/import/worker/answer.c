/* Answers a request in the child: finds each file, hands it to the reader for its kind and format,
 * and writes the manifest of the reply. */
#include "daemon/import/importer.h"

#include "base/text.h"
#include "daemon/import/options.h"
#include "daemon/import/worker/formats.h"
#include "daemon/import/worker/lines.h"
#include "daemon/import/worker/obj/mtl.h"
#include "daemon/import/worker/reader.h"
#include "daemon/import/worker/scan.h"
#include "daemon/import/worker/uploaded.h"
#include "daemon/import/worker/volume/grid_choice.h"

#include <string.h>

/* After a parser has failed: if the file is UTF-16, that is the real cause, and replaces the
 * parser's message. Returns false. */
static bool blame_utf16(const pt_asset *file, pt_error *err) {
    if (pt_is_utf16(file))
        pt_error_set(err, PT_E_BAD_FILE, PT_UTF16_ADVICE);
    return false;
}

static bool read_model(pt_reader *reader, const char *path, const pt_asset *file, cJSON *model,
                       pt_error *err) {
    const pt_model_format *format = pt_model_format_of(path);
    if (!format)
        return pt_model_format_fail(err);
    cJSON_AddBoolToObject(model, "y_up", format->y_up);
    reader->ignores_color_profiles = format->read == pt_read_gltf;
    if (!format->read(reader, file, err))
        return blame_utf16(file, err);
    if (!reader->triangles && !cJSON_GetArraySize(pt_json_get(model, "media")))
        pt_reader_warn(reader, "it has no triangles");
    if (!pt_reader_decode_images(reader, PT_DECODE_TEXTURE, err))
        return false;
    return pt_mtl_classify_bump_maps(reader, err);
}

/* `text` is what follows a stage's path, as in options.h. The hash covers it, since the cache knows
 * a model's meshes by that hash. */
static bool read_stage(pt_reader *reader, const char *path, const char *text, const pt_asset *file,
                       cJSON *model, pt_error *err) {
    pt_reader_hash(reader, &(pt_asset){.data = (char *)text, .size = strlen(text)});
    cJSON *options = pt_json_parse(text + 1, strlen(text + 1), err);
    reader->options = options;
    bool done = options && read_model(reader, path, file, model, err);
    cJSON_Delete(options);
    return done;
}

static bool read_tiles(pt_reader *reader, const char *folder, const char *path, cJSON *model,
                       pt_error *err) {
    const char *short_path = NULL;
    if (!pt_reader_queue_tiles(reader, folder, path, &short_path, err)) {
        pt_reader_note_unresolved(reader, folder, path, err);
        return false;
    }
    cJSON_AddStringToObject(model, "path", short_path);
    reader->is_new_kind = true;
    return pt_reader_decode_images(reader, PT_DECODE_IMAGE, err);
}

/* The hash covers the grid's name, since the cache knows a texture by that hash. */
static bool read_grid(pt_reader *reader, const pt_asset *file, const char *name, pt_error *err) {
    if (name)
        pt_reader_hash(reader, &(pt_asset){.data = (char *)name, .size = strlen(name)});
    pt_reader_queue_grid(reader, NULL, file->data, file->size, name);
    return pt_reader_decode_images(reader, PT_DECODE_GRID, err);
}

static bool read_file(pt_reader *reader, const cJSON *wanted, const char *folder, cJSON *model,
                      pt_error *err) {
    if (pt_json_is(wanted, "kind", "resolve"))
        return pt_scan_references(reader->policy, cJSON_AddObjectToObject(model, "document"), err);
    const char *whole = pt_json_string(wanted, "path", "");
    if (pt_json_is(wanted, "kind", "picture") && pt_udim_in(whole))
        return read_tiles(reader, folder, whole, model, err);
    const char *grid_name = pt_json_is(wanted, "kind", "grid") ? pt_grid_name_in(whole) : NULL;
    const char *options = grid_name ? grid_name - 1 : whole + pt_length_without_options(whole);
    const char *path = pt_arena_printf(&reader->arena, err, "%.*s", (int)(options - whole), whole);
    if (!path)
        return false;
    pt_asset file;
    pt_asset_search search = pt_reader_search(reader);
    if (!pt_asset_read(&search, folder, path, &file, err)) {
        pt_reader_note_unresolved(reader, folder, path, err);
        return false;
    }
    reader->folder = pt_folder_of(file.path, &reader->arena, err);
    if (!reader->folder)
        return false;
    if (!file.size)
        return pt_bad_file(err, "the file is empty");
    pt_reader_hash(reader, &file);
    /* The extension chooses the reader, so the path of a link is kept if its target has another. */
    const char *extension = strrchr(path, '.');
    bool same_format = !extension || pt_has_extension(file.path, extension);
    const char *found =
        pt_arena_printf(&reader->arena, err, "%s%s",
                        same_format ? pt_asset_short_path(&search, file.path) : path, options);
    if (!found)
        return false;
    cJSON_AddStringToObject(model, "path", found);
    cJSON_AddStringToObject(model, "folder", reader->folder);
    if (pt_json_is(wanted, "kind", "document"))
        return pt_json_add(model, "document", pt_json_parse(file.data, file.size, err)) ||
               blame_utf16(&file, err);
    if (pt_json_is(wanted, "kind", "model"))
        return *options ? read_stage(reader, path, options, &file, model, err)
                        : read_model(reader, path, &file, model, err);
    if (pt_json_is(wanted, "kind", "floats"))
        return pt_read_floats(reader, &file, cJSON_AddObjectToObject(model, "array"), err);
    if (pt_json_is(wanted, "kind", "indices"))
        return pt_read_indices(reader, &file, cJSON_AddObjectToObject(model, "array"), err);
    if (pt_json_is(wanted, "kind", "grid"))
        return read_grid(reader, &file, grid_name, err);
    pt_reader_queue_image(reader, NULL, file.data, file.size);
    return pt_reader_decode_images(reader, PT_DECODE_IMAGE, err);
}

static void add_hash(cJSON *model, const char *key, crypto_generichash_state *state) {
    unsigned char digest[crypto_generichash_BYTES];
    char text[PT_HASH_TEXT];
    crypto_generichash_final(state, digest, sizeof digest);
    cJSON_AddStringToObject(model, key, sodium_bin2hex(text, sizeof text, digest, sizeof digest));
}

/* Returns the file's entry in the manifest, which holds the error if the file cannot be read. */
static cJSON *import_file(const pt_import_policy *policy, pt_reply_store *store,
                          const cJSON *wanted, const char *folder) {
    cJSON *model = cJSON_CreateObject();
    pt_reader reader;
    pt_reader_init(&reader, policy, store, model);
    pt_error err = {0};
    if (read_file(&reader, wanted, folder, model, &err)) {
        add_hash(model, "hash", &reader.hash);
        if (!reader.is_new_kind)
            add_hash(model, "legacy_hash", &reader.legacy_hash);
        cJSON_AddNumberToObject(model, "light_scale", reader.light_scale);
    } else {
        if (err.kind == PT_E_OUT_OF_MEMORY)
            pt_import_out_of_memory(policy, &err);
        pt_error_prepend(&err, "%s", pt_json_string(wanted, "path", ""));
        cJSON_Delete(model);
        model = cJSON_CreateObject();
        cJSON_AddStringToObject(model, "error", err.message);
        cJSON_AddNumberToObject(model, "kind", err.kind == PT_E_PARSE ? PT_E_BAD_FILE : err.kind);
    }
    pt_json_add(model, "dependencies", pt_dependency_log_finish(&reader.dependencies, store));
    pt_json_add(model, "unresolved", cJSON_Duplicate(reader.unresolved, true));
    pt_reader_free(&reader);
    return model;
}

bool pt_import_answer(const cJSON *request, const pt_import_policy *policy, int descriptor) {
    pt_reply_store store = {.descriptor = descriptor};
    cJSON *manifest = cJSON_CreateArray();
    const cJSON *wanted = NULL;
    cJSON_ArrayForEach (wanted, pt_json_get(request, "files"))
        pt_json_push(manifest,
                     import_file(policy, &store, wanted, pt_json_string(request, "folder", "")));
    pt_buffer text = {0};
    pt_json_print(&text, manifest);
    uint64_t size = text.size;
    pt_buffer_append(&text, &size, sizeof size);
    pt_reply_store_add(&store, text.data, text.size);
    bool complete = !text.failed && !store.failed;
    pt_uploaded_forget();
    pt_buffer_free(&text);
    cJSON_Delete(manifest);
    return complete;
}
