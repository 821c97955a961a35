#include "daemon/import/worker/reader.h"

#include "base/color.h"
#include "base/parallel.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

double pt_reply_store_add(pt_reply_store *store, const void *data, size_t size) {
    uint64_t offset = atomic_fetch_add(&store->size, (size + 63) / 64 * 64);
    for (size_t done = 0; done < size && !store->failed;) {
        ssize_t written = pwrite(store->descriptor, (const char *)data + done, size - done,
                                 (off_t)(offset + done));
        if (written <= 0)
            store->failed = true;
        done += (size_t)written;
    }
    return (double)offset;
}

bool pt_reply_store_read(const pt_reply_store *store, uint64_t offset, void *data, size_t size) {
    return pread(store->descriptor, data, size, (off_t)offset) == (ssize_t)size;
}

void pt_reader_store(pt_reader *reader, cJSON *json, const char *key, const void *data,
                     size_t count, size_t words) {
    if (data)
        cJSON_AddNumberToObject(json, key,
                                pt_reply_store_add(reader->store, data, count * words * 4));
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

/* A hash of the hashes of its chunks, so that every core can help with a large file. */
void pt_reader_hash(pt_reader *reader, const pt_asset *asset) {
    uint64_t size = asset->size;
    crypto_generichash_update(&reader->hash, (const unsigned char *)&size, sizeof size);
    hash_batch batch;
    for (size_t done = 0; done < size; done += (size_t)HASH_BATCH * HASH_CHUNK) {
        size_t bytes = PT_MIN(size - done, (size_t)HASH_BATCH * HASH_CHUNK);
        batch.data = asset->data + done;
        pt_parallel_for(bytes, HASH_CHUNK, hash_chunk, &batch);
        crypto_generichash_update(&reader->hash, batch.digests[0],
                                  (bytes + HASH_CHUNK - 1) / HASH_CHUNK * crypto_generichash_BYTES);
    }
}

bool pt_reader_open(pt_reader *reader, const char *folder, const char *reference, pt_asset *asset,
                    pt_error *err) {
    bool found =
        pt_asset_read_reference(reader->policy, folder, reference, &reader->arena, asset, err);
    pt_reader_hash(reader, found ? asset : &(pt_asset){0});
    return found || pt_fail_in(err, "%s", reference);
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

bool pt_reader_do_without(pt_reader *reader, const char *what, const pt_error *err) {
    if (err->kind == PT_E_LIMIT || err->kind == PT_E_OUT_OF_MEMORY)
        return false;
    pt_reader_warn(reader, "%s is left out: %s", what, err->message);
    return true;
}

bool pt_reader_has_room(const pt_reader *reader, uint64_t triangles, pt_error *err) {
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

static void store_deformations(pt_reader *reader, cJSON *json, const pt_part *part) {
    if (part->influences)
        cJSON_AddNumberToObject(json, "influences", part->influences);
    pt_reader_store(reader, json, "joints", part->joints, part->vertex_count, part->influences);
    pt_reader_store(reader, json, "joint_weights", part->joint_weights, part->vertex_count,
                    part->influences);
    cJSON *targets = part->target_count ? cJSON_AddArrayToObject(json, "targets") : NULL;
    for (uint32_t i = 0; i < part->target_count; i++) {
        cJSON *target = cJSON_CreateObject();
        pt_reader_store(reader, target, "positions", part->targets[i].positions, part->vertex_count,
                        3);
        pt_reader_store(reader, target, "normals", part->targets[i].normals, part->vertex_count, 3);
        pt_json_push(targets, target);
    }
}

bool pt_reader_add_part(pt_reader *reader, cJSON *mesh, const pt_part *part, pt_error *err) {
    if (!pt_reader_has_room(reader, part->triangle_count, err))
        return false;
    for (size_t i = 0; i < (size_t)part->triangle_count * 3; i++)
        if (part->indices[i] >= part->vertex_count)
            return pt_bad_file(err, "triangle %zu uses vertex %u, and there are only %u", i / 3,
                               part->indices[i], part->vertex_count);
    if (!part->triangle_count)
        return true;
    reader->triangles += part->triangle_count;
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "vertex_count", part->vertex_count);
    cJSON_AddNumberToObject(json, "triangle_count", part->triangle_count);
    cJSON_AddNumberToObject(json, "material", part->material);
    pt_reader_store(reader, json, "positions", part->positions, part->vertex_count, 3);
    pt_reader_store(reader, json, "normals", part->normals, part->vertex_count, 3);
    pt_reader_store(reader, json, "uvs", part->uvs, part->vertex_count, 2);
    pt_reader_store(reader, json, "second_uvs", part->second_uvs, part->vertex_count, 2);
    pt_reader_store(reader, json, "tangents", part->tangents, part->vertex_count, 4);
    pt_reader_store(reader, json, "colors", part->colors, part->vertex_count, 1);
    pt_reader_store(reader, json, "indices", part->indices, part->triangle_count, 3);
    if (part->variant_materials)
        pt_reader_store(reader, json, "variant_materials", part->variant_materials,
                        (size_t)cJSON_GetArraySize(reader->variants), 1);
    store_deformations(reader, json, part);
    return pt_json_push(mesh, json);
}

bool pt_reader_add_only_part(pt_reader *reader, pt_part part, uint32_t picture, pt_error *err) {
    cJSON *material = pt_reader_add_material(reader, NULL);
    if (picture != PT_NO_INDEX)
        cJSON_AddNumberToObject(
            cJSON_AddObjectToObject(pt_json_get(material, "maps"), "base_color_texture"), "picture",
            picture);
    if (part.colors || picture != PT_NO_INDEX)
        pt_json_add(pt_json_get(material, "values"), "base_color",
                    pt_json_from_floats((const float[]){1, 1, 1}, 3));
    part.material = 0;
    pt_reader_add_node(reader, NULL, 0);
    return pt_reader_add_part(reader, pt_reader_add_mesh(reader), &part, err);
}

uint32_t pt_pack_color(const float rgba[4]) {
    uint32_t packed = 0;
    for (int i = 0; i < 4; i++) {
        float value = fminf(fmaxf(rgba[i], 0.0f), 1.0f);
        packed |= (uint32_t)lrintf(255.0f * (i < 3 ? sqrtf(value) : value)) << 8 * i;
    }
    return packed;
}

uint32_t pt_pack_srgb_color(const float rgba[4]) {
    return pt_pack_color((const float[]){pt_srgb_to_linear(rgba[0]), pt_srgb_to_linear(rgba[1]),
                                         pt_srgb_to_linear(rgba[2]), rgba[3]});
}
