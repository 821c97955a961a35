#include "daemon/scene/edit.h"

#include "protocol/catalog.h"

#include <stdlib.h>

/* More than this, and the scene is compiled afresh. */
enum { MOST_MOVED_AT_ONCE = 64, MOST_MOVED = 256 };

/* Whether the patch takes away the file that an object has, or the keys of its contents. */
static bool replaces_file(const cJSON *object, const cJSON *patch) {
    static const char *const keys[] = {"file", "prefix"};
    const cJSON *objects = pt_json_get(patch, "objects"),
                *change = pt_json_get(objects, object->string);
    for (size_t i = 0; i < PT_COUNT(keys); i++)
        if (pt_json_get(change, keys[i]) &&
            !cJSON_Compare(pt_json_get(change, keys[i]), pt_json_get(object, keys[i]), true))
            return true;
    return cJSON_IsNull(objects) || cJSON_IsNull(change);
}

/* The file use that an entry of a table comes from, or PT_NO_INDEX. */
static uint32_t use_of_entry(const pt_source *source, const char *table, const char *key) {
    if (strcmp(table, "lights") == 0)
        return pt_map_get(&source->light_uses, key);
    if (strcmp(table, "objects") == 0)
        return pt_object_at(source, pt_map_get(&source->object_numbers, key))->use;
    return PT_ITEMS(source->materials,
                    pt_source_material)[pt_map_get(&source->material_numbers, key)]
        .use;
}

static bool drop_replaced_files(const pt_source *source, const cJSON *patch, cJSON *document,
                                pt_error *err) {
    static const char *const tables[] = {"objects", "materials", "lights"};
    uint32_t count = PT_ITEM_COUNT(source->uses, pt_file_use);
    bool *gone = pt_alloc(count, sizeof *gone, err), any = false;
    for (uint32_t i = 0; gone && i < count; i++)
        any |= gone[i] = replaces_file(PT_ITEMS(source->uses, pt_file_use)[i].json, patch);
    for (size_t i = 0; any && i < PT_COUNT(tables); i++) {
        cJSON *table = pt_json_get(document, tables[i]);
        for (cJSON *entry = table->child, *next = NULL; entry; entry = next) {
            next = entry->next;
            uint32_t use = use_of_entry(source, tables[i], entry->string);
            if (use != PT_NO_INDEX && gone[use])
                cJSON_Delete(cJSON_DetachItemViaPointer(table, entry));
        }
    }
    bool done = gone != NULL;
    free(gone);
    return done;
}

cJSON *pt_patched_document(const pt_scene *scene, const cJSON *patch, pt_error *err) {
    cJSON *document = cJSON_Duplicate(scene->source.document, true);
    bool done = document != NULL;
    const cJSON *moved = NULL;
    cJSON_ArrayForEach (moved, scene->moved)
        done = done && pt_json_set(pt_json_get(document, "objects"), moved->string,
                                   cJSON_Duplicate(moved, true));
    if (done && drop_replaced_files(&scene->source, patch, document, err) &&
        pt_json_merge_patch(document, patch))
        return document;
    cJSON_Delete(document);
    (void)pt_no_room_for_document(err);
    return NULL;
}

static bool only_moves(const cJSON *change) {
    if (!cJSON_IsObject(change))
        return false;
    const cJSON *key = NULL;
    cJSON_ArrayForEach (key, change)
        if (cJSON_IsNull(key) ||
            (strcmp(key->string, "translation") != 0 && strcmp(key->string, "rotation") != 0 &&
             strcmp(key->string, "scale") != 0 && strcmp(key->string, "matrix") != 0))
            return false;
    pt_error unused;
    return pt_schema_check(pt_catalog_definition("object"), change, "key", &unused);
}

static bool move_object(pt_scene *next, const cJSON *change) {
    pt_source *source = &next->source;
    uint32_t number = pt_map_get(&source->object_numbers, change->string);
    if (number == PT_MAP_MISSING || !only_moves(change))
        return false;
    pt_source_object *object = &PT_ITEMS(source->objects, pt_source_object)[number];
    cJSON *entry = cJSON_Duplicate(object->json, true);
    pt_error unused;
    bool done = entry != NULL;
    for (const cJSON *key = change->child; done && key; key = key->next)
        done = pt_json_set(entry, key->string, cJSON_Duplicate(key, true));
    if (done && pt_transform_from_json(entry, &object->local, &unused))
        return pt_json_set(next->moved, change->string, entry);
    cJSON_Delete(entry);
    return false;
}

static bool move_objects(pt_scene *next, const pt_scene *scene, const cJSON *changes,
                         pt_error *err) {
    pt_source *source = &next->source;
    source->objects = source->digests = (pt_buffer){0};
    pt_buffer_append(&source->objects, scene->source.objects.data, scene->source.objects.size);
    pt_buffer_append(&source->digests, scene->source.digests.data, scene->source.digests.size);
    next->moved = scene->moved ? cJSON_Duplicate(scene->moved, true) : cJSON_CreateObject();
    if (source->objects.failed || source->digests.failed || !next->moved)
        return false;
    for (const cJSON *change = changes->child; change; change = change->next)
        if (!move_object(next, change))
            return false;
    for (const cJSON *entry = next->moved->child; entry; entry = entry->next)
        PT_ITEMS(source->objects, pt_source_object)
    [pt_map_get(&source->object_numbers, entry->string)].json = entry;
    for (const cJSON *change = changes->child; change; change = change->next)
        if (!pt_source_update_hash(source, pt_map_get(&source->object_numbers, change->string),
                                   err))
            return false;
    pt_source_find_worlds(source);
    return pt_same_point(source->origin, scene->source.origin);
}

pt_scene *pt_scene_with_moves(const pt_scene *scene, const cJSON *patch,
                              const atomic_bool *cancelled) {
    const cJSON *changes = pt_json_get(patch, "objects");
    int count =
        cJSON_IsObject(changes) && cJSON_GetArraySize(patch) == 1 ? cJSON_GetArraySize(changes) : 0;
    pt_error err;
    pt_scene *next = count > 0 && count <= MOST_MOVED_AT_ONCE &&
                             cJSON_GetArraySize(scene->moved) + count <= MOST_MOVED
                         ? pt_alloc(1, sizeof *next, &err)
                         : NULL;
    if (!next)
        return NULL;
    *next = (pt_scene){.source = scene->source,
                       .design = scene->design,
                       .rest.kit = pt_kit_in(scene->rest.kit.depot, cancelled),
                       .borrows = true};
    if (move_objects(next, scene, changes, &err) && pt_layout_holds(next->design, &next->source) &&
        pt_scene_complete(next, &scene->rest, &err))
        return next;
    pt_scene_destroy(next);
    return NULL;
}
