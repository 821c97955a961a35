/* What the files of the FBX and COLLADA reader share. assimp parses the model, and these files
 * convert assimp's scene. */
#pragma once

#include "base/map.h"
#include "daemon/import/worker/reader.h"

#include <assimp/cimport.h>
#include <assimp/scene.h>
#include <assimp/version.h>

/* The functions that are looked up in the library once it is loaded. */
#define PT_ASSIMP_FUNCTIONS(X)                                                                     \
    X(aiAttachLogStream)                                                                           \
    X(aiCreatePropertyStore)                                                                       \
    X(aiDetachLogStream)                                                                           \
    X(aiGetErrorString)                                                                            \
    X(aiGetMaterialFloatArray)                                                                     \
    X(aiGetMaterialString)                                                                         \
    X(aiGetVersionMajor)                                                                           \
    X(aiGetVersionMinor)                                                                           \
    X(aiImportFileExWithProperties)                                                                \
    X(aiReleaseImport)                                                                             \
    X(aiReleasePropertyStore)                                                                      \
    X(aiSetImportPropertyInteger)

/* The rows of an affine matrix. */
typedef struct {
    double rows[3][4];
} pt_assimp_matrix;

/* A node that was added to the model, with assimp's node and its transform to the model's space. */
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
    bool is_fbx, from_blender;
    bool in_watts;       /* Whether lights are in watts, as from Blender 2.80 on. */
    pt_buffer nodes;     /* pt_assimp_node */
    pt_map mesh_numbers; /* From a list of assimp's meshes (our submeshes) to our mesh's index. */
    uint32_t mesh_count;
    pt_map images; /* From a texture's path, or an embedded one's name, to its image's index. */
} pt_assimp;

/* Workarounds: these rewrite, in place, what assimp 5.2 is known to misread. */
void pt_assimp_patch_fbx(pt_asset *file);
/* This also queues the embedded images, and lists them in a->images. */
bool pt_assimp_patch_dae(pt_assimp *a, pt_asset *file, pt_error *err);
/* Prepares a second attempt after assimp has failed with `err`. Returns false if this workaround is
 * not for that error. */
bool pt_assimp_patch_dae_images(pt_asset *file, const pt_error *err);

/* Loads the library and parses the file into a->scene, which the caller frees with aiReleaseImport.
 */
bool pt_assimp_parse(pt_assimp *a, const pt_asset *file, pt_error *err);

/* These look up a key in assimp's metadata, which may be NULL. Missing text is "". */
const char *pt_assimp_text(const struct aiMetadata *metadata, const char *key);
double pt_assimp_number(const struct aiMetadata *metadata, const char *key, double fallback);

bool pt_assimp_read_materials(pt_assimp *a, pt_error *err);
/* Finds or adds the mesh that has all of the node's submeshes; PT_NO_INDEX if the node has none.
 * Nodes with the same submeshes share a mesh. */
bool pt_assimp_find_mesh(pt_assimp *a, const struct aiNode *node, uint32_t *mesh, pt_error *err);
bool pt_assimp_read_nodes(pt_assimp *a, pt_error *err);
bool pt_assimp_read_cameras_and_lights(pt_assimp *a, pt_error *err);
