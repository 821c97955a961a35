#include "daemon/scene/json/entry.h"

#include "daemon/import/options.h"

#include <stdlib.h>

#define MAP_KEY(constant, name, srgb) #name "_texture",
const char *const pt_map_keys[] = {PT_MAPS(MAP_KEY)};

#define LIST_OF(shape, key, array)                                                                 \
    { shape, key, shape "." key, array }
const pt_list_key pt_list_keys[] = {
    LIST_OF("mesh", "positions", PT_ARRAY_POSITIONS),
    LIST_OF("mesh", "triangles", PT_ARRAY_TRIANGLES),
    LIST_OF("mesh", "normals", PT_ARRAY_NORMALS),
    LIST_OF("mesh", "uvs", PT_ARRAY_UVS),
    LIST_OF("mesh", "colors", PT_ARRAY_COLORS),
    LIST_OF("points", "positions", PT_ARRAY_POSITIONS),
    LIST_OF("points", "radius", PT_ARRAY_RADII),
    LIST_OF("points", "colors", PT_ARRAY_COLORS),
    LIST_OF("curves", "positions", PT_ARRAY_POSITIONS),
    LIST_OF("curves", "counts", PT_ARRAY_COUNTS),
    LIST_OF("curves", "radius", PT_ARRAY_RADII),
    LIST_OF("curves", "colors", PT_ARRAY_COLORS),
    LIST_OF("curves", "uvs", PT_ARRAY_UVS),
    {.key = "instances", .name = "instances", .array = PT_ARRAY_INSTANCES},
    {0},
};

const int pt_kinds_with_files[] = {PT_OBJECTS, PT_MATERIALS, PT_TOP_LEVEL, PT_MEDIA, PT_LOOKS, -1};

int pt_table_named(const char *name) {
    int kind = 0;
    while (kind < PT_TABLE_COUNT && strcmp(name, pt_table_names[kind]) != 0)
        kind++;
    return kind;
}

static void destroy(pt_counted *counted) {
    pt_document_entry *entry = (pt_document_entry *)pt_entry_of(counted);
    cJSON_Delete(entry->json);
    pt_buffer_free(&entry->text);
    for (uint32_t i = 0; i < PT_ITEM_COUNT(entry->references, pt_file_reference); i++)
        pt_release(PT_ITEMS(entry->references, pt_file_reference)[i].file);
    pt_buffer_free(&entry->references);
    for (int i = 0; i < PT_ARRAY_KIND_COUNT; i++)
        pt_release(entry->arrays[i]);
    pt_release(entry->geometry);
    pt_release(entry->use);
    pt_release(((pt_element *)counted)->origin);
    pt_release(((pt_element *)counted)->keyframes);
    pt_release(entry->camera_keyframes);
    free(entry->fitting);
    free(entry->link);
    free(entry->numbers);
    free(entry);
}

void *pt_entry_create(size_t size, cJSON *json, pt_error *err) {
    pt_document_entry *entry = pt_alloc(1, sizeof *entry + size, err);
    if (!entry) {
        cJSON_Delete(json);
        return NULL;
    }
    entry->json = json;
    pt_element *element = (pt_element *)(entry + 1);
    pt_counted_init(&element->counted, destroy);
    element->key = json ? json->string : NULL;
    return element;
}

bool pt_entry_cache_text(pt_document_entry *entry, pt_error *err) {
    if (entry->arrays[PT_ARRAY_POSITIONS] || entry->arrays[PT_ARRAY_INSTANCES] ||
        !entry->json->string)
        return true;
    /* The key ends at a zero byte, which JSON text never has. */
    pt_json_print_string(&entry->text, entry->json->string);
    pt_buffer_append(&entry->text, "", 1);
    pt_json_print_canonical(&entry->text, entry->json);
    return pt_buffer_check(&entry->text, err);
}

void pt_entry_print(const pt_document_entry *entry, const char *separator, pt_buffer *out) {
    if (!entry->text.size) {
        pt_json_print_string(out, entry->json->string);
        pt_buffer_puts(out, separator);
        pt_json_print_canonical(out, entry->json);
        return;
    }
    size_t key_size = strlen(entry->text.data);
    pt_buffer_append(out, entry->text.data, key_size);
    pt_buffer_puts(out, separator);
    pt_buffer_append(out, entry->text.data + key_size + 1, entry->text.size - key_size - 1);
}

cJSON *pt_entry_new_json(const char *key) {
    return cJSON_Duplicate(&(cJSON){.type = cJSON_Object, .string = (char *)key}, false);
}

static cJSON *copy_sharing_raw_text(const cJSON *json, const cJSON *patch) {
    if (cJSON_IsRaw(json)) {
        cJSON *copy = pt_entry_new_json(json->string);
        if (copy) {
            copy->type = cJSON_Raw | cJSON_IsReference;
            copy->valuestring = json->valuestring;
        }
        return copy;
    }
    cJSON *copy = cJSON_Duplicate(json, false);
    for (const cJSON *member = json->child; copy && member; member = member->next) {
        const cJSON *change = pt_json_get(patch, member->string);
        if (change && !cJSON_IsObject(change))
            continue;
        if (!pt_json_push(copy, copy_sharing_raw_text(member, NULL))) {
            cJSON_Delete(copy);
            return NULL;
        }
    }
    return copy;
}

cJSON *pt_entry_copy_json(const pt_document_entry *entry, const cJSON *patch) {
    return copy_sharing_raw_text(entry->json, patch);
}

typedef struct {
    pt_path_visitor visit;
    void *context;
    pt_error *err;
    bool good;
} walk;

static void offer(walk *w, cJSON *path, pt_file_role role) {
    if (w->good && cJSON_IsString(path))
        w->good = w->visit(w->context, path, role, w->err);
}

static void offer_environment(walk *w, const cJSON *environment) {
    const cJSON *faces = pt_json_get(environment, "faces");
    offer(w, pt_json_get(environment, "file"), PT_ROLE_ENVIRONMENT);
    for (cJSON *face = faces ? faces->child : NULL; face; face = face->next)
        offer(w, face, PT_ROLE_ENVIRONMENT);
}

/* A visitor sees a model's path with the object's options, and the document keeps it without. */
static void offer_model(walk *w, const cJSON *object) {
    cJSON *file = pt_json_get(object, "file");
    if (!cJSON_IsString(file) || !pt_is_stage_path(file->valuestring)) {
        offer(w, file, PT_ROLE_MODEL);
        return;
    }
    pt_buffer text = {0};
    pt_print_model_path(object, &text);
    cJSON *path = text.failed ? NULL : cJSON_CreateString(text.data);
    w->good = path || pt_no_room_for_document(w->err);
    offer(w, path, PT_ROLE_MODEL);
    if (path && w->good && strcmp(path->valuestring, text.data) != 0) {
        if (text.size > strlen(file->valuestring))
            path->valuestring[pt_length_without_options(path->valuestring)] = '\0';
        w->good = cJSON_SetValuestring(file, path->valuestring) || pt_no_room_for_document(w->err);
    }
    cJSON_Delete(path);
    pt_buffer_free(&text);
}

bool pt_entry_visit_paths(int kind, const cJSON *json, pt_path_visitor visit, void *context,
                          pt_error *err) {
    walk w = {.visit = visit, .context = context, .err = err, .good = true};
    if (kind == PT_OBJECTS) {
        offer_model(&w, json);
        for (const pt_list_key *key = pt_list_keys; key->key; key++) {
            bool was_good = w.good;
            offer(&w, pt_json_get(pt_list_parent(json, key), key->key), pt_list_role(key));
            if (was_good && !w.good)
                pt_error_prepend(err, "objects.%s.%s", json->string, key->name);
        }
    } else if (kind == PT_MATERIALS) {
        for (int i = 0; i < PT_MAP_COUNT; i++)
            offer(&w, pt_json_get(pt_json_get(json, pt_map_keys[i]), "file"), PT_ROLE_TEXTURE);
    } else if (kind == PT_TOP_LEVEL) {
        const cJSON *environment = pt_json_get(json, "environment");
        offer_environment(&w, environment);
        offer_environment(&w, pt_json_get(environment, "backdrop"));
    } else if (kind != PT_LIGHTS) {
        offer(&w, pt_json_get(json, "file"), kind == PT_MEDIA ? PT_ROLE_GRID : PT_ROLE_LOOK);
    }
    return w.good;
}
