/* Writes each node, material and light of the files into the document, under keys that users store.
 *
 * A key is the file object's prefix and the thing's name. Without a name it is "node", "material",
 * "light" or "camera" and its index in the file. Where that is taken, "#2", "#3" and so on is
 * added; a real name's first use always goes unchanged. These rules may never change. */
#include "daemon/scene/source.h"

#include "base/text.h"
#include "gpu/kernel/types.h"

#include <inttypes.h>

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
    material.use = material.model ? PT_ITEM_COUNT(source->uses, pt_file_use) : PT_NO_INDEX;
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

static bool find_variant(const pt_file_use *use, uint32_t *variant, pt_error *err) {
    pt_nearest nearest = {.wanted = pt_json_string(use->json, "variant", NULL)};
    *variant = nearest.wanted ? 0 : PT_NO_INDEX;
    if (!nearest.wanted)
        return true;
    for (const cJSON *name = use->model->variants->child; name; name = name->next, ++*variant) {
        if (strcmp(name->valuestring, nearest.wanted) == 0)
            return true;
        pt_nearest_offer(&nearest, name->valuestring);
    }
    return pt_fail(
        err, PT_E_INVALID_PARAMS, "objects.%.200s.variant: the file has no \"%.200s\"%s%.200s%s",
        use->json->string, nearest.wanted, nearest.best ? "; the nearest is \"" : ", nor any other",
        nearest.best ? nearest.best : "", nearest.best ? "\"" : "");
}

/* The same, for an item that hangs from another unless the document says otherwise. */
static cJSON *merge_child(table *t, const char *key, const cJSON *item, const char *parent) {
    cJSON *entry = merge_entry(t, key, item);
    return entry && (pt_json_get(entry, "parent") ||
                     cJSON_AddStringToObject(entry, "parent", parent))
               ? entry
               : NULL;
}

static bool expand_nodes(pt_source *source, table *objects, const pt_file_use *use, pt_error *err) {
    uint32_t variant = 0, i = 0;
    if (!find_variant(use, &variant, err))
        return false;
    for (const cJSON *node = use->model->nodes->child; node; node = node->next, i++) {
        use->node_objects[i] = PT_NO_INDEX;
        if (pt_json_bool(node, "unused", false))
            continue;
        double parent = pt_json_number(node, "parent", -1), mesh = pt_json_number(node, "mesh", -1),
               skin = pt_json_number(node, "skin", -1);
        pt_source_object object = {
            .key = use->node_keys[i],
            .json = merge_child(objects, use->node_keys[i], node,
                                parent < 0 ? use->json->string : use->node_keys[(size_t)parent]),
            .mesh = mesh < 0 ? NULL : &use->model->meshes[(size_t)mesh],
            .first_material = use->first_material,
            .use = PT_ITEM_COUNT(source->uses, pt_file_use) - 1,
            .variant = variant,
            .skin = skin < 0 ? NULL : &use->model->skins[(size_t)skin]};
        if (!object.json)
            return pt_no_room_for_document(err);
        use->node_objects[i] = PT_ITEM_COUNT(source->objects, pt_source_object);
        if (!add_object(source, object, err))
            return false;
    }
    return true;
}

static bool expand_lights(pt_source *source, table *lights, cJSON *object, const pt_file_use *use,
                          const char *prefix, pt_error *err) {
    const pt_model *model = use->model;
    const char **key = make_keys(model->lights, prefix, "light", NULL, &source->arena, err);
    if (!key)
        return false;
    for (const cJSON *light = model->lights->child; light; light = light->next, key++) {
        if (!number_key(&source->light_uses, *key, PT_ITEM_COUNT(source->uses, pt_file_use) - 1,
                        err))
            return false;
        if (!merge_child(lights, *key, light,
                         use->node_keys[(size_t)pt_json_number(light, "node", 0)]))
            return pt_no_room_for_document(err);
    }
    return !model->lights->child || model->light_scale == 1 || pt_json_get(object, "light_scale") ||
           cJSON_AddNumberToObject(object, "light_scale", model->light_scale) ||
           pt_no_room_for_document(err);
}

static const pt_model *model_of(const pt_source *source, const cJSON *object) {
    uint32_t number = pt_map_get(&source->models, pt_json_string(object, "file", ""));
    return PT_ITEMS(source->files, pt_source_file)[number].model;
}

static bool check_room_for_objects(size_t count, uint64_t most, pt_error *err) {
    return count <= most || pt_fail(err, PT_E_LIMIT,
                                    "the scene has more than max_objects (%" PRIu64
                                    ") objects, counting each node of each use of a file",
                                    most);
}

/* A short document can name a large file many times, so this comes before any is expanded. */
static bool check_object_count(const pt_source *source, const table *objects, uint64_t most,
                               pt_error *err) {
    size_t count = 0;
    for (cJSON **object = objects->given; *object && count <= most; object++)
        if (pt_json_get(*object, "file"))
            count += 1 + (size_t)cJSON_GetArraySize(model_of(source, *object)->nodes);
    return check_room_for_objects(count, most, err);
}

static bool expand_file(pt_source *source, table *objects, table *materials, table *lights,
                        cJSON *object, pt_error *err) {
    pt_arena *arena = &source->arena;
    pt_file_use use = {.json = object,
                       .model = model_of(source, object),
                       .first_material = PT_ITEM_COUNT(source->materials, pt_source_material)};
    const char *prefix = pt_json_string(object, "prefix", NULL), **material_keys = NULL;
    if (!(prefix = prefix ? prefix : pt_arena_printf(arena, err, "%s/", object->string)) ||
        !(use.node_keys =
              make_keys(use.model->nodes, prefix, "node", object->string, arena, err)) ||
        !(use.node_objects = pt_arena_alloc(arena, (size_t)cJSON_GetArraySize(use.model->nodes),
                                            sizeof(uint32_t), err)) ||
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
    return pt_buffer_check(&source->uses, err) && expand_nodes(source, objects, &use, err) &&
           expand_lights(source, lights, object, &use, prefix, err);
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

static bool expand_all(pt_source *source, table *objects, table *materials, table *lights,
                       uint64_t max_objects, pt_error *err) {
    if (!open_table(source, "lights", lights, err) ||
        !open_table(source, "objects", objects, err) ||
        !open_table(source, "materials", materials, err) ||
        !check_object_count(source, objects, max_objects, err) ||
        !add_material(source, (pt_source_material){0}, err))
        return false;
    for (cJSON **object = objects->given; *object; object++)
        if (pt_json_get(*object, "file") &&
            !expand_file(source, objects, materials, lights, *object, err))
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
        if (!add_object(source,
                        (pt_source_object){.key = (*entry)->string,
                                           .json = *entry,
                                           .use = PT_NO_INDEX,
                                           .variant = PT_NO_INDEX},
                        err))
            return false;
    }
    return check_room_for_objects(PT_ITEM_COUNT(source->objects, pt_source_object), max_objects,
                                  err);
}

bool pt_source_expand(pt_source *source, uint64_t max_objects, pt_error *err) {
    table objects = {0}, materials = {0}, lights = {0};
    bool done = expand_all(source, &objects, &materials, &lights, max_objects, err);
    pt_map_free(&lights.numbers);
    pt_map_free(&objects.numbers);
    pt_map_free(&materials.numbers);
    return done;
}
