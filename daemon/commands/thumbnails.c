/* scene.textures: the textures of a material, its model's own included, with their thumbnails. */
#include "daemon/commands/handlers.h"

#include "daemon/commands/reading.h"
#include "daemon/image/image.h"
#include "daemon/scene/json/entry.h"
#include "gpu/kernel/film/picture.h"

#include <stdlib.h>

/* A thumbnail's pixel is the mean of this many texels each way, so that its cost does not grow with
 * the texture's size. */
enum { TAPS = 4 };

static uint8_t mean_of_taps(const pt_image_data *image, const pt_image *thumbnail, uint32_t x,
                            uint32_t y, uint32_t channel) {
    float sum = 0;
    for (uint64_t tap = 0; tap < (uint64_t)TAPS * TAPS; tap++) {
        uint64_t column =
            ((uint64_t)x * TAPS + tap % TAPS) * image->width / TAPS / thumbnail->width;
        uint64_t row = ((uint64_t)y * TAPS + tap / TAPS) * image->height / TAPS / thumbnail->height;
        sum += pt_image_channel(image, 4 * (row * image->width + column) + channel);
    }
    float mean = fminf(fmaxf(sum / (TAPS * TAPS), 0), 1);
    return (uint8_t)lroundf(255 * (image->floats && channel < 3 ? pt_encode_srgb(mean) : mean));
}

static bool add_thumbnail(const pt_image_data *image, double side, cJSON *about, pt_error *err) {
    double scale = fmin(1, side / PT_MAX(image->width, image->height));
    pt_image thumbnail = {.width = (uint32_t)fmax(1, round(scale * image->width)),
                          .height = (uint32_t)fmax(1, round(scale * image->height)),
                          .channels = 4};
    uint8_t *pixels = pt_alloc((size_t)thumbnail.width * thumbnail.height, 4, err);
    if (!pixels)
        return false;
    thumbnail.pixels = pixels;
    for (uint32_t y = 0, at = 0; y < thumbnail.height; y++)
        for (uint32_t x = 0; x < thumbnail.width; x++)
            for (uint32_t channel = 0; channel < 4; channel++)
                pixels[at++] = mean_of_taps(image, &thumbnail, x, y, channel);
    pt_buffer file = {0}, text = {0};
    bool done = pt_image_encode(&thumbnail, PT_FORMAT_PNG, 0, &file, err) &&
                pt_base64_encode(&file, &text, err);
    if (done)
        cJSON_AddStringToObject(about, "thumbnail", pt_buffer_text(&text));
    pt_buffer_free(&text);
    pt_buffer_free(&file);
    free(pixels);
    return done;
}

static bool list_textures(pt_reading *reading, pt_error *err) {
    const char *key = pt_json_string(reading->params, "material", "");
    const pt_scene_material *material =
        pt_table_get(reading->shared->scene->graph->tables[PT_MATERIALS], key);
    if (!material)
        return pt_fail(err, PT_E_NOT_FOUND, "material: the scene has no \"%.200s\"", key);
    double side = pt_json_number(reading->params, "size", 128);
    cJSON *textures = cJSON_AddObjectToObject(reading->reply.result, "textures");
    for (int which = 0; which < PT_MAP_COUNT; which++) {
        const pt_material_map *map = &material->maps[which];
        if (!map->file)
            continue;
        const pt_image_data *image = &map->file->images[map->image];
        cJSON *about = cJSON_AddObjectToObject(textures, pt_map_keys[which]);
        cJSON_AddNumberToObject(about, "width", image->width);
        cJSON_AddNumberToObject(about, "height", image->height);
        if (!add_thumbnail(image, side, about, err))
            return false;
    }
    return true;
}

bool pt_command_scene_textures(pt_workers *codec_pool, pt_call *call, pt_error *err) {
    const pt_named_scene *named = pt_call_scene(call, pt_name_param(call, "scene"), err);
    if (!named)
        return false;
    pt_reading reading = {.shared = named->shared, .reply = {.result = cJSON_CreateObject()}};
    return pt_reading_start(codec_pool, call, reading, list_textures, err);
}
