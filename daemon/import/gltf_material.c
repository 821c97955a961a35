/* glTF's materials, textures and images, as the keys of a scene document. */
#include "daemon/import/gltf.h"

#include "base/text.h"

#include <math.h>

/* Sets *picture to PT_NO_INDEX, with a warning, if the image cannot be had. */
static bool find_picture(pt_gltf *gltf, const cJSON *reference, uint32_t *picture, pt_error *err) {
    uint32_t index = 0;
    if (!pt_gltf_index(&gltf->images, reference, &index, err))
        return false;
    uint32_t *known = &gltf->image_pictures[index];
    if (!*known) {
        const cJSON *image = gltf->images.items[index];
        const char *uri = pt_json_string(image, "uri", NULL);
        pt_arena *arena = &gltf->reader->arena;
        const char *name = uri && !pt_starts_with(uri, "data:")
                               ? pt_arena_printf(arena, err, "%s", uri)
                               : pt_arena_printf(arena, err, "images[%u]", index);
        pt_bytes bytes;
        size_t stride = 0;
        bool found = name && (uri ? pt_gltf_read_uri(gltf, uri, &bytes, err)
                                  : pt_gltf_read_view(gltf, pt_json_get(image, "bufferView"),
                                                      &bytes, &stride, err));
        if (!found && !pt_reader_do_without(gltf->reader, "a texture", err))
            return false;
        *known = found ? pt_reader_queue_picture(gltf->reader, name, bytes.data, bytes.size) + 1
                       : PT_NO_INDEX;
    }
    *picture = *known == PT_NO_INDEX ? PT_NO_INDEX : *known - 1;
    return true;
}

static const char *wrap_name(const cJSON *sampler, const char *key) {
    enum { CLAMP_TO_EDGE = 33071, MIRRORED_REPEAT = 33648 };
    double mode = pt_json_number(sampler, key, 0);
    return mode == CLAMP_TO_EDGE ? "clamp" : mode == MIRRORED_REPEAT ? "mirror" : "repeat";
}

static bool read_map(pt_gltf *gltf, const cJSON *info, cJSON *material, const char *key,
                     pt_error *err) {
    enum { NEAREST = 9728 };
    if (!info)
        return true;
    const cJSON *texture = pt_gltf_item(&gltf->textures, pt_json_get(info, "index"), err);
    const cJSON *transform = pt_gltf_extension(info, "KHR_texture_transform"),
                *sampler = pt_json_get(texture, "sampler");
    if (!texture || (sampler && !(sampler = pt_gltf_item(&gltf->samplers, sampler, err))))
        return false;
    if (pt_json_number(transform, "texCoord", pt_json_number(info, "texCoord", 0)) != 0) {
        pt_reader_warn(gltf->reader, "textures on a second set of coordinates are left out");
        return true;
    }
    uint32_t picture = PT_NO_INDEX;
    if (pt_json_get(texture, "source") &&
        !find_picture(gltf, pt_json_get(texture, "source"), &picture, err))
        return false;
    if (picture == PT_NO_INDEX)
        return true;
    cJSON *map = cJSON_AddObjectToObject(pt_json_get(material, "maps"), key);
    cJSON_AddNumberToObject(map, "picture", picture);
    cJSON_AddStringToObject(map, "wrap_u", wrap_name(sampler, "wrapS"));
    cJSON_AddStringToObject(map, "wrap_v", wrap_name(sampler, "wrapT"));
    cJSON_AddStringToObject(
        map, "filter", pt_json_number(sampler, "magFilter", 0) == NEAREST ? "nearest" : "linear");
    cJSON_AddNumberToObject(map, "rotation", pt_json_number(transform, "rotation", 0) * 180 / M_PI);
    pt_json_add(map, "scale", cJSON_Duplicate(pt_json_get(transform, "scale"), true));
    pt_json_add(map, "offset", cJSON_Duplicate(pt_json_get(transform, "offset"), true));
    return true;
}

/* Exporters round and overshoot, so values are brought into range and not refused. */
static void copy_number(cJSON *values, const char *key, const cJSON *source, const char *source_key,
                        double fallback, double least, double most) {
    cJSON_AddNumberToObject(values, key,
                            fmin(fmax(pt_json_number(source, source_key, fallback), least), most));
}

static void copy_color(cJSON *values, const char *key, const cJSON *source, double fallback,
                       int count, double factor, double most) {
    double color[4] = {fallback, fallback, fallback, 1};
    pt_json_doubles(source, color, 4);
    for (int i = 0; i < count; i++)
        color[i] = fmin(fmax(color[i] * factor, 0), most);
    pt_json_add(values, key, cJSON_CreateDoubleArray(color, count));
}

static void copy_transmission(cJSON *values, const cJSON *material) {
    const cJSON *transmission = pt_gltf_extension(material, "KHR_materials_transmission");
    const cJSON *volume = pt_gltf_extension(material, "KHR_materials_volume");
    if (!transmission)
        return;
    copy_number(values, "transmission", transmission, "transmissionFactor", 0, 0, 1);
    copy_number(values, "thickness", volume, "thicknessFactor", 0, 0, 1e12);
    if (pt_json_get(volume, "attenuationDistance")) {
        copy_number(values, "attenuation_distance", volume, "attenuationDistance", 1, 1e-12, 1e12);
        copy_color(values, "attenuation_color", pt_json_get(volume, "attenuationColor"), 1, 3, 1,
                   1);
    }
}

static void warn_of_unused_keys(pt_gltf *gltf, const cJSON *material) {
    static const char *const keys[][2] = {{NULL, "normalTexture"},
                                          {"KHR_materials_specular", "specularTexture"},
                                          {"KHR_materials_specular", "specularColorFactor"},
                                          {"KHR_materials_specular", "specularColorTexture"},
                                          {"KHR_materials_transmission", "transmissionTexture"}};
    for (size_t i = 0; i < PT_COUNT(keys); i++)
        if (pt_json_get(keys[i][0] ? pt_gltf_extension(material, keys[i][0]) : material,
                        keys[i][1]))
            pt_reader_warn(gltf->reader, "%s is not supported and is ignored", keys[i][1]);
}

/* NULL gives glTF's default material. */
bool pt_gltf_read_material(pt_gltf *gltf, const cJSON *material, pt_error *err) {
    cJSON *json = pt_reader_add_material(gltf->reader, pt_json_string(material, "name", NULL));
    cJSON *values = pt_json_get(json, "values");
    const cJSON *pbr = pt_json_get(material, "pbrMetallicRoughness"),
                *ior = pt_gltf_extension(material, "KHR_materials_ior");
    bool masked = pt_json_is(material, "alphaMode", "MASK"),
         blended = pt_json_is(material, "alphaMode", "BLEND");
    copy_color(values, "base_color", pt_json_get(pbr, "baseColorFactor"), 1,
               masked || blended ? 4 : 3, 1, 1);
    copy_number(values, "metallic", pbr, "metallicFactor", 1, 0, 1);
    copy_number(values, "roughness", pbr, "roughnessFactor", 1, 0, 1);
    copy_number(values, "specular", pt_gltf_extension(material, "KHR_materials_specular"),
                "specularFactor", 1, 0, 1);
    copy_color(values, "emission", pt_json_get(material, "emissiveFactor"), 0, 3,
               pt_json_number(pt_gltf_extension(material, "KHR_materials_emissive_strength"),
                              "emissiveStrength", 1),
               1e18);
    if (ior) /* An ior of 0 stands for infinity. */
        copy_number(values, "ior", ior, "ior", 1.5, pt_json_number(ior, "ior", 1) == 0 ? 1000 : 1,
                    1000);
    copy_transmission(values, material);
    if (pt_json_bool(material, "doubleSided", false))
        cJSON_AddTrueToObject(values, "double_sided");
    if (masked || blended)
        cJSON_AddStringToObject(values, "alpha_mode", masked ? "mask" : "blend");
    if (masked)
        copy_number(values, "alpha_cutoff", material, "alphaCutoff", 0.5, 0, 1e12);
    warn_of_unused_keys(gltf, material);
    return read_map(gltf, pt_json_get(pbr, "baseColorTexture"), json, "base_color_texture", err) &&
           read_map(gltf, pt_json_get(pbr, "metallicRoughnessTexture"), json,
                    "metallic_roughness_texture", err) &&
           read_map(gltf, pt_json_get(material, "emissiveTexture"), json, "emissive_texture", err);
}
