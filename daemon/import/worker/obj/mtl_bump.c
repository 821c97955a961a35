/* Tells the normal maps among an MTL's bump maps from the height maps, by their texels. */
#include "daemon/import/worker/obj/mtl.h"

#include <math.h>

typedef enum { UNCLASSIFIED, MISSING, HEIGHTS, NORMALS } content;

static void read_texel(const pt_reader *reader, const cJSON *image, uint64_t index, float rgb[4]) {
    uint64_t start = (uint64_t)pt_json_number(image, "texels", 0);
    unsigned char bytes[8] = {0};
    if (pt_json_bool(image, "floats", false) &&
        pt_reply_store_read(reader->store, start + index * 16, rgb, 16))
        return;
    size_t width = pt_json_bool(image, "shorts", false) ? 2 : 1;
    pt_reply_store_read(reader->store, start + index * 4 * width, bytes, 4 * width);
    for (size_t i = 0; i < 4; i++) /* The high byte of a 16-bit channel is its second. */
        rgb[i] = (float)bytes[(i + 1) * width - 1] / 255;
}

static bool is_grey(const float rgb[3]) {
    return fabsf(rgb[0] - rgb[1]) + fabsf(rgb[1] - rgb[2]) < 0.05f;
}

static bool is_normal(const float rgb[3]) {
    float x = 2 * rgb[0] - 1, y = 2 * rgb[1] - 1, z = 2 * rgb[2] - 1;
    return z > 0 && fabsf(sqrtf(x * x + y * y + z * z) - 1) < 0.3f;
}

/* Samples a 32 x 32 lattice of texels. The image is a normal map if most of its coloured texels are
 * unit vectors. Greys are not counted, as they also fill the gaps between a normal map's UV
 * islands. */
static content classify(const pt_reader *reader, const cJSON *image) {
    enum { SIDE = 32 };
    if (!pt_json_get(image, "texels"))
        return MISSING;
    uint64_t width = (uint64_t)pt_json_number(image, "width", 0),
             height = (uint64_t)pt_json_number(image, "height", 0);
    int coloured = 0, normals = 0;
    for (uint64_t i = 0; i < SIDE * SIDE; i++) {
        uint64_t x = (2 * (i % SIDE) + 1) * width / (2 * SIDE),
                 y = (2 * (i / SIDE) + 1) * height / (2 * SIDE);
        float rgb[4];
        read_texel(reader, image, y * width + x, rgb);
        coloured += !is_grey(rgb);
        normals += !is_grey(rgb) && is_normal(rgb);
    }
    return normals > SIDE * SIDE / 20 && 4 * normals >= 3 * coloured ? NORMALS : HEIGHTS;
}

typedef struct {
    const cJSON *json;
    content content;
} known_image;

/* Turns a material's bump map into its normal_texture or its bump_texture. */
static void resolve_bump_map(pt_reader *reader, cJSON *material, known_image *images) {
    cJSON *maps = pt_json_get(material, "maps");
    cJSON *bump = cJSON_DetachItemFromObjectCaseSensitive(maps, PT_MTL_BUMP);
    /* FBX's factor is for heights alone. */
    cJSON *factor = cJSON_DetachItemFromObjectCaseSensitive(bump, "bump_factor");
    if (bump) {
        known_image *image = &images[(size_t)pt_json_number(bump, "picture", 0)];
        if (image->content == UNCLASSIFIED)
            image->content = classify(reader, image->json);
        if (image->content == NORMALS && !pt_json_get(maps, "normal_texture"))
            pt_json_add(maps, "normal_texture", cJSON_Duplicate(bump, true));
        if (image->content == HEIGHTS && factor)
            cJSON_AddNumberToObject(bump, "strength", factor->valuedouble);
        if (image->content == HEIGHTS)
            pt_json_add(maps, "bump_texture", cJSON_Duplicate(bump, true));
    }
    cJSON_Delete(factor);
    cJSON_Delete(bump);
}

/* The -bm option waits in the map until it is known which map is the material's normal_texture. A
 * bump_texture keeps it. */
static void move_strength(cJSON *material) {
    cJSON *map = pt_json_get(pt_json_get(material, "maps"), "normal_texture");
    if (pt_json_get(map, "strength"))
        pt_json_add(pt_json_get(material, "values"), "normal_scale",
                    cJSON_DetachItemFromObjectCaseSensitive(map, "strength"));
}

bool pt_mtl_classify_bump_maps(pt_reader *reader, pt_error *err) {
    known_image *images = pt_arena_alloc(&reader->arena, (size_t)cJSON_GetArraySize(reader->images),
                                         sizeof *images, err);
    if (!images)
        return false;
    cJSON *item = NULL;
    size_t count = 0;
    cJSON_ArrayForEach (item, reader->images)
        images[count++].json = item;
    cJSON_ArrayForEach (item, reader->materials) {
        resolve_bump_map(reader, item, images);
        move_strength(item);
    }
    return true;
}
