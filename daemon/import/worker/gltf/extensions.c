/* Checks a glTF's version and extensions. What may change the picture and is not read gets a
 * warning, or an error if the file requires it. Metadata gets neither. */
#include "daemon/import/worker/gltf/gltf.h"

#include "base/text.h"

#include <string.h>

/* KHR_texture_basisu is listed although KTX2 is not decoded: a model is of use even without those
 * textures, and each is reported in a warning. */
static const char *const SUPPORTED[] = {"EXT_mesh_gpu_instancing",
                                        "EXT_meshopt_compression",
                                        "EXT_texture_webp",
                                        "KHR_animation_pointer",
                                        "KHR_draco_mesh_compression",
                                        "KHR_lights_punctual",
                                        "KHR_materials_anisotropy",
                                        "KHR_materials_clearcoat",
                                        "KHR_materials_diffuse_transmission",
                                        "KHR_materials_dispersion",
                                        "KHR_materials_emissive_strength",
                                        "KHR_materials_ior",
                                        "KHR_materials_iridescence",
                                        "KHR_materials_pbrSpecularGlossiness",
                                        "KHR_materials_sheen",
                                        "KHR_materials_specular",
                                        "KHR_materials_transmission",
                                        "KHR_materials_unlit",
                                        "KHR_materials_variants",
                                        "KHR_materials_volume",
                                        "KHR_mesh_quantization",
                                        "KHR_node_visibility",
                                        "KHR_texture_basisu",
                                        "KHR_texture_transform",
                                        NULL};

/* These say nothing of a picture: they hold descriptions, sound, physics or hints for a user
 * interface. MSFT_lod adds only coarser copies of what the core already has. */
static const char *const METADATA[] = {"AGI_stk_metadata",         "EXT_feature_metadata",
                                       "EXT_instance_features",    "EXT_mesh_features",
                                       "EXT_mesh_manifold",        "EXT_structural_metadata",
                                       "FB_geometry_metadata",     "GODOT_single_root",
                                       "GRIFFEL_bim_data",         "KHR_audio",
                                       "KHR_audio_emitter",        "KHR_audio_graph",
                                       "KHR_collision_shapes",     "KHR_implicit_shapes",
                                       "KHR_node_hoverability",    "KHR_node_selectability",
                                       "KHR_physics_rigid_bodies", "KHR_xmp",
                                       "KHR_xmp_json_ld",          "MPEG_audio_spatial",
                                       "MSFT_audio_emitter",       "MSFT_lod",
                                       "OMI_audio_emitter",        "OMI_collider",
                                       "OMI_physics_body",         "OMI_physics_joint",
                                       "OMI_physics_shape",        NULL};

/* Other encodings of data that the core holds too, unless the file requires the extension. */
static const char *const WITH_FALLBACK[] = {"EXT_texture_astc",
                                            "EXT_texture_avif",
                                            "KHR_meshopt_compression",
                                            "MSFT_packing_normalRoughnessMetallic",
                                            "MSFT_packing_occlusionRoughnessMetallic",
                                            "MSFT_texture_dds",
                                            NULL};

static bool is_among(const char *name, size_t length, const char *const *names) {
    for (; *names; names++)
        if (strlen(*names) == length && memcmp(name, *names, length) == 0)
            return true;
    return false;
}

bool pt_gltf_is_metadata(const char *extension, size_t length) {
    return is_among(extension, length, METADATA);
}

static bool is_supported(const char *extension) {
    return is_among(extension, strlen(extension), SUPPORTED);
}

static void warn_if_missed(pt_gltf *gltf, const char *extension) {
    size_t length = strlen(extension);
    if (!is_supported(extension) && !pt_gltf_is_metadata(extension, length) &&
        !is_among(extension, length, WITH_FALLBACK))
        pt_reader_warn(gltf->reader, "the extension %s is not supported and is ignored", extension);
}

/* Exporters forget to list extensions in extensionsUsed, so the whole file is searched. The JSON
 * parser limits the depth. */
static void warn_of_extensions_within(pt_gltf *gltf, const cJSON *value) {
    for (const cJSON *child = value->child; child; child = child->next) {
        const char *key = child->string ? child->string : "";
        if (!child->child || strcmp(key, "extras") == 0)
            continue;
        if (strcmp(key, "extensions") != 0 || !cJSON_IsObject(child)) {
            warn_of_extensions_within(gltf, child);
            continue;
        }
        for (const cJSON *extension = child->child; extension; extension = extension->next) {
            warn_if_missed(gltf, extension->string);
            if (is_supported(extension->string))
                warn_of_extensions_within(gltf, extension);
        }
    }
}

/* A later minor version may be read as 2.0, unless its minVersion says otherwise. */
static bool check_version(pt_gltf *gltf, pt_error *err) {
    const cJSON *asset = pt_json_get(gltf->root, "asset");
    const char *version = pt_json_string(asset, "version", "missing");
    if (!pt_starts_with(version, "2."))
        return pt_bad_file(err, "it is not glTF 2: asset.version is %.20s", version);
    const char *least = pt_json_string(asset, "minVersion", "2.0");
    if (strverscmp(least, "2.0.0") > 0)
        pt_reader_warn(gltf->reader,
                       "its minVersion is %.20s, and only what glTF 2.0 defines is read", least);
    return true;
}

bool pt_gltf_check_features(pt_gltf *gltf, pt_error *err) {
    if (!check_version(gltf, err))
        return false;
    const cJSON *name = NULL;
    cJSON_ArrayForEach (name, pt_json_get(gltf->root, "extensionsRequired"))
        if (cJSON_IsString(name) && !is_supported(name->valuestring) &&
            !pt_gltf_is_metadata(name->valuestring, strlen(name->valuestring)))
            return pt_bad_file(err, "it requires the extension %s, which is not supported",
                               name->valuestring);
    cJSON_ArrayForEach (name, pt_json_get(gltf->root, "extensionsUsed"))
        if (cJSON_IsString(name))
            warn_if_missed(gltf, name->valuestring);
    warn_of_extensions_within(gltf, gltf->root);
    return true;
}
