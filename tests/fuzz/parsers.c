/* Fuzz targets that run one parser alone, with no scene, and so try far more inputs each second. */
#include "tests/fuzz/fuzz.h"

#include "daemon/import/worker/assimp/assimp.h"

#include <math.h>
#include <stdlib.h>

/* A copy of exactly that size, so that a sanitizer sees any read past its end. */
static char *exact_copy(const char *data, size_t size, size_t zeros) {
    char *copy = calloc(size + zeros + !size, 1);
    REQUIRE(copy);
    return memcpy(copy, data, size);
}

/* The input is an image file. */
bool fuzz_images(const char *data, size_t size) {
    char *copy = exact_copy(data, size, 0);
    pt_decoding d = {.data = (const unsigned char *)copy,
                     .size = size,
                     .max_pixels = fuzz_policy.max_texture_pixels,
                     .purpose = PT_DECODE_TEXTURE};
    bool decoded = pt_decode_image(&d, &(pt_error){0});
    size_t pixels = decoded ? (size_t)d.result.width * d.result.height : 0;
    REQUIRE(pixels <= d.max_pixels);
    d.result.texels = d.texels;
    for (size_t i = 0; i < 4 * pixels; i++) {
        float value = pt_image_channel(&d.result, i);
        REQUIRE(isfinite(value) && value >= 0 && (i % 4 != 3 || value <= 1));
    }
    free(d.texels);
    free(copy);
    return decoded;
}

static bool read_fbx(pt_assimp *a, const pt_asset *file) {
    pt_error err;
    REQUIRE_OK(pt_fbx_read(&a->fbx, file, &a->reader->arena, &err), err);
    const pt_fbx_object *material =
        pt_fbx_source(pt_fbx_source(a->fbx.root, "Model", NULL), "Material", NULL);
    if (pt_is_standard_surface(material)) {
        cJSON *json = pt_reader_add_material(a->reader, material->name);
        pt_convert_standard_surface(a, material, json);
        const cJSON *value = NULL;
        cJSON_ArrayForEach (value, pt_json_get(json, "values"))
            REQUIRE(isfinite(value->valuedouble));
    }
    return material != NULL;
}

static bool read_dae(pt_assimp *a, pt_asset *file) {
    return pt_assimp_patch_dae(a, file, &(pt_error){0}) &&
           pt_assimp_complete_dae(a, file, &(pt_error){0});
}

/* The input is an FBX or a COLLADA file, for all that reads it before assimp does. assimp itself
 * has known faults, and runs only in the confined importer. */
bool fuzz_interchange(const char *data, size_t size) {
    static const struct aiScene empty_scene;
    char *copy = exact_copy(data, size, 1);
    pt_asset file = {.data = copy, .size = size};
    cJSON *entry = cJSON_CreateObject();
    pt_reader reader;
    pt_reader_init(&reader, &fuzz_policy, &(pt_reply_store){.descriptor = -1}, entry);
    pt_assimp a = {.reader = &reader, .scene = &empty_scene};
    bool accepted = *copy == '<' ? read_dae(&a, &file) : read_fbx(&a, &file);
    pt_buffer_free(&a.text);
    pt_map_free(&a.hidden_ids);
    pt_map_free(&a.images);
    pt_reader_free(&reader);
    cJSON_Delete(entry);
    free(copy);
    return accepted;
}
