/* The daemon trusts nothing in the child's reply: every offset, count and index is checked here. */
#include "daemon/import/importer.h"

#include <math.h>
#include <string.h>

typedef struct {
    const char *data;
    size_t size;
    pt_arena *arena;
    bool sound;
} reader;

/* A whole number below `limit`; PT_NO_INDEX if the key is missing. */
static uint32_t index_below(reader *r, const cJSON *object, const char *key, double limit) {
    if (!pt_json_get(object, key))
        return PT_NO_INDEX;
    double value = pt_json_number(object, key, -1);
    bool good = value >= 0 && value < limit && value == floor(value);
    r->sound &= good;
    return good ? (uint32_t)value : PT_NO_INDEX;
}

static uint32_t required_below(reader *r, const cJSON *object, const char *key, double limit) {
    uint32_t value = index_below(r, object, key, limit);
    r->sound &= value != PT_NO_INDEX;
    return value == PT_NO_INDEX ? 0 : value;
}

static const void *array_at(reader *r, const cJSON *object, const char *key, size_t count,
                            size_t item_size) {
    if (!pt_json_get(object, key))
        return NULL;
    double offset = pt_json_number(object, key, -1);
    bool good = offset >= 0 && offset <= (double)r->size && fmod(offset, 16) == 0 &&
                count <= (r->size - (size_t)offset) / item_size;
    r->sound &= good;
    return good ? r->data + (size_t)offset : NULL;
}

static pt_part read_part(reader *r, const cJSON *json, int material_count) {
    pt_part part = {.vertex_count = required_below(r, json, "vertex_count", PT_NO_INDEX),
                    .triangle_count = required_below(r, json, "triangle_count", PT_NO_INDEX),
                    .material = required_below(r, json, "material", material_count)};
    part.positions = array_at(r, json, "positions", part.vertex_count, 3 * sizeof(float));
    part.normals = array_at(r, json, "normals", part.vertex_count, 3 * sizeof(float));
    part.uvs = array_at(r, json, "uvs", part.vertex_count, 2 * sizeof(float));
    part.colors = array_at(r, json, "colors", part.vertex_count, sizeof(uint32_t));
    part.indices = array_at(r, json, "indices", part.triangle_count, 3 * sizeof(uint32_t));
    uint32_t outside = !part.positions || !part.indices;
    for (size_t i = 0; part.indices && i < (size_t)part.triangle_count * 3; i++)
        outside |= part.indices[i] >= part.vertex_count;
    r->sound &= !outside;
    return part;
}

static pt_picture read_picture(reader *r, const cJSON *json) {
    enum { SIDE_LIMIT = 1 << 20 };
    if (!pt_json_get(json, "texels"))
        return (pt_picture){0};
    pt_picture picture = {NULL, required_below(r, json, "width", SIDE_LIMIT),
                          required_below(r, json, "height", SIDE_LIMIT),
                          pt_json_bool(json, "floats", false)};
    r->sound &= picture.width && picture.height;
    picture.texels = array_at(r, json, "texels", (size_t)picture.width * picture.height,
                              picture.floats ? 16 : 4);
    return picture;
}

static const cJSON *list_in(reader *r, const cJSON *model, const char *key) {
    const cJSON *list = pt_json_get(model, key);
    r->sound &= cJSON_IsArray(list);
    return list;
}

static void check_links(reader *r, const pt_model *model) {
    int node_count = cJSON_GetArraySize(model->nodes);
    const cJSON *item = NULL, *map = NULL;
    cJSON_ArrayForEach (item, model->warnings)
        r->sound &= cJSON_IsString(item);
    cJSON_ArrayForEach (item, model->nodes) {
        index_below(r, item, "parent", node_count);
        index_below(r, item, "mesh", model->mesh_count);
        r->sound &= cJSON_IsObject(pt_json_get(item, "values"));
    }
    cJSON_ArrayForEach (item, model->materials) {
        r->sound &= cJSON_IsObject(pt_json_get(item, "values"));
        cJSON_ArrayForEach (map, pt_json_get(item, "maps"))
            required_below(r, map, "picture", model->picture_count);
    }
    cJSON_ArrayForEach (item, model->cameras)
        required_below(r, item, "node", node_count);
}

static bool read_model(reader *r, const cJSON *json, pt_model *model, pt_error *err) {
    if (pt_json_get(json, "error")) {
        pt_error_kind kind = (pt_error_kind)required_below(r, json, "kind", PT_E_COUNT);
        pt_error_set(&model->error, kind ? kind : PT_E_BAD_FILE, "%s",
                     pt_json_string(json, "error", ""));
        return true;
    }
    const cJSON *meshes = list_in(r, json, "meshes"), *pictures = list_in(r, json, "pictures"),
                *item = NULL;
    *model = (pt_model){.path = pt_json_string(json, "path", ""),
                        .folder = pt_json_string(json, "folder", ""),
                        .hash = pt_json_string(json, "hash", ""),
                        .warnings = list_in(r, json, "warnings"),
                        .nodes = list_in(r, json, "nodes"),
                        .materials = list_in(r, json, "materials"),
                        .cameras = list_in(r, json, "cameras"),
                        .document = pt_json_get(json, "document")};
    model->meshes =
        pt_arena_alloc(r->arena, (size_t)cJSON_GetArraySize(meshes), sizeof(pt_mesh), err);
    model->pictures =
        pt_arena_alloc(r->arena, (size_t)cJSON_GetArraySize(pictures), sizeof(pt_picture), err);
    if (!model->meshes || !model->pictures)
        return false;
    int material_count = cJSON_GetArraySize(model->materials);
    cJSON_ArrayForEach (item, meshes) {
        pt_mesh *mesh = &model->meshes[model->mesh_count++];
        mesh->parts =
            pt_arena_alloc(r->arena, (size_t)cJSON_GetArraySize(item), sizeof(pt_part), err);
        if (!mesh->parts)
            return false;
        for (const cJSON *part = item->child; part; part = part->next)
            mesh->parts[mesh->part_count++] = read_part(r, part, material_count);
    }
    cJSON_ArrayForEach (item, pictures)
        model->pictures[model->picture_count++] = read_picture(r, item);
    check_links(r, model);
    return true;
}

bool pt_import_read_reply(const void *reply, size_t size, size_t count, pt_imported *result,
                          pt_error *err) {
    uint64_t manifest_size = UINT64_MAX;
    if (size >= sizeof manifest_size) {
        size -= sizeof manifest_size;
        memcpy(&manifest_size, (const char *)reply + size, sizeof manifest_size);
    }
    reader r = {reply, size - manifest_size, &result->arena, manifest_size <= size};
    if (r.sound)
        result->manifest = pt_json_parse(r.data + r.size, manifest_size, err);
    r.sound =
        cJSON_IsArray(result->manifest) && (size_t)cJSON_GetArraySize(result->manifest) == count;
    pt_model *model = result->models = pt_arena_alloc(r.arena, count, sizeof *model, err);
    if (!model)
        return false;
    for (const cJSON *item = r.sound ? result->manifest->child : NULL; item; item = item->next)
        if (!read_model(&r, item, model++, err))
            return false;
    return r.sound || pt_fail(err, PT_E_BAD_FILE, "the importer's reply is damaged");
}
