#include "daemon/scene/source.h"

#include "base/text.h"
#include "daemon/scene/glow.h"
#include "protocol/catalog.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void pt_add_warning(cJSON *warnings, const char *format, ...) {
    char text[1400];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    pt_json_push(warnings, cJSON_CreateString(text));
}

static int compare_members(const void *a, const void *b) {
    return strcmp((*(cJSON *const *)a)->string, (*(cJSON *const *)b)->string);
}

cJSON **pt_sorted_members(const cJSON *object, pt_arena *arena, pt_error *err) {
    cJSON **members =
              pt_arena_alloc(arena, (size_t)cJSON_GetArraySize(object) + 1, sizeof(void *), err),
          *member = NULL;
    if (!members)
        return NULL;
    size_t count = 0;
    cJSON_ArrayForEach (member, object)
        members[count++] = member;
    qsort(members, count, sizeof(void *), compare_members);
    return members;
}

/* A model alone is the object "model", and its names are keys as they are. */
static cJSON *document_for_model(const char *path) {
    cJSON *document = cJSON_CreateObject();
    cJSON *object = cJSON_AddObjectToObject(cJSON_AddObjectToObject(document, "objects"), "model");
    if (cJSON_AddStringToObject(object, "file", path) &&
        cJSON_AddStringToObject(object, "prefix", ""))
        return document;
    cJSON_Delete(document);
    return NULL;
}

static bool read_document(pt_source *source, const pt_source_order *order, const char **folder,
                          pt_error *err) {
    pt_imported imported = {0};
    bool done = pt_import(order->policy, NULL, &(pt_import_file){order->path, "document"}, 1,
                          order->cancelled, &imported, err);
    if (done && imported.models->error.kind) {
        *err = imported.models->error;
        done = false;
    } else if (done) {
        source->document = cJSON_Duplicate(imported.models->document, true);
        *folder = pt_arena_printf(&source->arena, err, "%s", imported.models->folder);
        done = *folder != NULL;
    }
    pt_imported_free(&imported);
    return done;
}

static bool check_document(const cJSON *document, pt_error *err) {
    double version = pt_json_number(document, "version", 1);
    if (version > PT_DOCUMENT_VERSION)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "version: %g is newer than this photond, which reads up to %d", version,
                       PT_DOCUMENT_VERSION);
    return pt_schema_check(pt_catalog_definition("document"), document, "key", err);
}

/* Puts the version first, and gives the document its three tables. */
static bool complete_document(pt_source *source, pt_error *err) {
    static const char *const tables[] = {"materials", "objects", "lights"};
    cJSON *given = source->document, *whole = cJSON_CreateObject();
    bool done = cJSON_AddNumberToObject(whole, "version", PT_DOCUMENT_VERSION);
    for (size_t i = 0; i < PT_COUNT(tables); i++) {
        cJSON *table = cJSON_DetachItemFromObjectCaseSensitive(given, tables[i]);
        done &= pt_json_add(whole, tables[i], table ? table : cJSON_CreateObject());
    }
    done &= pt_json_fill(whole, given);
    cJSON_Delete(given);
    source->document = whole;
    return done || pt_no_room_for_document(err);
}

static bool emits(const pt_source *source, uint32_t material) {
    return pt_point_length(pt_json_point(
               PT_ITEMS(source->materials, pt_source_material)[material].json, "emission", 0)) > 0;
}

static bool has_emitter(const pt_source *source) {
    for (uint32_t i = 0; i < PT_ITEM_COUNT(source->objects, pt_source_object); i++) {
        const pt_source_object *object = &PT_ITEMS(source->objects, pt_source_object)[i];
        if (object->visible && object->sphere && emits(source, pt_source_material_of(object, NULL)))
            return true;
        for (uint32_t part = 0; object->visible && object->mesh && part < object->mesh->part_count;
             part++)
            if (emits(source, pt_source_material_of(object, &object->mesh->parts[part])))
                return true;
    }
    return false;
}

/* Only a model gets advice. Whoever writes a document has chosen its light. */
static bool ensure_light(pt_source *source, bool is_model, pt_error *err) {
    if (pt_json_get(source->document, "environment") ||
        cJSON_GetArraySize(pt_json_get(source->document, "lights")))
        return true;
    if (has_emitter(source)) {
        if (is_model && pt_only_glows(source))
            pt_add_warning(source->warnings,
                           "the model's only light is a faint or small emitter, so it will be "
                           "dark; to light it, give scene.edit or render the patch "
                           "{\"environment\": \"auto\"}");
        return true;
    }
    pt_add_warning(source->warnings, "the scene has no light, so its environment is now \"auto\"");
    return cJSON_AddStringToObject(source->document, "environment", "auto") ||
           pt_no_room_for_document(err);
}

bool pt_source_load(pt_source *source, const pt_source_order *order, pt_error *err) {
    const char *path = order->path, *folder = NULL;
    bool is_model = path && !pt_has_extension(path, ".json");
    source->document = is_model ? document_for_model(path) : order->document;
    source->warnings = cJSON_CreateArray();
    if (path && !is_model && !read_document(source, order, &folder, err))
        return false;
    if (!source->document || !source->warnings)
        return pt_no_room_for_document(err);
    bool done = check_document(source->document, err) && complete_document(source, err) &&
                pt_source_read_files(source, order, folder, err) &&
                pt_source_expand(source, order->policy->max_objects, err) &&
                (!source->uses.size || check_document(source->document, err)) &&
                pt_source_choose_animations(source, err) && pt_source_place_objects(source, err) &&
                pt_source_assign_ids(source, err) && ensure_light(source, is_model, err) &&
                pt_source_compute_hash(source, err);
    return done || pt_blame_document(path, err);
}

bool pt_blame_document(const char *path, pt_error *err) {
    if (err->kind == PT_E_INVALID_PARAMS) {
        pt_error_prepend(err, "%s", path ? path : "document");
        err->kind = path ? PT_E_BAD_FILE : PT_E_INVALID_PARAMS;
    }
    return false;
}

void pt_source_free(pt_source *source) {
    cJSON_Delete(source->document);
    cJSON_Delete(source->warnings);
    pt_source_release_files(source);
    pt_map_free(&source->light_uses);
    pt_buffer_free(&source->lights);
    pt_buffer_free(&source->media);
    pt_map_free(&source->models);
    pt_map_free(&source->pictures);
    pt_map_free(&source->material_numbers);
    pt_map_free(&source->object_numbers);
    pt_buffer_free(&source->file_hashes);
    pt_buffer_free(&source->digests);
    pt_buffer_free(&source->uses);
    pt_buffer_free(&source->materials);
    pt_buffer_free(&source->objects);
    pt_arena_free(&source->arena);
    *source = (pt_source){0};
}
