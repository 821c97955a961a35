/* Reads a glTF or GLB file: opens the container, indexes its arrays, and
 * calls the readers of their items. */
#include "daemon/import/worker/gltf/gltf.h"

#include "base/text.h"

#include <math.h>
#include <string.h>

bool pt_gltf_index(const pt_gltf_list *list, const cJSON *reference, uint32_t *index,
                   pt_error *err) {
    if (!reference || !cJSON_IsNumber(reference))
        return pt_bad_file(err, "an index into %s is missing, or is not a number", list->name);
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

bool pt_gltf_make_list(pt_gltf *gltf, const cJSON *holder, const char *name, pt_gltf_list *list,
                       pt_error *err) {
    const cJSON *array = pt_json_get(holder, name), *item = NULL;
    if (array && !cJSON_IsArray(array))
        return pt_bad_file(err, "\"%s\" is not an array", name);
    *list = (pt_gltf_list){.name = name,
                           .items = pt_arena_alloc(&gltf->reader->arena,
                                                   (size_t)cJSON_GetArraySize(array),
                                                   sizeof(void *), err)};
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

static bool split_glb(const pt_asset *file, pt_gltf_bytes *json, pt_gltf_bytes *binary,
                      pt_error *err) {
    enum { HEADER = 12, CHUNK_HEADER = 8 };
    if (file->size < HEADER + CHUNK_HEADER || word_at(file, 8) > file->size)
        return pt_bad_file(err, "the GLB is cut short, at %zu bytes", file->size);
    if (word_at(file, 4) != 2)
        return pt_bad_file(err, "it is a GLB of version %u, not 2", word_at(file, 4));
    *json = (pt_gltf_bytes){0};
    for (size_t at = HEADER, end = word_at(file, 8); at + CHUNK_HEADER <= end;) {
        pt_gltf_bytes chunk = {.data = (const unsigned char *)file->data + at + CHUNK_HEADER,
                               .size = word_at(file, at)};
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

static bool index_lists(pt_gltf *gltf, pt_error *err) {
#define INDEX_LIST(name)                                                                           \
    if (!pt_gltf_make_list(gltf, gltf->root, #name, &gltf->name, err))                             \
        return false;
    PT_GLTF_LISTS(INDEX_LIST)
#undef INDEX_LIST
    if (!pt_gltf_make_list(gltf, pt_gltf_extension(gltf->root, "KHR_lights_punctual"), "lights",
                           &gltf->lights, err))
        return false;
    return pt_gltf_make_list(gltf, pt_gltf_extension(gltf->root, "KHR_materials_variants"),
                             "variants", &gltf->variants, err);
}

static bool make_tables(pt_gltf *gltf, pt_error *err) {
    pt_arena *arena = &gltf->reader->arena;
    gltf->buffer_data = pt_arena_alloc(arena, gltf->buffers.count, sizeof(pt_gltf_buffer), err);
    gltf->decompressed_views =
        pt_arena_alloc(arena, gltf->bufferViews.count, sizeof(pt_gltf_bytes), err);
    gltf->mesh_uses = pt_arena_alloc(arena, gltf->meshes.count, sizeof(pt_gltf_use), err);
    gltf->skin_uses = pt_arena_alloc(arena, gltf->skins.count, sizeof(pt_gltf_use), err);
    gltf->image_numbers = pt_arena_alloc(arena, gltf->images.count, sizeof(uint32_t), err);
    gltf->hierarchy = pt_arena_alloc(arena, gltf->nodes.count, sizeof(pt_gltf_node), err);
    return gltf->buffer_data && gltf->decompressed_views && gltf->mesh_uses && gltf->skin_uses &&
           gltf->image_numbers && gltf->hierarchy;
}

/* For asset.resolve, which has no buffer's content and so cannot go on to the meshes. */
static bool open_buffers(pt_gltf *gltf, pt_error *err) {
    for (uint32_t i = 0; i < gltf->buffers.count; i++) {
        const char *uri = pt_json_string(gltf->buffers.items[i], "uri", NULL);
        pt_gltf_bytes bytes;
        if (uri && !pt_gltf_read_uri(gltf, uri, &bytes, err) && err->kind != PT_E_NOT_FOUND)
            return false;
    }
    return true;
}

static bool read_contents(pt_gltf *gltf, pt_error *err) {
    if (!pt_gltf_check_features(gltf, err))
        return false;
    if (!index_lists(gltf, err))
        return false;
    if (!make_tables(gltf, err))
        return false;
    if (!pt_gltf_find_hierarchy(gltf, err))
        return false;
    gltf->reader->light_scale = pt_gltf_light_scale(gltf);
    for (uint32_t i = 0; i < gltf->variants.count; i++)
        pt_json_push(gltf->reader->variants,
                     cJSON_CreateString(pt_json_string(gltf->variants.items[i], "name", "")));
    for (uint32_t i = 0; i < gltf->materials.count; i++)
        if (!pt_gltf_read_material(gltf, gltf->materials.items[i], err))
            return pt_fail_in(err, "materials[%u]", i);
    if (gltf->reader->resolver)
        return open_buffers(gltf, err);
    if (!pt_gltf_read_nodes(gltf, err))
        return false;
    return pt_gltf_read_animations(gltf, err);
}

bool pt_read_gltf(pt_reader *reader, const pt_asset *file, pt_error *err) {
    pt_gltf gltf = {.reader = reader};
    pt_gltf_bytes json = {.data = (const unsigned char *)file->data, .size = file->size};
    if (pt_starts_with(file->data, "glTF") && !split_glb(file, &json, &gltf.binary_chunk, err))
        return false;
    cJSON *root = pt_json_parse_last_key_wins((const char *)json.data, json.size, err);
    gltf.root = root;
    bool done = root && read_contents(&gltf, err);
    cJSON_Delete(root);
    return done;
}
