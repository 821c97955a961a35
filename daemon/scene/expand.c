/* Writes each node and material of the files into the document, under keys that users store.
 *
 * A key is the file object's prefix and the thing's name. Without a name it is "node", "material"
 * or "camera" and its index in the file. Where that is taken, "#2", "#3" and so on is added; a real
 * name's first use always goes unchanged. These rules may never change. */
#include "daemon/scene/source.h"

#include "gpu/kernel/types.h"

/* `taken` maps each key in use to the next suffix to try after it. */
static const char *free_key(pt_map *taken, const char *wanted, pt_arena *arena, pt_error *err) {
    const char *key = wanted;
    uint32_t suffix = pt_map_get(taken, wanted);
    while (key && pt_map_get(taken, key) != PT_MAP_MISSING)
        key = pt_arena_printf(arena, err, "%s#%u", wanted, suffix++);
    return key && pt_map_put(taken, wanted, suffix, err) && pt_map_put(taken, key, 2, err) ? key
                                                                                           : NULL;
}

/* A key for each item of the list. None is `reserved`. */
static const char **make_keys(const cJSON *list, const char *prefix, const char *noun,
                              const char *reserved, pt_arena *arena, pt_error *err) {
    const char **keys = pt_arena_alloc(arena, (size_t)cJSON_GetArraySize(list), sizeof *keys, err);
    pt_map taken = {0};
    bool done = keys && (!reserved || pt_map_put(&taken, reserved, 2, err));
    for (int pass = 0; pass < 2; pass++) {
        size_t i = 0;
        for (const cJSON *item = list->child; item && done; item = item->next, i++) {
            const char *name = pt_json_string(item, "name", "");
            if (keys[i] || (pass == 0 && !*name))
                continue;
            const char *wanted = *name ? pt_arena_printf(arena, err, "%s%s", prefix, name)
                                       : pt_arena_printf(arena, err, "%s%s%zu", prefix, noun, i);
            if (wanted && pass == 0 && pt_map_get(&taken, wanted) != PT_MAP_MISSING)
                continue;
            done = wanted && (keys[i] = free_key(&taken, wanted, arena, err));
        }
    }
    pt_map_free(&taken);
    return done ? keys : NULL;
}

/* One of the document's tables, with its own entries found by key. */
typedef struct {
    cJSON *json;
    cJSON **given;
    pt_map numbers;
} table;

static bool open_table(pt_source *source, const char *name, table *t, pt_error *err) {
    t->json = pt_json_get(source->document, name);
    t->given = pt_sorted_members(t->json, &source->arena, err);
    for (uint32_t i = 0; t->given && t->given[i]; i++)
        if (!pt_map_put(&t->numbers, t->given[i]->string, i, err))
            return false;
    return t->given != NULL;
}

/* The entry for a file's item: what the document says of it, and the file's values for the rest. */
static cJSON *merge_entry(table *t, const char *key, const cJSON *item) {
    uint32_t number = pt_map_get(&t->numbers, key);
    cJSON *entry =
        number == PT_MAP_MISSING ? cJSON_AddObjectToObject(t->json, key) : t->given[number];
    return entry && pt_json_fill(entry, pt_json_get(item, "values")) ? entry : NULL;
}

static bool number_key(pt_map *numbers, const char *key, uint32_t number, pt_error *err) {
    if (pt_map_get(numbers, key) != PT_MAP_MISSING)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "two files give the key \"%.200s\"; give one of them another prefix", key);
    return pt_map_put(numbers, key, number, err);
}

static bool add_material(pt_source *source, pt_source_material material, pt_error *err) {
    uint32_t number = PT_ITEM_COUNT(source->materials, pt_source_material);
    if (number > PT_TAG_MATERIAL)
        return pt_fail(err, PT_E_LIMIT, "a scene may have at most %d materials", PT_TAG_MATERIAL);
    pt_buffer_append(&source->materials, &material, sizeof material);
    return pt_buffer_check(&source->materials, err) &&
           (!material.key || number_key(&source->material_numbers, material.key, number, err));
}

static bool add_object(pt_source *source, pt_source_object object, pt_error *err) {
    uint32_t number = PT_ITEM_COUNT(source->objects, pt_source_object);
    pt_buffer_append(&source->objects, &object, sizeof object);
    return pt_buffer_check(&source->objects, err) &&
           number_key(&source->object_numbers, object.key, number, err);
}

static bool expand_nodes(pt_source *source, table *objects, const char *root,
                         const pt_file_use *use, pt_error *err) {
    size_t i = 0;
    for (const cJSON *node = use->model->nodes->child; node; node = node->next, i++) {
        if (pt_json_bool(node, "unused", false))
            continue;
        double parent = pt_json_number(node, "parent", -1), mesh = pt_json_number(node, "mesh", -1);
        cJSON *entry = merge_entry(objects, use->node_keys[i], node);
        if (!entry || (!pt_json_get(entry, "parent") &&
                       !cJSON_AddStringToObject(
                           entry, "parent", parent < 0 ? root : use->node_keys[(size_t)parent])))
            return pt_no_room_for_document(err);
        pt_source_object object = {.key = use->node_keys[i],
                                   .json = entry,
                                   .mesh = mesh < 0 ? NULL : &use->model->meshes[(size_t)mesh],
                                   .first_material = use->first_material,
                                   .is_node = true};
        if (!add_object(source, object, err))
            return false;
    }
    return true;
}

static bool expand_file(pt_source *source, table *objects, table *materials, const cJSON *object,
                        pt_error *err) {
    pt_arena *arena = &source->arena;
    pt_file_use use = {
        .model =
            &source->files.models[pt_map_get(&source->models, pt_json_string(object, "file", ""))],
        .first_material = PT_ITEM_COUNT(source->materials, pt_source_material)};
    const char *prefix = pt_json_string(object, "prefix", NULL), **material_keys = NULL;
    if (!(prefix = prefix ? prefix : pt_arena_printf(arena, err, "%s/", object->string)) ||
        !(use.node_keys =
              make_keys(use.model->nodes, prefix, "node", object->string, arena, err)) ||
        !(use.camera_keys = make_keys(use.model->cameras, prefix, "camera", NULL, arena, err)) ||
        !(material_keys = make_keys(use.model->materials, prefix, "material", NULL, arena, err)))
        return false;
    for (const cJSON *item = use.model->materials->child; item;
         item = item->next, material_keys++) {
        const cJSON *entry = merge_entry(materials, *material_keys, item);
        if (!entry)
            return pt_no_room_for_document(err);
        if (!add_material(
                source,
                (pt_source_material){*material_keys, entry, use.model, pt_json_get(item, "maps")},
                err))
            return false;
    }
    pt_buffer_append(&source->uses, &use, sizeof use);
    return pt_buffer_check(&source->uses, err) &&
           expand_nodes(source, objects, object->string, &use, err);
}

/* A key that looks like a file's, and is not, is most likely mistyped. */
static void warn_if_stray(pt_source *source, const table *objects, const table *t,
                          const char *key) {
    char owner[256] = "";
    size_t length = strcspn(key, "/");
    if (!key[length] || length >= sizeof owner)
        return;
    uint32_t number = pt_map_get(&objects->numbers, memcpy(owner, key, length));
    if (number != PT_MAP_MISSING && pt_json_get(objects->given[number], "file"))
        pt_add_warning(source->warnings, "%s.%s: the file of \"%s\" has nothing with this key",
                       t->json->string, key, owner);
}

static bool expand_all(pt_source *source, table *objects, table *materials, pt_error *err) {
    if (!open_table(source, "objects", objects, err) ||
        !open_table(source, "materials", materials, err) ||
        !add_material(source, (pt_source_material){0}, err))
        return false;
    for (cJSON **object = objects->given; *object; object++)
        if (pt_json_get(*object, "file") && !expand_file(source, objects, materials, *object, err))
            return false;
    for (cJSON **entry = materials->given; *entry; entry++) {
        if (pt_map_get(&source->material_numbers, (*entry)->string) != PT_MAP_MISSING)
            continue;
        warn_if_stray(source, objects, materials, (*entry)->string);
        if (!add_material(source, (pt_source_material){.key = (*entry)->string, .json = *entry},
                          err))
            return false;
    }
    for (cJSON **entry = objects->given; *entry; entry++) {
        if (pt_map_get(&source->object_numbers, (*entry)->string) != PT_MAP_MISSING)
            continue;
        if (!pt_count_shapes(*entry))
            warn_if_stray(source, objects, objects, (*entry)->string);
        if (!add_object(source, (pt_source_object){.key = (*entry)->string, .json = *entry}, err))
            return false;
    }
    return true;
}

bool pt_source_expand(pt_source *source, pt_error *err) {
    table objects = {0}, materials = {0};
    bool done = expand_all(source, &objects, &materials, err);
    pt_map_free(&objects.numbers);
    pt_map_free(&materials.numbers);
    return done;
}
