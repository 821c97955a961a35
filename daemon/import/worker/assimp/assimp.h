/* What the parts of the FBX and COLLADA reader share. assimp parses; these convert its scene. */
#pragma once

#include "base/map.h"
#include "daemon/import/worker/reader.h"

#include <assimp/cimport.h>
#include <assimp/scene.h>

#define PT_ASSIMP_FUNCTIONS(X)                                                                     \
    X(aiAttachLogStream)                                                                           \
    X(aiCreatePropertyStore)                                                                       \
    X(aiDetachLogStream)                                                                           \
    X(aiGetErrorString)                                                                            \
    X(aiGetMaterialFloatArray)                                                                     \
    X(aiGetMaterialString)                                                                         \
    X(aiImportFileExWithProperties)                                                                \
    X(aiReleaseImport)                                                                             \
    X(aiReleasePropertyStore)                                                                      \
    X(aiSetImportPropertyInteger)

/* The rows of an affine matrix. */
typedef struct {
    double rows[3][4];
} pt_assimp_matrix;

/* One of the reader's nodes. */
typedef struct {
    const struct aiNode *node;
    pt_assimp_matrix world;
} pt_assimp_node;

typedef struct {
#define PT_ASSIMP_MEMBER(name) __typeof__(name) *(name);
    PT_ASSIMP_FUNCTIONS(PT_ASSIMP_MEMBER)
#undef PT_ASSIMP_MEMBER
    pt_reader *reader;
    const struct aiScene *scene;
    bool is_fbx, from_blender, in_watts;
    pt_buffer nodes;     /* pt_assimp_node */
    pt_map mesh_numbers; /* From a list of assimp's meshes, each of which is a part, to ours. */
    uint32_t mesh_count;
    pt_map pictures;
} pt_assimp;

/* These rewrite, in place, what assimp 5.2 is known to misread. */
void pt_mend_fbx(pt_asset *file);
/* Embedded pictures are queued, and get names in `pictures`. */
bool pt_mend_dae(pt_assimp *a, pt_asset *file, pt_error *err);
/* For a second try after this error. Returns false if the error is another. */
bool pt_mend_dae_images(pt_asset *file, const pt_error *err);

/* Loads the library, and sets `scene`, which is for aiReleaseImport. */
bool pt_assimp_parse(pt_assimp *a, const pt_asset *file, pt_error *err);

/* `metadata` may be NULL. */
const char *pt_assimp_text(const struct aiMetadata *metadata, const char *key);
double pt_assimp_number(const struct aiMetadata *metadata, const char *key, double fallback);

bool pt_assimp_read_materials(pt_assimp *a, pt_error *err);
/* The mesh with all of the node's parts, which nodes with the same ones share; or PT_NO_INDEX. */
bool pt_assimp_find_mesh(pt_assimp *a, const struct aiNode *node, uint32_t *mesh, pt_error *err);
bool pt_assimp_read_nodes(pt_assimp *a, pt_error *err);
bool pt_assimp_read_cameras_and_lights(pt_assimp *a, pt_error *err);
