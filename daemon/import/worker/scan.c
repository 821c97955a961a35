/* Follows the paths of documents, and has each model's reader open its side files. */
#include "daemon/import/worker/scan.h"

#include "base/text.h"
#include "daemon/import/document_paths.h"
#include "daemon/import/worker/child_memory.h"
#include "daemon/import/worker/formats.h"
#include "daemon/import/worker/resolver.h"
#include "daemon/import/worker/volume/grid_choice.h"
#include "protocol/catalog.h"

typedef struct {
    const pt_import_policy *policy;
    pt_resolver *resolver;
    const char *folder;  /* Of the document that is being walked. */
    bool rewrites_paths; /* The documents go back to the client. */
    pt_map scanned;      /* The paths of the models that have been read. */
    pt_error *err;
} scan;

/* A missing or broken file is left for the load to report. Any other failure might hide files. */
static bool is_left_to_load(const pt_error *err) {
    return err->kind == PT_E_NOT_FOUND || err->kind == PT_E_BAD_FILE || err->kind == PT_E_PARSE;
}

static bool scan_model(scan *s, const pt_model_format *format, const pt_asset *file) {
    cJSON *discarded = cJSON_CreateObject();
    pt_reply_store nowhere = {.descriptor = -1};
    pt_reader reader;
    pt_reader_init(&reader, s->policy, &nowhere, discarded);
    reader.resolver = s->resolver;
    reader.folder = pt_folder_of(file->path, &reader.arena, s->err);
    bool done = reader.folder && (format->read(&reader, file, s->err) || is_left_to_load(s->err));
    pt_reader_free(&reader);
    cJSON_Delete(discarded);
    return done;
}

/* Leaves file->path NULL if the client has offered no such file. */
static bool follow(scan *s, const char *folder, const char *path, pt_arena *arena, pt_asset *file) {
    const pt_model_format *format = pt_model_format_of(path);
    pt_resolver_query query = {.folder = folder, .path = path, .is_leaf = true};
    *file = (pt_asset){0};
    bool opened = pt_resolver_open(s->resolver, &query, arena, file, s->err);
    if (!format || !format->has_references)
        return opened || is_left_to_load(s->err);
    /* A document may name one large model a thousand times. */
    if (opened && pt_map_get(&s->scanned, file->path) != PT_MAP_MISSING)
        return true;
    query.is_leaf = false;
    if (!pt_resolver_open(s->resolver, &query, arena, file, s->err))
        return is_left_to_load(s->err) || pt_fail_in(s->err, "%s", path);
    if (!pt_map_put(&s->scanned, file->path, 0, s->err))
        return false;
    return !file->size || scan_model(s, format, file);
}

/* Gives the path, with <UDIM>, of the tiles that the client has offered; or NULL if it has none. */
static bool follow_tiles(scan *s, const char *path, pt_arena *arena, const char **found) {
    pt_resolver_query query = {.folder = s->folder, .path = path, .is_leaf = true};
    pt_tiles tiles;
    pt_resolver_find_tiles(s->resolver, &query, arena, &tiles);
    for (uint32_t number = 0; (number = pt_tiles_next(&tiles, number));) {
        const char *tile_path = pt_udim_path(tiles.pattern, number, arena, s->err);
        pt_asset tile;
        if (!tile_path || !follow(s, s->folder, tile_path, arena, &tile))
            return false;
        if (tile.path && number == tiles.first_number)
            *found = pt_tiles_pattern_of(&tiles, tile.path, arena);
    }
    return true;
}

static bool follow_document_path(void *context, cJSON *path) {
    scan *s = context;
    pt_arena arena = {0};
    pt_asset file = {0};
    const char *text = path->valuestring, *grid_name = pt_grid_name_in(text);
    if (grid_name)
        text = pt_arena_printf(&arena, s->err, "%.*s", (int)(grid_name - 1 - text), text);
    bool done = text && (pt_udim_in(text) ? follow_tiles(s, text, &arena, &file.path)
                                          : follow(s, s->folder, text, &arena, &file));
    if (done && file.path && s->rewrites_paths) {
        text = pt_arena_printf(&arena, s->err, "%s%s", pt_resolver_key(s->resolver, file.path),
                               grid_name ? grid_name - 1 : "");
        pt_need_memory(text && cJSON_SetValuestring(path, text));
    }
    pt_arena_free(&arena);
    return done;
}

static bool scan_document_file(scan *s, const char *path, pt_arena *arena, pt_asset *file) {
    pt_resolver_query query = {.folder = pt_resolver_start_folder(s->resolver), .path = path};
    if (!pt_resolver_open(s->resolver, &query, arena, file, s->err))
        return false;
    cJSON *document = pt_json_parse(file->data, file->size, s->err);
    if (!document)
        return is_left_to_load(s->err);
    s->folder = pt_folder_of(file->path, arena, s->err);
    bool done = s->folder && pt_document_visit_paths(document, follow_document_path, s);
    cJSON_Delete(document);
    return done;
}

static bool scan_path(scan *s, const char *path, cJSON *result) {
    pt_arena arena = {0};
    pt_asset file = {0};
    bool done = pt_has_extension(path, ".json")
                    ? scan_document_file(s, path, &arena, &file)
                    : follow(s, pt_resolver_start_folder(s->resolver), path, &arena, &file);
    if (!file.path)
        done = pt_fail(s->err, PT_E_NOT_FOUND, "it is not among \"files\"");
    if (done)
        cJSON_AddStringToObject(result, "path", pt_resolver_key(s->resolver, file.path));
    pt_arena_free(&arena);
    return done;
}

static bool scan_documents(scan *s, const cJSON *given, cJSON *result) {
    cJSON *documents = cJSON_Duplicate(given, true), *document = NULL;
    pt_need_memory(pt_json_add(result, "documents", documents));
    s->folder = pt_resolver_start_folder(s->resolver);
    s->rewrites_paths = true;
    cJSON_ArrayForEach (document, documents)
        if (!pt_document_visit_paths(document, follow_document_path, s))
            return false;
    return true;
}

bool pt_scan_references(const pt_import_policy *policy, cJSON *result, pt_error *err) {
    /* No other work of the child needs the schemas. */
    if (!pt_catalog_commands() && !pt_catalog_load(err))
        return false;
    scan s = {.policy = policy, .resolver = pt_resolver_create(policy, err), .err = err};
    if (!s.resolver)
        return false;
    const char *path = pt_json_string(policy->resolve_request, "path", NULL);
    bool done = path
                    ? scan_path(&s, path, result)
                    : scan_documents(&s, pt_json_get(policy->resolve_request, "documents"), result);
    if (done)
        done = pt_resolver_report(s.resolver, result, err);
    pt_map_free(&s.scanned);
    pt_resolver_destroy(s.resolver);
    return done;
}
