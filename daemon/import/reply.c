/* The daemon trusts nothing in the child's reply: every offset, count and index is checked here. */
#include "daemon/import/importer.h"

#include <float.h>
#include <math.h>
#include <string.h>

typedef struct {
    const char *data;
    size_t size;
    pt_arena *arena;
    bool sound;
    pt_error *err;
    bool out_of_memory;
    /* Of the model being read. */
    uint32_t material_count, variant_count, node_count;
    const bool *unused_nodes;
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

static const void *required_array(reader *r, const cJSON *object, const char *key, size_t count,
                                  size_t item_size) {
    const void *array = array_at(r, object, key, count, item_size);
    r->sound &= array != NULL;
    return array;
}

/* A whole number from 1 to below `limit`. */
static uint32_t count_below(reader *r, const cJSON *object, const char *key, double limit) {
    uint32_t count = required_below(r, object, key, limit);
    r->sound &= count > 0;
    return PT_MAX(count, 1);
}

static void check_all_below(reader *r, const uint32_t *values, size_t count, uint32_t limit) {
    uint32_t outside = 0;
    for (size_t i = 0; values && i < count; i++)
        outside |= values[i] >= limit;
    r->sound &= !outside;
}

static void check_all_finite(reader *r, const float *values, size_t count, float least) {
    uint32_t outside = 0;
    for (size_t i = 0; values && i < count; i++)
        outside |= !(values[i] >= least && values[i] <= FLT_MAX);
    r->sound &= !outside;
}

static void check_node_is_used(reader *r, uint32_t node) {
    r->sound &= node < r->node_count && !r->unused_nodes[node];
}

static uint32_t used_node(reader *r, const cJSON *object, const char *key) {
    uint32_t node = required_below(r, object, key, r->node_count);
    check_node_is_used(r, node);
    return node;
}

static const cJSON *list_in(reader *r, const cJSON *object, const char *key) {
    const cJSON *list = pt_json_get(object, key);
    r->sound &= cJSON_IsArray(list);
    return list;
}

typedef void item_reader(reader *r, const cJSON *json, void *item);

static void *read_list(reader *r, const cJSON *list, size_t item_size, item_reader *read_item,
                       uint32_t *count) {
    char *items = pt_arena_alloc(r->arena, (size_t)cJSON_GetArraySize(list), item_size, r->err);
    r->out_of_memory |= !items;
    *count = 0;
    for (const cJSON *json = items && list ? list->child : NULL; json; json = json->next)
        read_item(r, json, items + (*count)++ * item_size);
    return items;
}

static void read_deformations(reader *r, const cJSON *json, pt_part *part) {
    if (pt_json_get(json, "influences")) {
        part->influences = count_below(r, json, "influences", PT_NO_INDEX);
        size_t size = part->influences * sizeof(float);
        part->joints = required_array(r, json, "joints", part->vertex_count, size);
        part->joint_weights = required_array(r, json, "joint_weights", part->vertex_count, size);
    }
    const cJSON *list = pt_json_get(json, "targets");
    if (!list)
        return;
    pt_morph_target *targets =
        pt_arena_alloc(r->arena, (size_t)cJSON_GetArraySize(list), sizeof *targets, r->err);
    r->out_of_memory |= !targets;
    for (const cJSON *target = targets ? list->child : NULL; target; target = target->next)
        targets[part->target_count++] = (pt_morph_target){
            array_at(r, target, "positions", part->vertex_count, 3 * sizeof(float)),
            array_at(r, target, "normals", part->vertex_count, 3 * sizeof(float))};
    part->targets = targets;
}

static void read_part(reader *r, const cJSON *json, void *item) {
    pt_part *part = item;
    size_t vertices = part->vertex_count = required_below(r, json, "vertex_count", PT_NO_INDEX);
    size_t triangles = part->triangle_count =
        required_below(r, json, "triangle_count", PT_NO_INDEX);
    part->material = required_below(r, json, "material", r->material_count);
    part->positions = required_array(r, json, "positions", vertices, 3 * sizeof(float));
    part->normals = array_at(r, json, "normals", vertices, 3 * sizeof(float));
    part->tangents = array_at(r, json, "tangents", vertices, 4 * sizeof(float));
    part->uvs = array_at(r, json, "uvs", vertices, 2 * sizeof(float));
    part->second_uvs = array_at(r, json, "second_uvs", vertices, 2 * sizeof(float));
    part->colors = array_at(r, json, "colors", vertices, sizeof(uint32_t));
    part->indices = required_array(r, json, "indices", triangles, 3 * sizeof(uint32_t));
    part->variant_materials =
        array_at(r, json, "variant_materials", r->variant_count, sizeof(uint32_t));
    r->sound &= part->normals || !part->tangents;
    check_all_below(r, part->indices, triangles * 3, part->vertex_count);
    check_all_below(r, part->variant_materials, r->variant_count, r->material_count);
    read_deformations(r, json, part);
}

static void read_mesh(reader *r, const cJSON *json, void *item) {
    pt_mesh *mesh = item;
    mesh->parts = read_list(r, json, sizeof(pt_part), read_part, &mesh->part_count);
}

static void read_placement(reader *r, const cJSON *json, double placement[12]) {
    double numbers[13] = {1, 0, 0, 0, 1, 0, 0, 0, 1};
    /* The JSON parser lets no number in that is not finite. */
    r->sound &= !json || pt_json_doubles(json, numbers, PT_COUNT(numbers)) == 12;
    memcpy(placement, numbers, 12 * sizeof *placement);
}

static void read_picture(reader *r, const cJSON *json, void *item) {
    enum { SIDE_LIMIT = 1 << 20 }; /* The product of three sides fits in 64 bits. */
    pt_picture *picture = item;
    if (!pt_json_get(json, "texels"))
        return;
    if (pt_json_get(json, "kind"))
        picture->kind = (pt_picture_kind)required_below(r, json, "kind", PT_COLOR_TABLE + 1);
    picture->width = count_below(r, json, "width", SIDE_LIMIT);
    picture->height = count_below(r, json, "height", SIDE_LIMIT);
    picture->depth = pt_json_get(json, "depth") ? count_below(r, json, "depth", SIDE_LIMIT) : 1;
    picture->floats = pt_json_bool(json, "floats", false);
    r->sound &= picture->kind == PT_PICTURE ? picture->depth == 1 : picture->floats;
    read_placement(r, pt_json_get(json, "placement"), picture->placement);
    size_t count = (size_t)picture->width * picture->height * picture->depth;
    picture->texels =
        array_at(r, json, "texels", count, picture->floats && picture->kind != PT_GRID ? 16 : 4);
    if (picture->kind == PT_GRID)
        check_all_finite(r, picture->texels, count, 0);
}

static void read_skin(reader *r, const cJSON *json, void *item) {
    pt_skin *skin = item;
    skin->joint_count = count_below(r, json, "joint_count", PT_NO_INDEX);
    skin->joints = required_array(r, json, "joints", skin->joint_count, sizeof(uint32_t));
    skin->inverse_binds = array_at(r, json, "inverse_binds", skin->joint_count, 16 * sizeof(float));
    for (uint32_t i = 0; skin->joints && i < skin->joint_count; i++)
        check_node_is_used(r, skin->joints[i]);
    check_all_finite(r, skin->inverse_binds, (size_t)skin->joint_count * 16, -FLT_MAX);
}

static void read_channel(reader *r, const cJSON *json, void *item) {
    pt_channel *c = item;
    c->node = used_node(r, json, "node");
    c->property = (pt_property)required_below(r, json, "property", PT_PROPERTY_COUNT);
    c->interpolation =
        (pt_interpolation)required_below(r, json, "interpolation", PT_INTERPOLATION_COUNT);
    c->key_count = count_below(r, json, "key_count", PT_NO_INDEX);
    c->width = count_below(r, json, "width", PT_NO_INDEX);
    r->sound &= c->property == PT_WEIGHTS || c->width == (c->property == PT_ROTATION ? 4 : 3);
    size_t key_floats = (size_t)c->width * (c->interpolation == PT_CUBIC ? 3 : 1);
    c->times = required_array(r, json, "times", c->key_count, sizeof(float));
    c->values = required_array(r, json, "values", c->key_count, key_floats * sizeof(float));
    check_all_finite(r, c->times, c->key_count, -FLT_MAX);
    check_all_finite(r, c->values, c->key_count * key_floats, -FLT_MAX);
    for (uint32_t i = 1; c->times && i < c->key_count; i++)
        r->sound &= c->times[i] >= c->times[i - 1];
}

static void read_animation(reader *r, const cJSON *json, void *item) {
    pt_animation *animation = item;
    animation->name = pt_json_string(json, "name", "");
    animation->channels = read_list(r, list_in(r, json, "channels"), sizeof(pt_channel),
                                    read_channel, &animation->channel_count);
}

static void read_whether_unused(reader *r, const cJSON *node, void *item) {
    r->sound &= cJSON_IsObject(pt_json_get(node, "values"));
    *(bool *)item = pt_json_bool(node, "unused", false);
}

static void check_nodes(reader *r, const pt_model *model) {
    const cJSON *node = NULL;
    cJSON_ArrayForEach (node, model->nodes) {
        if (pt_json_get(node, "parent"))
            used_node(r, node, "parent");
        uint32_t mesh = index_below(r, node, "mesh", model->mesh_count);
        index_below(r, node, "skin", mesh == PT_NO_INDEX ? 0 : model->skin_count);
    }
}

static void check_materials(reader *r, const pt_model *model) {
    const cJSON *material = NULL, *map = NULL;
    cJSON_ArrayForEach (material, model->materials) {
        r->sound &= cJSON_IsObject(pt_json_get(material, "values"));
        cJSON_ArrayForEach (map, pt_json_get(material, "maps")) {
            required_below(r, map, "picture", model->picture_count);
            index_below(r, map, "tex_coord", 2);
        }
    }
}

static void check_links(reader *r, const pt_model *model) {
    const cJSON *item = NULL;
    check_nodes(r, model);
    check_materials(r, model);
    cJSON_ArrayForEach (item, model->warnings)
        r->sound &= cJSON_IsString(item);
    cJSON_ArrayForEach (item, model->variants)
        r->sound &= cJSON_IsString(item);
    cJSON_ArrayForEach (item, model->cameras)
        used_node(r, item, "node");
    cJSON_ArrayForEach (item, model->lights) {
        used_node(r, item, "node");
        r->sound &= cJSON_IsObject(pt_json_get(item, "values"));
    }
}

static bool read_model(reader *r, const cJSON *json, pt_model *model) {
    if (pt_json_get(json, "error")) {
        pt_error_kind kind = (pt_error_kind)required_below(r, json, "kind", PT_E_COUNT);
        pt_error_set(&model->error, kind ? kind : PT_E_BAD_FILE, "%s",
                     pt_json_string(json, "error", ""));
        return true;
    }
    *model = (pt_model){.path = pt_json_string(json, "path", ""),
                        .folder = pt_json_string(json, "folder", ""),
                        .hash = pt_json_string(json, "hash", ""),
                        .warnings = list_in(r, json, "warnings"),
                        .nodes = list_in(r, json, "nodes"),
                        .materials = list_in(r, json, "materials"),
                        .cameras = list_in(r, json, "cameras"),
                        .lights = list_in(r, json, "lights"),
                        .variants = list_in(r, json, "variants"),
                        .document = pt_json_get(json, "document"),
                        .light_scale = pt_json_number(json, "light_scale", 0)};
    r->sound &= model->light_scale > 0 && model->light_scale <= 1;
    r->material_count = (uint32_t)cJSON_GetArraySize(model->materials);
    r->variant_count = (uint32_t)cJSON_GetArraySize(model->variants);
    r->unused_nodes = read_list(r, model->nodes, sizeof(bool), read_whether_unused, &r->node_count);
    model->meshes =
        read_list(r, list_in(r, json, "meshes"), sizeof(pt_mesh), read_mesh, &model->mesh_count);
    model->pictures = read_list(r, list_in(r, json, "pictures"), sizeof(pt_picture), read_picture,
                                &model->picture_count);
    model->skins =
        read_list(r, list_in(r, json, "skins"), sizeof(pt_skin), read_skin, &model->skin_count);
    model->animations = read_list(r, list_in(r, json, "animations"), sizeof(pt_animation),
                                  read_animation, &model->animation_count);
    check_links(r, model);
    return !r->out_of_memory;
}

bool pt_import_read_reply(const void *reply, size_t size, size_t count, pt_imported *result,
                          pt_error *err) {
    uint64_t manifest_size = UINT64_MAX;
    if (size >= sizeof manifest_size) {
        size -= sizeof manifest_size;
        memcpy(&manifest_size, (const char *)reply + size, sizeof manifest_size);
    }
    reader r = {reply, size - manifest_size, &result->arena, manifest_size <= size, err};
    if (r.sound)
        result->manifest = pt_json_parse(r.data + r.size, manifest_size, err);
    r.sound =
        cJSON_IsArray(result->manifest) && (size_t)cJSON_GetArraySize(result->manifest) == count;
    pt_model *model = result->models = pt_arena_alloc(r.arena, count, sizeof *model, err);
    if (!model)
        return false;
    for (const cJSON *item = r.sound ? result->manifest->child : NULL; item; item = item->next)
        if (!read_model(&r, item, model++))
            return false;
    return r.sound || pt_fail(err, PT_E_BAD_FILE, "the importer's reply is damaged");
}
