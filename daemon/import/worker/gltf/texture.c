/* Reads glTF's textures, samplers and images into a material's maps. */
#include "daemon/import/worker/gltf/gltf.h"

#include "base/text.h"

#include <math.h>

/* Reads the file's image at `index` and queues it for decoding. */
static bool queue_image(pt_gltf *gltf, uint32_t index, uint32_t *image, pt_error *err) {
    const cJSON *json = gltf->images.items[index];
    const char *uri = pt_json_string(json, "uri", NULL);
    pt_arena *arena = &gltf->reader->arena;
    const char *name = uri && !pt_starts_with(uri, "data:")
                           ? pt_arena_printf(arena, err, "%s", uri)
                           : pt_arena_printf(arena, err, "images[%u]", index);
    if (!name)
        return false;
    pt_gltf_bytes bytes;
    size_t stride = 0;
    bool found =
        uri ? pt_gltf_read_uri(gltf, uri, &bytes, err)
            : pt_gltf_read_view(gltf, pt_json_get(json, "bufferView"), &bytes, &stride, err);
    if (found)
        *image = pt_reader_queue_image(gltf->reader, name, bytes.data, bytes.size);
    return found;
}

/* Gives the image's index in the model; or PT_NO_INDEX, with a warning, if it cannot be read. */
static bool find_image(pt_gltf *gltf, const cJSON *reference, uint32_t *image, pt_error *err) {
    uint32_t index = 0;
    if (!pt_gltf_index(&gltf->images, reference, &index, err))
        return false;
    uint32_t *known = &gltf->image_numbers[index];
    if (!*known) {
        bool found = queue_image(gltf, index, image, err);
        if (!found && !pt_reader_skip_optional(gltf->reader, "a texture", err))
            return false;
        *known = found ? *image + 1 : PT_NO_INDEX;
    }
    *image = *known == PT_NO_INDEX ? PT_NO_INDEX : *known - 1;
    return true;
}

static const char *wrap_name(pt_gltf *gltf, const cJSON *sampler, const char *key) {
    enum { REPEAT = 10497, CLAMP_TO_EDGE = 33071, MIRRORED_REPEAT = 33648 };
    double mode = pt_gltf_number(gltf, sampler, key, REPEAT);
    if (mode != REPEAT && mode != CLAMP_TO_EDGE && mode != MIRRORED_REPEAT)
        pt_gltf_warn_of_enum(gltf, pt_json_get(sampler, key), "10497, 33071 or 33648",
                             "the texture repeats");
    return mode == CLAMP_TO_EDGE ? "clamp" : mode == MIRRORED_REPEAT ? "mirror" : "repeat";
}

/* minFilter is not read: a path tracer averages many samples in a pixel, and needs no mipmaps. */
static const char *filter_name(pt_gltf *gltf, const cJSON *sampler) {
    enum { NEAREST = 9728, LINEAR };
    double filter = pt_gltf_number(gltf, sampler, "magFilter", LINEAR);
    if (filter != NEAREST && filter != LINEAR)
        pt_gltf_warn_of_enum(gltf, pt_json_get(sampler, "magFilter"), "9728 or 9729",
                             "the filter is linear");
    return filter == NEAREST ? "nearest" : "linear";
}

/* The reference to the best image that can be decoded, or NULL. */
static const cJSON *choose_source(pt_gltf *gltf, const cJSON *texture) {
    const cJSON *webp = pt_json_get(pt_gltf_extension(texture, "EXT_texture_webp"), "source");
    const cJSON *source = webp ? webp : pt_json_get(texture, "source");
    if (source)
        return source;
    const cJSON *extensions = pt_json_get(texture, "extensions");
    if (pt_gltf_extension(texture, "KHR_texture_basisu"))
        pt_reader_warn(gltf->reader,
                       "KTX2 textures (KHR_texture_basisu) are not supported and are left out");
    else if (cJSON_IsObject(extensions) && extensions->child)
        pt_reader_warn(gltf->reader, "a texture whose only source is in %s is left out",
                       extensions->child->string);
    else
        pt_reader_warn(gltf->reader, "a texture without a source is left out");
    return NULL;
}

bool pt_gltf_read_map(pt_gltf *gltf, const cJSON *info, cJSON *material, const char *key,
                      pt_error *err) {
    if (!info)
        return true;
    const cJSON *texture = pt_gltf_item(&gltf->textures, pt_json_get(info, "index"), err);
    const cJSON *transform = pt_gltf_extension(info, "KHR_texture_transform"),
                *sampler = pt_json_get(texture, "sampler");
    if (!texture)
        return false;
    if (sampler) {
        sampler = pt_gltf_item(&gltf->samplers, sampler, err);
        if (!sampler)
            return false;
    }
    double set =
        pt_gltf_number(gltf, transform, "texCoord", pt_gltf_number(gltf, info, "texCoord", 0));
    if (set != 0 && set != 1) {
        pt_reader_warn(gltf->reader,
                       "textures on TEXCOORD_%g are left out: only sets 0 and 1 are read", set);
        return true;
    }
    const cJSON *source = choose_source(gltf, texture);
    uint32_t image = PT_NO_INDEX;
    if (source && !find_image(gltf, source, &image, err))
        return false;
    if (image == PT_NO_INDEX)
        return true;
    cJSON *map = cJSON_AddObjectToObject(pt_json_get(material, "maps"), key);
    cJSON_AddNumberToObject(map, "picture", image);
    if (set == 1)
        cJSON_AddNumberToObject(map, "tex_coord", set);
    cJSON_AddStringToObject(map, "wrap_u", wrap_name(gltf, sampler, "wrapS"));
    cJSON_AddStringToObject(map, "wrap_v", wrap_name(gltf, sampler, "wrapT"));
    cJSON_AddStringToObject(map, "filter", filter_name(gltf, sampler));
    cJSON_AddNumberToObject(map, "rotation",
                            pt_gltf_number(gltf, transform, "rotation", 0) * 180 / M_PI);
    static const char *const pairs[] = {"scale", "offset"};
    for (size_t i = 0; i < PT_COUNT(pairs); i++) {
        pt_gltf_check_numbers(gltf, transform, pairs[i], 2);
        if (pt_json_get(transform, pairs[i]))
            pt_json_add(map, pairs[i], cJSON_Duplicate(pt_json_get(transform, pairs[i]), true));
    }
    return true;
}
