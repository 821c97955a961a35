/* Builds a file's entry in the reply: its hash, warnings, meshes, nodes and materials. */
#include "daemon/import/worker/reader.h"

#include "base/parallel.h"
#include "daemon/import/indices.h"
#include "daemon/import/worker/child_memory.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

void pt_reader_init(pt_reader *reader, const pt_import_policy *policy, pt_reply_store *store,
                    cJSON *entry) {
    *reader = (pt_reader){.policy = policy,
                          .store = store,
                          .entry = entry,
                          .unresolved = cJSON_CreateArray(),
                          .warnings = cJSON_AddArrayToObject(entry, "warnings"),
                          .nodes = cJSON_AddArrayToObject(entry, "nodes"),
                          .meshes = cJSON_AddArrayToObject(entry, "meshes"),
                          .materials = cJSON_AddArrayToObject(entry, "materials"),
                          .images = cJSON_AddArrayToObject(entry, "images"),
                          .cameras = cJSON_AddArrayToObject(entry, "cameras"),
                          .lights = cJSON_AddArrayToObject(entry, "lights"),
                          .variants = cJSON_AddArrayToObject(entry, "variants"),
                          .skins = cJSON_AddArrayToObject(entry, "skins"),
                          .animations = cJSON_AddArrayToObject(entry, "animations"),
                          .light_scale = 1};
    crypto_generichash_init(&reader->hash, NULL, 0, crypto_generichash_BYTES);
    reader->legacy_hash = reader->hash;
}

void pt_reader_free(pt_reader *reader) {
    cJSON_Delete(reader->unresolved);
    pt_map_free(&reader->unresolved_seen);
    pt_buffer_free(&reader->queued_images);
    pt_arena_free(&reader->arena);
}

void pt_reader_store(pt_reader *reader, cJSON *json, const char *key, const void *data,
                     size_t count, size_t words) {
    if (data)
        cJSON_AddNumberToObject(
            json, key, pt_reply_store_add_in_parallel(reader->store, data, count * words * 4));
}

enum { HASH_CHUNK = 1 << 20, HASH_BATCH = 256 };

typedef struct {
    const char *data;
    unsigned char digests[HASH_BATCH][crypto_generichash_BYTES];
} hash_batch;

static void hash_chunk(void *context, size_t begin, size_t end) {
    hash_batch *batch = context;
    crypto_generichash(batch->digests[begin / HASH_CHUNK], crypto_generichash_BYTES,
                       (const unsigned char *)batch->data + begin, end - begin, NULL, 0);
}

/* A file is hashed as the list of its chunks' hashes, so that every core can help with a large
 * file. */
static void hash_file(pt_reader *reader, const pt_asset *asset, bool in_hash, bool in_legacy_hash) {
    uint64_t size = asset->size;
    if (in_hash)
        crypto_generichash_update(&reader->hash, (const unsigned char *)&size, sizeof size);
    if (in_legacy_hash)
        crypto_generichash_update(&reader->legacy_hash, (const unsigned char *)&size, sizeof size);
    hash_batch batch;
    for (size_t done = 0; done < size; done += (size_t)HASH_BATCH * HASH_CHUNK) {
        size_t bytes = PT_MIN(size - done, (size_t)HASH_BATCH * HASH_CHUNK);
        batch.data = asset->data + done;
        pt_parallel_for(bytes, HASH_CHUNK, hash_chunk, &batch);
        size_t length = (bytes + HASH_CHUNK - 1) / HASH_CHUNK * crypto_generichash_BYTES;
        if (in_hash)
            crypto_generichash_update(&reader->hash, batch.digests[0], length);
        if (in_legacy_hash)
            crypto_generichash_update(&reader->legacy_hash, batch.digests[0], length);
    }
}

void pt_reader_hash(pt_reader *reader, const pt_asset *asset) {
    hash_file(reader, asset, true, true);
}

void pt_reader_hash_legacy(pt_reader *reader, const pt_asset *asset) {
    hash_file(reader, asset, false, true);
}

/* 0.1.0 did not look in Gazebo's folder, and knew no other spelling of a name than its case. */
bool pt_legacy_finds(const char *reference, const pt_asset *asset) {
    const char *name = strrchr(asset->path, '/') + 1;
    size_t length = strlen(reference);
    if (strlen(name) > length || strcasecmp(name, reference + length - strlen(name)) != 0)
        return false;
    return !strcasestr(asset->path, "/materials/textures/") || strcasestr(reference, "materials");
}

pt_asset_search pt_reader_search(pt_reader *reader) {
    return (pt_asset_search){
        .policy = reader->policy, .arena = &reader->arena, .dependencies = &reader->dependencies};
}

static bool open_side_file(pt_reader *reader, const pt_resolver_query *query, bool is_new,
                           pt_asset *asset, pt_error *err) {
    static const pt_asset missing = {0};
    bool found = false;
    if (reader->resolver) {
        found = pt_resolver_open(reader->resolver, query, &reader->arena, asset, err);
    } else {
        pt_asset_search search = pt_reader_search(reader);
        found = pt_asset_read_reference(&search, query->folder, query->path, asset, err);
        bool was_found = !is_new && found && pt_legacy_finds(query->path, asset);
        hash_file(reader, found ? asset : &missing, true, was_found);
        if (!is_new && !was_found)
            pt_reader_hash_legacy(reader, &missing);
    }
    return found || pt_fail_in(err, "%s", query->path);
}

bool pt_reader_open(pt_reader *reader, const char *folder, const char *reference, pt_asset *asset,
                    pt_error *err) {
    pt_resolver_query query = {.folder = folder, .path = reference, .is_reference = true};
    return open_side_file(reader, &query, false, asset, err);
}

bool pt_reader_open_leaf(pt_reader *reader, const char *folder, const char *reference,
                         pt_asset *asset, pt_error *err) {
    pt_resolver_query query = {
        .folder = folder, .path = reference, .is_reference = true, .is_leaf = true};
    return open_side_file(reader, &query, false, asset, err);
}

bool pt_reader_open_new_leaf(pt_reader *reader, const char *folder, const char *reference,
                             pt_asset *asset, pt_error *err) {
    pt_resolver_query query = {
        .folder = folder, .path = reference, .is_reference = true, .is_leaf = true};
    return open_side_file(reader, &query, true, asset, err);
}

void pt_reader_note_unresolved(pt_reader *reader, const char *folder, const char *reference,
                               const pt_error *cause) {
    if (cause->kind != PT_E_NOT_FOUND && cause->kind != PT_E_FORBIDDEN)
        return;
    char key[PATH_MAX];
    bool has_key = pt_asset_upload_key(reader->policy, folder, reference, key);
    if (pt_map_get(&reader->unresolved_seen, has_key ? key : reference) != PT_MAP_MISSING)
        return;
    pt_need_memory(
        pt_map_put(&reader->unresolved_seen, has_key ? key : reference, 0, &(pt_error){0}));
    cJSON *entry = cJSON_CreateObject();
    cJSON_AddStringToObject(entry, "reference", reference);
    pt_json_add(entry, "path", has_key ? cJSON_CreateString(key) : cJSON_CreateNull());
    pt_json_push(reader->unresolved, entry);
}

void pt_reader_warn(pt_reader *reader, const char *format, ...) {
    enum { MOST_WARNINGS = 100 };
    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    int count = 0;
    for (const cJSON *old = reader->warnings->child; old; old = old->next, count++)
        if (strcmp(old->valuestring, text) == 0)
            return;
    if (count <= MOST_WARNINGS)
        pt_json_push(reader->warnings,
                     cJSON_CreateString(count < MOST_WARNINGS ? text : "there are more warnings"));
}

bool pt_reader_skip_optional(pt_reader *reader, const char *what, const pt_error *err) {
    if (err->kind == PT_E_LIMIT || err->kind == PT_E_OUT_OF_MEMORY)
        return false;
    pt_reader_warn(reader, "%s is left out: %s", what, err->message);
    return true;
}

bool pt_reader_check_triangles(const pt_reader *reader, uint64_t triangles, pt_error *err) {
    return triangles <= reader->policy->max_triangles - reader->triangles ||
           pt_fail(err, PT_E_LIMIT, "it has more triangles than max_triangles (%" PRIu64 ")",
                   reader->policy->max_triangles);
}

cJSON *pt_reader_add_mesh(pt_reader *reader) {
    cJSON *mesh = cJSON_CreateArray();
    pt_json_push(reader->meshes, mesh);
    return mesh;
}

static cJSON *add_named(cJSON *list, const char *name) {
    enum { LONGEST_NAME = 1000 };
    cJSON *item = cJSON_CreateObject();
    char shortened[LONGEST_NAME + 1];
    snprintf(shortened, sizeof shortened, "%s", name ? name : "");
    if (shortened[0])
        cJSON_AddStringToObject(item, "name", shortened);
    cJSON_AddObjectToObject(item, "values");
    pt_json_push(list, item);
    return item;
}

cJSON *pt_reader_add_node(pt_reader *reader, const char *name, uint32_t mesh) {
    cJSON *node = add_named(reader->nodes, name);
    if (mesh != PT_NO_INDEX)
        cJSON_AddNumberToObject(node, "mesh", mesh);
    if (mesh != PT_NO_INDEX && (reader->origin[0] || reader->origin[1] || reader->origin[2]))
        pt_json_add(node, "origin", cJSON_CreateDoubleArray(reader->origin, 3));
    return node;
}

cJSON *pt_reader_add_material(pt_reader *reader, const char *name) {
    cJSON *material = add_named(reader->materials, name);
    cJSON_AddObjectToObject(material, "maps");
    return material;
}

cJSON *pt_reader_add_light(pt_reader *reader, const char *name, uint32_t node) {
    cJSON *light = add_named(reader->lights, name);
    cJSON_AddNumberToObject(light, "node", node);
    return light;
}

static void store_deformations(pt_reader *reader, cJSON *json, const pt_submesh *submesh) {
    if (submesh->influences)
        cJSON_AddNumberToObject(json, "influences", submesh->influences);
    pt_reader_store(reader, json, "joints", submesh->joints, submesh->vertex_count,
                    submesh->influences);
    pt_reader_store(reader, json, "joint_weights", submesh->joint_weights, submesh->vertex_count,
                    submesh->influences);
    cJSON *targets = submesh->target_count ? cJSON_AddArrayToObject(json, "targets") : NULL;
    for (uint32_t i = 0; i < submesh->target_count; i++) {
        cJSON *target = cJSON_CreateObject();
        pt_reader_store(reader, target, "positions", submesh->targets[i].positions,
                        submesh->vertex_count, 3);
        pt_reader_store(reader, target, "normals", submesh->targets[i].normals,
                        submesh->vertex_count, 3);
        pt_reader_store(reader, target, "tangents", submesh->targets[i].tangents,
                        submesh->vertex_count, 3);
        pt_json_push(targets, target);
    }
}

bool pt_reader_add_submesh(pt_reader *reader, cJSON *mesh, const pt_submesh *submesh,
                           pt_error *err) {
    if (!pt_reader_check_triangles(reader, submesh->triangle_count, err))
        return false;
    if (!pt_indices_are_below(submesh->indices, (size_t)submesh->triangle_count * 3,
                              submesh->vertex_count)) {
        size_t i = 0;
        while (submesh->indices[i] < submesh->vertex_count)
            i++;
        return pt_bad_file(err, "triangle %zu uses vertex %u, and there are only %u", i / 3,
                           submesh->indices[i], submesh->vertex_count);
    }
    if (!submesh->triangle_count)
        return true;
    reader->triangles += submesh->triangle_count;
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "vertex_count", submesh->vertex_count);
    cJSON_AddNumberToObject(json, "triangle_count", submesh->triangle_count);
    cJSON_AddNumberToObject(json, "material", submesh->material);
    pt_reader_store(reader, json, "positions", submesh->positions, submesh->vertex_count, 3);
    pt_reader_store(reader, json, "normals", submesh->normals, submesh->vertex_count, 3);
    pt_reader_store(reader, json, "uvs", submesh->uvs, submesh->vertex_count, 2);
    pt_reader_store(reader, json, "second_uvs", submesh->second_uvs, submesh->vertex_count, 2);
    pt_reader_store(reader, json, "tangents", submesh->tangents, submesh->vertex_count, 4);
    pt_reader_store(reader, json, "colors", submesh->colors, submesh->vertex_count, 1);
    pt_reader_store(reader, json, "indices", submesh->indices, submesh->triangle_count, 3);
    if (submesh->variant_materials)
        pt_reader_store(reader, json, "variant_materials", submesh->variant_materials,
                        (size_t)cJSON_GetArraySize(reader->variants), 1);
    store_deformations(reader, json, submesh);
    return pt_json_push(mesh, json);
}

void pt_reader_add_plain_material(pt_reader *reader, bool has_colors, uint32_t image) {
    cJSON *material = pt_reader_add_material(reader, NULL);
    if (image != PT_NO_INDEX)
        cJSON_AddNumberToObject(
            cJSON_AddObjectToObject(pt_json_get(material, "maps"), "base_color_texture"), "picture",
            image);
    if (has_colors || image != PT_NO_INDEX)
        pt_json_add(pt_json_get(material, "values"), "base_color",
                    pt_json_from_floats((const float[]){1, 1, 1}, 3));
}
