/* A glTF or GLB file: the container, its extensions, and the nodes of its default scene. */
#include "daemon/import/gltf.h"

#include "base/text.h"

#include <math.h>
#include <string.h>

bool pt_gltf_index(const pt_gltf_list *list, const cJSON *reference, uint32_t *index,
                   pt_error *err) {
    if (!reference || !cJSON_IsNumber(reference))
        return pt_bad_file(err, "an index into %s is missing", list->name);
    double value = reference->valuedouble;
    if (!(value >= 0 && value < list->count && value == floor(value)))
        return pt_bad_file(err, "there is no %s[%g]", list->name, value);
    *index = (uint32_t)value;
    return true;
}

const cJSON *pt_gltf_item(const pt_gltf_list *list, const cJSON *reference, pt_error *err) {
    uint32_t index = 0;
    return pt_gltf_index(list, reference, &index, err) ? list->items[index] : NULL;
}

static bool index_list(pt_gltf *gltf, const char *name, pt_gltf_list *list, pt_error *err) {
    const cJSON *array = pt_json_get(gltf->root, name), *item = NULL;
    if (array && !cJSON_IsArray(array))
        return pt_bad_file(err, "\"%s\" is not an array", name);
    *list = (pt_gltf_list){name,
                           pt_arena_alloc(&gltf->reader->arena, (size_t)cJSON_GetArraySize(array),
                                          sizeof(void *), err),
                           0};
    if (!list->items)
        return false;
    cJSON_ArrayForEach (item, array)
        list->items[list->count++] = item;
    return true;
}

static uint32_t word_at(const pt_asset *file, size_t offset) {
    uint32_t word = 0;
    memcpy(&word, file->data + offset, sizeof word);
    return word;
}

static bool split_glb(const pt_asset *file, pt_bytes *json, pt_bytes *binary, pt_error *err) {
    enum { HEADER = 12, CHUNK_HEADER = 8 };
    if (file->size < HEADER + CHUNK_HEADER || word_at(file, 8) > file->size)
        return pt_bad_file(err, "the GLB is cut short, at %zu bytes", file->size);
    if (word_at(file, 4) != 2)
        return pt_bad_file(err, "it is a GLB of version %u, not 2", word_at(file, 4));
    *json = (pt_bytes){0};
    for (size_t at = HEADER, end = word_at(file, 8); at + CHUNK_HEADER <= end;) {
        pt_bytes chunk = {(const unsigned char *)file->data + at + CHUNK_HEADER, word_at(file, at)};
        if (chunk.size > end - at - CHUNK_HEADER)
            return pt_bad_file(err, "a chunk runs past the end of the GLB");
        if (memcmp(file->data + at + 4, "JSON", 4) == 0 && !json->data)
            *json = chunk;
        if (memcmp(file->data + at + 4, "BIN", 4) == 0 && !binary->data)
            *binary = chunk;
        at += CHUNK_HEADER + chunk.size;
    }
    while (json->size && json->data[json->size - 1] == 0)
        json->size--;
    return json->data || pt_bad_file(err, "the GLB has no JSON chunk");
}

static bool is_supported(const char *extension) {
    static const char *const supported[] = {"KHR_materials_emissive_strength",
                                            "KHR_materials_ior",
                                            "KHR_materials_specular",
                                            "KHR_materials_transmission",
                                            "KHR_materials_volume",
                                            "KHR_mesh_quantization",
                                            "KHR_texture_transform"};
    for (size_t i = 0; i < PT_COUNT(supported); i++)
        if (strcmp(extension, supported[i]) == 0)
            return true;
    return false;
}

static bool check_features(pt_gltf *gltf, pt_error *err) {
    const char *version = pt_json_string(pt_json_get(gltf->root, "asset"), "version", "missing");
    if (!pt_starts_with(version, "2."))
        return pt_bad_file(err, "it is not glTF 2: asset.version is %.20s", version);
    const cJSON *name = NULL;
    cJSON_ArrayForEach (name, pt_json_get(gltf->root, "extensionsRequired"))
        if (cJSON_IsString(name) && !is_supported(name->valuestring))
            return pt_bad_file(err, "it requires the extension %s, which is not supported",
                               name->valuestring);
    cJSON_ArrayForEach (name, pt_json_get(gltf->root, "extensionsUsed"))
        if (cJSON_IsString(name) && !is_supported(name->valuestring))
            pt_reader_warn(gltf->reader, "the extension %s is not supported and is ignored",
                           name->valuestring);
    if (cJSON_GetArraySize(pt_json_get(gltf->root, "skins")))
        pt_reader_warn(gltf->reader,
                       "skins are not supported; meshes are shown as they were bound");
    return true;
}

typedef struct {
    uint32_t parent;
    enum { UNKNOWN, VISITING, USED, UNUSED } use; /* By the default scene. */
} node_links;

static bool find_parents(pt_gltf *gltf, node_links *links, pt_error *err) {
    for (uint32_t i = 0; i < gltf->nodes.count; i++)
        links[i].parent = PT_NO_INDEX;
    for (uint32_t i = 0, child = 0; i < gltf->nodes.count; i++) {
        const cJSON *reference = NULL;
        cJSON_ArrayForEach (reference, pt_json_get(gltf->nodes.items[i], "children")) {
            if (!pt_gltf_index(&gltf->nodes, reference, &child, err))
                return pt_fail_in(err, "nodes[%u]", i);
            if (links[child].parent != PT_NO_INDEX && links[child].parent != i)
                return pt_bad_file(err, "nodes[%u] has two parents", child);
            links[child].parent = i;
        }
    }
    return true;
}

/* A file without scenes shows all of its nodes. */
static bool find_used_nodes(pt_gltf *gltf, node_links *links, pt_error *err) {
    const cJSON *chosen = pt_json_get(gltf->root, "scene"), *reference = NULL;
    const cJSON *scene = !gltf->scenes.count ? NULL
                         : chosen            ? pt_gltf_item(&gltf->scenes, chosen, err)
                                             : gltf->scenes.items[0];
    if (gltf->scenes.count && !scene)
        return false;
    uint32_t at = 0;
    cJSON_ArrayForEach (reference, pt_json_get(scene, "nodes")) {
        if (!pt_gltf_index(&gltf->nodes, reference, &at, err))
            return false;
        if (links[at].parent == PT_NO_INDEX)
            links[at].use = USED;
    }
    for (uint32_t i = 0; i < gltf->nodes.count; i++) {
        for (at = i; at != PT_NO_INDEX && links[at].use == UNKNOWN; at = links[at].parent)
            links[at].use = VISITING;
        if (at != PT_NO_INDEX && links[at].use == VISITING)
            return pt_bad_file(err, "nodes[%u] is its own ancestor", at);
        bool used = at == PT_NO_INDEX ? !scene : links[at].use == USED;
        for (at = i; at != PT_NO_INDEX && links[at].use == VISITING; at = links[at].parent)
            links[at].use = used ? USED : UNUSED;
    }
    return true;
}

static bool read_transform(const cJSON *node, cJSON *values, pt_error *err) {
    static const struct {
        const char *key;
        size_t count;
    } keys[] = {{"translation", 3}, {"rotation", 4}, {"scale", 3}, {"matrix", 16}};
    for (size_t i = 0; i < PT_COUNT(keys); i++) {
        const cJSON *value = pt_json_get(node, keys[i].key);
        double numbers[17];
        if (value && pt_json_doubles(value, numbers, PT_COUNT(numbers)) != keys[i].count)
            return pt_bad_file(err, "its %s is not %zu numbers", keys[i].key, keys[i].count);
        if (value)
            pt_json_add(values, keys[i].key, cJSON_CreateDoubleArray(numbers, (int)keys[i].count));
    }
    return true;
}

static bool read_camera(pt_gltf *gltf, const cJSON *reference, uint32_t node, pt_error *err) {
    const cJSON *camera = pt_gltf_item(&gltf->cameras, reference, err);
    if (!camera)
        return false;
    cJSON *json = cJSON_CreateObject();
    pt_json_push(gltf->reader->cameras, json);
    const char *name = pt_json_string(camera, "name", "");
    cJSON_AddStringToObject(json, "name",
                            *name ? name : pt_json_string(gltf->nodes.items[node], "name", ""));
    cJSON_AddNumberToObject(json, "node", node);
    if (pt_json_is(camera, "type", "orthographic"))
        cJSON_AddNumberToObject(
            json, "half_height",
            fabs(pt_json_number(pt_json_get(camera, "orthographic"), "ymag", 1)));
    else
        cJSON_AddNumberToObject(
            json, "fov",
            fmod(pt_json_number(pt_json_get(camera, "perspective"), "yfov", 0), M_PI) * 180 / M_PI);
    return true;
}

/* `mesh_numbers` holds, for each of the file's meshes, its place among those read, plus one. */
static bool read_node(pt_gltf *gltf, uint32_t index, const node_links *links,
                      uint32_t *mesh_numbers, uint32_t *mesh_count, pt_error *err) {
    const cJSON *node = gltf->nodes.items[index], *camera = pt_json_get(node, "camera");
    uint32_t mesh = PT_NO_INDEX;
    if (links->use == USED && pt_json_get(node, "mesh")) {
        if (!pt_gltf_index(&gltf->meshes, pt_json_get(node, "mesh"), &mesh, err))
            return false;
        if (!mesh_numbers[mesh] && !pt_gltf_read_mesh(gltf, gltf->meshes.items[mesh], err))
            return pt_fail_in(err, "meshes[%u]", mesh);
        if (!mesh_numbers[mesh])
            mesh_numbers[mesh] = ++*mesh_count;
        mesh = mesh_numbers[mesh] - 1;
    }
    cJSON *json = pt_reader_add_node(gltf->reader, pt_json_string(node, "name", NULL), mesh);
    if (links->use != USED)
        return cJSON_AddTrueToObject(json, "unused");
    if (links->parent != PT_NO_INDEX)
        cJSON_AddNumberToObject(json, "parent", links->parent);
    return read_transform(node, pt_json_get(json, "values"), err) &&
           (!camera || read_camera(gltf, camera, index, err));
}

static bool read_contents(pt_gltf *gltf, pt_error *err) {
    if (!check_features(gltf, err))
        return false;
#define INDEX_LIST(name)                                                                           \
    if (!index_list(gltf, #name, &gltf->name, err))                                                \
        return false;
    PT_GLTF_LISTS(INDEX_LIST)
#undef INDEX_LIST
    pt_arena *arena = &gltf->reader->arena;
    gltf->buffer_bytes = pt_arena_alloc(arena, gltf->buffers.count, sizeof(pt_bytes), err);
    gltf->image_pictures = pt_arena_alloc(arena, gltf->images.count, sizeof(uint32_t), err);
    uint32_t *mesh_numbers = pt_arena_alloc(arena, gltf->meshes.count, sizeof(uint32_t), err),
             mesh_count = 0;
    node_links *links = pt_arena_alloc(arena, gltf->nodes.count, sizeof *links, err);
    if (!gltf->buffer_bytes || !gltf->image_pictures || !mesh_numbers || !links ||
        !find_parents(gltf, links, err) || !find_used_nodes(gltf, links, err))
        return false;
    for (uint32_t i = 0; i < gltf->materials.count; i++)
        if (!pt_gltf_read_material(gltf, gltf->materials.items[i], err))
            return pt_fail_in(err, "materials[%u]", i);
    for (uint32_t i = 0; i < gltf->nodes.count; i++)
        if (!read_node(gltf, i, &links[i], mesh_numbers, &mesh_count, err))
            return pt_fail_in(err, "nodes[%u]", i);
    return true;
}

bool pt_read_gltf(pt_reader *reader, const pt_asset *file, pt_error *err) {
    pt_gltf gltf = {.reader = reader};
    pt_bytes json = {(const unsigned char *)file->data, file->size};
    if (pt_starts_with(file->data, "glTF") && !split_glb(file, &json, &gltf.binary_chunk, err))
        return false;
    cJSON *root = pt_json_parse((const char *)json.data, json.size, err);
    gltf.root = root;
    bool done = root && read_contents(&gltf, err);
    cJSON_Delete(root);
    return done;
}
