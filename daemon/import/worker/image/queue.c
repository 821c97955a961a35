/* Decodes all of a file's pictures at once, on all cores, and lists them in the manifest. */
#include "daemon/import/worker/reader.h"

#include "base/parallel.h"
#include "daemon/import/worker/image/image.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *name;
    pt_decoding decoding;
    double offset;
    pt_error error;
} queued_image;

uint32_t pt_reader_queue_image(pt_reader *reader, const char *name, const void *data, size_t size) {
    uint32_t index = PT_ITEM_COUNT(reader->queued_images, queued_image);
    queued_image picture = {name, {data, size, reader->policy->max_texture_pixels}};
    pt_buffer_append(&reader->queued_images, &picture, sizeof picture);
    return index;
}

bool pt_reader_find_image(pt_reader *reader, pt_map *known, const char *folder, const char *name,
                          uint32_t *picture, pt_error *err) {
    *picture = PT_NO_INDEX;
    const char *path = pt_arena_printf(&reader->arena, err, "%s/%s", folder, name);
    if (!path || !*name || (*picture = pt_map_get(known, path)) != PT_MAP_MISSING)
        return path != NULL;
    pt_asset asset;
    if (!pt_reader_open(reader, folder, name, &asset, err))
        return pt_reader_skip_optional(reader, "a texture", err);
    *picture = pt_reader_queue_image(reader, path + strlen(folder) + 1, asset.data, asset.size);
    return pt_map_put(known, path, *picture, err);
}

static void decode_range(void *context, size_t begin, size_t end) {
    pt_reader *reader = context;
    for (size_t i = begin; i < end; i++) {
        queued_image *p = &PT_ITEMS(reader->queued_images, queued_image)[i];
        pt_decoding *d = &p->decoding;
        if (pt_decode_image(d, &p->error))
            p->offset = pt_reply_store_add(reader->store, d->texels, pt_decoded_size(d));
        free(d->texels);
    }
}

static void describe(const queued_image *p, cJSON *json) {
    const pt_picture *picture = &p->decoding.result;
    cJSON_AddNumberToObject(json, "texels", p->offset);
    cJSON_AddNumberToObject(json, "kind", picture->kind);
    cJSON_AddNumberToObject(json, "width", picture->width);
    cJSON_AddNumberToObject(json, "height", picture->height);
    cJSON_AddBoolToObject(json, "floats", picture->floats);
    if (picture->kind == PT_PICTURE)
        return;
    cJSON_AddNumberToObject(json, "depth", picture->depth);
    pt_json_add(json, "placement",
                cJSON_CreateDoubleArray(picture->placement, PT_COUNT(picture->placement)));
}

bool pt_reader_decode_images(pt_reader *reader, pt_decode_purpose purpose, pt_error *err) {
    if (!pt_buffer_check(&reader->queued_images, err))
        return false;
    queued_image *queue = PT_ITEMS(reader->queued_images, queued_image);
    size_t count = PT_ITEM_COUNT(reader->queued_images, queued_image);
    for (size_t i = 0; i < count; i++)
        queue[i].decoding.purpose = purpose;
    pt_parallel_for(count, 1, decode_range, reader);
    for (size_t i = 0; i < count; i++) {
        const queued_image *p = &queue[i];
        cJSON *json = cJSON_CreateObject();
        pt_json_push(reader->images, json);
        if (!p->error.kind) {
            describe(p, json);
            continue;
        }
        *err = p->error;
        if (p->name)
            pt_error_prepend(err, "%s", p->name);
        if (purpose != PT_DECODE_TEXTURE || !pt_reader_skip_optional(reader, "a texture", err))
            return false;
    }
    return true;
}
