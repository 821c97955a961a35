/* Reads a USD stage: hands its root layer to the converter, and serves the converter's requests
 * until it sends the model. The daemon checks that model as it checks any other. */
#include "daemon/import/worker/child_memory.h"
#include "daemon/import/worker/usd/surfaces.h"

#include <string.h>

typedef struct {
    pt_reader *reader;
    pt_map images; /* As pt_reader_find_image keeps it. */
    const pt_message *request;
    pt_message answer;
    bool is_finished;
} conversion;

static const char *argument(const conversion *c, const char *key) {
    return pt_json_string(c->request->json, key, "");
}

static bool describe_file(pt_reader *reader, const pt_asset *file, pt_message *message,
                          pt_error *err) {
    const char *folder = pt_folder_of(file->path, &reader->arena, err);
    if (!folder)
        return false;
    /* As bytes, since a path need not be UTF-8. */
    pt_message_add_part(message, folder, strlen(folder));
    pt_message_add_part(message, file->path, strlen(file->path));
    pt_message_add_part(message, file->data, file->size);
    return true;
}

/* A request that names a file has the referring layer's folder as its first part. */
static const char *folder_of_request(const conversion *c) {
    return pt_message_part_at(c->request, 0).data;
}

static bool open_file(conversion *c, pt_error *err) {
    bool is_leaf = pt_json_bool(c->request->json, "is_leaf", false);
    const char *folder = folder_of_request(c), *path = argument(c, "path");
    pt_asset file;
    if ((is_leaf ? pt_reader_open_leaf : pt_reader_open)(c->reader, folder, path, &file, err))
        return describe_file(c->reader, &file, &c->answer, err);
    pt_reader_note_unresolved(c->reader, folder, path, err);
    return false;
}

static bool answer_with_index(conversion *c, uint32_t index) {
    if (index != PT_NO_INDEX)
        cJSON_AddNumberToObject(c->answer.json, "index", index);
    return true;
}

static bool find_image(conversion *c, pt_error *err) {
    uint32_t index = PT_NO_INDEX;
    return pt_reader_find_image(c->reader, &c->images, folder_of_request(c), argument(c, "path"),
                                &index, err) &&
           answer_with_index(c, index);
}

/* Queues an image or a grid. The request's bytes do not outlive the request, and so are copied. */
static bool add_image(conversion *c, pt_error *err) {
    pt_reader *reader = c->reader;
    pt_message_part bytes = pt_message_part_at(c->request, 0);
    const char *name = pt_arena_printf(&reader->arena, err, "%s", argument(c, "name"));
    const char *grid = pt_arena_printf(&reader->arena, err, "%s", argument(c, "grid"));
    char *copy = pt_arena_alloc(&reader->arena, bytes.size + 1, 1, err);
    pt_need_memory(name && grid && copy);
    memcpy(copy, bytes.data, bytes.size + 1);
    uint32_t index = *grid ? pt_reader_queue_grid(reader, name, copy, bytes.size, grid)
                           : pt_reader_queue_image(reader, name, copy, bytes.size);
    return pt_buffer_check(&reader->queued_images, err) && answer_with_index(c, index);
}

/* Gives the converter the texels of an image, for a texture that it has to compute from them. */
static bool decode_image(conversion *c, pt_error *err) {
    pt_message_part bytes = pt_message_part_at(c->request, 0);
    pt_decoding d = {.data = bytes.data,
                     .size = bytes.size,
                     .max_pixels = c->reader->policy->max_texture_pixels,
                     .purpose = PT_DECODE_TEXTURE};
    size_t size = pt_decode_image(&d, err) ? pt_decoded_size(&d) : 0;
    void *texels = size ? pt_arena_alloc(&c->answer.arena, size, 1, err) : NULL;
    if (texels) {
        pt_message_add_part(&c->answer, memcpy(texels, d.texels, size), size);
        cJSON_AddNumberToObject(c->answer.json, "width", d.result.width);
        cJSON_AddNumberToObject(c->answer.json, "height", d.result.height);
    }
    free(d.texels);
    return texels != NULL;
}

static bool triangulate(conversion *c, pt_error *err) {
    return pt_usd_triangulate(c->request, &c->answer, err);
}

static bool subdivide(conversion *c, pt_error *err) {
    return pt_usd_subdivide(c->reader, c->request, &c->answer, err);
}

/* Moves arrays into the reply, and counts the triangles and points that they hold. */
static bool store_arrays(conversion *c, pt_error *err) {
    double primitives = pt_json_number(c->request->json, "primitives", 0);
    uint64_t count = primitives > 0 ? (uint64_t)PT_MIN(primitives, 0x1p62) : 0;
    if (!pt_reader_check_triangles(c->reader, count, err))
        return false;
    c->reader->triangles += count;
    cJSON *offsets = cJSON_AddArrayToObject(c->answer.json, "offsets");
    for (uint32_t i = 0; i < PT_ITEM_COUNT(c->request->parts, pt_message_part); i++) {
        pt_message_part part = pt_message_part_at(c->request, i);
        pt_json_push(offsets, cJSON_CreateNumber(pt_reply_store_add_in_parallel(
                                  c->reader->store, part.data, part.size)));
    }
    return true;
}

static void move_items(cJSON *from, cJSON *to) {
    while (cJSON_IsArray(from) && from->child)
        pt_json_push(to, cJSON_DetachItemViaPointer(from, from->child));
}

static bool take_model(conversion *c, pt_error *err) {
    static const char *const lists[] = {"nodes",    "meshes", "materials",  "cameras", "lights",
                                        "variants", "skins",  "animations", "media",   "arrays"};
    pt_reader *reader = c->reader;
    const cJSON *json = c->request->json, *warning = NULL;
    c->is_finished = true;
    if (pt_json_get(json, "error"))
        return pt_fail(err, pt_json_bool(json, "is_limit", false) ? PT_E_LIMIT : PT_E_BAD_FILE,
                       "%s", argument(c, "error"));
    cJSON_AddTrueToObject(reader->entry, "is_stage");
    cJSON_AddArrayToObject(reader->entry, "media");
    cJSON_AddArrayToObject(reader->entry, "arrays");
    for (size_t i = 0; i < PT_COUNT(lists); i++)
        move_items(pt_json_get(json, lists[i]), pt_json_get(reader->entry, lists[i]));
    cJSON_ArrayForEach (warning, pt_json_get(json, "warnings"))
        if (cJSON_IsString(warning))
            pt_reader_warn(reader, "%s", warning->valuestring);
    return true;
}

static bool serve(conversion *c, pt_error *err) {
    static const struct {
        const char *name;
        bool (*serve)(conversion *, pt_error *);
    } services[] = {{"open", open_file},          {"find_image", find_image},
                    {"add_image", add_image},     {"decode", decode_image},
                    {"triangulate", triangulate}, {"subdivide", subdivide},
                    {"store", store_arrays},      {"finish", take_model}};
    for (size_t i = 0; i < PT_COUNT(services); i++)
        if (pt_json_is(c->request->json, "request", services[i].name))
            return services[i].serve(c, err);
    return pt_bad_file(err, "the converter's request is unknown");
}

/* The converter decides what a failed request means: most become warnings. */
static bool send_answer(conversion *c, bool served, pt_error *err) {
    if (!served) {
        pt_need_memory(err->kind != PT_E_OUT_OF_MEMORY);
        cJSON_AddStringToObject(c->answer.json, "error", err->message);
        cJSON_AddBoolToObject(c->answer.json, "is_limit", err->kind == PT_E_LIMIT);
    }
    return pt_converter_send(&c->answer, err);
}

static bool send_stage(pt_reader *reader, const pt_asset *file, pt_error *err) {
    pt_message job = {.json = cJSON_CreateObject()};
    const pt_import_policy *policy = reader->policy;
    cJSON_AddBoolToObject(job.json, "only_references", reader->resolver != NULL);
    cJSON_AddNumberToObject(job.json, "max_import_bytes", (double)policy->max_import_bytes);
    cJSON_AddNumberToObject(job.json, "max_objects", (double)policy->max_objects);
    pt_json_add(job.json, "options",
                reader->options ? cJSON_Duplicate(reader->options, true) : cJSON_CreateObject());
    bool sent = describe_file(reader, file, &job, err) && pt_converter_send(&job, err);
    pt_message_free(&job);
    return sent;
}

/* A medium without its grid would fill the whole scene, so the images are decoded here, and not
 * after the reader has returned. */
static bool drop_media_without_grids(pt_reader *reader, pt_error *err) {
    if (!pt_reader_decode_images(reader, PT_DECODE_TEXTURE, err))
        return false;
    pt_buffer_free(&reader->queued_images);
    cJSON *media = pt_json_get(reader->entry, "media");
    for (cJSON *medium = media->child, *next = NULL; medium; medium = next) {
        next = medium->next;
        const cJSON *index = pt_json_get(medium, "picture");
        if (!index || !pt_json_get(cJSON_GetArrayItem(reader->images, index->valueint), "texels"))
            cJSON_Delete(cJSON_DetachItemViaPointer(media, medium));
    }
    return true;
}

bool pt_read_usd(pt_reader *reader, const pt_asset *file, pt_error *err) {
    conversion c = {.reader = reader};
    bool done = send_stage(reader, file, err);
    while (done && !c.is_finished) {
        pt_message request = {0};
        c.request = &request;
        c.answer.json = cJSON_CreateObject();
        done = pt_converter_receive(&request, err);
        bool served = done && serve(&c, err);
        if (done)
            done = c.is_finished ? served : send_answer(&c, served, err);
        pt_message_free(&request);
        pt_message_free(&c.answer);
    }
    pt_map_free(&c.images);
    return done && (reader->resolver || drop_media_without_grids(reader, err));
}
