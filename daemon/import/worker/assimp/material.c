/* Reads the materials of FBX and COLLADA files. They are Phong materials, so each is filled into a
 * pt_mtl_material and converted as an MTL's is. */
#include "daemon/import/worker/assimp/assimp.h"

#include "daemon/import/worker/obj/mtl.h"

#include <assimp/material.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    pt_assimp *a;
    const struct aiMaterial *source;
    pt_mtl_material m;
} conversion;

/* Reads a property into `values`, which stay as they are if the material lacks it. An AI_MATKEY
 * macro expands to `key`, `type` and `index`. */
static bool get(const conversion *c, const char *key, unsigned type, unsigned index, float *values,
                unsigned count) {
    return c->a->aiGetMaterialFloatArray(c->source, key, type, index, values, &count) ==
           aiReturn_SUCCESS;
}

static float number(const conversion *c, const char *key, unsigned type, unsigned index,
                    float fallback) {
    get(c, key, type, index, &fallback, 1);
    return fallback;
}

/* assimp names an embedded image by "*" and a number. */
static bool find_image(const conversion *c, const char *name, uint32_t *image, pt_error *err) {
    pt_assimp *a = c->a;
    pt_reader *reader = a->reader;
    if (name[0] == '*') {
        *image = pt_map_get(&a->images, name);
        if (*image != PT_MAP_MISSING)
            return true;
    }
    if (!name[0])
        pt_reader_warn(reader, "material \"%s\": a texture without a file name is left out",
                       pt_json_string(c->m.json, "name", ""));
    unsigned long index = name[0] == '*' ? strtoul(name + 1, NULL, 10) : PT_NO_INDEX;
    if (index >= a->scene->mNumTextures)
        return pt_reader_find_image(reader, &a->images, reader->folder, name, image, err);
    const struct aiTexture *texture = a->scene->mTextures[index];
    /* The bytes are copied, as assimp's scene is freed before the images are decoded. */
    void *bytes = pt_arena_alloc(&reader->arena, texture->mWidth, 1, err);
    const char *title =
        pt_arena_printf(&reader->arena, err, "%s (embedded)", texture->mFilename.data);
    if (!bytes || !title)
        return false;
    *image = pt_reader_queue_image(reader, title, memcpy(bytes, texture->pcData, texture->mWidth),
                                   texture->mWidth);
    return pt_map_put(&a->images, name, *image, err);
}

static cJSON *make_map(const conversion *c, unsigned type) {
    float transform[5] = {0, 0, 1, 1, 0}; /* An offset, a scale and a rotation. */
    get(c, AI_MATKEY_UVTRANSFORM(type, 0), transform, PT_COUNT(transform));
    if (transform[4] != 0)
        pt_reader_warn(c->a->reader, "material \"%s\": the rotation of a texture is ignored",
                       pt_json_string(c->m.json, "name", ""));
    cJSON *map = pt_mtl_make_map(&transform[2], transform);
    const float wraps[2] = {number(c, AI_MATKEY_MAPPINGMODE_U(type, 0), aiTextureMapMode_Wrap),
                            number(c, AI_MATKEY_MAPPINGMODE_V(type, 0), aiTextureMapMode_Wrap)};
    for (int i = 0; i < 2; i++)
        if (wraps[i] != aiTextureMapMode_Wrap)
            cJSON_AddStringToObject(map, i ? "wrap_v" : "wrap_u",
                                    wraps[i] == aiTextureMapMode_Mirror ? "mirror" : "clamp");
    /* For COLLADA, assimp only guesses the UV set from a name, and so gives 1 for a first set named
     * "CHANNEL1". Only an FBX's number is trusted. */
    if (c->a->is_fbx && number(c, AI_MATKEY_UVWSRC(type, 0), 0) == 1)
        cJSON_AddNumberToObject(map, "tex_coord", 1);
    return map;
}

static bool read_maps(const conversion *c, pt_error *err) {
    static const struct {
        const char *key;
        enum aiTextureType type;
        bool only_blender;
    } slots[] = {{"base_color_texture", aiTextureType_BASE_COLOR},
                 {"base_color_texture", aiTextureType_DIFFUSE},
                 {"emissive_texture", aiTextureType_EMISSION_COLOR},
                 {"emissive_texture", aiTextureType_EMISSIVE},
                 {"specular_color_texture", aiTextureType_SPECULAR},
                 {"alpha_texture", aiTextureType_OPACITY},
                 {"metallic_texture", aiTextureType_METALNESS},
                 {"roughness_texture", aiTextureType_DIFFUSE_ROUGHNESS},
                 {"roughness_texture", aiTextureType_SHININESS, true},
                 {PT_MTL_BUMP, aiTextureType_NORMALS},
                 {PT_MTL_BUMP, aiTextureType_NORMAL_CAMERA},
                 {PT_MTL_BUMP, aiTextureType_HEIGHT}};
    cJSON *maps = pt_json_get(c->m.json, "maps");
    for (size_t i = 0; i < PT_COUNT(slots); i++) {
        struct aiString name;
        uint32_t image = PT_NO_INDEX;
        if (pt_json_get(maps, slots[i].key) || (slots[i].only_blender && !c->a->from_blender) ||
            c->a->aiGetMaterialString(c->source, AI_MATKEY_TEXTURE(slots[i].type, 0), &name))
            continue;
        if (!find_image(c, name.data, &image, err))
            return false;
        if (image == PT_NO_INDEX)
            continue;
        cJSON *map = make_map(c, slots[i].type);
        cJSON_AddNumberToObject(map, "picture", image);
        pt_json_add(maps, slots[i].key, map);
    }
    return true;
}

static void read_reflection(conversion *c) {
    pt_mtl_material *m = &c->m;
    float strength = number(c, AI_MATKEY_SHININESS_STRENGTH, 1);
    if (c->a->is_fbx && c->a->from_blender) {
        m->metallic = number(c, AI_MATKEY_REFLECTIVITY, -1);
        m->specular[0] = m->specular[1] = m->specular[2] = 2 * strength;
        /* assimp works this out from the shininess, by Blender's rule. */
        m->roughness = number(c, AI_MATKEY_ROUGHNESS_FACTOR, -1);
    } else if (get(c, AI_MATKEY_METALLIC_FACTOR, &m->metallic, 1)) {
        m->roughness = number(c, AI_MATKEY_ROUGHNESS_FACTOR, -1);
    } else if (number(c, AI_MATKEY_SHADING_MODEL, 0) != aiShadingMode_Gouraud &&
               get(c, AI_MATKEY_COLOR_SPECULAR, m->specular, 3)) {
        m->shininess = number(c, AI_MATKEY_SHININESS, -1);
        for (int i = 0; i < 3; i++)
            m->specular[i] *= strength;
    }
}

/* In these formats a texture takes the place of a value, and does not multiply it. */
static void drop_textured_values(pt_mtl_material *m) {
    const cJSON *maps = pt_json_get(m->json, "maps");
    if (pt_json_get(maps, "base_color_texture"))
        m->diffuse[0] = -1;
    if (pt_json_get(maps, "roughness_texture"))
        m->roughness = -1;
    if (pt_json_get(maps, "metallic_texture"))
        m->metallic = -1;
    if (pt_json_get(maps, "alpha_texture"))
        m->opacity = -1;
    if (pt_json_get(maps, "emissive_texture") &&
        !(m->emission[0] + m->emission[1] + m->emission[2] > 0))
        m->emission[0] = -1;
}

static bool read_material(pt_assimp *a, const struct aiMaterial *source, bool has_vertex_colors,
                          pt_error *err) {
    struct aiString name = {0};
    a->aiGetMaterialString(source, AI_MATKEY_NAME, &name);
    bool is_default = strcmp(name.data, AI_DEFAULT_MATERIAL_NAME) == 0;
    conversion c = {
        .a = a,
        .source = source,
        .m = pt_mtl_blank(pt_reader_add_material(a->reader, is_default ? NULL : name.data))};
    pt_mtl_material *m = &c.m;
    if (is_default && has_vertex_colors)
        m->diffuse[0] = m->diffuse[1] = m->diffuse[2] = 1;
    if (!is_default && !get(&c, AI_MATKEY_BASE_COLOR, m->diffuse, 3))
        get(&c, AI_MATKEY_COLOR_DIFFUSE, m->diffuse, 3);
    get(&c, AI_MATKEY_COLOR_EMISSIVE, m->emission, 3);
    /* Exporters disagree on whether 0 is clear or opaque. Nobody saves an invisible material, so 0
     * is taken as opaque. */
    float opacity = number(&c, AI_MATKEY_OPACITY, 1);
    m->opacity = opacity > 0 ? opacity : 1;
    if (number(&c, AI_MATKEY_SHADING_MODEL, 0) == aiShadingMode_NoShading)
        memset(m->diffuse, 0, sizeof m->diffuse);
    else if (!is_default)
        read_reflection(&c);
    if (!read_maps(&c, err))
        return false;
    drop_textured_values(m);
    pt_mtl_convert(m);
    return number(&c, AI_MATKEY_TWOSIDED, 0) == 0 ||
           cJSON_AddTrueToObject(pt_json_get(m->json, "values"), "double_sided");
}

bool pt_assimp_read_materials(pt_assimp *a, pt_error *err) {
    const struct aiScene *scene = a->scene;
    bool *has_vertex_colors =
        pt_arena_alloc(&a->reader->arena, scene->mNumMaterials, sizeof *has_vertex_colors, err);
    if (!has_vertex_colors)
        return false;
    for (unsigned i = 0; i < scene->mNumMeshes; i++)
        if (scene->mMeshes[i]->mColors[0] &&
            scene->mMeshes[i]->mMaterialIndex < scene->mNumMaterials)
            has_vertex_colors[scene->mMeshes[i]->mMaterialIndex] = true;
    for (unsigned i = 0; i < scene->mNumMaterials; i++)
        if (!read_material(a, scene->mMaterials[i], has_vertex_colors[i], err))
            return false;
    return true;
}
