/* The materials of an OBJ file. */
#pragma once

#include "base/map.h"
#include "daemon/import/worker/reader.h"

/* Starts zeroed. */
typedef struct {
    pt_map materials; /* By name. */
    pt_map pictures;  /* By the file's path. */
    uint32_t material_count;
    bool incomplete;       /* A library could not be read. */
    const char *last_read; /* Some programs name it again for each group. */
} pt_mtl_library;

/* `names` is the rest of an mtllib line. A missing library is a warning. */
bool pt_mtl_read(pt_reader *reader, pt_mtl_library *library, char *names, pt_error *err);
/* The material's index; it is made, with a warning, if no library defines it. */
bool pt_mtl_find(pt_reader *reader, pt_mtl_library *library, const char *name, uint32_t *index,
                 pt_error *err);
void pt_mtl_library_free(pt_mtl_library *library);

/* A bump statement names heights or normals, and only its picture tells which. Until the pictures
 * are decoded and pt_mtl_classify_bump_maps has looked, it waits among the maps under this key. */
#define PT_MTL_BUMP "bump"
bool pt_mtl_classify_bump_maps(pt_reader *reader, pt_error *err);

/* What a library says of one material. A negative value was not given. */
typedef struct {
    cJSON *json;
    bool from_blender;
    float diffuse[3], specular[3], emission[3], filter[3];
    float shininess, ior, opacity, transparency, model;
    float roughness, metallic, sheen, clearcoat, clearcoat_roughness, anisotropy;
    float anisotropy_turns; /* 0 if it was not given. */
} pt_mtl_material;

pt_mtl_material pt_mtl_blank(cJSON *json);
/* A map without its picture. The scale and offset count v from the bottom. */
cJSON *pt_mtl_make_map(const float scale[2], const float offset[2]);
/* Writes the document's keys into its JSON, whose maps are complete. */
void pt_mtl_convert(const pt_mtl_material *material);
