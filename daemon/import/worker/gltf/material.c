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

static void copy_number(const conversion *c, const cJSON *holder, const char *source,
                        const char *key, double fallback, double least, double most) {
    cJSON_AddNumberToObject(c->values, key,
                            pt_gltf_number_within(c->gltf, holder, source, fallback, least, most));
}

static void copy_color(const conversion *c, const cJSON *holder, const char *source,
                       const char *key, double fallback, double most) {
    pt_gltf_color_spec spec = {.fallback = fallback, .factor = 1, .most = most};
    pt_json_add(c->values, key, pt_gltf_color(c->gltf, holder, source, spec));
}

static bool read_normal_map(const conversion *c, const cJSON *holder, const char *source,
                            const char *key, const char *scale_key, pt_error *err) {
    const cJSON *info = pt_json_get(holder, source);
    if (info)
        copy_number(c, info, "scale", scale_key, 1, -1e12, 1e12);
    return read_map(c, holder, source, key, err);
}

static void copy_base_color(const conversion *c, const cJSON *holder, const char *source) {
    pt_gltf_color_spec spec = {.fallback = 1, .factor = 1, .most = 1, .has_alpha = c->has_alpha};
    pt_json_add(c->values, "base_color", pt_gltf_color(c->gltf, holder, source, spec));
}

static bool read_metallic_roughness(const conversion *c, pt_error *err) {
    const cJSON *pbr = pt_json_get(c->source, "pbrMetallicRoughness");
    const cJSON *specular = extension(c, "specular"), *ior = extension(c, "ior");
    copy_base_color(c, pbr, "baseColorFactor");
    copy_number(c, pbr, "metallicFactor", "metallic", 1, 0, 1);
    copy_number(c, pbr, "roughnessFactor", "roughness", 1, 0, 1);
    copy_number(c, specular, "specularFactor", "specular", 1, 0, 1);
    if (pt_json_get(specular, "specularColorFactor"))
        copy_color(c, specular, "specularColorFactor", "specular_color", 1, 1e18);
    if (pt_json_number(ior, "ior", 1.5) == 0) /* An ior of 0 stands for infinity. */
        cJSON_AddNumberToObject(c->values, "ior", 1000);
    else if (ior)
        copy_number(c, ior, "ior", "ior", 1.5, 1, 1000);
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
    copy_base_color(c, pbr, "diffuseFactor");
    cJSON_AddNumberToObject(c->values, "metallic", 0);
    cJSON_AddNumberToObject(c->values, "roughness",
                            1 - pt_gltf_number_within(c->gltf, pbr, "glossinessFactor", 1, 0, 1));
    cJSON_AddNumberToObject(c->values, "specular", 1);
    copy_color(c, pbr, "specularFactor", "specular_color", 1, 1);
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
    double strength = pt_gltf_number_within(c->gltf, extension(c, "emissive_strength"),
                                            "emissiveStrength", 1, 0, INFINITY);
    pt_json_add(c->values, "emission",
                pt_gltf_color(c->gltf, holder, "emissiveFactor",
                              (pt_gltf_color_spec){.factor = strength, .most = 1e18}));
    return read_map(c, holder, "emissiveTexture", "emissive_texture", err);
}

static void copy_factors(const conversion *c) {
    const cJSON *holder = NULL;
    for (size_t i = 0; i < PT_COUNT(NUMBERS); i++)
        if ((holder = extension(c, NUMBERS[i].extension)))
            copy_number(c, holder, NUMBERS[i].source, NUMBERS[i].key, NUMBERS[i].fallback,
                        NUMBERS[i].least, NUMBERS[i].most);
    for (size_t i = 0; i < PT_COUNT(COLORS); i++)
        if ((holder = extension(c, COLORS[i].extension)))
            copy_color(c, holder, COLORS[i].source, COLORS[i].key, COLORS[i].fallback, 1);
    if ((holder = extension(c, "anisotropy"))) {
        double degrees = pt_gltf_number(c->gltf, holder, "anisotropyRotation", 0) * 180 / M_PI;
        cJSON_AddNumberToObject(c->values, "anisotropy_rotation", PT_CLAMP(degrees, -1e12, 1e12));
    }
}

static void copy_volume(const conversion *c) {
    const cJSON *volume = extension(c, "volume");
    if (!extension(c, "transmission") && !extension(c, "diffuse_transmission"))
        return;
    copy_number(c, volume, "thicknessFactor", "thickness", 0, 0, 1e12);
    if (!pt_json_get(volume, "attenuationDistance"))
        return;
    if (pt_json_number(volume, "attenuationDistance", 1) == 0)
        pt_reader_warn(c->gltf->reader, "an attenuationDistance is 0, which glTF forbids; a "
                                        "coloured volume then absorbs its light at once");
    copy_number(c, volume, "attenuationDistance", "attenuation_distance", 1, 1e-12, 1e12);
    copy_color(c, volume, "attenuationColor", "attenuation_color", 1, 1);
}

static void copy_alpha_and_sides(const conversion *c) {
    bool masked = pt_json_is(c->source, "alphaMode", "MASK");
    const cJSON *mode = pt_json_get(c->source, "alphaMode");
    if (pt_gltf_flag(c->gltf, c->source, "doubleSided", false))
        cJSON_AddTrueToObject(c->values, "double_sided");
    if (c->has_alpha)
        cJSON_AddStringToObject(c->values, "alpha_mode", masked ? "mask" : "blend");
    else if (mode && !cJSON_IsNull(mode) && !pt_json_is(c->source, "alphaMode", "OPAQUE"))
        pt_gltf_warn_of_enum(c->gltf, mode, "OPAQUE, MASK or BLEND", "the material is opaque");
    if (masked)
        copy_number(c, c->source, "alphaCutoff", "alpha_cutoff", 0.5, 0, 1e12);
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
