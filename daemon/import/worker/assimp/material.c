/* Reads the materials of FBX and COLLADA files. They are Phong materials, so each is filled into a
 * pt_mtl_material and converted as an MTL's is. Only Maya's Standard Surface is not. */
#include "daemon/import/worker/assimp/assimp.h"

#include "daemon/import/worker/lines.h"
#include "daemon/import/worker/obj/mtl.h"

#include <assimp/material.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    pt_assimp *a;
    const struct aiMaterial *source;
    const pt_fbx_object *object; /* The same material in an FBX's own terms, or NULL. */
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

static void warn(const conversion *c, const char *problem) {
    pt_reader_warn(c->a->reader, "material \"%s\": %s", pt_json_string(c->m.json, "name", ""),
                   problem);
}

/* `is_new` is for pt_reader_find_new_image. assimp names an embedded image by "*" and a number. */
static bool find_image(const conversion *c, const char *name, bool is_new, uint32_t *image,
                       pt_error *err) {
    pt_assimp *a = c->a;
    pt_reader *reader = a->reader;
    if (name[0] == '*') {
        *image = pt_map_get(&a->images, name);
        if (*image != PT_MAP_MISSING)
            return true;
    }
    bool has_no_file = strcmp(name, PT_ASSIMP_NO_FILE) == 0;
    if (has_no_file) /* photond 0.1.0 looked for assimp's "unknown_texture". */
        pt_reader_hash(reader, &(pt_asset){0});
    if (has_no_file || !name[0]) {
        warn(c, "a texture without a file name is left out");
        return true;
    }
    unsigned long index = name[0] == '*' ? strtoul(name + 1, NULL, 10) : PT_NO_INDEX;
    if (index >= a->scene->mNumTextures)
        return (is_new ? pt_reader_find_new_image : pt_reader_find_image)(
            reader, &a->images, reader->folder, name, image, err);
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

/* The texture that is connected to one of an FBX material's properties; of layers, the first. */
static const pt_fbx_object *find_texture(const conversion *c, const char *properties) {
    for (const pt_fbx_input *input = c->object ? c->object->inputs : NULL; input;
         input = input->next) {
        if (!pt_is_listed(properties, input->property))
            continue;
        if (strcmp(input->source->record->name, "Texture") == 0)
            return input->source;
        if (strcmp(input->source->record->name, "LayeredTexture") == 0)
            return pt_fbx_source(input->source, "Texture", NULL);
    }
    return NULL;
}

/* What assimp says of one texture of a material. */
typedef struct {
    struct aiString name;
    float transform[5]; /* An offset, a scale and a rotation. */
    float wraps[2], uv_set;
} texture;

static const texture PLAIN_TEXTURE = {.transform = {0, 0, 1, 1, 0}};

/* `properties` lists the FBX properties that the texture may be connected to. */
static bool add_map(const conversion *c, const char *key, const texture *t, const char *properties,
                    bool is_new, pt_error *err) {
    uint32_t image = PT_NO_INDEX;
    if (!find_image(c, t->name.data, is_new, &image, err))
        return false;
    if (image == PT_NO_INDEX)
        return true;
    if (t->transform[4] != 0)
        warn(c, "the rotation of a texture is ignored");
    cJSON *map = pt_mtl_make_map(&t->transform[2], t->transform);
    const pt_fbx_object *object = find_texture(c, properties);
    for (int i = 0; i < 2; i++)
        if (t->wraps[i] != aiTextureMapMode_Wrap ||
            pt_fbx_number(object, i ? "WrapModeV" : "WrapModeU", 0) != 0)
            cJSON_AddStringToObject(map, i ? "wrap_v" : "wrap_u",
                                    t->wraps[i] == aiTextureMapMode_Mirror ? "mirror" : "clamp");
    /* For COLLADA, assimp only guesses the UV set from a name, and so gives 1 for a first set named
     * "CHANNEL1". Only an FBX's number is trusted. */
    if (c->a->is_fbx && t->uv_set == 1)
        cJSON_AddNumberToObject(map, "tex_coord", 1);
    if (c->a->is_fbx && t->uv_set > 1)
        warn(c, "a texture gets the first UV set, as only two are read");
    if (pt_fbx_number(object, "UVSwap", 0) != 0)
        warn(c, "the UVSwap of a texture is ignored");
    if (strcmp(key, PT_MTL_BUMP) == 0)
        cJSON_AddNumberToObject(map, "bump_factor", pt_fbx_number(c->object, "BumpFactor", 1));
    cJSON_AddNumberToObject(map, "picture", image);
    return pt_json_add(pt_json_get(c->m.json, "maps"), key, map);
}

/* The order of the slots is that in which their files are hashed. `properties` are those of an FBX
 * that assimp puts in the slot. */
static const struct {
    const char *key;
    const char *properties;
    enum aiTextureType type;
    bool only_blender;
} SLOTS[] = {
    {"base_color_texture",
     "Maya|baseColor Maya|TEX_color_map 3dsMax|Parameters|base_color_map "
     "3dsMax|main|base_color_map",
     aiTextureType_BASE_COLOR},
    {"base_color_texture", "DiffuseColor Maya|DiffuseTexture", aiTextureType_DIFFUSE},
    {"emissive_texture",
     "Maya|emissionColor Maya|TEX_emissive_map 3dsMax|Parameters|emission_map "
     "3dsMax|main|emit_color_map",
     aiTextureType_EMISSION_COLOR},
    {"emissive_texture", "EmissiveColor EmissiveFactor", aiTextureType_EMISSIVE},
    {"specular_color_texture",
     "SpecularColor SpecularFactor Maya|SpecularTexture 3dsMax|main|specular_map",
     aiTextureType_SPECULAR},
    {"alpha_texture",
     "TransparentColor TransparencyFactor Maya|FalloffTexture 3dsMax|main|opacity_map",
     aiTextureType_OPACITY},
    {"metallic_texture",
     "ReflectionFactor Maya|metalness Maya|TEX_metallic_map 3dsMax|Parameters|metalness_map "
     "3dsMax|main|metalness_map",
     aiTextureType_METALNESS},
    {"roughness_texture",
     "Maya|TEX_roughness_map 3dsMax|Parameters|roughness_map 3dsMax|main|roughness_map",
     aiTextureType_DIFFUSE_ROUGHNESS},
    {"roughness_texture", "ShininessExponent Shininess", aiTextureType_SHININESS, true},
    {PT_MTL_BUMP, "NormalMap Maya|NormalTexture", aiTextureType_NORMALS},
    {PT_MTL_BUMP,
     "Maya|normalCamera Maya|TEX_normal_map 3dsMax|Parameters|bump_map 3dsMax|main|norm_map",
     aiTextureType_NORMAL_CAMERA},
    {PT_MTL_BUMP, "Bump", aiTextureType_HEIGHT}};

/* Reading both would change the hash of such a file, which stored checkpoints hold. */
static void warn_of_second_bump_map(const conversion *c) {
    struct aiString normals, heights;
    if (!c->a->aiGetMaterialString(c->source, AI_MATKEY_TEXTURE(aiTextureType_NORMALS, 0),
                                   &normals) &&
        !c->a->aiGetMaterialString(c->source, AI_MATKEY_TEXTURE(aiTextureType_HEIGHT, 0),
                                   &heights) &&
        strcmp(normals.data, heights.data) != 0)
        warn(c, "its bump map is left out beside its normal map; give it as the bump_texture");
}

static bool read_maps(const conversion *c, pt_error *err) {
    warn_of_second_bump_map(c);
    for (size_t i = 0; i < PT_COUNT(SLOTS); i++) {
        unsigned type = SLOTS[i].type;
        texture t = PLAIN_TEXTURE;
        if (pt_json_get(pt_json_get(c->m.json, "maps"), SLOTS[i].key) ||
            (SLOTS[i].only_blender && !c->a->from_blender) ||
            c->a->aiGetMaterialString(c->source, AI_MATKEY_TEXTURE(type, 0), &t.name))
            continue;
        get(c, AI_MATKEY_UVTRANSFORM(type, 0), t.transform, PT_COUNT(t.transform));
        get(c, AI_MATKEY_MAPPINGMODE_U(type, 0), &t.wraps[0], 1);
        get(c, AI_MATKEY_MAPPINGMODE_V(type, 0), &t.wraps[1], 1);
        get(c, AI_MATKEY_UVWSRC(type, 0), &t.uv_set, 1);
        if (!add_map(c, SLOTS[i].key, &t, SLOTS[i].properties, false, err))
            return false;
    }
    return true;
}

/* The textures of a Standard Surface for which assimp has no slot. */
static const struct {
    const char *key, *property;
} STANDARD_MAPS[] = {{"roughness_texture", "Maya|specularRoughness"},
                     {"specular_color_texture", "Maya|specularColor"},
                     {"alpha_texture", "Maya|opacity"},
                     {"transmission_texture", "Maya|transmission"},
                     {"clearcoat_texture", "Maya|coat"},
                     {"clearcoat_roughness_texture", "Maya|coatRoughness"},
                     {"sheen_color_texture", "Maya|sheenColor"}};

/* assimp also lists every texture under the name of its FBX property. */
static bool read_standard_maps(const conversion *c, pt_error *err) {
    cJSON *maps = pt_json_get(c->m.json, "maps");
    /* assimp takes the texture of diffuseRoughness for the surface's roughness. */
    cJSON_DeleteItemFromObjectCaseSensitive(maps, "roughness_texture");
    for (size_t i = 0; i < PT_COUNT(STANDARD_MAPS); i++) {
        const char *property = STANDARD_MAPS[i].property;
        texture t = PLAIN_TEXTURE;
        char key[64];
        snprintf(key, sizeof key, "$raw.%s|file", property);
        if (pt_json_get(maps, STANDARD_MAPS[i].key) ||
            c->a->aiGetMaterialString(c->source, key, aiTextureType_UNKNOWN, 0, &t.name))
            continue;
        snprintf(key, sizeof key, "$raw.%s|uvtrafo", property);
        get(c, key, aiTextureType_UNKNOWN, 0, t.transform, PT_COUNT(t.transform));
        snprintf(key, sizeof key, "$raw.%s|uvwsrc", property);
        get(c, key, aiTextureType_UNKNOWN, 0, &t.uv_set, 1);
        if (!add_map(c, STANDARD_MAPS[i].key, &t, property, true, err))
            return false;
    }
    return true;
}

/* Ambient, occlusion and reflection maps stand in for light that a path tracer computes. */
static bool is_texture_accounted_for(const conversion *c, const char *property) {
    bool found =
        pt_is_listed("AmbientColor AmbientFactor ReflectionColor Maya|ReflectionMapTexture "
                     "Maya|TEX_ao_map Maya|TEX_global_diffuse_cube Maya|TEX_global_specular_cube "
                     "Maya|TEX_brdf_lut 3dsMax|main|ao_map",
                     property);
    for (size_t i = 0; i < PT_COUNT(SLOTS); i++)
        found |= pt_is_listed(SLOTS[i].properties, property) &&
                 (!SLOTS[i].only_blender || c->a->from_blender);
    for (size_t i = 0; i < PT_COUNT(STANDARD_MAPS); i++)
        found |=
            strcmp(STANDARD_MAPS[i].property, property) == 0 && pt_is_standard_surface(c->object);
    return found;
}

static void warn_of_textures(const conversion *c) {
    for (const pt_fbx_input *input = c->object ? c->object->inputs : NULL; input;
         input = input->next) {
        const pt_fbx_input *layer = pt_fbx_find_input(input->source->inputs, "Texture", NULL);
        if (!strstr(input->source->record->name, "Texture") || !input->property[0])
            continue;
        if (!is_texture_accounted_for(c, input->property))
            pt_reader_warn(c->a->reader, "material \"%s\": the texture of its %.100s is left out",
                           pt_json_string(c->m.json, "name", ""), input->property);
        else if (layer && pt_fbx_find_input(layer->next, "Texture", NULL))
            warn(c, "only the first layer of a layered texture is read");
    }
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

/* "" for COLLADA. */
static const char *shading_model(const conversion *c) {
    return c->object ? pt_fbx_value_at(pt_fbx_child(c->object->record, "ShadingModel"), 0).text
                     : "";
}

/* A file leaves out the properties that are at the FBX SDK's defaults, and has a template for only
 * one class of material. assimp takes such a property as absent, and then drops its factor too. */
static void fill_fbx_defaults(conversion *c) {
    const pt_fbx_object *o = c->object;
    pt_mtl_material *m = &c->m;
    double factor = pt_fbx_number(o, "DiffuseFactor", 1);
    bool is_textured = pt_json_get(pt_json_get(m->json, "maps"), "base_color_texture");
    if (m->diffuse[0] < 0 && factor != 1 && (!is_textured || factor > 0))
        m->diffuse[0] = m->diffuse[1] = m->diffuse[2] =
            (float)fmax(factor * (is_textured ? 1 : 0.8), 0);
    if (!pt_fbx_has(o, "Opacity") && !pt_fbx_has(o, "TransparencyFactor"))
        m->opacity = -1;
    if (!pt_is_listed("phong", shading_model(c)) || m->metallic >= 0)
        return;
    bool has_highlight = pt_fbx_has(o, "SpecularFactor") || pt_fbx_has(o, "ShininessExponent") ||
                         c->a->fbx.has_templates;
    if (m->specular[0] < 0 && has_highlight)
        m->specular[0] = m->specular[1] = m->specular[2] =
            (float)fmax(0.2 * pt_fbx_number(o, "SpecularFactor", 1), 0);
    if (m->shininess < 0 && m->specular[0] >= 0)
        m->shininess =
            (float)pt_fbx_number(o, "ShininessExponent", pt_fbx_number(o, "Shininess", 20));
}

static void warn_of_shader(const conversion *c) {
    const char *model = shading_model(c);
    bool is_stingray = pt_fbx_has(c->object, "Maya|base_color");
    if (pt_fbx_has(c->object, "3dsMax|ClassIDa") ||
        (*model && !pt_is_listed("lambert phong", model) && !is_stingray &&
         !pt_fbx_has(c->object, "DiffuseColor")))
        warn(c, "its shader is not supported, so only its Phong values and main textures are read; "
                "export glTF to keep it");
    float mirror[3] = {0};
    get(c, AI_MATKEY_COLOR_REFLECTIVE, mirror, 3);
    if (!c->a->from_blender &&
        fmaxf(mirror[0], fmaxf(mirror[1], mirror[2])) * number(c, AI_MATKEY_REFLECTIVITY, 1) > 0.1f)
        warn(c, "its mirror reflection is left out");
}

static void read_phong_values(conversion *c, bool is_default, bool has_vertex_colors) {
    pt_mtl_material *m = &c->m;
    if (is_default && has_vertex_colors)
        m->diffuse[0] = m->diffuse[1] = m->diffuse[2] = 1;
    if (!is_default && !get(c, AI_MATKEY_BASE_COLOR, m->diffuse, 3))
        get(c, AI_MATKEY_COLOR_DIFFUSE, m->diffuse, 3);
    get(c, AI_MATKEY_COLOR_EMISSIVE, m->emission, 3);
    /* Exporters disagree on whether 0 is clear or opaque. Nobody saves an invisible material, so 0
     * is taken as opaque. */
    float opacity = number(c, AI_MATKEY_OPACITY, 1);
    m->opacity = opacity > 0 ? opacity : 1;
    if (number(c, AI_MATKEY_SHADING_MODEL, 0) == aiShadingMode_NoShading)
        memset(m->diffuse, 0, sizeof m->diffuse);
    else if (!is_default)
        read_reflection(c);
    drop_textured_values(m);
    for (int i = 0; i < 3 && m->emission[0] >= 0; i++)
        m->emission[i] *= number(c, AI_MATKEY_EMISSIVE_INTENSITY, 1);
    if (c->object && !c->a->from_blender)
        fill_fbx_defaults(c);
    warn_of_shader(c);
}

/* What the meshes that show a material tell of it. */
typedef struct {
    const pt_fbx_object *object;
    bool has_vertex_colors;
} usage;

static bool read_material(pt_assimp *a, const struct aiMaterial *source, usage use, pt_error *err) {
    struct aiString name = {0};
    a->aiGetMaterialString(source, AI_MATKEY_NAME, &name);
    bool is_default = strcmp(name.data, AI_DEFAULT_MATERIAL_NAME) == 0;
    conversion c = {
        .a = a,
        .source = source,
        .object = use.object,
        .m = pt_mtl_blank(pt_reader_add_material(a->reader, is_default ? NULL : name.data))};
    if (!read_maps(&c, err))
        return false;
    warn_of_textures(&c);
    if (pt_is_standard_surface(c.object)) {
        if (!read_standard_maps(&c, err))
            return false;
        pt_convert_standard_surface(a, c.object, c.m.json);
        return true;
    }
    read_phong_values(&c, is_default, use.has_vertex_colors);
    pt_mtl_convert(&c.m);
    return number(&c, AI_MATKEY_TWOSIDED, 0) == 0 ||
           cJSON_AddTrueToObject(pt_json_get(c.m.json, "values"), "double_sided");
}

/* Names may repeat in a file, so a material is sought only among those of a model that shows it. */
static const pt_fbx_object *find_object(const pt_assimp *a, const pt_fbx_object *model,
                                        unsigned material) {
    struct aiString name = {0};
    a->aiGetMaterialString(a->scene->mMaterials[material], AI_MATKEY_NAME, &name);
    PT_FBX_EACH_INPUT (input, model, "Material", NULL)
        if (strcmp(input->source->name, name.data) == 0)
            return input->source;
    return NULL;
}

bool pt_assimp_read_materials(pt_assimp *a, pt_error *err) {
    const struct aiScene *scene = a->scene;
    usage *uses = pt_arena_alloc(&a->reader->arena, scene->mNumMaterials, sizeof *uses, err);
    if (!uses)
        return false;
    for (uint32_t i = 0; i < PT_ITEM_COUNT(a->nodes, pt_assimp_node); i++) {
        const pt_assimp_node *node = &PT_ITEMS(a->nodes, pt_assimp_node)[i];
        for (unsigned j = 0; j < node->node->mNumMeshes; j++) {
            const struct aiMesh *mesh = scene->mMeshes[node->node->mMeshes[j]];
            if (mesh->mMaterialIndex >= scene->mNumMaterials)
                continue;
            usage *use = &uses[mesh->mMaterialIndex];
            use->has_vertex_colors |= mesh->mColors[0] != NULL;
            if (!use->object)
                use->object = find_object(a, node->model, mesh->mMaterialIndex);
        }
    }
    for (unsigned i = 0; i < scene->mNumMaterials; i++)
        if (!read_material(a, scene->mMaterials[i], uses[i], err))
            return false;
    return true;
}
