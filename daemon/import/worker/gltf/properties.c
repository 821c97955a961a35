/* The units and ranges here are those in which material.c, light.c and camera.c read the same
 * properties at rest. */
#include "daemon/import/worker/gltf/properties.h"

#include "base/memory.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

#define CORE "/pbrMetallicRoughness/"
#define KHR "/extensions/KHR_materials_"
#define GLOSSY KHR "pbrSpecularGlossiness/"

#define PROPERTY(kind, path_, key_, components_, least_, most_, ...)                               \
    {                                                                                              \
        .holder = PT_HOLDER_##kind, .path = path_, .key = key_, .components = (components_),       \
        .least = (least_), .most = (most_), __VA_ARGS__                                            \
    }
#define SAME(kind, path, key, components, least, most)                                             \
    PROPERTY(kind, path, key, components, least, most, .factor = 1)
#define ANGLE(kind, path, key, least, most)                                                        \
    PROPERTY(kind, path, key, 1, least, most, .factor = 180 / M_PI)

static const pt_gltf_property PROPERTIES[] = {
    SAME(MATERIAL, CORE "baseColorFactor", "base_color", 4, 0, 1),
    SAME(MATERIAL, CORE "metallicFactor", "metallic", 1, 0, 1),
    SAME(MATERIAL, CORE "roughnessFactor", "roughness", 1, 0, 1),
    SAME(MATERIAL, GLOSSY "diffuseFactor", "base_color", 4, 0, 1),
    SAME(MATERIAL, GLOSSY "specularFactor", "specular_color", 3, 0, 1),
    PROPERTY(MATERIAL, GLOSSY "glossinessFactor", "roughness", 1, 0, 1, .factor = -1, .offset = 1),
    SAME(MATERIAL, PT_EMISSIVE_FACTOR, "emission", 3, 0, 1e18),
    SAME(MATERIAL, PT_EMISSIVE_STRENGTH, "emission", 1, 0, 1e18),
    SAME(MATERIAL, "/alphaCutoff", "alpha_cutoff", 1, 0, 1e12),
    SAME(MATERIAL, "/normalTexture/scale", "normal_scale", 1, -1e12, 1e12),
    SAME(MATERIAL, KHR "anisotropy/anisotropyStrength", "anisotropy_strength", 1, 0, 1),
    ANGLE(MATERIAL, KHR "anisotropy/anisotropyRotation", "anisotropy_rotation", -1e12, 1e12),
    SAME(MATERIAL, KHR "clearcoat/clearcoatFactor", "clearcoat", 1, 0, 1),
    SAME(MATERIAL, KHR "clearcoat/clearcoatRoughnessFactor", "clearcoat_roughness", 1, 0, 1),
    SAME(MATERIAL, KHR "clearcoat/clearcoatNormalTexture/scale", "clearcoat_normal_scale", 1, -1e12,
         1e12),
    SAME(MATERIAL, KHR "diffuse_transmission/diffuseTransmissionFactor", "diffuse_transmission", 1,
         0, 1),
    SAME(MATERIAL, KHR "diffuse_transmission/diffuseTransmissionColorFactor",
         "diffuse_transmission_color", 3, 0, 1),
    SAME(MATERIAL, KHR "dispersion/dispersion", "dispersion", 1, 0, 100),
    SAME(MATERIAL, KHR "ior/ior", "ior", 1, 1, 1000),
    SAME(MATERIAL, KHR "iridescence/iridescenceFactor", "iridescence", 1, 0, 1),
    SAME(MATERIAL, KHR "iridescence/iridescenceIor", "iridescence_ior", 1, 1, 1000),
    SAME(MATERIAL, KHR "iridescence/iridescenceThicknessMinimum", "iridescence_thickness_minimum",
         1, 0, 1e6),
    SAME(MATERIAL, KHR "iridescence/iridescenceThicknessMaximum", "iridescence_thickness_maximum",
         1, 0, 1e6),
    SAME(MATERIAL, KHR "sheen/sheenColorFactor", "sheen_color", 3, 0, 1),
    SAME(MATERIAL, KHR "sheen/sheenRoughnessFactor", "sheen_roughness", 1, 0, 1),
    SAME(MATERIAL, KHR "specular/specularFactor", "specular", 1, 0, 1),
    SAME(MATERIAL, KHR "specular/specularColorFactor", "specular_color", 3, 0, 1e18),
    SAME(MATERIAL, KHR "transmission/transmissionFactor", "transmission", 1, 0, 1),
    SAME(MATERIAL, KHR "volume/thicknessFactor", "thickness", 1, 0, 1e12),
    SAME(MATERIAL, KHR "volume/attenuationDistance", "attenuation_distance", 1, 1e-12, 1e12),
    SAME(MATERIAL, KHR "volume/attenuationColor", "attenuation_color", 3, 0, 1),
    SAME(LIGHT, "/color", "color", 3, 0, 1e18),
    SAME(LIGHT, "/intensity", "intensity", 1, 0, 1e18),
    SAME(LIGHT, "/range", "range", 1, 0, 1e12),
    ANGLE(LIGHT, "/spot/innerConeAngle", "inner_cone_angle", 0, 90),
    ANGLE(LIGHT, "/spot/outerConeAngle", "outer_cone_angle", 0, 90),
    ANGLE(CAMERA, "/perspective/yfov", "fov", 1e-6, 180 - 1e-6),
    SAME(CAMERA, "/perspective/znear", "near", 1, 0, 1e12),
    SAME(CAMERA, "/perspective/zfar", "far", 1, 1e-12, 1e12),
    SAME(CAMERA, "/orthographic/znear", "near", 1, 0, 1e12),
    SAME(CAMERA, "/orthographic/zfar", "far", 1, 1e-12, 1e12),
    SAME(NODE, "/extensions/KHR_node_visibility/visible", "visible", 1, 0, 1),
};

/* These paths follow a texture's. */
static const pt_gltf_property TRANSFORMS[] = {
    SAME(MATERIAL, "/extensions/KHR_texture_transform/offset", "offset", 2, -1e12, 1e12),
    SAME(MATERIAL, "/extensions/KHR_texture_transform/scale", "scale", 2, -1e12, 1e12),
    ANGLE(MATERIAL, "/extensions/KHR_texture_transform/rotation", "rotation", -1e12, 1e12),
};

static const struct {
    const char *path, *key;
} TEXTURES[] = {
    {CORE "baseColorTexture", "base_color_texture"},
    {CORE "metallicRoughnessTexture", "metallic_roughness_texture"},
    {GLOSSY "diffuseTexture", "base_color_texture"},
    {GLOSSY "specularGlossinessTexture", "specular_color_texture"},
    {GLOSSY "specularGlossinessTexture", "glossiness_texture"},
    {"/emissiveTexture", "emissive_texture"},
    {"/normalTexture", "normal_texture"},
    {KHR "anisotropy/anisotropyTexture", "anisotropy_texture"},
    {KHR "clearcoat/clearcoatTexture", "clearcoat_texture"},
    {KHR "clearcoat/clearcoatRoughnessTexture", "clearcoat_roughness_texture"},
    {KHR "clearcoat/clearcoatNormalTexture", "clearcoat_normal_texture"},
    {KHR "diffuse_transmission/diffuseTransmissionTexture", "diffuse_transmission_texture"},
    {KHR "diffuse_transmission/diffuseTransmissionColorTexture",
     "diffuse_transmission_color_texture"},
    {KHR "iridescence/iridescenceTexture", "iridescence_texture"},
    {KHR "iridescence/iridescenceThicknessTexture", "iridescence_thickness_texture"},
    {KHR "sheen/sheenColorTexture", "sheen_color_texture"},
    {KHR "sheen/sheenRoughnessTexture", "sheen_roughness_texture"},
    {KHR "specular/specularTexture", "specular_texture"},
    {KHR "specular/specularColorTexture", "specular_color_texture"},
    {KHR "transmission/transmissionTexture", "transmission_texture"},
};

uint32_t pt_gltf_find_property(pt_holder_kind holder, const char *path,
                               pt_gltf_property found[PT_MAX_PROPERTY_KEYS]) {
    uint32_t count = 0;
    for (size_t i = 0; i < PT_COUNT(PROPERTIES); i++)
        if (PROPERTIES[i].holder == holder && strcmp(path, PROPERTIES[i].path) == 0)
            found[count++] = PROPERTIES[i];
    for (size_t i = 0; holder == PT_HOLDER_MATERIAL && i < PT_COUNT(TEXTURES); i++) {
        if (!pt_starts_with(path, TEXTURES[i].path))
            continue;
        for (size_t n = 0; n < PT_COUNT(TRANSFORMS); n++) {
            if (strcmp(path + strlen(TEXTURES[i].path), TRANSFORMS[n].path) != 0)
                continue;
            found[count] = TRANSFORMS[n];
            found[count++].texture = TEXTURES[i].key;
        }
    }
    return count;
}
