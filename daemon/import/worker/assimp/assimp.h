/* What the files of the FBX and COLLADA reader share. assimp parses the model, and these files
 * convert assimp's scene. */
#pragma once

#include "base/map.h"
#include "daemon/import/worker/assimp/fbx_objects.h"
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
    uint32_t parent;
    bool is_visible; /* Neither it nor any ancestor is hidden. */
    /* For an FBX only: */
    pt_fbx_object *model;
    const pt_fbx_input *next_input; /* Of the model: where the search for its next child starts. */
    bool is_lod_group;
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
    pt_fbx fbx;
    pt_buffer text;    /* A COLLADA file as assimp gets it, if anything had to be added. */
    pt_map hidden_ids; /* The ids of a COLLADA file's hidden nodes. */
} pt_assimp;

pt_assimp_matrix pt_assimp_widen(const struct aiMatrix4x4 *matrix);
pt_assimp_matrix pt_assimp_product(const pt_assimp_matrix *outer, const pt_assimp_matrix *inner);

/* Workarounds: these rewrite, in place, what assimp 5.2 is known to misread. */
void pt_assimp_patch_fbx(pt_asset *file);
/* This also queues the embedded images, and lists them in a->images. */
bool pt_assimp_patch_dae(pt_assimp *a, pt_asset *file, pt_error *err);
/* Prepares a second attempt after assimp has failed with `err`. Returns false if this workaround is
 * not for that error. */
bool pt_assimp_patch_dae_images(pt_asset *file, const pt_error *err);

/* Fills a->hidden_ids, and may point `file` to a->text. An image that names no file gets the name
 * PT_ASSIMP_NO_FILE. */
bool pt_assimp_complete_dae(pt_assimp *a, pt_asset *file, pt_error *err);
#define PT_ASSIMP_NO_FILE "*none"

/* Loads the library and parses the file into a->scene, which the caller frees with aiReleaseImport.
 */
bool pt_assimp_parse(pt_assimp *a, const pt_asset *file, pt_error *err);

/* These look up a key in assimp's metadata, which may be NULL. Missing text is "". */
const char *pt_assimp_text(const struct aiMetadata *metadata, const char *key);
double pt_assimp_number(const struct aiMetadata *metadata, const char *key, double fallback);

/* Finds or adds the mesh that has all of the node's submeshes; PT_NO_INDEX if the node has none.
 * Nodes with the same submeshes share a mesh. */
bool pt_assimp_find_mesh(pt_assimp *a, const struct aiNode *node, uint32_t *mesh, pt_error *err);
/* A COLLADA node without a name goes by its id. */
const char *pt_assimp_node_name(const struct aiNode *node);
bool pt_assimp_read_nodes(pt_assimp *a, pt_error *err);
/* These need the nodes. */
bool pt_assimp_read_materials(pt_assimp *a, pt_error *err);
bool pt_assimp_warn_of_omissions(pt_assimp *a, pt_error *err);
bool pt_assimp_read_cameras_and_lights(pt_assimp *a, pt_error *err);

/* `material` may be NULL. */
bool pt_is_standard_surface(const pt_fbx_object *material);
/* Writes the values of `json`, the material's entry in the manifest. Add its maps first. */
void pt_convert_standard_surface(pt_assimp *a, const pt_fbx_object *material, cJSON *json);
