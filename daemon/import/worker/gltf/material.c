/* Converts glTF's materials, with their extensions, to the keys of a scene document's materials. */
#include "daemon/import/worker/gltf/gltf.h"

#include <math.h>
#include <stdio.h>

/* Tables of what the extensions KHR_materials_<extension> hold. `source` is glTF's name for a value
 * and `key` is the document's; `fallback` is glTF's default, and the range is the document's. */
static const struct {
    const char *extension, *source, *key;
    double fallback, least, most;
} NUMBERS[] = {
    {"transmission", "transmissionFactor", "transmission", 0, 0, 1},
    {"diffuse_transmission", "diffuseTransmissionFactor", "diffuse_transmission", 0, 0, 1},
    {"dispersion", "dispersion", "dispersion", 0, 0, 100},
    {"clearcoat", "clearcoatFactor", "clearcoat", 0, 0, 1},
    {"clearcoat", "clearcoatRoughnessFactor", "clearcoat_roughness", 0, 0, 1},
    {"sheen", "sheenRoughnessFactor", "sheen_roughness", 0, 0, 1},
    {"anisotropy", "anisotropyStrength", "anisotropy_strength", 0, 0, 1},
    {"iridescence", "iridescenceFactor", "iridescence", 0, 0, 1},
    {"iridescence", "iridescenceIor", "iridescence_ior", 1.3, 1, 1000},
    {"iridescence", "iridescenceThicknessMinimum", "iridescence_thickness_minimum", 100, 0, 1e6},
    {"iridescence", "iridescenceThicknessMaximum", "iridescence_thickness_maximum", 400, 0, 1e6}};

static const struct {
    const char *extension, *source, *key;
    double fallback;
} COLORS[] = {
    {"diffuse_transmission", "diffuseTransmissionColorFactor", "diffuse_transmission_color", 1},
    {"sheen", "sheenColorFactor", "sheen_color", 0}};

static const struct {
    const char *extension, *source, *key;
} MAPS[] = {{"transmission", "transmissionTexture", "transmission_texture"},
            {"diffuse_transmission", "diffuseTransmissionTexture", "diffuse_transmission_texture"},
            {"diffuse_transmission", "diffuseTransmissionColorTexture",
             "diffuse_transmission_color_texture"},
            {"clearcoat", "clearcoatTexture", "clearcoat_texture"},
            {"clearcoat", "clearcoatRoughnessTexture", "clearcoat_roughness_texture"},
            {"sheen", "sheenColorTexture", "sheen_color_texture"},
            {"sheen", "sheenRoughnessTexture", "sheen_roughness_texture"},
            {"anisotropy", "anisotropyTexture", "anisotropy_texture"},
            {"iridescence", "iridescenceTexture", "iridescence_texture"},
            {"iridescence", "iridescenceThicknessTexture", "iridescence_thickness_texture"}};

typedef struct {
    pt_gltf *gltf;
    const cJSON *source;
    cJSON *json, *values;
    bool has_alpha;
} conversion;

static const cJSON *extension(const conversion *c, const char *suffix) {
    char name[64];
    snprintf(name, sizeof name, "KHR_materials_%s", suffix);
    return pt_gltf_extension(c->source, name);
}

static bool read_map(const conversion *c, const cJSON *holder, const char *source, const char *key,
                     pt_error *err) {
    return pt_gltf_read_map(c->gltf, pt_json_get(holder, source), c->json, key, err) ||
           pt_fail_in(err, "%s", source);
}

static bool read_normal_map(const conversion *c, const cJSON *holder, const char *source,
                            const char *key, const char *scale_key, pt_error *err) {
    const cJSON *info = pt_json_get(holder, source);
    if (info)
        pt_gltf_copy_number(c->values, scale_key, pt_json_number(info, "scale", 1), -1e12, 1e12);
    return read_map(c, holder, source, key, err);
}

static void copy_base_color(const conversion *c, const cJSON *color) {
    pt_gltf_copy_color(c->values, "base_color", color, 1, c->has_alpha ? 4 : 3, 1, 1);
}

static bool read_metallic_roughness(const conversion *c, pt_error *err) {
    const cJSON *pbr = pt_json_get(c->source, "pbrMetallicRoughness");
    const cJSON *specular = extension(c, "specular"), *ior = extension(c, "ior");
    copy_base_color(c, pt_json_get(pbr, "baseColorFactor"));
    pt_gltf_copy_number(c->values, "metallic", pt_json_number(pbr, "metallicFactor", 1), 0, 1);
    pt_gltf_copy_number(c->values, "roughness", pt_json_number(pbr, "roughnessFactor", 1), 0, 1);
    pt_gltf_copy_number(c->values, "specular", pt_json_number(specular, "specularFactor", 1), 0, 1);
    const cJSON *tint = pt_json_get(specular, "specularColorFactor");
    if (tint)
        pt_gltf_copy_color(c->values, "specular_color", tint, 1, 3, 1, 1e18);
    double index = pt_json_number(ior, "ior", 1.5);
    if (ior) /* An ior of 0 stands for infinity. */
        pt_gltf_copy_number(c->values, "ior", index == 0 ? INFINITY : index, 1, 1000);
    if (!read_map(c, pbr, "baseColorTexture", "base_color_texture", err))
        return false;
    if (!read_map(c, pbr, "metallicRoughnessTexture", "metallic_roughness_texture", err))
        return false;
    if (!read_map(c, specular, "specularTexture", "specular_texture", err))
        return false;
    return read_map(c, specular, "specularColorTexture", "specular_color_texture", err);
}

/* With a huge index of refraction, F0 equals the specular colour, which is how the
 * specular-glossiness model defines it. */
static bool read_specular_glossiness(const conversion *c, const cJSON *pbr, pt_error *err) {
    copy_base_color(c, pt_json_get(pbr, "diffuseFactor"));
    cJSON_AddNumberToObject(c->values, "metallic", 0);
    pt_gltf_copy_number(c->values, "roughness", 1 - pt_json_number(pbr, "glossinessFactor", 1), 0,
                        1);
    cJSON_AddNumberToObject(c->values, "specular", 1);
    pt_gltf_copy_color(c->values, "specular_color", pt_json_get(pbr, "specularFactor"), 1, 3, 1, 1);
    cJSON_AddNumberToObject(c->values, "ior", 1000);
    if (!read_map(c, pbr, "diffuseTexture", "base_color_texture", err))
        return false;
    if (!read_map(c, pbr, "specularGlossinessTexture", "specular_color_texture", err))
        return false;
    return read_map(c, pbr, "specularGlossinessTexture", "glossiness_texture", err);
}

/* What an unlit material says of emission is only a fallback for other renderers. */
static bool read_emission(const conversion *c, pt_error *err) {
    bool unlit = extension(c, "unlit");
    const cJSON *holder = unlit ? NULL : c->source;
    if (unlit)
        cJSON_AddTrueToObject(c->values, "unlit");
    pt_gltf_copy_color(c->values, "emission", pt_json_get(holder, "emissiveFactor"), 0, 3,
                       pt_json_number(extension(c, "emissive_strength"), "emissiveStrength", 1),
                       1e18);
    return read_map(c, holder, "emissiveTexture", "emissive_texture", err);
}

static void copy_factors(const conversion *c) {
    const cJSON *holder = NULL;
    for (size_t i = 0; i < PT_COUNT(NUMBERS); i++)
        if ((holder = extension(c, NUMBERS[i].extension)))
            pt_gltf_copy_number(c->values, NUMBERS[i].key,
                                pt_json_number(holder, NUMBERS[i].source, NUMBERS[i].fallback),
                                NUMBERS[i].least, NUMBERS[i].most);
    for (size_t i = 0; i < PT_COUNT(COLORS); i++)
        if ((holder = extension(c, COLORS[i].extension)))
            pt_gltf_copy_color(c->values, COLORS[i].key, pt_json_get(holder, COLORS[i].source),
                               COLORS[i].fallback, 3, 1, 1);
    if ((holder = extension(c, "anisotropy")))
        pt_gltf_copy_number(c->values, "anisotropy_rotation",
                            pt_json_number(holder, "anisotropyRotation", 0) * 180 / M_PI, -1e12,
                            1e12);
}

static void copy_volume(const conversion *c) {
    const cJSON *volume = extension(c, "volume");
    if (!extension(c, "transmission") && !extension(c, "diffuse_transmission"))
        return;
    pt_gltf_copy_number(c->values, "thickness", pt_json_number(volume, "thicknessFactor", 0), 0,
                        1e12);
    if (!pt_json_get(volume, "attenuationDistance"))
        return;
    pt_gltf_copy_number(c->values, "attenuation_distance",
                        pt_json_number(volume, "attenuationDistance", 1), 1e-12, 1e12);
    pt_gltf_copy_color(c->values, "attenuation_color", pt_json_get(volume, "attenuationColor"), 1,
                       3, 1, 1);
}

static void copy_alpha_and_sides(const conversion *c) {
    bool masked = pt_json_is(c->source, "alphaMode", "MASK");
    if (pt_json_bool(c->source, "doubleSided", false))
        cJSON_AddTrueToObject(c->values, "double_sided");
    if (c->has_alpha)
        cJSON_AddStringToObject(c->values, "alpha_mode", masked ? "mask" : "blend");
    if (masked)
        pt_gltf_copy_number(c->values, "alpha_cutoff",
                            pt_json_number(c->source, "alphaCutoff", 0.5), 0, 1e12);
}

/* Occlusion and thickness textures are not read: they approximate, for rasterizers, what a path
 * tracer gets from the geometry. */
static bool read_other_maps(const conversion *c, pt_error *err) {
    for (size_t i = 0; i < PT_COUNT(MAPS); i++)
        if (!read_map(c, extension(c, MAPS[i].extension), MAPS[i].source, MAPS[i].key, err))
            return false;
    if (!read_normal_map(c, c->source, "normalTexture", "normal_texture", "normal_scale", err))
        return false;
    return read_normal_map(c, extension(c, "clearcoat"), "clearcoatNormalTexture",
                           "clearcoat_normal_texture", "clearcoat_normal_scale", err);
}

bool pt_gltf_read_material(pt_gltf *gltf, const cJSON *material, pt_error *err) {
    cJSON *json = pt_reader_add_material(gltf->reader, pt_json_string(material, "name", NULL));
    const conversion c = {.gltf = gltf,
                          .source = material,
                          .json = json,
                          .values = pt_json_get(json, "values"),
                          .has_alpha = pt_json_is(material, "alphaMode", "MASK") ||
                                       pt_json_is(material, "alphaMode", "BLEND")};
    const cJSON *glossy = extension(&c, "pbrSpecularGlossiness");
    bool has_base =
        glossy ? read_specular_glossiness(&c, glossy, err) : read_metallic_roughness(&c, err);
    if (!has_base)
        return false;
    if (!read_emission(&c, err))
        return false;
    copy_factors(&c);
    copy_volume(&c);
    copy_alpha_and_sides(&c);
    return read_other_maps(&c, err);
}
