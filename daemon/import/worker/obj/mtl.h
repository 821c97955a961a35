/* MTL material libraries, and the conversion of their Phong materials, which FBX and COLLADA share.
 */
#pragma once

#include "base/map.h"
#include "daemon/import/worker/reader.h"

/* All the libraries that one OBJ file names. Starts zeroed. */
typedef struct {
    pt_map materials; /* From a material's name to its index. */
    pt_map images;    /* From a texture's path to its image's index. */
    uint32_t material_count;
    bool incomplete;       /* A library could not be read. */
    const char *last_read; /* The last mtllib line, which some exporters repeat for each group. */
} pt_mtl_library;

/* `names` is the rest of an mtllib line. A missing library is a warning. */
bool pt_mtl_read(pt_reader *reader, pt_mtl_library *library, char *names, pt_error *err);
/* Finds a material's index. If no library defines the name, adds a default material, with a
 * warning. */
bool pt_mtl_find(pt_reader *reader, pt_mtl_library *library, const char *name, uint32_t *index,
                 pt_error *err);
void pt_mtl_library_free(pt_mtl_library *library);

/* A bump statement may name a height map or a normal map, and only the texels tell which. The map
 * is kept under this key until the images are decoded and pt_mtl_classify_bump_maps has run. */
#define PT_MTL_BUMP "bump"
bool pt_mtl_classify_bump_maps(pt_reader *reader, pt_error *err);

/* What a library says of one material. A negative value was not given. */
typedef struct {
    cJSON *json; /* The material's entry in the manifest. */
    bool from_blender;
    float diffuse[3], specular[3], emission[3], filter[3];
    float shininess, ior, opacity, transparency;
    float model; /* The number of the `illum` statement. */
    float roughness, metallic, sheen, clearcoat, clearcoat_roughness, anisotropy;
    float anisotropy_turns; /* 0 if it was not given. */
} pt_mtl_material;

/* A material with no value given. */
pt_mtl_material pt_mtl_blank(cJSON *json);
/* A texture map, as yet without its image. The scale and offset count v from the bottom, as MTL
 * does. */
cJSON *pt_mtl_make_map(const float scale[2], const float offset[2]);
/* Writes the keys of a scene document's material into material->json. Add its maps first, as they
 * affect the values. */
void pt_mtl_convert(const pt_mtl_material *material);
