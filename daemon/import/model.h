/* What an imported file holds, in the form that the child process sends and the daemon checks. */
#pragma once

#include "base/chromaticities.h"
#include "daemon/import/dependencies.h"
#include "protocol/json.h"

#define PT_NO_INDEX UINT32_MAX
#define PT_MAX_OBJECTS 16777215 /* In a scene: as many as there are ids. */
#define PT_HASH_TEXT 65         /* 256 bits in hexadecimal. */

/* The numbers that UDIM tiles may have. */
enum { PT_FIRST_UDIM = 1001, PT_LAST_UDIM = 2000 };

/* What a morph target adds to each vertex: three floats, or NULL. */
typedef struct {
    const float *positions, *normals, *tangents;
} pt_morph_target;

/* A submesh: indexed triangles that share one material, or else points. Optional arrays are NULL
 * when absent. */
typedef struct {
    const float *positions;  /* Three floats for each vertex. */
    const float *normals;    /* Optional: three floats for each vertex. */
    const float *tangents;   /* Optional: four floats, as in glTF. Only beside normals. */
    const float *uvs;        /* Optional: two floats, with (0, 0) at the top left of an image. */
    const float *second_uvs; /* Optional: glTF's TEXCOORD_1. */
    const uint32_t *colors;  /* Optional: RGBA, packed as in pt_vertex. */
    const uint32_t *indices; /* Three for each triangle. */
    uint32_t vertex_count, triangle_count;
    uint32_t material;                 /* An index into the model's materials. */
    const uint32_t *variant_materials; /* Optional: a material for each of the model's variants. */
    /* Optional: `influences` joints and weights for each vertex. The joints are not checked against
     * a skin, since nodes with different skins may share the mesh. */
    const uint32_t *joints;
    const float *joint_weights;
    uint32_t influences;
    const pt_morph_target *targets;
    uint32_t target_count;
    /* Each vertex is a sphere. Such a submesh is alone in its mesh, and has no triangles and no
     * other arrays than positions, colors and radii. */
    bool is_points;
    const float *radii; /* Optional: one for each point, finite and not negative. */
    /* If not 0, segments join the points into strands. The radius of a strand's last point has its
     * sign bit set, `normals` holds the strands' tangents, and there are `uvs`. */
    uint32_t strand_count;
} pt_submesh;

typedef struct {
    pt_submesh *submeshes;
    uint32_t submesh_count;
} pt_mesh;

/* A decoded image, grid or colour table. Its texels are NULL if it could not be decoded.
 *
 * An image is RGBA, top row first. A grid has one float for each voxel, finite and not negative,
 * with x running fastest. A table has RGBA floats, with red running fastest; a 1D one is a row. */
typedef enum { PT_IMAGE, PT_GRID, PT_COLOR_TABLE } pt_image_data_kind;

typedef struct {
    const void *texels;
    pt_image_data_kind kind;
    uint32_t width, height, depth;
    bool floats, shorts; /* Whether a channel is a float or a uint16_t; otherwise it is a byte. */
    bool premultiplied;  /* For an image of floats: its colours are multiplied by its alpha. */
    bool has_other_profile;  /* The file says that its colours are not sRGB, which is ignored. */
    bool has_chromaticities; /* The file has these, and they are not Rec. 709's. */
    pt_chromaticities chromaticities;
    /* Its number as a UDIM tile, or 0. A texture's tiles are consecutive images, and the first of
     * them has their count. */
    uint32_t tile, tile_count;
    /* An affine map with finite entries, as 4 columns of 3. It takes the unit cube, which the
     * voxels fill, to a grid's place in space, or to the domain of a table's inputs. */
    double placement[12];
} pt_image_data;

/* In bytes. */
static inline size_t pt_texel_size(const pt_image_data *image) {
    return image->kind == PT_GRID ? 4 : image->floats ? 16 : image->shorts ? 8 : 4;
}

/* An image's channel as it is stored, with integers scaled to run from 0 to 1. Each texel has four
 * indices. */
static inline float pt_image_channel(const pt_image_data *image, size_t index) {
    if (image->floats)
        return ((const float *)image->texels)[index];
    return image->shorts ? (float)((const uint16_t *)image->texels)[index] / UINT16_MAX
                         : (float)((const uint8_t *)image->texels)[index] / UINT8_MAX;
}

/* An NPY file that was read as "floats" (float, maybe NaN or infinite) or as "indices" (uint32_t
 * below PT_NO_INDEX). The items are in C order. `data` is not NULL, even if a side is 0. */
typedef struct {
    const void *data;
    uint32_t rank;     /* 1 to 3; 0 for the other kinds of file. */
    uint32_t shape[3]; /* Sides beyond the rank are 1. */
    /* For "floats" that the file held as uint8 or uint16: 255 or 65535. Otherwise 0. */
    uint32_t full_scale;
} pt_imported_array;

typedef struct {
    const uint32_t *joints;     /* The node of each joint. */
    const float *inverse_binds; /* 16 for each joint, column by column, or NULL for identities. */
    uint32_t joint_count;
} pt_skin;

typedef enum { PT_TRANSLATION, PT_ROTATION, PT_SCALE, PT_WEIGHTS, PT_PROPERTY_COUNT } pt_property;
typedef enum { PT_LINEAR, PT_STEP, PT_CUBIC, PT_INTERPOLATION_COUNT } pt_interpolation;

/* One property of one node over time. All its numbers are finite. */
typedef struct {
    uint32_t node;
    pt_property property;
    uint32_t morph_target; /* For a channel of one weight, which; or PT_NO_INDEX. Not checked. */
    pt_interpolation interpolation;
    uint32_t key_count;  /* At least 1. */
    uint32_t width;      /* Floats in a value: 3, 4, 3, or at least 1 for weights. */
    const float *times;  /* In seconds, never decreasing. */
    const float *values; /* For each keyframe a value; if cubic: in-tangent, value, out-tangent. */
} pt_channel;

typedef struct {
    const char *name; /* May be empty. */
    pt_channel *channels;
    uint32_t channel_count;
} pt_animation;

/* One imported file. These members are JSON arrays, where "?" marks an optional key:
 *   nodes      name?, parent?, mesh?, skin?, origin?, unused?, instances? (an index into `arrays`),
 *              values {keys of a document's object}
 *   materials  name?, values {keys of a document's material}, maps {key: {picture, texture keys}}
 *   cameras    name?, node, near?, far?, and fov or else half_height and half_width?; aperture?,
 *              focus_distance?, shift?, min_aspect?
 *   lights     name?, node, picture? (of a dome), include? or exclude? [nodes],
 *              values {keys of a document's light, but not parent}
 *   media      name?, node, picture (its grid), values {keys of a document's medium}
 *   variants   names
 * A node, material, camera or light may also have `keyframes`: see pt_keyframes_source.of_model.
 * A node's origin is the point of its space that its mesh's positions are measured from.
 * Their indices have been checked. Their values are checked as part of the scene's document. */
typedef struct pt_model {
    pt_error error; /* If its kind is set, only the next three members are valid besides. */
    pt_dependencies dependencies;
    const cJSON *uploads_used; /* An array of the paths of the uploads that were read. */
    /* An array with an object for each file that was not found, be it this one or a side file: the
     * schema `unresolved_reference` of commands.json. */
    const cJSON *unresolved;
    const char *path;   /* A path that finds this file from the asset roots or the uploads. */
    const char *folder; /* The absolute folder in which its side files are sought. */
    const char *hash;   /* Of the file and its side files. Stored checkpoints hold this hash. */
    /* The hash that photond 0.1.0 gave the file, which its checkpoints hold. It differs where side
     * files are now read that 0.1.0 left out, and is "" for an image that 0.1.0 could not decode.
     */
    const char *legacy_hash;
    const cJSON *warnings, *nodes, *materials, *cameras, *lights, *media, *variants;
    const cJSON *document;   /* Only for the kinds "document" and "resolve". */
    pt_imported_array array; /* Only for the kinds "floats" and "indices". */
    double light_scale;      /* The default for an object's key of that name. */
    bool y_up;               /* The format says which way is up, and the model has +Y there. */
    /* It is a USD stage: its names are prim paths, and the importer has applied `variant`. */
    bool is_stage;
    pt_imported_array *arrays; /* The matrices of nodes with instances, of shape (n, 4, 4). */
    /* For a stage, each image as a file of its own, as an environment or a medium needs one. */
    struct pt_model *image_files;
    pt_mesh *meshes;
    pt_image_data *images;
    pt_skin *skins;
    pt_animation *animations;
    uint32_t mesh_count, image_count, skin_count, animation_count, array_count;
} pt_model;

/* Where an import may read, and its limits. */
typedef struct {
    const char *const *roots; /* The asset roots: absolute, without links. */
    size_t root_count;
    /* The daemon's own files and folders, such as the token, which no import may read even if a
     * root holds them. As configured in the daemon; absolute and without links in the child. */
    const char *const *private_paths;
    size_t private_count;
    uint64_t max_triangles, max_objects, max_texture_pixels, max_import_bytes, max_import_seconds;
    const cJSON *uploads; /* An object from normalised relative paths to stored files, or NULL. */
    const cJSON *resolve_request; /* For the kind "resolve": the parameters of asset.resolve. */
} pt_import_policy;
