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
} queued_picture;

uint32_t pt_reader_queue_picture(pt_reader *reader, const char *name, const void *data,
                                 size_t size) {
    uint32_t index = PT_ITEM_COUNT(reader->queued_pictures, queued_picture);
    queued_picture picture = {name, {data, size, reader->policy->max_texture_pixels}};
    pt_buffer_append(&reader->queued_pictures, &picture, sizeof picture);
    return index;
}

bool pt_reader_find_picture(pt_reader *reader, pt_map *known, const char *folder, const char *name,
                            uint32_t *picture, pt_error *err) {
    *picture = PT_NO_INDEX;
    const char *path = pt_arena_printf(&reader->arena, err, "%s/%s", folder, name);
    if (!path || !*name || (*picture = pt_map_get(known, path)) != PT_MAP_MISSING)
        return path != NULL;
    pt_asset asset;
    if (!pt_reader_open(reader, folder, name, &asset, err))
        return pt_reader_do_without(reader, "a texture", err);
    *picture = pt_reader_queue_picture(reader, path + strlen(folder) + 1, asset.data, asset.size);
    return pt_map_put(known, path, *picture, err);
}

static void decode_range(void *context, size_t begin, size_t end) {
    pt_reader *reader = context;
    for (size_t i = begin; i < end; i++) {
        queued_picture *p = &PT_ITEMS(reader->queued_pictures, queued_picture)[i];
        pt_decoding *d = &p->decoding;
        if (pt_decode_picture(d, &p->error))
            p->offset = pt_reply_store_add(reader->store, d->texels, pt_decoded_size(d));
        free(d->texels);
    }
}

static void describe(const queued_picture *p, cJSON *json) {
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

bool pt_reader_decode_pictures(pt_reader *reader, bool required, pt_error *err) {
    if (!pt_buffer_check(&reader->queued_pictures, err))
        return false;
    queued_picture *queue = PT_ITEMS(reader->queued_pictures, queued_picture);
    size_t count = PT_ITEM_COUNT(reader->queued_pictures, queued_picture);
    for (size_t i = 0; i < count; i++)
        queue[i].decoding.is_texture = !required;
    pt_parallel_for(count, 1, decode_range, reader);
    for (size_t i = 0; i < count; i++) {
        const queued_picture *p = &queue[i];
        cJSON *json = cJSON_CreateObject();
        pt_json_push(reader->pictures, json);
        if (!p->error.kind) {
            describe(p, json);
            continue;
        }
        *err = p->error;
        if (p->name)
            pt_error_prepend(err, "%s", p->name);
        if (required || !pt_reader_do_without(reader, "a texture", err))
            return false;
    }
    return true;
}
