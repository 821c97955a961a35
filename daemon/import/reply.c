/* The daemon trusts nothing in the child's reply: every offset, count and index is checked here. */
#include "daemon/import/importer.h"

#include "daemon/import/indices.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* A failed check clears `valid` and yields a harmless value, so reading goes on without branches
 * for errors, and the verdict is given once at the end. */
typedef struct {
    const char *data; /* The arrays of the reply, without its manifest. */
    size_t size;
    pt_imported *result;
    bool valid;
    pt_error *err;
    bool out_of_memory;
    /* These describe the model that is being read. */
    uint32_t material_count, variant_count, node_count;
    const bool *unused_nodes;
} reader;

static void *allocate(reader *r, size_t count, size_t item_size) {
    enum { ARENA_OVERHEAD = 96 }; /* About what a block's header and alignment take. */
    void *items = pt_arena_alloc(&r->result->arena, count, item_size, r->err);
    r->out_of_memory |= !items;
    r->result->heap_bytes += count * item_size + ARENA_OVERHEAD;
    return items;
}

/* A whole number below `limit`; PT_NO_INDEX if the key is missing. */
static uint32_t index_below(reader *r, const cJSON *object, const char *key, double limit) {
    if (!pt_json_get(object, key))
        return PT_NO_INDEX;
    double value = pt_json_number(object, key, -1);
    bool good = value >= 0 && value < limit && value == floor(value);
    r->valid &= good;
    return good ? (uint32_t)value : PT_NO_INDEX;
}

static uint32_t required_below(reader *r, const cJSON *object, const char *key, double limit) {
    uint32_t value = index_below(r, object, key, limit);
    r->valid &= value != PT_NO_INDEX;
    return value == PT_NO_INDEX ? 0 : value;
}

/* The array whose offset is under the key, if it lies within the reply; NULL if the key is missing.
 */
static const void *array_at(reader *r, const cJSON *object, const char *key, size_t count,
                            size_t item_size) {
    if (!pt_json_get(object, key))
        return NULL;
    double offset = pt_json_number(object, key, -1);
    bool good = offset >= 0 && offset <= (double)r->size && fmod(offset, 16) == 0 &&
                count <= (r->size - (size_t)offset) / item_size;
    r->valid &= good;
    return good ? r->data + (size_t)offset : NULL;
}

static const void *required_array(reader *r, const cJSON *object, const char *key, size_t count,
                                  size_t item_size) {
    const void *array = array_at(r, object, key, count, item_size);
    r->valid &= array != NULL;
    return array;
}

/* A whole number from 1 to below `limit`. */
static uint32_t count_below(reader *r, const cJSON *object, const char *key, double limit) {
    uint32_t count = required_below(r, object, key, limit);
    r->valid &= count > 0;
    return PT_MAX(count, 1);
}

static void check_all_below(reader *r, const uint32_t *values, size_t count, uint32_t limit) {
    r->valid &= !values || pt_indices_are_below(values, count, limit);
}

static void check_all_finite(reader *r, const float *values, size_t count, float least) {
    uint32_t outside = 0;
    for (size_t i = 0; values && i < count; i++)
        outside |= !(values[i] >= least && values[i] <= FLT_MAX);
    r->valid &= !outside;
}

static void check_node_is_used(reader *r, uint32_t node) {
    r->valid &= node < r->node_count && !r->unused_nodes[node];
}

static uint32_t used_node(reader *r, const cJSON *object, const char *key) {
    uint32_t node = required_below(r, object, key, r->node_count);
    check_node_is_used(r, node);
    return node;
}

static const cJSON *list_in(reader *r, const cJSON *object, const char *key) {
    const cJSON *list = pt_json_get(object, key);
    r->valid &= cJSON_IsArray(list);
    return list;
}

typedef void item_reader(reader *r, const cJSON *json, void *item);

static void *read_list(reader *r, const cJSON *list, size_t item_size, item_reader *read_item,
                       uint32_t *count) {
    char *items = allocate(r, (size_t)cJSON_GetArraySize(list), item_size);
    *count = 0;
    for (const cJSON *json = items && list ? list->child : NULL; json; json = json->next)
        read_item(r, json, items + (*count)++ * item_size);
    return items;
}

static void read_deformations(reader *r, const cJSON *json, pt_submesh *submesh) {
    if (pt_json_get(json, "influences")) {
        submesh->influences = count_below(r, json, "influences", PT_NO_INDEX);
        size_t size = submesh->influences * sizeof(float);
        submesh->joints = required_array(r, json, "joints", submesh->vertex_count, size);
        submesh->joint_weights =
            required_array(r, json, "joint_weights", submesh->vertex_count, size);
    }
    const cJSON *list = pt_json_get(json, "targets");
    if (!list)
        return;
    pt_morph_target *targets = allocate(r, (size_t)cJSON_GetArraySize(list), sizeof *targets);
    for (const cJSON *target = targets ? list->child : NULL; target; target = target->next)
        targets[submesh->target_count++] = (pt_morph_target){
            .positions = array_at(r, target, "positions", submesh->vertex_count, 3 * sizeof(float)),
            .normals = array_at(r, target, "normals", submesh->vertex_count, 3 * sizeof(float)),
            .tangents = array_at(r, target, "tangents", submesh->vertex_count, 3 * sizeof(float))};
    submesh->targets = targets;
}

/* Each strand must end, and have a segment, since a point is joined to the next unless it is a
 * strand's last. */
static void read_strands(reader *r, const cJSON *json, pt_submesh *submesh) {
    size_t count = submesh->vertex_count, ends = 0;
    submesh->strand_count = count_below(r, json, "strand_count", PT_NO_INDEX);
    submesh->normals = required_array(r, json, "normals", count, 3 * sizeof(float));
    submesh->uvs = required_array(r, json, "uvs", count, 2 * sizeof(float));
    check_all_finite(r, submesh->radii, count, -FLT_MAX);
    bool at_start = true;
    for (size_t i = 0; submesh->radii && i < count; i++) {
        bool is_end = signbit(submesh->radii[i]);
        r->valid &= !(at_start && is_end);
        ends += at_start = is_end;
    }
    r->valid &= at_start && ends == submesh->strand_count;
}

static void read_points(reader *r, const cJSON *json, pt_submesh *submesh) {
    size_t count = submesh->vertex_count;
    submesh->is_points = true;
    submesh->radii = array_at(r, json, "radii", count, sizeof(float));
    if (pt_json_get(json, "strand_count"))
        read_strands(r, json, submesh);
    else
        check_all_finite(r, submesh->radii, count, 0);
    r->valid &= count > 0 && !submesh->triangle_count;
}

static void read_submesh(reader *r, const cJSON *json, void *item) {
    pt_submesh *submesh = item;
    size_t vertices = submesh->vertex_count = required_below(r, json, "vertex_count", PT_NO_INDEX);
    size_t triangles = submesh->triangle_count =
        required_below(r, json, "triangle_count", PT_NO_INDEX);
    submesh->material = required_below(r, json, "material", r->material_count);
    submesh->positions = required_array(r, json, "positions", vertices, 3 * sizeof(float));
    submesh->colors = array_at(r, json, "colors", vertices, sizeof(uint32_t));
    if (pt_json_bool(json, "is_points", false)) {
        read_points(r, json, submesh);
        return;
    }
    submesh->normals = array_at(r, json, "normals", vertices, 3 * sizeof(float));
    submesh->tangents = array_at(r, json, "tangents", vertices, 4 * sizeof(float));
    submesh->uvs = array_at(r, json, "uvs", vertices, 2 * sizeof(float));
    submesh->second_uvs = array_at(r, json, "second_uvs", vertices, 2 * sizeof(float));
    submesh->indices = required_array(r, json, "indices", triangles, 3 * sizeof(uint32_t));
    submesh->variant_materials =
        array_at(r, json, "variant_materials", r->variant_count, sizeof(uint32_t));
    r->valid &= submesh->normals || !submesh->tangents;
    check_all_below(r, submesh->indices, triangles * 3, submesh->vertex_count);
    check_all_below(r, submesh->variant_materials, r->variant_count, r->material_count);
    read_deformations(r, json, submesh);
}

static void read_mesh(reader *r, const cJSON *json, void *item) {
    pt_mesh *mesh = item;
    mesh->submeshes = read_list(r, json, sizeof(pt_submesh), read_submesh, &mesh->submesh_count);
    for (uint32_t i = 0; i < mesh->submesh_count; i++)
        r->valid &= !mesh->submeshes[i].is_points || mesh->submesh_count == 1;
}

static void read_placement(reader *r, const cJSON *json, double placement[12]) {
    double numbers[13] = {1, 0, 0, 0, 1, 0, 0, 0, 1};
    /* The JSON parser lets no number in that is not finite. */
    r->valid &= !json || pt_json_doubles(json, numbers, PT_COUNT(numbers)) == 12;
    memcpy(placement, numbers, 12 * sizeof *placement);
}

static void read_image(reader *r, const cJSON *json, void *item) {
    enum { SIDE_LIMIT = 1 << 20 }; /* The product of three sides fits in 64 bits. */
    pt_image_data *image = item;
    if (!pt_json_get(json, "texels"))
        return;
    if (pt_json_get(json, "kind"))
        image->kind = (pt_image_data_kind)required_below(r, json, "kind", PT_COLOR_TABLE + 1);
    image->width = count_below(r, json, "width", SIDE_LIMIT);
    image->height = count_below(r, json, "height", SIDE_LIMIT);
    image->depth = pt_json_get(json, "depth") ? count_below(r, json, "depth", SIDE_LIMIT) : 1;
    image->floats = pt_json_bool(json, "floats", false);
    image->shorts = !image->floats && pt_json_bool(json, "shorts", false);
    image->premultiplied = image->floats && pt_json_bool(json, "premultiplied", false);
    image->has_other_profile = pt_json_bool(json, "has_other_profile", false);
    image->has_chromaticities = pt_json_get(json, "chromaticities") != NULL;
    for (int i = 0; i < 4 && image->has_chromaticities; i++)
        r->valid &= pt_json_doubles(cJSON_GetArrayItem(pt_json_get(json, "chromaticities"), i),
                                    image->chromaticities.xy[i], 2) == 2;
    if (pt_json_get(json, "tile")) {
        image->tile = required_below(r, json, "tile", PT_LAST_UDIM + 1);
        r->valid &= image->tile >= PT_FIRST_UDIM && image->kind == PT_IMAGE;
    }
    if (pt_json_get(json, "tile_count"))
        image->tile_count = count_below(r, json, "tile_count", PT_LAST_UDIM - PT_FIRST_UDIM + 2);
    r->valid &= image->kind == PT_IMAGE ? image->depth == 1 : image->floats;
    read_placement(r, pt_json_get(json, "placement"), image->placement);
    size_t count = (size_t)image->width * image->height * image->depth;
    image->texels = array_at(r, json, "texels", count, pt_texel_size(image));
    if (image->kind == PT_GRID)
        check_all_finite(r, image->texels, count, 0);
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
    c->morph_target =
        index_below(r, json, "morph_target", c->property == PT_WEIGHTS ? PT_NO_INDEX : 0);
    c->interpolation =
        (pt_interpolation)required_below(r, json, "interpolation", PT_INTERPOLATION_COUNT);
    c->key_count = count_below(r, json, "key_count", PT_NO_INDEX);
    c->width = count_below(r, json, "width", PT_NO_INDEX);
    r->valid &= c->property == PT_WEIGHTS || c->width == (c->property == PT_ROTATION ? 4 : 3);
    size_t key_floats = (size_t)c->width * (c->interpolation == PT_CUBIC ? 3 : 1);
    c->times = required_array(r, json, "times", c->key_count, sizeof(float));
    c->values = required_array(r, json, "values", c->key_count, key_floats * sizeof(float));
    check_all_finite(r, c->times, c->key_count, -FLT_MAX);
    check_all_finite(r, c->values, c->key_count * key_floats, -FLT_MAX);
    for (uint32_t i = 1; c->times && i < c->key_count; i++)
        r->valid &= c->times[i] >= c->times[i - 1];
}

static void read_animation(reader *r, const cJSON *json, void *item) {
    pt_animation *animation = item;
    animation->name = pt_json_string(json, "name", "");
    animation->channels = read_list(r, list_in(r, json, "channels"), sizeof(pt_channel),
                                    read_channel, &animation->channel_count);
}

static void read_unused_flag(reader *r, const cJSON *node, void *item) {
    r->valid &= cJSON_IsObject(pt_json_get(node, "values"));
    *(bool *)item = pt_json_bool(node, "unused", false);
}

static void check_nodes(reader *r, const pt_model *model) {
    const cJSON *node = NULL;
    cJSON_ArrayForEach (node, model->nodes) {
        if (pt_json_get(node, "parent"))
            used_node(r, node, "parent");
        uint32_t mesh = index_below(r, node, "mesh", model->mesh_count);
        index_below(r, node, "skin", mesh == PT_NO_INDEX ? 0 : model->skin_count);
        index_below(r, node, "instances", model->array_count);
        r->valid &= !pt_json_get(pt_json_get(node, "values"), "instances");
    }
}

static void check_materials(reader *r, const pt_model *model) {
    const cJSON *material = NULL, *map = NULL;
    cJSON_ArrayForEach (material, model->materials) {
        r->valid &= cJSON_IsObject(pt_json_get(material, "values"));
        cJSON_ArrayForEach (map, pt_json_get(material, "maps")) {
            required_below(r, map, "picture", model->image_count);
            index_below(r, map, "tex_coord", 2);
        }
    }
}

static void check_linked_nodes(reader *r, const cJSON *list) {
    const cJSON *node = NULL;
    cJSON_ArrayForEach (node, list) {
        bool good =
            cJSON_IsNumber(node) && node->valuedouble >= 0 && node->valuedouble < r->node_count;
        check_node_is_used(r, good ? (uint32_t)node->valuedouble : PT_NO_INDEX);
    }
}

static void check_light_or_medium(reader *r, const pt_model *model, const cJSON *item) {
    const cJSON *values = pt_json_get(item, "values");
    used_node(r, item, "node");
    r->valid &= cJSON_IsObject(values) && !pt_json_get(values, "file");
    index_below(r, item, "picture", model->image_files ? model->image_count : 0);
    check_linked_nodes(r, pt_json_get(item, "include"));
    check_linked_nodes(r, pt_json_get(item, "exclude"));
}

static void check_tiles(reader *r, const pt_model *model) {
    for (uint32_t first = 0; first < model->image_count; first++) {
        uint32_t end = first + model->images[first].tile_count;
        r->valid &= end <= model->image_count;
        for (uint32_t i = first; r->valid && i < end; i++)
            r->valid = model->images[i].tile || !model->images[i].texels;
    }
}

static void check_links(reader *r, const pt_model *model) {
    const cJSON *item = NULL;
    check_nodes(r, model);
    check_materials(r, model);
    check_tiles(r, model);
    cJSON_ArrayForEach (item, model->warnings)
        r->valid &= cJSON_IsString(item);
    cJSON_ArrayForEach (item, model->variants)
        r->valid &= cJSON_IsString(item);
    cJSON_ArrayForEach (item, model->cameras)
        used_node(r, item, "node");
    cJSON_ArrayForEach (item, model->lights)
        check_light_or_medium(r, model, item);
    cJSON_ArrayForEach (item, model->media)
        check_light_or_medium(r, model, item);
}

static void read_array(reader *r, const cJSON *json, bool holds_indices, pt_imported_array *array) {
    double sides[4] = {1, 1, 1};
    size_t rank = pt_json_doubles(list_in(r, json, "shape"), sides, PT_COUNT(sides));
    bool good = rank >= 1 && rank <= PT_COUNT(array->shape);
    for (size_t i = 0; i < PT_COUNT(array->shape); i++)
        good &= sides[i] >= 0 && sides[i] <= UINT32_MAX && sides[i] == floor(sides[i]);
    double count = sides[0] * sides[1] * sides[2];
    good &= count <= (double)r->size;
    r->valid &= good;
    if (!good)
        return;
    *array =
        (pt_imported_array){.data = required_array(r, json, "data", (size_t)count, 4),
                            .rank = (uint32_t)rank,
                            .shape = {(uint32_t)sides[0], (uint32_t)sides[1], (uint32_t)sides[2]}};
    if (pt_json_get(json, "full_scale"))
        array->full_scale = count_below(r, json, "full_scale", UINT16_MAX + 1);
    if (holds_indices)
        check_all_below(r, array->data, (size_t)count, PT_NO_INDEX);
}

static void read_matrices(reader *r, const cJSON *json, void *item) {
    pt_imported_array *array = item;
    read_array(r, json, false, array);
    r->valid &= array->rank == 3 && array->shape[1] == 4 && array->shape[2] == 4;
}

static void list_image_files(reader *r, pt_model *model) {
    enum { HASH_SIZE = PT_HASH_TEXT + 16 };
    pt_model *files = allocate(r, model->image_count, sizeof *files);
    char(*hashes)[HASH_SIZE] = allocate(r, model->image_count, HASH_SIZE);
    for (uint32_t i = 0; files && hashes && i < model->image_count; i++) {
        snprintf(hashes[i], HASH_SIZE, "%.64s/%u", model->hash, i);
        files[i] = (pt_model){
            .path = model->path, .hash = hashes[i], .images = &model->images[i], .image_count = 1};
    }
    model->image_files = files;
}

/* What only a USD stage has. */
static void read_stage(reader *r, const cJSON *json, pt_model *model) {
    static const cJSON none = {.type = cJSON_Array};
    model->is_stage = pt_json_bool(json, "is_stage", false);
    model->media = model->is_stage ? list_in(r, json, "media") : &none;
    if (!model->is_stage)
        return;
    model->arrays = read_list(r, list_in(r, json, "arrays"), sizeof(pt_imported_array),
                              read_matrices, &model->array_count);
    list_image_files(r, model);
}

static void read_dependencies(reader *r, const cJSON *json, pt_dependencies *dependencies) {
    uint32_t count = required_below(r, json, "count", PT_NO_INDEX);
    uint32_t string_bytes = count_below(r, json, "string_bytes", PT_NO_INDEX);
    const pt_dependency *items = required_array(r, json, "items", count, sizeof *items);
    const char *strings = required_array(r, json, "strings", string_bytes, 1);
    bool good = items && strings && strings[string_bytes - 1] == '\0';
    /* Paths may not overlap, or a small reply could name a vast amount of text. */
    uint64_t unused = 0;
    for (uint32_t i = 0; good && i < count; i++) {
        const pt_dependency *item = &items[i];
        good = item->kind < PT_DEPENDENCY_KIND_COUNT && item->path >= unused &&
               item->path < string_bytes && item->target < string_bytes;
        if (good)
            unused = item->path + strlen(strings + item->path) + 1;
    }
    r->valid &= good;
    if (good)
        *dependencies = (pt_dependencies){.items = items, .strings = strings, .count = count};
}

/* The list is hung on the model's entry in the manifest, so that it is freed with the manifest. */
static void list_uploads_used(reader *r, cJSON *json, pt_model *model) {
    const pt_dependencies *all = &model->dependencies;
    cJSON *list = cJSON_AddArrayToObject(json, "uploads_used");
    r->out_of_memory |= !list;
    for (uint32_t i = 0; list && i < all->count; i++) {
        if (all->items[i].kind != PT_DEPENDS_UPLOAD)
            continue;
        const char *path = all->strings + all->items[i].path;
        r->out_of_memory |= !pt_json_push(list, cJSON_CreateString(path));
        r->result->heap_bytes += sizeof(cJSON) + strlen(path) + 1;
    }
    model->uploads_used = list;
}

static void read_content(reader *r, const cJSON *json, const char *file_kind, pt_model *model) {
    if (pt_json_get(json, "error")) {
        pt_error_kind kind = (pt_error_kind)required_below(r, json, "kind", PT_E_COUNT);
        pt_error_set(&model->error, kind ? kind : PT_E_BAD_FILE, "%s",
                     pt_json_string(json, "error", ""));
        return;
    }
    *model = (pt_model){.path = pt_json_string(json, "path", ""),
                        .folder = pt_json_string(json, "folder", ""),
                        .hash = pt_json_string(json, "hash", ""),
                        .legacy_hash = pt_json_string(json, "legacy_hash", ""),
                        .warnings = list_in(r, json, "warnings"),
                        .nodes = list_in(r, json, "nodes"),
                        .materials = list_in(r, json, "materials"),
                        .cameras = list_in(r, json, "cameras"),
                        .lights = list_in(r, json, "lights"),
                        .variants = list_in(r, json, "variants"),
                        .document = pt_json_get(json, "document"),
                        .light_scale = pt_json_number(json, "light_scale", 0),
                        .y_up = pt_json_bool(json, "y_up", false)};
    r->valid &= model->light_scale > 0 && model->light_scale <= 1;
    r->material_count = (uint32_t)cJSON_GetArraySize(model->materials);
    r->variant_count = (uint32_t)cJSON_GetArraySize(model->variants);
    r->unused_nodes = read_list(r, model->nodes, sizeof(bool), read_unused_flag, &r->node_count);
    model->meshes =
        read_list(r, list_in(r, json, "meshes"), sizeof(pt_mesh), read_mesh, &model->mesh_count);
    model->images = read_list(r, list_in(r, json, "images"), sizeof(pt_image_data), read_image,
                              &model->image_count);
    model->skins =
        read_list(r, list_in(r, json, "skins"), sizeof(pt_skin), read_skin, &model->skin_count);
    model->animations = read_list(r, list_in(r, json, "animations"), sizeof(pt_animation),
                                  read_animation, &model->animation_count);
    read_stage(r, json, model);
    check_links(r, model);
    bool holds_indices = strcmp(file_kind, "indices") == 0;
    if (holds_indices || strcmp(file_kind, "floats") == 0)
        read_array(r, pt_json_get(json, "array"), holds_indices, &model->array);
}

static void read_unresolved(reader *r, const cJSON *json, pt_model *model) {
    model->unresolved = list_in(r, json, "unresolved");
    const cJSON *entry = NULL;
    cJSON_ArrayForEach (entry, model->unresolved) {
        const cJSON *path = pt_json_get(entry, "path");
        r->valid &= cJSON_IsString(pt_json_get(entry, "reference"));
        r->valid &= cJSON_IsString(path) || cJSON_IsNull(path);
    }
}

static void read_model(reader *r, cJSON *json, const char *file_kind, pt_model *model) {
    read_content(r, json, file_kind, model);
    read_unresolved(r, json, model);
    read_dependencies(r, pt_json_get(json, "dependencies"), &model->dependencies);
    if (r->valid)
        list_uploads_used(r, json, model);
}

bool pt_import_read_reply(const void *reply, size_t size, const pt_import_file *files, size_t count,
                          pt_imported *result, pt_error *err) {
    uint64_t manifest_size = UINT64_MAX;
    if (size >= sizeof manifest_size) {
        size -= sizeof manifest_size;
        memcpy(&manifest_size, (const char *)reply + size, sizeof manifest_size);
    }
    reader r = {.data = reply, .size = size - manifest_size, .result = result, .err = err};
    if (manifest_size <= size)
        result->manifest = pt_json_parse(r.data + r.size, manifest_size, err);
    r.valid =
        cJSON_IsArray(result->manifest) && (size_t)cJSON_GetArraySize(result->manifest) == count;
    if (r.valid)
        result->heap_bytes += pt_json_parsed_bytes(r.data + r.size, manifest_size);
    result->models = allocate(&r, count, sizeof *result->models);
    cJSON *entry = r.valid ? result->manifest->child : NULL;
    for (size_t i = 0; entry && !r.out_of_memory; i++, entry = entry->next)
        read_model(&r, entry, files[i].kind, &result->models[i]);
    if (r.out_of_memory)
        return pt_fail(err, PT_E_OUT_OF_MEMORY, "out of host memory for the importer's reply");
    return r.valid || pt_fail(err, PT_E_BAD_FILE, "the importer's reply is damaged");
}
